//! Keeps each distinct row of pixels once.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::pixels::{Pixel, SharedRow};

/// The rows of the images that were decoded with it. Two versions of a screenshot share most of theirs.
#[derive(Default)]
pub struct RowPool {
    by_hash: HashMap<u64, SharedRow>,
}

impl RowPool {
    pub(super) fn share(&mut self, pixels: &[Pixel]) -> SharedRow {
        let hash = xxh3_64(pixels.as_flattened());
        let known = self.by_hash.entry(hash).or_insert_with(|| pixels.into());
        if **known == *pixels {
            known.clone()
        } else {
            pixels.into()
        }
    }
}
