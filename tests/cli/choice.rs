//! Which runs stand for a side, and when the base runs again.

use serde_json::Value;

use crate::branch::{project, ran};
use crate::sandbox::{Sandbox, column, text};

const PASSES: &str = "1..1\nok 1 - adds\n";
const FAILS: &str = "1..1\nnot ok 1 - adds\n";

/// A branch that changes only what the check `docs` reads, and that has been reviewed once.
fn reviewed_branch(sandbox: Sandbox) -> Sandbox {
    sandbox.sh("git checkout -qb topic; echo two > docs.txt; git commit -qam two");
    review_docs(&sandbox, &[]);
    assert_eq!(ran(&sandbox), "setup docs docs");
    sandbox
}

fn review_docs(sandbox: &Sandbox, more: &[&str]) -> Value {
    sandbox.ok(&[&["review", "--check", "docs"], more].concat())
}

#[test]
fn a_taint_covers_both_sides_and_rerun_base_only_the_base() {
    let sandbox = reviewed_branch(project());
    review_docs(&sandbox, &["--rerun-base"]);
    assert_eq!(ran(&sandbox), "setup docs");
    review_docs(&sandbox, &[]);
    assert_eq!(ran(&sandbox), "");

    sandbox.ok(&["taint", "docs"]);
    assert_eq!(sandbox.fails(&["compare", "main", "topic"]), "2 no_runs");
    review_docs(&sandbox, &[]);
    assert_eq!(ran(&sandbox), "setup docs docs");
}

#[test]
fn a_base_that_ran_another_command_runs_again() {
    let sandbox = Sandbox::new();
    let declare = |word| {
        sandbox.write(
            "exhibit.toml",
            format!("[checks.a]\ncommand = 'echo {word} >> ~/ran'"),
        );
    };
    sandbox.sh("git init -qb main; git commit -qm base --allow-empty; git checkout -qb topic");
    sandbox.sh("touch new; git add new; git commit -qm head");
    declare("one");
    let first = sandbox.ok(&["review"]);
    assert!(
        !column(&first["notes"], "code").contains(&"dirty"),
        "{first}"
    );
    declare("two");
    sandbox.ok(&["review"]);
    assert_eq!(ran(&sandbox), "one one two two");
}

#[test]
fn other_commands_and_tool_versions_are_said() {
    let sandbox = project();
    let run = |version: &str, flag: &str| {
        sandbox.write("../bin/node", format!("#!/bin/sh\necho v{version}\n"));
        let reply = sandbox.sh(&format!(
            "chmod +x ../bin/node; PATH=~/bin:$PATH exhibit run --json -- node {flag} 2>/dev/null"
        ));
        text(&serde_json::from_str::<Value>(&reply).unwrap()["runId"]).to_owned()
    };
    let reply = sandbox.ok(&["compare", &run("20.1.0", "a"), &run("22.3.0", "b")]);
    assert_eq!(
        column(&reply["notes"], "code"),
        ["commands_differ", "tools_differ"]
    );
    assert!(column(&reply["notes"], "message")[1].contains("node 20.1.0 → 22.3.0"));
}

#[test]
fn an_older_pass_never_stands_in_for_a_newer_failure_at_the_head() {
    for remote in ["", "../remote"] {
        let sandbox = project().with("EXHIBIT_REMOTE", remote);
        sandbox.sh("git checkout -qb topic; git commit -qm topic --allow-empty; mkdir ../out; ln -s gone ../out/link");
        let record = |commit, report, path| {
            sandbox.write("../out/unit.tap", report);
            let id = sandbox.record(&[
                path, "--commit", commit, "--check", "suite", "--root", "../out",
            ]);
            if !remote.is_empty() {
                sandbox.ok(&["push", &id]);
            }
        };
        record("main", PASSES, "../out/unit.tap");
        record("topic", PASSES, "../out/unit.tap");
        record("topic", FAILS, "../out");
        if !remote.is_empty() {
            sandbox.sh("rm -r ../store");
        }
        assert_eq!(
            sandbox.ok(&["compare", "main", "topic"])["changes"]["newFailures"],
            1
        );

        // At the base that failure would excuse the head's, so the complete run is taken.
        record("main", FAILS, "../out");
        assert_eq!(
            sandbox.ok(&["compare", "main", "topic"])["changes"]["newFailures"],
            1
        );
    }
}

#[test]
fn evidence_that_can_be_reused_is_found_by_its_commit() {
    let sandbox = project();
    sandbox.sh("exhibit apply; git checkout -qb topic; echo two > docs.txt; exhibit apply; git commit -qam two");
    for checked_out in ["topic", "main"] {
        sandbox.sh(&format!("git checkout -q {checked_out}"));
        let reply = sandbox.ok(&["compare", "main", "topic", "--fail-on", "gaps"]);
        assert_eq!(reply["headline"], "1 file changed");
    }
}

#[test]
fn a_run_that_is_compared_with_itself_says_so_and_names_a_newer_dirty_one() {
    let sandbox = project();
    sandbox.sh("exhibit apply; echo two > docs.txt");
    let dirty = sandbox.ok(&["apply", "--check", "docs"])["checks"][0]["runId"].take();
    let output = sandbox.sh("exhibit compare main HEAD");
    assert!(output.starts_with("Compared with itself"), "{output}");
    assert!(output.contains(&text(&dirty)[..8]), "{output}");
}

#[test]
fn a_head_whose_configuration_does_not_parse_is_an_error_and_such_a_base_is_not() {
    let sandbox = project();
    sandbox.write("../unit.tap", PASSES);
    sandbox.sh("exhibit apply; git checkout -qb topic; echo '[' >> exhibit.toml; git commit -qam typo; git checkout -q main");
    sandbox.record(&["../unit.tap", "--check", "unit", "--commit", "topic"]);
    assert_eq!(
        sandbox.fails(&["compare", "main", "topic", "--fail-on", "gaps"]),
        "2 invalid_config"
    );
    let mended = sandbox.ok(&["compare", "topic", "main"]);
    assert_eq!(column(&mended["gaps"], "code"), ["missing_check"; 2]);
}

#[test]
fn a_partial_run_is_not_the_check_that_is_required() {
    let sandbox = Sandbox::new();
    sandbox.write("a.tap", PASSES);
    let whole = sandbox.record(&["a.tap"]);
    let partial = sandbox.record(&["a.tap", "--partial"]);
    sandbox.ok(&["compare", &whole, &partial, "--export", "review"]);
    let (exit, reply) = sandbox.attempt(&["verify", "review", "--require-check", "tests"]);
    assert_eq!(
        (exit, column(&reply["problems"], "code")),
        (1, vec!["missing_check"])
    );
}

#[test]
fn gits_refusal_of_a_checkout_is_passed_on() {
    // With this, Git acts as it does for another user's checkout.
    let sandbox = project().with("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    for command in [
        "review",
        "plan",
        "compare main HEAD",
        "record unit",
        "run -- true",
    ] {
        let output = sandbox.sh(&format!("exhibit {command} 2>&1 || true"));
        assert!(output.contains("safe.directory"), "{command}: {output}");
    }
    sandbox.ok(&["compare", "unit", "unit"]);
    sandbox.ok(&["record", "unit", "--commit", &"1".repeat(40)]);
}

#[test]
fn a_base_that_the_remote_has_lost_runs_again() {
    for damage in [
        "rm -r ../remote/v1/objects",
        "rm -r ../remote/v1/records",
        "truncate -s 9 ../remote/v1/objects/*/*",
    ] {
        let sandbox = project().with("EXHIBIT_REMOTE", "../remote");
        let run = sandbox.ok(&["apply", "--check", "docs"])["checks"][0]["runId"].take();
        sandbox.ok(&["push", text(&run)]);
        sandbox.sh("rm -r ../store ~/ran");
        if damage.starts_with("rm -r ../remote/v1/objects") {
            // Its manifest is here, and its originals are still there.
            sandbox.ok(&["pull", "main"]);
        }
        sandbox.sh(damage);
        sandbox.sh("git checkout -qb topic; echo two > docs.txt; git commit -qam two");
        assert_eq!(
            review_docs(&sandbox, &[])["headline"],
            "1 file changed",
            "{damage}"
        );
        assert!(ran(&sandbox).contains("setup"), "{damage}");
    }
}

#[test]
fn output_says_which_side_runs_and_how_long_a_silent_command_has() {
    let sandbox = project();
    sandbox.write(
        "exhibit.toml",
        "[checks.a]\ncommand = 'test -e slow && sleep 6; echo done'",
    );
    sandbox.sh("git commit -qam quiet; touch slow");
    let output = sandbox.sh("exhibit review 2>&1");
    for line in [
        "base a | done",
        "head a | $ test -e slow",
        "head a | still running after",
    ] {
        assert!(output.contains(line), "{output}");
    }
}
