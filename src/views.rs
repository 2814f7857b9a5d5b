//! The JSON that both front ends give for the same thing.

use exhibit_capture::{Application, Run, RunFilter, RunSummary};
use exhibit_cas::Id;
use exhibit_review::{Findings, Resolved, Review, Workspace};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};

/// The fields of both objects. Where both have one, `more` wins.
pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// Says so if an id was given by its start.
pub(crate) fn resolved(reply: Value, found: &Resolved) -> Value {
    found.from.iter().fold(reply, |reply, prefix| {
        merged(reply, json!({"resolved_from": prefix}))
    })
}

/// A review's identity and verdict, without its lists.
pub(crate) fn review(review: &Review, findings: &Findings) -> Value {
    let changes = json!({
        "newFailures": findings.cases.iter().filter(|case| case.is_new_failure()).count(),
        "cases": findings.cases.len(),
        "files": findings.files.len(),
        "coverage": findings.coverage.len(),
        "knowledge": findings.knowledge.len(),
    });
    json!({
        "id": review.selection().id,
        "selectionHash": review.hash(),
        "ready": findings.ready,
        "headline": findings.headline(),
        "counts": findings.counts,
        "changes": changes,
    })
}

/// The publications of a review.
pub(crate) fn sources(review: &Review) -> impl Iterator<Item = Value> {
    review.publications().map(|(side, publication)| {
        let run = publication.manifest();
        json!({"side": side, "sourceId": run.id, "key": publication.descriptor().check.key, "status": run.status, "commit": run.app_context.revision.commit, "dirty": run.observed.dirty})
    })
}

/// An applied plan, with how each check's run stands now.
pub(crate) fn application(workspace: &Workspace, application: &Application) -> Result<Vec<Value>> {
    let with_status = |planned: &exhibit_capture::PlannedCheck| {
        let run = planned
            .run_id
            .map(|id| Run::summary_of(workspace.store(), id))
            .transpose()?;
        Ok(merged(
            json!(planned),
            run.map_or(
                Value::Null,
                |run| json!({"status": run.status, "counts": run.counts, "gapCount": run.gap_count}),
            ),
        ))
    };
    application.plan.checks.iter().map(with_status).collect()
}

/// A page of the runs that `filter` and `revision` select or, if `published`, of all publications.
pub(crate) fn runs(
    workspace: &Workspace,
    mut filter: RunFilter,
    revision: Option<&str>,
    published: bool,
    page: (usize, usize),
) -> Result<Vec<RunSummary>> {
    if let Some(revision) = revision {
        let unknown = || {
            Failure::invalid(format!(
                "`commit`: `{revision}` is neither a whole commit id nor a revision of this repository"
            ))
        };
        filter.commit = Some(workspace.commit_of(revision)?.ok_or_else(unknown)?);
    }
    match published {
        false => Ok(filter.list(workspace.store(), page.0, page.1)?),
        true if filter != RunFilter::default() => {
            Err(Failure::invalid("`published` takes no other filter"))
        }
        true => Ok(workspace
            .publications(page.0, page.1)?
            .iter()
            .map(|one| one.manifest().summary())
            .collect()),
    }
}

/// A request's id: the UUID that was given, or the one that any other text always leads to.
pub(crate) fn request_id(text: &str) -> Id {
    text.parse()
        .unwrap_or_else(|_| Id::derived(&["request", text]))
}

pub(crate) fn budgets(usage: &exhibit_cas::Usage) -> Value {
    let cache = usage.cache;
    json!({
        "originals": {"bytes": usage.bytes, "limitBytes": usage.limit_bytes},
        "cache": {"bytes": cache.bytes, "limitBytes": cache.limit_bytes, "files": cache.files, "limitFiles": cache.limit_files},
    })
}
