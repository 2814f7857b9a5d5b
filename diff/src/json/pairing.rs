//! Finds which element of an array became which.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use super::node::{Child, Node};
use crate::sequence::{self, Effort};

/// Up to this many pairs of array elements are weighed to find which became which.
const MAX_PAIRINGS: usize = 4096;

/// What became of an element. `from` is its index in the base, and `to` its index in the head.
pub(super) enum Pairing {
    Changed { from: usize, to: usize },
    Removed { from: usize },
    Added { to: usize },
}

/// What became of each element that the two arrays do not share, in order.
pub(super) fn changed_elements(base: &[Child], head: &[Child], effort: Effort) -> Vec<Pairing> {
    let mut input = InternedInput {
        before: Vec::new(),
        after: Vec::new(),
        interner: Interner::new(0),
    };
    input.update_before(base.iter().map(|element| &element.value));
    input.update_after(head.iter().map(|element| &element.value));

    let fewest = || Diff::compute(Algorithm::Myers, &input).hunks().collect();
    let mut pairings = Vec::new();
    for hunk in sequence::hunks_if_costly(&input, effort).unwrap_or_else(fewest) {
        let old = hunk.before.start as usize..hunk.before.end as usize;
        let new = hunk.after.start as usize..hunk.after.end as usize;
        if old.len() * new.len() > MAX_PAIRINGS {
            pair_by_position(old, new, &mut pairings);
        } else {
            let weigh = |from: usize, to: usize| likeness(&base[from].value, &head[to].value);
            pair_by_likeness(old, new, weigh, &mut pairings);
        }
    }
    pairings
}

/// One for being a pair at all, and one for each member that the two share.
fn likeness(old: &Node, new: &Node) -> usize {
    let shared = old
        .children
        .iter()
        .filter(|child| new.member(&child.key) == Some(&child.value));
    1 + shared.count()
}

fn pair_by_position(mut old: Range<usize>, mut new: Range<usize>, pairings: &mut Vec<Pairing>) {
    loop {
        pairings.push(match (old.next(), new.next()) {
            (Some(from), Some(to)) => Pairing::Changed { from, to },
            (Some(from), None) => Pairing::Removed { from },
            (None, Some(to)) => Pairing::Added { to },
            (None, None) => return,
        });
    }
}

/// Pairs elements in order, so that the pairs are as alike as they can be.
fn pair_by_likeness(
    old: Range<usize>,
    new: Range<usize>,
    likeness: impl Fn(usize, usize) -> usize,
    pairings: &mut Vec<Pairing>,
) {
    // `best[i][j]` is the most likeness to be had without the first `i` old and `j` new elements.
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for (i, from) in old.clone().enumerate().rev() {
        for (j, to) in new.clone().enumerate().rev() {
            let if_paired = best[i + 1][j + 1] + likeness(from, to);
            best[i][j] = if_paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }

    let mut i = 0;
    let mut j = 0;
    while i < old.len() || j < new.len() {
        let from = old.start + i;
        let to = new.start + j;
        if i < old.len() && j < new.len() && best[i][j] == best[i + 1][j + 1] + likeness(from, to) {
            pairings.push(Pairing::Changed { from, to });
            i += 1;
            j += 1;
        } else if i < old.len() && best[i][j] == best[i + 1][j] {
            pairings.push(Pairing::Removed { from });
            i += 1;
        } else {
            pairings.push(Pairing::Added { to });
            j += 1;
        }
    }
}
