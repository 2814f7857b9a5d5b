//! Projects. One store serves many repositories, and what an agent lists belongs to one of them.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 1000;

/// A project's name: its repository as `owner/name`, `root:` and its first commit, or one that a
/// person chose. It is in lower case, since forges ignore case in a repository's address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Collection(String);

impl Collection {
    /// The project of a repository that has no remote.
    pub(crate) fn of_root_commit(commit: &str) -> Self {
        Self(format!("root:{commit}"))
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Collection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            return Err(Error::Invalid(format!(
                "a collection's name must have 1 to {MAX_NAME_BYTES} bytes, and no control characters"
            )));
        }
        Ok(Self(name))
    }
}

impl TryFrom<String> for Collection {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Collection> for String {
    fn from(collection: Collection) -> Self {
        collection.0
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
