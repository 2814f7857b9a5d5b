//! `review_changes`.

use std::path::Path;
use std::sync::Arc;

use exhibit_capture::Kind;
use exhibit_cas::Id;
use exhibit_diff::Region;
use exhibit_export::ExportOptions;
use exhibit_review::{
    AnnotationContent, CompareOptions, Error, PageRequest, Review, Search, Subject,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::reply::{Reply, Window, fit, pruned, required};
use super::tools::{Access, Action, Call};
use super::{Server, evidence, packet};
use crate::failure::{Failure, Result};
use crate::views::{self, merged};

/// The comment in a reply is cut to this, by its own rules, so that the reply stays small.
const PREVIEW_CHARS: usize = 8000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ReviewChanges {
    action: String,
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
    selection: Option<String>,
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
    output_directory: Option<String>,
}

impl Call for ReviewChanges {
    const NAME: &str = "review_changes";
    const ABOUT: &str = "What changed in behaviour between a base and a head, by action. From `get` on, each takes the review's `id` and `selectionHash`.";
    const ACTIONS: &[Action] = &[
        ("list", Access::Read, "reviews, newest first"),
        (
            "compare",
            Access::Author,
            "freezes `base` and `head` into a review, in one call",
        ),
        (
            "prepare_walkthrough",
            Access::Read,
            "what `selection` would cover, its gaps and suggested media. Writes nothing",
        ),
        (
            "publish",
            Access::Author,
            "publishes `selection` as a review",
        ),
        (
            "get",
            Access::Read,
            "the summary, readiness, sources and annotations",
        ),
        (
            "review_packet",
            Access::Read,
            "gaps, then findings by importance, with previews. Read this first, to its end",
        ),
        (
            "text_changes",
            Access::Read,
            "pages of the unified diff of the finding `key`",
        ),
        (
            "file",
            Access::Read,
            "one verified page of the original `sourceId` and `blobId`, or the image, or a `region` of it",
        ),
        (
            "search",
            Access::Read,
            "lines that match `pattern` in both sides' originals, each with the arguments that open it",
        ),
        (
            "annotate",
            Access::Annotate,
            "adds the advisory note `content`, on the finding `key` if given",
        ),
        (
            "prepare_comment",
            Access::Read,
            "the pull request comment and its media. Writes nothing",
        ),
        (
            "export_comment",
            Access::Author,
            "writes the bundle to `outputDirectory`, and returns its receipt",
        ),
    ];

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let workspace = &server.workspace;
        let window = Window::new(
            Some(self.offset.unwrap_or(0).try_into().unwrap_or(u32::MAX)),
            None,
        )?;
        let selection = || required(self.selection.as_deref(), "selection").map(str::as_bytes);
        let published = |review: &Review| {
            Ok(Reply::untrusted(merged(
                packet::overview(review, &*workspace.findings(review)?),
                json!({"state": "published"}),
            )))
        };
        match self.action.as_str() {
            "list" => {
                let (reviews, next) = window.fill(
                    workspace
                        .reviews(window.offset, window.limit + 1)?
                        .iter()
                        .map(|review| pruned(json!(review), 200)),
                );
                Ok(Reply::untrusted(
                    json!({"reviews": reviews, "nextOffset": next}),
                ))
            }
            "compare" => {
                let mut options = CompareOptions::default();
                options.id = self
                    .id
                    .map(|id| {
                        id.parse()
                            .map_err(|error| Failure::invalid(format!("`id`: {error}")))
                    })
                    .transpose()?;
                (
                    options.title,
                    options.authored.intent,
                    options.authored.summary,
                ) = (
                    self.title,
                    self.intent.unwrap_or_default(),
                    self.summary.unwrap_or_default(),
                );
                let (base, head) = (required(self.base, "base")?, required(self.head, "head")?);
                published(&*workspace.compare(
                    workspace.recorded_side(&base)?,
                    workspace.recorded_side(&head)?,
                    &options,
                )?)
            }
            "publish" => published(&workspace.publish(selection()?)?),
            "prepare_walkthrough" => {
                let (review, findings) = workspace.rehearse(selection()?)?;
                let images = findings.files.iter().filter(|file| {
                    file.kind == Kind::Image && file.uncompared.is_none() && file.head.is_some()
                });
                let (media, _) = fit(
                    images.map(|file| {
                        pruned(json!({"key": file.key, "caption": format!("{}: {}", file.name, file.describe())}), 160)
                    }),
                    3000,
                );
                Ok(Reply::untrusted(merged(
                    packet::overview(&review, &findings),
                    json!({"state": "prepared", "suggestedMedia": media}),
                )))
            }
            _ => {
                let found =
                    workspace.resolve(required(self.id.as_deref(), "id")?, &[Subject::Review])?;
                let review = workspace.review(found.id)?;
                if required(self.selection_hash.as_deref(), "selectionHash")?
                    .parse()
                    .ok()
                    != Some(review.hash())
                {
                    return Err(Error::SelectionMismatch(found.id).into());
                }
                let Reply { json, images } = self.on_review(server, &review, window)?;
                Ok(Reply {
                    json: views::resolved(json, &found),
                    images,
                })
            }
        }
    }
}

impl ReviewChanges {
    fn on_review(self, server: &Server, review: &Review, window: Window) -> Result<Reply> {
        let workspace = &server.workspace;
        self.head_commit
            .iter()
            .try_for_each(|commit| review.expect_head(commit))?;
        if let Some(other) = self
            .repository
            .as_ref()
            .filter(|repository| **repository != review.selection().repository)
        {
            return Err(Error::Stale(format!(
                "the review is of the repository `{}`, not `{other}`",
                review.selection().repository
            ))
            .into());
        }
        Ok(Reply::untrusted(match self.action.as_str() {
            "get" => {
                let selection = review.selection();
                let about = json!({"title": selection.title, "repository": selection.repository, "authored": selection.authored, "scope": selection.scope.label, "knowledge": selection.knowledge});
                let json = merged(
                    packet::overview(review, &*workspace.findings(review)?),
                    pruned(about, 400),
                );
                let window = Window {
                    max_bytes: 9400_usize.saturating_sub(json.to_string().len()),
                    ..window
                };
                let (annotations, next) = window.of(
                    workspace.annotations(selection.id)?,
                    |note| json!({"annotationId": note.id, "content": note.content, "key": note.key}),
                );
                merged(
                    json,
                    json!({"annotations": annotations, "nextOffset": next}),
                )
            }
            "review_packet" => packet::page(review, &*workspace.findings(review)?, window.offset),
            "text_changes" => {
                let page = workspace.text_changes(
                    review,
                    required(self.key.as_deref(), "key")?,
                    self.offset.unwrap_or(0),
                )?;
                json!({"nextOffset": page.next_offset, "text": page})
            }
            "file" => return self.file(server, review),
            "search" => {
                let search =
                    Search::new(required(self.pattern.as_deref(), "pattern")?, false, false)?;
                let sources: Vec<_> = review
                    .publications()
                    .map(|(side, publication)| (Some(side), publication.clone()))
                    .collect();
                let (hits, next) = window.fill(workspace.search(&sources, &search, window.offset, window.limit + 1)?.iter().map(|found| {
                    let open = json!({"action": "file", "id": review.selection().id, "selectionHash": review.hash(), "sourceId": found.source_id, "blobId": found.blob_id, "textOffset": found.hit.text_offset});
                    merged(pruned(json!(found), 200), json!({"open": open}))
                }));
                json!({"hits": hits, "nextOffset": next})
            }
            "annotate" => {
                let id = self
                    .annotation_id
                    .as_deref()
                    .map_or_else(Id::random, views::request_id);
                let note =
                    workspace.annotate(review, id, required(self.content, "content")?, self.key)?;
                return Ok(json!({"state": "annotated", "annotationId": note.id, "annotation": note, "ready": workspace.findings(review)?.ready}).into());
            }
            "prepare_comment" => comment(server, review)?,
            _ => {
                return export(
                    server,
                    review,
                    required(self.output_directory.as_deref(), "outputDirectory")?.as_ref(),
                );
            }
        }))
    }

    fn file(self, server: &Server, review: &Review) -> Result<Reply> {
        let blob = review.blob(
            required(self.source_id.as_deref(), "sourceId")?,
            required(self.blob_id.as_deref(), "blobId")?,
        )?;
        let mut request = PageRequest::default();
        (
            request.byte_offset,
            request.max_bytes,
            request.text_offset,
            request.line,
        ) = (
            self.byte_offset,
            self.max_bytes,
            self.text_offset,
            self.line,
        );
        let asks_for_page = self
            .byte_offset
            .or(self.max_bytes)
            .or(self.line)
            .or(self.text_offset.filter(|offset| *offset > 0))
            .is_some();
        let is_picture = Kind::of(&blob.content_type) == Kind::Image && !asks_for_page;
        if let Some(Reply { json, images }) = is_picture
            .then(|| evidence::picture(server, &blob, self.region))
            .transpose()?
            .flatten()
        {
            let about = json!({"contentType": blob.content_type, "contentHash": blob.content_hash, "bytes": blob.bytes, "verified": "full"});
            return Ok(Reply {
                images,
                ..Reply::untrusted(merged(about, json))
            });
        }
        if self.region.is_some() {
            return Err(Failure::invalid(
                "`region` is for an image that decodes, and takes no page arguments",
            ));
        }
        Ok(Reply::untrusted(json!(
            server.workspace.page(&blob, &request)?
        )))
    }
}

fn comment(server: &Server, review: &Review) -> Result<Value> {
    let (workspace, mut options) = (&server.workspace, ExportOptions::default());
    let state = if workspace.findings(review)?.ready {
        "ready"
    } else {
        "incomplete"
    };
    loop {
        let comment = exhibit_export::comment(workspace, review, &options)?;
        let note = options
            .max_comment_chars
            .map(|_| "This is shortened to fit a reply. export_comment writes the whole comment.");
        let json = json!({"state": state, "markdown": comment.markdown, "media": comment.media, "shortened": note});
        let smaller = options
            .max_comment_chars
            .map_or(PREVIEW_CHARS, |chars| chars * 3 / 4);
        if json.to_string().len() < 9700 || smaller < 1000 {
            return Ok(json);
        }
        options.max_comment_chars = Some(smaller);
    }
}

fn export(server: &Server, review: &Review, directory: &Path) -> Result<Reply> {
    let is_plain = directory.is_absolute() && !directory.iter().any(|part| part == "..");
    let existing = directory
        .ancestors()
        .find_map(|part| part.canonicalize().ok())
        .filter(|_| is_plain);
    let (project, store) = (server.workspace.project()?, server.workspace.store());
    if existing.is_none_or(|existing| {
        existing.starts_with(project.root()) || existing.starts_with(store.path())
    }) {
        return Err(Failure::invalid(
            "`outputDirectory` must be an absolute path without `..`, outside the checkout and the store",
        ));
    }
    let mut receipt = exhibit_export::export(
        &server.workspace,
        review,
        directory,
        &ExportOptions::default(),
    )?
    .receipt;
    let subjects = receipt["subject"].as_array().cloned().unwrap_or_default();
    let (count, (listed, is_cut)) = (subjects.len(), fit(subjects, 8000));
    let more = is_cut.then(|| {
        format!(
            "{} subjects are left out here; receipt.json has them all",
            count - listed.len()
        )
    });
    receipt["subject"] = listed.into();
    let about = json!({"state": "exported", "id": review.selection().id, "selectionHash": review.hash(), "outputDirectory": directory.to_string_lossy()});
    Ok(merged(about, json!({"receipt": receipt, "more": more})).into())
}
