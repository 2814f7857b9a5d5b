//! How each of a check's tests did in some other run.

use exhibit_capture::{CaseStatus, Failure};

use super::check::Check;
use super::leftovers;
use super::pairing::{CasePair, PairedCases};
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::{Side, Sides};

/// How one test did in one run.
#[derive(Clone)]
pub(super) struct Outcome {
    pub status: CaseStatus,
    pub failure: Option<Box<Failure>>,
}

impl Outcome {
    pub(super) fn at(pair: &CasePair, side: Side) -> Option<Self> {
        let case = (*pair.sides.get(side))?;
        Some(Self {
            status: case.status,
            failure: case.failure.clone(),
        })
    }

    pub(super) fn message(&self) -> &str {
        self.failure.as_ref().map_or("", |failure| &failure.message)
    }
}

impl<'a> Check<'a> {
    /// The check that has the runs of `side` for its base, and `other`, which has the same tests, for its head.
    pub(super) fn against(&self, side: Side, other: &'a Manifest, review: &Review) -> Self {
        let runs = Sides {
            base: self.runs.get(side).clone(),
            head: vec![other],
        };
        Self::new(self.name, self.method, runs, review)
    }
}

impl<'a> PairedCases<'a> {
    /// Pairs the tests of a check that [`Check::against`] made.
    pub(super) fn of_same_tests(check: &'a Check) -> Self {
        let mut paired = Self::exactly(check);
        leftovers::pair(&mut paired, check);
        paired.note_telling_files();
        paired
    }

    /// For each pair, how its test did in the other run of `against`, whose base is the runs of `side`.
    pub(super) fn outcomes_in(&self, side: Side, against: &PairedCases) -> Vec<Option<Outcome>> {
        let mut outcomes = vec![None; self.pairs.len()];
        let own_positions = self.positions.get(side).iter().flatten();
        for (own, theirs) in own_positions.zip(against.positions.base.iter().flatten()) {
            if let (Some(own), Some(theirs)) = (own, theirs) {
                outcomes[*own] = Outcome::at(&against.pairs[*theirs], Side::Head);
            }
        }
        outcomes
    }
}
