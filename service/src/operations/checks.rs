//! The checks that `exhibit.toml` declares.

use exhibit_capture::{
    Application, ApplyOptions, Counts, Plan, PlannedCheck, Problem, Run, Status,
};
use exhibit_cas::{Digest, ErrorCode, Id, Store};
use exhibit_evidence::text::counted;
use exhibit_review::Subject;
use schemars::JsonSchema;
use serde::Serialize;

use super::flows::pull_flows;
use crate::references::{request_id, request_id_or_new};
use crate::{Access, Call, Failure, Operation, Result};

/// Writes a first `exhibit.toml`.
#[derive(JsonSchema)]
pub struct Init;

#[derive(Serialize, JsonSchema)]
pub struct Initialised {
    pub path: String,
    /// The checks that it declares.
    pub checks: Vec<String>,
}

impl Operation for Init {
    const NAME: &str = "init";
    const ACCESS: Access = Access::Person;
    type Reply = Initialised;

    fn perform(self, call: &Call) -> Result<Initialised> {
        let project = call.project()?;
        let path = project.init()?;
        Ok(Initialised {
            path: path.to_string_lossy().into_owned(),
            checks: project.config()?.checks.into_keys().collect(),
        })
    }
}

/// Says which checks would run, which would be reused, and why.
#[derive(JsonSchema)]
pub struct PlanChecks {
    /// Only these, and those that they need. All by default.
    pub checks: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Planned {
    #[serde(flatten)]
    pub plan: Plan,
    /// Changes whenever a flow of the plan is saved or moved.
    #[serde(rename = "storageFingerprint")]
    pub storage_fingerprint: Digest,
    /// Which flows are left out, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
}

impl Operation for PlanChecks {
    const NAME: &str = "plan";
    const ACCESS: Access = Access::Inspect;
    type Reply = Planned;

    fn perform(self, call: &Call) -> Result<Planned> {
        let workspace = call.workspace()?;
        let remote_fault = pull_flows(&workspace);
        let project = workspace.project()?;
        let plan = project.plan(workspace.store(), &self.checks)?;
        let mut notes = project.flows().notes();
        notes.extend(remote_fault);
        Ok(Planned {
            plan,
            storage_fingerprint: project.flows().storage_fingerprint(),
            notes,
            warnings: project.config()?.warnings,
        })
    }
}

/// Which checks to run, and how many at once.
#[derive(Default, JsonSchema)]
pub struct CheckChoice {
    /// Only these, and those that they need. All by default.
    pub checks: Vec<String>,
    /// How many run side by side. One by default.
    pub jobs: usize,
}

impl CheckChoice {
    pub(super) fn into_options(self, call: &Call) -> ApplyOptions {
        let mut options = ApplyOptions::default();
        options.only = self.checks;
        options.jobs = self.jobs;
        options.echo = call.caller.echo.clone();
        options.announces = call.caller.is_person();
        options.cancel = call.caller.cancel.clone();
        options
    }
}

/// Runs the checks that have no evidence to reuse.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Apply {
    pub choice: CheckChoice,
    /// Refuse unless the plan still has this fingerprint.
    pub fingerprint: Option<Digest>,
    /// Refuse unless its flows are still those of this one.
    pub storage_fingerprint: Option<Digest>,
    pub request_id: Option<String>,
    /// Whether to reply as soon as the runs have started.
    pub in_background: bool,
}

/// An applied plan, with how each check's run stands now.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    pub request_id: Id,
    pub fingerprint: Digest,
    pub checks: Vec<AppliedCheck>,
}

#[derive(Serialize, JsonSchema)]
pub struct AppliedCheck {
    #[serde(flatten)]
    pub planned: PlannedCheck,
    #[serde(flatten)]
    pub run: Option<RunProgress>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunProgress {
    pub status: Status,
    pub counts: Counts,
    pub gap_count: usize,
}

impl Applied {
    fn of(application: &Application, store: &Store) -> Result<Self> {
        let mut checks = Vec::new();
        for planned in &application.plan.checks {
            let mut run = None;
            if let Some(id) = planned.run_id {
                let summary = Run::summary_of(store, id)?;
                run = Some(RunProgress {
                    status: summary.status,
                    counts: summary.counts,
                    gap_count: summary.gap_count,
                });
            }
            checks.push(AppliedCheck {
                planned: planned.clone(),
                run,
            });
        }
        Ok(Self {
            request_id: application.request_id,
            fingerprint: application.plan.fingerprint,
            checks,
        })
    }

    fn runs(&self) -> impl Iterator<Item = &RunProgress> {
        self.checks.iter().filter_map(|check| check.run.as_ref())
    }

    pub fn is_running(&self) -> bool {
        self.runs().any(|run| run.status == Status::Running)
    }

    /// Why the answer is no, unless every check passed with complete evidence.
    pub fn denial(&self) -> Option<Failure> {
        let unmet = self
            .runs()
            .filter(|run| run.status != Status::Passed || run.gap_count > 0)
            .count();
        if unmet == 0 {
            return None;
        }
        let message = format!(
            "{} did not pass with complete evidence",
            counted(unmet, "check")
        );
        Some(Failure::new(ErrorCode::ChecksFailed, message))
    }
}

impl Operation for Apply {
    const NAME: &str = "apply";
    const ACCESS: Access = Access::Execute;
    type Reply = Applied;

    fn perform(self, call: &Call) -> Result<Applied> {
        let workspace = call.workspace()?;
        pull_flows(&workspace);
        let project = workspace.project()?;
        let mut options = self.choice.into_options(call);
        options.fingerprint = self.fingerprint;
        options.request_id = self.request_id.as_deref().map(request_id);

        let is_retry = options
            .request_id
            .is_some_and(|id| Application::load(workspace.store(), id).is_ok());
        if !is_retry
            && self
                .storage_fingerprint
                .is_some_and(|planned| planned != project.flows().storage_fingerprint())
        {
            return Err(Failure::new(
                ErrorCode::PlanChanged,
                "a flow was saved or moved since the plan was made",
            ));
        }

        if !self.in_background {
            let application = project.apply(workspace.store(), &options)?;
            return Applied::of(&application, workspace.store());
        }

        let admission = project.admit(workspace.store(), &options)?;
        let reply = Applied::of(admission.application(), workspace.store());
        call.spawn(move || {
            // Nobody waits for this. A run that cannot be ended shows as interrupted.
            if let Err(error) = admission.execute(workspace.store()) {
                tracing::error!(%error, "the checks could not be finished");
            }
        });
        reply
    }
}

/// Says how the runs of an earlier `apply` stand.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetApplication {
    pub request_id: String,
}

impl Operation for GetApplication {
    const NAME: &str = "get_application";
    const ACCESS: Access = Access::Inspect;
    type Reply = Applied;

    fn perform(self, call: &Call) -> Result<Applied> {
        let workspace = call.workspace()?;
        let application = Application::load(workspace.store(), request_id(&self.request_id))?;
        Applied::of(&application, workspace.store())
    }
}

/// Stops runs, and keeps what they captured.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub enum Cancel {
    /// The run with this id.
    Run(String),
    /// All the runs of the `apply` with this request id.
    Request(String),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Cancellation {
    Cancelling,
    /// Nothing was running any more.
    Ended,
}

impl Operation for Cancel {
    const NAME: &str = "cancel";
    const ACCESS: Access = Access::Author;
    type Reply = Cancellation;

    fn perform(self, call: &Call) -> Result<Cancellation> {
        let workspace = call.workspace()?;
        let runs = match self {
            Self::Run(id) => vec![workspace.resolve(&id, &[Subject::Run])?.id],
            Self::Request(id) => {
                match super::job::cancel(call, &id)? {
                    Some(true) => return Ok(Cancellation::Cancelling),
                    Some(false) => return Ok(Cancellation::Ended),
                    None => {}
                }
                let plan = Application::load(workspace.store(), request_id(&id))?.plan;
                plan.checks
                    .iter()
                    .filter_map(|planned| planned.run_id)
                    .collect()
            }
        };
        let mut state = Cancellation::Ended;
        for id in runs {
            if Run::cancel(workspace.store(), id)? {
                state = Cancellation::Cancelling;
            }
        }
        Ok(state)
    }
}

/// Makes a check run next time, whatever evidence there is.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Taint {
    pub check: String,
    pub request_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Tainted {
    pub check: String,
}

impl Operation for Taint {
    const NAME: &str = "taint";
    const ACCESS: Access = Access::Author;
    type Reply = Tainted;

    fn perform(self, call: &Call) -> Result<Tainted> {
        let workspace = call.workspace()?;
        let id = request_id_or_new(self.request_id.as_deref());
        workspace
            .project()?
            .taint(workspace.store(), &self.check, id)?;
        Ok(Tainted { check: self.check })
    }
}
