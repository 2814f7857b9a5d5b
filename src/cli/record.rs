//! `record` and `run`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use exhibit_capture::{Execution, Options, Run, Shard, Status, Stream};
use exhibit_cas::Id;
use serde_json::json;

use super::context::{Context, cancel_on_signals};
use super::output::{Reply, Text};
use super::show;
use crate::failure::Result;
use crate::views::merged;

#[derive(clap::Args)]
pub(super) struct Secrets {
    /// Replace this variable's value before anything is stored. Repeatable
    #[arg(long, value_name = "VAR")]
    redact_env: Vec<String>,
    /// Leave out the files and attachments whose names match. Repeatable
    #[arg(long, value_name = "GLOB")]
    withhold: Vec<String>,
}

impl Secrets {
    pub(super) fn options(self) -> Options {
        let mut options = Options::default();
        (options.redact_env, options.withhold) = (self.redact_env, self.withhold);
        options
    }
}

#[derive(clap::Args)]
struct Recording {
    /// The check's name [default: tests]
    #[arg(long, value_name = "NAME")]
    check: Option<String>,
    /// The run's id, which makes the command safe to repeat
    #[arg(long, value_name = "UUID")]
    id: Option<Id>,
    /// The directory outside which nothing is read [default: the one directory given, else the Git root]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The commit that was tested, for files that do not lie in its checkout
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
    /// How the run ended: passed, failed, cancelled, timed_out, skipped or interrupted. It never hides a failure
    #[arg(long, value_name = "S")]
    status: Option<Status>,
    /// Which part of the check this is
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Only some of the check's tests were chosen, so the others are `not_run`
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    secrets: Secrets,
}

impl Recording {
    fn options(self) -> Options {
        let mut options = self.secrets.options();
        (options.check, options.id, options.root, options.commit) =
            (self.check, self.id, self.root, self.commit);
        (options.status, options.shard, options.partial) = (self.status, self.shard, self.partial);
        options
    }
}

/// Keep the files of a test run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit record test-results/ --check e2e
  exhibit record artifacts/ --check e2e --shard 2/4 --commit $SHA --redact-env API_TOKEN")]
pub(super) struct Record {
    /// Reports, screenshots, logs, or directories of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    recording: Recording,
}

impl Record {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        Ok(reply(&exhibit_capture::record(
            context.workspace()?.store(),
            &self.paths,
            &self.recording.options(),
        )?))
    }
}

/// Run a command, show and keep its output, and exit as it did
#[derive(clap::Args)]
#[command(after_help = "Example:
  exhibit run --check unit --collect junit.xml --timeout 10m -- pytest --junitxml=junit.xml")]
pub(super) struct RunCommand {
    #[command(flatten)]
    recording: Recording,
    /// A path or pattern of what the command writes. Repeatable
    #[arg(long, value_name = "PATH")]
    collect: Vec<String>,
    /// Stop it after this long, such as `90s` or `10m`
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<std::time::Duration>,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// A time with its unit, or a number of seconds.
pub(super) fn duration(text: &str) -> Result<std::time::Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|error| {
        text.parse()
            .ok()
            .and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok())
            .ok_or(error)
    })
}

impl RunCommand {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (workspace, as_json) = (context.workspace()?, context.json);
        let mut execution = Execution::default();
        (
            execution.command,
            execution.collect,
            execution.timeout,
            execution.cancel,
        ) = (
            self.command,
            self.collect,
            self.timeout,
            cancel_on_signals()?,
        );
        // The run goes on, and is kept, when nobody is reading any more.
        execution.echo = Some(Arc::new(move |_, stream, bytes| match stream {
            Stream::Stdout if !as_json => drop(
                std::io::stdout()
                    .write_all(bytes)
                    .and_then(|()| std::io::stdout().flush()),
            ),
            _ => drop(std::io::stderr().write_all(bytes)),
        }));
        let run = exhibit_capture::run(workspace.store(), &execution, &self.recording.options())?;
        let Reply { json, text, .. } = reply(&run);
        Ok(Reply {
            json,
            aside: text,
            exit_code: run
                .exit_code
                .and_then(|code| code.try_into().ok())
                .unwrap_or(1),
            ..Reply::default()
        })
    }
}

fn reply(run: &Run) -> Reply {
    let evidence = &run.evidence;
    let mut text = Text::default();
    show::run_heading(
        &mut text,
        run.id,
        &Shard::key(&run.check, run.shard),
        run.status,
        evidence.counts,
        evidence.originals.len(),
    );
    show::gaps(&mut text, &evidence.gaps);
    for secret in evidence
        .privacy
        .redacted
        .iter()
        .filter(|secret| !secret.set)
    {
        text.item(
            super::output::YELLOW,
            "note",
            format!(
                "`{}` is not set, so nothing was redacted for it",
                secret.variable
            ),
        );
    }
    let more = json!({"gaps": evidence.gaps, "exitCode": run.exit_code, "originalCount": evidence.originals.len(), "privacy": evidence.privacy});
    Reply::new(merged(json!(run.summary()), more), text)
}
