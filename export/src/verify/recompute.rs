//! Makes a bundle again from its selection and manifests, and compares.

use std::collections::HashMap;
use std::convert::Infallible;

use exhibit_cas::{Digest, Pack, canonical};
use exhibit_diff::Image;
use exhibit_review::approval::{Approvals, Decisions};
use exhibit_review::{Annotation, Error, Findings, Method, Picture, Pictures, Review, check_pack};
use serde::de::DeserializeOwned;

use super::files::Files;
use super::outcome::{ProblemCode, Recomputed, Signature, Verification};
use crate::bundle::{
    self, ANNOTATIONS, APPROVALS, Annotations, FINDINGS, ORIGINALS, REPORT, SELECTION,
};
use crate::contents::{Contents, Layout};
use crate::page;
use crate::receipt::{Predicate, RECEIPT};
use crate::template::Template;

/// A review, with the findings that can be believed.
pub struct Reviewed {
    /// Its selection, with its manifests.
    pub review: Review,
    /// What was computed again, as far as that could be.
    pub findings: Findings,
    /// As the exporter counted them.
    pub approvals: Approvals,
    /// What it takes to word its comment again, if this release has its template.
    pub(crate) wording: Option<(Template, Layout, Vec<Annotation>)>,
}

pub(super) fn recompute(
    files: &Files,
    predicate: &Predicate,
    found: &mut Verification,
) -> Option<Reviewed> {
    let review = read_review(files, found)?;
    if review.hash() != predicate.selection_hash || review.selection().id != predicate.id {
        let what = format!("is of another selection than `{SELECTION}`");
        found.fault(ProblemCode::SelectionMismatch, RECEIPT, what);
    }

    let claimed: Findings = read_document(files, FINDINGS, found)?;
    if let Some(pinned) = review.pinned_method()
        && pinned.version() != predicate.method_version
    {
        let what = format!("names another method than the one that `{SELECTION}` pins");
        found.fault(ProblemCode::InvalidReceipt, RECEIPT, what);
        return None;
    }
    let Some((method, template)) = edition_of(predicate) else {
        if found.signature != Signature::Verified {
            let what = "names another method or template version, \
                        so only a verified signature could vouch for the bundle";
            found.fault(ProblemCode::UnknownVersion, RECEIPT, what);
        }
        found.taken_on_trust.push("all of its findings".into());
        return Some(Reviewed {
            approvals: read_approvals(files, &review, &claimed, found),
            review,
            findings: claimed,
            wording: None,
        });
    };

    let layout = &predicate.options;
    if let Err(reason) = layout.validate() {
        let what = format!("has an option that no export takes: {reason}");
        found.fault(ProblemCode::InvalidReceipt, RECEIPT, what);
        return None;
    }

    let findings = recompute_findings(files, method, &review, &claimed, layout, found)?;
    drop(claimed);
    let annotations = read_annotations(files, &review, found);
    let approvals = read_approvals(files, &review, &findings, found);
    let contents = Contents {
        approvals: &approvals,
        review: &review,
        findings: &findings,
        annotations: &annotations,
        layout,
    };
    compare_files(files, template, &contents, found);
    Some(Reviewed {
        review,
        findings,
        approvals,
        wording: Some((template, layout.clone(), annotations)),
    })
}

/// The method and template that a receipt names, if this release has both.
fn edition_of(predicate: &Predicate) -> Option<(Method, Template)> {
    let method = Method::of_version(predicate.method_version)?;
    let template = Template::named(method, predicate.template_version)?;
    Some((method, template))
}

fn read_review(files: &Files, found: &mut Verification) -> Option<Review> {
    let selection = files.read(SELECTION, found)?;
    let assembled = Review::assemble(&selection, &|digest| {
        files
            .with_digest(digest)
            .ok_or_else(|| Error::InvalidDocument(format!("no file has the hash `{digest}`")))
    });
    match assembled {
        Ok(review) => Some(review),
        Err(error) => {
            let what = format!("cannot be followed: {error}");
            found.fault(ProblemCode::InvalidSelection, SELECTION, what);
            None
        }
    }
}

fn read_document<T: DeserializeOwned>(
    files: &Files,
    name: &str,
    found: &mut Verification,
) -> Option<T> {
    let bytes = files.read(name, found)?;
    match canonical::from_slice(&bytes) {
        Ok(document) => Some(document),
        Err(reason) => {
            found.fault(
                ProblemCode::ChangedFile,
                name,
                format!("cannot be read: {reason}"),
            );
            None
        }
    }
}

fn read_annotations(files: &Files, review: &Review, found: &mut Verification) -> Vec<Annotation> {
    let Some(document) = read_document::<Annotations>(files, ANNOTATIONS, found) else {
        return Vec::new();
    };
    let are_sound = document
        .annotations
        .iter()
        .all(|note| note.selection_hash == review.hash() && note.content.validate().is_ok());
    if !are_sound {
        let what = "has a note that is not a sound one on this review";
        found.fault(ProblemCode::ChangedFile, ANNOTATIONS, what);
    }
    document.annotations
}

fn read_approvals(
    files: &Files,
    review: &Review,
    findings: &Findings,
    found: &mut Verification,
) -> Approvals {
    let mut given = Decisions::default();
    if files.has(APPROVALS) {
        given = read_document(files, APPROVALS, found).unwrap_or_default();
    }
    let count = given.decisions.len();
    let approvals = Approvals::new(review, findings, given);
    if approvals.given.decisions.len() != count {
        let what = "has a decision that is of another project or other content, or whose signature is not of it";
        found.fault(ProblemCode::InvalidDecision, APPROVALS, what);
    }
    approvals
}
/// Computes the findings from the originals if the bundle has them, and otherwise from the manifests.
fn recompute_findings(
    files: &Files,
    method: Method,
    review: &Review,
    claimed: &Findings,
    layout: &Layout,
    found: &mut Verification,
) -> Option<Findings> {
    if layout.originals {
        match findings_from_originals(files, method, review, claimed) {
            Ok(findings) => {
                found.recomputed = Recomputed::All;
                return Some(findings);
            }
            Err(error) => {
                let what = format!("cannot be used: {error}");
                found.fault(ProblemCode::InvalidPack, ORIGINALS, what);
            }
        }
    }

    found.recomputed = Recomputed::Manifests;
    match Findings::replay_by(method, review, claimed) {
        Ok(findings) if findings.contradict(review) => {
            let what = "does not say of the files what the selection froze";
            found.fault(ProblemCode::NotReproduced, FINDINGS, what);
            None
        }
        Ok(findings) => {
            found
                .taken_on_trust
                .extend(findings.unpinned_claims(review));
            found.taken_on_trust.extend(findings.unpinned_page_claims());
            Some(findings)
        }
        Err(error) => {
            found.problem(ProblemCode::InvalidSelection, error);
            None
        }
    }
}

fn findings_from_originals(
    files: &Files,
    method: Method,
    review: &Review,
    claimed: &Findings,
) -> exhibit_review::Result<Findings> {
    let Some(path) = files.path(ORIGINALS) else {
        return Err(Error::InvalidDocument("it is missing".into()));
    };
    let pack = Pack::open(path)?;
    if !matches!(&check_pack(&pack)?[..], [packed] if packed.hash() == review.hash()) {
        return Err(Error::InvalidDocument(
            "it is not a pack of this review".into(),
        ));
    }

    let claimed_pictures: HashMap<&str, Pictures> = claimed
        .files
        .iter()
        .filter_map(|file| Some((file.key.as_str(), file.pictures?)))
        .collect();
    Findings::compute_by(method, review, &pack, &|picture| {
        Ok(picture_digest(
            files,
            &picture,
            claimed_pictures.get(picture.key),
        ))
    })
}

/// The digest that the findings should give for a picture that was just drawn.
///
/// Another release's encoder may write the same pixels as other bytes. So the claimed digest stands
/// if the bundle's file of that digest looks the same.
fn picture_digest(files: &Files, picture: &Picture, claimed: Option<&Pictures>) -> Digest {
    let ours = Digest::of(picture.png);
    let Some(claimed) = claimed else {
        return ours;
    };
    let theirs = if picture.is_crop {
        claimed.crop
    } else {
        claimed.diff
    };
    if theirs != ours
        && let Some(png) = files.with_digest(&theirs)
        && Image::decode(&png) == Image::decode(picture.png)
    {
        return theirs;
    }
    ours
}

/// Checks that the bundle has exactly the files that exporting `contents` would write.
fn compare_files(files: &Files, template: Template, contents: &Contents, found: &mut Verification) {
    let mut rendered = template.render(contents);
    if contents.layout.single_file {
        let read = |path: &str, max_bytes| Ok::<_, Infallible>(files.read_within(path, max_bytes));
        let Ok(whole) = page::with_images(&rendered.report, &rendered.shown_on_page, read);
        rendered.report = whole;
    }
    // The page may be the same data in the shell of an earlier release.
    if template.takes_any_shell()
        && !files.holds(REPORT, &Digest::of(rendered.report.as_bytes()))
        && let Some(bytes) = files.read(REPORT, found)
        && let Ok(theirs) = String::from_utf8(bytes)
        && page::has_same_data_in_released_shell(&theirs, &rendered.report)
    {
        rendered.report = theirs;
    }
    let mut expected = bundle::copied_files(contents, rendered.media);
    for (name, object) in bundle::generated_files(contents, rendered.comment, rendered.report) {
        expected.insert(name.to_owned(), object.digest());
    }

    for (name, digest) in &expected {
        if !files.has(name) {
            found.fault(ProblemCode::MissingFile, name, "is missing");
        } else if !files.holds(name, digest) {
            found.fault(
                ProblemCode::NotReproduced,
                name,
                "is not what the evidence gives",
            );
        }
    }
    for name in files.subjects() {
        let is_originals = contents.layout.originals && name == ORIGINALS;
        if !is_originals && !expected.contains_key(name) {
            found.fault(
                ProblemCode::ExtraFile,
                name,
                "is no part of this review's bundle",
            );
        }
    }
}
