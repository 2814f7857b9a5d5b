//! 200 commits with known flakes and real regressions.

use super::{junit, repository};
use crate::sandbox::{Sandbox, list, text};

const COMMITS: usize = 200;
/// How often each of the first tests fails by chance. The rest never do.
const FLAKE_RATES: [f64; 6] = [0.2, 0.1, 0.1, 0.05, 0.05, 0.02];
const TESTS: usize = 30;
const REGRESSION_RATE: f64 = 0.2;
const REGRESSION: &str = "expected 490, got 590";

/// Records a run, and returns whether a test failed.
fn run(sandbox: &Sandbox, random: &mut fastrand::Rng, broken: Option<usize>) -> bool {
    let mut tests = Vec::new();
    for number in 0..TESTS {
        let mut failure = String::new();
        if broken == Some(number) {
            failure = REGRESSION.into();
        } else if random.f64() < *FLAKE_RATES.get(number).unwrap_or(&0.0) {
            failure = format!(
                "timed out after {} ms on localhost:{}",
                random.u32(..900),
                random.u16(..)
            );
        }
        tests.push((format!("test_{number}"), failure));
    }
    let borrowed: Vec<(&str, &str)> = tests
        .iter()
        .map(|(name, failure)| (&**name, &**failure))
        .collect();
    sandbox.write("out/junit.xml", junit(&borrowed));
    sandbox.record(&["out"]);
    tests.iter().any(|(_, failure)| !failure.is_empty())
}

#[test]
fn no_regression_is_excused_and_most_chance_failures_are() {
    let sandbox = repository("[compare]\nexcuse_flaky = true\n");
    let mut random = fastrand::Rng::with_seed(18);
    let mut regressions = 0;
    let mut chance_failures = 0;
    let mut excused = 0;
    for _ in 0..COMMITS {
        // On the main branch, a red run is run again.
        sandbox.sh("git checkout -q main; git commit -qm merged --allow-empty");
        while run(&sandbox, &mut random, None) {}

        // Half of the regressions are in tests that flake too.
        let candidates = if random.bool() {
            FLAKE_RATES.len()
        } else {
            TESTS
        };
        let broken = Some(random.usize(..candidates)).filter(|_| random.f64() < REGRESSION_RATE);
        sandbox.sh("git checkout -qB topic; git commit -qm proposed --allow-empty");
        if !run(&sandbox, &mut random, broken) {
            continue;
        }
        let (exit, review) =
            sandbox.attempt(&["compare", "main", "topic", "--fail-on", "new-failures"]);
        let shown = sandbox.ok(&["show", text(&review["id"]), "--full"]);
        for case in list(&shown["findings"]["cases"]) {
            if case["failure"]["message"] == REGRESSION {
                assert!(case["excused"].is_null() && exit == 1, "{case}");
                regressions += 1;
            } else {
                chance_failures += 1;
                excused += usize::from(case["excused"] == "known_flaky");
            }
        }
    }
    println!("{regressions} regressions; {excused} of {chance_failures} chance failures excused");
    assert!(regressions >= 30 && excused * 4 >= chance_failures * 3);
}
