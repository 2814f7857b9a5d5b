//! `run`, and the Git facts of a run.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, text, wait_until};

const ID: &str = "11111111-2222-4333-8444-555555555555";

/// Starts a command with a grandchild that ignores SIGTERM, and waits for its first output. The thread
/// ends when the grandchild does.
fn start_sleeper(sandbox: &Sandbox, more: &[&str]) -> (Child, std::thread::JoinHandle<()>) {
    let script =
        "(trap '' TERM; exec 3> alive; echo started; exec sleep 100) & echo $! > pid; wait";
    sandbox.sh("mkfifo alive");
    let pipe = sandbox.path("alive");
    let grandchild = std::thread::spawn(move || drop(std::fs::read(pipe).unwrap()));
    let mut child = sandbox
        .command(&[&["run", "--id", ID], more, &["--", "sh", "-c", script]].concat())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    assert_eq!(
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap(),
        "started"
    );
    (child, grandchild)
}

#[test]
fn it_keeps_the_output_and_fresh_files_and_exits_as_the_command_did() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "out/stale.xml",
        "<testsuite><testcase name='old'/></testsuite>",
    );
    let command = [
        "run",
        "--id",
        ID,
        "--collect",
        "out",
        "--",
        "sh",
        "-c",
        "echo out; echo err >&2; echo >> out/count.txt; exit 7",
    ];
    assert!(
        sandbox
            .transcript(&command)
            .starts_with("exit 7\n--- stdout\nout\n--- stderr\nerr\nRun 11111111 of tests failed")
    );
    let (exit, again) = sandbox.attempt(&command);
    assert_eq!(
        (
            exit,
            column(&again["gaps"], "code"),
            sandbox.read("out/count.txt")
        ),
        (7, vec!["unexplained_failure"], "\n".into())
    );
    assert_eq!(
        column(&sandbox.ok(&["ls", ID])["originals"], "path"),
        ["out/count.txt", "stdout", "stderr"]
    );
    assert_eq!(
        sandbox.ok(&["grep", ID, "^e.r$"])["matches"][0]["path"],
        "stderr"
    );

    assert_eq!(
        column(
            &sandbox.ok(&["run", "--collect", "out/*.xml", "--", "true"])["gaps"],
            "code"
        ),
        ["nothing_collected"]
    );
    assert_eq!(
        sandbox.ok(&["run", "--", "printf", "1..1\\nok 1\\n"])["counts"]["passed"],
        1
    );
    let (exit, absent) = sandbox.attempt(&["run", "--", "no-such-program"]);
    assert_eq!((exit, &absent["status"]), (127, &json!("failed")));
}

#[test]
fn a_timeout_or_an_interrupt_ends_the_whole_group_and_keeps_what_there_is() {
    for (more, exit, status) in [
        (&["--timeout", "1s"][..], 124, "timed_out"),
        (&[], 130, "cancelled"),
    ] {
        let sandbox = Sandbox::new();
        let (mut child, grandchild) = start_sleeper(&sandbox, more);
        if more.is_empty() {
            sandbox.sh(&format!("kill -INT {}", child.id()));
        }
        assert_eq!(
            (
                child.wait().unwrap().code(),
                &sandbox.ok(&["show", ID])["status"]
            ),
            (Some(exit), &json!(status))
        );
        assert_eq!(sandbox.sh(&format!("exhibit cat {ID} stdout")), "started");
        wait_until("the grandchild died", || grandchild.is_finished());
    }
}

#[test]
fn a_run_is_running_while_its_recorder_lives_and_interrupted_after() {
    let sandbox = Sandbox::new();
    let (mut child, _) = start_sleeper(&sandbox, &[]);
    assert_eq!(
        column(&sandbox.ok(&["runs"])["runs"], "status"),
        ["running"]
    );
    assert_eq!(
        [
            sandbox.fails(&["compare", ID, ID]),
            sandbox.fails(&["pack", ID, "pack"])
        ],
        ["2 nonterminal"; 2]
    );
    child.kill().and_then(|()| child.wait()).unwrap();
    sandbox.sh("kill -KILL $(cat pid)");
    assert_eq!(
        column(
            &sandbox.ok(&["runs", "--status", "interrupted"])["runs"],
            "runId"
        ),
        [ID]
    );
    assert_eq!(
        column(&sandbox.ok(&["compare", ID, ID])["gaps"], "code"),
        ["interrupted"; 2]
    );
}

fn manifest(sandbox: &Sandbox, run: &str) -> Value {
    serde_json::from_str(&sandbox.sh(&format!("exhibit cat {run} manifest"))).unwrap()
}

#[test]
fn git_facts_are_those_of_the_checkout_that_was_tested() {
    let sandbox = Sandbox::new();
    let commit = sandbox.sh("git init -q -b main; git remote add origin https://me:hunter2@example.com/acme/shop.git; echo 1 > code; git add .; git commit -qm one; git rev-parse HEAD");
    sandbox.write(
        "out/junit.xml",
        format!(
            "<testsuite hostname='laptop-7'><testcase name='a'><failure message='in {}'/></testcase></testsuite>",
            sandbox.path("code").display()
        ),
    );
    let clean = manifest(&sandbox, &sandbox.record(&["out"]));
    assert_eq!(
        clean["appContext"]["revision"],
        json!({"commit": commit, "tree": sandbox.sh("git rev-parse HEAD^{tree}")})
    );
    assert_eq!(
        json!([
            clean["appContext"]["repository"],
            clean["observed"]["branch"],
            clean["observed"]["dirty"],
            clean["observed"]["origin"]
        ]),
        json!(["acme/shop", "main", false, "local"])
    );
    assert!(
        ["hunter2", "laptop-7", sandbox.path("").to_str().unwrap()]
            .iter()
            .all(|private| !clean.to_string().contains(private)),
        "{clean}"
    );

    sandbox.sh("git commit -qm two --allow-empty; echo 2 > code");
    let dirty = sandbox.record(&["out"]);
    assert_eq!(sandbox.fails(&["compare", "HEAD~1", "HEAD"]), "2 no_runs");
    assert!(
        column(
            &sandbox.ok(&["compare", "HEAD~1", &dirty, "--export", "../review"])["notes"],
            "code"
        )
        .contains(&"dirty")
    );
    assert_eq!(
        sandbox.fails(&[
            "verify",
            "../review",
            "--expect-head",
            &sandbox.sh("git rev-parse HEAD")
        ]),
        "1 verification_failed"
    );
    let declared = manifest(&sandbox, &sandbox.record(&["out", "--commit", &commit]));
    assert_eq!(
        json!([
            declared["appContext"]["revision"]["commit"],
            declared["observed"]["commit"],
            declared["observed"]["dirty"]
        ]),
        json!([commit, null, false])
    );
}

#[test]
fn on_a_pull_request_both_the_merge_and_its_head_are_kept() {
    let sandbox = Sandbox::new()
        .with("CI", "true")
        .with("GITHUB_EVENT_NAME", "pull_request");
    let head = sandbox.sh("git init -q -b main; git commit -qm one --allow-empty; git checkout -qb pr; git commit -qm two --allow-empty; git rev-parse HEAD");
    sandbox.sh("git checkout -q --detach main; git merge -q --no-ff -m merge pr; mkdir out; echo 1 > out/a");
    let run = sandbox.record(&["out"]);
    let observed = manifest(&sandbox, &run)["observed"].take();
    assert_eq!(
        [
            &observed["commit"],
            &observed["pullRequestHead"],
            &observed["origin"]
        ]
        .map(text),
        [&*sandbox.sh("git rev-parse HEAD"), &head, "ci"]
    );
    sandbox.ok(&["compare", &run, "pr", "--export", "../review"]);
    sandbox.ok(&["verify", "../review", "--expect-head", &head]);
}
