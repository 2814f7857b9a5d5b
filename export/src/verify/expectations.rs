//! Holds a review to what its reader expects of it.

use exhibit_capture::Shard;
use exhibit_cas::Digest;
use exhibit_review::approval::{Approvals, Approvers, Ruling};
use exhibit_review::{Findings, Gate, Review, Side};

use super::outcome::{ProblemCode, Recomputed, Signature, Verification};
use super::recompute::Reviewed;
use crate::PublicKey;

/// What must hold beyond a bundle's own soundness.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Expectations {
    /// The key that must have signed it.
    pub key: Option<PublicKey>,
    /// The commit that its head must be, with no uncommitted changes.
    pub head: Option<String>,
    /// The hash that its selection must have.
    pub selection: Option<Digest>,
    /// Whether it must have no gaps.
    pub ready: bool,
    /// The checks that its head must have complete runs of.
    pub checks: Vec<String>,
    /// The oldest method that its findings may be of.
    pub method: Option<u64>,
    /// The gates that it must pass.
    pub gates: Vec<Gate>,
    /// The keys whose decisions count, in place of those that its exporter named.
    #[doc(hidden)]
    pub approvers: Option<Approvers>,
}

impl Expectations {
    /// Whether any of them needs a review to be checked against.
    pub(super) fn need_a_review(&self) -> bool {
        self.head.is_some()
            || self.selection.is_some()
            || self.ready
            || self.approvers.is_some()
            || self.method.is_some()
            || !self.checks.is_empty()
            || !self.gates.is_empty()
    }

    /// Notes each of them that the review does not meet.
    pub(super) fn check(&self, reviewed: &Reviewed, found: &mut Verification) {
        let Reviewed {
            review, findings, ..
        } = reviewed;
        if let Some(commit) = &self.head
            && let Err(error) = review.expect_head(commit)
        {
            found.problem(ProblemCode::HeadMismatch, error);
        }
        if let Some(hash) = self.selection
            && hash != review.hash()
        {
            let message = format!("the selection is `{}`, not `{hash}`", review.hash());
            found.problem(ProblemCode::SelectionMismatch, message);
        }
        if let Some(oldest) = self.method
            && findings.method_version < oldest
        {
            let message = format!(
                "the findings are of method {}, and {oldest} or newer is required",
                findings.method_version
            );
            found.problem(ProblemCode::OldMethod, message);
        }
        if self.ready {
            require_ready(findings, found);
        }
        let is_pinned = self.selection.is_some() && review.is_frozen_with_contents();
        if self.gates.contains(&Gate::Changes) && !is_pinned {
            require_proof_of_sameness(findings, found);
        }
        for name in &self.checks {
            require_check(name, review, findings, found);
        }
        let approvals = self.recount(reviewed, found);
        for gate in &self.gates {
            if let Some(objection) = gate.objection_despite(findings, &approvals) {
                found.problem(ProblemCode::GateClosed, objection);
            }
        }
    }

    /// Counts the decisions by the given approvers. An approval that the comment shows, and that they did not make, is a problem.
    fn recount(&self, reviewed: &Reviewed, found: &mut Verification) -> Approvals {
        let shown = &reviewed.approvals;
        if self.approvers.is_none() {
            if !shown.with(Some(Ruling::Approved)).is_empty() {
                found
                    .taken_on_trust
                    .push("who approved its findings, which `--approvers` would check".into());
            }
            return shown.clone();
        }

        let mut given = shown.given.clone();
        given.approvers.clone_from(&self.approvers);
        let counted = Approvals::new(&reviewed.review, &reviewed.findings, given);
        let mut pairs = shown.standings.iter().zip(&counted.standings);
        let approved = Some(Ruling::Approved);
        if let Some((standing, _)) = pairs
            .find(|(shown, counted)| shown.decision == approved && counted.decision != approved)
        {
            let message = format!(
                "`{}` is shown as approved, and the approvers have not approved it",
                standing.name
            );
            found.problem(ProblemCode::UntrustedDecision, message);
        }
        counted
    }
}

fn require_ready(findings: &Findings, found: &mut Verification) {
    let Some(gap) = findings.gaps.first() else {
        return;
    };
    let message = format!(
        "the evidence is incomplete; its first gap, of {}, is at the {}: {}",
        findings.gaps.len(),
        gap.side,
        gap.message
    );
    found.problem(ProblemCode::NotReady, message);
}

/// Manifests show that a file has other bytes. That its content is the same is only a claim.
fn require_proof_of_sameness(findings: &Findings, found: &mut Verification) {
    if found.recomputed == Recomputed::All || found.signature == Signature::Verified {
        return;
    }
    let equivalent = findings.equivalent.iter().map(|file| &file.name);
    let noisy = findings
        .files
        .iter()
        .filter(|file| file.noise)
        .map(|file| &file.name);
    let Some(name) = equivalent.chain(noisy).next() else {
        return;
    };
    let message = format!(
        "the gate `changes` is closed: `{name}` has other bytes, and only the originals, a verified \
         signature or `--expect-selection` can show that its content is the same"
    );
    found.problem(ProblemCode::GateClosed, message);
}

/// `name` is that of a check, or of one shard of it.
fn require_check(name: &str, review: &Review, findings: &Findings, found: &mut Verification) {
    let runs: Vec<_> = review
        .publications()
        .filter(|(side, _)| *side == Side::Head)
        .map(|(_, publication)| publication.manifest())
        .filter(|run| run.check == name || Shard::key(&run.check, run.shard) == name)
        .collect();
    let Some(run) = runs.first() else {
        let message = format!("the head has no run of the check `{name}`");
        found.problem(ProblemCode::MissingCheck, message);
        return;
    };
    let has_gap = findings
        .gaps
        .iter()
        .any(|gap| gap.side == Side::Head && gap.check.as_ref() == Some(&run.check));
    if has_gap {
        let message = format!("the head's evidence of the check `{name}` is incomplete");
        found.problem(ProblemCode::MissingCheck, message);
    } else if runs.iter().any(|run| run.partial) {
        let message = format!("the head ran only some of the tests of the check `{name}`");
        found.problem(ProblemCode::MissingCheck, message);
    }
}
