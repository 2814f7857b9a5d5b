//! What a review comes to, once approvals are counted.

use serde::Serialize;

use super::wording::{Phrase, Wording};
use super::{Outline, Prominence, Tone};
use crate::approval::{Approvals, Ruling};
use crate::{Findings, Gate};

const BREAKAGES: [Gate; 3] = [Gate::NewFailures, Gate::Regressions, Gate::NewLints];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Evidence is missing.
    Incomplete,
    /// A person approved all that needs it.
    Approved,
    Rejected,
    Broken,
    NeedsLook,
    /// Nothing is wrong with the change, and tests still fail or metrics are in doubt.
    Unsettled,
    /// Things changed, and none for the worse.
    Harmless,
    Unchanged,
}

impl Verdict {
    pub fn of(outline: &Outline, findings: &Findings, approvals: &Approvals) -> Self {
        let objects = |gate: &Gate| gate.objection_despite(findings, approvals).is_some();
        let needs_approval = !approvals.standings.is_empty();
        let mut open_entries = outline
            .sections
            .iter()
            .filter(|section| {
                matches!(
                    section.prominence,
                    Prominence::Open | Prominence::NeverFolded
                )
            })
            .flat_map(|section| &section.entries);
        let has_changes = findings.change_count() > 0;
        if !findings.ready {
            Self::Incomplete
        } else if needs_approval && !objects(&Gate::Unapproved) {
            Self::Approved
        } else if !approvals.with(Some(Ruling::Rejected)).is_empty() {
            Self::Rejected
        } else if BREAKAGES.iter().any(objects) {
            Self::Broken
        } else if needs_approval
            || (has_changes
                && open_entries.any(|entry| !matches!(entry.tone, Tone::Good | Tone::Plain)))
        {
            Self::NeedsLook
        } else if findings.counts.head.failed > 0 || (!has_changes && !findings.metrics.is_empty())
        {
            Self::Unsettled
        } else if has_changes {
            Self::Harmless
        } else {
            Self::Unchanged
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Incomplete => "⚠️",
            Self::Approved => "☑️",
            Self::Rejected | Self::Broken => "❌",
            Self::NeedsLook | Self::Unsettled => "🔎",
            Self::Harmless | Self::Unchanged => "✅",
        }
    }

    /// `headline` after the verdict's own words, unless it starts with a verdict as it is.
    pub fn before(self, headline: &str, words: &Wording) -> String {
        let phrase = match self {
            Self::Incomplete | Self::Unsettled | Self::Unchanged => return headline.to_owned(),
            Self::Approved => Phrase::VerdictApproved,
            Self::Rejected => Phrase::VerdictRejected,
            Self::Broken => Phrase::VerdictBroken,
            Self::NeedsLook => Phrase::VerdictLook,
            Self::Harmless => Phrase::VerdictHarmless,
        };
        format!("{}: {headline}", words.say(phrase))
    }
}
