//! Conditions that stop a merge. Incomplete evidence passes none of them.

use exhibit_evidence::text::counted;
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::Findings;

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
}

impl Gate {
    /// Why `findings` do not pass, if they do not.
    pub fn objection(self, findings: &Findings) -> Option<String> {
        let (count, noun) = match self {
            Self::NewFailures => (
                findings
                    .cases
                    .iter()
                    .filter(|case| case.is_new_failure())
                    .count(),
                "new failure",
            ),
            Self::Failures => (findings.counts.head.failed as usize, "failing test"),
            Self::Changes => (findings.change_count(), "change"),
            Self::Gaps => (0, ""),
        };
        let reason = match (count, findings.gaps.len()) {
            (0, 0) => return None,
            (0, gaps) => format!("the evidence is incomplete, with {}", counted(gaps, "gap")),
            _ => counted(count, noun),
        };
        Some(format!("the gate `{self}` is closed: {reason}"))
    }
}
