//! Executes the checks of a plan, each after those that it needs.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, mpsc};

use exhibit_cas::Store;
use exhibit_evidence::GapCode;

use super::planner::PlannedInputs;
use super::{Decision, Plan};
use crate::base::Installation;
use crate::collect::CollectedFiles;
use crate::conclusion::Ending;
use crate::execution::ActiveRun;
use crate::process::CommandOutcome;
use crate::{Gap, Result, Run, Status};

/// A check whose run has started, and whose command has not.
pub(super) struct Task {
    pub active: ActiveRun,
    pub needs: Vec<String>,
    /// Why it cannot run, if it cannot.
    pub blocked: Option<String>,
    /// The words of the command to run first.
    pub setup: Option<Vec<OsString>>,
    pub declared_variables: BTreeMap<String, String>,
    pub inputs: PlannedInputs,
}

/// Executes `tasks`, at most `jobs` at a time. An error stops no other task, and the first is returned.
pub(super) fn execute_all(store: &Store, plan: &Plan, tasks: Vec<Task>, jobs: usize) -> Result<()> {
    let mut queue = Queue::new(plan, tasks);
    let setups = &Setups::default();
    let (sender, endings) = mpsc::channel();
    let mut running = 0;
    let mut first_error = None;
    std::thread::scope(|scope| {
        loop {
            while running < jobs
                && let Some(task) = queue.take_ready()
            {
                let sender = sender.clone();
                scope.spawn(move || {
                    let check = task.check().to_owned();
                    // The caller's echo may panic, and the loop waits for word of every task.
                    let execute = AssertUnwindSafe(|| task.execute(store, setups));
                    sender
                        .send((check, panic::catch_unwind(execute)))
                        .expect("the receiver outlives the scope");
                });
                running += 1;
            }
            if running == 0 {
                break;
            }
            let (check, ending) = endings.recv().expect("a sender is held here");
            let run = ending.unwrap_or_else(|payload| panic::resume_unwind(payload));
            let status = run.map(|run| run.status);
            running -= 1;
            let has_passed = matches!(status, Ok(Status::Passed));
            queue.has_passed.insert(check, has_passed);
            if let Err(error) = status {
                first_error.get_or_insert(error);
            }
        }
    });
    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

struct Queue {
    waiting: Vec<Task>,
    /// For each check that has ended or is reused, whether it passed.
    has_passed: HashMap<String, bool>,
}

impl Queue {
    fn new(plan: &Plan, tasks: Vec<Task>) -> Self {
        let mut has_passed = HashMap::new();
        for planned in &plan.checks {
            if planned.decision == Decision::Reuse {
                has_passed.insert(planned.check.clone(), true);
            }
        }
        Self {
            waiting: tasks,
            has_passed,
        }
    }

    /// The first task whose needs have all ended. It is blocked if one of them did not pass.
    fn take_ready(&mut self) -> Option<Task> {
        let has_ended = |need: &String| self.has_passed.contains_key(need);
        let position = self
            .waiting
            .iter()
            .position(|task| task.needs.iter().all(has_ended))?;
        let mut task = self.waiting.remove(position);
        if task.blocked.is_none()
            && let Some(need) = task.needs.iter().find(|need| !self.has_passed[*need])
        {
            task.blocked = Some(format!("it needs `{need}`, which did not pass"));
        }
        Some(task)
    }
}

/// The setup commands that have succeeded, so that checks which share one run it once.
#[derive(Default)]
struct Setups {
    succeeded: Mutex<Vec<Setup>>,
}

#[derive(PartialEq)]
struct Setup {
    words: Vec<OsString>,
    directory: PathBuf,
}

impl Setups {
    /// Runs `words` for `task`, unless they have succeeded in its directory. Returns the outcome of a failure.
    fn run_once(
        &self,
        store: &Store,
        task: &Task,
        words: &[OsString],
    ) -> Result<Option<CommandOutcome>> {
        let setup = Setup {
            words: words.to_vec(),
            directory: task.active.directory.clone(),
        };
        // The lock is held while it runs, so that a check which shares it waits.
        let mut succeeded = self
            .succeeded
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if succeeded.contains(&setup) {
            return Ok(None);
        }
        let failure = task.set_up(store, words)?;
        if failure.is_none() {
            succeeded.push(setup);
        }
        Ok(failure)
    }
}

impl Task {
    pub(super) fn check(&self) -> &str {
        &self.active.run.check
    }

    fn execute(mut self, store: &Store, setups: &Setups) -> Result<Run> {
        if self.active.is_cancelled(store) {
            return self.end_unrun(store, Status::Cancelled, CollectedFiles::default());
        }
        if let Some(reason) = &self.blocked {
            let gap = Gap::of(GapCode::Blocked, format!("the check did not run: {reason}"));
            let collected = CollectedFiles {
                gaps: vec![gap],
                ..CollectedFiles::default()
            };
            return self.end_unrun(store, Status::Skipped, collected);
        }

        let planned = self.inputs.digests;
        // They may have been edited while the check waited for its turn.
        let at_start = self.inputs.files.hash(store);
        let mut before_command = planned;
        if let Some(words) = &self.setup {
            if let Some(failure) = setups.run_once(store, &self, words)? {
                return self.end_after_failed_setup(store, failure);
            }
            // What setup does to tracked files, as to a lockfile, is how the project is installed.
            before_command = self.inputs.files.hash(store);
        }
        let mut gaps = match &self.active.copy {
            Some(copy) => copy.mend_links(self.active.variables()),
            None => Vec::new(),
        };
        let finished = self.active.run_command(store)?;
        let at_end = self.inputs.files.hash(store);

        if at_start != planned || at_end != planned {
            // It did not test the planned inputs, so no later plan may reuse it for them.
            self.active.run.fingerprint = None;
        }
        if at_start.tracked != planned.tracked || at_end.tracked != before_command.tracked {
            let message = "tracked inputs changed while the check ran, so it did not test the checkout as it was";
            gaps.push(Gap::of(GapCode::InputsChanged, message));
        }
        self.active.collect_and_end(store, finished, gaps)
    }

    /// Runs the setup command, but for any part whose result was kept. Returns the outcome of a failure.
    fn set_up(&self, store: &Store, words: &[OsString]) -> Result<Option<CommandOutcome>> {
        let active = &self.active;
        let failure_of = |words| -> Result<_> {
            let outcome = active.execute(store, words)?;
            Ok(Some(outcome).filter(|outcome| outcome.exit_code != 0))
        };
        let installation = active.copy.as_ref().and_then(|copy| {
            Installation::of(
                words,
                &active.directory,
                &self.declared_variables,
                &copy.git,
                store,
            )
        });
        let Some(installation) = &installation else {
            return failure_of(words);
        };

        if installation.restore() {
            active.announce("the packages are those that were installed for an earlier base");
        } else if let Some(failure) = failure_of(&installation.command)? {
            return Ok(Some(failure));
        } else {
            installation.keep();
        }
        match &installation.afterwards {
            Some(words) => failure_of(words),
            None => Ok(None),
        }
    }

    fn end_after_failed_setup(self, store: &Store, setup: CommandOutcome) -> Result<Run> {
        let message = format!("the setup command exited with {}", setup.exit_code);
        let collected = CollectedFiles {
            logs: setup.logs,
            gaps: vec![Gap::of(GapCode::SetupFailed, message)],
            ..CollectedFiles::default()
        };
        self.end_unrun(store, setup.stopped.unwrap_or(Status::Skipped), collected)
    }

    /// Ends the run though its command has not run.
    fn end_unrun(self, store: &Store, status: Status, collected: CollectedFiles) -> Result<Run> {
        let ending = Ending::without_command(Some(status));
        self.active.end(store, collected, ending)
    }
}
