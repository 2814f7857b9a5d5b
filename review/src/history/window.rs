//! Freezes what a review needs of the base's last commits.

use std::collections::{BTreeMap, BTreeSet};

use exhibit_capture::{Case, CaseStatus};
use foldhash::{HashMap, HashSet};

use super::ledger::TestName;
use super::reading::Reading;
use crate::findings::durations::is_much_slower;
use crate::past::{FailingSince, MetricName, MetricPast, PastFlake, TestPast};
use crate::publication::Manifest;
use crate::sides::Sides;

/// How many commits with runs a window has.
const WINDOW_COMMITS: usize = 100;

/// What a review needs the history of, by check.
#[derive(Default)]
pub(crate) struct Subjects<'a>(pub(super) BTreeMap<&'a str, CheckSubjects>);

#[derive(Default)]
pub(super) struct CheckSubjects {
    pub tests: BTreeSet<TestName>,
    pub metrics: BTreeSet<MetricName>,
}

impl<'a> Subjects<'a> {
    /// The tests that failed in any of the head's `runs` or took much longer there, and the timings with one sample.
    pub(crate) fn of(runs: &Sides<Vec<&'a Manifest>>) -> Self {
        let mut subjects = Self::default();
        for (_, run) in runs.items() {
            for metric in &run.metrics {
                if !metric.exact && metric.samples.len() == 1 {
                    subjects
                        .of_check(run)
                        .metrics
                        .insert(MetricName::of(metric));
                }
            }
        }

        let mut long = HashMap::default();
        for run in &runs.head {
            for case in &run.cases {
                if matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky) {
                    subjects.of_check(run).tests.insert(TestName::of(case));
                } else if let Some(head_ms) = case.duration_ms
                    && is_much_slower(0, head_ms)
                {
                    long.insert(identity(run, case), head_ms);
                }
            }
        }
        if long.is_empty() {
            return subjects;
        }

        for run in &runs.base {
            for case in &run.cases {
                if let (Some(base_ms), Some(head_ms)) =
                    (case.duration_ms, long.get(&identity(run, case)))
                    && is_much_slower(base_ms, *head_ms)
                {
                    subjects.of_check(run).tests.insert(TestName::of(case));
                }
            }
        }
        subjects
    }

    fn of_check(&mut self, run: &'a Manifest) -> &mut CheckSubjects {
        self.0.entry(&run.check).or_default()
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

/// As [`pasts`], for metrics.
pub(super) fn metric_pasts(
    check: &str,
    names: &BTreeSet<MetricName>,
    reading: &Reading,
    commits: &[&str],
) -> Vec<MetricPast> {
    let mut newest = HashMap::default();
    for run in reading.runs.iter().filter(|run| !run.is_narrowed) {
        for (metric, median) in &run.medians {
            newest.insert((*metric, run.commit.as_deref()), *median);
        }
    }

    let mut pasts = Vec::new();
    for (number, name) in (0..).zip(&reading.ledger.metrics) {
        let oldest_first = commits.iter().rev();
        let medians: Vec<f64> = oldest_first
            .filter_map(|commit| newest.get(&(number, Some(*commit))).copied())
            .collect();
        if names.contains(name) && !medians.is_empty() {
            pasts.push(MetricPast {
                check: check.to_owned(),
                metric: name.clone(),
                medians,
            });
        }
    }
    pasts.sort_by(|a, b| a.metric.cmp(&b.metric));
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
