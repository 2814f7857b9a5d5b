//! Known flakes, quarantine and a base without runs. What excuses a failure comes from the base.

use serde_json::json;

use super::{assert_says, only_case, repository};
use crate::cross::{RAISE_FEE, commit, passes, review, shop};
use crate::sandbox::{ID, Sandbox, column};

const EXCUSE: &str = "[compare]\nexcuse_flaky = true\n";
const TIMEOUT: &str = "timed out after 31 ms on localhost:4001";

fn quarantine(until: &str) -> String {
    format!("[[quarantine]]\ntest = 'p*y'\nreason = 'The gateway is down'\nuntil = {until}\n")
}

/// Six commits on `main`, in `flakes` of which `pay` flaked, and then a commit on `topic`.
fn with_flakes(config: &str, flakes: usize) -> Sandbox {
    let sandbox = repository(config);
    for number in 0..6 {
        sandbox.advance();
        if number < flakes {
            sandbox.run_pay(TIMEOUT);
        }
        sandbox.run_pay("");
    }
    sandbox.sh("git checkout -qb topic");
    sandbox.advance();
    sandbox
}

#[test]
fn a_known_flake_opens_the_gate_only_on_the_bases_word() {
    let sandbox = with_flakes(EXCUSE, 3);
    sandbox.run_pay("timed out after 45 ms on localhost:5123");
    let findings = sandbox.findings(&["main", "topic"]);
    assert_eq!(
        only_case(&findings)["history"],
        json!({"commits": 6, "flakes": 3, "runs": 9})
    );
    assert_eq!(only_case(&findings)["excused"], "known_flaky");
    assert_says(&sandbox.comment(), "flaked 3 times in the last 6 commits");
    assert!(passes(&sandbox, "new-failures"));
    assert!(!passes(&sandbox, "failures"));

    let sandbox = with_flakes("", 3);
    sandbox.write("exhibit.toml", EXCUSE);
    sandbox.advance();
    sandbox.run_pay(TIMEOUT);
    assert_eq!(
        only_case(&sandbox.findings(&["main", "topic"]))["knownFlake"],
        true
    );
    assert_says(
        &sandbox.comment(),
        "`excuse_flaky`, which counts only after the merge",
    );
    assert!(!passes(&sandbox, "new-failures"));
}

#[test]
fn a_rare_flake_another_reason_or_a_steady_failure_is_not_excused() {
    let heads: [(usize, &[&str]); 3] = [
        (1, &[TIMEOUT]),
        (3, &["590 is not 490"]),
        (3, &[TIMEOUT; 3]),
    ];
    for (flakes, failures) in heads {
        let sandbox = with_flakes(EXCUSE, flakes);
        for failure in failures {
            sandbox.run_pay(failure);
        }
        assert_eq!(
            sandbox.findings(&["main", "topic"])["headline"],
            "1 new failure",
            "{failures:?}"
        );
    }
}

#[test]
fn a_branch_cannot_make_its_own_flakes_known() {
    let sandbox = with_flakes(EXCUSE, 0);
    for _ in 0..3 {
        sandbox.run_pay(TIMEOUT);
        sandbox.run_pay("");
        sandbox.advance();
    }
    sandbox.run_pay(TIMEOUT);
    assert_eq!(
        only_case(&sandbox.findings(&["main", "topic"]))["history"]["flakes"],
        0
    );
    assert!(!passes(&sandbox, "new-failures"));
}

#[test]
fn a_quarantine_holds_from_the_base_until_its_date() {
    let sandbox = with_flakes(&quarantine("2999-01-01"), 0);
    sandbox.run_pay("boom");
    assert_eq!(
        only_case(&sandbox.findings(&["main", "topic"]))["excused"],
        "quarantined"
    );
    assert_says(
        &sandbox.comment(),
        "quarantined until 2999-01-01: `The gateway is down`",
    );
    for gate in ["new-failures", "failures", "changes"] {
        assert!(passes(&sandbox, gate), "{gate}");
    }

    let today = sandbox.sh("date -u +%F");
    let sandbox = with_flakes(&quarantine(&today), 0);
    sandbox.write("exhibit.toml", quarantine("2999-01-01"));
    sandbox.advance();
    sandbox.run_pay("boom");
    sandbox.findings(&["main", "topic"]);
    assert_says(&sandbox.comment(), &format!("ended on {today}"));
    assert_says(
        &sandbox.comment(),
        "this branch quarantines `p*y`, which counts only after the merge",
    );
    assert!(!passes(&sandbox, "new-failures"));
}

#[test]
fn a_quarantine_needs_a_reason_and_a_date() {
    let faults = [
        (quarantine("'2999-01-01'"), "`until` must be a date"),
        (quarantine("2999-01-01T10:00:00Z"), "`until` must be a date"),
        (
            quarantine("2999-01-01").replace("The gateway is down", " "),
            "`reason` is empty",
        ),
        (
            "[[quarantine]]\ntest = 'a'\nreason = 'b'".into(),
            "missing field `until`",
        ),
        ("[quarantine]\ntest = 'a'".into(), "under `[[quarantine]]`"),
    ];
    for (config, complaint) in faults {
        assert_says(&repository(&config).transcript(&["plan"]), complaint);
    }
}

#[test]
fn a_forged_excuse_fails_verify() {
    let sandbox = with_flakes(EXCUSE, 1);
    sandbox.run_pay(TIMEOUT);
    sandbox.findings(&["main", "topic"]);
    let problems = sandbox.problems_of_forgery("findings.json", |findings| {
        findings["cases"][0]["excused"] = "known_flaky".into();
    });
    assert_says(&problems, "`findings.json` is not what the evidence gives");

    let problems = sandbox.problems_of_forgery("history.json", |history| {
        let flake = history["tests"][0]["flakes"][0].clone();
        history["tests"][0]["flakes"] = json!([flake, flake]);
    });
    assert_says(&problems, "`selection.json` cannot be followed");
}

#[test]
fn publish_takes_only_the_excuses_that_the_base_gives_today() {
    let sandbox = with_flakes(&quarantine("2020-06-01"), 3);
    sandbox.run_pay(TIMEOUT);
    sandbox.findings(&["main", "topic"]);
    let mut honest = sandbox.read_json("../review/selection.json");
    honest["id"] = ID.into();

    let forgeries = [
        ("/compare/quarantine/0/until", json!("2999-01-01")),
        ("/createdAt", json!("2020-01-01T00:00:00.000Z")),
        (
            "/compare",
            json!({"history": honest["compare"]["history"], "excuseFlaky": true}),
        ),
    ];
    for (pointer, value) in forgeries {
        let mut forged = honest.clone();
        *forged.pointer_mut(pointer).unwrap() = value;
        sandbox.write("../selection.json", forged.to_string());
        assert_says(
            &sandbox.transcript(&["publish", "../selection.json"]),
            "`compare` excuses the test `pay`",
        );
    }
    sandbox.write("../selection.json", honest.to_string());
    sandbox.ok(&["publish", "../selection.json"]);
}

#[test]
fn an_ancestor_stands_in_for_a_base_without_runs_and_excuses_no_failure() {
    let sandbox = repository("");
    sandbox.run_pay("boom");
    sandbox.advance();
    sandbox.write("pay.py", "fixed");
    sandbox.advance();
    sandbox.sh("git checkout -qb topic");
    sandbox.advance();
    sandbox.run_pay("boom");

    assert_eq!(sandbox.fails(&["compare", "main", "topic"]), "2 no_runs");
    assert_eq!(
        sandbox.fails(&["compare", "main", "topic", "--base-fallback", "1"]),
        "2 no_runs"
    );
    let findings = sandbox.findings(&["main", "topic", "--base-fallback", "2"]);
    assert_eq!(only_case(&findings)["change"], "still_failing");
    assert_says(
        &sandbox.comment(),
        "which is 2 commits before it; 2 files changed in between: `notes.txt`, `pay.py`",
    );
    assert!(!passes(&sandbox, "new-failures"));

    // The quarantine is the true base's, which the ancestor lacks.
    sandbox.sh("git checkout -q main");
    sandbox.write("exhibit.toml", quarantine("2999-01-01"));
    sandbox.advance();
    sandbox.sh("git checkout -q topic; git rebase -qX theirs main");
    sandbox.run_pay("boom");
    let findings = sandbox.findings(&["main", "topic", "--base-fallback", "9"]);
    assert!(!column(&findings["notes"], "code").contains(&"quarantine_added"));
    assert!(passes(&sandbox, "new-failures"));
}

#[test]
fn a_review_falls_back_before_it_runs_the_base() {
    let sandbox = shop();
    sandbox.sh("git checkout -q main; exhibit apply");
    commit(&sandbox, &["echo more >> README.md"]);
    sandbox.sh("git checkout -qB topic; rm ~/ran");
    commit(&sandbox, &[RAISE_FEE]);

    let findings = review(&sandbox, &["--base-fallback", "3"]);
    assert!(column(&findings["notes"], "code").contains(&"base_fallback"));
    assert_eq!(findings["headline"], "1 new failure");
    assert_eq!(sandbox.read("../ran").lines().count(), 2);
}
