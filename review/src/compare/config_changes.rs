//! What the head's `exhibit.toml` lets through that the base's did not.

use exhibit_capture::{Check, Config};
use exhibit_cas::{Digest, canonical};

use super::change::Change;
use crate::selection::{ConfigChange, ConfigChangeKind};

/// `base` is the true base's, which under a fallback is not that of `change`.
pub(super) fn of(change: &Change, base: &Config) -> Vec<ConfigChange> {
    let head = &change.configs.head;
    let mut changes = Vec::new();
    let mut add = |change, subject: String| changes.push(ConfigChange { change, subject });

    for (name, base_check) in &base.checks {
        let Some(head_check) = head.checks.get(name) else {
            add(ConfigChangeKind::CheckDropped, name.clone());
            continue;
        };
        if evidence_settings(head_check) != evidence_settings(base_check) {
            add(ConfigChangeKind::CheckChanged, name.clone());
        }
    }
    for mask in &head.compare.masks {
        if !base.compare.masks.contains(mask) {
            add(ConfigChangeKind::MaskAdded, mask.to_string());
        }
    }
    for rule in &head.compare.rules {
        if !base.compare.rules.contains(rule) {
            add(ConfigChangeKind::RuleAdded, rule.to_string());
        }
    }
    // The first that matches holds, so a new order, or one fewer, may let more through as well.
    if head.compare.metrics != base.compare.metrics {
        let tolerances: Vec<String> = head
            .compare
            .metrics
            .iter()
            .map(ToString::to_string)
            .collect();
        add(
            ConfigChangeKind::TolerancesChanged,
            format!("[{}]", tolerances.join(", ")),
        );
    }
    // Without a threshold images are compared exactly, so any threshold is higher than none.
    if let Some(threshold) = head.compare.threshold
        && base.compare.threshold.is_none_or(|was| threshold > was)
    {
        add(ConfigChangeKind::ThresholdRaised, threshold.to_string());
    }
    if change.has_base_config && head.source != base.source {
        add(ConfigChangeKind::SourceChanged, "source".into());
    }
    for quarantine in &head.quarantine {
        if !base.quarantine.contains(quarantine) {
            add(ConfigChangeKind::QuarantineAdded, quarantine.test.clone());
        }
    }
    if head.compare.excuse_flaky && !base.compare.excuse_flaky {
        add(ConfigChangeKind::FlakesExcused, "excuse_flaky".into());
    }
    changes
}

/// A digest of the settings that decide what a check runs and what is kept of it.
fn evidence_settings(check: &Check) -> Digest {
    canonical::digest(&(
        &check.command,
        &check.directory,
        &check.collect,
        &check.env,
        &check.withhold,
        check.repeats,
        &check.copy,
        &check.sizes,
    ))
}
