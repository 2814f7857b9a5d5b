//! A person's word on one finding, with one content. It never changes.

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Draft, Id, Timestamp, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::seal::{Person, Seal};
use crate::Result;
use crate::versioned::parse_versioned;

pub(super) const PROJECT_LABEL: &str = "project";
pub(super) const FINDING_LABEL: &str = "finding";
const SEALED_KIND: &str = "decision";

/// What a person decided. Fields are declared in the order that reads best in `exhibit.approved.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Decision {
    pub decision: Ruling,
    /// What the finding is about, for a reader.
    pub name: String,
    /// Who decided, by their own word.
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// It decides nothing.
    pub created_at: Timestamp,
    pub project: String,
    /// The finding's key.
    pub key: String,
    /// The hash of what the finding had on both sides.
    pub content: Digest,
    /// For a metric, how much worse it was: a fraction of the base's value or, if that was 0, an amount.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extent: Option<f64>,
    /// The ids of the rejections that it ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<Id>,
    #[schemars(range(min = 1, max = 1))]
    pub(super) format_version: u64,
    /// A signature of all the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<Seal>,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ruling {
    Approved,
    Rejected,
}

impl Decision {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        parse_versioned(bytes, "a decision", |decision: &Self| {
            decision.format_version
        })
    }

    /// It follows from all that it says, so no two decisions can conflict.
    pub fn id(&self) -> Id {
        Id::derived(&[SEALED_KIND, &canonical::digest(self).hex()])
    }

    pub(super) fn signed_by(mut self, person: &Person) -> Self {
        self.seal = person.seal(SEALED_KIND, &self);
        self
    }

    /// Whether it has no signature, or one that is of it.
    pub(crate) fn is_sound(&self) -> bool {
        let mut unsealed = self.clone();
        let seal = unsealed.seal.take();
        self.format_version == 1 && seal.is_none_or(|seal| seal.is_on(SEALED_KIND, &unsealed))
    }

    /// Whether it says what `earlier` did, with the same key.
    pub(super) fn repeats(&self, earlier: &Self) -> bool {
        let mut twin = self.clone();
        twin.created_at = earlier.created_at;
        twin.seal.clone_from(&earlier.seal);
        twin == *earlier
            && self.seal.as_ref().map(Seal::public_key)
                == earlier.seal.as_ref().map(Seal::public_key)
    }

    pub(crate) fn draft(&self) -> Draft {
        Draft::new(RecordKind::Decision.key(self.id()), canonical::to_vec(self))
            .labelled(PROJECT_LABEL, [&self.project])
            .labelled(FINDING_LABEL, [&self.key])
    }
}
