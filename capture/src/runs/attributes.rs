//! A run's status, origin and shard.

use std::fmt;
use std::str::FromStr;

use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Error, Result};

/// How a run ended, or that it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Status {
    /// Nothing failed.
    Passed,
    /// A case or the command failed, or a report may hide a failure.
    Failed,
    /// Somebody stopped it.
    Cancelled,
    /// It ran out of time.
    TimedOut,
    /// No test ran.
    Skipped,
    /// Its recorder is at work.
    Running,
    /// Its recorder was killed.
    Interrupted,
}

impl Status {
    /// Whether it stopped before all its tests had their turn.
    pub fn is_cut_short(self) -> bool {
        matches!(
            self,
            Self::Cancelled | Self::TimedOut | Self::Interrupted | Self::Running
        )
    }
}

/// Where a run was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Origin {
    /// In continuous integration.
    Ci,
    /// On somebody's own machine.
    Local,
}

/// One of the parts that a check is split into. It is written `2/4`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Shard {
    /// Which part, counting from 1.
    pub index: u32,
    /// How many parts there are.
    pub total: u32,
}

impl Shard {
    /// The most parts that a check may have.
    pub const MAX: u32 = 10_000;

    /// What names a check's runs in a selection: `e2e`, or `e2e@2/4`.
    pub fn key(check: &str, shard: Option<Self>) -> String {
        match shard {
            Some(shard) => format!("{check}@{shard}"),
            None => check.to_owned(),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.total)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || {
            Error::Invalid(format!(
                "`{text}` is not a shard such as `2/4`, counting from 1 to at most {}",
                Self::MAX
            ))
        };
        let (index, total) = text.split_once('/').ok_or_else(invalid)?;
        let index = index.parse().map_err(|_| invalid())?;
        let total = total.parse().map_err(|_| invalid())?;
        if index == 0 || index > total || total > Self::MAX {
            return Err(invalid());
        }
        Ok(Self { index, total })
    }
}
