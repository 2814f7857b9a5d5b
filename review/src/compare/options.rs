//! What a caller may ask of a comparison.

use exhibit_capture::{Comparison, Config, Mask, Repeats};
use exhibit_cas::Id;
use serde::Serialize;

use crate::selection::{Authored, KnowledgeRef, Scope};
use crate::sides::Sides;
use crate::{Error, Result};

/// What to say of a comparison, and what it overlooks beyond `exhibit.toml`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The review's id, which makes the request safe to repeat.
    pub id: Option<Id>,
    /// What to call it.
    pub title: Option<String>,
    /// What its author says of the change.
    pub authored: Authored,
    /// What it covers. By default, its checks.
    pub scope: Scope,
    /// More rectangles of images to overlook.
    pub masks: Vec<Mask>,
    /// How far colours may differ, in place of the project's threshold.
    pub threshold: Option<f64>,
    /// Each side's knowledge revision.
    pub knowledge: Sides<Option<KnowledgeRef>>,
    /// Checks that are a gap on a side that lacks them.
    pub expected_checks: Vec<String>,
    /// What it means when a name comes twice, in any check of either side.
    #[serde(skip_serializing_if = "Repeats::is_separate")]
    pub repeats: Repeats,
    /// For a branch, whether the base's runs so far are set aside and its checks run again.
    #[serde(skip)]
    pub rerun_base: bool,
    /// How to record a side that is a file or directory. Only its secrets and patterns are used.
    pub recording: exhibit_capture::Options,
}

impl CompareOptions {
    /// The project's settings for comparing, with these masks and this threshold.
    pub(super) fn comparison(&self, config: &Config) -> Result<Comparison> {
        let mut comparison = config.compare.clone();
        comparison.masks.extend(self.masks.iter().cloned());
        comparison.threshold = self.threshold.or(comparison.threshold);
        comparison.validate().map_err(Error::Invalid)?;
        Ok(comparison)
    }
}
