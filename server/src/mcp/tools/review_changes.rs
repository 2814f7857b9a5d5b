//! `review_changes`: its arguments, and which operation each action calls.

use std::path::PathBuf;

use exhibit_diff::Region;
use exhibit_review::{AnnotationContent, Verification};
use exhibit_service::operations::{
    Annotate, BundleOptions, Compare, Description, Export, ExportAndGates, GetApprovals, GetReview,
    ListReviews, PrepareComment, PublishSelection, ReadDiff, ReadPage, ReadPicture,
    RehearseSelection, ReviewDetails, SearchOriginals, Searched,
};
use exhibit_service::{Access, Failure, Operation, OriginalRef, Result, ReviewRef};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use strum::{EnumIter, IntoStaticStr};

use super::download::PictureView;
use super::{packet, review_views as views};
use crate::mcp::brief::json_bytes;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, parsed, required};
use crate::mcp::window::Window;

/// A comment that does not fit a result is cut by its own rules: first to this, then by a quarter at a time.
const FIRST_CUT_CHARS: usize = 8000;
const MIN_COMMENT_CHARS: usize = 1000;
const COMMENT_RESULT_BYTES: usize = 9700;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(in crate::mcp) struct ReviewChanges {
    #[schemars(with = "String")]
    action: ReviewAction,
    /// A review's id. For `compare`, a new UUID that makes the call safe to repeat.
    id: Option<String>,
    /// The review's selection hash, which every action on one review needs.
    selection_hash: Option<String>,
    /// A Git revision, or the ids of runs with commas between them.
    base: Option<String>,
    /// The head, named as `base` is.
    head: Option<String>,
    /// For `compare`: what to call the review.
    title: Option<String>,
    /// For `compare`: what the change is for, in Markdown.
    intent: Option<String>,
    /// For `compare`: what the change does, in Markdown.
    summary: Option<String>,
    /// A version-2 selection. get_guide has its fields.
    #[schemars(with = "Option<Map<String, Value>>")]
    selection: Option<Value>,
    /// Where to go on, from `nextOffset`.
    offset: Option<u64>,
    /// A finding's key.
    key: Option<String>,
    /// A publication of the review, as the packet gives it.
    source_id: Option<String>,
    /// An original of that publication, or `manifest`.
    blob_id: Option<String>,
    /// Where a text page starts, in UTF-16 units.
    text_offset: Option<u64>,
    /// Where a text page starts, as a line counting from 1.
    line: Option<u64>,
    /// Asks for a page of bytes, from here.
    byte_offset: Option<u64>,
    /// Asks for a page of bytes: 1 to 24,576, and 6,144 by default.
    max_bytes: Option<u64>,
    /// Crops an image to this, at full resolution.
    region: Option<Region>,
    /// A regular expression.
    pattern: Option<String>,
    /// An id of your own for the note, which makes the call safe to repeat.
    annotation_id: Option<String>,
    /// What the note says.
    content: Option<AnnotationContent>,
    /// Refuse unless the review is of this repository.
    repository: Option<String>,
    /// Refuse unless the review's head is this commit.
    head_commit: Option<String>,
    /// An absolute path that does not exist yet, outside the checkout.
    output_directory: Option<PathBuf>,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum ReviewAction {
    List,
    Compare,
    PrepareWalkthrough,
    Publish,
    Get,
    ReviewPacket,
    TextChanges,
    File,
    Search,
    Annotate,
    Approvals,
    PrepareComment,
    ExportComment,
}

impl Action for ReviewAction {
    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::List => (ListReviews::ACCESS, "the project's reviews, newest first"),
            Self::Compare => (
                Compare::ACCESS,
                "freezes `base` and `head` into a review, in one call",
            ),
            Self::PrepareWalkthrough => (
                RehearseSelection::ACCESS,
                "what `selection` would cover, its gaps and suggested media. Writes nothing",
            ),
            Self::Publish => (
                PublishSelection::ACCESS,
                "publishes `selection` as a review",
            ),
            Self::Get => (
                GetReview::ACCESS,
                "the summary, readiness, sources and annotations",
            ),
            Self::ReviewPacket => (
                GetReview::ACCESS,
                "gaps, then findings by importance, with previews. Read this first, to its end",
            ),
            Self::TextChanges => (
                ReadDiff::ACCESS,
                "pages of the unified diff of the finding `key`",
            ),
            Self::File => (
                ReadPage::ACCESS,
                "one verified page of the original `sourceId` and `blobId`, or the image, or a `region` of it",
            ),
            Self::Search => (
                SearchOriginals::ACCESS,
                "lines that match `pattern` in both sides' originals, each with the arguments that open it",
            ),
            Self::Approvals => (
                GetApprovals::ACCESS,
                "the findings that need a person's approval, and what was decided. Only a person decides",
            ),
            Self::Annotate => (
                Annotate::ACCESS,
                "adds the advisory note `content`, on the finding `key` if given",
            ),
            Self::PrepareComment => (
                PrepareComment::ACCESS,
                "the pull request comment and its media. Writes nothing",
            ),
            Self::ExportComment => (
                Export::ACCESS,
                "writes the bundle to `outputDirectory`, and returns its receipt",
            ),
        }
    }
}

impl Tool for ReviewChanges {
    const NAME: &str = "review_changes";
    const ABOUT: &str = "What changed in behaviour between a base and a head, by action. From `get` on, each takes the review's `id` and `selectionHash`.";

    fn offers() -> Offers {
        ReviewAction::offers()
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let offset = self.offset.unwrap_or(0);
        let window = Window::new(Some(offset.try_into().unwrap_or(u32::MAX)), None)?;
        match self.action {
            ReviewAction::List => {
                let list = session.call(ListReviews {
                    paging: window.paging(),
                })?;
                Ok(views::list(&list, window))
            }
            ReviewAction::Compare => self.compare(session),
            ReviewAction::PrepareWalkthrough => {
                let selection = self.selection_text()?;
                Ok(views::prepared(
                    &session.call(RehearseSelection { selection })?,
                ))
            }
            ReviewAction::Publish => {
                let request = PublishSelection {
                    selection: self.selection_text()?,
                    then: ExportAndGates::default(),
                };
                Ok(views::published(&session.call(request)?.reviewed.verdict))
            }
            ReviewAction::Get => Ok(views::details(&self.open(session)?, window)),
            ReviewAction::ReviewPacket => Ok(packet::page(&self.open(session)?, window.offset)),
            ReviewAction::Approvals => Ok(views::approvals(
                &session.call(GetApprovals {
                    review: self.review()?,
                })?,
                window,
            )),
            ReviewAction::TextChanges => {
                let request = ReadDiff {
                    review: self.review()?,
                    key: required(self.key, "key")?,
                    offset,
                };
                Ok(views::diff(session.call(request)?))
            }
            ReviewAction::File => self.file(session),
            ReviewAction::Search => self.search(session, window),
            ReviewAction::Annotate => self.annotate(session),
            ReviewAction::PrepareComment => self.prepare_comment(session),
            ReviewAction::ExportComment => {
                let request = Export {
                    approvers: None,
                    review: self.review()?,
                    directory: required(self.output_directory, "outputDirectory")?,
                    bundle: BundleOptions::default(),
                };
                Ok(views::exported(session.call(request)?))
            }
        }
    }
}

impl ReviewChanges {
    fn review(&self) -> Result<ReviewRef> {
        Ok(ReviewRef {
            id: required(self.id.clone(), "id")?,
            selection_hash: Some(required(self.selection_hash.clone(), "selectionHash")?),
            repository: self.repository.clone(),
            head_commit: self.head_commit.clone(),
        })
    }

    fn open(&self, session: &Session) -> Result<ReviewDetails> {
        session.call(GetReview {
            review: self.review()?,
        })
    }

    /// Some hosts send an object as a string of JSON, so the selection may come as either.
    fn selection_text(self) -> Result<Vec<u8>> {
        match required(self.selection, "selection")? {
            Value::String(text) => Ok(text.into_bytes()),
            object @ Value::Object(_) => Ok(object.to_string().into_bytes()),
            _ => Err(Failure::invalid("`selection` must be an object")),
        }
    }

    fn compare(self, session: &Session) -> Result<Reply> {
        let mut description = Description {
            title: self.title,
            intent: self.intent,
            summary: self.summary,
            ..Description::default()
        };
        if let Some(id) = &self.id {
            description.id = Some(parsed(id, "id")?);
        }
        let reviewed = session.call(Compare {
            base: required(self.base, "base")?.into(),
            head: required(self.head, "head")?.into(),
            description,
            ..Compare::default()
        })?;
        Ok(views::published(&reviewed.verdict))
    }

    fn file(self, session: &Session) -> Result<Reply> {
        let original = OriginalRef::InReview {
            review: self.review()?,
            source: required(self.source_id, "sourceId")?,
            name: required(self.blob_id, "blobId")?,
        };
        let asks_for_page = self.byte_offset.is_some()
            || self.max_bytes.is_some()
            || self.line.is_some()
            || self.text_offset.is_some_and(|offset| offset > 0);
        if !asks_for_page {
            let request = ReadPicture {
                original: original.clone(),
                region: self.region,
            };
            if let Some(picture) = session.call(request)? {
                let view = PictureView::of(session, &picture, original, self.region)?;
                return Ok(views::picture(&picture, view));
            }
        }
        if self.region.is_some() {
            return Err(Failure::invalid(
                "`region` is for an image that decodes, and takes no page arguments",
            ));
        }
        Ok(Reply::untrusted(session.call(ReadPage {
            original,
            byte_offset: self.byte_offset,
            max_bytes: self.max_bytes,
            text_offset: self.text_offset,
            line: self.line,
            verify: Verification::Full,
        })?))
    }

    fn search(self, session: &Session, window: Window) -> Result<Reply> {
        let details = self.open(session)?;
        let found = session.call(SearchOriginals {
            within: Searched::Review(self.review()?),
            pattern: required(self.pattern, "pattern")?,
            is_literal: false,
            ignore_case: false,
            paging: window.paging(),
        })?;
        Ok(views::hits(&details.verdict.heading, &found, window))
    }

    fn annotate(self, session: &Session) -> Result<Reply> {
        let is_ready = self.open(session)?.verdict.heading.ready;
        let annotated = session.call(Annotate {
            review: self.review()?,
            content: required(self.content, "content")?,
            key: self.key,
            request_id: self.annotation_id,
        })?;
        Ok(views::annotated(annotated, is_ready))
    }

    fn prepare_comment(self, session: &Session) -> Result<Reply> {
        let mut max_comment_chars = None;
        loop {
            let comment = session.call(PrepareComment {
                review: self.review()?,
                max_comment_chars,
            })?;
            let view = views::Comment::new(comment, max_comment_chars);
            let smaller = max_comment_chars.map_or(FIRST_CUT_CHARS, |chars| chars * 3 / 4);
            if json_bytes(&view) < COMMENT_RESULT_BYTES || smaller < MIN_COMMENT_CHARS {
                return Ok(Reply::untrusted(view));
            }
            max_comment_chars = Some(smaller);
        }
    }
}
