//! How each of a check's tests did on the other side's code.

use super::check::Check;
use super::outcomes::Outcome;
use super::pairing::PairedCases;
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::Side;
use crate::source::SourceDocument;

const NOT_RECORDED: &str =
    "no cross-run of these commits was recorded; `exhibit review` and `exhibit cross` make one";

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
            let crossed = check.against(tests, run, review);
            outcomes = paired.outcomes_in(tests, &PairedCases::of_same_tests(&crossed));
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

/// Whether a cross-run's command was run, on the very files that it was given.
fn is_sound(run: &Manifest) -> bool {
    run.exit_code.is_some() && !run.is_of_doubtful_copy() && !run.has_changed_inputs()
}
