//! Carries a plan out.
//!
//! The request's record and the start of each run are committed together before anything executes,
//! so a repeated request finds them and starts nothing.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use exhibit_cas::{Digest, Draft, Id, Lease, Store, canonical};

use super::flow::FILES_VARIABLE;
use super::inputs::ProjectFiles;
use super::planner::PlanWithInputs;
use super::task::{self, Task};
use super::{Application, Check, CommandLine, Decision, PlannedCheck, Project};
use crate::execution::{ActiveRun, CommandSource, LEASE_TIMEOUT};
use crate::pattern::PathPattern;
use crate::threads::side_by_side;
use crate::{Echo, Error, Execution, GitFacts, Options, RecordKind, Result};

/// How to apply a plan.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// The checks to apply, with those that they need. All of them by default.
    pub only: Vec<String>,
    /// Refuse unless the plan still has this fingerprint.
    pub fingerprint: Option<Digest>,
    /// Makes the request safe to repeat.
    pub request_id: Option<Id>,
    /// How many checks run side by side. One by default.
    pub jobs: usize,
    /// Who is shown their output.
    pub echo: Option<Echo>,
    /// Set this to a signal's number to stop them.
    pub cancel: Arc<AtomicUsize>,
    /// Whether `echo` is also told when a command starts, and how long a silent one has run.
    #[doc(hidden)]
    pub announces: bool,
    /// The checks that run whatever evidence there is.
    #[doc(hidden)]
    pub forced: Vec<String>,
    /// The check that is only run again, to confirm what it showed.
    #[doc(hidden)]
    pub rerun: Option<Rerun>,
}

/// Has a check run once more. That run stands for no commit, and is never reused.
#[derive(Clone)]
pub struct Rerun {
    /// The check's name.
    pub check: String,
    /// Its declaration for only the tests concerned, if its command allows one.
    pub narrowed: Option<Check>,
    /// Names the inputs of the run that it repeats.
    pub inputs: Digest,
    /// Whether its `setup` has run in this copy already.
    pub is_set_up: bool,
}

/// An [`Application`] whose runs show as running, and have yet to execute.
pub struct Admission {
    application: Application,
    project: Project,
    tasks: Vec<Task>,
    jobs: usize,
}

impl Project {
    /// Waits for its turn in the checkout, then plans and runs the checks.
    pub fn apply(&self, store: &Store, options: &ApplyOptions) -> Result<Application> {
        let _turn = self.take_turn(store)?;
        self.admit(store, options)?.execute_in_turn(store)
    }

    /// As [`apply`](Self::apply), with the facts of the checkout before any check ran.
    #[doc(hidden)]
    pub fn apply_with_facts(
        &self,
        store: &Store,
        options: &ApplyOptions,
    ) -> Result<(Application, GitFacts)> {
        let _turn = self.take_turn(store)?;
        // Each of the two looks at every file of the checkout.
        let (admission, facts) = side_by_side(|| self.admit(store, options), || self.facts(store));
        let facts = facts?;
        Ok((admission?.execute_in_turn(store)?, facts))
    }

    /// Plans, and records the start of each run at once. A request that was admitted before has nothing
    /// left to execute.
    pub fn admit(&self, store: &Store, options: &ApplyOptions) -> Result<Admission> {
        let request_id = options.request_id.unwrap_or_else(Id::random);
        let key = RecordKind::Apply.key(request_id);
        let request = canonical::digest(&(self.key(), &options.only, options.fingerprint));
        let _admitting = store.lease(
            &key.to_string(),
            "another process with this request",
            LEASE_TIMEOUT,
        )?;
        if let Some(first) = store.find(&key)? {
            if first.request != request {
                return Err(exhibit_cas::Error::Conflict(key).into());
            }
            return Ok(self.admission(first.parse_manifest(store)?, Vec::new(), options));
        }

        let admission = self.prepare(store, request_id, options)?;
        let mut drafts = Vec::new();
        let mut ran_labels = Vec::new();
        for task in &admission.tasks {
            drafts.push(task.active.start_draft());
            ran_labels.push(self.ran_label(task.check()));
        }
        let record = Draft::new(key, canonical::to_vec(&admission.application));
        drafts.push(record.requested_by(request).labelled("ran", ran_labels));
        store.writer()?.commit(drafts)?;
        Ok(admission)
    }

    /// Plans, and makes a task of each check that is not reused. Nothing is committed yet.
    fn prepare(&self, store: &Store, request_id: Id, options: &ApplyOptions) -> Result<Admission> {
        let config = self.config()?;
        let files = ProjectFiles::list(self, &config, store)?;
        let PlanWithInputs { mut plan, inputs } =
            self.plan_with(store, &config, &files, &options.only, &options.forced)?;
        if let Some(expected) = options.fingerprint
            && expected != plan.fingerprint
        {
            return Err(Error::PlanChanged(plan.fingerprint));
        }

        if plan
            .checks
            .iter()
            .all(|planned| planned.decision == Decision::Reuse)
        {
            return Ok(self.admission(Application { request_id, plan }, Vec::new(), options));
        }
        let facts = self.facts_with(&files.outputs)?;
        let mut tasks = Vec::new();
        for (planned, inputs) in plan.checks.iter_mut().zip(inputs) {
            if planned.decision == Decision::Reuse {
                continue;
            }
            store.admit()?;
            let rerun = options.rerun.as_ref();
            let own_rerun = rerun.filter(|rerun| rerun.check == planned.check);
            let narrowed = own_rerun.and_then(|rerun| rerun.narrowed.as_ref());
            let check = narrowed.unwrap_or(&config.checks[&planned.check]);
            let run_id = Id::derived(&[&request_id.to_string(), &planned.check]);
            planned.run_id = Some(run_id);
            let mut active = ActiveRun::new(
                store,
                run_id,
                self.execution_of(store, check, options)?,
                self.recording_of(&planned.check, check),
                CommandSource::Config {
                    facts: &facts,
                    copy: self.copy_of.as_ref().map(|source| &source.copy),
                    announces: options.announces,
                },
            )?;
            active.compares_output = check.flow.is_some() && check.collect.is_empty();
            active.sizes = PathPattern::all(&check.sizes, &active.directory)?;
            active.run.fingerprint = Some(planned.fingerprint);
            active.run.declaration = Some(check.declaration());
            if self.copy_of.is_some() {
                active.run.copy = Some(check.preparation());
            }
            if let Some(rerun) = own_rerun {
                active.run.fingerprint = None;
                active.run.partial = narrowed.is_some();
                active.run.rerun_of = Some(rerun.inputs);
            }
            tasks.push(Task {
                active,
                needs: check
                    .needs
                    .iter()
                    .filter(|need| config.checks.contains_key(*need))
                    .cloned()
                    .collect(),
                blocked: reason_if_blocked(planned),
                setup: self.setup_of(check, rerun),
                declared_variables: check.env.clone(),
                inputs,
            });
        }
        Ok(self.admission(Application { request_id, plan }, tasks, options))
    }

    fn admission(
        &self,
        application: Application,
        tasks: Vec<Task>,
        options: &ApplyOptions,
    ) -> Admission {
        Admission {
            application,
            project: self.clone(),
            tasks,
            jobs: options.jobs.max(1),
        }
    }

    fn execution_of(
        &self,
        store: &Store,
        check: &Check,
        options: &ApplyOptions,
    ) -> Result<Execution> {
        let mut env = match &self.copy_of {
            Some(source) => source.copy.variables(&check.env, &self.environment),
            None => check.env.clone(),
        };
        if let Some(flow) = &check.flow {
            env.insert(
                FILES_VARIABLE.into(),
                flow.lay_out(store)?.to_string_lossy().into_owned(),
            );
        }
        let command = check.command.as_ref().map(CommandLine::words);
        Ok(Execution {
            command: command.unwrap_or_default(),
            directory: Some(self.directory_of(check)),
            env,
            collect: check.collect.clone(),
            timeout: check.time_allowed().map_err(Error::Invalid)?,
            echo: options.echo.clone(),
            cancel: options.cancel.clone(),
        })
    }

    fn recording_of(&self, name: &str, check: &Check) -> Options {
        Options {
            check: Some(name.to_owned()),
            id: None,
            root: Some(self.root.clone()),
            commit: None,
            detached: false,
            status: None,
            shard: None,
            partial: self.copy_of.as_ref().is_some_and(|source| source.is_mixed),
            redact_env: check.redact_env.clone(),
            withhold: check.withhold.clone(),
            repeats: check.repeats,
            collection: self.named_collection.clone(),
            environment: self.environment.clone(),
        }
    }

    /// Only a temporary copy is set up. The user's own checkout is as they have installed it.
    fn setup_of(&self, check: &Check, rerun: Option<&Rerun>) -> Option<Vec<OsString>> {
        if self.copy_of.is_none() || rerun.is_some_and(|rerun| rerun.is_set_up) {
            return None;
        }
        check.setup.as_ref().map(CommandLine::words)
    }

    fn take_turn(&self, store: &Store) -> Result<Lease> {
        let name = format!("checkout {}", self.root.display());
        Ok(store.lease(&name, "another apply in this checkout", LEASE_TIMEOUT)?)
    }
}

fn reason_if_blocked(planned: &PlannedCheck) -> Option<String> {
    match planned.decision {
        Decision::Blocked => Some(planned.reason.clone()),
        Decision::Run | Decision::Reuse => None,
    }
}

impl Admission {
    /// What was taken on.
    pub fn application(&self) -> &Application {
        &self.application
    }

    /// Waits for its turn in the checkout, and runs the checks.
    pub fn execute(self, store: &Store) -> Result<Application> {
        if self.tasks.is_empty() {
            return Ok(self.application);
        }
        let _turn = self.project.take_turn(store)?;
        self.execute_in_turn(store)
    }

    fn execute_in_turn(self, store: &Store) -> Result<Application> {
        task::execute_all(store, &self.application.plan, self.tasks, self.jobs)?;
        Ok(self.application)
    }
}
