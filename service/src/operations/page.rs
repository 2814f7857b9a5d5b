//! What the live page needs beyond the other operations.

use std::io::{BufRead, BufReader, Read};

use exhibit_cas::{ErrorCode, Object, Objects};
use exhibit_export::{Heading, LivePage, image_at};
use exhibit_review::Search;
use schemars::JsonSchema;
use serde::Serialize;

use super::approve::approvals_of;
use crate::{Access, Call, Failure, Operation, OriginalRef, Result, ReviewRef, memory};

const MAX_HITS: usize = 200;
/// A diff is searched so much at a time.
const PIECE_BYTES: u64 = 4 << 20;

fn with_live_page<T>(
    call: &Call,
    review: &ReviewRef,
    render: impl FnOnce(LivePage) -> T,
) -> Result<T> {
    let workspace = call.workspace()?;
    let (review, _) = review.open(&workspace)?;
    Ok(render(LivePage {
        review: &review,
        findings: &*workspace.findings(&review)?,
        annotations: &workspace.annotations(review.selection().id)?,
        approvals: &approvals_of(&workspace, &review, None)?,
    }))
}

/// Gives a review's page, with the decisions and notes that there are now.
#[derive(JsonSchema)]
pub struct RenderPage {
    pub review: ReviewRef,
    /// Where the server's addresses start, from the page.
    pub root: String,
}

#[derive(Serialize, JsonSchema)]
pub struct RenderedPage {
    pub html: String,
}

impl Operation for RenderPage {
    const NAME: &str = "render_page";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = RenderedPage;

    fn perform(self, call: &Call) -> Result<RenderedPage> {
        let html = with_live_page(call, &self.review, |page| page.to_html(&self.root))?;
        Ok(RenderedPage { html })
    }
}

/// Gives the part of a review's page that a decision changes.
#[derive(JsonSchema)]
pub struct GetHeading {
    pub review: ReviewRef,
}

#[derive(Serialize, JsonSchema)]
pub struct PageHeading {
    #[schemars(with = "serde_json::Value")]
    heading: Heading,
}

impl Operation for GetHeading {
    const NAME: &str = "get_heading";
    const ACCESS: Access = Access::Read;
    type Reply = PageHeading;

    fn perform(self, call: &Call) -> Result<PageHeading> {
        let heading = with_live_page(call, &self.review, |page| page.heading())?;
        Ok(PageHeading { heading })
    }
}

/// Opens the image that a review's bundle would have at `path`, after hashing all of it.
#[derive(JsonSchema)]
pub struct OpenMedia {
    pub review: ReviewRef,
    pub path: String,
}

#[derive(Serialize, JsonSchema)]
pub struct OpenedMedia {
    #[serde(skip)]
    pub object: Object,
}

impl Operation for OpenMedia {
    const NAME: &str = "open_media";
    const ACCESS: Access = Access::Read;
    type Reply = OpenedMedia;

    fn perform(self, call: &Call) -> Result<OpenedMedia> {
        let workspace = call.workspace()?;
        let (review, _) = self.review.open(&workspace)?;
        let Some(digest) = image_at(&*workspace.findings(&review)?, &self.path) else {
            return Err(Failure::new(
                ErrorCode::NotFound,
                "the review has no such image",
            ));
        };
        let object = workspace.store().open(&digest)?;
        object.verify()?;
        Ok(OpenedMedia { object })
    }
}

/// Finds the first 200 lines of one text that hold `query`, in any case.
#[derive(JsonSchema)]
pub struct FindLines {
    pub text: LongText,
    pub query: String,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub enum LongText {
    Original(OriginalRef),
    /// The diff of the finding `key`.
    Diff {
        review: ReviewRef,
        key: String,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FoundLines {
    lines: Vec<FoundLine>,
    has_more: bool,
}

#[derive(Serialize, JsonSchema)]
struct FoundLine {
    line: u64,
    /// Where the match is, in the units of that text's pages.
    offset: u64,
    text: String,
}

impl Operation for FindLines {
    const NAME: &str = "find_lines";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = FoundLines;

    fn perform(self, call: &Call) -> Result<FoundLines> {
        let search = Search::new(&self.query, true, true)?;
        let workspace = call.workspace()?;
        let mut lines = Vec::new();
        match self.text {
            LongText::Original(original) => {
                let (blob, _) = original.find(&workspace)?;
                for hit in search.hits_in(&workspace.open(&blob)?, MAX_HITS + 1)? {
                    lines.push(FoundLine {
                        line: hit.line,
                        offset: hit.text_offset,
                        text: hit.text,
                    });
                }
            }
            LongText::Diff { review, key } => {
                let (review, _) = review.open(&workspace)?;
                lines = find_in_file(BufReader::new(workspace.changes(&review, &key)?), &search)?;
            }
        }
        let has_more = lines.len() > MAX_HITS;
        lines.truncate(MAX_HITS);
        Ok(FoundLines { lines, has_more })
    }
}

fn find_in_file(mut file: impl BufRead, search: &Search) -> exhibit_review::Result<Vec<FoundLine>> {
    let mut found = Vec::new();
    let mut lines_before = 0;
    let mut bytes_before = 0;
    while found.len() <= MAX_HITS {
        let mut piece = Vec::new();
        (&mut file).take(PIECE_BYTES).read_to_end(&mut piece)?;
        (&mut file)
            .take(PIECE_BYTES)
            .read_until(b'\n', &mut piece)?;
        if piece.is_empty() {
            break;
        }
        let line_count = piece.iter().filter(|byte| **byte == b'\n').count() as u64;
        let piece = Object::in_memory(piece);
        for hit in search.hits_in(&piece, MAX_HITS + 1)? {
            found.push(FoundLine {
                line: lines_before + hit.line,
                offset: bytes_before + hit.byte_offset,
                text: hit.text,
            });
        }
        lines_before += line_count;
        bytes_before += piece.size();
    }
    Ok(found)
}
