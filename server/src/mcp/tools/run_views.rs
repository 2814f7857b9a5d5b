//! A run, its cases and its originals, as several tools give them.

use exhibit_capture::{
    Case, CaseStatus, Counts, FailureKind, Original, Role, Shard, Status, Step, StepStatus,
};
use exhibit_cas::Id;
use exhibit_review::Manifest;
use exhibit_review::baseline::{CheckpointStatus, Checkpoints};
use exhibit_service::ResolvedFrom;
use exhibit_service::operations::OpenedRun;
use serde::Serialize;
use std::collections::BTreeMap;

use crate::mcp::brief::{Brief, brief, fit_briefly};

/// How many steps are shown, up to the one that failed.
const MAX_STEPS: usize = 6;

/// A run without its lists, but for its first gaps.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunView {
    #[serde(flatten)]
    facts: Brief,
    gaps: Vec<Brief>,
    gap_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    gaps_omitted: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<BaselineView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

/// How a run stood against its baseline when it was last checked.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BaselineView {
    version: Option<u64>,
    review_id: Option<Id>,
    counts: BTreeMap<CheckpointStatus, usize>,
    /// The first of those that do not match.
    checkpoints: Vec<Brief>,
}

impl BaselineView {
    fn of(result: &Checkpoints) -> Self {
        let mut counts = BTreeMap::new();
        for checkpoint in &result.checkpoints {
            *counts.entry(checkpoint.status).or_default() += 1;
        }
        let unmatched = result.checkpoints.len() - result.count(CheckpointStatus::Matched);
        Self {
            version: result.baseline_version,
            review_id: result.review_id,
            counts,
            checkpoints: fit_briefly(&result.checkpoints[..unmatched], 120, 1200).items,
        }
    }
}
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunFacts<'a> {
    /// The id is given in both spellings, since tools take the one and commands give the other.
    #[serde(rename = "run_id")]
    id: Id,
    run_id: Id,
    check: &'a str,
    shard: Option<Shard>,
    status: Status,
    counts: Counts,
    failure_kind: Option<FailureKind>,
    commit: Option<&'a str>,
    dirty: bool,
}

impl RunView {
    pub(super) fn of(opened: &OpenedRun) -> Self {
        let run = opened.publication.manifest();
        let facts = RunFacts {
            id: run.id,
            run_id: run.id,
            check: &run.check,
            shard: run.shard,
            status: run.status,
            counts: run.counts,
            failure_kind: failure_kind(run),
            commit: run.app_context.revision.commit.as_deref(),
            dirty: run.observed.dirty,
        };
        let gaps = fit_briefly(&run.gaps, 300, 1200);
        Self {
            facts: Brief::of(&facts, 300),
            gap_count: run.gaps.len(),
            gaps_omitted: gaps.is_cut.then_some(run.gaps.len() - gaps.items.len()),
            gaps: gaps.items,
            baseline: opened.checkpoints.as_ref().map(BaselineView::of),
            url: opened.url.clone(),
            resolved: opened.resolved.clone(),
        }
    }
}

/// A run that did not pass is the environment's fault unless some test is.
fn failure_kind(run: &Manifest) -> Option<FailureKind> {
    if matches!(run.status, Status::Passed | Status::Running) {
        return None;
    }
    for case in &run.cases {
        let is_own_fault = case
            .failure
            .as_ref()
            .is_none_or(|failure| failure.kind == FailureKind::Test);
        if case.status == CaseStatus::Failed && is_own_fault {
            return Some(FailureKind::Test);
        }
    }
    Some(FailureKind::Environment)
}

#[derive(Serialize)]
pub(super) struct CaseView {
    #[serde(flatten)]
    facts: Brief,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CaseFacts<'a> {
    name: String,
    project: Option<&'a str>,
    status: CaseStatus,
    failure_kind: Option<FailureKind>,
    file: Option<&'a str>,
    line: Option<u32>,
    failing_step: Option<&'a str>,
    steps: Option<&'a [Step]>,
}

impl CaseView {
    pub(super) fn of(case: &Case, message_bytes: usize) -> Self {
        let failure = case.failure.as_deref();
        let location = failure.and_then(|failure| failure.location.as_ref());
        let failed_step = case
            .steps
            .iter()
            .rposition(|step| step.status == StepStatus::Failed);
        let end = failed_step.map_or(case.steps.len(), |position| position + 1);
        let steps = &case.steps[end.saturating_sub(MAX_STEPS)..end];
        let shows_steps = failure.is_some() && !steps.is_empty();

        let facts = CaseFacts {
            name: case.full_name(),
            project: case.project.as_deref(),
            status: case.status,
            failure_kind: failure.map(|failure| failure.kind),
            file: location.map(|place| place.file.as_str()),
            line: location.and_then(|place| place.line),
            failing_step: failed_step.map(|position| case.steps[position].title.as_str()),
            steps: shows_steps.then_some(steps),
        };
        Self {
            facts: Brief::of(&facts, 200),
            message: failure.map(|failure| brief(&failure.message, message_bytes)),
        }
    }
}

#[derive(Serialize)]
struct OriginalFacts<'a> {
    evidence_id: &'a str,
    name: &'a str,
    case: Option<String>,
    attempt: Option<u32>,
    role: Role,
    content_type: &'a str,
    bytes: u64,
}

pub(super) fn original_view(run: &Manifest, original: &Original) -> Brief {
    let facts = OriginalFacts {
        evidence_id: &original.blob_id,
        name: original.name.as_ref().unwrap_or(&original.path),
        case: original.case.map(|position| run.cases[position].label()),
        attempt: original.attempt,
        role: original.role,
        content_type: &original.content_type,
        bytes: original.bytes,
    };
    Brief::of(&facts, 160)
}

/// Names an original by its blob id, since a path could be `manifest`, which names the run's own.
pub(super) fn original_ref(run: &Manifest, original: &Original) -> exhibit_service::OriginalRef {
    exhibit_service::OriginalRef::Stored {
        id: run.id.to_string(),
        name: original.blob_id.clone(),
    }
}
