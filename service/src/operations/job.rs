//! Work that takes longer than a caller will wait, and is found again by its request's id.
//!
//! A job's record says what to do, a lease shows that some process is doing it, and a second record says
//! how it ended. One with neither lease nor end was interrupted, and starts again when it is asked for again.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Draft, ErrorCode, Id, Store, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Apply, CheckChoice, Description, ExportAndGates, ReviewBranch};
use crate::{Access, Call, Failure, Operation, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const LEASE_PATIENCE: Duration = Duration::from_secs(1);
/// SIGTERM, with which a cancelled job's commands are stopped.
const STOP_SIGNAL: usize = 15;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Reviews the working tree.
    Review {
        base: Option<String>,
        intent: Option<String>,
    },
    /// Applies the plan with this fingerprint.
    Apply {
        checks: Vec<String>,
        fingerprint: Digest,
        storage_fingerprint: Option<Digest>,
        request_id: String,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Interrupted,
    Reviewed(Id),
    Applied,
    Failed { code: String, message: String },
}

impl JobState {
    fn failed(failure: Failure) -> Self {
        Self::Failed {
            code: failure.code.to_string(),
            message: failure.message,
        }
    }

    /// A job that failed, as its failure.
    pub fn unless_failed(self) -> Result<Self> {
        match self {
            Self::Failed { code, message } => Err(Failure::new(
                code.parse().unwrap_or(ErrorCode::Internal),
                message,
            )),
            state => Ok(state),
        }
    }
}

/// Agents choose ids such as `1`, so each checkout has its own.
fn job_id(call: &Call, request_id: &str) -> Result<Id> {
    Ok(Id::derived(&[
        "job",
        &call.project()?.root().to_string_lossy(),
        request_id,
    ]))
}

fn lease_name(id: Id) -> String {
    format!("job {id}")
}

fn state_of(store: &Store, id: Id) -> Result<JobState> {
    // A job ends before it lets go of its lease, so the lease is looked at first.
    if store.is_leased(&lease_name(id)) {
        return Ok(JobState::Running);
    }
    match store.find(&RecordKind::JobEnd.key(id))? {
        Some(end) => Ok(end.parse_manifest(store)?),
        None => Ok(JobState::Interrupted),
    }
}

/// The first end stands, so a cancellation is not overwritten.
fn end(store: &Store, id: Id, state: &JobState) -> Result<()> {
    let draft = Draft::new(RecordKind::JobEnd.key(id), canonical::to_vec(state));
    match store.writer()?.commit(vec![draft]) {
        Ok(_) | Err(exhibit_cas::Error::Conflict(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Stops the job of `request_id`. It is `None` if there is none, and otherwise says whether it was running.
pub(super) fn cancel(call: &Call, request_id: &str) -> Result<Option<bool>> {
    let workspace = call.workspace()?;
    let id = job_id(call, request_id)?;
    if workspace.store().find(&RecordKind::Job.key(id))?.is_none() {
        return Ok(None);
    }
    let was_running = matches!(state_of(workspace.store(), id)?, JobState::Running);
    end(
        workspace.store(),
        id,
        &JobState::failed(exhibit_cas::Error::Cancelled.into()),
    )?;
    Ok(Some(was_running))
}

/// Starts a job, unless it is running or has ended.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct StartJob {
    pub request_id: String,
    pub job: Job,
    /// Whether it gets a process of its own, and so outlives this one.
    pub detach: bool,
}

impl Operation for StartJob {
    const NAME: &str = "start_job";
    const ACCESS: Access = Access::Execute;
    type Reply = ();

    fn perform(mut self, call: &Call) -> Result<()> {
        let workspace = call.workspace()?;
        let store = workspace.store();
        let id = job_id(call, &self.request_id)?;
        if let Job::Review {
            intent: Some(intent),
            ..
        } = &mut self.job
        {
            call.project()?.secrets(&[])?.redact(intent);
        }
        let key = RecordKind::Job.key(id);
        let only_asks_again = self.job
            == Job::Review {
                base: None,
                intent: None,
            };
        if !only_asks_again || store.find(&key)?.is_none() {
            let draft = Draft::new(key, canonical::to_vec(&self.job));
            store.writer()?.commit(vec![draft])?;
        }
        if !matches!(state_of(store, id)?, JobState::Interrupted) {
            return Ok(());
        }

        let (has_ended, ending) = mpsc::channel();
        if self.detach {
            let mut worker = spawn_worker(call, id)?;
            thread::spawn(move || has_ended.send(worker.wait().is_ok()));
        } else {
            let (service, caller) = (call.service.clone(), call.caller.clone());
            call.spawn(move || {
                if let Err(failure) = service.call(&caller, PerformJob { id }) {
                    tracing::error!(%failure, "a job could not be performed");
                }
                drop(has_ended);
            });
        }
        // Until its worker has the lease, the job would seem interrupted.
        while matches!(state_of(store, id)?, JobState::Interrupted)
            && ending.recv_timeout(POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout)
        {}
        Ok(())
    }
}

fn spawn_worker(call: &Call, id: Id) -> Result<std::process::Child> {
    let Some(worker_command) = &call.service.worker else {
        return Err(Failure::invalid("this server cannot detach its work"));
    };
    let cannot_start = |error| {
        Failure::new(
            ErrorCode::IoError,
            format!("cannot start a process for the job: {error}"),
        )
    };
    let mut command = worker_command(id).map_err(cannot_start)?;
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // A host stops its server's whole group.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().map_err(cannot_start)
}

/// Says how the job of a request stands. The reply is null if there is none.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetJob {
    pub request_id: String,
}

impl Operation for GetJob {
    const NAME: &str = "get_job";
    const ACCESS: Access = Access::Inspect;
    type Reply = Option<JobState>;

    fn perform(self, call: &Call) -> Result<Option<JobState>> {
        let workspace = call.workspace()?;
        let id = job_id(call, &self.request_id)?;
        match workspace.store().find(&RecordKind::Job.key(id))? {
            Some(_) => Ok(Some(state_of(workspace.store(), id)?)),
            None => Ok(None),
        }
    }
}

/// Does a job's work, in the process that calls this.
#[derive(JsonSchema)]
pub struct PerformJob {
    pub id: Id,
}

impl Operation for PerformJob {
    const NAME: &str = "perform_job";
    const ACCESS: Access = Access::Execute;
    type Reply = ();

    fn perform(self, call: &Call) -> Result<()> {
        let workspace = call.workspace()?;
        let store = workspace.store();
        let job: Job = store
            .record(&RecordKind::Job.key(self.id))?
            .parse_manifest(store)?;
        let _working = store.lease(
            &lease_name(self.id),
            "another process with this job",
            LEASE_PATIENCE,
        )?;
        let has_ended = || matches!(store.find(&RecordKind::JobEnd.key(self.id)), Ok(Some(_)));
        if has_ended() {
            return Ok(());
        }

        let mut caller = call.caller.clone();
        caller.cancel = Arc::new(AtomicUsize::new(0));
        let is_stopping = || call.caller.cancel.load(Ordering::Relaxed) != 0;
        let outcome = thread::scope(|scope| {
            let working = scope.spawn(|| {
                job.run(&Call {
                    service: call.service,
                    caller: &caller,
                })
            });
            while !working.is_finished() {
                if is_stopping() || has_ended() {
                    caller.cancel.store(STOP_SIGNAL, Ordering::Relaxed);
                }
                thread::sleep(POLL_INTERVAL);
            }
            working
                .join()
                .unwrap_or_else(|_| Err(Failure::new(ErrorCode::Internal, "the job panicked")))
        });
        match outcome {
            Ok(state) => end(store, self.id, &state),
            // Its process is ending, and another may take it up.
            Err(_) if is_stopping() => Ok(()),
            Err(failure) => end(store, self.id, &JobState::failed(failure)),
        }
    }
}

impl Job {
    fn run(self, call: &Call) -> Result<JobState> {
        match self {
            Self::Review { base, intent } => {
                let request = ReviewBranch {
                    base,
                    rerun_base: false,
                    cross: None,
                    confirm: None,
                    choice: CheckChoice::default(),
                    description: Description {
                        intent,
                        ..Description::default()
                    },
                    then: ExportAndGates::default(),
                };
                Ok(JobState::Reviewed(
                    request.perform(call)?.verdict.heading.id,
                ))
            }
            Self::Apply {
                checks,
                fingerprint,
                storage_fingerprint,
                request_id,
            } => {
                let request = Apply {
                    choice: CheckChoice { checks, jobs: 1 },
                    fingerprint: Some(fingerprint),
                    storage_fingerprint,
                    request_id: Some(request_id),
                    in_background: false,
                };
                request.perform(call)?;
                Ok(JobState::Applied)
            }
        }
    }
}
