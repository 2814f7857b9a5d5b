//! Finds the pixels in which a row of the head differs from its row of the base.

use std::ops::Range;

use super::Sight;
use super::geometry::{Move, Region};
use super::perceive::{self, Spot};
use super::pixels::Image;

/// A row of the head.
#[derive(Debug)]
pub(super) struct Row {
    /// The row of the base that it is, unless it was inserted.
    pub base_y: Option<u32>,
    /// Its runs of differing pixels.
    pub runs: Vec<Range<u32>>,
}

impl Row {
    /// The same row, with nothing differing if it was inserted.
    pub(super) fn if_paired(&self) -> Self {
        Self {
            base_y: self.base_y,
            runs: if self.base_y.is_some() {
                self.runs.clone()
            } else {
                Vec::new()
            },
        }
    }
    pub(super) fn differing_pixels(&self) -> u64 {
        self.runs
            .iter()
            .map(|run| u64::from(run.end - run.start))
            .sum()
    }
}

pub(super) struct RowComparer<'a> {
    pub base: &'a Image,
    pub head: &'a Image,
    pub masks: &'a [Region],
    pub threshold: Option<f64>,
    pub sight: Sight,
    /// The areas whose pixels are compared with where they came from.
    pub moves: &'a [Move],
    /// For each mask, how many differing pixels it has hidden so far.
    pub hidden_pixels: Vec<u64>,
}

impl RowComparer<'_> {
    /// Compares row `y` of the head with row `base_y` of the base. Without one, all of it differs.
    pub(super) fn compare(&mut self, y: u32, base_y: Option<u32>) -> Row {
        let Some(base_y) = base_y else {
            let whole_row = 0..self.head.width;
            return Row {
                base_y: None,
                runs: vec![whole_row],
            };
        };
        let common = self.base.width.min(self.head.width);
        let widest = self.base.width.max(self.head.width);
        let mut runs = self.differing_runs(y, base_y, common);
        if common < widest {
            runs.push(common..widest);
        }
        Row {
            base_y: Some(base_y),
            runs,
        }
    }

    fn differing_runs(&mut self, y: u32, base_y: u32, width: u32) -> Vec<Range<u32>> {
        let mut runs: Vec<Range<u32>> = Vec::new();
        let moves: Vec<&Move> = self
            .moves
            .iter()
            .filter(|moved| moved.area.crosses_row(y))
            .collect();
        if moves.is_empty() && self.base.planes(base_y, width) == self.head.planes(y, width) {
            return runs;
        }
        for x in 0..width {
            let moved = moves.iter().find(|moved| moved.area.contains(x, y));
            let (from_x, from_y) = self.source_of(x, y, base_y, moved.copied());
            if !self.differs(x, y, from_x, from_y) {
                continue;
            }
            // A mask stays on what it covers when that moves.
            let covers = |mask: &Region| {
                mask.contains(from_x, from_y) || (self.sight == Sight::First && mask.contains(x, y))
            };
            if let Some(mask) = self.masks.iter().position(covers) {
                self.hidden_pixels[mask] += 1;
                continue;
            }
            match runs.last_mut() {
                Some(run) if run.end == x => run.end += 1,
                _ => runs.push(x..x + 1),
            }
        }
        runs
    }

    /// The pixel of the base to compare with. In the room that a move left, what stayed as it was has not moved.
    fn source_of(&self, x: u32, y: u32, base_y: u32, moved: Option<&Move>) -> (u32, u32) {
        let Some(moved) = moved else {
            return (x, base_y);
        };
        let has_arrived = moved
            .arrival()
            .is_some_and(|arrival| arrival.contains(x, y));
        if !has_arrived && !self.differs(x, y, x, base_y) {
            return (x, base_y);
        }
        moved
            .source_of(x, y, self.base.size())
            .unwrap_or((x, base_y))
    }

    fn differs(&self, x: u32, y: u32, base_x: u32, base_y: u32) -> bool {
        if self.base.precise(base_x, base_y) == self.head.precise(x, y) {
            return false;
        }
        let Some(threshold) = self.threshold else {
            return true;
        };
        let base = Spot {
            image: self.base,
            x: base_x,
            y: base_y,
        };
        let head = Spot {
            image: self.head,
            x,
            y,
        };
        perceive::is_visible(base, head, threshold, self.sight)
    }
}
