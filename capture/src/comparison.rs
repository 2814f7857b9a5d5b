//! What a comparison is told to overlook. A selection holds all of it, so it is hashed and disclosed.

use std::fmt;
use std::str::FromStr;

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, NamePattern};

/// These are part of the method that makes findings: changing one needs a new method version.
const BUILT_IN: [(&str, &str); 5] = [
    (
        "timestamps",
        r"\b(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?",
    ),
    (
        "durations",
        r"\b\d+(?:\.\d+)? ?(?:ns|us|\xC2\xB5s|ms|s|secs?|seconds?|min|minutes?)\b",
    ),
    (
        "uuids",
        r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
    ),
    (
        "addresses",
        r"\b0x[0-9a-fA-F]{6,16}\b|\b(?:127\.0\.0\.1|localhost):\d{2,5}\b",
    ),
    ("ansi", r"\x1b\[[0-9;?]*[ -/]*[@-~]"),
];

const MATCHES_NOTHING: &str = r"[^\s\S]";
/// The `[compare]` table of `exhibit.toml`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Comparison {
    /// Rectangles of images to overlook.
    pub masks: Vec<Mask>,
    /// Text to overlook.
    pub rules: Vec<Rule>,
    /// From 0 to 1: how far colours may differ, with anti-aliasing ignored. Without it, images are compared exactly.
    pub threshold: Option<f64>,
    /// Whether a known flake passes the gate `new-failures`. Only the base's word counts.
    pub excuse_flaky: bool,
    /// How much metrics may change. The first whose pattern matches holds.
    pub metrics: Vec<Tolerance>,
}

/// The smallest change of some metrics that counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Tolerance {
    /// A pattern for a metric's name.
    pub glob: String,
    /// A fraction of the base's value. Without one it is 0.05.
    pub tolerance: f64,
}

impl Tolerance {
    fn validate(&self) -> Result<(), String> {
        if let Err(error) = self.glob.parse::<NamePattern>() {
            return Err(error.to_string());
        }
        if !self.tolerance.is_finite() || self.tolerance < 0.0 {
            return Err(format!(
                "the tolerance {} is not a fraction such as 0.05",
                self.tolerance
            ));
        }
        Ok(())
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.glob, self.tolerance)
    }
}

impl Comparison {
    /// What is wrong with it.
    pub fn validate(&self) -> Result<(), String> {
        for mask in &self.masks {
            mask.validate()?;
        }
        for rule in &self.rules {
            rule.validate()?;
        }
        for tolerance in &self.metrics {
            tolerance.validate()?;
        }
        if let Some(threshold) = self.threshold
            && !(0.0..=1.0).contains(&threshold)
        {
            return Err(format!("the threshold {threshold} is not from 0 to 1"));
        }
        Ok(())
    }
}

/// A rectangle to overlook in some images. It is written `GLOB:X,Y,W,H`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mask {
    /// A pattern for an attachment's name or a file's path.
    pub glob: String,
    /// Its left edge, in pixels.
    pub x: u32,
    /// Its top edge.
    pub y: u32,
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
}

impl Mask {
    pub(crate) fn validate(&self) -> Result<(), String> {
        if let Err(error) = self.glob.parse::<NamePattern>() {
            return Err(error.to_string());
        }
        if self.width == 0 || self.height == 0 || self.glob.is_empty() {
            return Err(format!("the mask `{self}` is empty"));
        }
        Ok(())
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{},{},{},{}",
            self.glob, self.x, self.y, self.width, self.height
        )
    }
}

impl FromStr for Mask {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (glob, numbers) = text.rsplit_once(':').unwrap_or_default();
        let numbers: Vec<Option<u32>> = numbers
            .split(',')
            .map(|number| number.trim().parse().ok())
            .collect();
        let [Some(x), Some(y), Some(width), Some(height)] = numbers[..] else {
            return Err(Error::Invalid(format!(
                "`{text}` is not a mask such as `confirmation:16,400,300,32`"
            )));
        };
        let mask = Self {
            glob: glob.to_owned(),
            x,
            y,
            width,
            height,
        };
        mask.validate().map_err(Error::Invalid)?;
        Ok(mask)
    }
}

/// Text to overlook in text and JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected the name of a built-in rule, or a table with `name` and `pattern`, or one with `pointer`"
)]
#[non_exhaustive]
pub enum Rule {
    /// `timestamps`, `durations`, `uuids`, `addresses` or `ansi`.
    BuiltIn(String),
    /// A rule of the project's own.
    Custom {
        /// What a review calls it.
        name: String,
        /// A regular expression for what to overlook within a line.
        pattern: String,
    },
    /// A value of JSON documents that may change, for as long as it is there and keeps its type.
    Pointer {
        /// Its JSON Pointer, in which a `*` stands for any one key or index.
        pointer: String,
    },
}

impl Rule {
    /// What matches the text to overlook.
    pub fn regex(&self) -> Result<Regex, String> {
        let pattern = match self {
            Self::Custom { pattern, .. } => pattern.clone(),
            Self::BuiltIn(name) => built_in_pattern(name)?,
            Self::Pointer { .. } => MATCHES_NOTHING.to_owned(),
        };
        Regex::new(&pattern).map_err(|error| {
            // The lines before the last only draw the pattern, with a mark under the fault.
            let explanation = error.to_string();
            let last_line = explanation.lines().last().unwrap_or_default();
            let fault = last_line.trim_start_matches("error: ");
            format!("`{pattern}` is not a regular expression: {fault}")
        })
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        if let Self::Pointer { pointer } = self
            && !pointer.starts_with('/')
        {
            return Err(format!(
                "`{pointer}` is not a JSON Pointer such as `/meta/elapsed`"
            ));
        }
        self.regex()?;
        Ok(())
    }
}

fn built_in_pattern(name: &str) -> Result<String, String> {
    for (known, pattern) in BUILT_IN {
        if known == name {
            return Ok(format!("(?-u){pattern}"));
        }
    }
    let names = BUILT_IN.map(|(known, _)| known).join(", ");
    Err(format!(
        "`{name}` is not one of the built-in rules: {names}"
    ))
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(name) => f.write_str(name),
            Self::Custom { name, pattern } => write!(f, "{name}: {pattern}"),
            Self::Pointer { pointer } => f.write_str(pointer),
        }
    }
}
