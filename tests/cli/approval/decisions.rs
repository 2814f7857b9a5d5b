//! Whose decisions count, and how they travel.

use serde_json::{Value, json};

use crate::bundle::{edit_document, fix_up_receipt};
use crate::chance::{assert_says, junit, repository};
use crate::mcp::client::Client;
use crate::sandbox::{Sandbox, column, list, text};

const TRUSTING: [&str; 2] = ["--approvers", "../team.pem"];

/// A project with a changed file, and the keys `lead` and `second`, which `team.pem` has, and `stranger`.
fn team() -> (Sandbox, Value) {
    let sandbox = repository("");
    sandbox.sh("cd ..; for name in lead second stranger; do exhibit key new $name; done");
    sandbox
        .sh("cd ..; { echo '# lead'; cat lead.pub; echo '# second'; cat second.pub; } > team.pem");
    let review = sandbox.review_of("fee.txt", "490\n", "590\n");
    (sandbox, review)
}

#[test]
fn an_approval_opens_its_own_gate_and_no_other() {
    let sandbox = repository("");
    let review = sandbox.review_of(
        "junit.xml",
        junit(&[("pay", ""), ("cart", "")]),
        junit(&[("pay", "no")]),
    );
    assert_says(
        &sandbox.comment(),
        &format!(
            "2 findings await approval: `exhibit approve {}`",
            &text(&review["id"])[..8]
        ),
    );

    let key = text(&review["cases"][0]["id"]);
    assert_eq!(
        sandbox.approve(&review, &[key])["approvals"][0]["decision"],
        "approved"
    );
    assert!(!sandbox.is_approved(&review, &[]));
    assert_eq!(list(&sandbox.approve(&review, &[])["approvals"]).len(), 1);
    assert!(sandbox.is_approved(&review, &[]));
    assert_says(&sandbox.comment(), "only declared");
    for gate in ["new-failures", "lost-tests", "changes"] {
        assert!(!sandbox.passes(gate), "{gate}");
    }

    let reject = [
        "approve",
        text(&review["id"]),
        "--reject",
        "--comment",
        "no",
    ];
    assert_eq!(sandbox.fails(&reject), "2 invalid_argument");
    sandbox.approve(&review, &["--output", "../earlier.jsonl"]);
    assert_eq!(sandbox.read("../earlier.jsonl").lines().count(), 2);
    let again = sandbox.approve(&review, &["--all"]);
    assert_eq!(again, sandbox.approve(&review, &["--all"]));
    assert!(sandbox.is_approved(&review, &[]));
    assert_eq!(
        list(&sandbox.read_json("../review/approvals.json")["decisions"]).len(),
        2
    );
}

#[test]
fn no_approval_covers_a_gap() {
    let sandbox = repository("");
    let review = sandbox.review_of("home.png", "not an image", "nor is this");
    sandbox.approve(&review, &["--all"]);
    assert!(!sandbox.is_approved(&review, &[]));
}

#[test]
fn a_rejection_stands_until_a_decision_that_counts_names_it() {
    let (sandbox, review) = team();
    assert_eq!(
        sandbox
            .attempt(&["approve", text(&review["id"]), "--reject"])
            .0,
        2
    );
    sandbox.approve(
        &review,
        &[
            "--reject",
            "--comment",
            "@everyone too *dear*",
            "--key",
            "../lead",
        ],
    );
    // Somebody who never saw it approves, later by the clock.
    sandbox.sh("exhibit --store ../other approve ../review --key ../second --output exhibit.approved.jsonl");
    assert!(!sandbox.is_approved(&review, &[]));
    assert_says(&sandbox.comment(), "❌ Rejected: ");
    assert_says(&sandbox.comment(), "by `test`: `@everyone`");

    sandbox.approve(&review, &["--all", "--key", "../stranger"]);
    assert!(sandbox.is_approved(&review, &[]));
    assert!(!sandbox.is_approved(&review, &TRUSTING));
    sandbox.approve(&review, &["--all", "--key", "../second"]);
    assert!(sandbox.is_approved(&review, &TRUSTING));

    sandbox.approve(
        &review,
        &[
            "--all",
            "--reject",
            "--comment",
            "@everyone too *dear*",
            "--key",
            "../lead",
        ],
    );
    assert!(!sandbox.is_approved(&review, &TRUSTING));
}

#[test]
fn forged_replayed_and_wrongly_signed_decisions_all_fail() {
    let (sandbox, review) = team();
    let signed = |review: &Value, key| {
        sandbox.approve(review, &["--all", "--key", key])["approvals"][0].clone()
    };
    let unsigned = sandbox.approve(&review, &[])["approvals"][0].clone();
    let by_stranger = signed(&review, "../stranger");
    let of_other_content = signed(&sandbox.review_of("fee.txt", "490\n", "491\n"), "../lead");
    let elsewhere = repository("# another project");
    let key = sandbox.path("../lead");
    let theirs = elsewhere.review_of("fee.txt", "490\n", "590\n");
    let of_other_project =
        elsewhere.approve(&theirs, &["--key", key.to_str().unwrap()])["approvals"][0].clone();
    assert_eq!(of_other_project["content"], unsigned["content"]);

    let mut retargeted = [of_other_content.clone(), of_other_project.clone()];
    retargeted[0]["content"] = unsigned["content"].clone();
    retargeted[1]["project"] = unsigned["project"].clone();
    let honest = signed(&review, "../lead");
    assert!(sandbox.is_approved(&review, &TRUSTING));

    let passes_with = |decision: &Value| {
        sandbox.sh("rm -rf review; cp -r ../review review");
        edit_document(&sandbox, "approvals.json", |given| {
            given["decisions"] = json!([decision]);
        });
        fix_up_receipt(&sandbox);
        sandbox
            .attempt(&[&["verify", "review"], &TRUSTING[..]].concat())
            .0
            == 0
    };
    assert!(passes_with(&honest));
    for decision in [unsigned, by_stranger, of_other_content, of_other_project]
        .iter()
        .chain(&retargeted)
    {
        assert!(!passes_with(decision), "{decision}");
    }
}

#[test]
fn decisions_travel_in_packs_and_outlast_the_remotes_age_rule() {
    let (sandbox, review) = team();
    let id = text(&review["id"]);
    sandbox.approve(&review, &["--key", "../lead"]);
    sandbox.ok(&["pack", id, "../a.tar.zst"]);
    sandbox.ok(&[
        &["verify", "../a.tar.zst", "--fail-on", "unapproved"],
        &TRUSTING[..],
    ]
    .concat());
    sandbox.sh(&format!("export EXHIBIT_STORE=../unpacked; exhibit unpack ../a.tar.zst; exhibit export {id} ../b; exhibit verify ../b --fail-on unapproved"));

    sandbox.ok(&["--remote", "../remote", "push", id]);
    sandbox.sh("rm -r ../remote/v1 ../store");
    let sandbox = sandbox.with("EXHIBIT_REMOTE", "../remote");
    let later = sandbox.review_of("fee.txt", "490\n", "590\n");
    assert!(sandbox.is_approved(&later, &TRUSTING));

    sandbox.sh("rm -r ../remote");
    assert!(!sandbox.is_approved(&later, &[]));
    assert_says(&sandbox.comment(), "The remote could not be read");
}

#[test]
fn a_team_with_no_bucket_commits_its_approvals_and_that_voids_nothing() {
    let sandbox = repository(
        "[checks.app]\ncommand = 'echo ran >> ~/ran; mkdir -p out; cp fee.txt out'\ncollect = ['out']\n",
    );
    sandbox.sh("echo 490 > fee.txt; git add .; git commit -qm fee; git checkout -qb topic; echo 590 > fee.txt; git commit -qam raise");
    let review = || {
        sandbox.sh("rm -rf ../review");
        sandbox
            .attempt(&["review", "--export", "../review", "--fail-on", "unapproved"])
            .0
    };
    let approve = |more: &str| {
        sandbox.sh(&format!(
            "exhibit --store ../laptop approve ../review --output exhibit.approved.jsonl {more}"
        ))
    };
    assert_eq!(review(), 1);
    approve("");
    assert!(
        sandbox
            .read("exhibit.approved.jsonl")
            .starts_with(r#"{"decision":"approved","name":"out/fee.txt","by":"test""#)
    );
    assert_eq!(review(), 0);
    sandbox.sh("sed -i 's/$/\\r/' exhibit.approved.jsonl; git add .; git commit -qm approve");
    assert_eq!(review(), 0);
    assert_eq!(sandbox.read("../ran"), "ran\nran\n");
    assert_says(&sandbox.comment(), "this branch's own word");

    sandbox.sh("git checkout -q main");
    sandbox.ok(&["compare", "main", "topic", "--fail-on", "unapproved"]);
    sandbox.sh("git checkout -q topic; echo 690 > fee.txt; git commit -qam again");
    assert_eq!(review(), 1);
    approve("");
    assert_says(&approve("--prune"), "Took out 1 line");
    assert_eq!(review(), 0);

    sandbox.sh("echo '{\"decision\":' >> exhibit.approved.jsonl");
    assert_says(
        text(&sandbox.attempt(&["review"]).1["message"]),
        "line 2 of",
    );
}

#[test]
fn an_agent_reads_decisions_and_makes_none() {
    let (sandbox, review) = team();
    sandbox.approve(&review, &["--reject", "--comment", "too dear"]);
    let mut client = Client::start(&sandbox, &["--allow-exec"]);
    let reply = client.call_on(&review, json!({"action": "approvals"}));
    assert_eq!(column(&reply["approvals"], "comment"), ["too dear"]);
    assert_eq!(
        client.call_on(&review, json!({"action": "approve"}))["ok"],
        false
    );
    client.end();
}
