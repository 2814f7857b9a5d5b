//! Conditions that stop a merge. Incomplete evidence passes none of them.

use std::collections::HashSet;

use exhibit_capture::CaseStatus;
use exhibit_evidence::text::counted;
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::approval::{Approvals, Ruling};
use crate::findings::ExpectationChange::{Dropped, Rewritten, Unverified};
use crate::findings::{CaseChange, Findings, LintChange, MetricVerdict};

/// What to fail on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Gate {
    /// A test fails at the head and did not at the base.
    NewFailures,
    /// A test fails at the head.
    Failures,
    /// Anything differs.
    Changes,
    /// Evidence is missing.
    Gaps,
    /// A test was removed or newly skipped. A moved one is not lost.
    LostTests,
    /// A test of the base fails on the head's code, or could not be tried on it, and the head changed that test.
    RewrittenTests,
    /// A benchmark or a size is worse.
    Regressions,
    /// A lint is new.
    NewLints,
    /// A finding that needs a person's approval lacks it.
    Unapproved,
}

impl Gate {
    /// Why `findings` do not pass, if they do not, with nothing approved.
    pub fn objection(self, findings: &Findings) -> Option<String> {
        self.objection_despite(findings, &Approvals::undecided(findings))
    }

    /// The same, given the `approvals` of those findings.
    #[doc(hidden)]
    pub fn objection_despite(self, findings: &Findings, approvals: &Approvals) -> Option<String> {
        let reason = match self.offences(findings, approvals) {
            Some(offences) => offences,
            None if findings.gaps.is_empty() => return None,
            None => {
                let gaps = counted(findings.gaps.len(), "gap");
                format!("the evidence is incomplete, with {gaps}")
            }
        };
        Some(format!("the gate `{self}` is closed: {reason}"))
    }

    /// What it fails on in `findings`, counted in words. Gaps are left out, since they close every gate.
    fn offences(self, findings: &Findings, approvals: &Approvals) -> Option<String> {
        let (count, noun) =
            match self {
                Self::NewFailures => {
                    let new_failures = findings.cases.iter().filter(|case| case.is_new_failure());
                    (new_failures.count(), "new failure")
                }
                Self::Failures => {
                    let failing = findings
                        .cases
                        .iter()
                        .filter(|case| case.head == Some(CaseStatus::Failed));
                    let quarantined = failing.filter(|case| case.is_quarantined()).count();
                    (
                        (findings.counts.head.failed as usize).saturating_sub(quarantined),
                        "failing test",
                    )
                }
                Self::Changes => (findings.change_count(), "change"),
                Self::Gaps => return None,
                Self::Unapproved => return approvals.shortfall(),
                Self::Regressions => (findings.count_metrics(MetricVerdict::Worse), "worse metric"),
                Self::NewLints => (findings.count_lints(LintChange::New), "new lint"),
                Self::LostTests => {
                    let changes = findings.cases.iter().map(|case| case.change);
                    let lost = changes.filter(|change| {
                        matches!(change, CaseChange::Removed | CaseChange::NewlySkipped)
                    });
                    (lost.count(), "lost test")
                }
                Self::RewrittenTests => {
                    // Where the old test could not be run, only a person can say that the new one will do.
                    let approved: HashSet<&String> = approvals
                        .with(Some(Ruling::Approved))
                        .iter()
                        .map(|standing| &standing.key)
                        .collect();
                    let rewritten = findings.expectations.iter().filter(|expectation| {
                        match expectation.change {
                            Rewritten | Dropped => true,
                            Unverified => !approved.contains(&expectation.key),
                            _ => false,
                        }
                    });
                    (rewritten.count(), "rewritten, dropped or unverified test")
                }
            };
        if count == 0 {
            return None;
        }
        Some(counted(count, noun))
    }
}
