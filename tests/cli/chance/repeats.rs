//! Every run of a commit is evidence.

use serde_json::json;

use super::{assert_says, junit, only_case, repository};
use crate::cross::passes;
use crate::sandbox::{Sandbox, column};

fn with_passing_base() -> Sandbox {
    let sandbox = repository("");
    sandbox.run_pay("");
    sandbox.advance();
    sandbox
}

#[test]
fn a_failure_and_then_a_pass_is_a_flake_whose_failure_can_be_read() {
    let sandbox = with_passing_base();
    sandbox.run_pay("gateway timed out");
    sandbox.run_pay("");

    let findings = sandbox.findings(&["HEAD~", "HEAD"]);
    let case = only_case(&findings);
    assert_eq!(case["change"], "flaky");
    assert_eq!(case["failure"]["message"], "gateway timed out");
    assert_eq!(findings["counts"]["head"]["flaky"], 1);
    assert_says(
        &sandbox.comment(),
        "failed 1 of 2 here, passed 1 of 1 at the base, new",
    );
    assert_says(&sandbox.comment(), "gateway timed out");
    assert!(passes(&sandbox, "new-failures"));
    assert!(!passes(&sandbox, "changes"));
}

#[test]
fn a_pass_and_then_a_failure_is_a_failure_that_had_passed() {
    let sandbox = with_passing_base();
    sandbox.run_pay("");
    sandbox.run_pay("gateway timed out");

    assert_eq!(
        only_case(&sandbox.findings(&["HEAD~", "HEAD"]))["change"],
        "newly_failing"
    );
    assert_says(&sandbox.comment(), "it had passed on the same inputs");
    assert!(!passes(&sandbox, "new-failures"));
}

#[test]
fn a_flake_at_the_base_does_not_make_the_heads_failure_an_old_one() {
    let sandbox = repository("");
    sandbox.run_pay("boom");
    sandbox.run_pay("");
    sandbox.advance();
    sandbox.run_pay("boom");

    let findings = sandbox.findings(&["HEAD~", "HEAD"]);
    assert_eq!(only_case(&findings)["base"], "flaky");
    assert!(!passes(&sandbox, "new-failures"));
}

#[test]
fn a_run_of_other_inputs_is_no_repeat() {
    let failing = junit(&[("pay", "boom"), ("cart", ""), ("list", "")]);
    let earlier_runs = [
        "exhibit record out --partial",
        "exhibit run --collect out -- touch out/junit.xml",
        "echo edit >> notes.txt; exhibit record out; git checkout -q notes.txt",
    ];
    for earlier in earlier_runs {
        let sandbox = with_passing_base();
        sandbox.write("out/junit.xml", &failing);
        sandbox.sh(&format!("{earlier} || true"));
        assert_eq!(
            sandbox.ok(&["runs", "--failed"])["runs"]
                .as_array()
                .unwrap()
                .len(),
            1,
            "{earlier}"
        );
        sandbox.run_pay("");
        assert_eq!(
            sandbox.findings(&["HEAD~", "HEAD"])["cases"],
            json!([]),
            "{earlier}"
        );
    }
}

#[test]
fn a_partial_pass_does_not_undo_a_failure() {
    let sandbox = with_passing_base();
    sandbox.run_pay("boom");
    sandbox.write("out/junit.xml", junit(&[("pay", "")]));
    sandbox.record(&["out", "--partial"]);
    assert_eq!(
        only_case(&sandbox.findings(&["HEAD~", "HEAD"]))["change"],
        "newly_failing"
    );
}

#[test]
fn a_run_in_which_most_tests_failed_makes_no_flakes_and_is_named() {
    let sandbox = with_passing_base();
    sandbox.write(
        "out/junit.xml",
        junit(&[("pay", "no db"), ("cart", "no db"), ("list", "no db")]),
    );
    sandbox.record(&["out"]);
    sandbox.run_pay("");

    let findings = sandbox.findings(&["HEAD~", "HEAD"]);
    assert_eq!(findings["cases"], json!([]));
    assert!(column(&findings["notes"], "code").contains(&"outage"));
    assert_eq!(sandbox.ok(&["history", "--flaky"])["tests"], json!([]));
}

#[test]
fn repeats_come_from_the_remote_and_travel_in_the_reviews_pack() {
    let sandbox = repository("").with("EXHIBIT_REMOTE", "../remote");
    sandbox.ok(&["push", &sandbox.run_pay("")]);
    sandbox.advance();
    for failure in ["boom", ""] {
        sandbox.ok(&["push", &sandbox.run_pay(failure)]);
    }
    sandbox.sh("rm -r ../store");

    let findings = sandbox.findings(&["HEAD~", "HEAD", "--originals"]);
    assert_eq!(only_case(&findings)["change"], "flaky");
    assert_eq!(
        sandbox.ok(&["verify", "../review/originals.tar.zst"])["headline"],
        "1 flaky"
    );
}

fn timed(seconds: &[f64]) -> String {
    let cases = seconds
        .iter()
        .enumerate()
        .map(|(n, time)| format!("<testcase name='t{n}' time='{time}'/>"));
    format!("<testsuite>{}</testsuite>", cases.collect::<String>())
}

#[test]
fn a_test_is_slower_only_beyond_its_run_and_its_own_history() {
    let sandbox = repository("");
    let run = |seconds: &[f64]| {
        sandbox.advance();
        sandbox.write("out/junit.xml", timed(seconds));
        sandbox.record(&["out"]);
    };
    run(&[1.0, 5.0, 0.1, 0.1, 0.1, 1.5, 0.1]);
    run(&[1.0, 1.0, 0.1, 0.1, 0.1, 1.5, 0.1]);
    // The second has been as slow before, the third is not a second slower, and the sixth not twice as slow.
    run(&[4.0, 4.0, 0.9, 0.1, 0.1, 2.8, 0.1]);
    let findings = sandbox.findings(&["HEAD~", "HEAD"]);
    assert_eq!(column(&findings["durations"], "name"), ["t0"]);
    assert_says(&sandbox.comment(), "1,000 ms → 4,000 ms");
    assert!(passes(&sandbox, "changes"));

    run(&[3.0, 3.0, 0.3, 0.3, 0.3, 4.5, 0.3]);
    assert_eq!(
        sandbox.findings(&["HEAD~2", "HEAD"])["durations"],
        json!(null)
    );
}
