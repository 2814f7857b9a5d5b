//! What `findings.json` says of a metric.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::selection::is_default;
use crate::sides::Sides;

/// A metric that changed by at least its tolerance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MetricFinding {
    /// The median of the base's samples.
    pub base: f64,
    /// Its check.
    pub check: String,
    /// Whether the same code always gives the same value, as with a size and not with a time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
    /// If it is a lone timing that history judged, the fraction that changes between commits stay within.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fence: Option<f64>,
    /// Its package or file or, for a size, the pattern that matched it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The median of the head's samples.
    pub head: f64,
    /// Names it in every review.
    pub key: String,
    /// What was measured.
    pub name: String,
    /// The p-value of the Mann-Whitney test, before any correction, if both sides have several samples.
    pub p: Option<f64>,
    /// If it is inconclusive, why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Uncertainty>,
    /// How many samples each side has.
    pub samples: Sides<u64>,
    /// If it has too few, how many on each side would settle it. It is absent if a thousand would not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples_needed: Option<u32>,
    /// The unit of `base` and `head`.
    pub unit: String,
    /// What became of it.
    pub verdict: MetricVerdict,
}

/// What became of a metric.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum MetricVerdict {
    Worse,
    Better,
    Inconclusive,
}

/// Why a change in a metric is inconclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Uncertainty {
    /// Its samples are too few to tell it from chance.
    FewSamples,
    /// Whole runs of one side differ by as much.
    RunsOverlap,
    /// Its unit does not say which way is better.
    NoDirection,
}
