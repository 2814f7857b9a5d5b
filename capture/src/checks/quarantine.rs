//! Tests whose failures are excused for a time.

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::value::Datetime;

use crate::NamePattern;

/// A `[[quarantine]]` of `exhibit.toml`. Only the base's count.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quarantine {
    /// A pattern for the test's title or its full name.
    pub test: String,
    /// Why it is set aside.
    pub reason: String,
    /// The first day, in UTC, on which its failure counts again.
    #[serde(deserialize_with = "toml_date")]
    #[schemars(extend("format" = "date"))]
    pub until: String,
}

fn toml_date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Datetime::deserialize(deserializer) {
        Ok(Datetime {
            date: Some(date),
            time: None,
            ..
        }) => Ok(date.to_string()),
        _ => Err(D::Error::custom(
            "`until` must be a date such as 2027-01-31, without quotes or a time",
        )),
    }
}

impl Quarantine {
    /// What is wrong with it.
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.test.trim().is_empty() {
            return Err("`test` is empty".into());
        }
        if let Err(error) = self.test.parse::<NamePattern>() {
            return Err(error.to_string());
        }
        if self.reason.trim().is_empty() {
            return Err("`reason` is empty".into());
        }
        Ok(())
    }
}
