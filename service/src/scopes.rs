//! What a team server's members may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, VariantNames};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Read,
    Annotate,
    Write,
    Approve,
}

impl Scope {
    /// Nothing can be done without reading, and a review is pushed with its notes.
    fn includes(self, other: Self) -> bool {
        self == other || other == Self::Read || (self, other) == (Self::Write, Self::Annotate)
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Some scopes, with those that they include.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scopes(u8);

impl Scopes {
    pub fn of(given: impl IntoIterator<Item = Scope>) -> Self {
        let mut bits = 0;
        for scope in given {
            for included in Scope::iter().filter(|other| scope.includes(*other)) {
                bits |= included.bit();
            }
        }
        Self(bits)
    }

    pub fn has(self, scope: Scope) -> bool {
        self.0 & scope.bit() != 0
    }

    /// Those that `other` has too.
    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Those that an agent can use. Only a person approves.
    pub fn for_agent(self) -> Self {
        Self(self.0 & !Scope::Approve.bit())
    }

    pub fn list(self) -> Vec<Scope> {
        Scope::iter().filter(|scope| self.has(*scope)).collect()
    }
}
