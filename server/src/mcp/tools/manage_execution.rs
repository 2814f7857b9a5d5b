//! `manage_execution`.

use std::path::PathBuf;

use exhibit_capture::{PlannedCheck, Status, Step};
use exhibit_cas::{Digest, Id};
use exhibit_review::{Manifest, Reservation};
use exhibit_service::operations::{
    Apply, Cancel, CheckChoice, GetPublication, GetReviewSource, GetRun, Job, PlanChecks,
    PublishReservation, Record, Recording, Reserve, StartJob, Taint, Tainted,
};
use exhibit_service::{Access, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use super::execution_progress::{self, Failures};
use super::list_runs::ListRuns;
use super::run_views::{CaseView, RunView, original_view};
use crate::mcp::brief::{Brief, fit_briefly, json_bytes};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, given, parsed, required};
use crate::mcp::waiting::{patience, wait_for};
use crate::mcp::window::Window;

/// So much of a run's view is allowed for in a list's budget already.
const RUN_VIEW_BYTES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct ManageExecution {
    #[schemars(with = "String")]
    action: ExecutionAction,
    /// A run.
    run_id: Option<String>,
    /// Page a `section` of the run.
    details: Option<bool>,
    /// `cases` (the default), `steps` or `artifacts`.
    section: Option<Section>,
    /// From `next_offset`.
    offset: Option<u32>,
    /// Up to 50; default 20.
    limit: Option<u32>,
    /// Files or directories under the project.
    paths: Option<Vec<PathBuf>>,
    /// A check's name.
    check: Option<String>,
    /// Your id for a write, to make a retry safe.
    request_id: Option<String>,
    /// The publication to reserve.
    review: Option<Reservation>,
    /// A publication's id.
    id: Option<String>,
    /// What `prepare_review` returned.
    manifest_hash: Option<String>,
    /// What `plan` returned.
    fingerprint: Option<String>,
    /// What `plan` returned for its flows.
    storage_fingerprint: Option<String>,
    /// Wait for the runs to end: at most 50.
    wait_seconds: Option<u32>,
    /// Let the runs go on if this server ends.
    detach: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Section {
    Cases,
    Steps,
    Artifacts,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum ExecutionAction {
    Status,
    Run,
    ReviewSource,
    ReviewPublication,
    Plan,
    Record,
    PrepareReview,
    PublishReview,
    Taint,
    Cancel,
    Apply,
}

impl Action for ExecutionAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::Status | Self::Run => {
                "run_id request_id wait_seconds details section offset limit"
            }
            Self::ReviewSource => "run_id",
            Self::ReviewPublication => "id",
            Self::Plan => "check offset limit",
            Self::Record => "paths check request_id",
            Self::PrepareReview => "review",
            Self::PublishReview => "id manifest_hash",
            Self::Taint => "check request_id",
            Self::Cancel => "run_id request_id",
            Self::Apply => {
                "fingerprint storage_fingerprint request_id check wait_seconds detach offset limit"
            }
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::Status => (
                GetRun::ACCESS,
                "how `run_id` or `request_id` stands, with its failures; with neither, the recent runs. `details` pages a `section`",
            ),
            Self::Run => (GetRun::ACCESS, "the same as status. It runs nothing"),
            Self::ReviewSource => (
                GetReviewSource::ACCESS,
                "whether `run_id` can be published, and its `expected`",
            ),
            Self::ReviewPublication => (
                GetPublication::ACCESS,
                "how far the publication `id` has got, and its descriptor for a selection",
            ),
            Self::Plan => (
                PlanChecks::ACCESS,
                "which declared checks would run or be reused, with the plan's fingerprint",
            ),
            Self::Record => (Record::ACCESS, "keeps `paths` as a run of `check`"),
            Self::PrepareReview => (
                Reserve::ACCESS,
                "reserves `review` as a publication, and returns its manifest_hash",
            ),
            Self::PublishReview => (
                PublishReservation::ACCESS,
                "publishes the reservation `id` with that `manifest_hash`, after verifying every original",
            ),
            Self::Taint => (Taint::ACCESS, "makes `check` run next time"),
            Self::Cancel => (
                Cancel::ACCESS,
                "stops `run_id`, or all the runs of `request_id`, and keeps what they captured",
            ),
            Self::Apply => (
                Apply::ACCESS,
                "starts the plan with `fingerprint` under `request_id`. With `wait_seconds` it returns the failures. Needs --allow-exec",
            ),
        }
    }
}

impl Tool for ManageExecution {
    const NAME: &str = "manage_execution";
    const ABOUT: &str = "Runs and their publications, by action.";

    fn offers() -> Offers {
        ExecutionAction::offers()
    }

    fn idle_arguments(&self) -> Vec<&'static str> {
        let has_run = self.run_id.is_some();
        match self.action {
            ExecutionAction::Status | ExecutionAction::Run => given(&[
                ("request_id", has_run && self.request_id.is_some()),
                ("details", !has_run && self.details.is_some()),
                ("section", !has_run && self.section.is_some()),
            ]),
            ExecutionAction::Cancel => {
                given(&[("request_id", has_run && self.request_id.is_some())])
            }
            _ => Vec::new(),
        }
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, self.limit)?;
        match self.action {
            ExecutionAction::Status | ExecutionAction::Run => self.status(session, window),
            ExecutionAction::ReviewSource => {
                let run = required(self.run_id, "run_id")?;
                Ok(Reply::new(session.call(GetReviewSource { run })?))
            }
            ExecutionAction::ReviewPublication => {
                let id = required(self.id, "id")?;
                Ok(Reply::new(session.call(GetPublication { id })?))
            }
            ExecutionAction::Plan => self.plan(session, window),
            ExecutionAction::Record => self.record(session),
            ExecutionAction::PrepareReview => {
                let reservation = required(self.review, "review")?;
                Ok(Reply::new(session.call(Reserve { reservation })?))
            }
            ExecutionAction::PublishReview => {
                let id = required(self.id, "id")?;
                let manifest_hash = digest(self.manifest_hash, "manifest_hash")?;
                Ok(Reply::new(
                    session.call(PublishReservation { id, manifest_hash })?,
                ))
            }
            ExecutionAction::Taint => {
                let check = required(self.check, "check")?;
                let tainted = session.call(Taint {
                    check,
                    request_id: self.request_id,
                })?;
                Ok(Reply::new(TaintView {
                    state: "tainted",
                    tainted,
                }))
            }
            ExecutionAction::Cancel => {
                let request = match (self.run_id, self.request_id) {
                    (None, Some(request_id)) => Cancel::Request(request_id),
                    (run_id, _) => Cancel::Run(required(run_id, "run_id")?),
                };
                Ok(Reply::new(session.call(request)?))
            }
            ExecutionAction::Apply => self.apply(session, window),
        }
    }
}

fn digest(argument: Option<String>, name: &str) -> Result<Digest> {
    parsed(&required(argument, name)?, name)
}

impl ManageExecution {
    fn status(self, session: &Session, mut window: Window) -> Result<Reply> {
        let patience = patience(self.wait_seconds)?;
        let id = match (self.run_id, self.request_id) {
            (Some(run_id), _) => run_id,
            (None, Some(request_id)) => {
                return execution_progress::of_request(session, &request_id, patience, window);
            }
            (None, None) => return ListRuns::recent(self.offset, self.limit).call(session),
        };
        let look = || session.call(GetRun { id: id.clone() });
        let opened = wait_for(session, patience, look, |run| {
            run.publication.manifest().status != Status::Running
        })?;
        let run = RunView::of(&opened);
        let section = match self.section {
            Some(section) => section,
            None if self.details == Some(true) => Section::Cases,
            None => {
                let room = window.max_bytes.saturating_sub(json_bytes(&run));
                let failures = Failures::of(session, &[opened.publication.manifest().id], room)?;
                return Ok(Reply::untrusted(RunStatus { run, failures }));
            }
        };
        window.max_bytes -= json_bytes(&run).saturating_sub(RUN_VIEW_BYTES);
        let (items, next_offset) = page_section(opened.publication.manifest(), section, window);
        Ok(Reply::untrusted(RunSection {
            run,
            items,
            next_offset,
        }))
    }

    fn plan(self, session: &Session, window: Window) -> Result<Reply> {
        let planned = session.call(PlanChecks {
            checks: Vec::from_iter(self.check),
        })?;
        let page = window.page_of(&planned.plan.checks, |planned: &PlannedCheck| {
            Brief::of(planned, 300)
        });
        Ok(Reply::new(PlanView {
            fingerprint: planned.plan.fingerprint,
            storage_fingerprint: planned.storage_fingerprint,
            notes: fit_briefly(&planned.notes, 300, 1000).items,
            checks: page.items,
            next_offset: page.next_offset,
        }))
    }

    fn record(self, session: &Session) -> Result<Reply> {
        let recorded = session.call(Record {
            paths: required(self.paths, "paths")?,
            recording: Recording {
                check: self.check,
                request_id: self.request_id,
                ..Recording::default()
            },
        })?;
        let opened = session.call(GetRun {
            id: recorded.summary.run_id.to_string(),
        })?;
        Ok(Reply::untrusted(RunView::of(&opened)))
    }

    fn apply(self, session: &Session, window: Window) -> Result<Reply> {
        let patience = patience(self.wait_seconds)?;
        let request_id = required(self.request_id, "request_id")?;
        let fingerprint = digest(self.fingerprint, "fingerprint")?;
        let mut storage_fingerprint = None;
        if let Some(text) = &self.storage_fingerprint {
            storage_fingerprint = Some(parsed(text, "storage_fingerprint")?);
        }
        let checks = Vec::from_iter(self.check);
        if self.detach == Some(true) {
            session.call(StartJob {
                request_id: request_id.clone(),
                job: Job::Apply {
                    checks,
                    fingerprint,
                    storage_fingerprint,
                    request_id: request_id.clone(),
                },
                detach: true,
            })?;
            execution_progress::wait_for_start(session, &request_id)?;
        } else {
            session.call(Apply {
                request_id: Some(request_id.clone()),
                fingerprint: Some(fingerprint),
                storage_fingerprint,
                choice: CheckChoice { checks, jobs: 1 },
                in_background: true,
            })?;
        }
        execution_progress::of_request(session, &request_id, patience, window)
    }
}

#[derive(Serialize)]
struct TaintView {
    state: &'static str,
    #[serde(flatten)]
    tainted: Tainted,
}

#[derive(Serialize)]
struct PlanView {
    fingerprint: Digest,
    storage_fingerprint: Digest,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<Brief>,
    checks: Vec<Brief>,
    next_offset: Option<usize>,
}

#[derive(Serialize)]
struct RunStatus {
    #[serde(flatten)]
    run: RunView,
    #[serde(flatten)]
    failures: Failures,
}

#[derive(Serialize)]
struct RunSection<'a> {
    #[serde(flatten)]
    run: RunView,
    #[serde(flatten)]
    items: SectionItems<'a>,
    next_offset: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum SectionItems<'a> {
    Cases(Vec<CaseView>),
    Steps(Vec<Brief>),
    Artifacts(Vec<Artifact<'a>>),
}

#[derive(Serialize)]
struct StepView<'a> {
    #[serde(flatten)]
    step: &'a Step,
    case: String,
}

#[derive(Serialize)]
struct Artifact<'a> {
    #[serde(flatten)]
    facts: Brief,
    r#ref: EvidenceArguments<'a>,
}

/// The arguments of `get_run_evidence` that read an original.
#[derive(Serialize)]
struct EvidenceArguments<'a> {
    run_id: Id,
    evidence_id: &'a str,
    include_artifacts: bool,
}

/// A page of a section, and where the next one starts.
fn page_section(
    run: &Manifest,
    section: Section,
    window: Window,
) -> (SectionItems<'_>, Option<usize>) {
    match section {
        Section::Cases => {
            let page = window.page_of(&run.cases, |case| CaseView::of(case, 300));
            (SectionItems::Cases(page.items), page.next_offset)
        }
        Section::Steps => {
            let steps = run
                .cases
                .iter()
                .flat_map(|case| case.steps.iter().map(move |step| (case, step)));
            let page = window.page_of(steps, |(case, step)| {
                Brief::of(
                    &StepView {
                        step,
                        case: case.label(),
                    },
                    200,
                )
            });
            (SectionItems::Steps(page.items), page.next_offset)
        }
        Section::Artifacts => {
            let page = window.page_of(&run.originals, |original| Artifact {
                facts: original_view(run, original),
                r#ref: EvidenceArguments {
                    run_id: run.id,
                    evidence_id: &original.blob_id,
                    include_artifacts: true,
                },
            });
            (SectionItems::Artifacts(page.items), page.next_offset)
        }
    }
}
