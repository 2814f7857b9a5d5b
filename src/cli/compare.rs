//! `compare`, `review` and `publish`: three ways to a review.

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;

use exhibit_capture::Mask;
use exhibit_cas::Id;
use exhibit_export::ExportOptions;
use exhibit_review::{CompareOptions, Gate, Review, Sides, Workspace};
use serde_json::json;

use super::checks::Applying;
use super::context::Context;
use super::export::Exporting;
use super::output::Reply;
use super::record::Secrets;
use super::show;
use crate::failure::{Failure, Result};
use crate::views::merged;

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
    /// The review's id, which makes the command safe to repeat
    #[arg(long, value_name = "UUID")]
    id: Option<Id>,
}

impl Describing {
    fn options(self, workspace: &Workspace) -> Result<CompareOptions> {
        let revision = |id: Option<String>| {
            id.map(|id| {
                workspace
                    .knowledge(Some(&id))
                    .map(|found| found.reference())
            })
            .transpose()
        };
        let mut options = CompareOptions::default();
        (options.id, options.title, options.masks, options.threshold) =
            (self.id, self.title, self.mask, self.threshold);
        (options.authored.intent, options.authored.summary) = (
            self.intent.unwrap_or_default(),
            self.summary.unwrap_or_default(),
        );
        (options.scope.exclusions, options.expected_checks) = (self.exclusion, self.expect_check);
        options.knowledge = Sides {
            base: revision(self.base_knowledge)?,
            head: revision(self.head_knowledge)?,
        };
        Ok(options)
    }
}

/// What to do with a review once there is one.
#[derive(clap::Args)]
struct Concluding {
    /// Write the bundle to this new directory
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[command(flatten)]
    exporting: Exporting,
    /// Exit 1 on `new-failures`, `failures`, `changes` or `gaps`. Repeatable
    #[arg(long, value_name = "G")]
    fail_on: Vec<Gate>,
}

impl Concluding {
    /// Refuses what would only fail after the work is done.
    fn prepare(&self) -> Result<ExportOptions> {
        match &self.export {
            Some(directory) if directory.symlink_metadata().is_ok() => {
                Err(exhibit_cas::Error::OutputExists(directory.clone()).into())
            }
            _ => self.exporting.options(),
        }
    }

    fn conclude(
        self,
        workspace: &Workspace,
        review: &Review,
        options: &ExportOptions,
    ) -> Result<Reply> {
        let findings = workspace.findings(review)?;
        let mut reply = show::review_summary(review, &findings);
        if let Some(directory) = &self.export {
            let exported =
                super::export::write(workspace, review, directory, options, &mut reply.text)?;
            reply.json = reply.json.map(|json| merged(json, exported));
        }
        let objections: Vec<String> = self
            .fail_on
            .iter()
            .filter_map(|gate| gate.objection(&findings))
            .collect();
        reply.denial =
            (!objections.is_empty()).then(|| Failure::new("gate_closed", objections.join("; ")));
        Ok(reply)
    }
}

/// Compare a base with a head, and publish the review
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit compare results/base results/head --export review/
  exhibit compare main HEAD --mask 'confirmation:16,400,300,32' --fail-on new-failures")]
pub(super) struct Compare {
    /// A directory or file, a Git revision, or the ids of runs with commas between them
    base: OsString,
    /// The same, for the head
    head: OsString,
    #[command(flatten)]
    concluding: Concluding,
    #[command(flatten)]
    describing: Describing,
    #[command(flatten)]
    secrets: Secrets,
}

impl Compare {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (exporting, workspace) = (self.concluding.prepare()?, context.workspace()?);
        let mut options = self.describing.options(&workspace)?;
        options.recording = self.secrets.options();
        let review = workspace.compare(
            workspace.side(&self.base)?,
            workspace.side(&self.head)?,
            &options,
        )?;
        self.concluding.conclude(&workspace, &review, &exporting)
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
pub(super) struct ReviewBranch {
    /// The branch or commit that this one left [default: the default branch]
    base: Option<String>,
    #[command(flatten)]
    concluding: Concluding,
    #[command(flatten)]
    describing: Describing,
    #[command(flatten)]
    applying: Applying,
}

impl ReviewBranch {
    pub(super) fn run(mut self, context: &Context) -> Result<Reply> {
        let (exporting, workspace) = (self.concluding.prepare()?, context.workspace()?);
        context.progress.silence();
        let review = workspace.review_branch(
            self.base.as_deref(),
            &self.applying.options()?,
            &self.describing.options(&workspace)?,
        )?;
        self.concluding.export.get_or_insert_with(|| {
            std::env::temp_dir().join(format!("exhibit-review-{}", Id::random().short()))
        });
        self.concluding.conclude(&workspace, &review, &exporting)
    }
}

/// Publish a selection that was written elsewhere
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit publish selection.json --export review/")]
pub(super) struct Publish {
    /// The selection, as JSON
    file: PathBuf,
    #[command(flatten)]
    concluding: Concluding,
}

/// The start of a file that should be small: enough of it to tell that it is not.
pub(super) fn read_document(path: &std::path::Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(17 << 20).read_to_end(&mut bytes));
    Ok(read
        .map(|_| bytes)
        .map_err(|cause| exhibit_capture::Error::Path {
            path: path.into(),
            cause,
        })?)
}

impl Publish {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (selection, exporting, workspace) = (
            read_document(&self.file)?,
            self.concluding.prepare()?,
            context.workspace()?,
        );
        let mut reply =
            self.concluding
                .conclude(&workspace, &workspace.publish(&selection)?, &exporting)?;
        Ok(Reply {
            json: reply
                .json
                .take()
                .map(|json| merged(json, json!({"state": "published"}))),
            ..reply
        })
    }
}
