//! The ways to a review: from two sides, from a branch, and from a written selection.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use exhibit_capture::{Mask, Repeats, Rule};
use exhibit_cas::{ErrorCode, Id};
use exhibit_export::ExportOptions;
use exhibit_review::approval::Approvers;
use exhibit_review::baseline::BASELINE_SIDE;
use exhibit_review::{
    CompareOptions, CoverageFinding, Gate, KnowledgeRef, Review, SideSource, Workspace,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::approve::{ApprovalCounts, approvals_of, read_approvers};
use super::checks::CheckChoice;
use super::export::{BundleOptions, WrittenBundle};
use super::flows::pull_flows;
use super::reviews::ReviewVerdict;
use crate::paths::check_output_directory;
use crate::{Access, Call, Failure, Operation, Result, Secrets, memory};

/// What to say of a review, and what it overlooks.
#[derive(Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Description {
    /// The review's id, which makes the request safe to repeat.
    pub id: Option<Id>,
    pub title: Option<String>,
    pub intent: Option<String>,
    pub summary: Option<String>,
    pub exclusions: Vec<String>,
    pub masks: Vec<Mask>,
    pub rules: Vec<Rule>,
    pub threshold: Option<f64>,
    pub expected_checks: Vec<String>,
    pub base_knowledge: Option<String>,
    pub head_knowledge: Option<String>,
    /// If the base has no runs, among how many of its ancestors to look for some.
    pub base_fallback: u32,
}

impl Description {
    fn into_options(self, workspace: &Workspace) -> Result<CompareOptions> {
        let mut options = CompareOptions::default();
        options.id = self.id;
        options.title = self.title;
        options.authored.intent = self.intent.unwrap_or_default();
        options.authored.summary = self.summary.unwrap_or_default();
        options.scope.exclusions = self.exclusions;
        options.masks = self.masks;
        options.rules = self.rules;
        options.threshold = self.threshold;
        options.base_fallback = self.base_fallback;
        options.expected_checks = self.expected_checks;
        options.knowledge.base = knowledge_ref(workspace, self.base_knowledge)?;
        options.knowledge.head = knowledge_ref(workspace, self.head_knowledge)?;
        Ok(options)
    }
}

fn knowledge_ref(workspace: &Workspace, id: Option<String>) -> Result<Option<KnowledgeRef>> {
    match id {
        Some(id) => Ok(Some(workspace.knowledge(Some(&id))?.reference())),
        None => Ok(None),
    }
}

/// What to do with a review once there is one.
#[derive(Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ExportAndGates {
    /// The new directory to write the bundle to.
    pub export: Option<PathBuf>,
    pub bundle: BundleOptions,
    pub fail_on: Vec<Gate>,
    /// The file with the public keys whose decisions count.
    pub approvers: Option<PathBuf>,
}

/// A review that was published, and perhaps exported.
#[derive(Serialize, JsonSchema)]
pub struct Reviewed {
    #[serde(flatten)]
    pub verdict: ReviewVerdict,
    #[serde(flatten)]
    pub bundle: Option<WrittenBundle>,
    pub approvals: ApprovalCounts,
    #[serde(skip)]
    objections: Vec<String>,
}

impl Reviewed {
    /// Why the answer is no, if a gate is closed.
    pub fn denial(&self) -> Option<Failure> {
        if self.objections.is_empty() {
            return None;
        }
        Some(Failure::new(
            ErrorCode::GateClosed,
            self.objections.join("; "),
        ))
    }
}

/// What [`ExportAndGates`] has read from its files.
struct Prepared {
    export: ExportOptions,
    approvers: Option<Approvers>,
}
impl ExportAndGates {
    /// Refuses now what would otherwise fail only after the work is done.
    fn check(&self, call: &Call) -> Result<Prepared> {
        if let Some(directory) = &self.export {
            check_output_directory(call, directory)?;
        } else if let Some(flag) = self.bundle.first_flag() {
            return Err(Failure::invalid(format!(
                "`{flag}` is for a bundle, so it needs `--export`"
            )));
        }
        Ok(Prepared {
            export: self.bundle.to_options(call)?,
            approvers: read_approvers(self.approvers.as_deref())?,
        })
    }

    fn finish(self, call: &Call, review: Arc<Review>, mut prepared: Prepared) -> Result<Reviewed> {
        let workspace = &*call.workspace()?;
        call.share(review.selection().id)?;
        let url = call.review_url(review.selection().id)?;
        prepared.export.page_url = url.clone();
        let approvals = approvals_of(workspace, &review, prepared.approvers)?;
        let findings = workspace.findings(&review)?;
        let mut bundle = None;
        if let Some(directory) = &self.export {
            bundle = Some(WrittenBundle::write(
                workspace,
                &review,
                &approvals,
                directory,
                &prepared.export,
            )?);
        }
        let objections = self
            .fail_on
            .iter()
            .filter_map(|gate| gate.objection_despite(&findings, &approvals))
            .collect();
        Ok(Reviewed {
            verdict: ReviewVerdict::new(review, findings, url),
            bundle,
            approvals: ApprovalCounts::of(&approvals),
            objections,
        })
    }
}

/// Compares a base with a head, and publishes the review.
#[derive(Default, JsonSchema)]
pub struct Compare {
    /// A Git revision, the ids of runs with commas between them, `@baseline` or, from a person, a path.
    pub base: OsString,
    pub head: OsString,
    pub description: Description,
    /// What it means when a name comes twice.
    pub repeats: Repeats,
    pub secrets: Secrets,
    pub then: ExportAndGates,
}

impl Operation for Compare {
    const NAME: &str = "compare";
    const ACCESS: Access = Access::Publish;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = Reviewed;

    fn perform(self, call: &Call) -> Result<Reviewed> {
        let prepared = self.then.check(call)?;
        let workspace = call.workspace()?;
        let mut options = self.description.into_options(&workspace)?;
        options.repeats = self.repeats;
        options.recording.redact_env = self.secrets.redact_env;
        options.recording.withhold = self.secrets.withhold;

        if self.base == BASELINE_SIDE {
            let head = find_side(call, &workspace, &self.head)?;
            let review =
                workspace.compare(workspace.baselines().side_for(&head)?, head, &options)?;
            return self.then.finish(call, review, prepared);
        }
        let base = match find_side(call, &workspace, &self.base) {
            Err(failure) if failure.code == ErrorCode::NoRuns && options.base_fallback > 0 => {
                workspace.side_before(&self.base.to_string_lossy(), options.base_fallback)?
            }
            found => found?,
        };
        let head = find_side(call, &workspace, &self.head)?;
        let review = workspace.compare(base, head, &options)?;
        self.then.finish(call, review, prepared)
    }
}

/// An agent's side is never a path, since comparing a path records whatever lies there.
fn find_side(call: &Call, workspace: &Workspace, given: &OsStr) -> Result<SideSource> {
    if call.caller.is_person() {
        return Ok(workspace.side(given)?);
    }
    let given = given.to_string_lossy();
    workspace.recorded_side(&given).map_err(|error| match error.kind() {
        ErrorCode::NotFound => Failure::new(
            ErrorCode::NotFound,
            format!(
                "`{given}` is not a run's id or a Git revision; an agent's side is never a path, so \
                 keep files as a run first, with the `record` action of `manage_execution`"
            ),
        ),
        _ => error.into(),
    })
}

/// Runs the checks that need it, and compares the checkout with its base.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ReviewBranch {
    /// The branch or commit that this one left. The default branch by default.
    pub base: Option<String>,
    /// Whether the base's runs so far are set aside, and its checks run again.
    pub rerun_base: bool,
    /// Whether changed tests are cross-run, whatever the checks declare.
    pub cross: Option<bool>,
    /// How many times a check may run again to confirm a finding, whatever it declares.
    pub confirm: Option<u32>,
    pub choice: CheckChoice,
    pub description: Description,
    pub then: ExportAndGates,
}

impl Operation for ReviewBranch {
    const NAME: &str = "review";
    const ACCESS: Access = Access::Execute;
    type Reply = Reviewed;

    fn perform(self, call: &Call) -> Result<Reviewed> {
        let prepared = self.then.check(call)?;
        let workspace = call.workspace()?;
        let mut options = self.description.into_options(&workspace)?;
        options.rerun_base = self.rerun_base;
        options.cross = self.cross;
        options.confirm = self.confirm;
        let apply = self.choice.into_options(call);
        pull_flows(&workspace);
        let review = workspace.review_branch(self.base.as_deref(), &apply, &options)?;
        self.then.finish(call, review, prepared)
    }
}

/// Publishes a selection that was written elsewhere.
#[derive(JsonSchema)]
pub struct PublishSelection {
    /// Its JSON text.
    pub selection: Vec<u8>,
    pub then: ExportAndGates,
}

#[derive(Serialize, JsonSchema)]
pub struct PublishedSelection {
    /// Always `published`.
    state: &'static str,
    #[serde(flatten)]
    pub reviewed: Reviewed,
}

impl Operation for PublishSelection {
    const NAME: &str = "publish";
    const ACCESS: Access = Access::Publish;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = PublishedSelection;

    fn perform(self, call: &Call) -> Result<PublishedSelection> {
        let prepared = self.then.check(call)?;
        // A selection is hashed as it is given, so nothing can be cut out of it.
        if call.project()?.secrets(&[])?.are_in(&self.selection) {
            return Err(Failure::new(
                ErrorCode::InvalidSelection,
                "the selection holds a secret that `exhibit.toml` declares in `redact_env`",
            ));
        }
        let workspace = call.workspace()?;
        let review = Arc::new(workspace.publish(&self.selection)?);
        let reviewed = self.then.finish(call, review, prepared)?;
        Ok(PublishedSelection {
            state: "published",
            reviewed,
        })
    }
}

/// Says what publishing a selection would give. It writes nothing.
#[derive(JsonSchema)]
pub struct RehearseSelection {
    /// Its JSON text.
    pub selection: Vec<u8>,
}

impl Operation for RehearseSelection {
    const NAME: &str = "rehearse";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = ReviewVerdict;

    fn perform(self, call: &Call) -> Result<ReviewVerdict> {
        let (review, findings) = call.workspace()?.rehearse(&self.selection)?;
        Ok(ReviewVerdict::new(
            Arc::new(review),
            Arc::new(findings),
            None,
        ))
    }
}

/// Compares the coverage of two recorded sides. It writes nothing.
#[derive(JsonSchema)]
pub struct CompareCoverage {
    /// A Git revision, or the ids of runs with commas between them.
    pub base: String,
    pub head: String,
}

impl Operation for CompareCoverage {
    const NAME: &str = "compare_coverage";
    const ACCESS: Access = Access::Read;
    type Reply = Vec<CoverageFinding>;

    fn perform(self, call: &Call) -> Result<Vec<CoverageFinding>> {
        let workspace = call.workspace()?;
        let base = workspace.recorded_side(&self.base)?;
        let head = workspace.recorded_side(&self.head)?;
        Ok(workspace.compare_coverage(base, head)?)
    }
}
