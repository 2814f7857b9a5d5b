//! What `findings.json` says of a lint.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A linter's complaint that came, went or was silenced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LintFinding {
    /// What became of it.
    pub change: LintChange,
    /// Its check.
    pub check: String,
    /// Names it in every review, wherever in its file it moves.
    pub key: String,
    /// Its line at the head or, if the head's report lacks it, at the base.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
    /// Its file.
    pub path: String,
    /// The rule that it breaks.
    pub rule: String,
    /// A hash of its line, if Git has that and its file changed. An approval is bound to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Its linter.
    pub tool: String,
}

/// What became of a lint.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LintChange {
    /// Only the head has it.
    New,
    /// The head silences it, and the base did not.
    Suppressed,
    /// Only the base has it.
    Fixed,
}
