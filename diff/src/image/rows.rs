//! Finds the pixels in which a row of the head differs from its row of the base.

use std::ops::Range;

use super::geometry::Region;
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
        if self.base.planes(base_y, width) == self.head.planes(y, width) {
            return runs;
        }
        for x in 0..width {
            if !self.differs(x, y, base_y) {
                continue;
            }
            // A mask stays on what it covers when rows above it come or go.
            let covers = |mask: &Region| mask.contains(x, y) || mask.contains(x, base_y);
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

    fn differs(&self, x: u32, y: u32, base_y: u32) -> bool {
        if self.base.precise(x, base_y) == self.head.precise(x, y) {
            return false;
        }
        let Some(threshold) = self.threshold else {
            return true;
        };
        let base = Spot {
            image: self.base,
            x,
            y: base_y,
        };
        let head = Spot {
            image: self.head,
            x,
            y,
        };
        perceive::is_visible(base, head, threshold)
    }
}
