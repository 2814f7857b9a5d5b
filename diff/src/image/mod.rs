//! Compares images pixel by pixel, after lining up their rows.

mod align;
mod colour;
mod crop_picture;
mod decode;
mod diff_picture;
mod geometry;
mod perceive;
mod pixels;
mod regions;
mod rows;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use align::Alignment;
pub use decode::ImageError;
pub use geometry::{Region, Shift, Size};
pub use pixels::Image;
use rows::{Row, RowComparer};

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

/// Compares two images outside `masks`: exactly, or with a `threshold` from 0 to 1 as the eye would,
/// overlooking anti-aliasing. A change of size is never overlooked.
pub fn compare_images<'a>(
    base: &'a Image,
    head: &'a Image,
    masks: &'a [Region],
    threshold: Option<f64>,
) -> ImageComparison<'a> {
    // Rows that differ imperceptibly have other hashes, so they could only mislead the alignment.
    let Alignment { base_rows, shifts } = if threshold.is_some() && base.height == head.height {
        Alignment::in_place(head.height)
    } else {
        align::align(base, head, masks)
    };

    let mut comparer = RowComparer {
        base,
        head,
        masks,
        threshold,
        hidden_pixels: vec![0; masks.len()],
    };
    let mut rows = Vec::with_capacity(base_rows.len());
    for (y, base_y) in (0..).zip(base_rows) {
        rows.push(comparer.compare(y, base_y));
    }

    let marked_pixels: u64 = rows.iter().map(Row::differing_pixels).sum();
    let removals = shifts.iter().filter(|shift| shift.is_removal());
    let removed_rows: u64 = removals.map(|shift| shift.rows.unsigned_abs()).sum();
    let diff = ImageDiff {
        base_size: base.size(),
        differing_pixels: marked_pixels + removed_rows * u64::from(base.width),
        head_size: head.size(),
        regions: regions::group(&rows, base.width.max(head.width)),
        shifts,
    };
    ImageComparison {
        diff,
        hidden_pixels: comparer.hidden_pixels,
        base,
        head,
        masks,
        rows,
    }
}
