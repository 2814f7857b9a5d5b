//! What only the originals show of each differing file, frozen so that a selection's hash pins it.

use exhibit_cas::{Digest, canonical};
use serde::{Deserialize, Serialize};

use crate::selection::Selection;
use crate::{Result, versioned};

const FORMAT_VERSION: u64 = 1;

/// The document that `compare.contents` names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct FileFacts {
    /// In the order of their keys.
    files: Vec<Fact>,
    format_version: u64,
    /// The hash of the parts of the selection that they follow from.
    inputs: Digest,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fact {
    /// The hash of all that its finding says of its content.
    pub compared: Digest,
    /// Whether both sides could be compared at all.
    pub decodes: bool,
    pub key: String,
    /// Its crop and its diff. Another release's encoder may write the same pixels as other bytes, so these are held apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pictures: Option<[Digest; 2]>,
}

impl FileFacts {
    pub(crate) fn new(selection: &Selection, mut files: Vec<Fact>) -> Self {
        files.sort_by(|a, b| a.key.cmp(&b.key));
        Self {
            files,
            format_version: FORMAT_VERSION,
            inputs: inputs_of(selection),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        versioned::parse_versioned(bytes, "the facts about files", |facts: &Self| {
            facts.format_version
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// An author may copy a selection and change its runs or masks. Its facts then say nothing of it.
    pub(crate) fn apply_to(&self, selection: &Selection) -> bool {
        self.inputs == inputs_of(selection)
    }

    pub(crate) fn claims(&self) -> impl Iterator<Item = (&str, bool, Digest)> {
        self.files
            .iter()
            .map(|fact| (fact.key.as_str(), fact.decodes, fact.compared))
    }

    pub(crate) fn pictures(&self) -> impl Iterator<Item = Option<[Digest; 2]>> {
        self.files.iter().map(|fact| fact.pictures)
    }
}

fn inputs_of(selection: &Selection) -> Digest {
    let mut settings = selection.compare.clone();
    settings.contents = None;
    canonical::digest(&(
        &selection.base,
        &selection.head,
        selection.named_publications(),
        settings,
    ))
}
