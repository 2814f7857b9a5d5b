//! Rectangles, sizes and shifts, in pixels.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    pub(crate) fn right(&self) -> u32 {
        self.x.saturating_add(self.width)
    }

    pub(crate) fn bottom(&self) -> u32 {
        self.y.saturating_add(self.height)
    }

    pub(crate) fn area(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(super) fn contains(&self, x: u32, y: u32) -> bool {
        (self.x..self.right()).contains(&x) && (self.y..self.bottom()).contains(&y)
    }

    /// Whether it holds any pixel of row `y`.
    pub(super) fn crosses_row(&self, y: u32) -> bool {
        self.contains(self.x, y)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.x < other.right()
            && other.x < self.right()
            && self.y < other.bottom()
            && other.y < self.bottom()
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let x = self.x.min(other.x);
        let y = self.y.min(other.y);
        Self {
            x,
            y,
            width: self.right().max(other.right()) - x,
            height: self.bottom().max(other.bottom()) - y,
        }
    }

    /// It with `margin` on each side, as far as there is room above and to the left.
    pub(super) fn grown(&self, margin: u32) -> Self {
        let x = self.x.saturating_sub(margin);
        let y = self.y.saturating_sub(margin);
        Self {
            x,
            y,
            width: self.right() + margin - x,
            height: self.bottom() + margin - y,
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

/// Content that moved sideways, or up or down in only some columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Move {
    /// The part of the head that has it, and the room that it left.
    pub area: Region,
    /// How far to the right or, if negative, to the left.
    pub dx: i64,
    /// How far down or, if negative, up.
    pub dy: i64,
}

impl Move {
    /// Where the head's pixel was in a base of this `size`, if it was in it.
    pub(super) fn source_of(&self, x: u32, y: u32, size: Size) -> Option<(u32, u32)> {
        let from_x = u32::try_from(i64::from(x) - self.dx).ok()?;
        let from_y = u32::try_from(i64::from(y) - self.dy).ok()?;
        (from_x < size.width && from_y < size.height).then_some((from_x, from_y))
    }

    /// Where its area was.
    pub(super) fn source(&self) -> Region {
        Region {
            x: (i64::from(self.area.x) - self.dx).max(0) as u32,
            y: (i64::from(self.area.y) - self.dy).max(0) as u32,
            ..self.area
        }
    }

    /// The part of its area that came from inside it, if there is one.
    pub(super) fn arrival(&self) -> Option<Region> {
        let remaining =
            |length: u32, distance: i64| u32::try_from(i64::from(length) - distance.abs()).ok();
        Some(Region {
            width: remaining(self.area.width, self.dx)?,
            height: remaining(self.area.height, self.dy)?,
            x: self.area.x + self.dx.max(0) as u32,
            y: self.area.y + self.dy.max(0) as u32,
        })
    }
}
/// Rows that moved all below them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shift {
    /// How many were inserted or, if negative, removed.
    pub rows: i64,
    /// Where, in the head.
    pub y: u32,
}

impl Shift {
    pub(super) fn is_removal(&self) -> bool {
        self.rows < 0
    }
}
