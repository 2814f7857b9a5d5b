//! `plan`, `apply`, `taint` and `review`.

use serde_json::Value;

use crate::sandbox::{Sandbox, column, files, text};

/// Each check notes in `~/ran` that it ran, and reports what its input says.
const CONFIG: &str = r#"
[checks.build]
command = "echo build >> ~/ran; grep -q sound build.txt"
inputs = ["build.txt"]

[checks.unit]
command = "echo unit >> ~/ran; mkdir -p out; cat unit/* > out/unit.tap"
inputs = ["unit"]
collect = ["out/unit.tap"]
needs = ["build"]

[checks.docs]
command = "echo docs >> ~/ran; mkdir -p out; cp docs.txt out"
inputs = ["docs.txt"]
collect = ["out/docs.txt"]
setup = "echo setup >> ~/ran"
"#;

pub(crate) fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, content) in [
        ("exhibit.toml", CONFIG),
        ("build.txt", "sound"),
        ("unit/a", "1..1\nok 1 - adds\n"),
        ("docs.txt", "one\n"),
    ] {
        sandbox.write(name, content);
    }
    sandbox.sh("git init -q -b main; git add -A; git commit -qm base");
    sandbox
}

/// What ran since the last look.
pub(crate) fn ran(sandbox: &Sandbox) -> String {
    sandbox.sh("touch ~/ran; xargs < ~/ran; rm ~/ran")
}

fn decisions(sandbox: &Sandbox) -> String {
    column(&sandbox.ok(&["plan"])["checks"], "decision").join(" ")
}

#[test]
fn only_passing_evidence_of_the_same_inputs_is_reused() {
    let sandbox = project();
    sandbox.ok(&["apply"]);
    assert_eq!(
        [ran(&sandbox), decisions(&sandbox)],
        ["build docs unit", "reuse reuse reuse"]
    );
    sandbox.write("unit/untracked", "");
    assert_eq!(decisions(&sandbox), "reuse reuse run");
    sandbox.sh("rm unit/untracked; echo still sound > build.txt");
    assert_eq!(decisions(&sandbox), "run reuse run");
    sandbox.sh("git checkout -q build.txt; exhibit taint docs");
    assert_eq!(decisions(&sandbox), "reuse run reuse");

    sandbox.write("build.txt", "broken");
    let (exit, applied) = sandbox.attempt(&["apply"]);
    assert_eq!(
        (exit, column(&applied["checks"], "status")),
        (1, vec!["failed", "passed", "skipped"])
    );
    assert_eq!(
        [ran(&sandbox), decisions(&sandbox)],
        ["build docs", "run reuse run"]
    );
    sandbox.sh("rm build.txt");
    assert_eq!(decisions(&sandbox), "blocked reuse blocked");
}

#[test]
fn a_check_never_runs_on_what_its_need_made_from_other_inputs() {
    let sandbox = project();
    sandbox.sh("exhibit apply; echo also sound > build.txt; exhibit apply; git checkout -q build.txt; echo >> unit/a");
    assert_eq!(decisions(&sandbox), "run reuse run");
    sandbox.sh("exhibit apply; echo >> unit/a");
    assert_eq!(decisions(&sandbox), "reuse reuse run");
}

#[test]
fn ignored_inputs_count_when_named_and_a_check_that_rewrites_its_inputs_has_a_gap() {
    let sandbox = project();
    sandbox.write("exhibit.toml", "[checks.a]\ncommand = 'true'\ninputs = ['made/*']\n[checks.b]\ncommand = 'echo >> docs.txt'\ninputs = ['docs.txt']");
    sandbox.sh("echo made > .gitignore; mkdir made; echo 1 > made/a");
    let run = sandbox.attempt(&["apply"]).1["checks"][1]["runId"].take();
    assert_eq!(
        (
            column(&sandbox.ok(&["show", text(&run)])["gaps"], "code"),
            decisions(&sandbox)
        ),
        (vec!["inputs_changed"], "reuse run".into())
    );
    sandbox.write("made/a", "2");
    assert_eq!(decisions(&sandbox), "run run");
}

#[test]
fn the_base_keeps_out_the_secrets_that_the_head_declares() {
    let sandbox = project().with("TOKEN", "hunter2");
    sandbox.write("exhibit.toml", "[checks.a]\ncommand = 'echo $TOKEN'\n");
    sandbox.sh("git commit -qam leaky; echo \"redact_env = ['TOKEN']\" >> exhibit.toml");
    let id = sandbox.ok(&["review"])["id"].take();
    assert_eq!(
        column(&sandbox.ok(&["grep", text(&id), "."])["matches"], "text"),
        ["[REDACTED:TOKEN]"; 2]
    );
}

#[test]
fn a_declared_check_does_not_inherit_the_signing_key() {
    let sandbox = project().with("EXHIBIT_SIGNING_KEY", "private");
    sandbox.write(
        "exhibit.toml",
        "[checks.a]\ncommand = 'test -z \"$EXHIBIT_SIGNING_KEY\"'",
    );
    sandbox.ok(&["apply"]);
}

#[test]
fn a_changed_plan_is_refused_and_a_request_never_executes_twice() {
    let sandbox = project();
    let stale = sandbox.ok(&["plan"])["fingerprint"].take();
    sandbox.write("docs.txt", "two");
    assert_eq!(
        [
            sandbox.fails(&["apply", "--fingerprint", text(&stale)]),
            ran(&sandbox)
        ],
        ["2 plan_changed", ""]
    );
    let fresh = sandbox.ok(&["plan"])["fingerprint"].take();
    let apply = [
        "apply",
        "--fingerprint",
        text(&fresh),
        "--request-id",
        "once",
    ];
    let first = sandbox.ok(&apply);
    sandbox.ok(&["taint", "docs"]);
    assert_eq!(
        (sandbox.ok(&apply), ran(&sandbox)),
        (first, "build docs unit".into())
    );
}

#[test]
fn two_applies_take_turns_and_jobs_run_side_by_side() {
    let sandbox = project();
    sandbox.sh("exhibit apply & first=$!; exhibit apply; wait $first");
    assert_eq!(ran(&sandbox), "build docs unit");
    let meeting = |own, other| {
        format!(
            "[checks.{own}]\ncommand = 'touch ~/{own}; until test -e ~/{other}; do sleep 0.05; done'\ntimeout = '30s'\n"
        )
    };
    sandbox.write("exhibit.toml", meeting("a", "b") + &meeting("b", "a"));
    sandbox.ok(&["apply", "--jobs", "2"]);
}

fn notes(reply: &Value) -> Vec<&str> {
    column(&reply["notes"], "code")
        .into_iter()
        .filter(|code| *code != "flakiness_unknown")
        .collect()
}

#[test]
fn a_branch_is_reviewed_with_one_command_and_again_for_next_to_nothing() {
    let sandbox = project();
    assert_eq!(sandbox.fails(&["review"]), "2 same_commit");
    sandbox.sh("git checkout -qb change; printf '1..1\\nnot ok 1 - adds\\n' > unit/a; git commit -qam break");
    let git_before = files(&sandbox.path(".git"));
    let first = sandbox.ok(&["review"]);
    assert_eq!(
        [text(&first["headline"]), &ran(&sandbox)],
        ["1 new failure", "build setup docs unit build unit"]
    );
    assert_eq!(
        (
            notes(&first),
            sandbox.sh("git --no-optional-locks status --porcelain")
        ),
        (vec!["reused"], "?? out/".into())
    );
    assert!(files(&sandbox.path(".git")) == git_before);
    sandbox.ok(&[
        "verify",
        text(&first["directory"]),
        "--require-ready",
        "--expect-head",
        &sandbox.sh("git rev-parse HEAD"),
    ]);

    sandbox.ok(&["review"]);
    assert_eq!(ran(&sandbox), "unit");
    sandbox.sh("git checkout -q main -- unit; echo two > docs.txt");
    let dirty = sandbox.ok(&["review", "--export", "../dirty"]);
    assert_eq!(
        [text(&dirty["headline"]), &ran(&sandbox)],
        ["1 file changed", "docs"]
    );
    assert!(
        notes(&dirty).contains(&"dirty") && sandbox.read("../dirty/comment.md").contains("(dirty)")
    );
}

#[test]
fn what_a_branch_loosens_is_pointed_out_and_a_check_that_cannot_run_is_a_gap() {
    let sandbox = project();
    let loosened = CONFIG.split("[checks.docs]").next().unwrap().to_owned()
        + "[compare]\nrules = ['ansi']\nmasks = [{glob = '*', x = 0, y = 0, width = 9, height = 9}]";
    sandbox.write("exhibit.toml", loosened);
    sandbox.sh("git checkout -qb change; git commit -qam loosen");
    let reply = sandbox.ok(&["review", "--export", "../review"]);
    assert!(
        reply["ready"] == true
            && notes(&reply).starts_with(&["check_dropped", "mask_added", "rule_added"]),
        "{reply}"
    );
    assert!(
        sandbox
            .read("../review/comment.md")
            .contains("this branch drops the check `docs`")
    );
    sandbox.write("build.txt", "broken");
    assert_eq!(
        column(&sandbox.ok(&["review"])["gaps"], "code"),
        ["unexplained_failure", "blocked", "empty_run", "not_run"]
    );
}

#[test]
fn the_base_of_a_merge_in_ci_is_its_first_parent_and_a_shallow_clone_gets_its_cure() {
    let sandbox = project();
    sandbox.sh("git checkout -qb change; echo two > docs.txt; git commit -qam two; git checkout -q main; git commit -qm later --allow-empty");
    assert!(
        sandbox
            .sh("git clone -q --depth 1 -b change file://$PWD ../shallow; cd ../shallow; exhibit review 2>&1 || true")
            .contains("git fetch --unshallow")
    );
    sandbox.sh("git checkout -q --detach; git merge -q -m merge change");
    let sandbox = sandbox.with("GITHUB_EVENT_NAME", "pull_request");
    sandbox.ok(&["review", "--export", "../review"]);
    assert_eq!(
        sandbox.read_json("../review/selection.json")["base"]["revision"]["commit"],
        sandbox.sh("git rev-parse main")
    );
}
