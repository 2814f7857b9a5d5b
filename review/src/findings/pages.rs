//! Pairs the two sides' knowledge pages by path.

use std::collections::BTreeMap;

use exhibit_cas::{Digest, Objects};
use exhibit_diff::{LineEndings, Noise, compare_text};
use exhibit_evidence::text;

use super::key::stable_key;
use super::model::{BlobRef, FileChange, PageFinding, TextChange};
use crate::Result;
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
                text: None,
            });
        }
    }
    findings
}

/// Says how the text of each of `pages` changed.
pub(super) fn add_diffs(pages: &mut [PageFinding], objects: &dyn Objects) -> Result<()> {
    for page in pages {
        let hashes =
            [&page.base, &page.head].map(|blob| blob.as_ref().map(|blob| blob.content_hash));
        let mut change = page_diff(objects, hashes)?;
        change.preview = text::clip(&change.preview, PREVIEW_BYTES).into_owned();
        page.text = Some(change);
    }
    Ok(())
}

const PREVIEW_BYTES: usize = 8192;

/// How one page became another, with all of the unified diff as its preview. A side that lacks it is empty.
pub fn page_diff(objects: &dyn Objects, hashes: [Option<Digest>; 2]) -> Result<TextChange> {
    let read = |hash: Option<Digest>| hash.map_or(Ok(Vec::new()), |hash| objects.read(&hash));
    let (base, head) = (read(hashes[0])?, read(hashes[1])?);
    let diff = compare_text(&base[..], &head[..], &Noise::default(), LineEndings::Exact)?;
    let mut unified = Vec::new();
    diff.write_unified(&base[..], &head[..], &mut unified)?;
    let (added, removed) = diff.totals();
    Ok(TextChange {
        added,
        removed,
        preview: String::from_utf8_lossy(&unified).into_owned(),
        ..TextChange::default()
    })
}
