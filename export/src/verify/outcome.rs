//! What verifying found, and how a problem is added to it.

use std::fmt::Display;

use exhibit_cas::{Digest, ErrorCode};
use schemars::JsonSchema;
use serde::Serialize;

/// So many of the latest problems are searched for a file's name. Searching all would take quadratic
/// time on a bundle with very many bad files.
const PROBLEMS_SEARCHED: usize = 1000;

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
    /// In words, what it says that could be neither computed again nor held to the selection's hash.
    pub taken_on_trust: Vec<String>,
    /// The version of the method that made its findings, if it has any.
    pub method: Option<u64>,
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
    /// All that the manifests show. How each file differs was held to the selection, or else taken on trust.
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

impl Problem {
    /// Whether the bundle is sound, and only what it shows falls short.
    #[doc(hidden)]
    pub fn is_about_findings(&self) -> bool {
        let codes = [
            ProblemCode::GateClosed,
            ProblemCode::NotReady,
            ProblemCode::MissingCheck,
            ProblemCode::UntrustedDecision,
        ];
        codes.iter().any(|code| code.name() == self.code)
    }
}

/// The kinds of problem. Their names are public API.
#[derive(Clone, Copy)]
pub(super) enum ProblemCode {
    ChangedFile,
    ExtraFile,
    GateClosed,
    HeadMismatch,
    InvalidDecision,
    InvalidPack,
    InvalidReceipt,
    InvalidSelection,
    InvalidSignature,
    MissingCheck,
    MissingFile,
    NoReview,
    NotAFile,
    NotReady,
    NotReproduced,
    OldMethod,
    SelectionMismatch,
    UnknownVersion,
    UnreadableFile,
    Unsigned,
    UntrustedDecision,
    /// A pack could not be read or checked. The problem takes the name of the error.
    PackError(ErrorCode),
}

impl ProblemCode {
    fn name(self) -> &'static str {
        match self {
            Self::ChangedFile => "changed_file",
            Self::ExtraFile => "extra_file",
            Self::GateClosed => "gate_closed",
            Self::HeadMismatch => "head_mismatch",
            Self::InvalidDecision => "invalid_decision",
            Self::InvalidPack => "invalid_pack",
            Self::InvalidReceipt => "invalid_receipt",
            Self::InvalidSelection => "invalid_selection",
            Self::InvalidSignature => "invalid_signature",
            Self::MissingCheck => "missing_check",
            Self::MissingFile => "missing_file",
            Self::NoReview => "no_review",
            Self::NotAFile => "not_a_file",
            Self::NotReady => "not_ready",
            Self::NotReproduced => "not_reproduced",
            Self::OldMethod => "old_method",
            Self::SelectionMismatch => "selection_mismatch",
            Self::UnknownVersion => "unknown_version",
            Self::UnreadableFile => "unreadable_file",
            Self::Unsigned => "unsigned",
            Self::UntrustedDecision => "untrusted_decision",
            Self::PackError(code) => code.into(),
        }
    }
}

impl Verification {
    /// What is known before anything has been checked.
    pub(super) fn new() -> Self {
        Self {
            ok: false,
            signature: Signature::Absent,
            recomputed: Recomputed::None,
            taken_on_trust: Vec::new(),
            method: None,
            problems: Vec::new(),
            selection_hash: None,
            headline: None,
        }
    }

    /// Notes a problem that is no one file's.
    pub(super) fn problem(&mut self, code: ProblemCode, message: impl Display) {
        self.problems.push(Problem {
            code: code.name(),
            file: None,
            message: message.to_string(),
        });
    }

    /// Notes the first thing that is wrong with a file. Whatever else is follows from that.
    pub(super) fn fault(&mut self, code: ProblemCode, file: &str, what: impl Display) {
        let mut latest = self.problems.iter().rev().take(PROBLEMS_SEARCHED);
        if latest.any(|known| known.file.as_deref() == Some(file)) {
            return;
        }
        self.problems.push(Problem {
            code: code.name(),
            file: Some(file.into()),
            message: format!("`{file}` {what}"),
        });
    }
}
