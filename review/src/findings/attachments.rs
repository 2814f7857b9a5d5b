//! What failed tests left behind, and which of it shows the failure.

use std::cell::LazyCell;

use exhibit_capture::{CaseStatus, Kind, Original};
use exhibit_evidence::text::file_name;
use foldhash::HashMap;

use super::check::Check;
use super::model::{BlobRef, CaseAttachment, CaseFinding};
use super::pairing::PairedCases;
use crate::outline::Phrase;
use crate::sides::Side;

const MAX_ATTACHMENTS: usize = 24;

/// The attachments of each test that failed at the head, by its position among the pairs. The last attempt's come first.
pub(super) fn of_failures(
    check: &Check,
    paired: &PairedCases,
) -> HashMap<usize, Vec<CaseAttachment>> {
    let mut by_pair = HashMap::<usize, Vec<CaseAttachment>>::default();
    for (run, positions) in check.runs.head.iter().zip(&paired.positions.head) {
        let by_path = LazyCell::new(|| {
            HashMap::from_iter(
                run.originals
                    .iter()
                    .map(|original| (original.path.as_str(), original)),
            )
        });
        for original in &run.originals {
            let Some(position) = original.case.and_then(|case| positions[case]) else {
                continue;
            };
            let status = paired.pairs[position].status(Side::Head);
            if !matches!(status, Some(CaseStatus::Failed | CaseStatus::Flaky)) {
                continue;
            }
            let attached = |file: &Original| CaseAttachment {
                attempt: original.attempt,
                name: file
                    .name
                    .as_deref()
                    .unwrap_or(file_name(&file.path))
                    .to_owned(),
                original: BlobRef::new(run.id, file),
            };
            let attachments = by_pair.entry(position).or_default();
            // Playwright's report names the committed snapshot as the expected image, and its copy lies beside the actual one.
            if let Some(stem) = original.path.strip_suffix("-actual.png")
                && let Some(expected) = by_path.get(format!("{stem}-expected.png").as_str())
                && expected.case.is_none()
            {
                attachments.push(attached(expected));
            }
            attachments.push(attached(original));
        }
    }
    for attachments in by_pair.values_mut() {
        attachments
            .sort_by_key(|attachment| std::cmp::Reverse(attachment.attempt.unwrap_or(u32::MAX)));
        attachments.truncate(MAX_ATTACHMENTS);
    }
    by_pair
}

/// The images that show why a test failed: a screenshot, or those of a screenshot assertion.
#[derive(Clone, Copy, Debug)]
pub struct FailureImages<'a> {
    /// What the assertion wanted.
    pub expected: Option<&'a CaseAttachment>,
    /// What was on the screen.
    pub actual: &'a CaseAttachment,
    /// The runner's picture of where the two differ.
    pub diff: Option<&'a CaseAttachment>,
}

impl CaseFinding {
    /// Those of its last attempt that failed.
    #[doc(hidden)]
    pub fn failure_images(&self) -> Option<FailureImages<'_>> {
        let has_passed_since = self.head == Some(CaseStatus::Flaky);
        let mut images = Vec::new();
        for attachment in &self.attachments {
            let is_of_pass = has_passed_since && attachment.attempt.is_none();
            if Kind::of(&attachment.original.content_type) == Kind::Image && !is_of_pass {
                images.push(attachment);
            }
        }
        let attempt = images.first()?.attempt;
        images.retain(|image| image.attempt == attempt);

        let named = |name: String| images.iter().copied().find(|image| image.stem() == name);
        for actual in &images {
            let Some(subject) = actual.stem().strip_suffix("actual") else {
                continue;
            };
            let expected = named(format!("{subject}expected"));
            let diff = named(format!("{subject}diff"));
            if expected.is_some() || diff.is_some() {
                return Some(FailureImages {
                    expected,
                    actual,
                    diff,
                });
            }
        }
        let is_runners_own = |image: &&&CaseAttachment| {
            image.stem() == "screenshot" || image.stem().starts_with("test-failed")
        };
        Some(FailureImages {
            expected: None,
            actual: images.iter().find(is_runners_own).or(images.last())?,
            diff: None,
        })
    }
}

impl<'a> FailureImages<'a> {
    /// In the order to look at them, each with its caption.
    pub fn captioned(self) -> Vec<(Phrase, &'a CaseAttachment)> {
        if self.expected.is_none() && self.diff.is_none() {
            return vec![(Phrase::AtFailure, self.actual)];
        }
        let mut images = Vec::from_iter(self.expected.map(|image| (Phrase::Expected, image)));
        images.push((Phrase::Actual, self.actual));
        images.extend(self.diff.map(|image| (Phrase::Difference, image)));
        images
    }
}

impl CaseAttachment {
    fn stem(&self) -> &str {
        let name = file_name(&self.name);
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }
}
