//! How each of a check's tests did on the other side's code.

use exhibit_capture::CaseStatus;

use super::cases::failure_message;
use super::check::Check;
use super::leftovers;
use super::pairing::{CasePair, PairedCases};
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::{Side, Sides};
use crate::source::SourceDocument;

const NOT_RECORDED: &str =
    "no cross-run of these commits was recorded; `exhibit review` and `exhibit cross` make one";

/// How one test did on the other side's code.
#[derive(Clone)]
pub(super) struct Outcome {
    pub status: CaseStatus,
    pub message: String,
}

/// One side's tests on the other side's code.
pub(super) struct CrossRun<'a> {
    run: Option<&'a Manifest>,
    /// For each of the check's pairs.
    pub outcomes: Vec<Option<Outcome>>,
}

impl<'a> CrossRun<'a> {
    pub(super) fn of(
        check: &Check,
        paired: &PairedCases,
        review: &'a Review,
        source: &SourceDocument,
        tests: Side,
    ) -> Self {
        let run = review.supplements.cross_run(check.name, tests);
        let mut outcomes = vec![None; paired.pairs.len()];
        if source.has_only_tests() {
            for (outcome, pair) in outcomes.iter_mut().zip(&paired.pairs) {
                *outcome = Outcome::at(pair, tests);
            }
        } else if let Some(run) = run.filter(|run| is_sound(run)) {
            // It has the very tests of one side, so it is paired with that side's runs.
            let runs = Sides {
                base: check.runs.get(tests).clone(),
                head: vec![run],
            };
            let crossed = Check::new(check.name, check.method, runs, review);
            let mut with_cross = PairedCases::exactly(&crossed);
            leftovers::pair(&mut with_cross, &crossed);
            let own_positions = paired.positions.get(tests).iter().flatten();
            for (own, theirs) in own_positions.zip(with_cross.positions.base.iter().flatten()) {
                if let (Some(own), Some(theirs)) = (own, theirs) {
                    outcomes[*own] = Outcome::at(&with_cross.pairs[*theirs], Side::Head);
                }
            }
        }
        Self { run, outcomes }
    }

    pub(super) fn was_run(&self) -> bool {
        self.run.is_some_and(is_sound)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.run.is_some_and(|run| run.gaps.is_empty())
    }

    /// Why it has no outcome of a test.
    pub(super) fn excuse(&self) -> &str {
        let Some(run) = self.run else {
            return NOT_RECORDED;
        };
        // A gap that quotes a compiler or a runner says the most.
        let mut messages = run.gaps.iter().map(|gap| gap.message.as_str());
        let quoting = messages.clone().find(|message| message.contains('\n'));
        quoting
            .or(messages.next())
            .unwrap_or("it is skipped or absent there")
    }
}

impl Outcome {
    fn at(pair: &CasePair, side: Side) -> Option<Self> {
        let case = (*pair.sides.get(side))?;
        Some(Self {
            status: case.status,
            message: failure_message(Some(case)).to_owned(),
        })
    }
}

/// Whether a cross-run's command was run, on the very files that it was given.
fn is_sound(run: &Manifest) -> bool {
    run.exit_code.is_some() && !run.is_of_doubtful_copy() && !run.has_changed_inputs()
}
