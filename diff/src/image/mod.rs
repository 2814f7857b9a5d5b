//! Compares images pixel by pixel, after lining up their rows.

mod align;
mod perceive;
mod pictures;
mod pixels;
mod regions;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use pixels::{Image, ImageError};

/// A rectangle, in pixels from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Region {
    pub height: u32,
    pub width: u32,
    pub x: u32,
    pub y: u32,
}

impl Region {
    fn right(&self) -> u32 {
        self.x.saturating_add(self.width)
    }

    fn bottom(&self) -> u32 {
        self.y.saturating_add(self.height)
    }

    fn contains(&self, x: u32, y: u32) -> bool {
        (self.x..self.right()).contains(&x) && (self.y..self.bottom()).contains(&y)
    }

    fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        Self {
            x,
            y,
            width: self.right().max(other.right()) - x,
            height: self.bottom().max(other.bottom()) - y,
        }
    }
}

/// An image's size in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Size {
    pub height: u32,
    pub width: u32,
}

/// Rows that moved all below them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shift {
    /// How many were inserted or, if negative, removed.
    pub rows: i64,
    /// Where, in the head.
    pub y: u32,
}

/// How two images differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImageDiff {
    /// The base's size.
    pub base_size: Size,
    /// Pixels that changed, with those that only one side has.
    pub differing_pixels: u64,
    /// The head's size.
    pub head_size: Size,
    /// At most 12 rectangles of the head that hold every changed and inserted pixel.
    pub regions: Vec<Region>,
    /// Rows that were inserted or removed.
    pub shifts: Vec<Shift>,
}

/// Two images, and which of their pixels differ.
#[derive(Debug)]
#[non_exhaustive]
pub struct ImageComparison<'a> {
    /// How they differ.
    pub diff: ImageDiff,
    /// For each mask, how many differing pixels it hid.
    pub hidden_pixels: Vec<u64>,
    base: &'a Image,
    head: &'a Image,
    masks: &'a [Region],
    rows: Vec<Row>,
}

/// A row of the head.
#[derive(Debug)]
struct Row {
    /// The row of the base that it is, unless it was inserted.
    base_y: Option<u32>,
    /// Its runs of differing pixels, as start and end.
    runs: Vec<(u32, u32)>,
}

/// Compares two images outside `masks`: exactly, or with a `threshold` from 0 to 1 as the eye would,
/// overlooking anti-aliasing. A change of size is never overlooked.
pub fn compare_images<'a>(
    base: &'a Image,
    head: &'a Image,
    masks: &'a [Region],
    threshold: Option<f64>,
) -> ImageComparison<'a> {
    let (common, widest) = (base.width.min(head.width), base.width.max(head.width));
    // Rows that differ imperceptibly have other hashes, so they could only mislead the alignment.
    let is_in_place = threshold.is_some() && base.height == head.height;
    let (base_rows, shifts) = if is_in_place {
        ((0..head.height).map(Some).collect(), Vec::new())
    } else {
        align::align(base, head, masks)
    };
    let mut hidden_pixels = vec![0; masks.len()];
    let mut compare_row = |y: u32, base_y: u32| {
        let mut runs: Vec<(u32, u32)> = Vec::new();
        let is_same = base.planes(base_y, common) == head.planes(y, common);
        for x in (0..if is_same { 0 } else { common })
            .filter(|x| base.precise(*x, base_y) != head.precise(*x, y))
        {
            if threshold.is_some_and(|threshold| {
                !perceive::is_visible((base, base_y), (head, y), x, threshold)
            }) {
                continue;
            }
            // A mask stays on what it covers when rows above it come or go.
            match (
                masks
                    .iter()
                    .position(|mask| mask.contains(x, y) || mask.contains(x, base_y)),
                runs.last_mut(),
            ) {
                (Some(mask), _) => hidden_pixels[mask] += 1,
                (None, Some((_, end))) if *end == x => *end += 1,
                _ => runs.push((x, x + 1)),
            }
        }
        runs.extend((common < widest).then_some((common, widest)));
        runs
    };
    let row = |(y, base_y): (u32, Option<u32>)| Row {
        base_y,
        runs: base_y.map_or_else(|| vec![(0, head.width)], |base_y| compare_row(y, base_y)),
    };
    let rows: Vec<Row> = (0..).zip(base_rows).map(row).collect();
    let marked: u64 = rows
        .iter()
        .flat_map(|row| &row.runs)
        .map(|(start, end)| u64::from(end - start))
        .sum();
    let removed_rows: u64 = shifts
        .iter()
        .map(|shift| shift.rows.min(0).unsigned_abs())
        .sum();
    let differing_pixels = marked + removed_rows * u64::from(base.width);
    let diff = ImageDiff {
        base_size: base.size(),
        differing_pixels,
        head_size: head.size(),
        regions: regions::group(&rows, widest),
        shifts,
    };
    ImageComparison {
        diff,
        hidden_pixels,
        base,
        head,
        masks,
        rows,
    }
}
