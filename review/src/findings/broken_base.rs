//! A base whose tests did not all run must not block the change that mends it.

use exhibit_evidence::GapCode;

use super::check::Check;
use super::model::{Note, ReviewGap};
use crate::sides::Side;

/// The gaps by which a runner says that tests did not run.
const CAUSES: [GapCode; 5] = [
    GapCode::RunnerError,
    GapCode::StoppedEarly,
    GapCode::InterruptedCase,
    GapCode::HiddenFailures,
    GapCode::MissingCases,
];

/// The gaps that those bring with them. Alone, one of these may as well mean that evidence was lost.
const EFFECTS: [GapCode; 4] = [
    GapCode::UnexplainedFailure,
    GapCode::EmptyRun,
    GapCode::NothingRan,
    GapCode::NothingCollected,
];

/// Takes such gaps of the base out of the `gaps` of a check whose head is complete, and gives a note for them.
///
/// No failure can hide behind this. A test that the base lacks is added, so its failure is new.
pub(super) fn excuse(check: &Check, gaps: &mut Vec<ReviewGap>) -> Option<Note> {
    let is_in_doubt = |gap: &ReviewGap| {
        let about_tests = is_one_of(gap, &CAUSES)
            || is_one_of(gap, &EFFECTS)
            || is_one_of(gap, &[GapCode::NotRun]);
        gap.side == Side::Head && about_tests
    };
    if check.is_head_incomplete || check.runs.head.is_empty() || gaps.iter().any(is_in_doubt) {
        return None;
    }
    let cause = gaps.iter().find(|gap| is_one_of(gap, &CAUSES))?;
    let opening: Vec<&str> = cause.message.lines().take(2).collect();
    let message = format!(
        "the base's `{}` did not run all its tests, so those count as added here, and one that was removed cannot show: {}",
        check.name,
        opening.join(" ")
    );
    gaps.retain(|gap| !is_one_of(gap, &CAUSES) && !is_one_of(gap, &EFFECTS));
    Some(Note {
        code: "broken_base".into(),
        message,
    })
}

fn is_one_of(gap: &ReviewGap, codes: &[GapCode]) -> bool {
    gap.code.parse().is_ok_and(|code| codes.contains(&code))
}
