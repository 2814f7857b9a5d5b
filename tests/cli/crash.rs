//! Real processes, killed and raced.

use std::collections::HashMap;
use std::ops::Range;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, thread};

use exhibit_cas::Id;

use crate::sandbox::{Sandbox, column, noise, text};

fn write_run(sandbox: &Sandbox, folder: &str, seed: u64) {
    sandbox.write(&format!("{folder}/large.bin"), noise(seed, 600_000));
    sandbox.write(&format!("{folder}/shared.bin"), noise(0, 300_000));
    sandbox.write(
        &format!("{folder}/run.tap"),
        format!("1..1\nok 1 - {seed}\n"),
    );
}

/// What a round does, and is killed in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Record,
    Compare,
    Export,
    Unpack,
    Collect,
}

const OPERATIONS: [Operation; 5] = [
    Operation::Record,
    Operation::Compare,
    Operation::Export,
    Operation::Unpack,
    Operation::Collect,
];

/// Gives the store what `operation` needs, and returns its command.
fn prepare<'a>(
    sandbox: &Sandbox,
    operation: Operation,
    id: &'a str,
    review: &'a str,
    bundle: &'a str,
) -> Vec<&'a str> {
    match operation {
        Operation::Record => vec!["record", "head", "--id", id],
        Operation::Compare => vec!["compare", "base", "head", "--id", id],
        Operation::Export => vec!["export", review, bundle, "--originals"],
        Operation::Unpack => {
            sandbox.sh("rm -f pack");
            sandbox.ok(&["--store", "../other", "record", "head", "--id", id]);
            sandbox.ok(&["--store", "../other", "pack", id, "pack"]);
            vec!["unpack", "pack"]
        }
        Operation::Collect => {
            sandbox.ok(&["record", "head", "--id", id]);
            sandbox.ok(&["store", "forget", id]);
            vec!["store", "gc"]
        }
    }
}

/// Kills commands at random moments.
struct Killer {
    random: fastrand::Rng,
    /// How long each operation takes when it is left alone.
    durations: HashMap<Operation, Duration>,
    /// How many commands were still running when they were killed.
    kills: u64,
}

impl Killer {
    /// The first command of each operation runs to its end, and shows how long there is to aim at.
    fn run(&mut self, sandbox: &Sandbox, operation: Operation, command: &[&str]) {
        let started = Instant::now();
        let mut child = sandbox
            .command(command)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        if let Some(duration) = self.durations.get(&operation) {
            thread::sleep(duration.mul_f64(self.random.f64()));
            child.kill().unwrap();
        }
        let ended_by_signal = child.wait().unwrap().code().is_none();
        if ended_by_signal {
            self.kills += 1;
        }
        self.durations.entry(operation).or_insert(started.elapsed());
    }
}

/// Each round checks the whole store, so a long test takes a new one after so many.
const ROUNDS_A_STORE: u64 = 200;

/// `EXHIBIT_CRASH_ROUNDS` sets how many rounds there are. CI has 200.
#[test]
fn a_kill_at_any_moment_loses_nothing_and_the_command_can_be_repeated() {
    let rounds: u64 = match env::var("EXHIBIT_CRASH_ROUNDS") {
        Ok(rounds) => rounds.parse().unwrap(),
        Err(_) => 25,
    };
    let mut killer = Killer {
        random: fastrand::Rng::with_seed(11),
        durations: HashMap::new(),
        kills: 0,
    };
    for first in (0..rounds).step_by(ROUNDS_A_STORE as usize) {
        kill_in_one_store(&mut killer, first..rounds.min(first + ROUNDS_A_STORE));
    }
    let kills = killer.kills;
    println!("{kills} of {rounds} rounds were killed in time");
    assert!(kills * 5 >= rounds);
}

fn kill_in_one_store(killer: &mut Killer, rounds: Range<u64>) {
    let sandbox = Sandbox::new();
    write_run(&sandbox, "base", 1);
    let review = text(&sandbox.ok(&["compare", "base", "base"])["id"]).to_owned();
    let mut acknowledged = vec![review.clone()];

    for round in rounds {
        let operation = OPERATIONS[round as usize % OPERATIONS.len()];
        let id = Id::derived(&[&round.to_string()]).to_string();
        let bundle = format!("bundle{round}");
        write_run(&sandbox, "head", round + 2);
        let command = prepare(&sandbox, operation, &id, &review, &bundle);
        killer.run(&sandbox, operation, &command);

        sandbox.ok(&["store", "check"]);
        let listed = sandbox.ok(&["runs", "--limit", "9999"]);
        for status in column(&listed["runs"], "status") {
            assert_eq!(status, "passed", "round {round}");
        }

        // An export that got to its end cannot be repeated, since nothing is ever overwritten.
        let is_exported = operation == Operation::Export && sandbox.path(&bundle).exists();
        if !is_exported {
            sandbox.ok(&command);
        }
        match operation {
            Operation::Export => assert_eq!(sandbox.ok(&["verify", &bundle])["recomputed"], "all"),
            Operation::Collect => assert_eq!(sandbox.ok(&["store", "gc", "--dry-run"])["bytes"], 0),
            Operation::Record | Operation::Compare | Operation::Unpack => acknowledged.push(id),
        }
    }

    for id in &acknowledged {
        sandbox.ok(&["show", id]);
    }
}

/// Records, reads, exports and forgets a few runs, and collects garbage in between.
fn use_the_store(sandbox: &Sandbox, worker: u32) {
    for round in 0..4 {
        let folder = format!("run-{worker}-{round}");
        write_run(sandbox, &folder, round);
        let run = sandbox.record(&[&folder]);
        sandbox.ok(&["store", "gc"]);
        sandbox.ok(&["page", &run, "large.bin", "--byte-offset", "500000"]);

        let bundle = format!("{folder}/bundle");
        let review = sandbox.ok(&["compare", &run, &run, "--export", &bundle, "--originals"]);
        sandbox.ok(&["store", "forget", &run, text(&review["id"])]);
        sandbox.ok(&["store", "gc"]);
    }
}

#[test]
fn eight_processes_share_a_store_that_does_not_exist_yet() {
    let sandbox = &Sandbox::new();
    thread::scope(|scope| {
        for worker in 0..8 {
            scope.spawn(move || use_the_store(sandbox, worker));
        }
    });
    sandbox.ok(&["store", "check"]);
    assert_eq!(sandbox.ok(&["store", "status"])["originals"]["bytes"], 0);
}
