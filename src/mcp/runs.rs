//! `list_runs` and `get_run`: the repair loop.

use std::sync::Arc;

use exhibit_capture::{
    Case, CaseStatus, FailureKind, Kind, Origin, Original, Role, RunFilter, Status, StepStatus,
};
use exhibit_review::{Manifest, Publication, Resolved, Subject};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, Window, brief, fit, pruned};
use super::tools::Call;
use super::{Server, evidence};
use crate::failure::Result;
use crate::views::{self, merged};

const MAX_SCREENSHOTS: usize = 4;
const TAIL_BYTES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListRuns {
    /// How many to list: 20 by default, 50 at most.
    limit: Option<u32>,
    /// Where to go on, from `next_offset`.
    offset: Option<u32>,
    /// Only those that failed or timed out.
    failed_only: Option<bool>,
    /// Only those with this status.
    status: Option<Status>,
    /// Only those of this check.
    check: Option<String>,
    /// Only those of this Git revision.
    commit: Option<String>,
    /// Only those made in `ci`, or `local` ones.
    origin: Option<Origin>,
    /// List publications instead, with those that came from other machines.
    published: Option<bool>,
}

impl Call for ListRuns {
    const NAME: &str = "list_runs";
    const ABOUT: &str = "Lists recorded test runs, newest first.";

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (window, mut filter) = (Window::new(self.offset, self.limit)?, RunFilter::default());
        (filter.failed, filter.status, filter.check, filter.origin) = (
            self.failed_only == Some(true),
            self.status,
            self.check,
            self.origin,
        );
        let runs = views::runs(
            &server.workspace,
            filter,
            self.commit.as_deref(),
            self.published == Some(true),
            (window.offset, window.limit + 1),
        )?;
        let (runs, next) = window.fill(runs.iter().map(|run| {
            pruned(
                merged(
                    json!(run),
                    json!({"run_id": run.run_id, "partial": run.partial.then_some(true)}),
                ),
                100,
            )
        }));
        Ok(json!({"runs": runs, "next_offset": next}).into())
    }
}

pub(super) fn open(server: &Server, id: &str) -> Result<(Resolved, Arc<Publication>)> {
    let found = server.workspace.resolve(id, &[Subject::Run])?;
    let publication = server.workspace.publication(found.id)?;
    Ok((found, publication))
}

/// A run without its lists, but for its first gaps.
pub(super) fn compact(run: &Manifest, found: &Resolved) -> Value {
    let (gaps, _) = fit(run.gaps.iter().map(|gap| pruned(json!(gap), 300)), 1200);
    let has = |kind: FailureKind| {
        run.cases.iter().any(|case| {
            case.status == CaseStatus::Failed
                && case
                    .failure
                    .as_ref()
                    .map_or(FailureKind::Test, |failure| failure.kind)
                    == kind
        })
    };
    let kind = (!matches!(run.status, Status::Passed | Status::Running)).then(|| {
        if has(FailureKind::Test) {
            FailureKind::Test
        } else {
            FailureKind::Environment
        }
    });
    let json = json!({
        "run_id": run.id, "runId": run.id, "check": run.check, "shard": run.shard, "status": run.status, "counts": run.counts, "failureKind": kind,
        "commit": run.app_context.revision.commit, "dirty": run.observed.dirty, "gaps": gaps, "gapCount": run.gaps.len(),
    });
    views::resolved(pruned(json, 300), found)
}

pub(super) fn case(case: &Case, message_bytes: usize) -> Value {
    let failure = case.failure.as_deref();
    let location = failure.and_then(|failure| failure.location.as_ref());
    let failed_at = case
        .steps
        .iter()
        .rposition(|step| step.status == StepStatus::Failed);
    let last = failed_at.map_or(case.steps.len(), |at| at + 1);
    let steps = &case.steps[last.saturating_sub(6)..last];
    let json = json!({
        "name": case.full_name(), "project": case.project, "status": case.status, "failureKind": failure.map(|failure| failure.kind),
        "file": location.map(|place| &place.file), "line": location.and_then(|place| place.line),
        "failingStep": failed_at.map(|at| &case.steps[at].title), "steps": (failure.is_some() && !steps.is_empty()).then_some(steps),
    });
    merged(
        pruned(json, 200),
        failure.map_or(
            Value::Null,
            |failure| json!({"message": brief(&failure.message, message_bytes)}),
        ),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetRun {
    /// A run or a publication.
    run_id: String,
    /// `full` adds the command, the Git facts and the privacy record.
    detail: Option<Detail>,
    /// Add the end of the command's output.
    include_tail: Option<bool>,
    /// Where to go on in the failed cases, from `next_offset`.
    offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Detail {
    Compact,
    Full,
}

impl Call for GetRun {
    const NAME: &str = "get_run";
    const ABOUT: &str = "Why a run failed: each failed case with its message, source file and steps, up to 4 failure screenshots, and whether the test or its environment is at fault.";

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (found, publication) = open(server, &self.run_id)?;
        let run = publication.manifest();
        let mut json = merged(compact(run, &found), json!({"passed": run.counts.passed}));
        if self.detail == Some(Detail::Full) {
            let (command, privacy) = (
                run.test_source
                    .command
                    .as_ref()
                    .map(|words| words.join(" ")),
                &run.privacy,
            );
            let more = json!({"startedAt": run.started_at, "exitCode": run.exit_code, "command": command, "observed": run.observed, "appContext": run.app_context});
            json["metadata"] = pruned(
                merged(
                    more,
                    json!({"originals": run.originals.len(), "redacted": privacy.redacted, "withheld": privacy.withheld.len()}),
                ),
                120,
            );
        }
        for log in run.originals.iter().filter(|log| {
            self.include_tail == Some(true)
                && log.role == Role::Log
                && ["stdout", "stderr"].contains(&log.path.as_str())
        }) {
            let object = server.workspace.open(&publication.blob(&log.blob_id)?)?;
            let end = exhibit_evidence::text::visible(
                &String::from_utf8_lossy(
                    &object.read_at(object.size().saturating_sub(TAIL_BYTES as u64), TAIL_BYTES)?,
                ),
                true,
            );
            json["tail"][&log.path] =
                end[end.ceil_char_boundary(end.len().saturating_sub(TAIL_BYTES))..].into();
        }

        let with_status = |status| {
            run.cases
                .iter()
                .enumerate()
                .filter(move |(_, case)| case.status == status)
        };
        let troubled: Vec<_> = with_status(CaseStatus::Failed)
            .chain(with_status(CaseStatus::Flaky))
            .collect();
        let screenshot = |position: usize| {
            let images = run
                .originals
                .iter()
                .filter(|image| image.case == Some(position) && image.kind() == Kind::Image);
            // The runner's own picture of the failure, from the last attempt, says most.
            let is_of_failure = |image: &Original| {
                image.name.as_ref().is_some_and(|name| {
                    name.starts_with("screenshot") || name.starts_with("test-failed")
                })
            };
            images.max_by_key(|image| (is_of_failure(image), image.attempt.is_none()))
        };
        let window = Window {
            max_bytes: 9000_usize.saturating_sub(json.to_string().len() + 600),
            ..Window::new(self.offset, None)?
        };
        let (failures, next) = window.of(&troubled, |(position, found)| {
            merged(
                case(found, 700),
                pruned(
                    json!({"screenshot": screenshot(*position).map(|image| &image.blob_id)}),
                    40,
                ),
            )
        });
        let (mut images, mut shown) = (Vec::new(), Vec::new());
        for image in troubled
            .iter()
            .skip(window.offset)
            .take(failures.len())
            .filter_map(|(position, _)| screenshot(*position))
            .take(MAX_SCREENSHOTS)
        {
            let picture = evidence::picture(server, &publication.blob(&image.blob_id)?, None)?;
            shown.extend(picture.iter().map(
                |picture| json!({"evidence_id": image.blob_id, "scaled": picture.json["scaled"]}),
            ));
            images.extend(picture.into_iter().flat_map(|picture| picture.images));
        }
        Ok(Reply {
            images,
            ..Reply::untrusted(merged(
                json,
                json!({"failures": failures, "next_offset": next, "screenshots": shown}),
            ))
        })
    }
}
