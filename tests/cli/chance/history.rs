//! `history`, and the indexes behind it.

use serde_json::{Value, json};

use super::{assert_says, only_case, repository};
use crate::mcp::Client;
use crate::sandbox::{Sandbox, column, files, list, text};

fn pay(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["history", "PAY"])["tests"][0].clone()
}

fn counts(test: &Value) -> Value {
    json!([test["runs"], test["failures"], test["flakes"]])
}

#[test]
fn a_test_that_broke_and_was_fixed_is_no_flake() {
    let sandbox = repository("");
    let mut commits = Vec::new();
    for failures in [
        &[""][..],
        &["broken"],
        &[""],
        &["by chance", ""],
        &["again"],
        &["again"],
    ] {
        commits.push(sandbox.advance());
        for failure in failures {
            sandbox.run_pay(failure);
        }
    }

    let test = pay(&sandbox);
    assert_eq!(counts(&test), json!([7, 4, 1]));
    assert_eq!(test["failingSince"], commits[4]);
    assert_eq!(column(&test["flakeFailures"], "message"), ["by chance"]);
    assert_eq!(list(&test["commits"]).len(), 6);
    assert_eq!(
        column(&sandbox.ok(&["history"])["tests"], "name"),
        ["pay", "cart", "list"]
    );
    assert_eq!(
        column(&sandbox.ok(&["history", "--flaky"])["tests"], "name"),
        ["pay"]
    );
    assert_eq!(
        sandbox.ok(&["history", "--check", "other"])["tests"],
        json!([])
    );
    assert_says(
        &sandbox.transcript(&["history", "pay"]),
        &format!("pay, failing since {}", &commits[4][..10]),
    );

    let over_mcp = Client::start(&sandbox, &[]).call("query_history", json!({"flaky": true}));
    assert_eq!(counts(&over_mcp["tests"][0]), counts(&test));

    sandbox.advance();
    sandbox.run_pay("again");
    let findings = sandbox.findings(&["HEAD~", "HEAD"]);
    assert_eq!(
        only_case(&findings)["failingSince"],
        json!({"commit": commits[4], "orEarlier": false})
    );
    assert_says(
        &sandbox.comment(),
        &format!("failing since `{}`", &commits[4][..12]),
    );
}

#[test]
fn the_slowest_tests_come_first() {
    let sandbox = repository("");
    sandbox.write(
        "out/junit.xml",
        "<testsuite><testcase name='a' time='0.02'/><testcase name='b' time='2.048'/></testsuite>",
    );
    sandbox.record(&["out"]);
    let tests = &sandbox.ok(&["history", "--slow"])["tests"];
    assert_eq!(column(tests, "name"), ["b", "a"]);
    assert_eq!(
        [&tests[0]["durationMs"], &tests[1]["durationMs"]],
        [2048, 20]
    );
}

#[test]
fn the_index_is_built_again_and_keeps_nothing_that_was_forgotten() {
    let sandbox = repository("");
    let failed = sandbox.run_pay("a private message");
    sandbox.run_pay("");
    assert_eq!(counts(&pay(&sandbox)), json!([2, 1, 1]));

    for harm in [
        "exhibit store reindex",
        "truncate -s 40 ../store/index/*",
        "rm -r ../store/index",
    ] {
        sandbox.sh(harm);
        assert_eq!(counts(&pay(&sandbox)), json!([2, 1, 1]), "{harm}");
    }

    let index = || {
        let stored = files(&sandbox.path("../store/index"))
            .pop_first()
            .unwrap()
            .1;
        String::from_utf8_lossy(&zstd::decode_all(&stored[..]).unwrap()).into_owned()
    };
    assert!(index().contains("a private message"));
    sandbox.ok(&["store", "forget", &failed]);
    assert!(!index().contains("a private message"));
    assert_eq!(counts(&pay(&sandbox)), json!([1, 0, 0]));
}

#[test]
fn another_project_and_a_tainted_check_are_no_part_of_it() {
    let sandbox = repository("[checks.tests]\ncommand = 'true'");
    sandbox.run_pay("boom");
    sandbox.record(&["out", "--collection", "other"]);
    assert_eq!(counts(&pay(&sandbox)), json!([1, 1, 0]));

    sandbox.ok(&["taint", "tests"]);
    sandbox.run_pay("");
    assert_eq!(counts(&pay(&sandbox)), json!([1, 0, 0]));
}

#[test]
fn runs_that_are_pushed_at_once_all_join_the_remotes_history() {
    let sandbox = repository("").with("EXHIBIT_REMOTE", "../remote");
    let ids: Vec<String> = ["boom", "", "", "", "", ""]
        .map(|failure| sandbox.run_pay(failure))
        .into();
    let pushes: Vec<String> = ids
        .iter()
        .map(|id| format!("exhibit push {id} & exhibit push {id} &"))
        .collect();
    sandbox.sh(&format!("{} wait", pushes.join(" ")));
    assert_eq!(counts(&pay(&sandbox)), json!([6, 1, 1]));

    let elsewhere = sandbox.ok(&["--store", "../other", "history", "pay"]);
    assert_eq!(counts(&elsewhere["tests"][0]), json!([6, 1, 1]));
    assert_eq!(
        text(&elsewhere["tests"][0]["flakeFailures"][0]["runId"]),
        ids[0]
    );
}
