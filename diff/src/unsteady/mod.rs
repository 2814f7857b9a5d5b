//! Learns what differs between runs of the same code, and tells a later difference that is only that.
//!
//! A difference is noise only where an unsteady value was seen, and only while a value of the same
//! shape is still there. Where that is in doubt, it is a change.

mod image;
mod json;
mod line;
mod text;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use image::UnsteadyRegions;
pub use json::UnsteadyValues;
pub use text::UnsteadyLines;

/// What would make a comparison overlook some noise for good.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Silencer {
    /// A mask, as `GLOB:X,Y,W,H`.
    Mask(String),
    /// The name of a built-in rule.
    Rule(String),
    /// A rule's regular expression.
    Pattern(String),
    /// A rule's JSON Pointer.
    Pointer(String),
}
