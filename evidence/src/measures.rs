//! Benchmarks and lints, as manifests hold them. Fields are declared in the order that RFC 8785 sorts them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;

/// A benchmark's samples are thinned to so many.
const MAX_SAMPLES: usize = 1000;

/// One quantity that a run measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Metric {
    /// Which way is better, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub better: Option<Better>,
    /// Whether the same code always gives the same value, as with a size and not with a time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
    /// Its package or file or, for a size, the pattern that matched it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// What was measured.
    pub name: String,
    /// At least one.
    pub samples: Vec<f64>,
    /// The unit, as its producer writes it.
    pub unit: String,
}

/// Which way a metric is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Better {
    Lower,
    Higher,
}

impl Metric {
    /// The unit of a file's size.
    #[doc(hidden)]
    pub const BYTES: &str = "bytes";

    /// A metric whose direction and exactness follow from its `unit`.
    #[doc(hidden)]
    pub fn new(name: impl Into<String>, unit: impl Into<String>, samples: Vec<f64>) -> Self {
        let unit = unit.into();
        Self {
            better: direction_of(&unit),
            exact: matches!(
                unit.as_str(),
                "B/op" | "allocs/op" | "bytes" | "instructions" | "instructions/op"
            ),
            group: None,
            name: name.into(),
            samples,
            unit,
        }
    }

    /// Keeps evenly spaced samples, if it has more than a manifest takes.
    #[doc(hidden)]
    pub fn thin(&mut self) {
        let count = self.samples.len();
        if count > MAX_SAMPLES {
            let kept =
                (0..MAX_SAMPLES).map(|position| self.samples[position * count / MAX_SAMPLES]);
            self.samples = kept.collect();
        }
    }
}

/// A rate is better higher, and a time or a cost lower.
fn direction_of(unit: &str) -> Option<Better> {
    const TIMES: [&str; 7] = ["ns", "us", "µs", "ms", "s", "sec", "min"];
    match unit.rsplit_once('/') {
        Some((_, "op")) => Some(Better::Lower),
        Some((_, per)) if TIMES.contains(&per) => Some(Better::Higher),
        Some((cost, _)) if TIMES.contains(&cost) || cost == "B" => Some(Better::Lower),
        None if TIMES.contains(&unit) || matches!(unit, "bytes" | "instructions" | "cycles") => {
            Some(Better::Lower)
        }
        _ => None,
    }
}

/// One complaint of a linter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Lint {
    /// What its linter knows it by wherever it moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Its line, counting from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
    /// Its file, or nothing.
    pub path: String,
    /// The rule that it breaks.
    pub rule: String,
    /// Whether the source or the linter's settings silence it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suppressed: bool,
    /// Its linter.
    pub tool: String,
}
