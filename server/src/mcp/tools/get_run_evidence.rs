//! `get_run_evidence`.

use exhibit_capture::{Kind, MaskMatch, Original, Withheld, WithheldReason};
use exhibit_cas::{Digest, ErrorCode, Id};
use exhibit_diff::Region;
use exhibit_evidence::text::visible;
use exhibit_review::Manifest;
use exhibit_review::baseline::CheckpointStatus;
use exhibit_service::operations::{self, MAX_PICTURE_BYTES, OpenOriginal, OpenedRun, ReadPicture};
use exhibit_service::{Failure, Operation, ResolvedFrom, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::download::{Download, PictureView};
use super::run_views::{original_ref, original_view};
use crate::mcp::brief::{Brief, brief, fit};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool, given};
use crate::mcp::window::Window;

const MAX_TEXT_BYTES: usize = 64 * 1024;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetRunEvidence {
    /// A run or a publication.
    run_id: String,
    /// The original to read. None lists all.
    evidence_id: Option<String>,
    /// Include other originals than images.
    include_artifacts: Option<bool>,
    /// Give a path or link, not the content.
    download: Option<bool>,
    /// Add which elements each image masked.
    include_mask_matches: Option<bool>,
    /// Crop an image to this, at full resolution.
    region: Option<Region>,
    /// Up to 50; default 20.
    limit: Option<u32>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Serialize)]
struct EvidenceList<'a> {
    run_id: Id,
    evidence: Vec<Evidence>,
    total: usize,
    next_offset: Option<usize>,
    #[serde(flatten)]
    resolved: &'a ResolvedFrom,
}

#[derive(Serialize)]
struct Evidence {
    #[serde(flatten)]
    facts: Brief,
    #[serde(skip_serializing_if = "Option::is_none")]
    mask_matches: Option<MaskMatches>,
    /// How it stood against the baseline when its run was last checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<CheckpointStatus>,
}

#[derive(Serialize)]
struct WithheldFacts<'a> {
    evidence_id: &'a str,
    name: &'a str,
    withheld: bool,
    reason: WithheldReason,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum MaskMatches {
    Recorded {
        entries: Vec<MaskEntry>,
        #[serde(skip_serializing_if = "Option::is_none")]
        entries_omitted: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        more: Option<&'static str>,
    },
    NotRecorded,
    /// The image was withheld.
    Unavailable,
}

#[derive(Serialize)]
struct MaskEntry {
    #[serde(flatten)]
    found: MaskMatch,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    selector_modified: bool,
}

#[derive(Serialize)]
struct EvidenceWithContent<'a> {
    #[serde(flatten)]
    evidence: Evidence,
    content_hash: Digest,
    #[serde(flatten)]
    content: Content,
    #[serde(flatten)]
    resolved: &'a ResolvedFrom,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content {
    Picture(PictureView),
    Text { text: String },
    File(Download),
}

impl Tool for GetRunEvidence {
    const NAME: &str = "get_run_evidence";
    const ABOUT: &str = "Lists a run's images, and with include_artifacts its other originals, or reads one. Text up to 64 KiB comes back whole, and other files up to 32 MiB as a `device_path` or `download_url`.";
    // Otherwise Claude Code moves a result of 64 KiB of text to a file.
    const MAX_RESULT_CHARS: Option<usize> = Some(400_000);

    fn offers() -> Offers {
        Offers::One(OpenOriginal::ACCESS)
    }

    fn idle_arguments(&self) -> Vec<&'static str> {
        if self.evidence_id.is_none() {
            return given(&[
                ("region", self.region.is_some()),
                ("download", self.download.is_some()),
            ]);
        }
        given(&[
            ("limit", self.limit.is_some()),
            ("offset", self.offset.is_some()),
            (
                "region",
                self.region.is_some() && self.download == Some(true),
            ),
        ])
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, self.limit)?;
        let opened = session.call(operations::GetRun {
            id: self.run_id.clone(),
        })?;
        match &self.evidence_id {
            Some(id) => self.read(session, &opened, id),
            None => Ok(self.list(&opened, window)),
        }
    }
}

impl GetRunEvidence {
    fn is_included(&self, original: &Original) -> bool {
        self.include_artifacts == Some(true) || original.kind() == Kind::Image
    }

    fn list(&self, opened: &OpenedRun, window: Window) -> Reply {
        let run = opened.publication.manifest();
        let stored: Vec<&Original> = run
            .originals
            .iter()
            .filter(|original| self.is_included(original))
            .collect();
        let withheld = &run.privacy.withheld;
        let total = stored.len() + withheld.len();
        let page = window.page_of(0..total, |position| match stored.get(position) {
            Some(original) => self.describe(opened, original),
            None => self.describe_withheld(&withheld[position - stored.len()]),
        });
        Reply::untrusted(EvidenceList {
            run_id: run.id,
            evidence: page.items,
            total,
            next_offset: page.next_offset,
            resolved: &opened.resolved,
        })
    }

    fn read(&self, session: &Session, opened: &OpenedRun, id: &str) -> Result<Reply> {
        let run = opened.publication.manifest();
        let original = opened.publication.original(id)?;
        if !self.is_included(original) {
            let message = format!("`{}` is not an image", brief(id, 200));
            return Err(Failure::new(ErrorCode::IncludeArtifactsRequired, message));
        }
        let reference = original_ref(run, original);
        let reply_with = |content| {
            Reply::untrusted(EvidenceWithContent {
                evidence: self.describe(opened, original),
                content_hash: original.content_hash,
                content,
                resolved: &opened.resolved,
            })
        };

        if self.download != Some(true) {
            let request = ReadPicture {
                original: reference.clone(),
                region: self.region,
                max_bytes: MAX_PICTURE_BYTES,
            };
            if let Some(picture) = session.call(request)? {
                let view = PictureView::of(session, &picture, reference, self.region)?;
                return Ok(reply_with(Content::Picture(view))
                    .with_image(&picture.shown.file, &picture.shown.media_type));
            }
            if let Some(text) = short_text(session, run, original)? {
                return Ok(reply_with(Content::Text { text }));
            }
        }
        Ok(reply_with(Content::File(Download::of(session, reference)?)))
    }

    fn describe(&self, opened: &OpenedRun, original: &Original) -> Evidence {
        let mut checkpoints = opened
            .checkpoints
            .iter()
            .flat_map(|result| &result.checkpoints);
        let own =
            checkpoints.find(|checkpoint| checkpoint.blob_id.as_ref() == Some(&original.blob_id));
        let mut evidence = Evidence {
            facts: original_view(opened.publication.manifest(), original),
            checkpoint: own.map(|checkpoint| checkpoint.status),
            mask_matches: None,
        };
        if self.include_mask_matches == Some(true) && original.kind() == Kind::Image {
            evidence.mask_matches = Some(mask_matches(original));
        }
        evidence
    }

    fn describe_withheld(&self, item: &Withheld) -> Evidence {
        let facts = WithheldFacts {
            evidence_id: &item.blob_id,
            name: item.name.as_ref().unwrap_or(&item.path),
            withheld: true,
            reason: item.reason,
        };
        let mut evidence = Evidence {
            checkpoint: None,
            facts: Brief::of(&facts, 160),
            mask_matches: None,
        };
        if self.include_mask_matches == Some(true) {
            evidence.mask_matches = Some(MaskMatches::Unavailable);
        }
        evidence
    }
}

/// The original's text, if it is UTF-8 and short enough to go in a result.
fn short_text(session: &Session, run: &Manifest, original: &Original) -> Result<Option<String>> {
    if !matches!(original.kind(), Kind::Text | Kind::Json) || original.bytes > MAX_TEXT_BYTES as u64
    {
        return Ok(None);
    }
    let opened = session.call(OpenOriginal {
        original: original_ref(run, original),
        max_bytes: None,
    })?;
    Ok(String::from_utf8(opened.object.read_at(0, MAX_TEXT_BYTES)?).ok())
}

fn mask_matches(original: &Original) -> MaskMatches {
    let Some(matches) = &original.mask_matches else {
        return MaskMatches::NotRecorded;
    };
    let entries = fit(matches.iter().map(mask_entry), 4000);
    MaskMatches::Recorded {
        entries_omitted: entries
            .is_cut
            .then_some(matches.len() - entries.items.len()),
        more: entries.is_cut.then_some("the manifest has them all"),
        entries: entries.items,
    }
}

fn mask_entry(recorded: &MaskMatch) -> MaskEntry {
    let mut found = recorded.clone();
    found.selector = brief(&visible(&recorded.selector, false), 200);
    MaskEntry {
        selector_modified: found.selector != recorded.selector,
        found,
    }
}
