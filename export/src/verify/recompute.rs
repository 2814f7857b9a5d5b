//! Makes a bundle again from its selection and manifests, and compares.

use std::collections::{BTreeMap, HashMap};

use exhibit_cas::{Digest, Pack, canonical};
use exhibit_diff::Image;
use exhibit_review::{Error, Findings, Picture, Review, check_pack};

use super::files::Files;
use super::{Recomputed, Signature, Verification};
use crate::bundle::{
    ANNOTATIONS, Annotations, Contents, FINDINGS, ORIGINALS, SELECTION, TEMPLATE_VERSION,
};
use crate::receipt::{Predicate, RECEIPT};

impl Verification {
    /// Returns the review, with the findings that can be believed.
    pub(super) fn recompute(
        &mut self,
        files: &Files,
        predicate: &Predicate,
    ) -> Option<(Review, Findings)> {
        let document = |digest: &Digest| {
            files
                .with_digest(digest)
                .ok_or_else(|| Error::InvalidDocument(format!("no file has the hash `{digest}`")))
        };
        let review = Review::assemble(&files.read(SELECTION, self)?, &document);
        let review = review
            .map_err(|error| {
                self.fault(
                    "invalid_selection",
                    SELECTION,
                    format!("cannot be followed: {error}"),
                )
            })
            .ok()?;
        if (review.hash(), review.selection().id) != (predicate.selection_hash, predicate.id) {
            self.fault(
                "selection_mismatch",
                RECEIPT,
                format!("is of another selection than `{SELECTION}`"),
            );
        }
        let claimed: Findings = self.parse(files, FINDINGS)?;
        if (predicate.method_version, predicate.template_version)
            != (Findings::METHOD_VERSION, TEMPLATE_VERSION)
        {
            if self.signature != Signature::Verified {
                self.fault(
                    "unknown_version",
                    RECEIPT,
                    "names another method or template version, so only a verified signature could vouch for the bundle",
                );
            }
            return Some((review, claimed));
        }
        predicate
            .options
            .validate()
            .map_err(|reason| {
                self.fault(
                    "invalid_receipt",
                    RECEIPT,
                    format!("has an option that no export takes: {reason}"),
                )
            })
            .ok()?;

        let from_originals = predicate
            .options
            .originals
            .then(|| from_originals(files, &review, &claimed));
        let from_originals = from_originals.and_then(|result| {
            result
                .map_err(|error| {
                    self.fault(
                        "invalid_pack",
                        ORIGINALS,
                        format!("cannot be used: {error}"),
                    )
                })
                .ok()
        });
        self.recomputed = if from_originals.is_some() {
            Recomputed::All
        } else {
            Recomputed::Manifests
        };
        let findings = from_originals
            .map_or_else(|| Findings::replay(&review, &claimed), Ok)
            .map_err(|error| self.problem("invalid_selection", error.to_string()))
            .ok()?;

        let notes = self
            .parse::<Annotations>(files, ANNOTATIONS)
            .map(|document| document.annotations)
            .unwrap_or_default();
        if notes
            .iter()
            .any(|note| note.selection_hash != review.hash() || note.content.validate().is_err())
        {
            self.fault(
                "changed_file",
                ANNOTATIONS,
                "has a note that is not a sound one on this review",
            );
        }
        let contents = Contents::new(&review, &findings, &notes, &predicate.options);
        let mut expected: BTreeMap<String, Digest> = contents.copied();
        expected.extend(
            contents
                .rendered()
                .map(|(name, bytes)| (name.to_owned(), Digest::of(&bytes))),
        );
        for (name, _) in expected
            .iter()
            .filter(|(name, digest)| !files.holds(name, digest))
        {
            let (code, what) = if files.has(name) {
                ("not_reproduced", "is not what the evidence gives")
            } else {
                ("missing_file", "is missing")
            };
            self.fault(code, name, what);
        }
        for name in files.subjects().filter(|name| {
            !(expected.contains_key(*name) || predicate.options.originals && *name == ORIGINALS)
        }) {
            self.fault("extra_file", name, "is no part of this review's bundle");
        }
        Some((review, findings))
    }

    fn parse<T: serde::de::DeserializeOwned>(&mut self, files: &Files, name: &str) -> Option<T> {
        canonical::from_slice(&files.read(name, self)?)
            .map_err(|reason| self.fault("changed_file", name, format!("cannot be read: {reason}")))
            .ok()
    }
}

fn from_originals(
    files: &Files,
    review: &Review,
    claimed: &Findings,
) -> exhibit_review::Result<Findings> {
    let pack = Pack::open(
        files
            .path(ORIGINALS)
            .ok_or_else(|| Error::InvalidDocument("it is missing".into()))?,
    )?;
    if !matches!(&check_pack(&pack)?[..], [packed] if packed.hash() == review.hash()) {
        return Err(Error::InvalidDocument(
            "it is not a pack of this review".into(),
        ));
    }
    let pictures: HashMap<&str, _> = claimed
        .files
        .iter()
        .filter_map(|file| Some((file.key.as_str(), file.pictures?)))
        .collect();
    // Another release's encoder may write the same pixels as other bytes.
    let name = |picture: Picture| {
        let (ours, theirs) = (
            Digest::of(picture.png),
            pictures.get(picture.key).map(|pair| {
                if picture.is_crop {
                    pair.crop
                } else {
                    pair.diff
                }
            }),
        );
        let looks_the_same = |theirs: &Digest| {
            *theirs == ours
                || files
                    .with_digest(theirs)
                    .is_some_and(|png| Image::decode(&png) == Image::decode(picture.png))
        };
        Ok(theirs.filter(looks_the_same).unwrap_or(ours))
    };
    Findings::compute(review, &pack, &name)
}
