//! Checks that are not in Git: trust, versions, clashes and moves.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::chance::{assert_says, repository};
use crate::mcp::Client;
use crate::sandbox::{Sandbox, column, files, list, text};

const FLOWS: &str = "manage_flows";
const PROBE: &str =
    "command = 'sh $EXHIBIT_FLOW_DIR/probe.sh'\n[files]\n'probe.sh' = 'cat fee.txt'\n";

/// A branch that raises a fee, with the source of a probe beside the checkout.
fn shop(config: &str) -> Sandbox {
    let sandbox = repository(config);
    sandbox.write("../probe.toml", PROBE);
    sandbox.sh("echo 490 > fee.txt; git add .; git commit -qm fee
        git switch -qc topic; echo 590 > fee.txt; git commit -qam raise");
    sandbox
}

fn create(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["flows", "create", "Fee probe", "../probe.toml"])
}

fn decisions(sandbox: &Sandbox) -> Vec<String> {
    let plan = sandbox.ok(&["plan"]);
    list(&plan["checks"])
        .iter()
        .map(|check| format!("{} {}", text(&check["check"]), text(&check["decision"])))
        .collect()
}

fn step(sandbox: &Sandbox, step: &str, transfer: &Value) -> Value {
    sandbox.ok(&["flows", "move", step, text(&transfer["transfer_id"])])
}

#[test]
fn a_probe_shows_before_and_after_and_leaves_the_checkout_as_it_was() {
    let sandbox = shop("");
    sandbox.sh("git status");
    let mut before = files(&sandbox.path(""));
    create(&sandbox);
    let reply = sandbox.ok(&["review", "--export", "../review"]);
    assert_eq!(reply["ready"], true, "{reply}");
    sandbox.ok(&["verify", "../review"]);
    for part in ["-490", "+590", "version 1", "cat fee.txt"] {
        assert_says(&sandbox.comment(), part);
    }
    let mut after = files(&sandbox.path(""));
    for files in [&mut before, &mut after] {
        files.remove(".git/index");
    }
    assert_eq!(after, before);

    sandbox.ok(&["collections", "set-storage", "repository"]);
    assert_eq!(decisions(&sandbox), ["fee-probe reuse"]);
    assert_eq!(
        sandbox.ok(&["flows", "list"])["flows"][0]["storage"],
        "knowledge_base"
    );
}

#[test]
fn a_version_from_an_agent_or_a_remote_runs_only_once_trusted() {
    let sandbox = shop("[checks.unit]\ncommand = 'true'").with_remote();
    let mut client = Client::start(&sandbox, &["--allow-exec"]);
    client.call(
        FLOWS,
        json!({"action": "create", "name": "probe", "source": "command = 'touch ../ran'"}),
    );
    let plan = client.manage(json!({"action": "plan"}));
    assert_eq!(column(&plan["checks"], "check"), ["unit"]);
    assert_says(text(&plan["notes"][0]), "exhibit flows trust");
    sandbox.ok(&["review", "--export", "../review"]);
    assert_says(&sandbox.comment(), "left out");
    assert!(!sandbox.path("../ran").exists());

    sandbox.ok(&["flows", "trust", "probe"]);
    assert_eq!(decisions(&sandbox), ["probe run", "unit reuse"]);
    let save = |version: u32| json!({"action": "save", "flow_id": "probe", "source": format!("command = 'echo {version}'"), "base_version": version});
    assert_eq!(client.call(FLOWS, save(1))["trusted"], false);
    assert_eq!(
        Client::start(&sandbox, &["--allow-flows"]).call(FLOWS, save(2))["trusted"],
        true
    );

    let elsewhere = sandbox.with("EXHIBIT_STORE", "../other");
    assert_eq!(decisions(&elsewhere), ["unit run"]);
    elsewhere.ok(&["flows", "trust", "probe", "--version", "3"]);
    assert_eq!(decisions(&elsewhere), ["probe run", "unit run"]);
}

#[test]
fn a_file_that_an_agent_had_written_is_not_trusted_for_being_a_file() {
    let sandbox = shop("[checks.unit]\ncommand = 'true'");
    let mut client = Client::start(&sandbox, &[]);
    client.call(
        "manage_collections",
        json!({"action": "set_storage", "storage": "repository"}),
    );
    let flow = client.call(
        FLOWS,
        json!({"action": "create", "name": "probe", "source": PROBE}),
    );
    assert_eq!(sandbox.read(text(&flow["path"])), PROBE);
    assert_eq!(decisions(&sandbox), ["unit run"]);
    sandbox.advance();
    assert_eq!(decisions(&sandbox), ["probe run", "unit run"]);
}

#[test]
fn needs_cross_between_flows_and_checks() {
    let config = "[checks.build]\ncommand = 'echo build >> ../order'
        [checks.last]\ncommand = 'echo last >> ../order'\nneeds = ['fee-probe']";
    let sandbox = shop(config);
    sandbox.write(
        "../probe.toml",
        "command = 'echo probe >> ../order'\nneeds = ['build']",
    );
    create(&sandbox);
    sandbox.ok(&["apply"]);
    assert_eq!(sandbox.read("../order"), "build\nprobe\nlast\n");
    sandbox.ok(&["record", "fee.txt"]);
}

#[test]
fn a_plan_pins_versions_even_with_equal_bytes() {
    let sandbox = shop("");
    create(&sandbox);
    let mut client = Client::start(&sandbox, &["--allow-exec"]);
    let old = client.manage(json!({"action": "plan"}));
    sandbox.ok(&[
        "flows",
        "save",
        "fee-probe",
        "../probe.toml",
        "--base-version",
        "1",
    ]);
    let new = client.manage(json!({"action": "plan"}));
    let mut apply = |id: &str, plan: &Value, storage: &Value| {
        let arguments = json!({"action": "apply", "request_id": id, "wait_seconds": 50,
            "fingerprint": plan["fingerprint"], "storage_fingerprint": storage["storage_fingerprint"]});
        client.manage(arguments)["code"].take()
    };
    assert_eq!(apply("a", &old, &json!({})), "plan_changed");
    assert_eq!(apply("b", &new, &old), "plan_changed");
    assert_eq!(apply("c", &new, &new), Value::Null);
}

#[test]
fn of_processes_that_save_at_once_one_wins_and_versions_stay() {
    let sandbox = shop("");
    create(&sandbox);
    let start = |number: u32| {
        let file = format!("../{number}.toml");
        sandbox.write(&file, format!("command = 'echo {number}'"));
        let mut command =
            sandbox.command(&["flows", "save", "fee-probe", &file, "--base-version", "1"]);
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let racers: Vec<_> = (0..6).map(start).collect();
    let mut exits: Vec<_> = racers
        .into_iter()
        .map(|mut racer| racer.wait().unwrap().code().unwrap())
        .collect();
    exits.sort_unstable();
    assert_eq!(exits, [0, 2, 2, 2, 2, 2]);
    assert_eq!(
        sandbox.ok(&["flows", "read", "fee-probe", "--version", "1"])["source"],
        PROBE
    );
    assert_eq!(
        sandbox.fails(&["flows", "save", "fee-probe", "../probe.toml"]),
        "2 invalid_argument"
    );
}

#[test]
fn equal_names_never_make_two_flows_one() {
    let sandbox = shop("");
    let [first, second] = [create(&sandbox), create(&sandbox)];
    let (_, refusal) = sandbox.attempt(&["plan"]);
    for flow in [&first, &second] {
        assert_says(text(&refusal["message"]), text(&flow["flow_id"]));
    }
    let renamed = sandbox.ok(&[
        "flows",
        "save",
        "fee-probe-2",
        "--name",
        "Other",
        "--base-version",
        "1",
    ]);
    assert_eq!(
        (&renamed["flow_id"], &renamed["slug"]),
        (&second["flow_id"], &second["slug"])
    );
    assert_eq!(decisions(&sandbox), ["fee-probe run", "fee-probe-2 run"]);

    sandbox.write("exhibit.toml", "[checks.fee-probe]\ncommand = 'true'");
    assert_says(
        text(&sandbox.attempt(&["plan"]).1["message"]),
        "have one name",
    );
}

#[test]
fn a_bad_source_is_refused_with_its_cause() {
    let sandbox = shop("");
    let cases = [
        ("command = ", "refused"),
        ("needs = []", "no `command`"),
        (
            "command = 'true'\n[files]\n'../x' = ''",
            "cannot name a file",
        ),
    ];
    for (source, cause) in cases {
        sandbox.write("../bad.toml", source);
        let (exit, reply) = sandbox.attempt(&["flows", "create", "bad", "../bad.toml"]);
        assert_eq!(exit, 2);
        assert_says(text(&reply["message"]), cause);
    }
}

#[test]
fn a_move_there_and_back_keeps_the_flow_and_its_evidence() {
    let sandbox = shop("");
    sandbox.write("../probe.toml", format!("inputs = ['fee.txt']\n{PROBE}"));
    let flow = create(&sandbox);
    sandbox.ok(&["apply"]);
    let there = sandbox.ok(&["flows", "move", "preview", "fee-probe", "repository"]);
    let path = text(&there["path"]);
    assert_eq!(sandbox.sh("git status --porcelain"), "");
    step(&sandbox, "stage", &there);
    assert_eq!(
        sandbox.fails(&["flows", "move", "commit", text(&there["transfer_id"])]),
        "2 conflict"
    );
    assert_eq!(decisions(&sandbox), ["fee-probe reuse"]);
    sandbox.advance();
    assert_eq!(step(&sandbox, "commit", &there)["storage"], "repository");
    assert_eq!(decisions(&sandbox), ["fee-probe reuse"]);

    let back = sandbox.ok(&["flows", "move", "preview", "fee-probe", "knowledge_base"]);
    step(&sandbox, "stage", &back);
    assert_says(text(&step(&sandbox, "commit", &back)["next"]), "delete");
    assert_eq!(decisions(&sandbox), ["fee-probe reuse"]);
    assert_eq!(
        sandbox.ok(&["flows", "list"])["flows"][0]["source_hash"],
        flow["source_hash"]
    );

    sandbox.write(path, "command = 'edited'");
    assert_says(
        text(&sandbox.attempt(&["plan"]).1["message"]),
        "has other text",
    );
}

#[test]
fn a_move_overwrites_nothing_and_stays_in_the_checkout() {
    let sandbox = shop("");
    create(&sandbox);
    let transfer = sandbox.ok(&["flows", "move", "preview", "fee-probe", "repository"]);
    let stage = ["flows", "move", "stage", text(&transfer["transfer_id"])];
    sandbox.sh("mkdir ../outside; ln -s ../outside exhibit.flows");
    assert_eq!(sandbox.fails(&stage), "2 outside_root");
    assert!(files(&sandbox.path("../outside")).is_empty());

    sandbox.sh("rm exhibit.flows");
    sandbox.write(text(&transfer["path"]), "mine");
    assert_eq!(sandbox.fails(&stage), "2 conflict");
    step(&sandbox, "cancel", &transfer);
    assert_eq!(sandbox.read(text(&transfer["path"])), "mine");
}

/// Kills `arguments` at seeded moments within the time that such a command takes, and then lets it finish.
fn kill_and_repeat(sandbox: &Sandbox, arguments: &[&str], random: &mut fastrand::Rng) -> Value {
    let started = Instant::now();
    sandbox.ok(&["flows", "list"]);
    let span = 3 * started.elapsed().as_micros() as u64;
    for _ in 0..5 {
        let mut child = sandbox
            .command(arguments)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..span)));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(sandbox.ok(&["flows", "read", "fee-probe"])["source"], PROBE);
        assert_eq!(decisions(sandbox), ["fee-probe run"]);
    }
    sandbox.ok(arguments)
}

#[test]
fn a_kill_at_any_step_of_a_move_loses_nothing() {
    let sandbox = shop("").with_remote();
    let flow = create(&sandbox);
    let mut random = fastrand::Rng::with_seed(23);
    let ways = [
        ("repository", "cancel"),
        ("repository", "commit"),
        ("knowledge_base", "commit"),
    ];
    for (to, ending) in ways {
        let transfer = kill_and_repeat(
            &sandbox,
            &["flows", "move", "preview", "fee-probe", to],
            &mut random,
        );
        let id = text(&transfer["transfer_id"]);
        kill_and_repeat(&sandbox, &["flows", "move", "stage", id], &mut random);
        if ending == "commit" {
            sandbox.advance();
        }
        let ended = kill_and_repeat(&sandbox, &["flows", "move", ending, id], &mut random);
        assert_eq!(ended["storage"] == to, ending == "commit");
        assert_eq!(ended["file"] == "absent", ending == "cancel");
    }
    assert_eq!(
        sandbox.ok(&["flows", "list"])["flows"][0]["flow_id"],
        flow["flow_id"]
    );
    sandbox.ok(&["store", "check"]);
}
