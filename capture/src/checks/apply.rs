//! Carries a plan out.
//!
//! The request's record and the start of each run are committed together before anything executes,
//! so a repeated request finds them and starts nothing.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use exhibit_cas::{Digest, Draft, Id, Lease, RecordKey, Store, canonical};
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Sources, State};
use super::{Decision, Plan, Project};
use crate::collect::Harvest;
use crate::execution::{PATIENCE, Started};
use crate::{Echo, Error, Execution, Gap, Options, Result, Run, Status};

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
}

/// A plan that was taken on, with the id of each check's run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Application {
    /// The request's id.
    pub request_id: Id,
    /// The plan.
    #[serde(flatten)]
    pub plan: Plan,
}

impl Application {
    /// The kind of its record.
    pub const KIND: &str = "apply";

    /// Reads what the request `id` took on.
    pub fn load(store: &Store, id: Id) -> Result<Self> {
        Ok(store
            .record(&RecordKey::new(Self::KIND, id))?
            .parse_manifest(store)?)
    }
}

/// An [`Application`] whose runs show as running, and have yet to execute.
pub struct Admission {
    application: Application,
    project: Project,
    tasks: Vec<Task>,
    jobs: usize,
}

struct Task {
    started: Started,
    needs: Vec<String>,
    blocked: Option<String>,
    setup: Option<Vec<OsString>>,
    inputs: (Inputs, State),
}

impl Project {
    /// Waits for its turn in the checkout, then plans and runs the checks.
    pub fn apply(&self, store: &Store, options: &ApplyOptions) -> Result<Application> {
        let _turn = self.take_turn(store)?;
        self.admit(store, options)?.execute_in_turn(store)
    }

    fn take_turn(&self, store: &Store) -> Result<Lease> {
        Ok(store.lease(
            &format!("checkout {}", self.root.display()),
            "another apply in this checkout",
            PATIENCE,
        )?)
    }

    /// Plans, and records the start of each run at once. A request that was admitted before has nothing
    /// left to execute.
    pub fn admit(&self, store: &Store, options: &ApplyOptions) -> Result<Admission> {
        let request_id = options.request_id.unwrap_or_else(Id::random);
        let key = RecordKey::new(Application::KIND, request_id);
        let request = canonical::digest(&(self.key(), &options.only, options.fingerprint));
        let _admitting = store.lease(
            &key.to_string(),
            "another process with this request",
            PATIENCE,
        )?;
        let admission = |application, tasks| Admission {
            application,
            project: self.clone(),
            tasks,
            jobs: options.jobs.max(1),
        };
        match store.find(&key)? {
            Some(first) if first.request == request => {
                return Ok(admission(first.parse_manifest(store)?, Vec::new()));
            }
            Some(_) => return Err(exhibit_cas::Error::Conflict(key).into()),
            None => {}
        }
        let config = self.config()?;
        let sources = Sources::of(self, &config, store)?;
        let (mut plan, inputs) = self.plan_with(store, &config, &sources, &options.only)?;
        if options
            .fingerprint
            .is_some_and(|expected| expected != plan.fingerprint)
        {
            return Err(Error::PlanChanged(plan.fingerprint));
        }
        let (facts, mut tasks) = (self.facts_with(&sources)?, Vec::new());
        for (planned, inputs) in plan
            .checks
            .iter_mut()
            .zip(inputs)
            .filter(|(planned, _)| planned.decision != Decision::Reuse)
        {
            store.admit()?;
            let check = &config.checks[&planned.check];
            let execution = Execution {
                command: check
                    .command
                    .iter()
                    .flat_map(|command| command.words())
                    .collect(),
                directory: Some(self.directory_of(check)),
                env: check.env.clone(),
                collect: check.collect.clone(),
                timeout: check.time_allowed().map_err(Error::Invalid)?,
                echo: options.echo.clone(),
                cancel: options.cancel.clone(),
            };
            let recording = Options {
                check: Some(planned.check.clone()),
                root: Some(self.root.clone()),
                redact_env: check.redact_env.clone(),
                withhold: check.withhold.clone(),
                ..Options::default()
            };
            let id = *planned
                .run_id
                .insert(Id::derived(&[&request_id.to_string(), &planned.check]));
            let mut started = Started::new(store, id, execution, recording, Some(facts.clone()))?;
            started.run.fingerprint = Some(planned.fingerprint);
            let blocked = (planned.decision == Decision::Blocked).then(|| planned.reason.clone());
            let setup = check
                .setup
                .as_ref()
                .filter(|_| self.copy_of.is_some())
                .map(|setup| setup.words());
            tasks.push(Task {
                started,
                needs: check.needs.clone(),
                blocked,
                setup,
                inputs,
            });
        }
        let application = Application { request_id, plan };
        let record = Draft::new(key, canonical::to_vec(&application))
            .requested_by(request)
            .labelled(
                "ran",
                tasks
                    .iter()
                    .map(|task| self.ran_label(&task.started.run.check)),
            );
        store.writer()?.commit(
            tasks
                .iter()
                .map(|task| task.started.draft())
                .chain([record])
                .collect(),
        )?;
        Ok(admission(application, tasks))
    }
}

impl Admission {
    /// What was taken on.
    pub fn application(&self) -> &Application {
        &self.application
    }

    /// Waits for its turn in the checkout, and runs the checks.
    pub fn execute(self, store: &Store) -> Result<Application> {
        let _turn = (!self.tasks.is_empty())
            .then(|| self.project.take_turn(store))
            .transpose()?;
        self.execute_in_turn(store)
    }

    fn execute_in_turn(mut self, store: &Store) -> Result<Application> {
        let reused = self
            .application
            .plan
            .checks
            .iter()
            .filter(|planned| planned.decision == Decision::Reuse);
        let mut passed: HashMap<String, bool> = reused
            .map(|planned| (planned.check.clone(), true))
            .collect();
        let (set_up, (sender, ended)) = (&Mutex::default(), mpsc::channel());
        let (mut running, mut failure) = (0, None);
        std::thread::scope(|scope| {
            loop {
                let ready = self
                    .tasks
                    .iter()
                    .position(|task| task.needs.iter().all(|need| passed.contains_key(need)));
                if let Some(mut task) = ready
                    .filter(|_| running < self.jobs)
                    .map(|position| self.tasks.remove(position))
                {
                    let unmet = task.needs.iter().find(|need| !passed[*need]);
                    task.blocked = task
                        .blocked
                        .or(unmet.map(|need| format!("it needs `{need}`, which did not pass")));
                    let sender = sender.clone();
                    scope.spawn(move || {
                        sender
                            .send((
                                task.started.run.check.clone(),
                                task.execute(store, set_up).map(|run| run.status),
                            ))
                            .is_ok()
                    });
                    running += 1;
                } else if let Some((check, run)) =
                    (running > 0).then(|| ended.recv().ok()).flatten()
                {
                    passed.insert(check, matches!(run, Ok(Status::Passed)));
                    failure = failure.take().or(run.err());
                    running -= 1;
                } else {
                    break;
                }
            }
        });
        failure.map_or(Ok(self.application), Err)
    }
}

impl Task {
    /// `set_up` has the setup commands that have succeeded, so that checks which share one run it once.
    fn execute(
        self,
        store: &Store,
        set_up: &Mutex<Vec<(Vec<OsString>, std::path::PathBuf)>>,
    ) -> Result<Run> {
        let Self {
            started,
            blocked,
            setup,
            inputs: (inputs, planned),
            ..
        } = self;
        let gap = |code, message| Harvest {
            gaps: vec![Gap::new(code, message)],
            ..Harvest::default()
        };
        if started.is_cancelled(store) {
            return started.end(store, Harvest::default(), Some(Status::Cancelled), None);
        }
        if let Some(reason) = blocked {
            return started.end(
                store,
                gap("blocked", format!("the check did not run: {reason}")),
                Some(Status::Skipped),
                None,
            );
        }
        // They may have been edited while the check waited for its turn.
        let (at_start, has_setup) = (inputs.state(), setup.is_some());
        if let Some(setup) = setup.map(|words| (words, started.directory().to_owned())) {
            let mut set_up = set_up.lock().unwrap_or_else(PoisonError::into_inner);
            if !set_up.contains(&setup) {
                let outcome = started.spawn(store, &setup.0)?;
                if outcome.exit_code != 0 {
                    let harvest = Harvest {
                        logs: outcome.logs,
                        ..gap(
                            "setup_failed",
                            format!("the setup command exited with {}", outcome.exit_code),
                        )
                    };
                    return started.end(
                        store,
                        harvest,
                        outcome.stopped.or(Some(Status::Skipped)),
                        None,
                    );
                }
                set_up.push(setup);
            }
        }
        // What setup does to tracked files, as to a lockfile, is how the project is installed.
        let before = if has_setup { inputs.state() } else { planned };
        started.execute(store, &|run, gaps| {
            let after = inputs.state();
            run.fingerprint = run.fingerprint.filter(|_| at_start == planned && after == planned);
            if at_start.tracked != planned.tracked || after.tracked != before.tracked {
                gaps.push(Gap::of(crate::GapCode::InputsChanged,
                    "tracked inputs changed while the check ran, so it did not test the checkout as it was",
                ));
            }
        })
    }
}
