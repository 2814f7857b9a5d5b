//! Names what is left of an image outside its masks. What a released hash gives never changes.

use std::io::BufWriter;

use blake3::Hasher;

use super::ImageComparison;
use super::colour_space::ColourSpace;
use super::geometry::Region;
use super::pixels::Image;
use crate::content::add_part;

/// BLAKE3 is several times faster on this much at once than on one row.
const HASHED_AT_ONCE_BYTES: usize = 128 << 10;

impl Image {
    /// The hash of its size and of its pixels outside `masks`.
    #[doc(hidden)]
    pub fn content(&self, masks: &[Region]) -> String {
        self.content_without(masks, |x, y| Some((x, y)))
    }

    /// `place_in_base` says where a pixel lies for the masks, unless it is new.
    fn content_without(
        &self,
        masks: &[Region],
        place_in_base: impl Fn(u32, u32) -> Option<(u32, u32)>,
    ) -> String {
        let masks: Vec<&Region> = masks.iter().filter(|mask| mask.area() > 0).collect();
        let is_masked = |x, y| {
            place_in_base(x, y).is_some_and(|(x, y)| masks.iter().any(|mask| mask.contains(x, y)))
        };

        let hasher = Hasher::new_derive_key("exhibit 2 image content");
        let mut hasher = BufWriter::with_capacity(HASHED_AT_ONCE_BYTES, hasher);
        if let Some(colour) = ColourSpace::Srgb.change_to(&self.space) {
            add_part(&mut hasher, colour.head.as_bytes());
        }
        for y in 0..self.height {
            let planes = self.planes(y, self.width);
            for plane in [planes.high, planes.low.unwrap_or_default()] {
                if masks.is_empty() {
                    add_part(&mut hasher, plane.as_flattened());
                    continue;
                }
                let mut row = plane.to_vec();
                for (_, pixel) in (0..).zip(&mut row).filter(|(x, _)| is_masked(*x, y)) {
                    *pixel = [0; 4];
                }
                add_part(&mut hasher, row.as_flattened());
            }
        }
        let hasher = hasher.into_inner().expect("a hasher takes any bytes");
        hasher.finalize().to_string()
    }
}

impl ImageComparison<'_> {
    /// The hashes of the base and of the head. A mask hides in the head what it hides in the base, wherever that went.
    #[doc(hidden)]
    pub fn contents(&self) -> [String; 2] {
        let place_in_base = |x, y| {
            let mut moves = self.diff.moves.iter();
            match moves.find(|moved| {
                moved
                    .arrival()
                    .is_some_and(|arrival| arrival.contains(x, y))
            }) {
                Some(moved) => moved.source_of(x, y, self.base.size()),
                None => Some((x, self.rows[y as usize].base_y?)),
            }
        };
        [
            self.base.content(self.masks),
            self.head.content_without(self.masks, place_in_base),
        ]
    }
}
