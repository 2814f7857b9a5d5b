//! `init`, `plan`, `apply` and `taint`: the checks that `exhibit.toml` declares.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use exhibit_capture::{ApplyOptions, Echo, Project, Run, Status};
use exhibit_cas::{Digest, Id};
use exhibit_evidence::text::counted;
use serde_json::json;

use super::context::{Context, cancel_on_signals};
use super::output::{Reply, Text};
use crate::failure::{Failure, Result};
use crate::views;

/// Write a first `exhibit.toml` for the test runners that this project uses
#[derive(clap::Args)]
pub(super) struct Init {}

impl Init {
    pub(super) fn run(self) -> Result<Reply> {
        let project = Project::open(".".as_ref())?;
        let (path, checks) = (
            project.init()?,
            Vec::from_iter(project.config()?.checks.into_keys()),
        );
        let found = if checks.is_empty() {
            "no runner was recognised, so add a check".into()
        } else {
            format!("it declares {}", checks.join(", "))
        };
        let mut text = Text::of(format!("Wrote {}; {found}", path.display()));
        text.line(
            "Look it over, have Git ignore what it collects, and run `exhibit review` on a branch",
        );
        Ok(Reply::new(
            json!({"path": path.to_string_lossy(), "checks": checks}),
            text,
        ))
    }
}

/// Say which checks would run, which would be reused, and why
#[derive(clap::Args)]
pub(super) struct Plan {
    /// Only this check, and those that it needs. Repeatable
    #[arg(long, value_name = "NAME")]
    check: Vec<String>,
}

impl Plan {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let workspace = context.workspace()?;
        let project = workspace.project()?;
        let plan = project.plan(workspace.store(), &self.check)?;
        let mut reply = Reply::new(json!(plan), Text::default());
        reply.text.table(
            plan.checks
                .into_iter()
                .map(|planned| [planned.check, planned.decision.to_string(), planned.reason]),
        );
        reply.text.line(format!("fingerprint {}", plan.fingerprint));
        project
            .config()?
            .warnings
            .iter()
            .for_each(|warning| reply.aside.line(format!("warning: {warning}")));
        Ok(reply)
    }
}

#[derive(clap::Args)]
pub(super) struct Applying {
    /// Only this check, and those that it needs. Repeatable
    #[arg(long, value_name = "NAME")]
    check: Vec<String>,
    /// How many checks run side by side
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
}

impl Applying {
    pub(super) fn options(self) -> Result<ApplyOptions> {
        let mut options = ApplyOptions::default();
        (options.only, options.jobs, options.echo, options.cancel) = (
            self.check,
            self.jobs.into(),
            Some(labelled_echo()),
            cancel_on_signals()?,
        );
        Ok(options)
    }
}

/// Shows whole lines on stderr, each after its check's name, so that checks side by side stay readable.
fn labelled_echo() -> Echo {
    let unfinished = Mutex::new(HashMap::<(String, usize), Vec<u8>>::new());
    Arc::new(move |check, stream, bytes| {
        let mut unfinished = unfinished.lock().unwrap_or_else(PoisonError::into_inner);
        let pending = unfinished
            .entry((check.to_owned(), stream as usize))
            .or_default();
        pending.extend(bytes);
        let is_due = bytes.is_empty() || pending.len() > 1 << 16;
        let end = if is_due {
            pending.len()
        } else {
            pending
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map_or(0, |last| last + 1)
        };
        let lines = pending[..end]
            .split_inclusive(|byte| *byte == b'\n')
            .flat_map(|line| {
                [
                    check.as_bytes(),
                    b" | ",
                    line.strip_suffix(b"\n").unwrap_or(line),
                    b"\n",
                ]
            });
        // The checks go on, and are kept, when nobody is reading any more.
        let _ = std::io::stderr().write_all(&lines.collect::<Vec<_>>().concat());
        pending.drain(..end);
    })
}

/// Run the checks that have no evidence to reuse. Exit 1 unless all have passed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit apply --jobs 2")]
pub(super) struct Apply {
    #[command(flatten)]
    applying: Applying,
    /// Refuse unless the plan still has this fingerprint
    #[arg(long, value_name = "HASH")]
    fingerprint: Option<Digest>,
    /// Any id. Repeating it never starts a second execution
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
}

impl Apply {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (workspace, mut options) = (context.workspace()?, self.applying.options()?);
        (options.fingerprint, options.request_id) = (
            self.fingerprint,
            self.request_id.as_deref().map(views::request_id),
        );
        context.progress.silence();
        let application = workspace.project()?.apply(workspace.store(), &options)?;
        let checks = views::application(&workspace, &application)?;
        let mut reply = Reply::new(
            json!({"requestId": application.request_id, "fingerprint": application.plan.fingerprint, "checks": checks}),
            Text::default(),
        );
        let runs = application
            .plan
            .checks
            .iter()
            .filter_map(|planned| Some((planned.decision, planned.run_id?)));
        let runs = runs
            .map(|(decision, id)| Ok((decision, Run::summary_of(workspace.store(), id)?)))
            .collect::<Result<Vec<_>>>()?;
        reply.text.table(runs.iter().map(|(decision, run)| {
            [
                run.check.clone(),
                decision.to_string(),
                run.run_id.short(),
                run.status.to_string(),
                format!("{}, {}", run.counts, counted(run.gap_count, "gap")),
            ]
        }));
        let unmet = runs
            .iter()
            .filter(|(_, run)| run.status != Status::Passed || run.gap_count > 0)
            .count();
        reply.denial = (unmet > 0).then(|| {
            Failure::new(
                "checks_failed",
                format!(
                    "{} did not pass with complete evidence",
                    counted(unmet, "check")
                ),
            )
        });
        Ok(reply)
    }
}

/// Make a check run next time, whatever evidence there is
#[derive(clap::Args)]
pub(super) struct Taint {
    /// The check
    check: String,
}

impl Taint {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let workspace = context.workspace()?;
        workspace
            .project()?
            .taint(workspace.store(), &self.check, Id::random())?;
        Ok(Reply::new(
            json!({"check": self.check}),
            Text::of(format!("`{}` will run next time", self.check)),
        ))
    }
}
