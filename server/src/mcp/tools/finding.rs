//! The `finding` action: all about one key, with at most one picture.

use exhibit_capture::{Kind, Role};
use exhibit_cas::{ErrorCode, Id};
use exhibit_diff::contrast;
use exhibit_review::approval::Standing;
use exhibit_review::outline::{Detail, Entry, Outline, Wording};
use exhibit_review::{BlobRef, CaseAttachment, CaseFinding, FileFinding, HistoryQuery, Review};
use exhibit_service::operations::{
    GetApprovals, GetReview, MAX_PICTURE_BYTES, QueryHistory, ReadChangePicture, ReadPicture,
    ReadTrace, ShownImage,
};
use exhibit_service::{Failure, OriginalRef, Paging, Result, ReviewRef};
use serde::Serialize;

use super::get_run::tail;
use crate::mcp::brief::{Brief, brief, fit, fit_briefly};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;

const MAX_SIBLINGS: usize = 8;
const MAX_COMMITS: usize = 20;
const MAX_OUTPUTS: usize = 2;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingView {
    kind: &'static str,
    summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(flatten)]
    facts: Option<Brief>,
    #[serde(flatten)]
    evidence: Evidence,
    /// The keys of other findings that have its cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    same_cause: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<Brief>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<Brief>,
    /// What the image after this text shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<&'static str>,
}

#[derive(Default, Serialize)]
struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    output: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Brief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Brief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<&'static str>,
}

/// The arguments of `file` that open an original.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OriginalView<'a> {
    name: Option<&'a str>,
    attempt: Option<u32>,
    source_id: Id,
    blob_id: &'a str,
}

impl<'a> OriginalView<'a> {
    fn of(blob: &'a BlobRef) -> Self {
        Self {
            name: None,
            attempt: None,
            source_id: blob.source_id,
            blob_id: &blob.blob_id,
        }
    }

    fn of_attachment(attachment: &'a CaseAttachment) -> Self {
        Self {
            name: Some(&attachment.name),
            attempt: attachment.attempt,
            ..Self::of(&attachment.original)
        }
    }
}

/// What one call has to work with.
struct Asked<'a> {
    session: &'a Session,
    reference: ReviewRef,
    review: &'a Review,
    key: &'a str,
}

pub(super) fn reply(session: &Session, reference: ReviewRef, key: &str) -> Result<Reply> {
    let details = session.call(GetReview {
        review: reference.clone(),
    })?;
    let review = &details.verdict.review;
    let outline = Outline::of(review, &details.verdict.findings);
    let mut entries = outline
        .sections
        .iter()
        .flat_map(|section| section.entries.iter().map(|entry| (section.kind, entry)));
    let located = entries.find_map(|(kind, entry)| {
        Some((
            kind,
            entry,
            entry.keys().iter().position(|own| *own == key)?,
        ))
    });
    let Some((kind, entry, position)) = located else {
        let message = format!(
            "the review has no finding with the key `{}`",
            brief(key, 100)
        );
        return Err(Failure::new(ErrorCode::NotFound, message));
    };

    let standings = session
        .call(GetApprovals {
            review: reference.clone(),
        })?
        .approvals;
    let notes: Vec<_> = details
        .annotations
        .iter()
        .filter(|note| note.key.as_deref() == Some(key))
        .map(|note| &note.content)
        .collect();
    let mut view = FindingView {
        kind,
        summary: brief(&entry.text, 500),
        url: details
            .verdict
            .heading
            .url
            .as_ref()
            .map(|page| format!("{page}findings/{key}")),
        same_cause: entry
            .keys()
            .into_iter()
            .filter(|other| *other != key)
            .take(MAX_SIBLINGS)
            .map(str::to_owned)
            .collect(),
        approval: standings
            .iter()
            .find(|standing| standing.key == key)
            .map(approval_of),
        notes: fit_briefly(&notes, 260, 600).items,
        ..FindingView::default()
    };
    let asked = Asked {
        session,
        reference,
        review,
        key,
    };
    let picture = asked.add_evidence(&mut view, entry, position)?;
    let reply = Reply::untrusted(view);
    Ok(match picture {
        Some(picture) => reply.with_image(&picture.file, &picture.media_type),
        None => reply,
    })
}

fn approval_of(standing: &Standing) -> Brief {
    let view = ApprovalView {
        decision: standing
            .decision
            .map_or("awaiting".to_owned(), |decision| decision.to_string()),
        by: standing.by.as_deref(),
        comment: standing.comment.as_deref(),
    };
    Brief::of(&view, 200)
}

#[derive(Serialize)]
struct ApprovalView<'a> {
    decision: String,
    by: Option<&'a str>,
    comment: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CaseFacts<'a> {
    key: &'a str,
    name: &'a str,
    check: &'a str,
    project: Option<&'a str>,
    base: Option<exhibit_capture::CaseStatus>,
    head: Option<exhibit_capture::CaseStatus>,
    at: Option<String>,
    step: Option<&'a str>,
    base_message: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FileFacts<'a> {
    key: &'a str,
    name: &'a str,
    check: &'a str,
    project: Option<&'a str>,
    case: Option<&'a str>,
    case_status: Option<exhibit_capture::CaseStatus>,
    image: Option<&'a exhibit_diff::ImageDiff>,
    base: Option<OriginalView<'a>>,
    head: Option<OriginalView<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryView<'a> {
    runs: u64,
    failures: u64,
    flakes: u64,
    failing_since: Option<&'a str>,
    /// A letter for each commit, newest first: passed, failed or both.
    recent: String,
}

impl Asked<'_> {
    fn add_evidence(
        &self,
        view: &mut FindingView,
        entry: &Entry,
        position: usize,
    ) -> Result<Option<ShownImage>> {
        view.facts = Some(match &entry.detail {
            Detail::Cases(group) => return self.add_case(view, group[position]),
            Detail::Files(group) => return self.add_file(view, group[position]),
            Detail::Expectations(group) => Brief::of(group[position], 2000),
            Detail::Lints(group) => Brief::of(group[position], 1000),
            Detail::Metric(metric) => Brief::of(metric, 300),
            Detail::Coverage(file) => Brief::of(file, 300),
            Detail::Page(page) => Brief::of(page, 4000),
            _ => Brief::of(
                &Named {
                    key: self.key,
                    name: entry.name,
                },
                300,
            ),
        });
        Ok(None)
    }

    fn original(&self, blob: &BlobRef) -> OriginalRef {
        OriginalRef::InReview {
            review: self.reference.clone(),
            source: blob.source_id.to_string(),
            name: blob.blob_id.clone(),
        }
    }

    fn picture_of(&self, blob: &BlobRef) -> Result<Option<ShownImage>> {
        let request = ReadPicture {
            original: self.original(blob),
            region: None,
            max_bytes: MAX_PICTURE_BYTES,
        };
        Ok(self.session.call(request)?.map(|picture| picture.shown))
    }

    fn add_case(&self, view: &mut FindingView, case: &CaseFinding) -> Result<Option<ShownImage>> {
        let failure = case.failure.as_deref();
        let facts = CaseFacts {
            key: &case.id,
            name: &case.name,
            check: &case.check,
            project: case.project.as_deref(),
            base: case.base,
            head: case.head,
            at: failure
                .and_then(|failure| failure.location.as_ref())
                .map(ToString::to_string),
            step: case.step.as_deref(),
            base_message: case.base_message.as_deref(),
        };
        view.facts = Some(Brief::of(&facts, 200));
        view.summary = brief(
            &format!("{} {}", case.describe(), case.remarks_in(Wording::newest())),
            400,
        )
        .trim()
        .to_owned();

        let evidence = &mut view.evidence;
        let trace = self.session.call(ReadTrace {
            review: self.reference.clone(),
            key: case.id.clone(),
        })?;
        let message_bytes = if trace.is_some() { 500 } else { 2500 };
        evidence.message = failure.map(|failure| brief(&failure.message, message_bytes));
        evidence.trace =
            trace.map(|trace| brief(&exhibit_evidence::text::clip_middle(&trace, 2000), 2200));
        for log in case
            .attachments
            .iter()
            .filter(|attached| self.is_log(&attached.original))
            .take(MAX_OUTPUTS)
        {
            evidence.output.push(brief(
                &tail(self.session, self.original(&log.original))?,
                1100,
            ));
        }
        let attachments: Vec<OriginalView> = case
            .attachments
            .iter()
            .map(OriginalView::of_attachment)
            .collect();
        evidence.attachments = fit_briefly(&attachments, 80, 1000).items;
        evidence.history = self.history_of(case)?;

        let Some(images) = case.failure_images() else {
            return Ok(None);
        };
        view.picture = Some(if images.diff.is_some() {
            "the runner's diff of the screenshot"
        } else {
            "the screen when it failed"
        });
        self.picture_of(&images.diff.unwrap_or(images.actual).original)
    }

    fn is_log(&self, blob: &BlobRef) -> bool {
        let mut runs = self
            .review
            .publications()
            .map(|(_, run)| run)
            .filter(|run| run.manifest().id == blob.source_id);
        runs.any(|run| {
            run.original(&blob.blob_id)
                .is_ok_and(|original| original.role == Role::Log)
        })
    }

    fn history_of(&self, case: &CaseFinding) -> Result<Option<Brief>> {
        let query = HistoryQuery {
            test: Some(case.name.clone()),
            check: Some(case.check.clone()),
            ..HistoryQuery::default()
        };
        let tests = self
            .session
            .call(QueryHistory {
                query,
                paging: Paging::default(),
            })?
            .tests;
        let Some(test) = tests
            .iter()
            .find(|test| test.name == case.name && test.project == case.project)
        else {
            return Ok(None);
        };
        let letters = test.commits.iter().take(MAX_COMMITS).map(|commit| {
            match (commit.passed, commit.failed, commit.flaky) {
                (_, 0, 0) => 'P',
                (0, _, 0) => 'F',
                _ => 'B',
            }
        });
        let history = HistoryView {
            runs: test.runs,
            failures: test.failures,
            flakes: test.flakes,
            failing_since: test.failing_since.as_deref(),
            recent: letters.collect(),
        };
        Ok(Some(Brief::of(&history, 100)))
    }

    fn add_file(&self, view: &mut FindingView, file: &FileFinding) -> Result<Option<ShownImage>> {
        let facts = FileFacts {
            key: &file.key,
            name: &file.name,
            check: &file.check,
            project: file.project.as_deref(),
            case: file.case.as_deref(),
            case_status: file.case_status,
            image: file.image.as_ref(),
            base: file.base.as_ref().map(OriginalView::of),
            head: file.head.as_ref().map(OriginalView::of),
        };
        view.facts = Some(Brief::of(&facts, 200));
        view.summary = brief(&file.describe(), 400);

        let evidence = &mut view.evidence;
        evidence.diff = file.text.as_ref().map(|text| brief(&text.preview, 5000));
        let values = file.json.iter().flatten().map(|change| {
            let [base, head] =
                [&change.base, &change.head].map(|value| value.as_deref().unwrap_or("absent"));
            let [base, head] = contrast(base, head, 200);
            brief(&format!("{}: {base} → {head}", file.place_of(change)), 700)
        });
        let values = fit(values, 5000);
        if values.is_cut
            || file.json_omitted > 0
            || evidence
                .diff
                .as_ref()
                .is_some_and(|diff| diff.contains('…'))
        {
            evidence.more = Some("this is an excerpt; `text_changes` pages the whole diff");
        }
        evidence.values = values.items;

        let (picture, caption) = match (file.pictures, file.head.as_ref().or(file.base.as_ref())) {
            (Some(_), _) => {
                let request = ReadChangePicture {
                    review: self.reference.clone(),
                    key: file.key.clone(),
                };
                (
                    self.session.call(request)?,
                    "what changed, before and after",
                )
            }
            (None, Some(only)) if file.kind == Kind::Image => (self.picture_of(only)?, "the image"),
            _ => return Ok(None),
        };
        view.picture = picture.as_ref().map(|_| caption);
        Ok(picture)
    }
}

#[derive(Serialize)]
struct Named<'a> {
    key: &'a str,
    name: Option<&'a str>,
}
