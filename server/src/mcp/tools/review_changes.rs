//! `review_changes`: its arguments, and which operation each action calls.

use std::path::PathBuf;

use exhibit_capture::Rule;
use exhibit_cas::{ErrorCode, Id};
use exhibit_diff::Region;
use exhibit_review::{AnnotationContent, Verification};
use exhibit_service::operations::{
    Annotate, BundleOptions, Compare, Description, Export, ExportAndGates, GetApprovals, GetReview,
    Job, ListReviews, MAX_PICTURE_BYTES, PrepareComment, PublishSelection, ReadDiff, ReadPage,
    ReadPicture, RehearseSelection, ReviewDetails, SearchOriginals, Searched,
};
use exhibit_service::{Failure, OriginalRef, Paging, Result, ReviewRef};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::download::PictureView;
use super::review_action::ReviewAction;
use super::{finding, packet, review_brief, review_job, review_views as views};
use crate::mcp::brief::json_bytes;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, parsed, required};
use crate::mcp::waiting::{MAX_WAIT_SECONDS, patience};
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
    /// A review. For `compare`, a new UUID that makes a retry safe.
    id: Option<String>,
    /// Refuse unless the review has this hash. A write needs it.
    selection_hash: Option<String>,
    /// A Git revision, or the ids of runs with commas between them.
    base: Option<String>,
    /// The head, named as `base` is.
    head: Option<String>,
    /// For `compare`: what to call the review.
    title: Option<String>,
    /// What the change is for, in Markdown.
    intent: Option<String>,
    /// For `compare`: what the change does, in Markdown.
    summary: Option<String>,
    /// Rectangles of images to overlook, each as `GLOB:X,Y,W,H`.
    #[schemars(with = "Option<Vec<String>>")]
    masks: Option<Vec<Value>>,
    /// Text to overlook: `timestamps`, `durations`, `uuids`, `addresses`, `ansi`, `NAME: REGEX` or a JSON Pointer.
    #[schemars(with = "Option<Vec<String>>")]
    rules: Option<Vec<Value>>,
    /// An id of your own. Repeating it finds the same work again.
    #[serde(rename = "request_id")]
    request_id: Option<String>,
    /// How long to wait: 50 by default and at most.
    #[serde(rename = "wait_seconds")]
    wait_seconds: Option<u32>,
    /// Let the work go on if this server ends.
    detach: Option<bool>,
    /// List only these kinds, in full.
    kinds: Option<Vec<String>>,
    /// A version-2 selection, as the `author` skill shows it.
    #[schemars(with = "Option<Map<String, Value>>")]
    selection: Option<Value>,
    /// From `nextOffset`.
    offset: Option<u64>,
    /// A finding's key.
    key: Option<String>,
    /// A publication of the review, as the packet gives it.
    source_id: Option<String>,
    /// An original of that publication, or `manifest`.
    blob_id: Option<String>,
    /// Where a text page starts, in UTF-16 units.
    text_offset: Option<u64>,
    /// The line, from 1, where a text page starts.
    line: Option<u64>,
    /// Asks for a page of bytes, from here.
    byte_offset: Option<u64>,
    /// Asks for a page of bytes: 1 to 24,576, and 6,144 by default.
    max_bytes: Option<u64>,
    /// Crops an image to this, at full resolution.
    region: Option<Region>,
    /// A regular expression.
    pattern: Option<String>,
    /// Your id for the note, to make a retry safe.
    annotation_id: Option<String>,
    /// What the note says.
    content: Option<AnnotationContent>,
    /// Refuse another repository's review.
    repository: Option<String>,
    /// Refuse a review of another head.
    head_commit: Option<String>,
    /// An absolute path that does not exist yet, outside the checkout.
    output_directory: Option<PathBuf>,
}

impl Tool for ReviewChanges {
    const NAME: &str = "review_changes";
    const ABOUT: &str = "What changed in behaviour between a base and a head, by action.";

    fn offers() -> Offers {
        ReviewAction::offers()
    }

    fn call(mut self, session: &Session) -> Result<Reply> {
        let offset = self.offset.unwrap_or(0);
        let window = Window::new(Some(offset.try_into().unwrap_or(u32::MAX)), None)?;
        match self.action {
            ReviewAction::Brief => {
                let review = self.review_or_newest(session)?;
                let kinds = self.kinds.unwrap_or_default();
                Ok(Reply::untrusted(review_brief::of(
                    session,
                    review,
                    &kinds,
                    window.offset,
                )?))
            }
            ReviewAction::Finding => finding::reply(
                session,
                self.review_or_newest(session)?,
                &required(self.key, "key")?,
            ),
            ReviewAction::Review => self.review_working_tree(session),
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
            ReviewAction::ExportComment => self.export(session),
        }
    }
}

impl ReviewChanges {
    fn review(&self) -> Result<ReviewRef> {
        Ok(ReviewRef {
            id: required(self.id.clone(), "id")?,
            selection_hash: self.selection_hash.clone(),
            repository: self.repository.clone(),
            head_commit: self.head_commit.clone(),
        })
    }

    fn review_to_write(&self) -> Result<ReviewRef> {
        let review = self.review()?;
        required(review.selection_hash.as_ref(), "selectionHash")?;
        Ok(review)
    }

    fn review_or_newest(&mut self, session: &Session) -> Result<ReviewRef> {
        if self.id.is_none() {
            let paging = Paging {
                offset: 0,
                limit: 1,
            };
            let Some(newest) = session.call(ListReviews { paging })?.reviews.pop() else {
                let message =
                    "this project has no review yet; the actions `review` and `compare` make one";
                return Err(Failure::new(ErrorCode::NotFound, message));
            };
            self.id = Some(newest.id.to_string());
        }
        self.review()
    }

    fn review_working_tree(self, session: &Session) -> Result<Reply> {
        let patience = patience(self.wait_seconds.or(Some(MAX_WAIT_SECONDS)))?;
        let request_id = self.request_id.unwrap_or_else(|| Id::random().short());
        let job = Job::Review {
            base: self.base,
            intent: self.intent,
        };
        review_job::review(
            session,
            request_id,
            job,
            self.detach == Some(true),
            patience,
        )
    }

    fn export(self, session: &Session) -> Result<Reply> {
        let request = Export {
            approvers: None,
            review: self.review_to_write()?,
            directory: required(self.output_directory, "outputDirectory")?,
            bundle: BundleOptions::default(),
        };
        Ok(views::exported(session.call(request)?))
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
            masks: each_parsed(self.masks, "masks", |text| parsed(text, "masks"))?,
            rules: each_parsed(self.rules, "rules", |text| Ok(rule_written_as(text)))?,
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
                max_bytes: MAX_PICTURE_BYTES,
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
            review: self.review_to_write()?,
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

/// Each of `values`, which may be a text or an object as a selection has it.
fn each_parsed<T: DeserializeOwned>(
    values: Option<Vec<Value>>,
    name: &str,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for value in values.unwrap_or_default() {
        all.push(match value {
            Value::String(text) => parse(&text)?,
            object => serde_json::from_value(object)
                .map_err(|error| Failure::invalid(format!("`{name}`: {error}")))?,
        });
    }
    Ok(all)
}

fn rule_written_as(text: &str) -> Rule {
    if text.starts_with('/') {
        return Rule::Pointer {
            pointer: text.to_owned(),
        };
    }
    match text.split_once(": ") {
        Some((name, pattern)) => Rule::Custom {
            name: name.to_owned(),
            pattern: pattern.to_owned(),
        },
        None => Rule::BuiltIn(text.to_owned()),
    }
}
