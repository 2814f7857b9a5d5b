//! Which tokens two sequences do not share, in work that grows only with their length.
//!
//! Myers's algorithm finds the fewest edits, and is slow where there are many among tokens that both
//! sides have. So a probe first counts its steps. Where they are too many, the sides are pinned together
//! at stretches that each has once, and what lies between the pins is compared a small block at a time.

use std::ops::Range;

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

/// The probe's steps for any two sequences, and for each of their tokens.
const FREE_STEPS: usize = 100_000;
const STEPS_PER_TOKEN: usize = 32;

/// The lengths of the stretches to pin by, in the order in which they are tried.
const PIN_LENGTHS: [usize; 3] = [32, 4, 1];

const BLOCK_TOKENS: usize = 96;

/// How hard to look for the fewest edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// However long it takes, as method 1 does.
    Unbounded,
    /// In time that grows with the length. The edits are right, and may be more than need be.
    Bounded,
}

/// The hunks of `input` if the fewest would take more than `effort` to find, and otherwise `None`.
pub(crate) fn hunks_if_costly<T>(input: &InternedInput<T>, effort: Effort) -> Option<Vec<Hunk>> {
    if effort == Effort::Unbounded {
        return None;
    }
    let token_count = input.interner.num_tokens() as usize;
    let old = Shared::of(&input.before, &input.after, token_count);
    let new = Shared::of(&input.after, &input.before, token_count);
    if is_cheap(&old.tokens, &new.tokens) {
        return None;
    }

    let mut aligner = Aligner {
        old: &old.tokens,
        new: &new.tokens,
        pairs: Vec::new(),
    };
    aligner.align(0..old.tokens.len(), 0..new.tokens.len(), &PIN_LENGTHS);
    let kept = aligner
        .pairs
        .iter()
        .map(|pair| (old.positions[pair.old], new.positions[pair.new]));
    let end = (input.before.len() as u32, input.after.len() as u32);

    let mut hunks = Vec::new();
    let mut old_at = 0;
    let mut new_at = 0;
    for (old_kept, new_kept) in kept.chain([end]) {
        if old_kept > old_at || new_kept > new_at {
            hunks.push(Hunk {
                before: old_at..old_kept,
                after: new_at..new_kept,
            });
        }
        old_at = old_kept + 1;
        new_at = new_kept + 1;
    }
    Some(hunks)
}

/// The tokens of one side that the other has too. The rest are edits in any case.
struct Shared {
    tokens: Vec<u32>,
    /// Where each is in its side.
    positions: Vec<u32>,
}

impl Shared {
    fn of(side: &[Token], other: &[Token], token_count: usize) -> Self {
        let mut is_in_other = vec![false; token_count];
        for token in other {
            is_in_other[token.0 as usize] = true;
        }
        let mut tokens = Vec::new();
        let mut positions = Vec::new();
        for (position, token) in (0..).zip(side) {
            if is_in_other[token.0 as usize] {
                tokens.push(token.0);
                positions.push(position);
            }
        }
        Self { tokens, positions }
    }
}

/// Whether Myers's search gets from the start to the end of both within its steps.
fn is_cheap(old: &[u32], new: &[u32]) -> bool {
    let mut steps_left = FREE_STEPS + STEPS_PER_TOKEN * (old.len() + new.len());
    // After so many edits, `reach[i]` is how far into `old` they get if `i` of them are removals.
    let mut reach: Vec<usize> = Vec::new();
    let mut edits = 0;
    loop {
        reach.push(0);
        for removals in (0..=edits).rev() {
            let mut old_at = reach[removals];
            if removals > 0 {
                old_at = old_at.max(reach[removals - 1] + 1);
            }
            let insertions = edits - removals;
            let new_at = old_at + insertions - removals;
            let equal = common_start(
                old.get(old_at..).unwrap_or_default(),
                new.get(new_at..).unwrap_or_default(),
            );
            if old_at + equal >= old.len() && new_at + equal >= new.len() {
                return true;
            }
            reach[removals] = old_at + equal;
            let Some(left) = steps_left.checked_sub(1 + equal) else {
                return false;
            };
            steps_left = left;
        }
        edits += 1;
    }
}

fn common_start(old: &[u32], new: &[u32]) -> usize {
    old.iter().zip(new).take_while(|(a, b)| a == b).count()
}

/// The positions of one token that stays.
#[derive(Clone, Copy)]
struct Pair {
    old: usize,
    new: usize,
}

struct Aligner<'a> {
    old: &'a [u32],
    new: &'a [u32],
    /// In order.
    pairs: Vec<Pair>,
}

impl Aligner<'_> {
    fn align(&mut self, mut old: Range<usize>, mut new: Range<usize>, pin_lengths: &[usize]) {
        let equal = common_start(&self.old[old.clone()], &self.new[new.clone()]);
        self.keep(old.start, new.start, equal);
        old.start += equal;
        new.start += equal;

        let is_one_block = old.len().max(new.len()) <= BLOCK_TOKENS;
        let ([length, shorter @ ..], false) = (pin_lengths, is_one_block) else {
            return self.align_by_blocks(old, new);
        };
        let pins = unique_stretches(&self.old[old.clone()], &self.new[new.clone()], *length);
        let origin = Pair {
            old: old.start,
            new: new.start,
        };
        for pin in longest_ascending(&pins) {
            let old_pin = origin.old + pin.old;
            let new_pin = origin.new + pin.new;
            self.align(old.start..old_pin, new.start..new_pin, shorter);
            self.keep(old_pin, new_pin, 1);
            old.start = old_pin + 1;
            new.start = new_pin + 1;
        }
        self.align(old, new, shorter);
    }

    fn align_by_blocks(&mut self, mut old: Range<usize>, mut new: Range<usize>) {
        let mut block = InternedInput::default();
        let mut diff = Diff::default();
        while !old.is_empty() && !new.is_empty() {
            let old_len = old.len().min(BLOCK_TOKENS);
            let new_len = new.len().min(BLOCK_TOKENS);
            block.clear();
            block.update_before(self.old[old.start..][..old_len].iter().copied());
            block.update_after(self.new[new.start..][..new_len].iter().copied());
            diff.compute_with(
                Algorithm::Myers,
                &block.before,
                &block.after,
                block.interner.num_tokens(),
            );

            // The block's edge forces the last pairs, so they are left to the next block.
            let is_last = old_len == old.len() && new_len == new.len();
            let settled = if is_last {
                old_len + new_len
            } else {
                (old_len + new_len) * 3 / 4
            };
            let mut old_at = 0;
            let mut new_at = 0;
            while old_at + new_at < settled {
                let is_removed = old_at < old_len && diff.is_removed(old_at as u32);
                let is_added = new_at < new_len && diff.is_added(new_at as u32);
                if is_removed || is_added {
                    old_at += usize::from(is_removed);
                    new_at += usize::from(is_added);
                } else {
                    self.keep(old.start + old_at, new.start + new_at, 1);
                    old_at += 1;
                    new_at += 1;
                }
            }
            old.start += old_at;
            new.start += new_at;
        }
    }

    fn keep(&mut self, old_start: usize, new_start: usize, count: usize) {
        for offset in 0..count {
            self.pairs.push(Pair {
                old: old_start + offset,
                new: new_start + offset,
            });
        }
    }
}

/// How often a side has a stretch, and where last.
#[derive(Clone, Copy, Default)]
struct Sighting {
    count: u32,
    position: u32,
}

/// Where the stretches of `length` start that each side has exactly once, in the order of `old`.
fn unique_stretches(old: &[u32], new: &[u32], length: usize) -> Vec<Pair> {
    let mut sightings: HashMap<&[u32], [Sighting; 2]> = HashMap::default();
    sightings.reserve(old.len());
    for (position, stretch) in (0..).zip(old.windows(length)) {
        let [in_old, _] = sightings.entry(stretch).or_default();
        in_old.count += 1;
        in_old.position = position;
    }
    for (position, stretch) in (0..).zip(new.windows(length)) {
        if let Some([_, in_new]) = sightings.get_mut(stretch) {
            in_new.count += 1;
            in_new.position = position;
        }
    }

    let mut pairs = Vec::new();
    for [in_old, in_new] in sightings.into_values() {
        if in_old.count == 1 && in_new.count == 1 {
            pairs.push(Pair {
                old: in_old.position as usize,
                new: in_new.position as usize,
            });
        }
    }
    pairs.sort_unstable_by_key(|pair| pair.old);
    pairs
}

/// The most of `pairs` that are in the order of `new` as well.
fn longest_ascending(pairs: &[Pair]) -> Vec<Pair> {
    // `ends[n]` is the pair that ends a chain of `n + 1` earliest.
    let mut ends: Vec<usize> = Vec::new();
    let mut predecessors = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].new < pair.new);
        predecessors.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }

    let mut chain = Vec::with_capacity(ends.len());
    let mut next = ends.last().copied();
    while let Some(index) = next {
        chain.push(pairs[index]);
        next = predecessors[index];
    }
    chain.reverse();
    chain
}
