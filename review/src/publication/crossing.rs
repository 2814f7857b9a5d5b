//! What a cross-run mixed: one side's tests, and the other side's code.

use exhibit_cas::canonical;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sides::{Side, Sides};

/// Says that a run is of one side's tests on the other side's code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Crossing {
    /// The base's commit.
    pub base: String,
    /// The check that it is a run of.
    pub check: String,
    /// The head's commit, unless the head had uncommitted changes.
    pub head: Option<String>,
    /// Whose tests it ran.
    pub tests: Side,
}

impl Crossing {
    /// What it is found by, where another run is found by its commit.
    pub(crate) fn address(&self) -> Option<String> {
        let commits = Sides {
            base: self.base.as_str(),
            head: self.head.as_deref()?,
        };
        Some(Self::address_of(commits, self.tests))
    }

    pub(crate) fn address_of(commits: Sides<&str>, tests: Side) -> String {
        canonical::digest(&("cross", commits.base, commits.head, tests)).hex()
    }
}
