//! Whether a review still speaks of the working tree, and whether the work may be called done.

use exhibit_capture::Plan;
use exhibit_cas::Id;
use exhibit_review::{Gate, Review, Side};
use schemars::JsonSchema;
use serde::Serialize;

use super::approve::approvals_of;
use crate::{Access, Call, Operation, Result, ReviewRef};

/// So many of the newest reviews are tried for one of the working tree.
const MAX_REVIEWS: usize = 20;

/// Whether its head has a run of each planned check, with the inputs that the check has now.
fn is_current(review: &Review, plan: &Plan) -> bool {
    plan.checks.iter().all(|planned| {
        let mut runs = review.publications();
        runs.any(|(side, run)| {
            side == Side::Head && run.manifest().observed.fingerprint == Some(planned.fingerprint)
        })
    })
}

/// Says whether the checks' inputs have changed since a review's head ran.
#[derive(JsonSchema)]
pub struct IsStale {
    pub review: ReviewRef,
}

impl Operation for IsStale {
    const NAME: &str = "is_stale";
    const ACCESS: Access = Access::Inspect;
    type Reply = bool;

    fn perform(self, call: &Call) -> Result<bool> {
        let workspace = call.workspace()?;
        let (review, _) = self.review.open(&workspace)?;
        Ok(!is_current(
            &review,
            &workspace.project()?.plan(workspace.store(), &[])?,
        ))
    }
}

/// Says what stands between the working tree and "done". It runs nothing.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct CheckReadiness {
    pub fail_on: Vec<Gate>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "state")]
pub enum Readiness {
    /// No check is declared, or nothing differs from the base.
    NothingToReview,
    /// No review is of the working tree as it is.
    Stale,
    Reviewed {
        id: Id,
        objections: Vec<String>,
    },
}

impl Operation for CheckReadiness {
    const NAME: &str = "check_readiness";
    const ACCESS: Access = Access::Inspect;
    type Reply = Readiness;

    fn perform(self, call: &Call) -> Result<Readiness> {
        let workspace = call.workspace()?;
        let project = workspace.project()?;
        if project.config()?.checks.is_empty() {
            return Ok(Readiness::NothingToReview);
        }
        let plan = project.plan(workspace.store(), &[])?;
        for summary in workspace.reviews_in(workspace.collection()?.as_ref(), 0, MAX_REVIEWS)? {
            let review = workspace.review(summary.id)?;
            if is_current(&review, &plan) {
                let findings = workspace.findings(&review)?;
                let approvals = approvals_of(&workspace, &review, None)?;
                let objections = self
                    .fail_on
                    .iter()
                    .filter_map(|gate| gate.objection_despite(&findings, &approvals));
                return Ok(Readiness::Reviewed {
                    id: summary.id,
                    objections: objections.collect(),
                });
            }
        }

        let facts = project.facts(workspace.store())?;
        let fork = project
            .git()
            .zip(facts.commit.as_ref())
            .and_then(|(git, head)| git.merge_base(&git.default_branch()?, head));
        if !facts.dirty && fork.is_some() && fork == facts.commit {
            return Ok(Readiness::NothingToReview);
        }
        Ok(Readiness::Stale)
    }
}
