//! What only the originals show of each differing file, frozen so that a selection's hash pins it.

use exhibit_cas::{Digest, canonical};
use exhibit_evidence::text::counted;
use serde::{Deserialize, Serialize};

use super::contents::has_contents_to_read;
use super::model::{Findings, Pictures};
use crate::review::Review;
use crate::{Error, Result, Selection, versioned};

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
struct Fact {
    /// The hash of all that its finding says of its content.
    compared: Digest,
    /// Whether both sides could be compared at all.
    decodes: bool,
    key: String,
    /// Another release's encoder may write the same pixels as other bytes, so these are held apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pictures: Option<Pictures>,
}

impl FileFacts {
    pub(crate) fn of(selection: &Selection, findings: &Findings) -> Self {
        let mut files = Vec::new();
        for file in findings
            .files
            .iter()
            .filter(|file| has_contents_to_read(file))
        {
            let said = (
                "differs",
                &file.image,
                &file.json,
                file.json_omitted,
                &file.masked_pixels,
                &file.snapshots,
                &file.text,
                &file.uncompared,
            );
            files.push(Fact {
                compared: canonical::digest(&said),
                decodes: file.uncompared.is_none(),
                key: file.key.clone(),
                pictures: file.pictures,
            });
        }
        for file in &findings.equivalent {
            files.push(Fact {
                compared: canonical::digest(&("same", &file.masked_pixels)),
                decodes: true,
                key: file.key.clone(),
                pictures: None,
            });
        }
        files.sort_by(|a, b| a.key.cmp(&b.key));
        Self {
            files,
            format_version: FORMAT_VERSION,
            inputs: inputs_of(selection),
        }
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

    fn claims(&self) -> impl Iterator<Item = (&str, bool, Digest)> {
        self.files
            .iter()
            .map(|fact| (fact.key.as_str(), fact.decodes, fact.compared))
    }

    fn pictures(&self) -> impl Iterator<Item = Option<Pictures>> {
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

impl Findings {
    /// Whether they say anything else of the files than `review`'s selection froze.
    #[doc(hidden)]
    pub fn contradict(&self, review: &Review) -> bool {
        let Some(frozen) = &review.file_facts else {
            return false;
        };
        let claimed = FileFacts::of(review.selection(), self);
        frozen.claims().ne(claimed.claims())
    }

    pub(super) fn held_to(self, review: &Review) -> Result<Self> {
        if self.contradict(review) {
            return Err(Error::InvalidSelection(
                "the findings do not say of the files what `compare.contents` froze".into(),
            ));
        }
        Ok(self)
    }

    /// In words, what they say that neither `review`'s selection nor its manifests can confirm.
    #[doc(hidden)]
    pub fn unpinned_claims(&self, review: &Review) -> Option<String> {
        let claimed = FileFacts::of(review.selection(), self);
        let Some(frozen) = &review.file_facts else {
            let count = claimed.files.len();
            let files = counted(count, "file");
            return (count > 0).then(|| {
                format!("what `findings.json` says of {files} with other bytes: whether each decodes, and whether and how its content differs")
            });
        };
        if frozen.pictures().eq(claimed.pictures()) {
            return None;
        }
        Some(
            "the pictures of changed images, which are not the files that the selection names"
                .into(),
        )
    }
}
