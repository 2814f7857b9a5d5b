//! Stands in for the originals where there are none, with what some findings claim of them.

use std::collections::HashMap;

use exhibit_capture::Kind;

use super::contents::{ContentVerdict, has_contents_to_read};
use super::model::{Equivalent, FileChange, FileFinding, Findings};
use crate::method::Method;
use crate::review::Review;

/// What findings claim of each file, by its key.
pub(super) struct Claims<'a> {
    differing: HashMap<&'a str, &'a FileFinding>,
    equivalent: HashMap<&'a str, &'a Equivalent>,
    method: Method,
    has_rules: bool,
}

impl<'a> Claims<'a> {
    pub(super) fn new(method: Method, review: &Review, claimed: &'a Findings) -> Self {
        let differing = claimed.files.iter().map(|file| (file.key.as_str(), file));
        let equivalent = claimed
            .equivalent
            .iter()
            .map(|file| (file.key.as_str(), file));
        Self {
            differing: differing.collect(),
            equivalent: equivalent.collect(),
            method,
            has_rules: !review.selection().compare.rules.is_empty(),
        }
    }

    /// Fills in what is claimed of `file`, if comparing its originals could have shown that.
    pub(super) fn apply(&self, file: &mut FileFinding) -> ContentVerdict {
        if self.could_be_same(file)
            && let Some(claim) = self.equivalent.get(file.key.as_str())
        {
            file.masked_pixels.clone_from(&claim.masked_pixels);
            return ContentVerdict::Same;
        }
        if let Some(claim) = self.differing.get(file.key.as_str()) {
            if has_contents_to_read(file) {
                copy_content_details(claim, file);
            }
            if self.method > Method::One && file.kind != Kind::Binary {
                file.content = claim.content;
            }
        }
        ContentVerdict::Differs
    }

    /// Whether other bytes can have the same content, in a file of this kind.
    fn could_be_same(&self, file: &FileFinding) -> bool {
        if file.change != FileChange::Changed {
            return false;
        }
        match file.kind {
            Kind::Image | Kind::Json => true,
            // From method 2 on, a text may be read as data.
            Kind::Text => self.has_rules || self.method > Method::One,
            _ => false,
        }
    }
}

fn copy_content_details(claim: &FileFinding, file: &mut FileFinding) {
    // A JSON document that is too large or does not parse is compared as text.
    if file.kind == Kind::Json && claim.text.is_some() {
        file.kind = Kind::Text;
    }
    if let Some(version) = &claim.head
        && file.other_versions.head.contains(version)
    {
        file.head = Some(version.clone());
    }
    if !file.other_versions.base.is_empty() {
        file.noise = claim.noise;
        file.silencers = claim.silencers.clone();
    }
    file.format = claim.format;
    file.reordered = claim.reordered;
    file.image = claim.image.clone();
    file.json = claim.json.clone();
    file.json_omitted = claim.json_omitted;
    file.marks = claim.marks.clone();
    file.masked_pixels = claim.masked_pixels.clone();
    file.pictures = claim.pictures;
    file.snapshots = claim.snapshots.clone();
    file.text = claim.text.clone();
    file.uncompared = claim.uncompared.clone();
}
