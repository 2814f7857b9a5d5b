//! Tests that take much longer than they did. That is advice, and closes no gate.

use exhibit_capture::CaseStatus;

use super::key::stable_key;
use super::model::SlowerTest;
use super::pairing::CasePair;
use super::precedents::Precedents;
use crate::sides::{Side, Sides};

const MIN_FACTOR: u64 = 2;
const MIN_EXTRA_MS: u64 = 1000;
/// Ratios are whole thousandths, so that they are the same on every machine.
const EVEN: u64 = 1000;

pub(crate) fn is_much_slower(before_ms: u64, now_ms: u64) -> bool {
    now_ms >= before_ms.saturating_mul(MIN_FACTOR)
        && now_ms >= before_ms.saturating_add(MIN_EXTRA_MS)
}

/// The tests of `check` that slowed by more than its whole run did, and past all that they took before.
pub(super) fn slower_tests(
    check: &str,
    pairs: &[CasePair],
    precedents: &Precedents,
) -> Vec<SlowerTest> {
    let timed = pairs
        .iter()
        .filter_map(|pair| Some((pair, durations(pair)?)));
    let mut suspects = timed
        .clone()
        .filter(|(_, took)| is_much_slower(took.base, took.head))
        .peekable();
    if suspects.peek().is_none() {
        return Vec::new();
    }
    let slowdown = slowdown(timed.map(|(_, took)| took));

    let mut slower = Vec::new();
    for (pair, took) in suspects {
        let expected_ms = took.base.saturating_mul(slowdown) / EVEN;
        let slowest_ms = precedents
            .past_of(check, pair.case)
            .and_then(|past| past.slowest_ms);
        if is_much_slower(expected_ms, took.head)
            && slowest_ms.is_none_or(|slowest_ms| took.head > slowest_ms)
        {
            slower.push(SlowerTest {
                base_ms: took.base,
                check: check.to_owned(),
                head_ms: took.head,
                key: stable_key(&("duration", pair.id(check))),
                name: pair.case.full_name(),
                project: pair.case.project.clone(),
            });
        }
    }
    slower
}

/// A failure may take any time, so only a test that passed on both sides has them.
fn durations(pair: &CasePair) -> Option<Sides<u64>> {
    let of = |side: Side| {
        let case = (*pair.sides.get(side))?;
        case.duration_ms
            .filter(|_| case.status == CaseStatus::Passed)
    };
    Some(Sides {
        base: of(Side::Base)?,
        head: of(Side::Head)?,
    })
}

/// The median of how much longer each test took. It starts from an even ratio, so a lone test is not its own yardstick.
fn slowdown(durations: impl Iterator<Item = Sides<u64>>) -> u64 {
    let mut ratios = vec![EVEN];
    for took in durations {
        ratios.extend(took.head.saturating_mul(EVEN).checked_div(took.base));
    }
    ratios.sort_unstable();
    ratios[(ratios.len() - 1) / 2].max(EVEN)
}
