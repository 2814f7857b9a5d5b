//! Runs a command, and records what it printed and wrote.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use exhibit_cas::{Digest, Draft, Id, Lease, Store, Timestamp};
use exhibit_evidence::{GapCode, text};

use crate::base::BaseCopy;
use crate::collect::{self, CollectedFiles, FileStamp, ListedFile, Places, Tidier};
use crate::conclusion::{Ending, conclude};
use crate::environment::remove_own_secrets;
use crate::options::working_directory;
use crate::pattern::{PathPattern, any_matches};
use crate::privacy::{Policy, Relocation};
use crate::process::{self, CommandOutcome, Silence, Supervision};
use crate::request::Subject;
use crate::{
    Echo, Error, Gap, Git, GitFacts, Options, RecordKind, Result, Run, Stream, runs, tools,
};

/// The longest wait for another process's run or apply.
pub(crate) const LEASE_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// How often the store is asked whether another process has cancelled the run.
const CANCEL_POLL: Duration = Duration::from_millis(200);

/// A run that another process cancels ends as if by this signal.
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
    let active = ActiveRun::new(
        store,
        id,
        execution.clone(),
        options.clone(),
        CommandSource::Caller,
    )?;
    let is_retry = Run::admit(store, id)?;
    store.commit(active.start_draft())?;
    if is_retry {
        // While we hold the lease, a first run that was interrupted would read as running.
        drop(active);
        return Run::load(store, id);
    }
    let finished = active.run_command(store)?;
    active.collect_and_end(store, finished, Vec::new())
}

/// Who chose a run's command.
pub(crate) enum CommandSource<'a> {
    /// A person at a shell, or a program.
    Caller,
    /// `exhibit.toml`. Its checks share one look at the checkout.
    Config {
        facts: &'a GitFacts,
        /// The temporary copy that they run in, if they do.
        copy: Option<&'a Arc<BaseCopy>>,
        /// Whether the echo is also told that a command starts, and that a silent one goes on.
        announces: bool,
    },
}

/// A run that shows as running from when its start is committed until this is dropped.
pub(crate) struct ActiveRun {
    pub run: Run,
    /// Where its command runs.
    pub directory: PathBuf,
    /// The files to take the sizes of.
    pub sizes: Vec<PathPattern>,
    /// Whether what it prints is its result, and so is compared as a file is.
    pub compares_output: bool,
    execution: Execution,
    options: Options,
    outputs: Vec<PathPattern>,
    policy: Policy,
    root: PathBuf,
    checkout: Option<Git>,
    request: Digest,
    /// Whether `exhibit.toml` chose the command, and not a person at a shell.
    is_declared: bool,
    pub copy: Option<Arc<BaseCopy>>,
    announces: bool,
    _lease: Lease,
}

/// A run's command that has ended, and whose files are not yet collected.
pub(crate) struct FinishedCommand {
    outcome: CommandOutcome,
    /// What lay at the outputs before it started.
    earlier_files: HashMap<PathBuf, Option<FileStamp>>,
}

impl ActiveRun {
    /// Takes the run's lease, after any process that has it.
    pub(crate) fn new(
        store: &Store,
        id: Id,
        execution: Execution,
        options: Options,
        source: CommandSource,
    ) -> Result<Self> {
        options.validate()?;
        let mut policy = options.policy(&execution.env)?;
        if execution.command.is_empty() {
            return Err(Error::Invalid("there is no command to run".into()));
        }
        let directory = match &execution.directory {
            // One that does not exist becomes a gap of the run, and not an error.
            Some(path) => path.canonicalize().unwrap_or_else(|_| path.clone()),
            None => working_directory()?,
        };
        let outputs = PathPattern::all(&execution.collect, &directory)?;
        let starts: Vec<PathBuf> = outputs.iter().map(|output| output.start.clone()).collect();
        let root = options.root_for(&starts, &directory)?;

        let checkout = options.tested_checkout(&directory)?;
        let is_output = |path: &Path| path.starts_with(store.path()) || any_matches(&outputs, path);
        let facts = match source {
            CommandSource::Caller => options.facts(checkout.as_ref(), &directory, &is_output)?,
            CommandSource::Config { facts, .. } => facts.clone(),
        };
        let (copy, announces) = match source {
            CommandSource::Caller => (None, false),
            CommandSource::Config {
                copy, announces, ..
            } => (copy.cloned(), announces),
        };
        policy.relocation = copy
            .as_ref()
            .map(|copy| Relocation::new(copy.git.root(), copy.head()));

        let mut projects = vec![root.as_path(), &directory];
        projects.extend(copy.as_ref().map(|copy| copy.head()));
        let tidier = Tidier::new(&policy.redactor, &projects, options.environment.home());
        let command = shareable_words(&execution.command, &tidier);
        let request = options.request(Subject::Command(&command, &execution.collect));
        let collection = options.collection_for(checkout.as_ref(), &directory);
        let mut run = options.start_run(id, facts, collection, &policy.redactor);
        run.command = Some(command);

        let lease = store.lease(
            &runs::lease_name(&id),
            "another process's run under this id",
            LEASE_TIMEOUT,
        )?;
        Ok(Self {
            run,
            directory,
            sizes: Vec::new(),
            compares_output: false,
            execution,
            options,
            outputs,
            policy,
            root,
            checkout,
            request,
            is_declared: matches!(source, CommandSource::Config { .. }),
            copy,
            announces,
            _lease: lease,
        })
    }

    pub(crate) fn start_draft(&self) -> Draft {
        self.run.draft().requested_by(self.request)
    }

    pub(crate) fn is_cancelled(&self, store: &Store) -> bool {
        self.received_signal().is_some() || Run::is_cancelled(store, self.run.id)
    }

    fn received_signal(&self) -> Option<i32> {
        match self.execution.cancel.load(Ordering::Relaxed) {
            0 => None,
            signal => Some(signal as i32),
        }
    }

    /// Runs the run's own command.
    pub(crate) fn run_command(&self, store: &Store) -> Result<FinishedCommand> {
        let mut earlier_files = HashMap::new();
        for file in self.list_outputs(store, &mut Vec::new())? {
            let stamp = FileStamp::at(&file.path);
            earlier_files.insert(file.path, stamp);
        }
        let outcome = self.execute(store, &self.execution.command)?;
        Ok(FinishedCommand {
            outcome,
            earlier_files,
        })
    }

    /// Runs `words` in the run's directory and environment.
    pub(crate) fn execute(&self, store: &Store, words: &[OsString]) -> Result<CommandOutcome> {
        let store_asked_at = Cell::new(Instant::now());
        let silence = Silence::new();
        self.announce(&format!("$ {}", self.shown(words)));
        let cancelling_signal = || {
            if let Some(reminder) = silence.reminder() {
                self.announce(&reminder);
            }
            if let Some(signal) = self.received_signal() {
                return Some(signal);
            }
            if store_asked_at.get().elapsed() < CANCEL_POLL {
                return None;
            }
            store_asked_at.set(Instant::now());
            if Run::is_cancelled(store, self.run.id) {
                Some(SIGINT)
            } else {
                None
            }
        };
        let echo = |stream, bytes: &[u8]| {
            silence.hear(bytes);
            if let Some(echo) = &self.execution.echo {
                echo(&self.run.check, stream, bytes);
            }
        };
        let supervision = Supervision {
            timeout: self.execution.timeout,
            cancelling_signal: &cancelling_signal,
            echo: &echo,
            policy: &self.policy,
            run: RecordKind::Run.key(self.run.id),
        };
        process::execute(store, self.command_of(words), &supervision)
    }

    /// Shows `line` with the command's output, and keeps it out of the log.
    pub(crate) fn announce(&self, line: &str) {
        if self.announces
            && let Some(echo) = &self.execution.echo
        {
            echo(
                &self.run.check,
                Stream::Stderr,
                format!("{line}\n").as_bytes(),
            );
        }
    }

    /// A command as its author wrote it, without secrets.
    fn shown(&self, words: &[OsString]) -> String {
        let words = shareable_words(words, &Tidier::new(&self.policy.redactor, &[], None));
        match &words[..] {
            [_, flag, script, rest @ ..] if flag == "-c" => {
                let unbroken = script.replace("\\\n", "").replace("&&\n", "&& ");
                let lines: Vec<&str> = unbroken.trim().lines().map(str::trim).collect();
                // The first word after a script is its `$0`.
                let arguments = rest.get(1..).unwrap_or_default().join(" ");
                let shown = lines.join("; ").replace(r#""$@""#, &arguments);
                text::visible(shown.trim_end(), false)
            }
            _ => text::visible(&words.join(" "), false),
        }
    }

    pub(crate) fn variables(&self) -> &BTreeMap<String, String> {
        &self.execution.env
    }

    fn command_of(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .envs(&self.execution.env)
            .current_dir(&self.directory);
        if self.is_declared {
            // A declared check is the pull request's code, and must not be able to sign, push or post.
            remove_own_secrets(&mut command);
        }
        // Outside the terminal's foreground group, a read from it would stop the command for good.
        if self.is_declared || io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        } else {
            command.stdin(Stdio::inherit());
        }
        command
    }

    /// Collects what the command wrote, and ends the run. `gaps` are those that the caller knows of.
    pub(crate) fn collect_and_end(
        mut self,
        store: &Store,
        finished: FinishedCommand,
        gaps: Vec<Gap>,
    ) -> Result<Run> {
        let FinishedCommand {
            outcome,
            earlier_files,
        } = finished;
        let command = self.run.command.as_deref().unwrap_or_default();
        self.run.tools =
            tools::versions(command, &self.directory, &self.execution.env, &outcome.logs);
        let mut collected = CollectedFiles {
            logs: outcome.logs,
            command_failed: outcome.exit_code != 0,
            gaps,
            ..CollectedFiles::default()
        };
        match self.list_outputs(store, &mut collected.gaps) {
            Ok(files) => self.sort_out_stale(files, &earlier_files, &mut collected),
            Err(error) => collected.gaps.push(error.to_gap()),
        }
        for output in &self.outputs {
            if !collected
                .files
                .iter()
                .any(|file| output.matches(&file.path))
            {
                let message = format!("the command wrote nothing at `{}`", output.given);
                collected
                    .gaps
                    .push(Gap::of(GapCode::NothingCollected, message));
            }
        }
        crate::sizes::measure(&self.sizes, &self.root, &mut collected);
        if let Some(error) = outcome.start_error {
            let program = self.execution.command[0].display();
            let message = format!("cannot start `{program}`: {error}");
            collected
                .gaps
                .push(Gap::of(GapCode::CommandNotStarted, message));
        }
        let ending = Ending {
            declared: outcome.stopped.or(self.options.status),
            exit_code: Some(outcome.exit_code),
        };
        self.end(store, collected, ending)
    }

    fn list_outputs(&self, store: &Store, gaps: &mut Vec<Gap>) -> Result<Vec<ListedFile>> {
        let starts: Vec<PathBuf> = self
            .outputs
            .iter()
            .map(|output| output.start.clone())
            .filter(|start| start.symlink_metadata().is_ok())
            .collect();
        let is_wanted = |path: &Path| any_matches(&self.outputs, path);
        collect::walk(&starts, &self.root, store.path(), &is_wanted, gaps)
    }

    /// Adds each of `files` to `collected`, as evidence or as what an earlier run left.
    fn sort_out_stale(
        &self,
        files: Vec<ListedFile>,
        earlier_files: &HashMap<PathBuf, Option<FileStamp>>,
        collected: &mut CollectedFiles,
    ) {
        let (untouched, written): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|file| earlier_files.get(&file.path) == Some(&FileStamp::at(&file.path)));
        collected.files = written;
        if untouched.is_empty() {
            return;
        }
        let mut tracked = HashSet::new();
        if let Some(git) = &self.checkout {
            tracked.extend(git.tracked().unwrap_or_default());
        }
        for file in untouched {
            // Committed snapshots are evidence though the run did not write them. A committed report is not.
            if tracked.contains(&file.path) && !collect::is_report(&file) {
                collected.files.push(file);
            } else {
                collected.stale.insert(file.name);
            }
        }
        collected.files.sort_by(|a, b| a.name.cmp(&b.name));
    }

    /// Stores what was `collected`, and commits the run's end.
    pub(crate) fn end(
        mut self,
        store: &Store,
        mut collected: CollectedFiles,
        ending: Ending,
    ) -> Result<Run> {
        let writer = store.writer()?;
        let places = Places {
            root: &self.root,
            checkout: Some(&self.directory),
            copied_from: self.copy.as_ref().map(|copy| copy.head()),
            home: self.options.environment.home(),
        };
        let repeats = self.options.repeats;
        let mut evidence =
            match collect::collect(&writer, &mut self.policy, places, &collected, repeats) {
                Ok(evidence) => evidence,
                // The command has run, so its output is kept even when its files are past a limit.
                Err(error @ Error::Limit { .. }) => {
                    collected.files.clear();
                    collected.gaps.push(error.to_gap());
                    collect::collect(&writer, &mut self.policy, places, &collected, repeats)?
                }
                Err(error) => return Err(error),
            };
        if let Some(copy) = &self.copy {
            copy.remove_own_coverage(&mut evidence);
            for mut gap in copy.doubts(&self.directory, &collected, &evidence) {
                self.policy.redactor.redact_text(&mut gap.message);
                evidence.gaps.push(gap);
            }
        }
        if self.compares_output && evidence.cases.is_empty() && evidence.metrics.is_empty() {
            for output in evidence
                .originals
                .iter_mut()
                .filter(|original| original.path == "stdout")
            {
                output.role = crate::Role::File;
            }
        }
        let status = conclude(&mut evidence, ending);
        let run = Run {
            ended_at: Some(Timestamp::now()),
            evidence,
            exit_code: ending.exit_code,
            status,
            ..self.run
        };
        writer.commit(vec![run.draft().requested_by(self.request)])?;
        runs::remove_journals(store, run.id);
        Ok(run)
    }
}

/// The words of a command, without secrets or local paths.
fn shareable_words(command: &[OsString], tidier: &Tidier) -> Vec<String> {
    let mut words = Vec::new();
    for word in command {
        let mut word = word.to_string_lossy().into_owned();
        tidier.tidy_name(&mut word);
        words.push(word);
    }
    words
}
