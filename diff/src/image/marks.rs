//! Names each change in an image by what it did, and not by where, so that one cause is seen across images.

use blake3::Hasher;

use super::ImageComparison;
use super::geometry::Region;
use super::pixels::Image;

const MARK_DIGITS: usize = 16;

impl ImageComparison<'_> {
    /// A short hash for each region, in their order, and then for each removal, move, and change of width or colour space.
    #[doc(hidden)]
    pub fn marks(&self) -> Vec<String> {
        let diff = &self.diff;
        let mut marks: Vec<String> = diff
            .regions
            .iter()
            .map(|region| self.mark_of_region(region))
            .collect();
        let mut inserted_above = 0;
        for shift in &diff.shifts {
            if shift.is_removal() {
                let first = (i64::from(shift.y) - inserted_above).max(0) as u32;
                marks.push(self.mark_of_removal(first, shift.rows.unsigned_abs() as u32));
            }
            inserted_above += shift.rows;
        }
        for moved in &diff.moves {
            let area = moved.area;
            marks.push(mark_of_words(&format!(
                "{} {} {} {}",
                moved.dx, moved.dy, area.width, area.height
            )));
        }
        if self.base.width != self.head.width {
            marks.push(mark_of_words(&format!(
                "{} {}",
                self.base.width, self.head.width
            )));
        }
        if let Some(colour) = &diff.colour {
            marks.push(mark_of_words(&format!("{} {}", colour.base, colour.head)));
        }
        marks
    }

    /// Only the differing pixels count, so what lies between them may be anything.
    fn mark_of_region(&self, region: &Region) -> String {
        let mut hasher = Hasher::new();
        let rows = (0..).zip(&self.rows).skip(region.y as usize);
        for (y, row) in rows.take(region.height as usize) {
            let mut bytes = Vec::new();
            for run in &row.runs {
                let (start, end) = (run.start.max(region.x), run.end.min(region.right()));
                if start >= end {
                    continue;
                }
                for number in [y - region.y, start - region.x, end - start] {
                    bytes.extend(number.to_le_bytes());
                }
                bytes.extend(samples(self.head, y, start, end));
                if let Some(base_y) = row.base_y {
                    bytes.extend(samples(self.base, base_y, start, end));
                }
            }
            hasher.update(&bytes);
        }
        short(&hasher)
    }

    fn mark_of_removal(&self, first_row: u32, rows: u32) -> String {
        let mut hasher = Hasher::new();
        for y in first_row..first_row.saturating_add(rows).min(self.base.height) {
            hasher.update(samples(self.base, y, 0, self.base.width));
        }
        short(&hasher)
    }
}

/// As much of a run as `image` has.
fn samples(image: &Image, y: u32, start: u32, end: u32) -> &[u8] {
    image
        .row(y, start.min(image.width)..end.min(image.width))
        .as_flattened()
}

fn mark_of_words(words: &str) -> String {
    short(Hasher::new().update(words.as_bytes()))
}

fn short(hasher: &Hasher) -> String {
    hasher.finalize().to_hex()[..MARK_DIGITS].to_owned()
}
