//! Freezes what a review needs of the base's last commits.

use std::collections::{BTreeMap, BTreeSet};

use exhibit_capture::{Case, CaseStatus};
use foldhash::{HashMap, HashSet};

use super::ledger::TestName;
use super::reading::Reading;
use crate::findings::durations::is_much_slower;
use crate::past::{FailingSince, PastFlake, TestPast};
use crate::publication::Manifest;
use crate::sides::Sides;

/// How many commits with runs a window has.
const WINDOW_COMMITS: usize = 100;

/// The tests whose history a review needs, by their checks.
pub(crate) struct Subjects<'a>(pub(super) BTreeMap<&'a str, BTreeSet<TestName>>);

impl<'a> Subjects<'a> {
    /// The tests that failed in any of the head's `runs`, or took much longer there than in the base's.
    pub(crate) fn of(runs: &Sides<Vec<&'a Manifest>>) -> Self {
        let mut subjects = BTreeMap::<&str, BTreeSet<TestName>>::new();
        let mut long = HashMap::default();
        for run in &runs.head {
            for case in &run.cases {
                if matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky) {
                    subjects
                        .entry(&run.check)
                        .or_default()
                        .insert(TestName::of(case));
                } else if let Some(head_ms) = case.duration_ms
                    && is_much_slower(0, head_ms)
                {
                    long.insert(identity(run, case), head_ms);
                }
            }
        }
        if long.is_empty() {
            return Self(subjects);
        }
        for run in &runs.base {
            for case in &run.cases {
                if let (Some(base_ms), Some(head_ms)) =
                    (case.duration_ms, long.get(&identity(run, case)))
                    && is_much_slower(base_ms, *head_ms)
                {
                    subjects
                        .entry(&run.check)
                        .or_default()
                        .insert(TestName::of(case));
                }
            }
        }
        Self(subjects)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn identity<'a>(run: &'a Manifest, case: &'a Case) -> impl Eq + std::hash::Hash + use<'a> {
    (
        &run.check,
        &case.suite,
        &case.name,
        &case.project,
        &case.file,
        case.repeat,
    )
}

/// The newest commits of `lineage` that are among those `with_runs`.
pub(super) fn commits<'a>(lineage: &'a [String], with_runs: &HashSet<&str>) -> Vec<&'a str> {
    let commits = lineage.iter().map(String::as_str);
    commits
        .filter(|commit| with_runs.contains(commit))
        .take(WINDOW_COMMITS)
        .collect()
}

pub(super) fn is_full(commits: &[&str]) -> bool {
    commits.len() == WINDOW_COMMITS
}
/// The past of each of `names` that ran in `reading`, which has the runs of `check` at `commits`.
pub(super) fn pasts(
    check: &str,
    names: &BTreeSet<TestName>,
    reading: &Reading,
    commits: &[&str],
) -> Vec<TestPast> {
    let mut pasts = Vec::new();
    for (test, name) in (0..).zip(&reading.ledger.tests) {
        if !names.contains(name) {
            continue;
        }
        let TestName(name, project, file, repeat) = name.clone();
        let failing_since = reading.onset(test, commits).map(|onset| FailingSince {
            commit: onset.commit.to_owned(),
            or_earlier: !onset.is_exact,
        });
        pasts.push(TestPast {
            check: check.to_owned(),
            name,
            project,
            file,
            repeat,
            runs: reading.runs_of(test).count() as u64,
            flakes: flakes_of(reading, test),
            failing_since,
            slowest_ms: reading
                .runs
                .iter()
                .filter_map(|run| run.duration_ms(test))
                .max(),
        });
    }
    pasts.retain(|past| past.runs > 0);
    pasts.sort_by_cached_key(TestPast::key);
    pasts
}

fn flakes_of(reading: &Reading, test: u32) -> Vec<PastFlake> {
    let mut flakes = Vec::new();
    for flake in reading.flakes(test) {
        let reasons = flake
            .failures
            .iter()
            .filter_map(|run| reading.reason(run, test));
        let digests: BTreeSet<String> = reasons.map(|reason| reason.digest.clone()).collect();
        flakes.push(PastFlake {
            commit: flake.failures[0].commit.clone(),
            run_id: flake.failures[0].id,
            reasons: Vec::from_iter(digests),
        });
    }
    flakes
}
