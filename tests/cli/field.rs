//! Small cases from the field, each with its right result.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, list, source, text};

fn cases() -> serde_json::Map<String, Value> {
    let expected = std::fs::read(source("tests/fixtures/field/expected.json")).unwrap();
    serde_json::from_slice(&expected).unwrap()
}

/// Compares `base` with the head of the case `name`, and returns the exit code and the findings.
fn judge(sandbox: &Sandbox, name: &str, base: &str, expected: &Value) -> (i32, Value) {
    let head = source(&format!("tests/fixtures/field/{name}/head"));
    let mut command = vec![
        "compare",
        base,
        &head,
        "--export",
        name,
        "--fail-on",
        "new-failures",
    ];
    if let Some(flags) = expected["flags"].as_array() {
        command.extend(flags.iter().map(text));
    }
    let (exit, _) = sandbox.attempt(&command);
    sandbox.ok(&["verify", name]);
    (exit, sandbox.read_json(&format!("{name}/findings.json")))
}

fn count_changes(findings: &Value) -> Value {
    let mut counts = json!({});
    for change in column(&findings["cases"], "change") {
        counts[change] = json!(counts[change].as_u64().unwrap_or(0) + 1);
    }
    counts
}

#[test]
fn each_field_case_gives_its_right_result() {
    let sandbox = Sandbox::new();
    for (name, expected) in cases() {
        let base = source(&format!("tests/fixtures/field/{name}/base"));
        let (exit, findings) = judge(&sandbox, &name, &base, &expected);
        let found =
            json!({"exit": exit, "ready": findings["ready"], "cases": count_changes(&findings)});
        for key in ["exit", "ready", "cases"] {
            if let Some(right) = expected.get(key) {
                assert_eq!(&found[key], right, "{name}: {key} in {findings}");
            }
        }
        for key in ["files", "coverage"] {
            if let Some(right) = expected.get(key) {
                assert_eq!(
                    list(&findings[key]).len(),
                    *right,
                    "{name}: {key} in {findings}"
                );
            }
        }
        for (count, right) in expected["head"].as_object().into_iter().flatten() {
            assert_eq!(&findings["counts"]["head"][count], right, "{name}: {count}");
        }
        for (change, part) in expected["named"].as_object().into_iter().flatten() {
            let is_it = |case: &Value| {
                case["change"] == **change && text(&case["name"]).contains(text(part))
            };
            assert!(
                list(&findings["cases"]).iter().any(is_it),
                "{name}: {change}"
            );
        }
    }
}

#[test]
fn a_base_that_the_first_release_recorded_pairs_with_a_new_head() {
    let sandbox = Sandbox::new();
    sandbox.ok(&[
        "unpack",
        &source("tests/fixtures/format-1/field-bases.tar.zst"),
    ]);
    let runs = sandbox.ok(&["runs", "--published", "--limit", "50"]);
    let mut cases = cases();
    cases.retain(|_, expected| {
        expected.get("files").is_none() && expected.get("coverage").is_none()
    });
    assert_eq!(list(&runs["runs"]).len(), cases.len());

    for run in list(&runs["runs"]) {
        let name = text(&run["check"]);
        let (_, with_old) = judge(&sandbox, name, text(&run["runId"]), &cases[name]);
        let base = source(&format!("tests/fixtures/field/{name}/base"));
        let (_, with_new) = judge(&Sandbox::new(), name, &base, &cases[name]);
        let changes = count_changes(&with_old);
        assert_eq!(with_old["files"], json!([]), "{name}");

        if matches!(name, "compressed-report" | "unread-report-format") {
            // That release kept the report as a plain file, so its failure is new here too.
            assert!(
                column(&with_old["notes"], "code").contains(&"older_readers"),
                "{name}"
            );
            assert_eq!(changes, json!({"added": 1}), "{name}");
            assert_eq!(with_old["ready"], true, "{name}");
        } else {
            for change in ["added", "removed"] {
                assert_eq!(
                    changes[change],
                    count_changes(&with_new)[change],
                    "{name}: {changes}"
                );
            }
        }
    }
}
