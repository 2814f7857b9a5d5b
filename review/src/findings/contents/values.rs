//! Compares two JSON documents by their values.

use std::collections::BTreeSet;

use exhibit_diff::{JsonChange, LongValues, UnsteadyValues, compare_json_overlooking};

use super::{ContentComparer, ContentVerdict};
use crate::findings::model::FileFinding;
use crate::method::Method;
use crate::sides::Sides;

/// How many of its changes a file lists that is all noise.
const MAX_NOISY_CHANGES: usize = 100;

impl ContentComparer<'_> {
    /// `variants` pair the base with each of its other versions. It is `None` unless both `documents` are JSON with one meaning.
    pub(super) fn compare_values(
        &self,
        file: &mut FileFinding,
        documents: Sides<&str>,
        variants: &[Sides<&str>],
    ) -> Option<ContentVerdict> {
        let long_values = match self.method {
            Method::One => LongValues::Start,
            Method::Two => LongValues::Difference,
        };
        let mut unsteady = UnsteadyValues::default();
        for variant in variants {
            compare_json_overlooking(
                variant.base,
                variant.head,
                &self.noise,
                self.effort,
                long_values,
                &mut |change| {
                    unsteady.learn(change);
                    true
                },
            );
        }

        let mut noisy = Vec::new();
        let mut silencers = BTreeSet::new();
        let mut overlook = |change: &JsonChange| {
            if self
                .pointers
                .iter()
                .any(|pointer| change.is_of_value_at(pointer))
            {
                return true;
            }
            let Some(found) = unsteady.explain(change) else {
                return false;
            };
            silencers.extend(found);
            noisy.push(change.clone());
            true
        };
        let changes = compare_json_overlooking(
            documents.base,
            documents.head,
            &self.noise,
            self.effort,
            long_values,
            &mut overlook,
        )?;

        file.silencers = Vec::from_iter(silencers);
        if !changes.listed.is_empty() {
            file.json = Some(changes.listed);
            file.json_omitted = changes.omitted;
            return Some(ContentVerdict::Differs);
        }
        if noisy.is_empty() {
            return Some(ContentVerdict::Same);
        }
        file.noise = true;
        file.json_omitted = noisy.len().saturating_sub(MAX_NOISY_CHANGES) as u64;
        noisy.truncate(MAX_NOISY_CHANGES);
        file.json = Some(noisy);
        Some(ContentVerdict::Differs)
    }
}
