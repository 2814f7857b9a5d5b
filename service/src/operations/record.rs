//! From files, or a command, to a run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use exhibit_capture::{
    Execution, Gap, Options, Privacy, Project, Repeats, Run, RunSummary, Shard, Status,
};
use exhibit_cas::{ErrorCode, Store};
use exhibit_review::Workspace;
use schemars::JsonSchema;
use serde::Serialize;

use crate::paths::inside_project;
use crate::references::request_id;
use crate::{Access, Call, Operation, Result, Secrets, memory};

/// How to record a run.
#[derive(Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Recording {
    /// The check's name. `tests` by default.
    pub check: Option<String>,
    /// Makes the request safe to repeat. If it is a UUID, it is the run's id.
    pub request_id: Option<String>,
    /// The directory outside which nothing is read. For an agent it is never wider than the project.
    pub root: Option<PathBuf>,
    pub commit: Option<String>,
    pub status: Option<Status>,
    pub shard: Option<Shard>,
    pub partial: bool,
    /// What it means when a name comes twice. By default, what `exhibit.toml` says of the check.
    pub repeats: Option<Repeats>,
    pub secrets: Secrets,
}

impl Recording {
    fn into_options(self, workspace: &Workspace, project: &Project) -> Result<Options> {
        let check = self.check.as_deref().unwrap_or(Options::DEFAULT_CHECK);
        let config = project.config()?;
        let declared_repeats = config.checks.get(check).map(|check| check.repeats);

        let mut options = workspace.recording_options();
        options.check = self.check;
        options.id = self.request_id.as_deref().map(request_id);
        options.root = self.root;
        options.commit = self.commit;
        options.status = self.status;
        options.shard = self.shard;
        options.partial = self.partial;
        options.repeats = self.repeats.or(declared_repeats).unwrap_or_default();
        options.redact_env = self.secrets.redact_env;
        options.withhold = self.secrets.withhold;
        options.add_declared_secrets(&config);
        Ok(options)
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recorded {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub gaps: Vec<Gap>,
    pub exit_code: Option<i32>,
    pub original_count: usize,
    pub privacy: Privacy,
}

impl From<Run> for Recorded {
    fn from(run: Run) -> Self {
        Self {
            summary: run.summary(),
            exit_code: run.exit_code,
            original_count: run.evidence.originals.len(),
            gaps: run.evidence.gaps,
            privacy: run.evidence.privacy,
        }
    }
}

/// Keeps files as a run.
#[derive(JsonSchema)]
pub struct Record {
    /// Files or directories. An agent's start from the project's root, and stay inside it.
    pub paths: Vec<PathBuf>,
    pub recording: Recording,
}

impl Operation for Record {
    const NAME: &str = "record";
    const ACCESS: Access = Access::Author;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = Recorded;

    fn perform(self, call: &Call) -> Result<Recorded> {
        let workspace = call.workspace()?;
        let project = workspace.project()?;
        let store = workspace.store();
        let mut options = self.recording.into_options(&workspace, &project)?;
        if call.caller.is_person() {
            return Ok(exhibit_capture::record(store, &self.paths, &options)?.into());
        }

        let mut paths = Vec::new();
        for given in &self.paths {
            match inside_project(&project, given) {
                Ok(path) => paths.push(path),
                // A retry may come after the files were cleared away.
                Err(failure) if failure.code == ErrorCode::InvalidPath => {
                    return earlier_run(store, &options)
                        .map(Recorded::from)
                        .ok_or(failure);
                }
                Err(failure) => return Err(failure),
            }
        }
        options.root = match &paths[..] {
            [directory] if directory.is_dir() => None,
            _ => Some(project.root().to_owned()),
        };
        Ok(exhibit_capture::record(store, &paths, &options)?.into())
    }
}

/// The run that an earlier request with the same id and check made.
fn earlier_run(store: &Store, options: &Options) -> Option<Run> {
    let run = Run::load(store, options.id?).ok()?;
    match &options.check {
        Some(check) if *check != run.check => None,
        _ => Some(run),
    }
}

/// Runs any command, and keeps its output and the files that it writes.
#[derive(JsonSchema)]
pub struct RunCommand {
    pub command: Vec<OsString>,
    /// Paths or patterns of what it writes.
    pub collect: Vec<String>,
    pub timeout: Option<Duration>,
    pub recording: Recording,
}

impl Operation for RunCommand {
    const NAME: &str = "run";
    const ACCESS: Access = Access::Person;
    type Reply = Recorded;

    fn perform(self, call: &Call) -> Result<Recorded> {
        let workspace = call.workspace()?;
        let options = self
            .recording
            .into_options(&workspace, &workspace.project()?)?;

        let mut execution = Execution::default();
        execution.command = self.command;
        execution.collect = self.collect;
        execution.timeout = self.timeout;
        execution.echo = call.caller.echo.clone();
        execution.cancel = call.caller.cancel.clone();
        Ok(exhibit_capture::run(workspace.store(), &execution, &options)?.into())
    }
}
