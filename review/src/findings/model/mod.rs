//! `findings.json`. Here and in the modules below, fields are declared in the order that RFC 8785 sorts them.

mod cases;
mod coverage;
mod files;

use exhibit_capture::Counts;
use exhibit_cas::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use cases::*;
pub use coverage::*;
pub use files::*;

use super::lints::LintFinding;
use super::metrics::MetricFinding;
use crate::selection::is_default;
use crate::sides::{Side, Sides};
use crate::source::SourceChanges;

/// What differs between the two sides, with what a reviewer needs first at the top of each list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Findings {
    /// Tests whose outcome changed, or that still fail.
    pub cases: Vec<CaseFinding>,
    /// Each side's tests, counted.
    pub counts: Sides<Counts>,
    /// Source files whose coverage changed.
    pub coverage: Vec<CoverageFinding>,
    /// Tests that take much longer, with the greatest increase first. They are advice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub durations: Vec<SlowerTest>,
    /// Files whose bytes differ, and whose compared content does not.
    pub equivalent: Vec<Equivalent>,
    /// What running each side's changed tests on the other side's code showed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expectations: Vec<Expectation>,
    /// Files and attachments that differ.
    pub files: Vec<FileFinding>,
    #[schemars(range(min = 1, max = 1))]
    pub(in crate::findings) format_version: u64,
    /// What is missing or incomplete.
    pub gaps: Vec<ReviewGap>,
    /// Knowledge pages that differ.
    pub knowledge: Vec<PageFinding>,
    /// Whether the head has a linter's report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub linted: bool,
    /// Lints that are new, newly suppressed or fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lints: Vec<LintFinding>,
    /// What each mask did.
    pub masks: Vec<MaskUse>,
    /// The version of the method that made them.
    pub method_version: u64,
    /// Benchmarks and sizes that changed, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricFinding>,
    /// What a reviewer should know in order to weigh them.
    pub notes: Vec<Note>,
    /// How far the head's tests reach into the source that changed, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// Whether there are no gaps. It says nothing of passing.
    pub ready: bool,
    /// The selection that they are of.
    pub selection_hash: Digest,
    /// The files of the repository that differ, where Git had both sides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceChanges>,
    /// How many metrics both sides have that did not change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchanged_metrics: u64,
}

/// Evidence that one side lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewGap {
    /// Its check, unless it concerns the whole side.
    pub check: Option<String>,
    /// The stable name of this kind of gap.
    pub code: String,
    /// What is missing.
    pub message: String,
    /// Its side.
    pub side: Side,
}

/// A disclosure. Unlike a gap, it leaves a review ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Note {
    /// The stable name of this kind of note.
    pub code: String,
    /// What to know.
    pub message: String,
}
