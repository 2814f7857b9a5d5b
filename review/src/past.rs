//! `history.json`: what a review's findings need of the base's history, frozen so that `verify` can judge it again.

use exhibit_capture::Case;
use exhibit_cas::Id;
use exhibit_evidence::Metric;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::selection::is_default;
use crate::versioned::parse_versioned;

/// The document that `compare.history` names.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Past {
    /// How many commits the window has: the base and its first parents, the last 100 with runs.
    pub commits: u64,
    #[schemars(range(min = 1, max = 1))]
    pub format_version: u64,
    /// Whether the window ends early, since the clone is shallow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_shallow: bool,
    /// Whether the remote's part could not be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lacks_remote: bool,
    /// The timings of which a side has only one sample.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricPast>,
    /// The tests that fail at the head or are much slower there, and that ran in the window.
    pub tests: Vec<TestPast>,
}

/// One metric within the window.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MetricPast {
    pub check: String,
    pub metric: MetricName,
    /// Its median in the newest run of each commit that has it, the oldest commit first.
    pub medians: Vec<f64>,
}

/// What tells a metric from the others of its check.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub(crate) struct MetricName {
    pub group: Option<String>,
    pub name: String,
    pub unit: String,
}

impl MetricName {
    pub(crate) fn of(metric: &Metric) -> Self {
        Self {
            group: metric.group.clone(),
            name: metric.name.clone(),
            unit: metric.unit.clone(),
        }
    }
}
/// One test within the window.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TestPast {
    pub check: String,
    pub name: String,
    pub project: Option<String>,
    pub file: Option<String>,
    pub repeat: u32,
    /// How many runs had it.
    pub runs: u64,
    pub flakes: Vec<PastFlake>,
    /// If it fails in the newest commit, the earliest from which it always has.
    pub failing_since: Option<FailingSince>,
    /// Its longest pass.
    pub slowest_ms: Option<u64>,
}

/// A pass and a failure on the same inputs.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PastFlake {
    pub commit: Option<String>,
    /// The first run in which it failed.
    pub run_id: Id,
    /// The hashes of its messages, without what is incidental.
    pub reasons: Vec<String>,
}

/// The commit from which a test has failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct FailingSince {
    /// The earliest commit with runs from which it always has.
    pub commit: String,
    /// Whether the window ends there, so that it may have failed for longer.
    pub or_earlier: bool,
}

/// A test's check, full name, project, file and repeat.
pub(crate) type TestKey = (String, String, Option<String>, Option<String>, u32);

pub(crate) fn key_of(check: &str, case: &Case) -> TestKey {
    (
        check.to_owned(),
        case.full_name(),
        case.project.clone(),
        case.file.clone(),
        case.repeat,
    )
}

impl Past {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        parse_versioned(bytes, "the window of history", |past: &Self| {
            past.format_version
        })
    }
}

impl TestPast {
    pub(crate) fn key(&self) -> TestKey {
        (
            self.check.clone(),
            self.name.clone(),
            self.project.clone(),
            self.file.clone(),
            self.repeat,
        )
    }
}
