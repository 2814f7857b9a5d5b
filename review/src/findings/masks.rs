//! Counts what each of a selection's masks did.

use exhibit_capture::{Mask, NamePattern};

use super::model::{FileFinding, MaskUse};
use crate::Result;

/// The counts so far, in the order of the selection's masks.
pub(super) struct MaskTally {
    patterns: Vec<NamePattern>,
    uses: Vec<MaskUse>,
}

impl MaskTally {
    pub(super) fn new(masks: &[Mask]) -> Result<Self> {
        let mut patterns = Vec::new();
        let mut uses = Vec::new();
        for mask in masks {
            patterns.push(mask.glob.parse()?);
            uses.push(MaskUse {
                hidden_pixels: 0,
                images: 0,
                mask: mask.to_string(),
            });
        }
        Ok(Self { patterns, uses })
    }

    /// Counts an image, changed or not, for each mask that matches its `name`.
    pub(super) fn count_image(&mut self, name: &str) {
        for (mask, pattern) in self.uses.iter_mut().zip(&self.patterns) {
            if pattern.matches(name) {
                mask.images += 1;
            }
        }
    }

    pub(super) fn count_hidden_pixels(&mut self, file: &FileFinding) {
        for (mask, hidden) in self.uses.iter_mut().zip(&file.masked_pixels) {
            mask.hidden_pixels = mask.hidden_pixels.saturating_add(*hidden);
        }
    }

    pub(super) fn into_uses(self) -> Vec<MaskUse> {
        self.uses
    }
}
