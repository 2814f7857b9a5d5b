//! The outcomes and durations of one check's tests, and the timings of its benchmarks, in many runs.
//!
//! It names each test once, so a run takes a few ranges of numbers, and a byte for each duration.
//! The store's index and the remote's both have this form.

use std::hash::Hash;

use exhibit_capture::{Case, CaseStatus};
use exhibit_cas::{Id, Timestamp, canonical};
use exhibit_diff::samples::median;
use exhibit_evidence::text::clip;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::duration;
use super::numbers::Numbers;
use crate::past::MetricName;
use crate::publication::Manifest;
use crate::reason;

/// Only so many of the newest runs keep their durations, which are most of a ledger's size.
const TIMED_RUNS: usize = 100;
const MAX_REASONS_PER_RUN: usize = 100;
const MAX_MESSAGE_BYTES: usize = 300;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub tests: Vec<TestName>,
    pub reasons: Vec<Reason>,
    pub metrics: Vec<MetricName>,
    /// Oldest first.
    pub runs: Vec<Entry>,
}

/// A test's full name, project, file, and how many before it had the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct TestName(pub String, pub Option<String>, pub Option<String>, pub u32);

/// Why some test failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Reason {
    pub digest: String,
    /// The start of a message that gave it.
    pub message: String,
}

/// One run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub id: Id,
    pub started_at: Timestamp,
    pub commit: Option<String>,
    /// The same for runs that had the same inputs, where those are known.
    pub inputs: Option<String>,
    /// Whether it ran only some tests, to confirm another run.
    pub is_narrowed: bool,
    /// Whether most of its tests failed at once.
    pub is_outage: bool,
    pub ran: Numbers,
    pub failed: Numbers,
    /// Those that failed, and passed when their runner tried them again.
    pub retried: Numbers,
    /// A test's number, and that of its reason.
    pub reasons: Vec<(u32, u32)>,
    /// By the number of each test that passed.
    #[serde(with = "serde_bytes")]
    pub durations: Vec<u8>,
    /// The number of each timing, and its median.
    pub medians: Vec<(u32, f64)>,
}

impl TestName {
    pub(crate) fn of(case: &Case) -> Self {
        Self(
            case.full_name(),
            case.project.clone(),
            case.file.clone(),
            case.repeat,
        )
    }
}

impl Entry {
    pub(super) fn has_passed(&self, test: u32) -> bool {
        self.ran.contains(test) && !self.failed.contains(test)
    }

    pub(super) fn duration_ms(&self, test: u32) -> Option<u64> {
        duration::decode(*self.durations.get(test as usize)?)
    }

    /// What is the same for a run and for a second publication of it.
    fn identity(&self) -> (i64, String) {
        let inputs = self.inputs.clone().unwrap_or_else(|| self.id.to_string());
        (self.started_at.unix_ms(), inputs)
    }
}

impl Ledger {
    /// The ledger of one run, unless that run is no part of history.
    pub(super) fn of(run: &Manifest) -> Option<Self> {
        let observed = &run.observed;
        if observed.dirty || observed.reused_from.is_some() || !run.is_evidence_of_chance() {
            return None;
        }
        let cases: Vec<&Case> = run
            .cases
            .iter()
            .filter(|case| !case.placeholder && case.status != CaseStatus::Skipped)
            .collect();
        let timings: Vec<_> = run.metrics.iter().filter(|metric| !metric.exact).collect();
        if cases.is_empty() && timings.is_empty() {
            return None;
        }
        let numbered = || (0..).zip(&cases);
        let with_status = |status| {
            let matching = numbered().filter(move |(_, case)| case.status == status);
            matching.map(|(number, _)| number).collect()
        };
        let mut ledger = Self {
            tests: cases.iter().map(|case| TestName::of(case)).collect(),
            metrics: timings
                .iter()
                .map(|metric| MetricName::of(metric))
                .collect(),
            ..Self::default()
        };
        let mut entry = Entry {
            id: run.id,
            started_at: run.started_at,
            commit: run.app_context.revision.commit.clone(),
            // A rerun has the inputs of the run that it repeats, and may have been made on another machine.
            inputs: run
                .inputs()
                .map(|inputs| canonical::digest(&(inputs, &observed.platform)).short()),
            is_narrowed: run.partial,
            is_outage: run.is_outage(),
            ran: numbered().map(|(number, _)| number).collect(),
            failed: with_status(CaseStatus::Failed),
            retried: with_status(CaseStatus::Flaky),
            reasons: Vec::new(),
            durations: Vec::new(),
            medians: (0..)
                .zip(timings.iter().map(|metric| median(&metric.samples)))
                .collect(),
        };
        if !entry.is_narrowed && !entry.is_outage {
            entry.durations = cases.iter().map(|case| duration_byte(case)).collect();
            for (number, case) in numbered() {
                if ledger.reasons.len() < MAX_REASONS_PER_RUN
                    && let Some(reason) = Reason::of(case)
                {
                    entry.reasons.push((number, ledger.reasons.len() as u32));
                    ledger.reasons.push(reason);
                }
            }
        }
        ledger.runs.push(entry);
        Some(ledger)
    }

    /// Adds those runs of `other` that it lacks and that are wanted. Returns whether there were any.
    pub(super) fn absorb(&mut self, other: &Self, is_wanted: impl Fn(&Entry) -> bool) -> bool {
        let mut known: HashSet<_> = self.runs.iter().map(Entry::identity).collect();
        let mut new_runs: Vec<&Entry> = other.runs.iter().collect();
        new_runs.retain(|run| is_wanted(run) && known.insert(run.identity()));
        if new_runs.is_empty() {
            return false;
        }

        let mut used_tests = vec![false; other.tests.len()];
        let mut used_reasons = vec![false; other.reasons.len()];
        let mut used_metrics = vec![false; other.metrics.len()];
        for run in &new_runs {
            for (metric, _) in &run.medians {
                used_metrics[*metric as usize] = true;
            }
            for range in run.ran.ranges() {
                used_tests[range.start as usize..range.end as usize].fill(true);
            }
            for (_, reason) in &run.reasons {
                used_reasons[*reason as usize] = true;
            }
        }
        let tests = add_used(&mut self.tests, &other.tests, &used_tests);
        let reasons = add_used(&mut self.reasons, &other.reasons, &used_reasons);
        let metrics = add_used(&mut self.metrics, &other.metrics, &used_metrics);
        for run in new_runs {
            self.runs.push(renumbered(run, &tests, &reasons, &metrics));
        }

        self.runs.sort_by_key(|run| (run.started_at, run.id));
        let timed = self
            .runs
            .iter_mut()
            .rev()
            .filter(|run| !run.durations.is_empty());
        for run in timed.skip(TIMED_RUNS) {
            run.durations = Vec::new();
        }
        true
    }

    /// Drops the runs that are not wanted, with the names and messages that only they had.
    pub(super) fn retain(&mut self, is_wanted: impl Fn(&Entry) -> bool) {
        if self.runs.iter().all(&is_wanted) {
            return;
        }
        let all = std::mem::take(self);
        self.absorb(&all, is_wanted);
    }

    /// Whether each number in it names something. One from a file might have been written by anyone.
    pub(super) fn is_sound(&self) -> bool {
        self.runs.iter().all(|run| {
            let sets = [&run.ran, &run.failed, &run.retried];
            let is_named = |(test, reason): &(u32, u32)| {
                run.ran.contains(*test) && (*reason as usize) < self.reasons.len()
            };
            sets.iter().all(|set| set.is_within(self.tests.len()))
                && run.reasons.iter().all(is_named)
                && run.durations.len() <= self.tests.len()
                && run.medians.iter().all(|(metric, median)| {
                    (*metric as usize) < self.metrics.len() && median.is_finite()
                })
        })
    }
}

impl Reason {
    fn of(case: &Case) -> Option<Self> {
        let message = &case.failure.as_ref()?.message;
        Some(Self {
            digest: reason::of_flake(message)?,
            message: clip(message, MAX_MESSAGE_BYTES).into_owned(),
        })
    }
}

fn duration_byte(case: &Case) -> u8 {
    match case.duration_ms {
        Some(milliseconds) if case.status == CaseStatus::Passed => duration::encode(milliseconds),
        _ => duration::UNKNOWN,
    }
}

/// Adds to `own` those of `theirs` that are `used`, and returns the number that each of those has in it.
fn add_used<T: Clone + Eq + Hash>(own: &mut Vec<T>, theirs: &[T], used: &[bool]) -> Vec<u32> {
    let mut numbers_by_item: HashMap<&T, u32> = own.iter().zip(0..).collect();
    let mut added = Vec::new();
    let mut numbers = vec![0; theirs.len()];
    for (position, item) in theirs.iter().enumerate() {
        if used[position] {
            numbers[position] = *numbers_by_item.entry(item).or_insert_with(|| {
                added.push(item.clone());
                (own.len() + added.len() - 1) as u32
            });
        }
    }
    own.extend(added);
    numbers
}

fn renumbered(run: &Entry, tests: &[u32], reasons: &[u32], metrics: &[u32]) -> Entry {
    let new_number = |old: u32| tests[old as usize];
    let mut entry = Entry {
        ran: run.ran.iter().map(new_number).collect(),
        failed: run.failed.iter().map(new_number).collect(),
        retried: run.retried.iter().map(new_number).collect(),
        durations: Vec::new(),
        ..run.clone()
    };
    for (test, reason) in &mut entry.reasons {
        *test = new_number(*test);
        *reason = reasons[*reason as usize];
    }
    for (metric, _) in &mut entry.medians {
        *metric = metrics[*metric as usize];
    }
    for (byte, test) in run.durations.iter().zip(tests) {
        if *byte != duration::UNKNOWN {
            let position = *test as usize;
            entry
                .durations
                .resize(entry.durations.len().max(position + 1), duration::UNKNOWN);
            entry.durations[position] = *byte;
        }
    }
    entry
}
