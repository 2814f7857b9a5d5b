//! The unsteady regions of an image.

use crate::{Image, Region, Sight, compare_images_with};

const PADDING_COLUMNS: u32 = 8;
const PADDING_ROWS: u32 = 4;
/// Noise that covers more than one in so many pixels excuses nothing.
const MAX_AREA_DIVISOR: u64 = 5;
/// A region that is taller holds no line of text.
const MAX_TEXT_ROWS: u32 = 64;
/// No word is so many times as wide as it is tall.
const MAX_WORD_ASPECT: u32 = 20;

/// Where other runs differed from a base.
pub struct UnsteadyRegions<'a> {
    base: &'a Image,
    regions: Vec<Region>,
}

impl<'a> UnsteadyRegions<'a> {
    /// Knows nothing of `base` yet.
    pub fn new(base: &'a Image) -> Self {
        Self {
            base,
            regions: Vec::new(),
        }
    }

    /// Learns from the same image of another run. One that is laid out in another way teaches nothing.
    pub fn learn(&mut self, variant: &Image, masks: &[Region], threshold: Option<f64>) {
        if variant.size() != self.base.size() {
            return;
        }
        let diff = compare_images_with(self.base, variant, masks, threshold, Sight::Second).diff;
        if !diff.shifts.is_empty() {
            return;
        }
        for region in diff
            .regions
            .into_iter()
            .chain(diff.moves.iter().map(|moved| moved.area))
        {
            let mut region = self.padded(region);
            while let Some(position) = self
                .regions
                .iter()
                .position(|known| known.overlaps(&region))
            {
                region = region.union(self.regions.swap_remove(position));
            }
            self.regions.push(region);
        }
    }

    /// The regions in which `head` may differ. One in which it has lost all that it showed is not among them.
    pub fn excusable_in(&self, head: &Image) -> Vec<Region> {
        let size = self.base.size();
        let area: u64 = self.regions.iter().map(Region::area).sum();
        if area * MAX_AREA_DIVISOR > u64::from(size.width) * u64::from(size.height) {
            return Vec::new();
        }
        let mut regions = self.regions.clone();
        regions.retain(|region| !head.is_plain_in(*region) || self.base.is_plain_in(*region));
        regions.sort_by_key(|region| (region.y, region.x));
        regions
    }

    /// Two runs a second apart show only a clock's last digit, so a region takes in its whole word.
    fn padded(&self, region: Region) -> Region {
        let size = self.base.size();
        let left = region.x - self.reach(region, (0..region.x).rev());
        let right = region.right() + self.reach(region, region.right()..size.width);
        let top = region.y.saturating_sub(PADDING_ROWS);
        let bottom = (region.bottom() + PADDING_ROWS).min(size.height);
        Region {
            x: left,
            y: top,
            width: right - left,
            height: bottom - top,
        }
    }

    /// How many of the `columns` beside `region` belong to its word, with padding that stops at the next word.
    fn reach(&self, region: Region, columns: impl Iterator<Item = u32>) -> u32 {
        let most =
            (region.height.min(MAX_TEXT_ROWS) * MAX_WORD_ASPECT).max(PADDING_COLUMNS) as usize;
        let mut has_ink = Vec::new();
        for x in columns.take(most) {
            // With a row above and below, an upright stroke is not taken for a blank.
            let column = Region {
                x,
                y: region.y.saturating_sub(1),
                width: 1,
                height: region.height + 2,
            };
            has_ink.push(!self.base.is_plain_in(column));
        }
        let plain_padding = PADDING_COLUMNS.min(has_ink.len() as u32);
        if region.height > MAX_TEXT_ROWS {
            return plain_padding;
        }

        let runs: Vec<&[bool]> = has_ink.chunk_by(|one, next| one == next).collect();
        let mut reach = 0;
        for (position, run) in runs.iter().enumerate() {
            let width = run.len() as u32;
            let is_last = position + 1 == runs.len();
            if !run[0] && (is_last || is_space(&runs, position, region.height)) {
                return reach + width.min(PADDING_COLUMNS);
            }
            reach += width;
        }
        // It lies on a picture, where nothing shows how far it goes.
        plain_padding
    }
}

/// Whether the blank run at `position` parts two words. In a fixed-width font, a colon or a point has much room around it.
fn is_space(runs: &[&[bool]], position: usize, text_rows: u32) -> bool {
    let text_rows = text_rows as usize;
    let neighbours = &runs[position.saturating_sub(1)..runs.len().min(position + 2)];
    let is_by_punctuation = neighbours
        .iter()
        .any(|run| run[0] && run.len() * 3 <= text_rows);
    let tenths = if is_by_punctuation { 6 } else { 4 };
    runs[position].len() >= (text_rows * tenths / 10).max(3)
}
