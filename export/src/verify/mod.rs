//! Checks a bundle or a pack by itself. It fails closed, and lists every problem that it finds.

mod expectations;
mod files;
mod outcome;
mod recompute;

use std::path::Path;

use exhibit_cas::{Digest, Pack, canonical};
use exhibit_review::approval::{Approvals, Decisions};
use exhibit_review::{Findings, check_pack, decisions_in};

use crate::receipt::{self, ENVELOPE, RECEIPT, Receipt, Signer};
use crate::{PublicKey, Result};
pub use expectations::Expectations;
use files::Files;
use outcome::ProblemCode;
pub use outcome::{Problem, Recomputed, Signature, Verification};
pub use recompute::Reviewed;
use recompute::recompute;

/// Checks the bundle or pack at `path`. It is an error only if nothing is there.
pub fn verify(path: &Path, expected: &Expectations) -> Result<Verification> {
    let metadata = path.metadata().map_err(|cause| {
        exhibit_review::Error::from(exhibit_capture::Error::Path {
            path: path.into(),
            cause,
        })
    })?;

    let mut found = Verification::new();
    let reviews = if metadata.is_dir() {
        match verify_bundle(path, expected.key.as_ref(), &mut found) {
            Some(reviewed) => vec![reviewed],
            None => Vec::new(),
        }
    } else {
        verify_pack(path, &mut found)
    };

    if expected.key.is_some() && found.signature == Signature::Absent {
        found.problem(
            ProblemCode::Unsigned,
            "a key was given, and there is no signature",
        );
    }
    if reviews.is_empty() && expected.need_a_review() {
        let message = "there is no readable review to hold to what is expected";
        found.problem(ProblemCode::NoReview, message);
    }
    for reviewed in &reviews {
        let Reviewed {
            review, findings, ..
        } = reviewed;
        found.selection_hash = Some(review.hash());
        found.method = Some(findings.method_version);
        found.headline = Some(findings.headline());
        expected.check(reviewed, &mut found);
    }
    found.ok = found.problems.is_empty();
    Ok(found)
}

/// What the bundle at `path` shows or, if it does not verify, its first problem.
pub fn open_bundle(path: &Path) -> Result<Reviewed, String> {
    open_signed_bundle(path, None)
}

/// As [`open_bundle`]. With a `key`, that must have signed it.
pub(crate) fn open_signed_bundle(path: &Path, key: Option<&PublicKey>) -> Result<Reviewed, String> {
    let mut found = Verification::new();
    let reviewed = verify_bundle(path, key, &mut found);
    if key.is_some() && found.signature == Signature::Absent {
        return Err("a key was given, and there is no signature".into());
    }
    match found.problems.into_iter().next() {
        Some(problem) => Err(problem.message),
        None => reviewed.ok_or_else(|| "it has no review".into()),
    }
}
fn verify_pack(path: &Path, found: &mut Verification) -> Vec<Reviewed> {
    match reviews_in_pack(path) {
        Ok(reviews) => {
            found.recomputed = Recomputed::All;
            reviews
        }
        Err(error) => {
            found.problem(ProblemCode::PackError(error.kind()), error);
            Vec::new()
        }
    }
}

fn reviews_in_pack(path: &Path) -> exhibit_review::Result<Vec<Reviewed>> {
    let pack = Pack::open(path)?;
    let mut reviews = Vec::new();
    for review in check_pack(&pack)? {
        let findings = Findings::compute(&review, &pack, &|picture| Ok(Digest::of(picture.png)))?;
        let given = Decisions {
            decisions: decisions_in(&pack)?,
            ..Decisions::default()
        };
        let approvals = Approvals::new(&review, &findings, given);
        reviews.push(Reviewed {
            review,
            findings,
            approvals,
            wording: None,
        });
    }
    Ok(reviews)
}

fn verify_bundle(
    path: &Path,
    key: Option<&PublicKey>,
    found: &mut Verification,
) -> Option<Reviewed> {
    let files = Files::list(path, found);
    let receipt_bytes = files.read(RECEIPT, found)?;
    let receipt = parse_receipt(&receipt_bytes, found);

    // The signature is of the bytes, so it is checked even if they are no receipt.
    let signer = receipt
        .as_ref()
        .and_then(|receipt| receipt.predicate.signed_by.as_ref());
    found.signature = check_signature(&files, &receipt_bytes, key, signer, found);

    let receipt = receipt?;
    files.check_subjects(&receipt, found);
    recompute(&files, &receipt.predicate, found)
}

fn parse_receipt(bytes: &[u8], found: &mut Verification) -> Option<Receipt> {
    match canonical::from_slice(bytes) {
        Ok(receipt) => Some(receipt),
        Err(reason) => {
            let what = format!("is not a receipt that this release reads: {reason}");
            found.fault(ProblemCode::InvalidReceipt, RECEIPT, what);
            None
        }
    }
}

/// `signer` is the key that the receipt names. It can show that the envelope is lost or damaged, and
/// never who made it.
fn check_signature(
    files: &Files,
    receipt_bytes: &[u8],
    given_key: Option<&PublicKey>,
    signer: Option<&Signer>,
    found: &mut Verification,
) -> Signature {
    if !files.has(ENVELOPE) && signer.is_none() {
        return Signature::Absent;
    }
    let Some(envelope) = files.read(ENVELOPE, found) else {
        return Signature::Absent;
    };

    let what = if let Some(key) = given_key {
        if receipt::is_sealed(&envelope, receipt_bytes, key) {
            return Signature::Verified;
        }
        format!("is not a signature of `{RECEIPT}` by the given key")
    } else {
        if let Some(key) = signer.and_then(Signer::key)
            && receipt::is_sealed(&envelope, receipt_bytes, &key)
        {
            return Signature::Unchecked;
        }
        format!("is not a signature of `{RECEIPT}`")
    };
    found.fault(ProblemCode::InvalidSignature, ENVELOPE, what);
    Signature::Invalid
}
