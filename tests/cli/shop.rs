//! Real output of four runners, against its ground truth.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, files, list, source, text};

/// What is known to be true of a runner's two reports.
fn ground_truth(runner: &str) -> Value {
    let bytes = fs::read(source("tests/fixtures/shop/expected.json")).unwrap();
    let mut all: Value = serde_json::from_slice(&bytes).unwrap();
    all[runner].take()
}

/// The finding of the desktop project's file `name`, or null.
fn file<'a>(findings: &'a Value, name: &str) -> &'a Value {
    list(&findings["files"])
        .iter()
        .find(|file| file["name"] == name && file["project"] == "desktop")
        .unwrap_or(&Value::Null)
}

/// A case's finding, as `fixed [desktop] name`.
fn transition(case: &Value) -> String {
    let change = text(&case["change"]);
    let name = text(&case["name"]);
    match case["project"].as_str() {
        Some(project) => format!("{change} [{project}] {name}"),
        None => format!("{change} {name}"),
    }
}

/// The ground truth, in the form that [`transition`] gives.
fn known_transitions(truth: &Value) -> BTreeSet<String> {
    let mut transitions = BTreeSet::new();
    for (change, names) in truth["comparison"].as_object().unwrap() {
        for name in list(names) {
            transitions.insert(format!("{change} {}", text(name)));
        }
    }
    transitions
}

#[test]
fn all_four_runners_give_the_known_counts_and_transitions() {
    let runners = [
        ("playwright", "examples/shop"),
        ("pytest", "tests/fixtures/shop/pytest"),
        ("nextest", "tests/fixtures/shop/nextest"),
        ("vitest", "tests/fixtures/shop/vitest"),
    ];
    for (runner, folder) in runners {
        let truth = ground_truth(runner);
        let base = source(&format!("{folder}/base"));
        let head = source(&format!("{folder}/head"));
        let sandbox = Sandbox::new();
        let reply = sandbox.ok(&["compare", &base, &head, "--export", "review"]);
        assert_eq!(reply["ready"], true, "{runner}");
        assert_eq!(reply["counts"], truth["counts"], "{runner}");

        let findings = sandbox.read_json("review/findings.json");
        let cases = list(&findings["cases"]);
        let transitions: BTreeSet<String> = cases.iter().map(transition).collect();
        assert_eq!(transitions, known_transitions(&truth), "{runner}");

        let for_another_reason: Vec<Value> = cases
            .iter()
            .filter(|case| case["reasonChanged"] == true)
            .map(|case| case["name"].clone())
            .collect();
        let known = truth
            .get("still_failing_for_a_different_reason")
            .map(list)
            .unwrap_or_default();
        assert_eq!(for_another_reason, known, "{runner}");

        assert_eq!(sandbox.ok(&["verify", "review"])["recomputed"], "manifests");
    }
}

#[test]
fn playwright_has_exactly_its_eighteen_file_findings() {
    let sandbox = Sandbox::new();
    let reply = sandbox.compare_shop(&["--export", "review"]);
    let findings = sandbox.read_json("review/findings.json");
    let names = [
        "product-list",
        "product-page",
        "confirmation",
        "order.json",
        "receipt",
        "banner",
        "step: gift note",
        "cart",
        "footer",
    ];
    // Each is there once for each of the two projects.
    assert_eq!(
        column(&findings["files"], "name"),
        names.map(|name| [name; 2]).concat()
    );
    assert_eq!(
        column(&findings["files"], "change"),
        [&["changed"; 10][..], &["added"; 4], &["removed"; 4]].concat()
    );

    assert_eq!(
        file(&findings, "order.json")["json"],
        json!([{"pointer": "/shipping/cents", "base": "490", "head": "590"}])
    );
    assert_eq!(
        file(&findings, "product-page")["image"]["differingPixels"],
        5694
    );
    let shifted = &file(&findings, "product-list")["image"];
    assert_eq!(shifted["shifts"], json!([{"y": 0, "rows": 64}]));
    assert_eq!(
        shifted["regions"],
        json!([{"x": 0, "y": 0, "width": 1280, "height": 64}])
    );
    assert_eq!(file(&findings, "cart")["reason"], "test_skipped");
    assert_eq!(file(&findings, "footer")["reason"], "test_removed");

    let hash = blake3::hash(sandbox.read("review/selection.json").as_bytes());
    assert_eq!(reply["selectionHash"], format!("blake3:{hash}"));
}

#[test]
fn a_mask_hides_the_clock_and_is_disclosed() {
    let sandbox = Sandbox::new();
    let reply = sandbox.compare_shop(&[
        "--mask",
        "confirmation:16,400,300,32",
        "--mask",
        "nowhere*:0,0,1,1",
        "--export",
        "review",
    ]);
    let findings = sandbox.read_json("review/findings.json");
    assert!(file(&findings, "confirmation").is_null());
    assert_eq!(reply["changes"]["files"], 16);
    assert_eq!(column(&reply["notes"], "code"), ["mask_unused"]);

    let hidden = reply["masks"][0]["hiddenPixels"].as_u64().unwrap();
    assert!(hidden > 0);
    let disclosure =
        format!("`confirmation:16,400,300,32` hid {hidden} differing pixels in 2 images");
    assert!(sandbox.read("review/comment.md").contains(&disclosure));
    sandbox.ok(&["verify", "review"]);
}

#[test]
fn coverage_is_followed_through_the_source_diff() {
    let sandbox = Sandbox::new();
    sandbox.sh("git init -q -b main");
    for side in ["base", "head"] {
        sandbox.copy(source(&format!("tests/fixtures/shop/source/{side}")), ".");
        sandbox.sh("git add -A; git commit -qm step");
        for runner in ["pytest", "vitest"] {
            let reports = source(&format!("tests/fixtures/shop/{runner}/{side}"));
            sandbox.record(&[&reports, "--check", runner, "--commit", "HEAD"]);
        }
    }
    sandbox.ok(&[
        "compare",
        "HEAD~1",
        "HEAD",
        "--export",
        "../review",
        "--originals",
    ]);
    let coverage = sandbox.read_json("../review/findings.json")["coverage"].take();
    let lines: Vec<_> = list(&coverage)
        .iter()
        .map(|file| json!([file["path"], file["lost"], file["newUncovered"]]))
        .collect();
    assert_eq!(
        lines,
        [
            json!(["pyshop/pricing.py", [19, 20, 21, 22, 26, 27], [14]]),
            json!(["lib/money.mjs", [10, 11, 12], []])
        ]
    );
    assert_eq!(
        sandbox.ok(&["compare", "HEAD", "HEAD"])["changes"]["coverage"],
        0
    );
    assert_eq!(
        sandbox.fails(&["compare", "HEAD", "lib"]),
        "2 invalid_argument"
    );

    // The bundle holds no source code, and verifies without it.
    assert!(!sandbox.read("../review/line-map.json").contains("def "));
    sandbox.sh("rm -rf .git ../store; exhibit verify ../review");
}

#[test]
fn coverage_follows_a_rename_that_is_not_committed() {
    let sandbox = Sandbox::new();
    let write_report = |file: &str, hits: u32| {
        let lcov = format!("SF:/ci/{file}\nDA:1,1\nDA:2,{hits}\nend_of_record\n");
        sandbox.write("out/lcov.info", lcov);
    };
    sandbox.sh("git init -q -b main; mkdir src; seq 9 > src/a.py; git add .; git commit -qm one");
    write_report("src/a.py", 1);
    sandbox.sh("exhibit record out; git mv src/a.py src/b.py");
    write_report("src/b.py", 0);
    sandbox.ok(&["compare", "main", "out", "--export", "../review"]);
    assert_eq!(
        sandbox.read_json("../review/findings.json")["coverage"][0]["lost"],
        json!([2])
    );
}

#[test]
fn findings_are_the_same_bytes_in_another_store_with_other_threads() {
    let sandbox = Sandbox::new();
    let id = sandbox.compare_shop(&["--export", "first", "--originals"])["id"].take();
    let elsewhere = Sandbox::new()
        .with("RAYON_NUM_THREADS", "7")
        .with("TZ", "Asia/Tokyo")
        .with("LC_ALL", "tr_TR.UTF-8");
    let pack = sandbox.path("first/originals.tar.zst");
    elsewhere.ok(&["unpack", pack.to_str().unwrap()]);
    elsewhere.ok(&["export", text(&id), "second", "--originals"]);
    assert!(files(&sandbox.path("first")) == files(&elsewhere.path("second")));
}

/// Checks the bundle's `{document}.json` against a schema, which must not take just anything.
fn assert_valid(sandbox: &Sandbox, schema_name: &str, document: &str) {
    let schema = sandbox.read_json(&source(&format!("schemas/{schema_name}.schema.json")));
    let validator = jsonschema::validator_for(&schema).unwrap();
    let document = sandbox.read_json(&format!("review/{document}.json"));
    let errors: Vec<String> = validator
        .iter_errors(&document)
        .map(|error| error.to_string())
        .collect();
    assert!(errors.is_empty(), "{schema_name}: {errors:?}");
    assert!(!validator.is_valid(&json!({})), "{schema_name}");
}

#[test]
fn real_documents_are_valid_under_their_schemas() {
    let sandbox = Sandbox::new();
    sandbox.write("pages/a.md", "# A");
    let frozen = sandbox.ok(&["knowledge", "freeze", "pages"]);
    let knowledge = text(&frozen["id"]);
    let review = sandbox.compare_shop(&[
        "--mask",
        "a:1,1,1,1",
        "--threshold",
        "0.1",
        "--head-knowledge",
        knowledge,
    ]);
    let id = text(&review["id"]);
    sandbox.ok(&["annotate", id, "--comment", "fine"]);
    sandbox.ok(&["key", "new", "key"]);
    sandbox.ok(&["export", id, "review", "--key", "key"]);

    for name in ["selection", "findings", "annotations", "receipt"] {
        assert_valid(&sandbox, name, name);
    }
    let selection = sandbox.read_json("review/selection.json");
    let run = text(&selection["runs"][1]["id"]);
    assert_valid(&sandbox, "publication", &format!("manifests/{run}"));
    assert_valid(&sandbox, "knowledge", &format!("manifests/{knowledge}"));
}
