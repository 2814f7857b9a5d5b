//! `compare`, `review` and `publish`: three ways to a review.

use std::ffi::OsString;
use std::path::PathBuf;

use exhibit_capture::{Check, Mask, Repeats};
use exhibit_cas::Id;
use exhibit_review::Gate;
use exhibit_service::operations::{self, Description, ExportAndGates, PublishSelection, Reviewed};
use exhibit_service::{Result, read_document};

use super::echo;
use super::options::{Applying, Exporting, Secrets, Trusting};
use crate::context::Context;
use crate::output::Reply;
use crate::summary::{self, Length};

/// What to say of a review, and what it overlooks.
#[derive(clap::Args)]
struct Describing {
    /// What to call the review [default: the head's branch]
    #[arg(long)]
    title: Option<String>,
    /// What the change is for, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    intent: Option<String>,
    /// What the change does, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    /// Something that the evidence does not cover. Repeatable
    #[arg(long, value_name = "TEXT")]
    exclusion: Vec<String>,
    /// Overlook a rectangle of the images whose names match. Repeatable
    #[arg(long, value_name = "GLOB:X,Y,W,H")]
    mask: Vec<Mask>,
    /// Compare images as the eye would, from 0 (strict) to 1, ignoring anti-aliasing [default: exactly]
    #[arg(long, value_name = "T")]
    threshold: Option<f64>,
    /// A check that is a gap on a side that lacks it. Repeatable
    #[arg(long, value_name = "NAME")]
    expect_check: Vec<String>,
    /// The base's knowledge revision
    #[arg(long, value_name = "ID")]
    base_knowledge: Option<String>,
    /// The head's knowledge revision
    #[arg(long, value_name = "ID")]
    head_knowledge: Option<String>,
    /// If the base has no runs, take those of the nearest of N ancestors that has some
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1000))]
    base_fallback: Option<u32>,
    /// The review's id, which makes the command safe to repeat
    #[arg(long, value_name = "UUID")]
    id: Option<Id>,
}

impl From<Describing> for Description {
    fn from(options: Describing) -> Self {
        Self {
            id: options.id,
            title: options.title,
            intent: options.intent,
            summary: options.summary,
            exclusions: options.exclusion,
            masks: options.mask,
            rules: Vec::new(),
            threshold: options.threshold,
            expected_checks: options.expect_check,
            base_knowledge: options.base_knowledge,
            head_knowledge: options.head_knowledge,
            base_fallback: options.base_fallback.unwrap_or_default(),
        }
    }
}

/// What to do with a review once there is one.
#[derive(clap::Args)]
struct ExportAndGateOptions {
    /// Write the bundle to this new directory
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[command(flatten)]
    exporting: Exporting,
    /// Exit 1 on `unapproved`, `new-failures`, `failures`, `lost-tests`, `rewritten-tests`, `regressions`, `new-lints`, `changes` or `gaps`. Repeatable
    #[arg(long, value_name = "G")]
    fail_on: Vec<Gate>,
    #[command(flatten)]
    trusting: Trusting,
}

impl From<ExportAndGateOptions> for ExportAndGates {
    fn from(options: ExportAndGateOptions) -> Self {
        Self {
            export: options.export,
            bundle: options.exporting.into(),
            fail_on: options.fail_on,
            approvers: options.trusting.approvers,
        }
    }
}

fn with_summary(mut reply: Reply, reviewed: &Reviewed) -> Reply {
    summary::review(&mut reply.text, &reviewed.verdict, Length::Short);
    summary::approvals(
        &mut reply.text,
        &reviewed.approvals,
        reviewed.verdict.heading.id,
    );
    if let Some(bundle) = &reviewed.bundle {
        summary::bundle(&mut reply.text, bundle);
    }
    reply.denial = reviewed.denial();
    reply
}

/// Compare a base with a head, and publish the review
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit compare results/base results/head --export review/
  exhibit compare main HEAD --mask 'confirmation:16,400,300,32' --fail-on new-failures")]
pub(crate) struct Compare {
    /// A directory or file, a Git revision, the ids of runs with commas between them, or `@baseline`
    base: OsString,
    /// The same, for the head
    head: OsString,
    #[command(flatten)]
    export_and_gates: ExportAndGateOptions,
    #[command(flatten)]
    describing: Describing,
    /// With `retries`, a name that comes twice is one test that was tried again
    #[arg(long, value_name = "KIND")]
    repeats: Option<Repeats>,
    #[command(flatten)]
    secrets: Secrets,
}

impl Compare {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let reviewed = context.call(operations::Compare {
            base: self.base,
            head: self.head,
            description: self.describing.into(),
            repeats: self.repeats.unwrap_or_default(),
            secrets: self.secrets.into(),
            then: self.export_and_gates.into(),
        })?;
        Ok(with_summary(Reply::of(&reviewed), &reviewed))
    }
}

/// Run the checks that need it, compare this checkout with its base, and export the bundle
#[derive(clap::Args)]
#[command(
    after_help = "Without `--export`, the bundle goes to the system's temporary directory.

Examples:
  exhibit review
  exhibit review origin/release --export ../review --intent 'Raises the price of shipping'"
)]
pub(crate) struct ReviewBranch {
    /// The branch or commit that this one left [default: the default branch]
    base: Option<String>,
    /// Run the base's checks again, and set its runs so far aside
    #[arg(long, conflicts_with = "base_fallback")]
    rerun_base: bool,
    /// Run each side's changed tests on the other side's code, in every check
    #[arg(long, conflicts_with = "no_cross")]
    cross: bool,
    /// Do so in no check, whatever `exhibit.toml` says
    #[arg(long)]
    no_cross: bool,
    /// Run a check again up to N times to confirm a new failure or a changed file, whatever `exhibit.toml` says
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(Check::MAX_CONFIRM)))]
    confirm: Option<u32>,
    #[command(flatten)]
    export_and_gates: ExportAndGateOptions,
    #[command(flatten)]
    describing: Describing,
    #[command(flatten)]
    applying: Applying,
}

impl ReviewBranch {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut then = ExportAndGates::from(self.export_and_gates);
        if then.export.is_none() {
            let name = format!("exhibit-review-{}", Id::random().short());
            then.export = Some(std::env::temp_dir().join(name));
        }
        let request = operations::ReviewBranch {
            base: self.base,
            rerun_base: self.rerun_base,
            cross: (self.cross || self.no_cross).then_some(self.cross),
            confirm: self.confirm,
            choice: self.applying.into(),
            description: self.describing.into(),
            then,
        };
        let reviewed = context.call_with_output(request, echo::labelled())?;
        Ok(with_summary(Reply::of(&reviewed), &reviewed))
    }
}

/// Publish a selection that was written elsewhere
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit publish selection.json --export review/")]
pub(crate) struct Publish {
    /// The selection, as JSON
    file: PathBuf,
    #[command(flatten)]
    export_and_gates: ExportAndGateOptions,
}

impl Publish {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let published = context.call(PublishSelection {
            selection: read_document(&self.file)?,
            then: self.export_and_gates.into(),
        })?;
        Ok(with_summary(Reply::of(&published), &published.reviewed))
    }
}
