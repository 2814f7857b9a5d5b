//! A set of tests, by their numbers in a ledger.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Tests are numbered as they are first seen, so most runs have a few long ranges of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Numbers(Vec<(u32, u32)>);

impl Numbers {
    pub(super) fn contains(&self, number: u32) -> bool {
        let next = self.0.partition_point(|(_, end)| *end <= number);
        self.0.get(next).is_some_and(|(start, _)| *start <= number)
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range<u32>> {
        self.0.iter().map(|(start, end)| *start..*end)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        self.ranges().flatten()
    }

    /// Whether its ranges are in order, and all below `count`.
    pub(super) fn is_within(&self, count: usize) -> bool {
        let bounds = self
            .0
            .iter()
            .flat_map(|(start, end)| [*start as usize, *end as usize]);
        bounds.chain([count]).is_sorted()
    }
}

impl FromIterator<u32> for Numbers {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut sorted = Vec::from_iter(numbers);
        sorted.sort();
        sorted.dedup();
        let runs = sorted.chunk_by(|number, next| number + 1 == *next);
        Self(runs.map(|run| (run[0], run[run.len() - 1] + 1)).collect())
    }
}
