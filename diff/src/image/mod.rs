//! Compares images pixel by pixel, after lining up their rows.

mod align;
mod colour;
mod colour_space;
mod content;
mod crop_picture;
mod decode;
mod diff_picture;
mod geometry;
mod marks;
mod motion;
mod oklab;
mod perceive;
mod pixels;
mod regions;
mod row_pool;
mod rows;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use align::Alignment;
pub use colour_space::ColourChange;
pub use decode::ImageError;
pub use geometry::{Move, Region, Shift, Size};
use motion::Motion;
pub use pixels::Image;
pub use row_pool::RowPool;
use rows::{Row, RowComparer};

/// How two images differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImageDiff {
    /// The base's size.
    pub base_size: Size,
    /// How what its samples mean changed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub colour: Option<ColourChange>,
    /// Pixels that changed, with those that only one side has.
    pub differing_pixels: u64,
    /// The head's size.
    pub head_size: Size,
    /// Content that moved sideways, or in only some columns. Its pixels count as differing only if they changed too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// At most 12 rectangles of the head that hold every changed and inserted pixel.
    pub regions: Vec<Region>,
    /// Rows that were inserted or removed.
    pub shifts: Vec<Shift>,
}

impl ImageDiff {
    /// Whether the two are the same picture.
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.differing_pixels == 0 && self.moves.is_empty() && self.colour.is_none()
    }
}

/// An edition of the rules by which images are compared. What a released one gives never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// A threshold is a YIQ distance, and a mask below a shift hides its place on each side.
    First,
    /// A threshold is an OKLab distance, and a mask hides its place in the base. It sees colour spaces and moves.
    Second,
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
    sight: Sight,
}

/// Compares two images outside `masks`: exactly, or with a `threshold` from 0 to 1 as the eye would,
/// overlooking anti-aliasing. A change of size is never overlooked.
pub fn compare_images<'a>(
    base: &'a Image,
    head: &'a Image,
    masks: &'a [Region],
    threshold: Option<f64>,
) -> ImageComparison<'a> {
    compare_images_with(base, head, masks, threshold, Sight::First)
}

/// As [`compare_images`], by the given edition.
pub fn compare_images_with<'a>(
    base: &'a Image,
    head: &'a Image,
    masks: &'a [Region],
    threshold: Option<f64>,
    sight: Sight,
) -> ImageComparison<'a> {
    // Rows that differ imperceptibly have other hashes, so they could only mislead the alignment.
    let Alignment { base_rows, shifts } = if threshold.is_some() && base.height == head.height {
        Alignment::in_place(head.height)
    } else {
        align::align(base, head, masks)
    };

    let compare_rows = |moves: &[Move]| {
        let mut comparer = RowComparer {
            base,
            head,
            masks,
            threshold,
            sight,
            moves,
            hidden_pixels: vec![0; masks.len()],
        };
        let rows: Vec<Row> = (0..)
            .zip(&base_rows)
            .map(|(y, base_y)| comparer.compare(y, *base_y))
            .collect();
        (rows, comparer.hidden_pixels)
    };
    let (mut rows, mut hidden_pixels) = compare_rows(&[]);
    let mut moves = Vec::new();
    if sight == Sight::Second && threshold.is_none() {
        moves = Motion {
            base,
            head,
            rows: &rows,
        }
        .find();
    }
    if !moves.is_empty() {
        (rows, hidden_pixels) = compare_rows(&moves);
    }

    let marked_pixels: u64 = rows.iter().map(Row::differing_pixels).sum();
    let removals = shifts.iter().filter(|shift| shift.is_removal());
    let removed_rows: u64 = removals.map(|shift| shift.rows.unsigned_abs()).sum();
    let diff = ImageDiff {
        base_size: base.size(),
        differing_pixels: marked_pixels + removed_rows * u64::from(base.width),
        colour: match sight {
            Sight::First => None,
            Sight::Second => base.space.change_to(&head.space),
        },
        head_size: head.size(),
        moves: joined(moves),
        regions: regions::group(&rows, base.width.max(head.width)),
        shifts,
    };
    ImageComparison {
        diff,
        hidden_pixels,
        sight,
        base,
        head,
        masks,
        rows,
    }
}

/// One move for each distance, without what only stayed in its place.
fn joined(moves: Vec<Move>) -> Vec<Move> {
    let mut joined: Vec<Move> = Vec::new();
    for moved in moves
        .into_iter()
        .filter(|moved| moved.dx != 0 || moved.dy != 0)
    {
        match joined
            .iter_mut()
            .find(|known| (known.dx, known.dy) == (moved.dx, moved.dy))
        {
            Some(known) => known.area = known.area.union(moved.area),
            None => joined.push(moved),
        }
    }
    joined
}
