//! `run`, and the Git facts of a run.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use crate::sandbox::{ID, Sandbox, column, wait_until};

/// An `exhibit run` of a command whose own child, the sleeper, ignores SIGTERM.
struct SleepingRun {
    recorder: Child,
    /// Reads a pipe that the sleeper holds open, and so ends when the sleeper does.
    watcher: JoinHandle<()>,
}

impl SleepingRun {
    /// Starts it, and waits for its first output.
    fn start(sandbox: &Sandbox, more: &[&str]) -> Self {
        sandbox.sh("mkfifo alive");
        let pipe = sandbox.path("alive");
        let watcher = thread::spawn(move || {
            fs::read(pipe).unwrap();
        });

        let script = "(trap '' TERM; exec 3> alive; echo started; exec sleep 100) & wait";
        let mut recorder = sandbox
            .command(&["run", "--id", ID])
            .args(more)
            .args(["--", "sh", "-c", script])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(recorder.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "started");
        Self { recorder, watcher }
    }

    /// Waits for it to end, and checks that it kept the output and left no process behind.
    fn assert_ends(mut self, sandbox: &Sandbox, exit: i32, status: &str) {
        assert_eq!(self.recorder.wait().unwrap().code(), Some(exit));
        assert_eq!(sandbox.ok(&["show", ID])["status"], status);
        assert_eq!(sandbox.sh(&format!("exhibit cat {ID} stdout")), "started");
        wait_until("the sleeper died", || self.watcher.is_finished());
    }
}

#[test]
fn it_keeps_the_output_and_fresh_files_and_exits_as_the_command_did() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "out/stale.xml",
        "<testsuite><testcase name='old'/></testsuite>",
    );
    let script = "echo out; echo err >&2; echo >> out/count.txt; exit 7";
    let command = [
        "run",
        "--id",
        ID,
        "--collect",
        "out",
        "--",
        "sh",
        "-c",
        script,
    ];
    let expected = "exit 7\n--- stdout\nout\n--- stderr\nerr\nRun 11111111 of tests failed";
    assert!(sandbox.transcript(&command).starts_with(expected));

    // With the same id, the command does not run again.
    let (exit, again) = sandbox.attempt(&command);
    assert_eq!(exit, 7);
    assert_eq!(column(&again["gaps"], "code"), ["unexplained_failure"]);
    assert_eq!(sandbox.read("out/count.txt"), "\n");

    let listed = sandbox.ok(&["ls", ID]);
    assert_eq!(
        column(&listed["originals"], "path"),
        ["out/count.txt", "stdout", "stderr"]
    );
    let found = sandbox.ok(&["grep", ID, "^e.r$"]);
    assert_eq!(found["matches"][0]["path"], "stderr");

    let only_stale = sandbox.ok(&["run", "--collect", "out/*.xml", "--", "true"]);
    assert_eq!(column(&only_stale["gaps"], "code"), ["nothing_collected"]);

    let tap_on_stdout = sandbox.ok(&["run", "--", "printf", "1..1\\nok 1\\n"]);
    assert_eq!(tap_on_stdout["counts"]["passed"], 1);

    let (exit, absent) = sandbox.attempt(&["run", "--", "no-such-program"]);
    assert_eq!(exit, 127);
    assert_eq!(absent["status"], "failed");
}

#[test]
fn a_timeout_ends_the_whole_group_and_keeps_what_there_is() {
    let sandbox = Sandbox::new();
    let run = SleepingRun::start(&sandbox, &["--timeout", "1s"]);
    run.assert_ends(&sandbox, 124, "timed_out");
}

#[test]
fn an_interrupt_ends_the_whole_group_and_keeps_what_there_is() {
    let sandbox = Sandbox::new();
    let run = SleepingRun::start(&sandbox, &[]);
    sandbox.sh(&format!("kill -INT {}", run.recorder.id()));
    run.assert_ends(&sandbox, 130, "cancelled");
}

#[test]
fn a_killed_recorder_takes_its_command_along_and_leaves_the_output_so_far() {
    let sandbox = Sandbox::new();
    let mut run = SleepingRun::start(&sandbox, &[]);
    assert_eq!(
        column(&sandbox.ok(&["runs"])["runs"], "status"),
        ["running"]
    );
    assert_eq!(sandbox.fails(&["compare", ID, ID]), "2 nonterminal");
    assert_eq!(sandbox.fails(&["pack", ID, "pack"]), "2 nonterminal");

    run.recorder.kill().unwrap();
    run.recorder.wait().unwrap();
    wait_until("the sleeper died", || run.watcher.is_finished());
    assert_eq!(sandbox.sh(&format!("exhibit cat {ID} stdout")), "started");
    let interrupted = sandbox.ok(&["runs", "--status", "interrupted"]);
    assert_eq!(column(&interrupted["runs"], "runId"), [ID]);
    let review = sandbox.ok(&["compare", ID, ID]);
    assert_eq!(column(&review["gaps"], "code"), ["interrupted"; 2]);
}

fn manifest(sandbox: &Sandbox, run: &str) -> Value {
    serde_json::from_str(&sandbox.sh(&format!("exhibit cat {run} manifest"))).unwrap()
}

#[test]
fn git_facts_are_those_of_the_checkout_that_was_tested() {
    let sandbox = Sandbox::new();
    sandbox.sh("git init -q -b main");
    sandbox.sh("git remote add origin https://me:hunter2@example.com/acme/shop.git");
    sandbox.sh("echo 1 > code; git add .; git commit -qm one");
    let commit = sandbox.sh("git rev-parse HEAD");
    let tree = sandbox.sh("git rev-parse HEAD^{tree}");
    let failure = format!("<failure message='in {}'/>", sandbox.path("code").display());
    let case = format!("<testcase name='a'>{failure}</testcase>");
    sandbox.write(
        "out/junit.xml",
        format!("<testsuite hostname='laptop-7'>{case}</testsuite>"),
    );

    let clean = manifest(&sandbox, &sandbox.record(&["out"]));
    assert_eq!(
        clean["appContext"]["revision"],
        json!({"commit": commit, "tree": tree})
    );
    assert_eq!(clean["appContext"]["repository"], "acme/shop");
    assert_eq!(clean["observed"]["branch"], "main");
    assert_eq!(clean["observed"]["dirty"], false);
    assert_eq!(clean["observed"]["origin"], "local");
    for private in ["hunter2", "laptop-7", sandbox.path("").to_str().unwrap()] {
        assert!(!clean.to_string().contains(private), "{clean}");
    }

    // A run in a dirty checkout is not evidence of its commit.
    sandbox.sh("git commit -qm two --allow-empty; echo 2 > code");
    let dirty = sandbox.record(&["out"]);
    assert_eq!(sandbox.fails(&["compare", "HEAD~1", "HEAD"]), "2 no_runs");
    let review = sandbox.ok(&["compare", "HEAD~1", &dirty, "--export", "../review"]);
    assert!(column(&review["notes"], "code").contains(&"dirty"));
    let head = sandbox.sh("git rev-parse HEAD");
    assert_eq!(
        sandbox.fails(&["verify", "../review", "--expect-head", &head]),
        "1 verification_failed"
    );

    let declared = manifest(&sandbox, &sandbox.record(&["out", "--commit", &commit]));
    assert_eq!(declared["appContext"]["revision"]["commit"], commit);
    assert_eq!(declared["observed"]["commit"], Value::Null);
    assert_eq!(declared["observed"]["dirty"], false);
}

#[test]
fn on_a_pull_request_both_the_merge_and_its_head_are_kept() {
    let sandbox = Sandbox::new()
        .with("CI", "true")
        .with("GITHUB_EVENT_NAME", "pull_request");
    sandbox.sh("git init -q -b main; git commit -qm one --allow-empty");
    sandbox.sh("git checkout -qb pr; git commit -qm two --allow-empty");
    let head = sandbox.sh("git rev-parse HEAD");
    sandbox.sh("git checkout -q --detach main; git merge -q --no-ff -m merge pr");
    let merge = sandbox.sh("git rev-parse HEAD");

    sandbox.sh("mkdir out; echo 1 > out/a");
    let run = sandbox.record(&["out"]);
    let observed = manifest(&sandbox, &run)["observed"].take();
    assert_eq!(observed["commit"], merge);
    assert_eq!(observed["pullRequestHead"], head);
    assert_eq!(observed["origin"], "ci");

    sandbox.ok(&["compare", &run, "pr", "--export", "../review"]);
    sandbox.ok(&["verify", "../review", "--expect-head", &head]);
}
