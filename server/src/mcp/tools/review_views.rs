//! The results of `review_changes`, but for the packet.

use exhibit_capture::Kind;
use exhibit_cas::{Digest, Id};
use exhibit_review::{AnnotationContent, Authored, KnowledgeRef, Sides, Verification};
use exhibit_service::ResolvedFrom;
use exhibit_service::operations::{
    Annotated, DiffPage, Exported, Matches, OriginalFacts, Picture, PreparedComment,
    ReviewApprovals, ReviewDetails, ReviewHeading, ReviewList, ReviewVerdict,
};
use serde::Serialize;
use serde_json::Value;

use super::download::PictureView;
use crate::mcp::brief::{Brief, fit, fit_briefly, json_bytes};
use crate::mcp::reply::Reply;
use crate::mcp::window::Window;

/// What `get` may take, with its annotations.
const DETAILS_BYTES: usize = 9400;

/// A result that says how far its subject has got.
#[derive(Serialize)]
struct InState<T> {
    state: &'static str,
    #[serde(flatten)]
    rest: T,
}

/// The verdict, with the first gaps and sources.
#[derive(Serialize)]
struct Overview<'a> {
    #[serde(flatten)]
    heading: &'a ReviewHeading,
    gaps: Vec<Brief>,
    sources: Vec<Brief>,
    more: Option<&'static str>,
}

impl<'a> Overview<'a> {
    fn of(verdict: &'a ReviewVerdict) -> Self {
        let gaps = fit_briefly(&verdict.findings.gaps, 250, 1500);
        let sources = fit_briefly(&verdict.sources(), 100, 2500);
        let is_cut = gaps.is_cut || sources.is_cut;
        Self {
            heading: &verdict.heading,
            gaps: gaps.items,
            sources: sources.items,
            more: is_cut.then_some("these lists are cut; review_packet has every gap, and names each finding's sources"),
        }
    }
}

pub(super) fn list(list: &ReviewList, window: Window) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Reviews {
        reviews: Vec<Brief>,
        next_offset: Option<usize>,
    }

    let page = window.fill(list.reviews.iter().map(|review| Brief::of(review, 200)));
    Reply::untrusted(Reviews {
        reviews: page.items,
        next_offset: page.next_offset,
    })
}

pub(super) fn published(verdict: &ReviewVerdict) -> Reply {
    Reply::untrusted(InState {
        state: "published",
        rest: Overview::of(verdict),
    })
}

pub(super) fn prepared(verdict: &ReviewVerdict) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Walkthrough<'a> {
        #[serde(flatten)]
        overview: Overview<'a>,
        suggested_media: Vec<Brief>,
    }
    #[derive(Serialize)]
    struct Suggestion<'a> {
        key: &'a str,
        caption: String,
    }

    let mut suggestions = Vec::new();
    for file in &verdict.findings.files {
        if file.kind == Kind::Image && file.uncompared.is_none() && file.head.is_some() {
            suggestions.push(Suggestion {
                key: &file.key,
                caption: format!("{}: {}", file.name, file.describe()),
            });
        }
    }
    let rest = Walkthrough {
        overview: Overview::of(verdict),
        suggested_media: fit_briefly(&suggestions, 160, 3000).items,
    };
    Reply::untrusted(InState {
        state: "prepared",
        rest,
    })
}

pub(super) fn details(details: &ReviewDetails, mut window: Window) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Details<'a> {
        #[serde(flatten)]
        overview: Overview<'a>,
        #[serde(flatten)]
        declared: Brief,
        annotations: Vec<Note<'a>>,
        next_offset: Option<usize>,
        #[serde(flatten)]
        resolved: &'a ResolvedFrom,
    }
    #[derive(Serialize)]
    struct Declared<'a> {
        title: &'a str,
        repository: &'a str,
        authored: &'a Authored,
        scope: &'a str,
        knowledge: &'a Sides<Option<KnowledgeRef>>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Note<'a> {
        annotation_id: Id,
        content: &'a AnnotationContent,
        key: Option<&'a str>,
    }

    let selection = details.verdict.review.selection();
    let declared = Declared {
        title: &selection.title,
        repository: &selection.repository,
        authored: &selection.authored,
        scope: &selection.scope.label,
        knowledge: &selection.knowledge,
    };
    let mut view = Details {
        overview: Overview::of(&details.verdict),
        declared: Brief::of(&declared, 400),
        annotations: Vec::new(),
        next_offset: None,
        resolved: &details.resolved,
    };
    window.max_bytes = DETAILS_BYTES.saturating_sub(json_bytes(&view));
    let page = window.page_of(&details.annotations, |note| Note {
        annotation_id: note.id,
        content: &note.content,
        key: note.key.as_deref(),
    });
    view.annotations = page.items;
    view.next_offset = page.next_offset;
    Reply::untrusted(view)
}

pub(super) fn diff(page: DiffPage) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Diff {
        next_offset: Option<u64>,
        #[serde(flatten)]
        page: DiffPage,
    }

    Reply::untrusted(Diff {
        next_offset: page.text.next_offset,
        page,
    })
}

pub(super) fn picture(picture: &Picture, view: PictureView) -> Reply {
    #[derive(Serialize)]
    struct Image<'a> {
        #[serde(flatten)]
        facts: &'a OriginalFacts,
        verified: Verification,
        #[serde(flatten)]
        view: PictureView,
    }

    let image = Image {
        facts: &picture.facts,
        verified: Verification::Full,
        view,
    };
    Reply::untrusted(image).with_image(&picture.shown.file, &picture.shown.media_type)
}

pub(super) fn hits(review: &ReviewHeading, found: &Matches, window: Window) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Hits<'a> {
        hits: Vec<Hit<'a>>,
        next_offset: Option<usize>,
        #[serde(flatten)]
        resolved: &'a ResolvedFrom,
    }
    #[derive(Serialize)]
    struct Hit<'a> {
        #[serde(flatten)]
        found: Brief,
        open: FileArguments<'a>,
    }
    /// The call that reads on from a hit.
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct FileArguments<'a> {
        action: &'static str,
        id: Id,
        selection_hash: Digest,
        source_id: Id,
        blob_id: &'a str,
        text_offset: u64,
    }

    let page = window.fill(found.matches.iter().map(|found| Hit {
        found: Brief::of(found, 200),
        open: FileArguments {
            action: "file",
            id: review.id,
            selection_hash: review.selection_hash,
            source_id: found.source_id,
            blob_id: &found.blob_id,
            text_offset: found.hit.text_offset,
        },
    }));
    Reply::untrusted(Hits {
        hits: page.items,
        next_offset: page.next_offset,
        resolved: &found.resolved,
    })
}

pub(super) fn annotated(annotated: Annotated, ready: bool) -> Reply {
    #[derive(Serialize)]
    struct Note {
        #[serde(flatten)]
        annotated: Annotated,
        ready: bool,
    }

    Reply::new(InState {
        state: "annotated",
        rest: Note { annotated, ready },
    })
}

#[derive(Serialize)]
pub(super) struct Comment {
    #[serde(flatten)]
    comment: PreparedComment,
    shortened: Option<&'static str>,
}

impl Comment {
    pub(super) fn new(comment: PreparedComment, cut_to_chars: Option<usize>) -> Self {
        let note = "This is shortened to fit a reply. export_comment writes the whole comment.";
        Self {
            comment,
            shortened: cut_to_chars.and(Some(note)),
        }
    }
}

pub(super) fn exported(exported: Exported) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Bundle {
        id: Id,
        selection_hash: Digest,
        output_directory: String,
        receipt: Value,
        more: Option<String>,
        #[serde(flatten)]
        resolved: ResolvedFrom,
    }

    let mut receipt = exported.bundle.receipt;
    let mut more = None;
    if let Some(subjects) = receipt["subject"].as_array_mut() {
        let listed = fit(subjects.iter(), 8000).items.len();
        if listed < subjects.len() {
            more = Some(format!(
                "{} subjects are left out here; receipt.json has them all",
                subjects.len() - listed
            ));
            subjects.truncate(listed);
        }
    }
    let rest = Bundle {
        id: exported.id,
        selection_hash: exported.selection_hash,
        output_directory: exported.bundle.directory,
        receipt,
        more,
        resolved: exported.resolved,
    };
    Reply::new(InState {
        state: "exported",
        rest,
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ApprovalsView {
    approvals: Vec<Brief>,
    total: usize,
    next_offset: Option<usize>,
}

pub(super) fn approvals(opened: &ReviewApprovals, window: Window) -> Reply {
    let page = window.page_of(&opened.approvals, |standing| Brief::of(standing, 300));
    Reply::untrusted(ApprovalsView {
        approvals: page.items,
        total: opened.approvals.len(),
        next_offset: page.next_offset,
    })
}
