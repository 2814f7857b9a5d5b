//! The findings about coverage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sides::Sides;

/// A source file whose coverage changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CoverageFinding {
    /// Its totals at the base.
    pub base: Option<LineTotals>,
    /// Where its lines could not be followed, each side's branches, if those differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branches: Option<Sides<LineTotals>>,
    /// Its totals at the head.
    pub head: Option<LineTotals>,
    /// Names it in every review.
    pub key: String,
    /// The head's lines that ran at the base and no longer do.
    pub lost: Vec<u32>,
    /// The head's lines that still run, and take fewer of their branches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_branches: Vec<u32>,
    /// Whether its lines were followed from the base to the head. If not, only the totals say anything.
    pub mapped: bool,
    /// The head's lines that are new or changed, and do not run.
    pub new_uncovered: Vec<u32>,
    /// The file.
    pub path: String,
}

/// A file's lines or branches, counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineTotals {
    /// Those that ran.
    pub covered: u64,
    /// Those that could have.
    pub total: u64,
}

/// What coverage shows of the source files that changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reach {
    /// How many of their new or changed lines coverage counts.
    pub changed_lines: u64,
    /// How many of the files that the head still has are in its coverage.
    pub measured_files: u64,
    /// How many are not.
    pub unmeasured_files: u64,
    /// How many of the measured ones' changed lines run in no test.
    pub unrun_lines: u64,
}
