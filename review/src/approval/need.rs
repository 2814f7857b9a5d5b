//! Which findings need a person's approval, and what a decision on each is bound to.

use exhibit_cas::{Digest, canonical};

use super::decision::{Decision, Ruling};
use crate::findings::ExpectationChange::{Dropped, Rewritten, Unverified};
use crate::findings::{
    CaseChange, CaseFinding, Expectation, FileChange, FileFinding, Findings, LintChange,
    LintFinding, MetricFinding, MetricVerdict,
};
use crate::reason;

/// A finding that needs approval.
#[derive(Clone, Copy)]
pub(super) enum Need<'a> {
    Case(&'a CaseFinding),
    Expectation(&'a Expectation),
    Metric(&'a MetricFinding),
    Lint(&'a LintFinding),
    File(&'a FileFinding),
}

impl<'a> Need<'a> {
    pub(super) fn all(findings: &'a Findings) -> Vec<Self> {
        let mut needs = Vec::new();
        for case in &findings.cases {
            let is_lost = matches!(case.change, CaseChange::Removed | CaseChange::NewlySkipped);
            if is_lost || case.is_new_failure() || case.is_new_flake() {
                needs.push(Self::Case(case));
            }
        }
        let expectations = findings
            .expectations
            .iter()
            .filter(|one| matches!(one.change, Rewritten | Dropped | Unverified));
        needs.extend(expectations.map(Self::Expectation));
        let metrics = findings
            .metrics
            .iter()
            .filter(|metric| metric.verdict == MetricVerdict::Worse);
        needs.extend(metrics.map(Self::Metric));
        let lints = findings
            .lints
            .iter()
            .filter(|lint| lint.change == LintChange::New);
        needs.extend(lints.map(Self::Lint));
        let files = findings
            .files
            .iter()
            .filter(|file| file.change != FileChange::Moved && !file.noise);
        needs.extend(files.map(Self::File));
        needs
    }

    pub(super) fn key(self) -> &'a str {
        match self {
            Self::Case(case) => &case.id,
            Self::Expectation(expectation) => &expectation.key,
            Self::Metric(metric) => &metric.key,
            Self::Lint(lint) => &lint.key,
            Self::File(file) => &file.key,
        }
    }

    pub(super) fn name(self) -> String {
        let (name, context) = match self {
            Self::Case(case) => (&case.name, case.project.as_ref()),
            Self::Expectation(expectation) => (&expectation.name, expectation.project.as_ref()),
            Self::Metric(metric) => (&metric.name, Some(&metric.unit)),
            Self::Lint(lint) => (&lint.rule, Some(&lint.path)),
            Self::File(file) => (&file.name, file.project.as_ref()),
        };
        match context {
            Some(context) => format!("{name} [{context}]"),
            None => name.clone(),
        }
    }

    /// Decisions hold this hash, so what a released one gives never changes.
    pub(super) fn content(self) -> Digest {
        match self {
            Self::Case(case) => {
                let why = case
                    .failure
                    .as_ref()
                    .map(|failure| &failure.message)
                    .or(case.reason.as_ref());
                let outcomes = (case.base, case.head, case.more_failed_subtests);
                canonical::digest(&("case", outcomes, why.map(|message| reason::steady(message))))
            }
            Self::Expectation(expectation) => canonical::digest(&(
                "expectation",
                expectation.change,
                reason::steady(&expectation.message),
            )),
            Self::Metric(metric) => canonical::digest(&(
                "metric",
                metric.head > metric.base,
                metric.change().is_finite(),
            )),
            Self::Lint(lint) => canonical::digest(&("lint", &lint.source)),
            Self::File(file) => file.content.unwrap_or_else(|| {
                let hashes = [&file.base, &file.head]
                    .map(|blob| blob.as_ref().map(|blob| blob.content_hash));
                canonical::digest(&("bytes", hashes))
            }),
        }
    }

    pub(super) fn extent(self) -> Option<f64> {
        let Self::Metric(metric) = self else {
            return None;
        };
        let change = if metric.change().is_finite() {
            metric.change()
        } else {
            metric.head
        };
        Some(change.abs())
    }

    /// Those of the `decisions` on its key that are about what it has now.
    pub(super) fn applying(self, mut decisions: Vec<Decision>) -> Vec<Decision> {
        if decisions.is_empty() {
            return decisions;
        }
        let content = self.content();
        decisions.retain(|decision| {
            let reaches = decision.decision == Ruling::Rejected || self.extent() <= decision.extent;
            decision.content == content && reaches && decision.is_sound()
        });
        decisions.sort_by_cached_key(|decision| (decision.created_at, decision.id()));
        decisions.dedup();
        decisions
    }
}
