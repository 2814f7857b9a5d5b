//! Real processes, killed and raced.

use std::process::Stdio;
use std::time::Instant;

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

/// `EXHIBIT_CRASH_ROUNDS` sets how many rounds there are. CI has 200.
#[test]
fn a_kill_at_any_moment_loses_nothing_and_the_command_can_be_repeated() {
    let rounds = std::env::var("EXHIBIT_CRASH_ROUNDS").map_or(25, |rounds| rounds.parse().unwrap());
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(11));
    write_run(&sandbox, "base", 1);
    let review = text(&sandbox.ok(&["compare", "base", "base"])["id"]).to_owned();
    let (mut acknowledged, mut durations, mut killed) = (vec![review.clone()], [None; 5], 0);
    for round in 0..rounds {
        let (id, kind, bundle) = (
            Id::derived(&[&round.to_string()]).to_string(),
            round as usize % 5,
            format!("bundle{round}"),
        );
        write_run(&sandbox, "head", round + 2);
        let command: &[&str] = match kind {
            0 => &["record", "head", "--id", &id],
            1 => &["compare", "base", "head", "--id", &id],
            2 => &["export", &review, &bundle, "--originals"],
            3 => {
                sandbox.sh(&format!("rm -f pack; exhibit --store ../other record head --id {id}; exhibit --store ../other pack {id} pack"));
                &["unpack", "pack"]
            }
            _ => {
                sandbox.sh(&format!(
                    "exhibit record head --id {id}; exhibit store forget {id}"
                ));
                &["store", "gc"]
            }
        };
        // The first round of each kind runs to its end, and shows how long there is to aim at.
        let (started, mut child) = (
            Instant::now(),
            sandbox
                .command(command)
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        );
        if let Some(duration) = durations[kind] {
            std::thread::sleep(std::time::Duration::mul_f64(duration, random.f64()));
            child.kill().unwrap();
        }
        killed += u64::from(child.wait().unwrap().code().is_none());
        durations[kind].get_or_insert(started.elapsed());

        sandbox.ok(&["store", "check"]);
        assert!(
            column(&sandbox.ok(&["runs", "--limit", "9999"])["runs"], "status")
                .iter()
                .all(|status| *status == "passed"),
            "round {round}"
        );
        if !(kind == 2 && sandbox.path(&bundle).exists()) {
            sandbox.ok(command);
        }
        match kind {
            2 => assert_eq!(sandbox.ok(&["verify", &bundle])["recomputed"], "all"),
            4 => assert_eq!(sandbox.ok(&["store", "gc", "--dry-run"])["bytes"], 0),
            _ => acknowledged.push(id),
        }
    }
    acknowledged
        .iter()
        .for_each(|id| drop(sandbox.ok(&["show", id])));
    assert!(
        killed * 5 >= rounds,
        "only {killed} of {rounds} rounds were killed in time"
    );
}

#[test]
fn eight_processes_share_a_store_that_does_not_exist_yet() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for worker in 0..8 {
            scope.spawn(move || {
                for round in 0..4 {
                    let folder = format!("run-{worker}-{round}");
                    write_run(sandbox, &folder, round);
                    let run = sandbox.record(&[&folder]);
                    sandbox.ok(&["store", "gc"]);
                    sandbox.ok(&["page", &run, "large.bin", "--byte-offset", "500000"]);
                    let review = sandbox.ok(&[
                        "compare",
                        &run,
                        &run,
                        "--export",
                        &format!("{folder}/bundle"),
                        "--originals",
                    ]);
                    sandbox.ok(&["store", "forget", &run, text(&review["id"])]);
                    sandbox.ok(&["store", "gc"]);
                }
            });
        }
    });
    sandbox.ok(&["store", "check"]);
    assert_eq!(sandbox.ok(&["store", "status"])["originals"]["bytes"], 0);
}
