//! `get_run`: why a run failed.

use std::collections::BTreeMap;

use exhibit_capture::{CaseStatus, Kind, Original, Redaction, Role};
use exhibit_cas::{ErrorCode, Timestamp};
use exhibit_evidence::text::visible;
use exhibit_review::{AppContext, Manifest, Observed};
use exhibit_service::operations::{self, MAX_PICTURE_BYTES, OpenOriginal, ReadPicture};
use exhibit_service::{Failure, Operation, OriginalRef, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::run_views::{CaseView, RunView, original_ref};
use crate::mcp::brief::{Brief, brief, json_bytes};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};
use crate::mcp::window::Window;

const MAX_SCREENSHOTS: usize = 4;
const TAIL_BYTES: usize = 1000;
/// What the result may take before its list of screenshots.
const RESULT_BYTES: usize = 8400;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetRun {
    /// A run or a publication.
    run_id: String,
    /// `full` adds the command, the Git facts and the privacy record.
    detail: Option<Detail>,
    /// Add the end of the command's output.
    include_tail: Option<bool>,
    /// Only cases with this in their names, passed too.
    case: Option<String>,
    /// False leaves the screenshots out.
    include_images: Option<bool>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Detail {
    Compact,
    Full,
}

#[derive(Serialize)]
struct Diagnosis<'a> {
    #[serde(flatten)]
    run: RunView,
    passed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Brief>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    tail: BTreeMap<&'a str, String>,
    failures: Vec<FailedCase<'a>>,
    next_offset: Option<usize>,
    screenshots: Vec<Screenshot>,
}

#[derive(Serialize)]
struct FailedCase<'a> {
    #[serde(flatten)]
    case: CaseView,
    #[serde(skip_serializing_if = "Option::is_none")]
    screenshot: Option<String>,
    #[serde(skip)]
    image: Option<&'a Original>,
}

#[derive(Serialize)]
struct Screenshot {
    evidence_id: String,
    scaled: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    started_at: Timestamp,
    exit_code: Option<i32>,
    command: Option<String>,
    observed: &'a Observed,
    app_context: &'a AppContext,
    originals: usize,
    redacted: &'a [Redaction],
    withheld: usize,
}

impl Tool for GetRun {
    const NAME: &str = "get_run";
    const ABOUT: &str = "Why a run failed: each failed case's message, file and steps, up to 4 screenshots, and whether the test or its environment is at fault.";

    fn offers() -> Offers {
        Offers::One(operations::GetRun::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let opened = session.call(operations::GetRun { id: self.run_id })?;
        let run = opened.publication.manifest();
        let mut diagnosis = Diagnosis {
            run: RunView::of(&opened),
            passed: run.counts.passed,
            metadata: None,
            tail: BTreeMap::new(),
            failures: Vec::new(),
            next_offset: None,
            screenshots: Vec::new(),
        };
        if self.detail == Some(Detail::Full) {
            diagnosis.metadata = Some(metadata(run));
        }
        if self.include_tail == Some(true) {
            diagnosis.tail = tails(session, run)?;
        }

        let mut window = Window::new(self.offset, None)?;
        window.max_bytes = RESULT_BYTES.saturating_sub(json_bytes(&diagnosis));
        let positions = match &self.case {
            Some(part) => named(run, part)?,
            None => failed_then_flaky(run),
        };
        let page = window.page_of(positions, |position| failed_case(run, position));

        let mut pictures = Vec::new();
        let wanted = if self.include_images == Some(false) {
            0
        } else {
            MAX_SCREENSHOTS
        };
        let images: Vec<&Original> = page
            .items
            .iter()
            .filter_map(|failed| failed.image)
            .take(wanted)
            .collect();
        for image in &images {
            let request = ReadPicture {
                max_bytes: MAX_PICTURE_BYTES / images.len(),
                original: original_ref(run, image),
                region: None,
            };
            if let Some(picture) = session.call(request)? {
                diagnosis.screenshots.push(Screenshot {
                    evidence_id: image.blob_id.clone(),
                    scaled: picture.shown.preview.is_some(),
                });
                pictures.push(picture.shown);
            }
        }
        diagnosis.failures = page.items;
        diagnosis.next_offset = page.next_offset;

        let mut reply = Reply::untrusted(diagnosis);
        for picture in pictures {
            reply = reply.with_image(&picture.file, &picture.media_type);
        }
        Ok(reply)
    }
}

fn metadata(run: &Manifest) -> Brief {
    let metadata = Metadata {
        started_at: run.started_at,
        exit_code: run.exit_code,
        command: run
            .test_source
            .command
            .as_ref()
            .map(|words| words.join(" ")),
        observed: &run.observed,
        app_context: &run.app_context,
        originals: run.originals.len(),
        redacted: &run.privacy.redacted,
        withheld: run.privacy.withheld.len(),
    };
    Brief::of(&metadata, 120)
}

/// The end of the command's `stdout` and `stderr`.
fn tails<'a>(session: &Session, run: &'a Manifest) -> Result<BTreeMap<&'a str, String>> {
    let mut tails = BTreeMap::new();
    for log in &run.originals {
        if log.role != Role::Log || !matches!(log.path.as_str(), "stdout" | "stderr") {
            continue;
        }
        tails.insert(log.path.as_str(), tail(session, original_ref(run, log))?);
    }
    Ok(tails)
}

/// The end of a text.
pub(super) fn tail(session: &Session, original: OriginalRef) -> Result<String> {
    let object = session
        .call(OpenOriginal {
            original,
            max_bytes: None,
        })?
        .object;
    let bytes = object.read_at(object.size().saturating_sub(TAIL_BYTES as u64), TAIL_BYTES)?;
    // Spelling out controls makes the text longer, so it is cut again.
    let text = visible(&String::from_utf8_lossy(&bytes), true);
    let start = text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES));
    Ok(text[start..].to_owned())
}

/// The positions of the cases that have `part` in their labels, in any case. Those that failed come first.
fn named(run: &Manifest, part: &str) -> Result<Vec<usize>> {
    let wanted = part.to_lowercase();
    let mut positions: Vec<usize> = (0..run.cases.len()).collect();
    positions.retain(|position| {
        run.cases[*position]
            .label()
            .to_lowercase()
            .contains(&wanted)
    });
    if positions.is_empty() {
        let message = format!("no case of the run has `{}` in its name", brief(part, 200));
        return Err(Failure::new(ErrorCode::NotFound, message));
    }
    positions.sort_by_key(|position| run.cases[*position].failure.is_none());
    Ok(positions)
}

/// The positions of the cases that need a look.
pub(super) fn failed_then_flaky(run: &Manifest) -> Vec<usize> {
    let mut positions = Vec::new();
    for status in [CaseStatus::Failed, CaseStatus::Flaky] {
        for (position, case) in run.cases.iter().enumerate() {
            if case.status == status {
                positions.push(position);
            }
        }
    }
    positions
}

fn failed_case(run: &Manifest, position: usize) -> FailedCase<'_> {
    let images = run
        .originals
        .iter()
        .filter(|image| image.case == Some(position) && image.kind() == Kind::Image);
    // The runner's own picture of the failure, from the last attempt, says most.
    let image = images.max_by_key(|image| (is_picture_of_failure(image), image.attempt.is_none()));
    FailedCase {
        case: CaseView::of(&run.cases[position], 700),
        screenshot: image.map(|image| brief(&image.blob_id, 40)),
        image,
    }
}

fn is_picture_of_failure(image: &Original) -> bool {
    let name = image.name.as_deref().unwrap_or_default();
    name.starts_with("screenshot") || name.starts_with("test-failed")
}
