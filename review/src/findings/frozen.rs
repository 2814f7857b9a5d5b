//! Holds findings to the facts about files that their selection froze.

use exhibit_cas::canonical;
use exhibit_evidence::text::counted;

use super::contents::has_contents_to_read;
use super::model::Findings;
use crate::file_facts::{Fact, FileFacts};
use crate::review::Review;
use crate::selection::Selection;
use crate::{Error, Result};

impl Findings {
    pub(crate) fn file_facts(&self, selection: &Selection) -> FileFacts {
        let mut files = Vec::new();
        for file in self
            .files
            .iter()
            .filter(|file| has_contents_to_read(file) || file.content.is_some())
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
                (file.noise, &file.silencers),
                (file.format, file.reordered, file.content, &file.marks),
                file.head.as_ref().map(|blob| blob.content_hash),
            );
            files.push(Fact {
                compared: canonical::digest(&said),
                decodes: file.uncompared.is_none(),
                key: file.key.clone(),
                pictures: file.pictures.map(|pictures| [pictures.crop, pictures.diff]),
            });
        }
        for file in &self.equivalent {
            files.push(Fact {
                compared: canonical::digest(&("same", &file.masked_pixels)),
                decodes: true,
                key: file.key.clone(),
                pictures: None,
            });
        }
        FileFacts::new(selection, files)
    }

    /// Whether they say anything else of the files than `review`'s selection froze.
    #[doc(hidden)]
    pub fn contradict(&self, review: &Review) -> bool {
        let Some(frozen) = &review.file_facts else {
            return false;
        };
        let claimed = self.file_facts(review.selection());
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

    /// In words, the diffs of knowledge pages, which only the pages themselves could confirm.
    #[doc(hidden)]
    pub fn unpinned_page_claims(&self) -> Option<String> {
        let count = self
            .knowledge
            .iter()
            .filter(|page| page.text.is_some())
            .count();
        (count > 0).then(|| format!("the diffs of {}", counted(count, "knowledge page")))
    }

    /// In words, what they say that neither `review`'s selection nor its manifests can confirm.
    #[doc(hidden)]
    pub fn unpinned_claims(&self, review: &Review) -> Option<String> {
        let claimed = self.file_facts(review.selection());
        let Some(frozen) = &review.file_facts else {
            let count = claimed.len();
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
