//! Pairs the two sides' knowledge pages by path.

use std::collections::BTreeMap;

use super::key::stable_key;
use super::model::{BlobRef, FileChange, PageFinding};
use crate::knowledge::PAGE_CONTENT_TYPE;
use crate::review::Review;
use crate::sides::Sides;

/// The pages that differ, in the order of their paths.
pub(super) fn compare(review: &Review) -> Vec<PageFinding> {
    let mut pages = BTreeMap::<&str, Sides<Option<BlobRef>>>::new();
    for (side, revision) in review.knowledge.each() {
        let Some(revision) = revision else {
            continue;
        };
        for page in &revision.manifest.pages {
            let blobs = pages.entry(&page.path).or_default();
            *blobs.get_mut(side) = Some(BlobRef {
                blob_id: page.path.clone(),
                bytes: page.bytes,
                content_hash: page.content_hash,
                content_type: PAGE_CONTENT_TYPE.into(),
                source_id: revision.manifest.id,
            });
        }
    }

    let mut findings = Vec::new();
    for (path, blobs) in pages {
        if let Some(change) = FileChange::between(&blobs) {
            findings.push(PageFinding {
                base: blobs.base,
                change,
                head: blobs.head,
                key: stable_key(&("knowledge", path)),
                path: path.into(),
            });
        }
    }
    findings
}
