//! What differs between two runs of the base is noise.

use image::{Rgba, RgbaImage};
use serde_json::{Value, json};

use super::{assert_says, repository};
use crate::cross::passes;
use crate::sandbox::{Sandbox, column, list, text};

/// Compares a base and a head that each had these versions of the file `name`, oldest first.
fn compare<T: AsRef<[u8]>>(name: &str, base: &[T], head: &[T]) -> (Sandbox, Value) {
    let sandbox = repository("");
    for versions in [base, head] {
        sandbox.advance();
        for version in versions {
            sandbox.write(&format!("out/{name}"), version);
            sandbox.record(&["out"]);
        }
    }
    let findings = sandbox.findings(&["HEAD~", "HEAD"]);
    (sandbox, findings["files"][0].clone())
}

/// Whether `file` is all noise. Then its silencers must make it the same, with no repeats to learn from.
fn is_noise(sandbox: &Sandbox, file: &Value) -> bool {
    assert_eq!(file["change"], "changed");
    assert_eq!(passes_with_originals(sandbox), file["noise"] == true);
    if file["noise"] != true {
        return false;
    }
    let mut rules = Vec::new();
    let mut command = vec![
        text(&file["base"]["sourceId"]),
        text(&file["head"]["sourceId"]),
    ];
    for silencer in list(&file["silencers"]) {
        let (kind, value) = silencer.as_object().unwrap().iter().next().unwrap();
        match kind.as_str() {
            "mask" => command.extend(["--mask", text(value)]),
            "rule" => rules.push(value.to_string()),
            "pattern" => rules.push(format!("{{ name = 'learnt', pattern = {value} }}")),
            _ => rules.push(format!("{{ pointer = {value} }}")),
        }
    }
    sandbox.write(
        "exhibit.toml",
        format!("[compare]\nrules = [{}]", rules.join(", ")),
    );
    assert_eq!(sandbox.findings(&command)["files"], json!([]), "{file}");
    true
}

fn passes_with_originals(sandbox: &Sandbox) -> bool {
    sandbox.findings(&["HEAD~", "HEAD", "--originals"]);
    passes(sandbox, "changes")
}

#[test]
fn a_value_in_a_line_is_noise_while_it_keeps_its_shape() {
    let base = [
        "start\n09:00:01 job 4f2a9c1e took 12ms, paid $4.90, state ok, pid 71\nend\n",
        "start\n09:00:02 job b07d33aa took 9ms, paid $4.90, state retry, pid 902\nend\n",
    ];
    let noisy = "start\n10:41:59 job 11112222 took 130ms, paid $4.90, state ok, pid 5\nend\n";
    let (sandbox, file) = compare("log.txt", &base, &[noisy]);
    assert_says(
        &sandbox.comment(),
        "1 file differs only where two runs of the base do",
    );
    assert!(is_noise(&sandbox, &file));

    for (from, to) in [
        ("4.90", "5.90"),
        ("pid 5", "pid NaN"),
        ("pid 5", "pid"),
        ("ok", "error"),
        ("end", "stop"),
        ("130ms", "130s"),
    ] {
        let (sandbox, file) = compare("log.txt", &base, &[&noisy.replace(from, to)]);
        assert!(!is_noise(&sandbox, &file), "{to}");
    }
}

#[test]
fn a_change_beside_noisy_lines_is_shown_without_them() {
    let base = ["at 09:00:01\nfee 490\n", "at 09:00:02\nfee 490\n"];
    let (_, file) = compare("log.txt", &base, &["at 11:00:00\nfee 590\nnew\n"]);
    assert_eq!([&file["text"]["added"], &file["text"]["removed"]], [2, 1]);
    assert_eq!(file["silencers"], json!([{"rule": "timestamps"}]));
}

#[test]
fn a_json_value_is_noise_while_it_keeps_its_type() {
    let order = |ms: Value, at: &str, cents: u32| {
        json!({"ms": ms, "rows": [{"at": at, "cents": cents}]}).to_string()
    };
    let base = [
        order(json!(12), "2026-01-05T09:00:01Z", 490),
        order(json!(15), "2026-01-05T09:00:02Z", 490),
    ];
    let later = "2026-02-06T10:30:00Z";

    let (sandbox, file) = compare("order.json", &base, &[order(json!(8.5), later, 490)]);
    assert_eq!(
        file["silencers"],
        json!([{"rule": "timestamps"}, {"pointer": "/ms"}])
    );
    assert!(is_noise(&sandbox, &file));

    let changed = [
        (order(json!(8), later, 590), "/rows/0/cents"),
        (order(json!(null), later, 490), "/ms"),
        (order(json!("8"), later, 490), "/ms"),
        (order(json!(8), "never", 490), "/rows/0/at"),
    ];
    for (head, pointer) in changed {
        let (sandbox, file) = compare("order.json", &base, &[head]);
        assert_eq!(column(&file["json"], "pointer"), [pointer]);
        assert!(!is_noise(&sandbox, &file));
    }
}

#[test]
fn what_is_unsteady_only_at_the_head_is_a_finding() {
    for head in [["id 2\n", "id 3\n"], ["id 2\n", "id 1\n"]] {
        let (sandbox, file) = compare("id.txt", &["id 1\n", "id 1\n"], &head);
        assert_says(
            &sandbox.comment(),
            "2 versions in 2 runs here, the same in 2 runs at the base",
        );
        assert!(!is_noise(&sandbox, &file));
    }
    let base = ["fee 490 id 1\n", "fee 490 id 2\n"];
    let (sandbox, file) = compare("id.txt", &base, &["fee 590 id 3\n", "fee 490 id 4\n"]);
    assert_says(text(&file["text"]["preview"]), "+fee 590");
    assert!(!is_noise(&sandbox, &file));
}

/// The shop's confirmation page on one side, which has the time in a fixed-width font.
fn confirmation(side: &str) -> RgbaImage {
    let sandbox = Sandbox::new();
    let review = sandbox.compare_shop(&[]);
    let shown = sandbox.ok(&["show", text(&review["id"]), "--full"]);
    let mut files = list(&shown["findings"]["files"]).iter();
    let file = files
        .find(|file| file["name"] == "confirmation" && file["project"] == "desktop")
        .unwrap();
    let arguments = [
        "cat",
        text(&file[side]["sourceId"]),
        text(&file[side]["blobId"]),
    ];
    let png = sandbox.command(&arguments).output().unwrap().stdout;
    image::load_from_memory(&png).unwrap().to_rgba8()
}

fn painted(image: &RgbaImage, [x, y, width, height]: [u32; 4], grey: u8) -> RgbaImage {
    let mut image = image.clone();
    let patch = RgbaImage::from_pixel(width, height, Rgba([grey, grey, grey, 255]));
    image::imageops::replace(&mut image, &patch, x.into(), y.into());
    image
}

fn png(image: &RgbaImage) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

#[test]
fn a_clock_in_a_screenshot_is_noise_and_a_price_beside_it_is_not() {
    let (base, head) = (confirmation("base"), confirmation("head"));
    // The base's other run differs in the last digit alone.
    let other_base = painted(&base, [229, 403, 8, 12], 40);
    let bases = [png(&other_base), png(&base)];

    let (sandbox, file) = compare("confirmation.png", &bases, &[png(&head)]);
    assert_says(&sandbox.comment(), "### ✅");
    assert_says(&sandbox.comment(), "add the mask `confirmation.png:");
    assert!(is_noise(&sandbox, &file));

    let with_price = painted(&head, [260, 403, 30, 12], 0);
    let (sandbox, file) = compare("confirmation.png", &bases, &[png(&with_price)]);
    assert_eq!(
        file["image"]["regions"],
        json!([{"x": 260, "y": 403, "width": 30, "height": 12}])
    );
    assert!(!is_noise(&sandbox, &file));

    let without_clock = painted(&head, [0, 390, 400, 50], 255);
    let (sandbox, file) = compare("confirmation.png", &bases, &[png(&without_clock)]);
    assert!(!is_noise(&sandbox, &file));

    let mostly_other = painted(&base, [0, 0, 1280, 500], 99);
    let (sandbox, file) = compare(
        "confirmation.png",
        &[png(&mostly_other), png(&base)],
        &[png(&head)],
    );
    assert!(!is_noise(&sandbox, &file));
}

#[test]
fn noise_that_was_forged_does_not_verify() {
    let (sandbox, _) = compare("id.txt", &["id 1 a\n", "id 2 a\n"], &["id 3 b\n"]);
    let problems = sandbox.problems_of_forgery("findings.json", |findings| {
        findings["files"][0]["noise"] = true.into();
    });
    assert_says(
        &problems,
        "does not say of the files what the selection froze",
    );
}
