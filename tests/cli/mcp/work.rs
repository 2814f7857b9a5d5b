//! An agent reviews its own work, and is held to that.

use serde_json::{Value, json};

use super::client::{Client, meta};
use crate::chance::{assert_says, repository};
use crate::sandbox::{Sandbox, column, text, wait_until};

/// Its test passes while `fee` has 490. It waits for as long as `$GATE` exists, and counts its runs.
const CONFIG: &str = r#"[checks.unit]
command = '''
echo run >> "$GATE.runs"
while test -e "$GATE"; do sleep 0.05; done
mkdir -p out
grep -q 490 fee || failure="<failure message='fee is $(cat fee)'/>"
echo "<testsuite><testcase name='test_fee'>$failure</testcase></testsuite>" > out/junit.xml
test -z "$failure"
'''
collect = ["out"]
"#;

fn project(fee: &str) -> Sandbox {
    let sandbox = repository(CONFIG);
    let gate = sandbox.path("../gate");
    let sandbox = sandbox.with("GATE", gate.to_str().unwrap());
    sandbox.write("fee", fee);
    sandbox.advance();
    sandbox
}

fn executor(sandbox: &Sandbox) -> Client {
    Client::start(sandbox, &["--allow-exec"])
}

fn review(client: &mut Client, mut arguments: Value) -> Value {
    arguments["action"] = "review".into();
    client.call("review_changes", arguments)
}

fn wait_for_a_run(sandbox: &Sandbox) {
    wait_until("a check started", || sandbox.path("../gate.runs").exists());
}

#[test]
fn a_failing_test_is_found_mended_and_reviewed_in_three_calls() {
    let sandbox = project("590");
    let mut client = executor(&sandbox);
    let plan = client.manage(json!({"action": "plan"}));
    let apply = json!({"action": "apply", "fingerprint": plan["fingerprint"], "request_id": "1", "wait_seconds": 50});
    assert_eq!(
        column(&client.manage(apply)["failures"], "message"),
        ["fee is 590"]
    );

    sandbox.write("fee", "490");
    let reviewed = review(
        &mut client,
        json!({"request_id": "2", "intent": "Mend the fee"}),
    );
    assert_eq!(
        (&reviewed["state"], &reviewed["headline"]),
        (&json!("finished"), &json!("1 fixed")),
        "{reviewed}"
    );
    assert_eq!(sandbox.sh("git status --short"), "M fee");

    let runs = sandbox.read("../gate.runs");
    assert_eq!(review(&mut client, json!({"request_id": "2"})), reviewed);
    assert_eq!(
        review(&mut client, json!({"request_id": "2", "intent": "Other"}))["code"],
        "conflict"
    );
    sandbox.write("fee", "690");
    assert_eq!(
        review(&mut client, json!({"request_id": "2"}))["stale"],
        true
    );
    assert_eq!(sandbox.read("../gate.runs"), runs);
    client.end();
}

#[test]
fn nothing_runs_without_leave_and_a_failure_names_the_next_call() {
    let sandbox = project("490");
    for flags in [&[][..], &["--profile", "reviewer"]] {
        let mut client = Client::start(&sandbox, flags);
        assert_eq!(review(&mut client, json!({}))["code"], "not_allowed");
        client.end();
    }
    let mut client = executor(&sandbox);
    let unchanged = review(&mut client, json!({}));
    assert_eq!(unchanged["code"], "same_commit");
    assert_says(text(&unchanged["hint"]), "`manage_execution`");
    assert_eq!(
        review(&mut client, json!({"wait_seconds": 51}))["code"],
        "invalid_argument"
    );
    assert!(!sandbox.path("../gate.runs").exists());
    client.end();
}

#[test]
fn detached_work_outlives_its_server_and_other_work_is_taken_up_again() {
    for detach in [true, false] {
        let sandbox = project("490");
        sandbox.write("fee", "590");
        sandbox.write("../gate", "");
        let mut client = executor(&sandbox);
        let started = review(
            &mut client,
            json!({"request_id": "r", "wait_seconds": 0, "detach": detach}),
        );
        assert_eq!(started["state"], "running");
        wait_for_a_run(&sandbox);
        client.end();

        let mut client = executor(&sandbox);
        let state = client.manage(json!({"action": "status", "request_id": "r"}))["state"].take();
        assert_eq!(state, if detach { "running" } else { "interrupted" });
        sandbox.sh("rm ../gate");
        assert_eq!(
            review(&mut client, json!({"request_id": "r"}))["headline"],
            "1 new failure"
        );
        assert_eq!(
            sandbox.read("../gate.runs").lines().count(),
            if detach { 2 } else { 3 }
        );
        client.end();
    }
}

#[test]
fn a_detached_apply_is_found_again_and_a_review_can_be_cancelled() {
    let sandbox = project("590");
    sandbox.write("../gate", "");
    let mut client = executor(&sandbox);
    let plan = client.manage(json!({"action": "plan"}));
    let apply = json!({"action": "apply", "fingerprint": plan["fingerprint"], "request_id": "a", "detach": true});
    assert_eq!(
        column(&client.manage(apply)["checks"], "status"),
        ["running"]
    );
    client.end();
    sandbox.sh("rm ../gate");

    let mut client = executor(&sandbox);
    let ended = client.manage(json!({"action": "status", "request_id": "a", "wait_seconds": 50}));
    assert_eq!(column(&ended["failures"], "message"), ["fee is 590"]);

    sandbox.sh("touch ../gate; rm ../gate.runs; echo 490 > fee");
    review(
        &mut client,
        json!({"request_id": "r", "wait_seconds": 0, "detach": true}),
    );
    wait_for_a_run(&sandbox);
    assert_eq!(
        client.manage(json!({"action": "cancel", "request_id": "r"}))["state"],
        "cancelling"
    );
    assert_eq!(
        review(&mut client, json!({"request_id": "r"}))["code"],
        "cancelled"
    );
    client.end();
}

#[test]
fn a_call_that_waits_says_what_is_running() {
    let sandbox = project("490");
    sandbox.sh("echo 590 > fee; touch ../gate");
    let mut client = executor(&sandbox);
    let mut meta = meta();
    meta["progressToken"] = "p".into();
    let params =
        json!({"name": "review_changes", "arguments": {"action": "review"}, "_meta": meta});
    client.send_line(
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string(),
    );
    while client.receive()["params"]["message"] != "running unit" {}
    sandbox.sh("rm ../gate");
    while client.receive()["id"] != 1 {}
    client.end();
}

#[test]
fn the_stop_hook_refuses_stale_evidence_and_a_failed_gate() {
    let sandbox = project("490");
    assert_says(&sandbox.sh("exhibit init --agents"), "name: exhibit");
    assert!(!sandbox.path(".claude").exists());
    sandbox.sh("exhibit init --agents --write; git add .; git commit -qm agents");
    let settings = sandbox.read_json(".claude/settings.json");
    let hook = || sandbox.sh(text(&settings["hooks"]["Stop"][0]["hooks"][0]["command"]));
    assert_eq!(hook(), "{}");

    sandbox.write("fee", "590");
    assert_says(
        &hook(),
        r#"{"decision":"block","reason":"No review is of the working tree"#,
    );
    sandbox.ok(&["review"]);
    assert_says(&hook(), "1 new failure");
    sandbox.write("fee", "490 again");
    assert_says(&hook(), "No review is of the working tree");
    sandbox.ok(&["review"]);
    assert_eq!(hook(), "{}");
    sandbox.write("exhibit.toml", "[");
    assert_says(&hook(), "block");

    sandbox.write(".claude/settings.json", "{}");
    assert_says(
        &sandbox.sh("exhibit init --agents --write"),
        "was left as it is",
    );
    assert_eq!(sandbox.read(".claude/settings.json"), "{}");
}
