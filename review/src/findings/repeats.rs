//! What the other runs of the same inputs say of each test.

use exhibit_capture::{CaseStatus, Counts, Failure};

use super::check::Check;
use super::model::{Note, Tries};
use super::outcomes::Outcome;
use super::pairing::{CasePair, PairedCases};
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::{Side, Sides};

/// A test that failed on either side, over all the runs of one side.
#[derive(Clone)]
pub(super) struct Repeated {
    /// What they add up to.
    pub status: CaseStatus,
    pub tries: Tries,
    /// Its newest failure.
    pub failure: Option<Box<Failure>>,
    /// Whether it failed in its own run, and then passed only without the other test files.
    pub has_passed_alone: bool,
}

/// One repeat, with how each of the check's tests did in it.
struct Trial<'a> {
    run: &'a Manifest,
    /// Whether it came after the run that stands for its side.
    is_later: bool,
    outcomes: Vec<Option<Outcome>>,
}

impl PairedCases<'_> {
    /// Weighs each test that ever failed against the repeats of `check`. Returns notes on those that do not count.
    pub(super) fn add_repeats(&mut self, check: &Check, review: &Review) -> Vec<Note> {
        let mut notes = Vec::new();
        let mut trials = Sides::<Vec<Trial>>::default();
        for (side, standing) in check.runs.items() {
            for run in review.supplements.repeats_of(standing, side) {
                if run.is_outage() && !standing.is_outage() {
                    notes.push(note_of_outage(run, side));
                    continue;
                }
                let against = check.against(side, run, review);
                trials.get_mut(side).push(Trial {
                    run,
                    is_later: run.started_at > standing.started_at,
                    outcomes: self.outcomes_in(side, &PairedCases::of_same_tests(&against)),
                });
            }
        }

        for (position, pair) in self.pairs.iter_mut().enumerate() {
            let elsewhere = trials
                .items()
                .filter_map(|(_, trial)| trial.outcomes[position].as_ref());
            let own = pair
                .sides
                .each()
                .map(|(_, case)| case.map(|case| case.status));
            let mut statuses = elsewhere
                .clone()
                .map(|outcome| outcome.status)
                .chain(own.into_iter().flatten());
            if elsewhere.count() > 0 && statuses.any(has_failed) {
                pair.repeated = Some(Box::new(Sides {
                    base: weigh(pair, Side::Base, &trials.base, position),
                    head: weigh(pair, Side::Head, &trials.head, position),
                }));
            }
        }
        notes
    }

    /// Moves each test whose repeats gave it another status to that status's count.
    pub(super) fn recount(&self, counts: &mut Sides<Counts>) {
        for pair in self.pairs.iter().filter(|pair| pair.repeated.is_some()) {
            for (side, case) in pair.sides.each() {
                if let (Some(case), Some(status)) = (case, pair.status(side)) {
                    *count_of(counts.get_mut(side), case.status) -= 1;
                    *count_of(counts.get_mut(side), status) += 1;
                }
            }
        }
    }
}

impl CasePair<'_> {
    /// Its status on `side`, by all the runs of that side.
    pub(super) fn status(&self, side: Side) -> Option<CaseStatus> {
        match self.repeated_at(side) {
            Some(repeated) => Some(repeated.status),
            None => Some(self.sides.get(side).as_ref()?.status),
        }
    }

    /// Its newest failure on `side`.
    pub(super) fn failure(&self, side: Side) -> Option<&Failure> {
        match self.repeated_at(side) {
            Some(repeated) => repeated.failure.as_deref(),
            None => self.sides.get(side).as_ref()?.failure.as_deref(),
        }
    }

    pub(super) fn repeated_at(&self, side: Side) -> Option<&Repeated> {
        self.repeated.as_ref()?.get(side).as_ref()
    }
}

fn has_failed(status: CaseStatus) -> bool {
    matches!(status, CaseStatus::Failed | CaseStatus::Flaky)
}

/// `None` unless the test at `position` ran on `side`.
fn weigh(pair: &CasePair, side: Side, trials: &[Trial], position: usize) -> Option<Repeated> {
    let own = Outcome::at(pair, side).filter(|own| own.status != CaseStatus::Skipped)?;
    let mut earlier = Vec::new();
    let mut later = Vec::new();
    for trial in trials {
        let Some(outcome) = &trial.outcomes[position] else {
            continue;
        };
        // A test that passes among the others may well fail without them.
        let fails_only_alone = trial.run.partial
            && side == Side::Head
            && own.status != CaseStatus::Failed
            && has_failed(outcome.status);
        if outcome.status == CaseStatus::Skipped || fails_only_alone {
            continue;
        }
        if trial.is_later {
            later.push((outcome, trial.run));
        } else {
            earlier.push(outcome);
        }
    }
    let in_order: Vec<&Outcome> = earlier
        .into_iter()
        .chain([&own])
        .chain(later.iter().map(|(outcome, _)| *outcome))
        .collect();
    let is_failed = |outcome: &Outcome| outcome.status == CaseStatus::Failed;
    let later_passes: Vec<&Manifest> = later
        .iter()
        .filter(|(outcome, _)| !is_failed(outcome))
        .map(|(_, run)| *run)
        .collect();

    // Like a runner's retries, reruns settle a failure with their first pass. At the base they never make
    // one, since a failure there would excuse the head's.
    let still_fails = if is_failed(&own) {
        later_passes.is_empty()
    } else {
        side == Side::Head && in_order.last().is_some_and(|last| is_failed(last))
    };
    let newest_failure = in_order.iter().rfind(|outcome| has_failed(outcome.status));
    let status = match newest_failure {
        Some(_) if still_fails => CaseStatus::Failed,
        Some(_) => CaseStatus::Flaky,
        None => CaseStatus::Passed,
    };
    Some(Repeated {
        status,
        tries: Tries {
            failed: in_order.iter().filter(|outcome| is_failed(outcome)).count() as u32,
            runs: in_order.len() as u32,
        },
        failure: newest_failure.and_then(|outcome| outcome.failure.clone()),
        has_passed_alone: is_failed(&own)
            && !still_fails
            && later_passes.iter().all(|run| run.partial),
    })
}

fn count_of(counts: &mut Counts, status: CaseStatus) -> &mut u64 {
    match status {
        CaseStatus::Passed => &mut counts.passed,
        CaseStatus::Failed => &mut counts.failed,
        CaseStatus::Skipped => &mut counts.skipped,
        CaseStatus::Flaky => &mut counts.flaky,
    }
}

fn note_of_outage(run: &Manifest, side: Side) -> Note {
    Note {
        code: "outage".into(),
        message: format!(
            "most tests failed at once in the {side}'s other run `{}` of `{}`, so it says nothing of any one of them",
            run.id.short(),
            run.check
        ),
    }
}
