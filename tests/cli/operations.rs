//! What all operations have in common: a schema, and diagnostics.

use serde_json::json;

use crate::branch::project;
use crate::sandbox::{ID, Sandbox, source};

#[test]
fn a_commands_json_is_the_reply_in_its_operations_schema() {
    let sandbox = project();
    let all = sandbox.read_json(&source("schemas/operations.schema.json"));
    let commands: [(&str, &[&str]); 10] = [
        ("record", &["record", "unit", "--id", ID]),
        ("run", &["run", "--", "true"]),
        ("list_runs", &["runs"]),
        ("show", &["show", ID]),
        ("compare", &["compare", ID, ID, "--export", "../review"]),
        ("list_reviews", &["reviews"]),
        ("verify", &["verify", "../review"]),
        ("plan", &["plan"]),
        ("store_status", &["store", "status"]),
        ("collect_garbage", &["store", "gc"]),
    ];
    for (operation, command) in commands {
        let mut schema = all["properties"][operation]["properties"]["reply"].clone();
        assert!(schema.is_object(), "{operation}");
        schema["$defs"] = all["$defs"].clone();
        let reply = sandbox.ok(command);
        if let Err(error) = jsonschema::validate(&schema, &reply) {
            panic!("{operation}: {error}");
        }
        assert!(!jsonschema::is_valid(&schema, &json!({})), "{operation}");
    }
}

#[test]
fn diagnostics_go_to_stderr_only_when_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.txt", "a");
    let stderr = |sandbox: &Sandbox, more: &[&str]| {
        let mut command = sandbox.command(&["record", "out"]);
        let output = command.args(more).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(stderr(&sandbox, &[]), "");
    let asked = stderr(&sandbox, &["--log-level", "info"]);
    assert!(
        asked.contains("elapsed=") && !asked.contains("DEBUG"),
        "{asked}"
    );

    let sandbox = sandbox.with("EXHIBIT_LOG", "debug");
    assert!(stderr(&sandbox, &[]).contains("DEBUG"));
    assert_eq!(stderr(&sandbox, &["--log-level", "off"]), "");
    let sandbox = sandbox.with("EXHIBIT_LOG", "loud");
    assert_eq!(sandbox.fails(&["runs"]), "2 invalid_argument");
}

#[test]
fn a_review_of_a_branch_is_safe_to_repeat_under_its_id() {
    let sandbox = project();
    sandbox.sh("echo out > .git/info/exclude; git switch -qc topic
        echo two > docs.txt; git commit -qam docs");
    let first = sandbox.ok(&["review", "--id", ID]);
    let again = sandbox.ok(&["review", "--id", ID]);
    assert_eq!(again["selectionHash"], first["selectionHash"]);
}
