//! Runs a command, and records what it printed and wrote.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use exhibit_cas::{Digest, Draft, Id, Lease, Store, Timestamp};

use crate::collect::{self, Found, Harvest, Stamp, Tidier};
use crate::privacy::Policy;
use crate::process::{self, Outcome, Watch};
use crate::recorder::{conclude, working_directory};
use crate::{Echo, Error, Gap, Git, GitFacts, Options, Result, Run, Status, pattern, runs};

/// The longest wait for another process's run or apply.
pub(crate) const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// How often the store is asked whether another process has cancelled the run.
const CANCEL_POLL: Duration = Duration::from_millis(200);
const SIGINT: i32 = 2;

/// A command to run, and what to collect after it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Execution {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Where it runs. The working directory by default.
    pub directory: Option<PathBuf>,
    /// Variables to set for it.
    pub env: BTreeMap<String, String>,
    /// Paths or patterns, from its directory, of what it writes.
    pub collect: Vec<String>,
    /// When to stop it.
    pub timeout: Option<Duration>,
    /// Who is shown its output.
    pub echo: Option<Echo>,
    /// Set this to a signal's number to stop it.
    pub cancel: Arc<AtomicUsize>,
}

/// Runs a command and records it. Repeated under one id, it returns the first run and starts nothing.
pub fn run(store: &Store, execution: &Execution, options: &Options) -> Result<Run> {
    let id = options.id.unwrap_or_else(Id::random);
    let mut started = Started::new(store, id, execution.clone(), options.clone(), None)?;
    started.is_declared = false;
    let is_retry = Run::admit(store, id)?;
    store.commit(started.draft())?;
    if is_retry {
        drop(started);
        return Run::load(store, id);
    }
    started.execute(store, &|_, _| {})
}

/// A run that shows as running from when its draft is committed until this is dropped.
pub(crate) struct Started {
    pub run: Run,
    execution: Execution,
    declared: Option<Status>,
    outputs: Vec<Output>,
    policy: Policy,
    root: PathBuf,
    checkout: Option<Git>,
    request: Digest,
    /// Whether `exhibit.toml` chose the command, and not a person at a shell.
    is_declared: bool,
    _lease: Lease,
}

/// One path or pattern to collect.
pub(crate) struct Output {
    given: String,
    pub start: PathBuf,
    rest: Option<globset::GlobSet>,
}

impl Output {
    pub(crate) fn new(given: &str, directory: &Path) -> Result<Self> {
        let literal = if directory.join(given).exists() {
            given
        } else {
            pattern::literal_start(given)
        };
        let rest = given[literal.len()..].trim_start_matches('/');
        let rest = (!rest.is_empty())
            .then(|| pattern::anchored(&[rest.to_owned()]))
            .transpose()
            .map_err(Error::Invalid)?;
        // It may not exist yet, so only the part that does can be resolved.
        let start = directory.join(literal);
        let resolved = start.ancestors().find_map(|part| {
            Some(
                part.canonicalize()
                    .ok()?
                    .join(start.strip_prefix(part).ok()?),
            )
        });
        Ok(Self {
            given: given.to_owned(),
            start: resolved.unwrap_or(start).components().collect(),
            rest,
        })
    }

    pub(crate) fn holds(&self, path: &Path) -> bool {
        path.strip_prefix(&self.start)
            .is_ok_and(|inside| self.rest.as_ref().is_none_or(|rest| rest.is_match(inside)))
    }
}

impl Started {
    /// Takes the run's lease, after any process that has it. `facts` saves looking at the checkout.
    pub(crate) fn new(
        store: &Store,
        id: Id,
        mut execution: Execution,
        options: Options,
        facts: Option<GitFacts>,
    ) -> Result<Self> {
        let policy = options.policy(&execution.env)?;
        if execution.command.is_empty() {
            return Err(Error::Invalid("there is no command to run".into()));
        }
        let directory = execution
            .directory
            .take()
            .map_or_else(working_directory, |path| {
                Ok(path.canonicalize().unwrap_or(path))
            })?;
        let outputs = execution
            .collect
            .iter()
            .map(|given| Output::new(given, &directory))
            .collect::<Result<Vec<_>>>()?;
        let root = options.root_for(
            &outputs
                .iter()
                .map(|output| output.start.clone())
                .collect::<Vec<_>>(),
            &directory,
        )?;
        let checkout = Git::discover(&directory);
        let is_output = |path: &Path| {
            path.starts_with(store.path()) || outputs.iter().any(|output| output.holds(path))
        };
        let facts = facts.map_or_else(
            || options.facts(checkout.as_ref(), &directory, &is_output),
            Ok,
        )?;
        let tidier = Tidier::new(&policy.redactor, [&root, &directory]);
        let mut command: Vec<String> = execution
            .command
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        command.iter_mut().for_each(|word| tidier.name(word));
        Ok(Self {
            request: options.request(&(&command, &execution.collect)),
            run: options.start(id, facts, Some(command), &policy.redactor),
            execution: Execution {
                directory: Some(directory),
                ..execution
            },
            declared: options.status,
            outputs,
            policy,
            root,
            checkout,
            is_declared: true,
            _lease: store.lease(
                &runs::lease_name(&id),
                "another process's run under this id",
                PATIENCE,
            )?,
        })
    }

    pub(crate) fn draft(&self) -> Draft {
        self.run.draft().requested_by(self.request)
    }

    pub(crate) fn directory(&self) -> &Path {
        self.execution.directory.as_deref().unwrap_or(&self.root)
    }

    pub(crate) fn is_cancelled(&self, store: &Store) -> bool {
        self.execution.cancel.load(Ordering::Relaxed) != 0 || Run::is_cancelled(store, self.run.id)
    }

    /// Runs `words` in the run's directory and environment.
    pub(crate) fn spawn(&self, store: &Store, words: &[OsString]) -> Result<Outcome> {
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .envs(&self.execution.env)
            .current_dir(self.directory());
        if self.is_declared {
            // A declared check is the pull request's code, and must not be able to sign.
            command.env_remove("EXHIBIT_SIGNING_KEY");
        }
        let asked = Cell::new(Instant::now());
        let cancelled = || match self.execution.cancel.load(Ordering::Relaxed) {
            0 if asked.get().elapsed() < CANCEL_POLL => None,
            0 => {
                asked.set(Instant::now());
                Run::is_cancelled(store, self.run.id).then_some(SIGINT)
            }
            signal => Some(signal as i32),
        };
        let echo = |stream, bytes: &[u8]| {
            self.execution
                .echo
                .iter()
                .for_each(|echo| echo(&self.run.check, stream, bytes))
        };
        let watch = Watch {
            timeout: self.execution.timeout,
            cancelled: &cancelled,
            echo: &echo,
            redactor: &self.policy.redactor,
        };
        process::execute(store, command, !self.is_declared, &watch)
    }

    /// Runs the command and ends the run. `afterwards` is called in between.
    pub(crate) fn execute(
        mut self,
        store: &Store,
        afterwards: &dyn Fn(&mut Run, &mut Vec<Gap>),
    ) -> Result<Run> {
        let stamp = |file: &Found| {
            file.path
                .symlink_metadata()
                .ok()
                .map(|metadata| Stamp::of(&metadata))
        };
        let before: HashMap<_, _> = self
            .list(store, &mut Vec::new())?
            .iter()
            .map(|file| (file.path.clone(), stamp(file)))
            .collect();
        let outcome = self.spawn(store, &self.execution.command)?;

        let mut harvest = Harvest {
            logs: outcome.logs,
            ..Harvest::default()
        };
        afterwards(&mut self.run, &mut harvest.gaps);
        let files = self.list(store, &mut harvest.gaps).unwrap_or_else(|error| {
            harvest.gaps.push(Gap::new(error.code(), error.to_string()));
            Vec::new()
        });
        let (untouched, fresh): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|file| before.get(&file.path) == Some(&stamp(file)));
        harvest.files = fresh;
        // Committed snapshots are evidence though the run did not write them. A committed report is not.
        let tracked: HashSet<PathBuf> = self
            .checkout
            .iter()
            .filter(|_| !untouched.is_empty())
            .flat_map(Git::tracked)
            .flatten()
            .collect();
        for file in untouched {
            if tracked.contains(&file.path) && !collect::is_report(&file) {
                harvest.files.push(file);
            } else {
                harvest.stale.insert(file.name);
            }
        }
        harvest.files.sort_by(|a, b| a.name.cmp(&b.name));
        for output in self
            .outputs
            .iter()
            .filter(|output| !harvest.files.iter().any(|file| output.holds(&file.path)))
        {
            harvest.gaps.push(Gap::of(
                crate::GapCode::NothingCollected,
                format!("the command wrote nothing at `{}`", output.given),
            ));
        }
        let program = self.execution.command[0].display();
        harvest.gaps.extend(outcome.start_error.map(|error| {
            Gap::of(
                crate::GapCode::CommandNotStarted,
                format!("cannot start `{program}`: {error}"),
            )
        }));
        let declared = outcome.stopped.or(self.declared);
        self.end(store, harvest, declared, Some(outcome.exit_code))
    }

    fn list(&self, store: &Store, gaps: &mut Vec<Gap>) -> Result<Vec<Found>> {
        let starts: Vec<PathBuf> = self
            .outputs
            .iter()
            .map(|output| output.start.clone())
            .filter(|start| start.symlink_metadata().is_ok())
            .collect();
        let wanted = |path: &Path| self.outputs.iter().any(|output| output.holds(path));
        collect::walk(&starts, &self.root, store.path(), &wanted, gaps)
    }

    pub(crate) fn end(
        mut self,
        store: &Store,
        mut harvest: Harvest,
        declared: Option<Status>,
        exit_code: Option<i32>,
    ) -> Result<Run> {
        let writer = store.writer()?;
        let mut collect = |harvest: &Harvest| {
            collect::collect(
                &writer,
                &mut self.policy,
                &self.root,
                self.execution.directory.as_deref(),
                harvest,
            )
        };
        let mut evidence = match collect(&harvest) {
            // The command has run, so its output is kept even when its files are past a limit.
            Err(error @ Error::Limit { .. }) => {
                harvest.files.clear();
                harvest.gaps.push(Gap::new(error.code(), error.to_string()));
                collect(&harvest)?
            }
            evidence => evidence?,
        };
        let status = conclude(&mut evidence, declared, exit_code);
        let run = Run {
            ended_at: Some(Timestamp::now()),
            evidence,
            exit_code,
            status,
            ..self.run
        };
        writer.commit(vec![run.draft().requested_by(self.request)])?;
        Ok(run)
    }
}
