use serde_json::{Value, json};

use super::compare;
use crate::chance::{assert_says, repository};
use crate::sandbox::{column, list};

fn result(path: &str, line: u32, message: &str) -> Value {
    let place = json!({"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": line}}});
    json!({"ruleId": "W1", "message": {"text": message}, "locations": [place]})
}

fn sarif(results: &[Value]) -> String {
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]}).to_string()
}

fn changes(findings: &Value) -> Vec<String> {
    let lints = findings.get("lints").map_or(&[][..], list);
    lints
        .iter()
        .map(|lint| {
            format!("{} {}:{}", lint["change"], lint["path"], lint["line"]).replace('"', "")
        })
        .collect()
}

fn numbered_lines() -> String {
    (1..=30).map(|number| format!("line{number}()\n")).collect()
}

#[test]
fn moved_code_is_quiet_and_a_new_lint_on_an_untouched_line_is_found() {
    let sandbox = repository("");
    sandbox.write("old.py", numbered_lines());
    let base = sandbox.commit_with(
        "lint.sarif",
        sarif(&[
            result("old.py", 10, "unused"),
            result("old.py", 20, "as on line 4"),
        ]),
    );
    sandbox.sh("rm old.py");
    sandbox.write(
        "new.py",
        format!("import a\nimport b\n{}", numbered_lines()),
    );
    let results = [
        result("new.py", 5, "unused"),
        result("new.py", 12, "unused"),
        result("new.py", 22, "as on line 6"),
    ];
    let head = sandbox.commit_with("lint.sarif", sarif(&results));

    let findings = sandbox.findings(&[&base, &head]);
    assert_eq!(changes(&findings), ["new new.py:5"]);
    assert_says(&sandbox.comment(), "**`W1`**: `unused` at `new.py:5`");
    assert!(!sandbox.passes("new-lints") && sandbox.passes("regressions"));
    assert_says(
        &sandbox.problems_of_forgery("findings.json", |findings| {
            findings["lints"][0]["change"] = json!("fixed");
        }),
        "findings.json",
    );
}

#[test]
fn a_lint_that_a_new_comment_silences_is_not_called_fixed() {
    let sandbox = repository("");
    sandbox.write("a.py", numbered_lines());
    let base = sandbox.commit_with(
        "lint.sarif",
        sarif(&[3, 4, 10, 20].map(|line| result("a.py", line, "odd"))),
    );
    let edited = numbered_lines()
        .replace("line3()", "line3()  # noqa: W1")
        .replace("line4()", "mended()")
        .replace("line10()", "// eslint-disable-next-line\nline10()")
        .replace("line18()", "#[allow(odd)]\nline18()");
    sandbox.write("a.py", edited);
    let head = sandbox.commit_with("lint.sarif", sarif(&[]));

    let findings = sandbox.findings(&[&base, &head]);
    assert_eq!(
        changes(&findings),
        [
            "suppressed a.py:3",
            "suppressed a.py:10",
            "suppressed a.py:20",
            "fixed a.py:4"
        ]
    );
    assert!(sandbox.passes("new-lints"));
}

#[test]
fn one_message_is_not_enough_where_git_shows_other_code() {
    let sandbox = repository("");
    let commit = |source: String, lines: &[u32]| {
        sandbox.write("a.py", source);
        let results: Vec<Value> = lines
            .iter()
            .map(|line| result("a.py", *line, "no eval"))
            .collect();
        sandbox.commit_with("lint.sarif", sarif(&results))
    };
    let lines = numbered_lines();
    let base = commit(format!("eval(a)\n{lines}"), &[1]);
    let against = |source, lines: &[u32]| sandbox.findings(&[&base, &commit(source, lines)]);

    assert!(changes(&against(format!("{lines}  eval(a)\n"), &[31])).is_empty());
    assert!(changes(&against(format!("# why\neval(b)\n{lines}"), &[2])).is_empty());
    let swapped = against(format!("{lines}eval(secret)\n"), &[31]);
    assert_eq!(changes(&swapped), ["new a.py:31", "fixed a.py:1"]);

    sandbox.ok(&["approve", swapped["id"].as_str().unwrap()]);
    against(format!("{lines}\neval(secret)\n"), &[32]);
    assert!(sandbox.passes("unapproved"));
    against(format!("{lines}eval(worse)\n"), &[31]);
    assert!(!sandbox.passes("unapproved"));

    against(format!("eval(a)\n{lines}eval(b)  # noqa\n"), &[1]);
    assert_says(
        &sandbox.comment(),
        "adds 1 suppression of lints that the base did not have, the first at `a.py:32`",
    );
}

#[test]
fn a_file_that_no_longer_parses_has_no_fixed_lints() {
    let mut broken = result("a.py", 9, "expected a name");
    broken["ruleId"] = json!("invalid-syntax");
    let (_, findings) = compare(
        "lint.sarif",
        sarif(&[result("a.py", 1, "unused")]),
        sarif(&[broken]),
    );
    assert_eq!(changes(&findings), ["new a.py:9"]);
}

#[test]
fn without_git_lints_pair_one_to_one_by_fingerprint_and_then_by_message() {
    let marked = |line, message| {
        let mut marked = result("a.py", line, message);
        marked["partialFingerprints"] = json!({"primaryLocationLineHash": "f00d:1"});
        marked
    };
    let base = sarif(&[marked(1, "has 11 branches"), result("a.py", 5, "unused")]);
    let head = sarif(&[
        marked(3, "has 12 branches"),
        result("a.py", 7, "unused"),
        result("a.py", 9, "unused"),
    ]);
    assert_eq!(
        changes(&compare("lint.sarif", base, head).1),
        ["new a.py:9"]
    );
}

#[test]
fn old_lints_close_no_gate_and_a_missing_report_closes_all() {
    let old = sarif(&[result("a.py", 1, "unused")]);
    let (sandbox, findings) = compare("lint.sarif", &old, format!(" {old}"));
    assert_eq!(findings["headline"], "Same lints on both sides");
    assert!(sandbox.passes("changes"));

    let (sandbox, findings) = compare("lint.sarif", &old, "the linter crashed");
    assert!(column(&findings["gaps"], "code").contains(&"missing_lints"));
    assert!(changes(&findings).is_empty() && !sandbox.passes("new-lints"));
}

#[test]
fn a_linter_may_exit_1_for_its_lints_and_not_for_a_crash() {
    let sandbox = repository("");
    sandbox.write("lint.sarif", sarif(&[result("a.py", 1, "unused")]));
    for (code, is_ready) in [(1, true), (2, false)] {
        let script = format!("mkdir -p out; cp lint.sarif out; exit {code}");
        let (_, run) = sandbox.attempt(&["run", "--collect", "out", "--", "sh", "-c", &script]);
        let id = run["runId"].as_str().unwrap();
        assert_eq!(sandbox.findings(&[id, id])["ready"], is_ready, "{code}");
    }
}
