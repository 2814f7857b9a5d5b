//! What a caller may ask of a comparison.

use exhibit_capture::{ApplyOptions, Comparison, Config, Mask, Repeats, Rule, Secrets};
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
    /// More text to overlook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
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
    /// For a branch, whether its changed tests are cross-run, whatever its checks declare.
    #[serde(skip)]
    pub cross: Option<bool>,
    /// For a branch, how many times a check may run again to confirm a finding, whatever it declares.
    #[serde(skip)]
    pub confirm: Option<u32>,
    /// For a branch whose base lacks runs, among how many ancestors to look for some before running it.
    #[serde(skip)]
    pub base_fallback: u32,
    /// Only its secrets and patterns are used. A side that is already recorded must have kept them out.
    pub recording: exhibit_capture::Options,
}

impl CompareOptions {
    /// The same, without `secrets` in what its author wrote.
    pub(super) fn redacted(&self, secrets: &Secrets) -> Self {
        let mut options = self.clone();
        if let Some(title) = &mut options.title {
            secrets.redact(title);
        }
        secrets.redact(&mut options.authored.intent);
        secrets.redact(&mut options.authored.summary);
        secrets.redact(&mut options.scope.label);
        for exclusion in &mut options.scope.exclusions {
            secrets.redact(exclusion);
        }
        options
    }

    /// The project's settings for comparing, with these masks and this threshold.
    pub(crate) fn comparison(&self, config: &Config) -> Result<Comparison> {
        let mut comparison = config.compare.clone();
        comparison.masks.extend(self.masks.iter().cloned());
        comparison.rules.extend(self.rules.iter().cloned());
        comparison.threshold = self.threshold.or(comparison.threshold);
        comparison.validate().map_err(Error::Invalid)?;
        Ok(comparison)
    }
}

/// How to apply `checks` in a temporary copy, where `apply` was given for the head. Those that are `forced` reuse no run.
pub(super) fn in_copy(
    apply: &ApplyOptions,
    checks: Vec<String>,
    forced: Vec<String>,
) -> ApplyOptions {
    let mut options = apply.clone();
    options.only = checks;
    options.forced = forced;
    // These two name the head's plan and request.
    options.fingerprint = None;
    options.request_id = None;
    options
}
