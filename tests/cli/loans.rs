//! Runs that have the same files share them in a remote, and an age rule still breaks no recent run.

use crate::sandbox::{Sandbox, files, noise};
use crate::team::Server;

const FILE_BYTES: usize = 100_000;

/// Pushes, from a new store, ten files of which the first `changed` are of a later kind.
fn push_run(sandbox: &Sandbox, changed: u64) -> String {
    sandbox.sh("rm -rf ../store");
    for number in 0..10 {
        let seed = if number < changed {
            100 + number
        } else {
            number
        };
        sandbox.write(&format!("out/{number}.bin"), noise(seed, FILE_BYTES));
    }
    let run = sandbox.record(&["out"]);
    sandbox.ok(&["push", &run]);
    run
}

/// How many of the ten files the remote has in the file of `run`.
fn own_files(sandbox: &Sandbox, remote: &str, run: &str) -> usize {
    let stored = files(&sandbox.path(&format!("{remote}/v1/objects")));
    stored
        .iter()
        .find(|(name, _)| name.contains(run))
        .unwrap()
        .1
        .len()
        / FILE_BYTES
}

fn assert_whole(sandbox: &Sandbox, run: &str) {
    sandbox.sh(&format!("rm -rf ../fresh; export EXHIBIT_STORE=../fresh; exhibit pull {run} --keep; exhibit store check"));
}

/// Makes every file of the remote older by `days`.
fn wait(sandbox: &Sandbox, days: u32) {
    let age = std::time::Duration::from_secs(u64::from(days) * 24 * 60 * 60);
    for name in files(&sandbox.path("../remote")).into_keys() {
        let file = std::fs::File::open(sandbox.path("../remote").join(name)).unwrap();
        file.set_modified(file.metadata().unwrap().modified().unwrap() - age)
            .unwrap();
    }
}

#[test]
fn a_run_sends_only_what_the_last_week_has_not() {
    let sandbox = Sandbox::new().with_remote();
    let mut sent = Vec::new();
    let mut runs = Vec::new();
    for changed in 0..5 {
        let run = push_run(&sandbox, changed);
        sent.push(own_files(&sandbox, "../remote", &run));
        runs.push(run);
        wait(&sandbox, 2);
    }
    // By the fifth, the first file is eight days old.
    assert_eq!(sent, [10, 1, 1, 1, 7]);
    for run in &runs {
        assert_whole(&sandbox, run);
    }

    // The last was pushed 82 days before a rule of 90 takes the first.
    wait(&sandbox, 80);
    sandbox.sh("find ../remote/v1 -type f -mmin +$((90 * 24 * 60 - 60)) -delete");
    assert_whole(&sandbox, &runs[4]);
    assert_eq!(
        sandbox.fails(&["--store", "../other", "pull", &runs[1]]),
        "3 missing"
    );
}

#[test]
fn pushing_again_mends_a_lost_lender_for_those_who_had_pulled_and_those_who_borrowed() {
    let sandbox = Sandbox::new().with_remote();
    let first = push_run(&sandbox, 0);
    let second = push_run(&sandbox, 1);
    sandbox.sh("mv ../store ../second");
    let third = push_run(&sandbox, 2);
    sandbox.ok(&["--store", "../laptop", "pull", &second]);
    sandbox.sh(&format!("rm ../remote/v1/objects/*/{first}*"));
    let read = ["--store", "../laptop", "page", &second, "9.bin"];
    assert_eq!(sandbox.fails(&read), "3 missing");

    sandbox.ok(&["--store", "../second", "push", &second]);
    sandbox.ok(&read);
    sandbox.ok(&["push", &third]);
    assert_whole(&sandbox, &second);
    assert_whole(&sandbox, &third);
}

#[test]
fn a_team_server_shares_files_within_a_collection_and_never_across() {
    let server = Server::start(&[]);
    let user = |name| {
        server
            .user(&server.token(name, "write", &["--collection", name]))
            .with("EXHIBIT_COLLECTION", name)
    };
    let (shop, other) = (user("shop"), user("other"));
    let runs = [push_run(&shop, 0), push_run(&other, 0), push_run(&shop, 1)];
    let sent = runs
        .each_ref()
        .map(|run| own_files(&server.machine, "../store/remote", run));
    assert_eq!(sent, [10, 10, 1]);
    assert_whole(&shop, &runs[2]);
}
