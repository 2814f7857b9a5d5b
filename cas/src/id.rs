//! Ids, and the prefixes that people type for them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Error;

const TEXT_LEN: usize = 36;
const HYPHEN_POSITIONS: [usize; 4] = [8, 13, 18, 23];

/// A UUID, written in lower case with hyphens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(Uuid);

impl Id {
    /// A new random id.
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// The id that `parts` always give, so that each step of a retried request meets its own record.
    pub fn derived(parts: &[&str]) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key("exhibit 1 derived id");
        for part in parts {
            // The length keeps `["ab", "c"]` apart from `["a", "bc"]`.
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part.as_bytes());
        }
        let mut bytes = [0; 16];
        hasher.finalize_xof().fill(&mut bytes);
        Self(uuid::Builder::from_random_bytes(bytes).into_uuid())
    }

    /// The shortest prefix that is accepted for this id.
    pub fn short(&self) -> String {
        self.to_string()[..IdPrefix::MIN_LEN].to_owned()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.hyphenated().fmt(f)
    }
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match Uuid::try_parse(text) {
            Ok(uuid) if text.len() == TEXT_LEN => Ok(Self(uuid)),
            _ => Err(Error::syntax(text, "a UUID")),
        }
    }
}

impl TryFrom<String> for Id {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl schemars::JsonSchema for Id {
    fn schema_name() -> Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "pattern": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"})
    }
}

/// The first 8 characters or more of an [`Id`]. It may match none, one or several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdPrefix(String);

impl IdPrefix {
    pub(crate) const MIN_LEN: usize = 8;

    /// The prefix, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is a whole id.
    pub fn is_whole(&self) -> bool {
        self.0.len() == TEXT_LEN
    }
}

impl From<Id> for IdPrefix {
    fn from(id: Id) -> Self {
        Self(id.to_string())
    }
}

impl fmt::Display for IdPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for IdPrefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if !(Self::MIN_LEN..=TEXT_LEN).contains(&text.len()) || !starts_like_an_id(text) {
            return Err(Error::syntax(
                text,
                "an id, or its first 8 characters or more",
            ));
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

/// Whether `text` has hyphens where an id has them, and hex digits elsewhere.
fn starts_like_an_id(text: &str) -> bool {
    text.bytes().enumerate().all(|(position, byte)| {
        if HYPHEN_POSITIONS.contains(&position) {
            byte == b'-'
        } else {
            byte.is_ascii_hexdigit()
        }
    })
}
