use std::process::Stdio;

use serde_json::{Value, json};

use super::{CLOCK_MASK, page, png};
use crate::chance::{assert_says, repository};
use crate::mcp::client::Client;
use crate::sandbox::{Sandbox, column, list, source, text};

impl Sandbox {
    /// The exit code of checking `run`, and each checkpoint as `status name`.
    fn check_baseline(&self, run: &str) -> (i32, Vec<String>) {
        let (exit, reply) = self.attempt(&["baseline", "check", run]);
        let said = |checkpoint: &Value| {
            format!(
                "{} {}",
                text(&checkpoint["status"]),
                text(&checkpoint["name"])
            )
        };
        (exit, list(&reply["checkpoints"]).iter().map(said).collect())
    }

    fn key_of(&self, run: &str, name: &str) -> String {
        let (_, reply) = self.attempt(&["baseline", "check", run]);
        let found = list(&reply["checkpoints"])
            .iter()
            .find(|checkpoint| checkpoint["name"] == name);
        text(&found.unwrap()["key"]).to_owned()
    }
}

#[test]
fn a_checkpoint_is_new_then_matched_then_changed_or_missing() {
    let sandbox = repository(CLOCK_MASK);
    let run = |button, clock, other: &str| {
        sandbox.run_with(&[
            ("home.png", &png(&page(0, button, clock))),
            (other, other.as_bytes()),
        ])
    };
    let first = run(100, 1, "a.txt");
    assert_eq!(
        sandbox.check_baseline(&first),
        (1, vec!["new a.txt".into(), "new home.png".into()])
    );
    assert_eq!(
        sandbox.fails(&["compare", "@baseline", &first]),
        "2 not_found"
    );
    for _ in 0..2 {
        assert_eq!(
            sandbox.ok(&["baseline", "approve", &first])["baseline"]["version"],
            1
        );
    }
    assert_eq!(sandbox.check_baseline(&run(100, 2, "a.txt")).0, 0);

    let changed = run(200, 3, "b.txt");
    assert_eq!(
        sandbox.check_baseline(&changed).1,
        ["changed home.png", "new b.txt", "missing a.txt"]
    );
    let findings = sandbox.findings(&["@baseline", &changed, "--originals"]);
    assert_eq!(findings["files"][0]["image"]["differingPixels"], 80);
    assert_says(&sandbox.comment(), "version 1 of its approved baseline");

    sandbox.ok(&[
        "baseline",
        "approve",
        &changed,
        &sandbox.key_of(&changed, "home.png"),
    ]);
    assert_eq!(
        sandbox.check_baseline(&changed).1,
        ["new b.txt", "missing a.txt", "matched home.png"]
    );
    sandbox.ok(&["baseline", "approve", &changed]);
    assert_eq!(sandbox.check_baseline(&changed).0, 1);
    sandbox.ok(&["baseline", "approve", &changed, "--all"]);
    assert_eq!(sandbox.check_baseline(&changed).0, 0);

    sandbox.ok(&["baseline", "restore", "tests", "1"]);
    assert_eq!(sandbox.check_baseline(&first).0, 0);
    assert_eq!(
        sandbox.fails(&["baseline", "retire", "tests", "a.txt"]),
        "2 not_found"
    );
    let key = sandbox.key_of(&first, "a.txt");
    for _ in 0..2 {
        sandbox.ok(&["baseline", "retire", "tests", &key]);
    }
    sandbox.ok(&["baseline", "retire", "tests"]);
    assert_eq!(
        sandbox.check_baseline(&first).1,
        ["new a.txt", "new home.png"]
    );
    assert_eq!(list(&sandbox.ok(&["baseline", "log"])["versions"]).len(), 7);
}

#[test]
fn the_attachments_of_real_runs_are_checkpoints_and_agents_see_how_they_stood() {
    let sandbox = repository("");
    let record = |side: &str| {
        sandbox.record(&[
            &source(&format!("examples/shop/{side}")),
            "--check",
            "e2e",
            "--commit",
            &sandbox.advance(),
        ])
    };
    let (base, head) = (record("base"), record("head"));
    sandbox.ok(&["baseline", "approve", &base]);
    assert_eq!(sandbox.check_baseline(&base).0, 0);
    let ordinary = sandbox.findings(&[&base, &head]);
    assert_eq!(
        sandbox.findings(&["@baseline", &head])["headline"],
        ordinary["headline"]
    );
    assert_eq!(
        sandbox
            .check_baseline(&head)
            .1
            .iter()
            .filter(|said| said.starts_with("changed"))
            .count(),
        10
    );

    sandbox.ok(&["baseline", "approve", &head, "--all"]);
    let mut client = Client::start(&sandbox, &[]);
    let run = client.call("get_run", json!({"run_id": head}));
    assert_eq!(
        (
            &run["baseline"]["version"],
            &run["baseline"]["counts"]["changed"]
        ),
        (&json!(1), &json!(10))
    );
    let evidence = client.call("get_run_evidence", json!({"run_id": head}));
    assert!(
        list(&evidence["evidence"])
            .iter()
            .any(|image| image["checkpoint"] == "changed")
    );
    client.end();
    assert_eq!(sandbox.check_baseline(&head).0, 0);
}

#[test]
fn only_a_complete_run_can_miss_a_checkpoint_and_a_gap_is_no_pass() {
    let sandbox = repository("");
    sandbox.ok(&[
        "baseline",
        "approve",
        &sandbox.run_with(&[("a.txt", b"a"), ("b.txt", b"b")]),
    ]);
    sandbox.sh("rm out/b.txt");
    assert_eq!(
        sandbox.check_baseline(&sandbox.record(&["out", "--partial"])),
        (0, vec!["matched a.txt".into()])
    );
    assert_eq!(
        sandbox.check_baseline(&sandbox.record(&["out", "--status", "timed_out"])),
        (1, vec!["matched a.txt".into()])
    );
}

#[test]
fn a_baseline_survives_forgetting_and_the_age_rule_and_belongs_to_one_project() {
    let sandbox = repository("").with("EXHIBIT_REMOTE", "../remote");
    sandbox.sh("mkdir ../remote; exhibit key new ../lead; exhibit key new ../stranger");
    let run = sandbox.run_with(&[("a.txt", b"490\n")]);
    sandbox.ok(&["baseline", "approve", &run]);
    sandbox.ok(&["baseline", "approve", &run, "--key", "../lead"]);
    sandbox.ok(&["baseline", "check", &run, "--approvers", "../lead.pub"]);
    assert_eq!(
        sandbox.fails(&["baseline", "check", &run, "--approvers", "../stranger.pub"]),
        "1 gate_closed"
    );

    for loss in [
        "exhibit store forget --older-than 0s; exhibit store gc; exhibit store check",
        "rm -rf ../store ../remote/v1",
    ] {
        sandbox.sh(loss);
        assert_eq!(sandbox.ok(&["runs"])["runs"], json!([]));
        let findings = sandbox.findings(&["@baseline", &sandbox.run_with(&[("a.txt", b"590\n")])]);
        assert_says(text(&findings["files"][0]["text"]["preview"]), "-490");
    }
    assert_eq!(
        sandbox.ok(&["--collection", "another", "baseline", "log"])["versions"],
        json!([])
    );
}

#[test]
fn of_those_who_approve_at_once_each_wins_a_version_or_gets_a_conflict() {
    const PEOPLE: usize = 6;

    let sandbox = repository("").with("EXHIBIT_REMOTE", "../remote");
    sandbox.sh("mkdir ../remote");
    let mut commands = Vec::new();
    for person in 0..PEOPLE {
        sandbox.sh(&format!(
            "rm -rf out; mkdir out; echo {person} > out/{person}.txt"
        ));
        let store = format!("../store-{person}");
        let run = sandbox.record(&["out", "--store", &store]);
        commands.push(sandbox.command(&["--json", "--store", &store, "baseline", "approve", &run]));
    }

    let started: Vec<_> = commands
        .iter_mut()
        .map(|command| command.stdout(Stdio::piped()).spawn().unwrap())
        .collect();
    let replies: Vec<Value> = started
        .into_iter()
        .map(|child| serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap())
        .collect();
    for (command, reply) in commands.iter_mut().zip(&replies) {
        if reply["ok"] == false {
            assert_eq!(reply["code"], "conflict", "{reply}");
            assert!(command.output().unwrap().status.success());
        }
    }
    let log = sandbox.ok(&["baseline", "log"]);
    assert_eq!(column(&log["versions"], "check").len(), PEOPLE);
    assert_eq!(log["versions"][0]["checkpoints"], PEOPLE);
}
