//! Checks a bundle or a pack by itself. It fails closed, and lists every problem that it finds.

mod files;
mod recompute;

use std::path::Path;

use exhibit_capture::Shard;
use exhibit_cas::{Digest, Pack, canonical};
use exhibit_review::{Findings, Gate, Review, Side, check_pack};
use schemars::JsonSchema;
use serde::Serialize;

use crate::receipt::{self, ENVELOPE, RECEIPT, Receipt};
use crate::{PublicKey, Result};
use files::Files;

/// What must hold beyond a bundle's own soundness.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Expectations {
    /// The key that must have signed it.
    pub key: Option<PublicKey>,
    /// The commit that its head must be, with no uncommitted changes.
    pub head: Option<String>,
    /// The hash that its selection must have.
    pub selection: Option<Digest>,
    /// Whether it must have no gaps.
    pub ready: bool,
    /// The checks that its head must have complete runs of.
    pub checks: Vec<String>,
    /// The gates that it must pass.
    pub gates: Vec<Gate>,
}

/// What verifying found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verification {
    /// Whether there is no problem.
    pub ok: bool,
    /// What is known of its signature.
    pub signature: Signature,
    /// How much was computed again.
    pub recomputed: Recomputed,
    /// Everything that is wrong.
    pub problems: Vec<Problem>,
    /// The hash of its selection, if it has one that could be read.
    pub selection_hash: Option<Digest>,
    /// Its verdict in one line, if it has findings.
    pub headline: Option<String>,
}

/// What is known of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signature {
    /// The given key made it.
    Verified,
    /// There is one, and no key was given to check who made it.
    Unchecked,
    /// There is none.
    Absent,
    /// There is one, and it is damaged or not the given key's.
    Invalid,
}

/// How much of the findings was computed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Recomputed {
    /// Everything, from the originals.
    All,
    /// All that the manifests show. How each file differs was checked by hash alone.
    Manifests,
    /// Nothing.
    None,
}

/// One thing that is wrong.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    /// The stable name of this kind of problem.
    pub code: &'static str,
    /// The file at fault, if it is one.
    pub file: Option<String>,
    /// What is wrong.
    pub message: String,
}

/// Checks the bundle or pack at `path`. It is an error only if nothing is there.
pub fn verify(path: &Path, expected: &Expectations) -> Result<Verification> {
    let metadata = path.metadata().map_err(|cause| {
        exhibit_review::Error::from(exhibit_capture::Error::Path {
            path: path.into(),
            cause,
        })
    })?;
    let mut found = Verification {
        ok: false,
        signature: Signature::Absent,
        recomputed: Recomputed::None,
        problems: Vec::new(),
        selection_hash: None,
        headline: None,
    };
    let reviews = if metadata.is_dir() {
        Vec::from_iter(found.bundle(path, expected.key.as_ref()))
    } else {
        found.pack(path)
    };
    if expected.key.is_some() && found.signature == Signature::Absent {
        found.problem(
            "unsigned",
            "a key was given, and there is no signature".into(),
        );
    }
    let Expectations {
        head,
        selection,
        ready,
        checks,
        gates,
        ..
    } = expected;
    if reviews.is_empty()
        && (head.is_some()
            || selection.is_some()
            || *ready
            || !checks.is_empty()
            || !gates.is_empty())
    {
        found.problem(
            "no_review",
            "there is no readable review to hold to what is expected".into(),
        );
    }
    reviews
        .iter()
        .for_each(|(review, findings)| found.expect(review, findings, expected));
    Ok(Verification {
        ok: found.problems.is_empty(),
        ..found
    })
}

impl Verification {
    fn problem(&mut self, code: &'static str, message: String) {
        self.problems.push(Problem {
            code,
            file: None,
            message,
        });
    }

    /// Notes the first thing that is wrong with a file. Whatever else is follows from that.
    fn fault(&mut self, code: &'static str, file: &str, what: impl std::fmt::Display) {
        if !self
            .problems
            .iter()
            .rev()
            .take(1000)
            .any(|known| known.file.as_deref() == Some(file))
        {
            self.problems.push(Problem {
                code,
                file: Some(file.into()),
                message: format!("`{file}` {what}"),
            });
        }
    }

    fn pack(&mut self, path: &Path) -> Vec<(Review, Findings)> {
        let with_findings = |pack: &Pack, review: Review| {
            Findings::compute(&review, pack, &|picture| Ok(Digest::of(picture.png)))
                .map(|findings| (review, findings))
        };
        let opened = Pack::open(path).map_err(exhibit_review::Error::from);
        match opened.and_then(|pack| {
            check_pack(&pack)?
                .into_iter()
                .map(|review| with_findings(&pack, review))
                .collect()
        }) {
            Ok(reviews) => {
                self.recomputed = Recomputed::All;
                reviews
            }
            Err(error) => {
                self.problem(error.code(), error.to_string());
                Vec::new()
            }
        }
    }

    fn bundle(&mut self, path: &Path, key: Option<&PublicKey>) -> Option<(Review, Findings)> {
        let files = Files::list(path, self);
        let bytes = files.read(RECEIPT, self)?;
        let receipt = canonical::from_slice::<Receipt>(&bytes)
            .map_err(|reason| {
                self.fault(
                    "invalid_receipt",
                    RECEIPT,
                    format!("is not a receipt that this release reads: {reason}"),
                )
            })
            .ok();
        let signer = receipt
            .as_ref()
            .and_then(|receipt| receipt.predicate.signed_by.as_ref());
        if files.has(ENVELOPE) || signer.is_some() {
            // The receipt's own key can show that the envelope is damaged, and never who made it.
            let is_by = |envelope: &[u8], key: Option<PublicKey>| {
                key.is_some_and(|key| receipt::is_sealed(envelope, &bytes, &key))
            };
            self.signature = match files.read(ENVELOPE, self) {
                None => Signature::Absent,
                Some(envelope) if is_by(&envelope, key.copied()) => Signature::Verified,
                Some(envelope)
                    if key.is_none()
                        && is_by(&envelope, signer.and_then(|signer| signer.key())) =>
                {
                    Signature::Unchecked
                }
                Some(_) => {
                    self.fault(
                        "invalid_signature",
                        ENVELOPE,
                        format!(
                            "is not a signature of `{RECEIPT}`{}",
                            if key.is_some() {
                                " by the given key"
                            } else {
                                ""
                            }
                        ),
                    );
                    Signature::Invalid
                }
            };
        }
        let receipt = receipt?;
        files.check_subjects(&receipt, self);
        self.recompute(&files, &receipt.predicate)
    }

    fn expect(&mut self, review: &Review, findings: &Findings, expected: &Expectations) {
        (self.selection_hash, self.headline) = (Some(review.hash()), Some(findings.headline()));
        if let Some(error) = expected
            .head
            .as_ref()
            .and_then(|commit| review.expect_head(commit).err())
        {
            self.problem("head_mismatch", error.to_string());
        }
        if let Some(hash) = expected.selection.filter(|hash| *hash != review.hash()) {
            self.problem(
                "selection_mismatch",
                format!("the selection is `{}`, not `{hash}`", review.hash()),
            );
        }
        if let Some(gap) = findings.gaps.first().filter(|_| expected.ready) {
            self.problem(
                "not_ready",
                format!(
                    "the evidence is incomplete; its first gap, of {}, is at the {}: {}",
                    findings.gaps.len(),
                    gap.side,
                    gap.message
                ),
            );
        }
        let is_unproved =
            self.recomputed != Recomputed::All && self.signature != Signature::Verified;
        if let Some(same) = findings
            .equivalent
            .first()
            .filter(|_| is_unproved && expected.gates.contains(&Gate::Changes))
        {
            let reason =
                "only the originals or a verified signature can show that its content is the same";
            self.problem(
                "gate_closed",
                format!(
                    "the gate `changes` is closed: `{}` has other bytes, and {reason}",
                    same.name
                ),
            );
        }
        for name in &expected.checks {
            let mut head = review
                .publications()
                .filter(|(side, _)| *side == Side::Head)
                .map(|(_, publication)| publication.manifest());
            match head.find(|run| run.check == *name || Shard::key(&run.check, run.shard) == *name)
            {
                None => self.problem(
                    "missing_check",
                    format!("the head has no run of the check `{name}`"),
                ),
                Some(run)
                    if findings.gaps.iter().any(|gap| {
                        gap.side == Side::Head && gap.check.as_ref() == Some(&run.check)
                    }) =>
                {
                    self.problem(
                        "missing_check",
                        format!("the head's evidence of the check `{name}` is incomplete"),
                    );
                }
                Some(_) => {}
            }
        }
        expected
            .gates
            .iter()
            .filter_map(|gate| gate.objection(findings))
            .for_each(|objection| self.problem("gate_closed", objection));
    }
}
