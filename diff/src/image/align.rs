//! Finds which row of the base each row of the head is.
//!
//! A line diff of rows goes astray on pages, whose blank rows are all alike. So rows that are rare vote
//! for the distances that content moved, and the cheapest path through those few distances is taken.
//!
//! Hashes only choose which rows to pair. The pixels of each pair are compared afterwards, so a
//! collision cannot hide a change.

use std::cmp::Reverse;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::geometry::{Region, Shift};
use super::pixels::{Image, Pixel};

/// A row is hashed in this many blocks, so that an edited row is still more like itself than like another.
const BLOCKS: usize = 8;

/// Only so many of the distances with the most votes are tried.
const MAX_OFFSETS: usize = 24;

/// An edge that the base has many times votes for only so many of them, those nearest to it.
const MAX_NAMESAKES: usize = 16;

/// The extra votes of an edge that the base has once. They fall with the square of how often it has it.
const RARITY_VOTES: usize = 256;

/// A row that differs costs this and 1 for each block: never more than removing it and inserting another.
const ROW_COST: u32 = 8;
const SHIFT_COST: u32 = 4 * ROW_COST;

/// Images of one height that cost no more than this in place are not searched for shifts.
const NEGLIGIBLE_COST: u32 = 4 * SHIFT_COST;

const UNREACHED: u32 = u32::MAX;

pub(super) struct Alignment {
    /// For each row of the head, its row in the base, unless it was inserted.
    pub base_rows: Vec<Option<u32>>,
    pub shifts: Vec<Shift>,
}

impl Alignment {
    pub(super) fn in_place(height: u32) -> Self {
        Self {
            base_rows: (0..height).map(Some).collect(),
            shifts: Vec::new(),
        }
    }
}

pub(super) fn align(base: &Image, head: &Image, masks: &[Region]) -> Alignment {
    let width = base.width.min(head.width);
    let base_rows = signatures(base, width, masks);
    let head_rows = signatures(head, width, masks);
    if base.height != head.height {
        return Paths::search(&base_rows, &head_rows).cheapest();
    }

    let cost_in_place: u32 = base_rows
        .iter()
        .zip(&head_rows)
        .map(|(a, b)| a.cost(b))
        .sum();
    if cost_in_place > NEGLIGIBLE_COST {
        let paths = Paths::search(&base_rows, &head_rows);
        // Where the size held, shifts are believed only if they explain most of the difference.
        if paths.least_cost() * 2 <= cost_in_place {
            return paths.cheapest();
        }
    }
    Alignment::in_place(head.height)
}

/// What a row looks like.
struct Signature {
    hashes: [u64; BLOCKS],
    /// The blocks that a mask touches, which may be anything. Blanking them instead would make the
    /// masks of the two sides attract each other.
    masked: [bool; BLOCKS],
}

fn signatures(image: &Image, width: u32, masks: &[Region]) -> Vec<Signature> {
    (0..image.height)
        .map(|y| Signature::of_row(image, y, width, masks))
        .collect()
}

impl Signature {
    fn of_row(image: &Image, y: u32, width: u32, masks: &[Region]) -> Self {
        let block_width = width.div_ceil(BLOCKS as u32);
        let mut signature = Self {
            hashes: [0; BLOCKS],
            masked: [false; BLOCKS],
        };
        let planes = image.planes(y, width);
        signature.hash_in(planes.high, block_width);
        if let Some(low) = planes.low {
            signature.hash_in(low, block_width);
        }
        for mask in masks.iter().filter(|mask| mask.crosses_row(y)) {
            for (block, masked) in (0..).zip(&mut signature.masked) {
                let left = block * block_width;
                if mask.x < left + block_width && left < mask.right() {
                    *masked = true;
                }
            }
        }
        signature
    }

    fn hash_in(&mut self, plane: &[Pixel], block_width: u32) {
        let blocks = plane.chunks(block_width as usize);
        for (hash, block) in self.hashes.iter_mut().zip(blocks) {
            *hash = xxh3_64_with_seed(block.as_flattened(), *hash);
        }
    }

    /// What it costs to take the two for the same row.
    fn cost(&self, other: &Self) -> u32 {
        let differs = |&block: &usize| {
            self.hashes[block] != other.hashes[block] && !self.masked[block] && !other.masked[block]
        };
        match (0..BLOCKS).filter(differs).count() as u32 {
            0 => 0,
            blocks => ROW_COST + blocks,
        }
    }
}

/// Where two unlike rows meet. Only that says where anything is.
#[derive(PartialEq, Eq, Hash)]
struct Edge<'a> {
    above: &'a [u64; BLOCKS],
    below: &'a [u64; BLOCKS],
}

/// Each edge, after the number of the row above it.
fn edges(rows: &[Signature]) -> impl Iterator<Item = (i64, Edge<'_>)> {
    let pairs = rows.windows(2).map(|pair| Edge {
        above: &pair[0].hashes,
        below: &pair[1].hashes,
    });
    (0..)
        .zip(pairs)
        .filter(|(_, edge)| edge.above != edge.below)
}

/// The votes for each distance that rows may have moved down by.
fn count_votes(base: &[Signature], head: &[Signature]) -> HashMap<i64, usize> {
    let mut places_in_base: HashMap<Edge, Vec<i64>> = HashMap::default();
    for (y, edge) in edges(base) {
        places_in_base.entry(edge).or_default().push(y);
    }
    let mut votes = HashMap::default();
    for (y, edge) in edges(head) {
        let Some(places) = places_in_base.get(&edge) else {
            continue;
        };
        let weight = 1 + RARITY_VOTES / (places.len() * places.len());
        let nearest = places.partition_point(|&place| place < y);
        let first = nearest.saturating_sub(MAX_NAMESAKES / 2);
        for base_y in places[first..].iter().take(MAX_NAMESAKES) {
            *votes.entry(y - base_y).or_default() += weight;
        }
    }
    votes
}

/// The distances that are worth trying, in ascending order.
fn likely_offsets(base: &[Signature], head: &[Signature]) -> Vec<i64> {
    let mut ranked: Vec<_> = count_votes(base, head).into_iter().collect();
    ranked.sort_by_key(|&(offset, votes)| (Reverse(votes), offset.abs(), offset));
    ranked.truncate(MAX_OFFSETS);
    let mut offsets: Vec<i64> = ranked.into_iter().map(|(offset, _)| offset).collect();
    // Every path starts at the first of these and ends at the second.
    offsets.extend([0, growth(base, head)]);
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// How many more rows the head has.
fn growth(base: &[Signature], head: &[Signature]) -> i64 {
    head.len() as i64 - base.len() as i64
}

/// The cheapest way to reach each row of the head at each offset. An offset's index is its lane.
struct Paths<'a> {
    base: &'a [Signature],
    head: &'a [Signature],
    offsets: Vec<i64>,
    /// Row by row, one for each lane. The last row is the one below the image.
    arrivals: Vec<Arrival>,
}

#[derive(Clone, Copy)]
struct Arrival {
    cost: u32,
    from_lane: u8,
}

impl<'a> Paths<'a> {
    fn search(base: &'a [Signature], head: &'a [Signature]) -> Self {
        let offsets = likely_offsets(base, head);
        let lanes = offsets.len();
        let unreached = Arrival {
            cost: UNREACHED,
            from_lane: 0,
        };
        let mut paths = Self {
            base,
            head,
            offsets,
            arrivals: vec![unreached; (head.len() + 1) * lanes],
        };
        let first_lane = paths.lane_of(0);
        paths.arrivals[first_lane].cost = 0;
        for y in 0..=head.len() {
            // Removing rows lowers the offset without leaving `y`, so higher offsets go first.
            for lane in (0..lanes).rev() {
                paths.go_on_from(y, lane);
            }
        }
        paths
    }

    fn lane_of(&self, offset: i64) -> usize {
        self.offsets.partition_point(|&known| known < offset)
    }

    fn last_lane(&self) -> usize {
        self.lane_of(growth(self.base, self.head))
    }

    fn index(&self, y: usize, lane: usize) -> usize {
        y * self.offsets.len() + lane
    }

    /// Tries each step from row `y` in `lane`: to the next row, or by a shift to another lane.
    fn go_on_from(&mut self, y: usize, lane: usize) {
        let cost_so_far = self.arrivals[self.index(y, lane)].cost;
        let base_y = y as i64 - self.offsets[lane];
        if cost_so_far == UNREACHED || base_y > self.base.len() as i64 {
            return;
        }
        let from_lane = lane as u8;

        if let Some(base_row) = self.base.get(base_y as usize)
            && let Some(head_row) = self.head.get(y)
        {
            let cost = cost_so_far + base_row.cost(head_row);
            let index = self.index(y + 1, lane);
            if cost < self.arrivals[index].cost {
                self.arrivals[index] = Arrival { cost, from_lane };
            }
        }

        for next_lane in 0..self.offsets.len() {
            let rows = self.offsets[next_lane] - self.offsets[lane];
            let next_y = y + rows.max(0) as usize;
            if next_lane == lane || next_y > self.head.len() {
                continue;
            }
            let cost = cost_so_far + SHIFT_COST + ROW_COST * rows.unsigned_abs() as u32;
            let index = self.index(next_y, next_lane);
            // On a tie a shift wins, which puts it as low as it can go: a page grows at its end.
            if cost <= self.arrivals[index].cost {
                self.arrivals[index] = Arrival { cost, from_lane };
            }
        }
    }

    fn least_cost(&self) -> u32 {
        self.arrivals[self.index(self.head.len(), self.last_lane())].cost
    }

    /// Follows the cheapest path back from the bottom of the images.
    fn cheapest(&self) -> Alignment {
        let mut base_rows = vec![None; self.head.len()];
        let mut shifts = Vec::new();
        let mut y = self.head.len();
        let mut lane = self.last_lane();
        while y > 0 || self.offsets[lane] != 0 {
            let from_lane = usize::from(self.arrivals[self.index(y, lane)].from_lane);
            if from_lane == lane {
                y -= 1;
                base_rows[y] = Some((y as i64 - self.offsets[lane]) as u32);
            } else {
                let rows = self.offsets[lane] - self.offsets[from_lane];
                y -= rows.max(0) as usize;
                shifts.push(Shift { rows, y: y as u32 });
            }
            lane = from_lane;
        }
        shifts.reverse();
        Alignment { base_rows, shifts }
    }
}
