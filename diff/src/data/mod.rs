//! Data in other forms than JSON, written as JSON so that it is compared by pointer.
//!
//! Each function gives `None` for what does not parse or has no one meaning. Compare that as text.

mod har;
mod lines;
mod table;
mod toml;
mod yaml;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use har::is_har;

use crate::Noise;

/// A form of data that is compared by its structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DataFormat {
    /// A pointer starts with a record's position.
    JsonLines,
    /// A file of several documents is a list of them.
    Yaml,
    /// A date is its text.
    Toml,
    /// CSV or TSV. A pointer is a row's key or else its position, and then a column.
    Table,
    /// A pointer starts with a request's method and URL.
    Har,
}

/// Two documents as JSON.
#[derive(Debug)]
pub struct Converted {
    /// The base.
    pub base: String,
    /// The head.
    pub head: String,
    /// Whether the rows that both have are in another order. The JSON does not show that.
    pub is_reordered: bool,
}

impl DataFormat {
    /// Writes two documents of this form as JSON. A table's keys depend on both.
    #[doc(hidden)]
    pub fn convert(self, base: &str, head: &str, noise: &Noise) -> Option<Converted> {
        let each = |convert: &dyn Fn(&str) -> Option<String>| {
            Some(Converted {
                base: convert(base)?,
                head: convert(head)?,
                is_reordered: false,
            })
        };
        match self {
            Self::JsonLines => lines::convert(base, head),
            Self::Yaml => each(&yaml::to_json),
            Self::Toml => each(&toml::to_json),
            Self::Table => table::convert(base, head, noise),
            Self::Har => each(&|document| har::to_json(document, noise)),
        }
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
