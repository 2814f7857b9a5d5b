//! Real output of four runners, against its ground truth.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, files, source, text};

fn expected() -> Value {
    serde_json::from_slice(&std::fs::read(source("tests/fixtures/shop/expected.json")).unwrap())
        .unwrap()
}

fn file<'a>(findings: &'a Value, name: &str) -> &'a Value {
    findings["files"]
        .as_array()
        .unwrap()
        .iter()
        .find(|file| file["name"] == name && file["project"] == "desktop")
        .unwrap_or(&Value::Null)
}

#[test]
fn all_four_runners_give_the_known_counts_and_transitions() {
    for runner in ["playwright", "pytest", "nextest", "vitest"] {
        let (sandbox, expected) = (Sandbox::new(), &expected()[runner]);
        let folder = source(&if runner == "playwright" {
            "examples/shop".into()
        } else {
            format!("tests/fixtures/shop/{runner}")
        });
        let reply = sandbox.ok(&[
            "compare",
            &format!("{folder}/base"),
            &format!("{folder}/head"),
            "--export",
            "review",
        ]);
        assert_eq!(
            (&reply["ready"], &reply["counts"]),
            (&json!(true), &expected["counts"]),
            "{runner}"
        );

        let findings = sandbox.read_json("review/findings.json");
        let describe = |case: &Value| {
            format!(
                "{} {}{}",
                text(&case["change"]),
                case["project"]
                    .as_str()
                    .map(|project| format!("[{project}] "))
                    .unwrap_or_default(),
                text(&case["name"])
            )
        };
        let known =
            expected["comparison"]
                .as_object()
                .unwrap()
                .iter()
                .flat_map(|(change, names)| {
                    names
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(move |name| format!("{change} {}", text(name)))
                });
        let cases = findings["cases"].as_array().unwrap();
        assert_eq!(
            cases.iter().map(describe).collect::<BTreeSet<_>>(),
            known.collect(),
            "{runner}"
        );
        let for_another_reason: Vec<_> = cases
            .iter()
            .filter(|case| case["reasonChanged"] == true)
            .map(|case| &case["name"])
            .collect();
        assert_eq!(
            json!(for_another_reason),
            expected
                .get("still_failing_for_a_different_reason")
                .cloned()
                .unwrap_or(json!([])),
            "{runner}"
        );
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
    let list = &file(&findings, "product-list")["image"];
    assert_eq!(
        (&list["shifts"], &list["regions"]),
        (
            &json!([{"y": 0, "rows": 64}]),
            &json!([{"x": 0, "y": 0, "width": 1280, "height": 64}])
        )
    );
    assert_eq!(
        [
            &file(&findings, "cart")["reason"],
            &file(&findings, "footer")["reason"]
        ],
        ["test_skipped", "test_removed"]
    );
    assert_eq!(
        reply["selectionHash"],
        format!(
            "blake3:{}",
            blake3::hash(sandbox.read("review/selection.json").as_bytes())
        )
    );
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
    assert!(file(&sandbox.read_json("review/findings.json"), "confirmation").is_null());
    assert_eq!(
        (
            reply["changes"]["files"].as_u64(),
            column(&reply["notes"], "code")
        ),
        (Some(16), vec!["mask_unused"])
    );
    let hidden = reply["masks"][0]["hiddenPixels"].as_u64().unwrap();
    assert!(
        hidden > 0
            && sandbox.read("review/comment.md").contains(&format!(
                "`confirmation:16,400,300,32` hid {hidden} differing pixels in 2 images"
            ))
    );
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
            sandbox.record(&[
                &source(&format!("tests/fixtures/shop/{runner}/{side}")),
                "--check",
                runner,
                "--commit",
                "HEAD",
            ]);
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
    let lines: Vec<_> = coverage
        .as_array()
        .unwrap()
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
    assert!(!sandbox.read("../review/line-map.json").contains("def "));
    sandbox.sh("rm -rf .git ../store; exhibit verify ../review");
}

#[test]
fn coverage_follows_a_rename_that_is_not_committed() {
    let sandbox = Sandbox::new();
    let report = |file, hits| {
        sandbox.write(
            "out/lcov.info",
            format!("SF:/ci/{file}\nDA:1,1\nDA:2,{hits}\nend_of_record\n"),
        )
    };
    sandbox.sh("git init -q -b main; mkdir src; seq 9 > src/a.py; git add .; git commit -qm one");
    report("src/a.py", 1);
    sandbox.sh("exhibit record out; git mv src/a.py src/b.py");
    report("src/b.py", 0);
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
    elsewhere.ok(&[
        "unpack",
        sandbox.path("first/originals.tar.zst").to_str().unwrap(),
    ]);
    elsewhere.ok(&["export", text(&id), "second", "--originals"]);
    assert!(files(&sandbox.path("first")) == files(&elsewhere.path("second")));
}

#[test]
fn real_documents_are_valid_under_their_schemas() {
    let sandbox = Sandbox::new();
    sandbox.write("pages/a.md", "# A");
    let knowledge = sandbox.ok(&["knowledge", "freeze", "pages"])["id"].take();
    let id = sandbox.compare_shop(&[
        "--mask",
        "a:1,1,1,1",
        "--threshold",
        "0.1",
        "--head-knowledge",
        text(&knowledge),
    ])["id"]
        .take();
    sandbox.sh(&format!(
        "exhibit annotate {id} --comment fine; exhibit key new key; exhibit export {id} review --key key"
    ));
    let run = sandbox.read_json("review/selection.json")["runs"][1]["id"].take();
    let manifests = [
        ("publication", format!("manifests/{}", text(&run))),
        ("knowledge", format!("manifests/{}", text(&knowledge))),
    ];
    for (schema, name) in ["selection", "findings", "annotations", "receipt"]
        .map(|name| (name, name.to_owned()))
        .into_iter()
        .chain(manifests)
    {
        let validator = jsonschema::validator_for(
            &sandbox.read_json(&source(&format!("schemas/{schema}.schema.json"))),
        )
        .unwrap();
        let errors: Vec<_> = validator
            .iter_errors(&sandbox.read_json(&format!("review/{name}.json")))
            .map(|error| error.to_string())
            .collect();
        assert!(
            errors.is_empty() && !validator.is_valid(&json!({})),
            "{schema}: {errors:?}"
        );
    }
}
