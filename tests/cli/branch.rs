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

/// A repository with the checks of [`CONFIG`], and one commit.
pub(crate) fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("exhibit.toml", CONFIG);
    sandbox.write("build.txt", "sound");
    sandbox.write("unit/a", "1..1\nok 1 - adds\n");
    sandbox.write("docs.txt", "one\n");
    sandbox.sh("git init -q -b main; git add -A; git commit -qm base");
    sandbox
}

/// What ran since the last look.
pub(crate) fn ran(sandbox: &Sandbox) -> String {
    sandbox.sh("touch ~/ran; xargs < ~/ran; rm ~/ran")
}

/// What a plan decides for each check, in the order `build`, `docs`, `unit`.
fn decisions(sandbox: &Sandbox) -> String {
    column(&sandbox.ok(&["plan"])["checks"], "decision").join(" ")
}

#[test]
fn only_passing_evidence_of_the_same_inputs_is_reused() {
    let sandbox = project();
    sandbox.ok(&["apply"]);
    assert_eq!(ran(&sandbox), "build docs unit");
    assert_eq!(decisions(&sandbox), "reuse reuse reuse");

    sandbox.write("unit/untracked", "");
    assert_eq!(decisions(&sandbox), "reuse reuse run");
    sandbox.sh("rm unit/untracked; echo still sound > build.txt");
    assert_eq!(decisions(&sandbox), "run reuse run");
    sandbox.sh("git checkout -q build.txt; exhibit taint docs");
    assert_eq!(decisions(&sandbox), "reuse run reuse");

    sandbox.write("build.txt", "broken");
    let (exit, applied) = sandbox.attempt(&["apply"]);
    assert_eq!(exit, 1);
    assert_eq!(
        column(&applied["checks"], "status"),
        ["failed", "passed", "skipped"]
    );
    assert_eq!(ran(&sandbox), "build docs");
    assert_eq!(decisions(&sandbox), "run reuse run");

    sandbox.sh("rm build.txt");
    assert_eq!(decisions(&sandbox), "blocked reuse blocked");
}

#[test]
fn a_check_never_runs_on_what_its_need_made_from_other_inputs() {
    let sandbox = project();
    sandbox.sh("exhibit apply; echo also sound > build.txt; exhibit apply");
    sandbox.sh("git checkout -q build.txt; echo >> unit/a");
    assert_eq!(decisions(&sandbox), "run reuse run");
    sandbox.sh("exhibit apply; echo >> unit/a");
    assert_eq!(decisions(&sandbox), "reuse reuse run");
}

#[test]
fn ignored_inputs_count_when_named_and_a_check_that_rewrites_its_inputs_has_a_gap() {
    let sandbox = project();
    let config = "[checks.a]\ncommand = 'true'\ninputs = ['made/*']\n\
                  [checks.b]\ncommand = 'echo >> docs.txt'\ninputs = ['docs.txt']";
    sandbox.write("exhibit.toml", config);
    sandbox.sh("echo made > .gitignore; mkdir made; echo 1 > made/a");

    let (_, applied) = sandbox.attempt(&["apply"]);
    let rewriting_run = sandbox.ok(&["show", text(&applied["checks"][1]["runId"])]);
    assert_eq!(column(&rewriting_run["gaps"], "code"), ["inputs_changed"]);
    assert_eq!(decisions(&sandbox), "reuse run");

    sandbox.write("made/a", "2");
    assert_eq!(decisions(&sandbox), "run run");
}

#[test]
fn the_base_keeps_out_the_secrets_that_the_head_declares() {
    let sandbox = project().with("TOKEN", "hunter2");
    sandbox.write("exhibit.toml", "[checks.a]\ncommand = 'echo $TOKEN'\n");
    sandbox.sh("git commit -qam leaky; echo \"redact_env = ['TOKEN']\" >> exhibit.toml");
    let id = sandbox.ok(&["review"])["id"].take();
    let found = sandbox.ok(&["grep", text(&id), "."]);
    assert_eq!(column(&found["matches"], "text"), ["[REDACTED:TOKEN]"; 2]);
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
        sandbox.fails(&["apply", "--fingerprint", text(&stale)]),
        "2 plan_changed"
    );
    assert_eq!(ran(&sandbox), "");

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
    assert_eq!(sandbox.ok(&apply), first);
    assert_eq!(ran(&sandbox), "build docs unit");
}

/// Declares a check that can end only while `other` runs too.
fn check_that_waits(name: &str, other: &str) -> String {
    let command = format!("touch ~/{name}; until test -e ~/{other}; do sleep 0.05; done");
    format!("[checks.{name}]\ncommand = '{command}'\ntimeout = '30s'\n")
}

#[test]
fn two_applies_take_turns_and_jobs_run_side_by_side() {
    let sandbox = project();
    sandbox.sh("exhibit apply & first=$!; exhibit apply; wait $first");
    assert_eq!(ran(&sandbox), "build docs unit");

    let checks = [check_that_waits("a", "b"), check_that_waits("b", "a")];
    sandbox.write("exhibit.toml", checks.concat());
    sandbox.ok(&["apply", "--jobs", "2"]);
}

#[test]
fn a_plan_follows_the_files_on_the_disk_whatever_git_has_in_its_index() {
    let sandbox = project();
    let fingerprint = || sandbox.ok(&["plan"])["fingerprint"].clone();
    let whole = fingerprint();
    sandbox.sh("rm docs.txt");
    let deleted = fingerprint();
    assert_ne!(deleted, whole);
    sandbox.sh("git commit -qam delete");
    assert_eq!(fingerprint(), deleted);

    sandbox.sh("git init -q unit/inner; cd unit/inner; echo one > a; git add a; git commit -qm a");
    sandbox.sh("git add unit/inner");
    let with_submodule = fingerprint();
    sandbox.sh("echo two > unit/inner/a");
    assert_ne!(fingerprint(), with_submodule);
}

/// The codes of a review's notes, without the one that every TAP report gets.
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

    sandbox.write("unit/a", "1..1\nnot ok 1 - adds\n");
    sandbox.sh("git checkout -qb change; git commit -qam break");
    let git_before = files(&sandbox.path(".git"));
    let first = sandbox.ok(&["review"]);
    assert_eq!(first["headline"], "1 new failure");
    assert_eq!(ran(&sandbox), "build setup docs unit build unit");
    assert_eq!(notes(&first), ["reused", "no_source_changed"]);
    assert_eq!(
        sandbox.sh("git --no-optional-locks status --porcelain"),
        "?? out/"
    );
    assert!(files(&sandbox.path(".git")) == git_before);

    let bundle = text(&first["directory"]);
    let head = sandbox.sh("git rev-parse HEAD");
    sandbox.ok(&["verify", bundle, "--require-ready", "--expect-head", &head]);

    sandbox.ok(&["review"]);
    assert_eq!(ran(&sandbox), "unit");

    sandbox.sh("git checkout -q main -- unit; echo two > docs.txt");
    let dirty = sandbox.ok(&["review", "--export", "../dirty"]);
    assert_eq!(dirty["headline"], "1 file changed");
    assert_eq!(ran(&sandbox), "docs");
    assert!(notes(&dirty).contains(&"dirty"));
    assert!(sandbox.read("../dirty/comment.md").contains("(dirty)"));
}

#[test]
fn what_a_branch_loosens_is_pointed_out_and_a_check_that_cannot_run_is_a_gap() {
    let sandbox = project();
    let (without_docs, _) = CONFIG.split_once("[checks.docs]").unwrap();
    let looser = "[compare]\nrules = ['ansi']\n\
                  masks = [{glob = '*', x = 0, y = 0, width = 9, height = 9}]";
    sandbox.write("exhibit.toml", [without_docs, looser].concat());
    sandbox.sh("git checkout -qb change; git commit -qam loosen");

    let reply = sandbox.ok(&["review", "--export", "../review"]);
    assert_eq!(reply["ready"], true, "{reply}");
    assert!(
        notes(&reply).starts_with(&["check_dropped", "mask_added", "rule_added"]),
        "{reply}"
    );
    let comment = sandbox.read("../review/comment.md");
    assert!(comment.contains("this branch drops the check `docs`"));

    sandbox.write("build.txt", "broken");
    assert_eq!(
        column(&sandbox.ok(&["review"])["gaps"], "code"),
        ["unexplained_failure", "blocked", "empty_run", "not_run"]
    );
}

#[test]
fn the_base_of_a_merge_in_ci_is_its_first_parent_and_a_shallow_clone_gets_its_cure() {
    let sandbox = project();
    sandbox.sh("git checkout -qb change; echo two > docs.txt; git commit -qam two");
    sandbox.sh("git checkout -q main; git commit -qm later --allow-empty");

    sandbox.sh("git clone -q --depth 1 -b change file://$PWD ../shallow");
    let refusal = sandbox.sh("cd ../shallow; exhibit review 2>&1 || true");
    assert!(refusal.contains("git fetch --unshallow"));

    sandbox.sh("git checkout -q --detach; git merge -q -m merge change");
    let sandbox = sandbox.with("GITHUB_EVENT_NAME", "pull_request");
    sandbox.ok(&["review", "--export", "../review"]);
    let selection = sandbox.read_json("../review/selection.json");
    assert_eq!(
        selection["base"]["revision"]["commit"],
        sandbox.sh("git rev-parse main")
    );
}

#[test]
fn an_edit_that_keeps_an_inputs_size_and_time_is_still_seen() {
    let sandbox = project();
    sandbox.sh("mv docs.txt target.txt; ln -s target.txt docs.txt; git add -A");
    sandbox.ok(&["apply"]);
    // The digests of inputs are kept only once those are three seconds old.
    let settle = "sleep 4";
    sandbox.sh(settle);
    assert_eq!(decisions(&sandbox), "reuse reuse reuse");
    assert_eq!(files(&sandbox.path("../store/index")).len(), 3);
    assert_eq!(decisions(&sandbox), "reuse reuse reuse");

    sandbox.sh(
        "edit() { touch -r $1 ../time; printf \"$2\" > $1; touch -r ../time $1; }
        edit target.txt 'two\\n'
        edit unit/a '1..1\\nok 1 - subs\\n'",
    );
    assert_eq!(decisions(&sandbox), "reuse run run");
    sandbox.sh(settle);
    assert_eq!(decisions(&sandbox), "reuse run run");
}
