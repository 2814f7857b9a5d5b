//! Export, and all that `verify` must catch.

use exhibit_cas::canonical;
use serde_json::{Value, json};
use sha2::Digest;

use crate::sandbox::{Sandbox, column, files, text};

/// A small review with a failure, an image and a text, exported to `review`.
fn exported(more: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    for (side, point, shade) in [("base", "ok", 0), ("head", "not ok", 200)] {
        sandbox.write(
            &format!("{side}/run.tap"),
            format!("1..1\n{point} 1 - pays\n"),
        );
        sandbox.write(&format!("{side}/note.txt"), side);
        image::RgbImage::from_pixel(4, 4, image::Rgb([shade, 0, 0]))
            .save(sandbox.path(&format!("{side}/Shot: 1.PNG")))
            .unwrap();
    }
    sandbox.sh("exhibit key new key; exhibit key new other");
    let reply = sandbox.ok(&[&["compare", "base", "head", "--export", "review"], more].concat());
    (sandbox, reply)
}

/// Does what a forger would: makes the receipt agree with the files again, and applies `edit` to it.
fn fix_up_receipt(sandbox: &Sandbox, edit: impl Fn(&mut Value)) {
    let mut receipt = sandbox.read_json("review/receipt.json");
    let subject = |(name, bytes): (String, Vec<u8>)| {
        let sha256: String = sha2::Sha256::digest(&bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        json!({"name": name, "digest": {"blake3": blake3::hash(&bytes).to_string(), "sha256": sha256}})
    };
    receipt["subject"] = files(&sandbox.path("review"))
        .into_iter()
        .filter(|(name, _)| !name.starts_with("receipt"))
        .map(subject)
        .collect();
    edit(&mut receipt);
    sandbox.write("review/receipt.json", canonical::to_vec(&receipt));
}

/// What `verify` says is wrong, which must be something.
fn problems(sandbox: &Sandbox, more: &[&str]) -> Vec<String> {
    let (exit, reply) = sandbox.attempt(&[&["verify", "review"], more].concat());
    assert_eq!((exit, &reply["ok"]), (1, &json!(false)), "{reply}");
    reply["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| {
            format!(
                "{} {}",
                text(&problem["code"]),
                problem["file"].as_str().unwrap_or("-")
            )
        })
        .collect()
}

#[test]
fn changing_removing_or_adding_any_file_of_a_signed_bundle_fails_and_names_it() {
    let (sandbox, _) = exported(&["--key", "key", "--originals"]);
    let sound = sandbox.ok(&["verify", "review", "--key", "key.pub"]);
    assert_eq!(
        [
            &sound["signature"],
            &sound["recomputed"],
            &sandbox.ok(&["verify", "review"])["signature"]
        ],
        ["verified", "all", "unchecked"]
    );
    for (name, bytes) in files(&sandbox.path("review")) {
        assert!(
            name.split('/').all(|part| !part.starts_with('.'))
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || b"0123456789-./".contains(&byte)),
            "{name}"
        );
        let (path, mut flipped) = (format!("review/{name}"), bytes.clone());
        flipped[bytes.len() - 12] ^= 1;
        for key in [&["--key", "key.pub"][..], &[]] {
            let is_named = |name: &str| {
                problems(&sandbox, key)
                    .iter()
                    .any(|problem| problem.ends_with(name) || name == "receipt.json")
            };
            for changed in [&flipped, &[&bytes[..], b"\n"].concat()] {
                sandbox.write(&path, changed);
                assert!(is_named(&name), "{name}");
            }
            std::fs::remove_file(sandbox.path(&path)).unwrap();
            assert!(is_named(&name), "{name}");
            sandbox.write(&path, &bytes);
            sandbox.write(&format!("{path}.bak"), &bytes);
            assert_eq!(problems(&sandbox, key), [format!("extra_file {name}.bak")]);
            std::fs::remove_file(sandbox.path(&format!("{path}.bak"))).unwrap();
        }
    }
}

#[test]
fn an_edit_is_caught_though_the_unsigned_receipt_was_fixed_up() {
    let drop_list = |list: &'static str| {
        move |sandbox: &Sandbox| {
            let mut findings = sandbox.read_json("review/findings.json");
            findings[list] = json!([]);
            sandbox.write("review/findings.json", canonical::to_vec(&findings));
        }
    };
    let script = |script: &'static str| move |sandbox: &Sandbox| drop(sandbox.sh(script));
    type Edit<'a> = &'a dyn Fn(&Sandbox);
    let edits: [(Edit, &str); 6] = [
        (&drop_list("cases"), "not_reproduced findings.json"),
        (&drop_list("files"), "not_reproduced findings.json"),
        (
            &script("echo '### All fine' > review/comment.md"),
            "not_reproduced comment.md",
        ),
        (
            &script("echo '<p>' >> review/report.html"),
            "not_reproduced report.html",
        ),
        (
            &script("cd review/media; cp report/*base.png *change.png"),
            "not_reproduced media/",
        ),
        (
            &script("touch review/media/more.png"),
            "extra_file media/more.png",
        ),
    ];
    for (edit, expected) in edits {
        let (sandbox, _) = exported(&[]);
        fix_up_receipt(&sandbox, |_| {});
        sandbox.ok(&["verify", "review"]);
        edit(&sandbox);
        fix_up_receipt(&sandbox, |_| {});
        assert!(
            problems(&sandbox, &[])
                .iter()
                .any(|problem| problem.starts_with(expected)),
            "{expected}"
        );
        for version in ["methodVersion", "templateVersion"] {
            fix_up_receipt(&sandbox, |receipt| receipt["predicate"][version] = 9.into());
            assert_eq!(problems(&sandbox, &[]), ["unknown_version receipt.json"]);
        }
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
    fix_up_receipt(&sandbox, |receipt| {
        receipt["predicate"]["signedBy"] = Value::Null
    });
    assert_eq!(problems(&sandbox, &["--key", "key.pub"]), ["unsigned -"]);
    let edits: [fn(&mut Value); 3] = [
        |receipt| receipt["subject"] = json!([]),
        |receipt| receipt["subject"][0]["name"] = "../key".into(),
        |receipt| receipt["predicateType"] = "https://slsa.dev/provenance/v1".into(),
    ];
    sandbox.sh(
        "mv review/comment.md .; ln -s ../comment.md review/comment.md; echo >> review/report.html",
    );
    assert_eq!(
        problems(&sandbox, &[]),
        ["not_a_file comment.md", "changed_file report.html"]
    );
    for edit in edits {
        fix_up_receipt(&sandbox, edit);
        assert!(
            problems(&sandbox, &[])
                .iter()
                .any(|problem| problem.starts_with("invalid_receipt"))
        );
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

    sandbox.sh("rm -r review; : > base/junit.xml");
    let id = sandbox.ok(&["compare", "base", "base"])["id"].take();
    sandbox.sh(&format!(
        "exhibit annotate {id} --verdict lgtm; exhibit export {id} review"
    ));
    assert_eq!(
        problems(&sandbox, &["--require-ready", "--fail-on", "new-failures"]),
        ["not_ready -", "gate_closed -"]
    );
    assert!(
        sandbox
            .read("review/comment.md")
            .starts_with("### ⚠️ Evidence is incomplete")
    );
}

#[test]
fn a_claim_that_content_is_the_same_opens_no_gate_until_it_is_proved() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "echo '[1]' > a.json; echo '[ 1 ]' > b.json; exhibit compare a.json b.json --export review",
    );
    assert_eq!(
        problems(&sandbox, &["--fail-on", "changes"]),
        ["gate_closed -"]
    );
    sandbox.sh("exhibit compare a.json b.json --export whole --originals; exhibit verify whole --fail-on changes");
}

#[test]
fn exports_that_race_leave_one_whole_bundle() {
    let (sandbox, reply) = exported(&[]);
    for round in 0..5 {
        let export = ["export", text(&reply["id"]), &format!("race{round}")];
        let mut codes = std::thread::scope(|scope| {
            [0; 2]
                .map(|_| scope.spawn(|| sandbox.attempt(&export).1["code"].to_string()))
                .map(|racer| racer.join().unwrap())
        });
        codes.sort();
        assert_eq!(codes, ["\"output_exists\"", "null"]);
        assert!(files(&sandbox.path(export[2])) == files(&sandbox.path("review")));
    }
    assert!(!sandbox.sh("ls -A").contains(".exhibit-part"));
}

#[test]
fn the_comment_fits_any_budget_and_says_what_it_left_out() {
    let sandbox = Sandbox::new();
    let report = |inner: &str| {
        format!(
            "<testsuite>{}</testsuite>",
            (0..100_000)
                .map(|n| format!("<testcase name='t{n}'>{inner}</testcase>"))
                .collect::<String>()
        )
    };
    sandbox.write("base/junit.xml", report(""));
    sandbox.write(
        "head/junit.xml",
        report("<failure message='``` 😀 &lt;/details>'/>"),
    );
    let id = sandbox.ok(&[
        "compare",
        "base",
        "head",
        "--intent",
        &"Words. ".repeat(3000),
        "--title",
        &"`@ ".repeat(200),
    ])["id"]
        .take();
    for budget in [1000, 65_536] {
        sandbox.ok(&[
            "export",
            text(&id),
            &budget.to_string(),
            "--max-comment-chars",
            &budget.to_string(),
        ]);
        let comment = sandbox.read(&format!("{budget}/comment.md"));
        assert!(
            comment.encode_utf16().count() <= budget
                && comment.starts_with("### ❌ 100,000 new failures\n")
                && comment.contains(" more left out here"),
            "{comment}"
        );
        let mut options = comrak::Options::default();
        options.render.r#unsafe = true;
        let html = comrak::markdown_to_html(&comment, &options);
        assert!(
            html.matches("<details>").count() == html.matches("</details>").count()
                && html.ends_with("</p>\n<!-- exhibit:review -->\n"),
            "{html}"
        );
    }
}

#[test]
fn no_change_is_three_lines_and_media_links_can_be_absolute() {
    let (sandbox, _) = exported(&["--media-url", "https://example.com/pr/7/"]);
    assert!(
        sandbox
            .read("review/comment.md")
            .contains("](https://example.com/pr/7/media/shot-1-")
    );
    assert_eq!(
        column(
            &sandbox.ok(&["compare", "base", "base", "--export", "same"])["gaps"],
            "code"
        ),
        [""; 0]
    );
    assert_eq!(sandbox.read("same/comment.md").lines().count(), 3);
}
