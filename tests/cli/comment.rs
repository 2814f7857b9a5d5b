//! What a reviewer reads in `comment.md`.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::json;

use crate::bundle::fix_up_receipt;
use crate::chance::{assert_says, junit};
use crate::sandbox::{Sandbox, files, noise, source};

/// The comment on two reports of `(name, failure)`.
fn comment_on(base: &[(&str, &str)], head: &[(&str, &str)]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("base/junit.xml", junit(base));
    sandbox.write("head/junit.xml", junit(head));
    sandbox.findings(&["base", "head"]);
    sandbox.comment()
}

fn names(count: usize, name: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(name).collect()
}

fn all_with<'a>(names: &'a [String], failure: &'a str) -> Vec<(&'a str, &'a str)> {
    names.iter().map(|name| (name.as_str(), failure)).collect()
}

fn before_any_fold(comment: &str) -> &str {
    comment.split("<details>").next().unwrap()
}

fn png(image: &RgbImage) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

/// A white page with a grey of its own in one corner, and black squares at `places`.
fn page(own_grey: u8, places: &[(u32, u32)]) -> Vec<u8> {
    png(&RgbImage::from_fn(120, 1200, |x, y| {
        let is_in = |(left, top): &(u32, u32)| {
            (*left..left + 10).contains(&x) && (*top..top + 10).contains(&y)
        };
        match (places.iter().any(is_in), is_in(&(110, 600))) {
            (true, _) => Rgb([0; 3]),
            (_, true) => Rgb([own_grey; 3]),
            _ => Rgb([255; 3]),
        }
    }))
}

#[test]
fn the_headline_gives_a_verdict_and_additions_beside_removals() {
    let added = names(1683, |n| format!("new{n}"));
    let comment = comment_on(&[("old", "")], &all_with(&added, ""));
    assert!(
        comment.starts_with("### 🔎 Needs a look: 1 test removed and 1,683 added\n"),
        "{comment}"
    );

    let sandbox = Sandbox::new();
    sandbox.compare_shop(&["--export", "../review"]);
    let headline = "### ❌ Something broke: 5 new failures, 2 tests removed and 2 added, 6 images changed, and more\n";
    assert!(
        sandbox.comment().starts_with(headline),
        "{}",
        sandbox.comment()
    );
}

#[test]
fn failures_with_one_message_are_one_entry_after_the_one_that_differs() {
    let tests = names(100, |n| format!("test_{n:02}"));
    let base = [all_with(&tests, ""), vec![("test_zone", "")]].concat();
    let head = [
        all_with(&tests, "connection refused"),
        vec![("test_zone", "no such zone")],
    ]
    .concat();
    let comment = comment_on(&base, &head);
    assert_says(
        &comment,
        "**`test_00`**: 100 tests fail with this message, also `test_01`, `test_02`, `test_03` and 96 more",
    );
    assert_eq!(comment.matches("connection refused").count(), 1);
    assert!(comment.find("no such zone") < comment.find("connection refused"));
}

#[test]
fn other_tests_of_one_suite_are_named_by_their_titles() {
    let tests = ["cart › adds", "cart › pays", "stock › counts"].map(String::from);
    let comment = comment_on(&all_with(&tests, ""), &all_with(&tests, "refused"));
    assert_says(
        &comment,
        "**`cart › adds`**: 3 tests fail with this message, also `pays`, `stock › counts`",
    );
}

#[test]
fn messages_that_differ_in_numbers_are_one_entry_only_where_there_are_many() {
    let tests = names(30, |n| format!("test_{n:02}"));
    let messages = names(30, |n| format!("expected {n}"));
    let failing: Vec<(&str, &str)> = tests
        .iter()
        .zip(&messages)
        .map(|(name, why)| (&**name, &**why))
        .collect();
    let comment = comment_on(&all_with(&tests, ""), &failing);
    assert_says(
        &comment,
        "30 tests fail with this message but for its numbers",
    );
    let comment = comment_on(&all_with(&tests[..3], ""), &failing[..3]);
    assert_eq!(comment.matches("```text").count(), 3);
}

#[test]
fn a_tests_parameters_are_one_entry_that_shows_each_reason() {
    let tests = names(20, |n| format!("test_fee[{n:02}]"));
    let mut head = all_with(&tests, "too high");
    head[17].1 = "division by zero";
    let comment = comment_on(&all_with(&tests, ""), &head);
    assert_says(
        &comment,
        "**`test_fee`**: in 20 cases: `[00]`, `[01]`, `[02]` and 17 more",
    );
    assert_says(&comment, "- `test_fee[17]`: `division by zero`");
}

#[test]
fn images_with_the_same_change_are_one_picture_after_the_one_with_a_second_change() {
    let sandbox = Sandbox::new();
    for number in 0..61 {
        // Where the change lies does not matter.
        let mut places = vec![(5, 5 + u32::from(number))];
        if number == 40 {
            places.extend([(50, 1100), (55, 1105)]);
        }
        sandbox.write(&format!("base/{number:02}.png"), page(number, &[]));
        sandbox.write(&format!("head/{number:02}.png"), page(number, &places));
    }
    sandbox.findings(&["base", "head"]);
    let comment = sandbox.comment();
    assert_eq!(comment.matches("![").count(), 2, "{comment}");
    let outlier = "it has the change that 60 other images have, and another at x = 50, y = 1100";
    assert_says(&comment, outlier);
    assert!(
        comment.find(outlier) < comment.find("the same change in 60 images"),
        "{comment}"
    );

    // Its picture has both changes, one below the other.
    let height = |name: &str| {
        let media = files(&sandbox.path("../review/media"));
        let (_, file) = media
            .iter()
            .find(|(path, _)| path.starts_with(name))
            .unwrap();
        image::load_from_memory(file).unwrap().height()
    };
    assert_eq!(height("40-change"), 2 * height("00-change"));
}

#[test]
fn lost_tests_and_the_only_content_are_not_folded() {
    let tests = names(40, |n| format!("test_{n:02}"));
    let lost = comment_on(&all_with(&tests, ""), &[("other", "")]);
    assert_says(before_any_fold(&lost), "`test_39`");

    let added = comment_on(&[("old", "")], &[("old", ""), ("new", "")]);
    assert!(
        added.starts_with("### ✅ Nothing broke: 1 test added\n"),
        "{added}"
    );
    assert_says(before_any_fold(&added), "#### Added tests\n\n- **`new`**");
}

#[test]
fn a_failure_shows_its_screenshot_and_an_assertion_its_three_images() {
    let sandbox = Sandbox::new();
    sandbox.compare_shop(&["--export", "../review"]);
    let comment = sandbox.comment();
    assert_says(
        &comment,
        "![The screen when it failed](media/screenshot-failure-",
    );
    assert_says(&comment, "| Expected | Actual | Diff |");
    for view in ["expected", "actual", "diff"] {
        let folder = "examples/shop/head/test-results/catalog-catalog-product-page-matches-baseline-desktop-retry1";
        let original = std::fs::read(source(&format!("{folder}/product-{view}.png"))).unwrap();
        let path = format!(
            "media/product-{view}-failure-{}.png",
            &blake3::hash(&original).to_hex()[..16]
        );
        assert_says(&comment, &format!("]({path})"));
        assert_eq!(
            std::fs::read(sandbox.path(&format!("../review/{path}"))).unwrap(),
            original
        );
    }
}

#[test]
fn what_readers_learn_to_skip_is_left_out() {
    let sandbox = crate::chance::repository("");
    sandbox.run_pay("");
    sandbox.sh("git checkout -qb my-branch");
    sandbox.advance();
    sandbox.write("out/new.txt", "new");
    sandbox.run_pay("no fee");
    let findings = sandbox.findings(&["main", "HEAD"]);
    assert_says(&findings["notes"].to_string(), "flakiness_unknown");
    let comment = sandbox.comment();
    for skipped in ["cannot show", "my-branch", "moved or removed", "Covers"] {
        assert!(!comment.contains(skipped), "{comment}");
    }
    assert_says(&comment, "#### Added files");
    let (open, fold) = comment.rsplit_once("<details>").unwrap();
    assert!(
        !open.contains("blake3:") && fold.contains("blake3:"),
        "{comment}"
    );
}

#[test]
fn long_values_and_diffs_show_what_differs() {
    let sandbox = Sandbox::new();
    for (side, word) in [("base", "old"), ("head", "new")] {
        let long = format!("{}{word}{}", "x".repeat(3000), "y".repeat(3000));
        sandbox.write(&format!("{side}/a.json"), json!({"text": long}).to_string());
        sandbox.write(&format!("{side}/line.txt"), &long);
        sandbox.write(
            &format!("{side}/lines.txt"),
            names(2000, |n| format!("{word} {n}\n")).concat(),
        );
    }
    sandbox.findings(&["base", "head"]);
    let comment = sandbox.comment();
    for part in ["xoldy", "xnewy"] {
        assert_eq!(comment.matches(part).count(), 2, "{comment}");
    }
    assert_says(&comment, "-old 3\n+new 0\n");
}

#[test]
fn posting_has_room_for_longer_addresses_and_no_image_is_too_large_to_post() {
    let sandbox = Sandbox::new();
    sandbox.compare_shop(&["--export", "small", "--max-comment-chars", "5000"]);
    let comment = sandbox.read("small/comment.md");
    let posted = comment.replace("](media/", &format!("]({}media/", "x".repeat(250)));
    assert!(posted.len() > comment.len() && posted.encode_utf16().count() <= 5000);

    sandbox.write("base/a.txt", "");
    sandbox.write("head/a.txt", "");
    sandbox.write(
        "head/huge.png",
        png(&RgbImage::from_raw(2000, 1700, noise(1, 2000 * 1700 * 3)).unwrap()),
    );
    sandbox.findings(&["base", "head"]);
    assert_says(&sandbox.comment(), "`huge.png`");
    assert!(!sandbox.comment().contains("!["));
    assert_eq!(files(&sandbox.path("../review/media/report")).len(), 1);
}

#[test]
fn a_single_file_whose_image_was_swapped_does_not_verify() {
    let sandbox = Sandbox::new();
    sandbox.compare_shop(&["--export", "review", "--single-file"]);
    sandbox.ok(&["verify", "review"]);
    let page = sandbox.read("review/report.html");
    sandbox.write(
        "review/report.html",
        page.replacen("base64,iVBORw0KGgo", "base64,iVBORw0KGgp", 1),
    );
    fix_up_receipt(&sandbox);
    let (exit, reply) = sandbox.attempt(&["verify", "review"]);
    assert_eq!(
        (exit, &reply["problems"][0]["code"]),
        (1, &json!("not_reproduced")),
        "{reply}"
    );
}
