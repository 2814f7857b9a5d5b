//! Export, and all that `verify` must catch.

use std::{fs, thread};

use exhibit_cas::canonical;
use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::sandbox::{ID, Sandbox, column, files, list, text};

const RECEIPT: &str = "receipt.json";

/// A small review with a failure, an image and a text, exported to `review`.
pub(crate) fn exported(more: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    for (side, point, shade) in [("base", "ok", 0), ("head", "not ok", 200)] {
        sandbox.write(
            &format!("{side}/run.tap"),
            format!("1..1\n{point} 1 - pays\n"),
        );
        sandbox.write(&format!("{side}/note.txt"), side);
        RgbImage::from_pixel(4, 4, Rgb([shade, 0, 0]))
            .save(sandbox.path(&format!("{side}/Shot: 1.PNG")))
            .unwrap();
    }
    sandbox.sh("exhibit key new key; exhibit key new other");
    let reply = sandbox.ok(&[&["compare", "base", "head", "--export", "review"], more].concat());
    (sandbox, reply)
}

/// Does what a forger would: makes the receipt agree with the files again.
pub(crate) fn fix_up_receipt(sandbox: &Sandbox) {
    let mut subjects = Vec::new();
    for (name, bytes) in files(&sandbox.path("review")) {
        if !name.starts_with("receipt") {
            let blake3 = blake3::hash(&bytes).to_string();
            let sha256 = hex::encode(Sha256::digest(&bytes));
            subjects.push(json!({"name": name, "digest": {"blake3": blake3, "sha256": sha256}}));
        }
    }
    edit_document(sandbox, RECEIPT, |receipt| {
        receipt["subject"] = subjects.into();
    });
}

/// Edits a JSON file of the bundle, and leaves it in the form that an export writes.
pub(crate) fn edit_document(sandbox: &Sandbox, name: &str, edit: impl FnOnce(&mut Value)) {
    let path = format!("review/{name}");
    let mut document = sandbox.read_json(&path);
    edit(&mut document);
    sandbox.write(&path, canonical::to_vec(&document));
}

/// What `verify` says is wrong, which must be something.
fn problems_in_full(sandbox: &Sandbox, more: &[&str]) -> Value {
    let (exit, mut reply) = sandbox.attempt(&[&["verify", "review"], more].concat());
    assert_eq!(exit, 1, "{reply}");
    assert_eq!(reply["ok"], false, "{reply}");
    reply["problems"].take()
}

/// Each problem's code and file, as `missing_file comment.md` or `unsigned -`.
pub(crate) fn problems(sandbox: &Sandbox, more: &[&str]) -> Vec<String> {
    let mut summaries = Vec::new();
    for problem in list(&problems_in_full(sandbox, more)) {
        let file = problem["file"].as_str().unwrap_or("-");
        summaries.push(format!("{} {file}", text(&problem["code"])));
    }
    summaries
}

#[track_caller]
fn assert_has_problem(sandbox: &Sandbox, start: &str) {
    let problems = problems(sandbox, &[]);
    let is_there = problems.iter().any(|problem| problem.starts_with(start));
    assert!(is_there, "no `{start}` in {problems:?}");
}

/// The files that a problem blames: its own and, where that and the receipt disagree, the receipt.
fn blamed_files(problem: &Value) -> Vec<&str> {
    let mut blamed = Vec::new();
    if let Some(file) = problem["file"].as_str() {
        blamed.push(file);
    }
    // A bad signature always mentions the receipt, so that shows nothing.
    if problem["code"] != "invalid_signature"
        && text(&problem["message"]).contains("`receipt.json`")
    {
        blamed.push(RECEIPT);
    }
    blamed
}

#[track_caller]
fn assert_blamed(sandbox: &Sandbox, more: &[&str], name: &str) {
    let problems = problems_in_full(sandbox, more);
    let mut blamed = list(&problems).iter().flat_map(blamed_files);
    assert!(blamed.any(|file| file == name), "{name}: {problems}");
}

/// Whether every file system and artifact upload keeps a path as it is.
fn is_portable(name: &str) -> bool {
    let is_hidden = name.split('/').any(|part| part.starts_with('.'));
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || b"0123456789-./".contains(&byte));
    is_plain && !is_hidden
}

#[test]
fn changing_removing_or_adding_any_file_of_a_signed_bundle_fails_and_names_it() {
    let (sandbox, _) = exported(&["--key", "key", "--originals"]);
    let with_key = sandbox.ok(&["verify", "review", "--key", "key.pub"]);
    assert_eq!(with_key["signature"], "verified");
    assert_eq!(with_key["recomputed"], "all");
    assert_eq!(sandbox.ok(&["verify", "review"])["signature"], "unchecked");

    for (name, bytes) in files(&sandbox.path("review")) {
        assert!(is_portable(&name), "{name}");
        let path = format!("review/{name}");
        let stray = format!("{path}.bak");
        let mut flipped = bytes.clone();
        flipped[bytes.len() - 12] ^= 1;
        let mut longer = bytes.clone();
        longer.push(b'\n');

        for key in [&["--key", "key.pub"][..], &[]] {
            for changed in [&flipped, &longer] {
                sandbox.write(&path, changed);
                assert_blamed(&sandbox, key, &name);
            }

            fs::remove_file(sandbox.path(&path)).unwrap();
            assert_blamed(&sandbox, key, &name);

            sandbox.write(&path, &bytes);
            sandbox.write(&stray, &bytes);
            assert_eq!(problems(&sandbox, key), [format!("extra_file {name}.bak")]);
            fs::remove_file(sandbox.path(&stray)).unwrap();
        }
    }
}

#[test]
fn where_a_subject_and_its_file_disagree_the_message_names_both() {
    let (sandbox, _) = exported(&[]);
    let assert_messages = |field: &str, damaged: &str, expected: &[&str]| {
        fix_up_receipt(&sandbox);
        edit_document(&sandbox, RECEIPT, |receipt| {
            *receipt["subject"][2].pointer_mut(field).unwrap() = damaged.into();
        });
        assert_eq!(
            column(&problems_in_full(&sandbox, &[]), "message"),
            expected
        );
    };
    assert_messages(
        "/digest/sha256",
        "00",
        &["`comment.md` is not what `receipt.json` says"],
    );

    let unlisted = "`comment.md` is not in `receipt.json`";
    let missing = "`other.md` is missing, though `receipt.json` lists it";
    let outside = "`../key` is a subject of `receipt.json` that points outside the bundle";
    let twice = "`annotations.json` is a subject of `receipt.json` twice";
    assert_messages("/name", "other.md", &[missing, unlisted]);
    assert_messages("/name", "../key", &[outside, unlisted]);
    assert_messages("/name", "annotations.json", &[twice, unlisted]);
}

/// Forges a bundle with `edit`, and expects a problem that starts with `expected`.
fn assert_forgery_is_caught(expected: &str, edit: impl FnOnce(&Sandbox)) {
    let (sandbox, _) = exported(&[]);
    fix_up_receipt(&sandbox);
    sandbox.ok(&["verify", "review"]);

    edit(&sandbox);
    fix_up_receipt(&sandbox);
    assert_has_problem(&sandbox, expected);

    // To claim a version that cannot be computed again is no way out.
    let claims = [
        // The selection pins the method.
        ("methodVersion", "invalid_receipt receipt.json"),
        ("templateVersion", "unknown_version receipt.json"),
    ];
    for (version, problem) in claims {
        fix_up_receipt(&sandbox);
        edit_document(&sandbox, RECEIPT, |receipt| {
            receipt["predicate"]["methodVersion"] = 2.into();
            receipt["predicate"][version] = 9.into();
        });
        assert_eq!(problems(&sandbox, &[]), [problem]);
    }
}

#[test]
fn an_edit_is_caught_though_the_unsigned_receipt_was_fixed_up() {
    for emptied in ["cases", "files"] {
        assert_forgery_is_caught("not_reproduced findings.json", |sandbox| {
            edit_document(sandbox, "findings.json", |findings| {
                findings[emptied] = json!([]);
            });
        });
    }
    let scripts = [
        (
            "echo '### All fine' > review/comment.md",
            "not_reproduced comment.md",
        ),
        (
            "echo '<p>' >> review/report.html",
            "not_reproduced report.html",
        ),
        (
            "cd review/media; cp report/*base-*.png *change-*.png",
            "not_reproduced media/",
        ),
        ("touch review/media/more.png", "extra_file media/more.png"),
    ];
    for (script, expected) in scripts {
        assert_forgery_is_caught(expected, |sandbox| {
            sandbox.sh(script);
        });
    }
}

#[test]
fn verification_fails_closed() {
    let (sandbox, _) = exported(&["--key", "other"]);
    assert_eq!(
        problems(&sandbox, &["--key", "key.pub"]),
        ["invalid_signature receipt.dsse.json"]
    );

    sandbox.sh("rm review/receipt.dsse.json");
    fix_up_receipt(&sandbox);
    edit_document(&sandbox, RECEIPT, |receipt| {
        receipt["predicate"]["signedBy"] = Value::Null;
    });
    assert_eq!(problems(&sandbox, &["--key", "key.pub"]), ["unsigned -"]);

    sandbox.sh("mv review/comment.md .; ln -s ../comment.md review/comment.md");
    sandbox.sh("echo >> review/report.html");
    assert_eq!(
        problems(&sandbox, &[]),
        ["not_a_file comment.md", "changed_file report.html"]
    );

    let invalid_fields = [
        ("/subject", json!([])),
        ("/subject/0/name", json!("../key")),
        ("/predicateType", json!("https://slsa.dev/provenance/v1")),
    ];
    for (field, value) in invalid_fields {
        fix_up_receipt(&sandbox);
        edit_document(&sandbox, RECEIPT, |receipt| {
            *receipt.pointer_mut(field).unwrap() = value;
        });
        assert_has_problem(&sandbox, "invalid_receipt");
    }

    sandbox.sh("rm -r review; mkdir review");
    assert_eq!(problems(&sandbox, &[]), ["missing_file receipt.json"]);
}

#[test]
fn expectations_make_it_a_gate() {
    let (sandbox, reply) = exported(&[]);
    sandbox.ok(&[
        "verify",
        "review",
        "--expect-selection",
        text(&reply["selectionHash"]),
        "--require-ready",
        "--require-check",
        "tests",
        "--fail-on",
        "gaps",
    ]);
    let unmet = [
        "--expect-head",
        "0123456789",
        "--expect-selection",
        &"0".repeat(64),
        "--require-check",
        "e2e",
        "--fail-on",
        "new-failures",
        "--fail-on",
        "changes",
    ];
    assert_eq!(
        problems(&sandbox, &unmet),
        [
            "head_mismatch -",
            "selection_mismatch -",
            "missing_check -",
            "gate_closed -",
            "gate_closed -"
        ]
    );
    assert_eq!(
        sandbox.fails(&["compare", "base", "head", "--fail-on", "failures"]),
        "1 gate_closed"
    );

    // An empty report is a gap, and no note makes up for one.
    sandbox.sh("rm -r review; : > base/junit.xml");
    let id = sandbox.ok(&["compare", "base", "base"])["id"].take();
    sandbox.sh(&format!(
        "exhibit annotate {id} --verdict lgtm; exhibit export {id} review"
    ));
    assert_eq!(
        problems(&sandbox, &["--require-ready", "--fail-on", "new-failures"]),
        ["not_ready -", "gate_closed -"]
    );
    let comment = sandbox.read("review/comment.md");
    assert!(comment.starts_with("### ⚠️ Evidence is incomplete"));
}

#[test]
fn a_claim_that_content_is_the_same_opens_no_gate_until_it_is_proved() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo '[1]' > a.json; echo '[ 1 ]' > b.json");
    sandbox.sh("exhibit compare a.json b.json --export review");
    assert_eq!(
        problems(&sandbox, &["--fail-on", "changes"]),
        ["gate_closed -"]
    );

    sandbox.sh("exhibit compare a.json b.json --export whole --originals");
    sandbox.sh("exhibit verify whole --fail-on changes");

    let hash = sandbox.ok(&["verify", "review"])["selectionHash"].take();
    let pinned = ["--expect-selection", text(&hash)];
    sandbox.ok(&[
        "verify",
        "review",
        "--fail-on",
        "changes",
        pinned[0],
        pinned[1],
    ]);
}

#[test]
fn an_image_that_does_not_decode_cannot_be_passed_off_as_equivalent() {
    let (sandbox, _) = exported(&[]);
    sandbox.sh("rm -r review */run.tap */note.txt");
    let image = fs::read(sandbox.path("head/Shot: 1.PNG")).unwrap();
    sandbox.write("head/Shot: 1.PNG", &image[..60]);
    let review = sandbox.ok(&["compare", "base", "head", "--export", "review"]);
    assert_eq!(column(&review["gaps"], "code"), ["undecodable_image"]);
    assert_eq!(sandbox.ok(&["verify", "review"])["takenOnTrust"], json!([]));

    edit_document(&sandbox, "findings.json", |findings| {
        let file = findings["files"][0].take();
        findings["equivalent"] = json!([{"key": file["key"], "name": file["name"]}]);
        findings["files"] = json!([]);
        findings["gaps"] = json!([]);
        findings["ready"] = true.into();
    });
    fix_up_receipt(&sandbox);
    let pinned = [
        "--expect-selection",
        text(&review["selectionHash"]),
        "--fail-on",
        "gaps",
    ];
    assert_eq!(
        problems(&sandbox, &pinned),
        ["not_reproduced findings.json", "no_review -"]
    );
}

#[test]
fn a_copied_selection_may_be_given_other_masks() {
    let (sandbox, _) = exported(&[]);
    let mut selection = sandbox.read_json("review/selection.json");
    selection["id"] = ID.into();
    selection["compare"]["masks"] = json!([{"glob": "*", "x": 0, "y": 0, "width": 4, "height": 2}]);
    sandbox.write("selection.json", selection.to_string());
    sandbox.ok(&["publish", "selection.json", "--export", "masked"]);
    assert_eq!(
        list(&sandbox.ok(&["verify", "masked"])["takenOnTrust"]).len(),
        1
    );
}

#[test]
fn where_a_selection_freezes_no_facts_verify_says_what_it_took_on_trust() {
    let (sandbox, _) = exported(&[]);
    let mut selection = sandbox.read_json("review/selection.json");
    selection["id"] = ID.into();
    selection["compare"]
        .as_object_mut()
        .unwrap()
        .remove("contents");
    sandbox.write("selection.json", selection.to_string());
    sandbox.ok(&["publish", "selection.json", "--export", "bare"]);
    let trusted = sandbox.ok(&["verify", "bare"])["takenOnTrust"].take();
    assert!(text(&trusted[0]).contains("2 files"), "{trusted}");

    sandbox.ok(&["export", ID, "whole", "--originals"]);
    assert_eq!(sandbox.ok(&["verify", "whole"])["takenOnTrust"], json!([]));
}

#[test]
fn exports_that_race_leave_one_whole_bundle() {
    let (sandbox, reply) = exported(&[]);
    for round in 0..5 {
        let directory = format!("race{round}");
        let export = || {
            let (_, outcome) = sandbox.attempt(&["export", text(&reply["id"]), &directory]);
            outcome["code"].as_str().map(str::to_owned)
        };
        let mut codes = thread::scope(|scope| {
            let first = scope.spawn(export);
            let second = scope.spawn(export);
            [first.join().unwrap(), second.join().unwrap()]
        });
        codes.sort();
        assert_eq!(codes, [None, Some("output_exists".into())]);
        assert!(files(&sandbox.path(&directory)) == files(&sandbox.path("review")));
    }
    assert!(!sandbox.sh("ls -A").contains(".exhibit-part"));
}

/// A JUnit report of 100,000 cases, each of which holds `inner`.
fn huge_report(inner: &str) -> String {
    let cases: String = (0..100_000)
        .map(|n| format!("<testcase name='t{n}'>{inner}</testcase>"))
        .collect();
    format!("<testsuite>{cases}</testsuite>")
}

#[test]
fn the_comment_fits_any_budget_and_says_what_it_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("base/junit.xml", huge_report(""));
    sandbox.write(
        "head/junit.xml",
        huge_report("<failure message='``` 😀 &lt;/details>'/>"),
    );
    let intent = "Words. ".repeat(3000);
    let title = "`@ ".repeat(200);
    let review = sandbox.ok(&[
        "compare", "base", "head", "--intent", &intent, "--title", &title,
    ]);
    let id = text(&review["id"]);

    let mut with_raw_html = comrak::Options::default();
    with_raw_html.render.r#unsafe = true;
    for budget in [1000, 65_536] {
        let directory = format!("within-{budget}");
        sandbox.ok(&[
            "export",
            id,
            &directory,
            "--max-comment-chars",
            &budget.to_string(),
        ]);

        let comment = sandbox.read(&format!("{directory}/comment.md"));
        assert!(comment.encode_utf16().count() <= budget, "{comment}");
        assert!(
            comment.starts_with("### ❌ Something broke: 100,000 new failures\n"),
            "{comment}"
        );
        assert!(comment.contains(" left out "), "{comment}");

        let html = comrak::markdown_to_html(&comment, &with_raw_html);
        let opened = html.matches("<details>").count();
        let closed = html.matches("</details>").count();
        assert_eq!(opened, closed, "{html}");
        assert!(
            html.ends_with("</details>\n<!-- exhibit:review -->\n"),
            "{html}"
        );
    }
}

#[test]
fn no_change_is_three_lines_and_media_links_can_be_absolute() {
    let (sandbox, _) = exported(&["--media-url", "https://example.com/pr/7/"]);
    let comment = sandbox.read("review/comment.md");
    assert!(comment.contains("](https://example.com/pr/7/media/shot-1-"));

    let same = sandbox.ok(&["compare", "base", "base", "--export", "same"]);
    assert_eq!(same["gaps"], json!([]));
    assert_eq!(sandbox.read("same/comment.md").lines().count(), 3);
}

#[test]
fn a_compact_bundle_has_the_same_manifests_compressed_and_verifies_no_others() {
    let sandbox = Sandbox::new();
    let review = sandbox.compare_shop(&["--export", "plain"]);
    sandbox.ok(&["export", text(&review["id"]), "compact", "--compact"]);
    assert_eq!(
        sandbox.ok(&["verify", "compact"])["recomputed"],
        "manifests"
    );

    let plain = files(&sandbox.path("plain/manifests"));
    let compact = files(&sandbox.path("compact/manifests"));
    assert_eq!(compact.len(), 2);
    for (name, bytes) in &plain {
        let compressed = &compact[&format!("{name}.zst")];
        assert!(
            compressed.len() < bytes.len() / 3
                && zstd::decode_all(&compressed[..]).unwrap() == *bytes
        );
    }

    let (name, compressed) = compact.first_key_value().unwrap();
    for damaged in [
        &compressed[..compressed.len() - 1],
        &zstd::encode_all(&b"{}"[..], 1).unwrap(),
        b"text",
    ] {
        sandbox.write(&format!("compact/manifests/{name}"), damaged);
        assert_eq!(
            sandbox.fails(&["verify", "compact"]),
            "1 verification_failed"
        );
    }
}
