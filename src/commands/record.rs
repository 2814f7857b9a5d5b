//! `record` and `run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use exhibit_capture::{Repeats, Shard, Status};
use exhibit_cas::Id;
use exhibit_service::Result;
use exhibit_service::operations::{self, Recorded};

use super::echo;
use super::options::Secrets;
use crate::context::Context;
use crate::output::Reply;
use crate::summary::{self, Length};
use crate::text::{Text, YELLOW};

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
    /// What it means when a name comes twice: `separate` tests, or `retries` of one [default: as in exhibit.toml, or separate]
    #[arg(long, value_name = "KIND")]
    repeats: Option<Repeats>,
    #[command(flatten)]
    secrets: Secrets,
}

impl From<Recording> for operations::Recording {
    fn from(options: Recording) -> Self {
        Self {
            check: options.check,
            request_id: options.id.map(|id| id.to_string()),
            root: options.root,
            commit: options.commit,
            status: options.status,
            shard: options.shard,
            partial: options.partial,
            repeats: options.repeats,
            secrets: options.secrets.into(),
        }
    }
}

/// Keep the files of a test run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit record test-results/ --check e2e
  exhibit record artifacts/ --check e2e --shard 2/4 --commit $SHA --redact-env API_TOKEN")]
pub(crate) struct Record {
    /// Reports, screenshots, logs, or directories of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    recording: Recording,
}

impl Record {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let recorded = context.call(operations::Record {
            paths: self.paths,
            recording: self.recording.into(),
        })?;
        let mut reply = Reply::of(&recorded);
        describe(&mut reply.text, &recorded);
        Ok(reply)
    }
}

/// Run a command, show and keep its output, and exit as it did
#[derive(clap::Args)]
#[command(after_help = "Example:
  exhibit run --check unit --collect junit.xml --timeout 10m -- pytest --junitxml=junit.xml")]
pub(crate) struct RunCommand {
    #[command(flatten)]
    recording: Recording,
    /// A path or pattern of what the command writes. Repeatable
    #[arg(long, value_name = "PATH")]
    collect: Vec<String>,
    /// Stop it after this long, such as `90s` or `10m`
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<Duration>,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// A time with its unit, or a number of seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Ok(duration);
    }
    humantime::parse_duration(text)
}

impl RunCommand {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let request = operations::RunCommand {
            command: self.command,
            collect: self.collect,
            timeout: self.timeout,
            recording: self.recording.into(),
        };
        let recorded = context.call_with_output(request, echo::unchanged(context.json))?;
        let mut reply = Reply::of(&recorded);
        // Standard output is the command's own.
        describe(&mut reply.aside, &recorded);
        reply.exit_code = recorded
            .exit_code
            .and_then(|code| code.try_into().ok())
            .unwrap_or(1);
        Ok(reply)
    }
}

fn describe(text: &mut Text, recorded: &Recorded) {
    summary::run_heading(text, &recorded.summary, recorded.original_count);
    summary::gaps(text, &recorded.gaps, Length::Short);
    for secret in &recorded.privacy.redacted {
        if !secret.set {
            let note = format!(
                "`{}` is not set, so nothing was redacted for it",
                secret.variable
            );
            text.item(YELLOW, "note", note);
        }
    }
}
