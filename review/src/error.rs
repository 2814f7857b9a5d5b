//! Why a request was refused.

use exhibit_cas::{Digest, ErrorCode, Id, RecordKey};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to publish, compare or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum Error {
    #[error(transparent)]
    Store(#[from] exhibit_cas::Error),
    #[error(transparent)]
    Capture(#[from] exhibit_capture::Error),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    NotAllowed(String),
    #[error("`{prefix}` matches several ids: {}", list_ids(ids))]
    Ambiguous { prefix: String, ids: Vec<Id> },
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    InvalidOffset(String),
    #[error("the selection is refused: {0}")]
    InvalidSelection(String),
    #[error("{0}")]
    InvalidDocument(String),
    #[error("run `{0}` is still running")]
    Nonterminal(Id),
    #[error("run `{0}` is not what `expected` says it was")]
    SourceChanged(Id),
    #[error("the reservation `{id}` has the manifest hash `{actual}`")]
    ManifestMismatch { id: Id, actual: Digest },
    #[error("the review `{0}` has another selection hash")]
    SelectionMismatch(Id),
    #[error("{0}")]
    Stale(String),
    #[error("{0}")]
    Conflict(String),
    #[doc(hidden)]
    #[error("{1}")]
    Rejected(ErrorCode, String),
    #[error("`{0}` was withheld when the run was recorded")]
    Withheld(String),
    #[error("no finished run of a clean checkout is recorded for `{0}`")]
    NoRuns(String),
    #[error(
        "somebody else has just made version {version} of the baseline of `{check}`; check the run against that, and approve again"
    )]
    BaselineMoved { check: String, version: u64 },
    #[error("none of the approvers signed version {version} of the baseline of `{check}`")]
    UntrustedBaseline { check: String, version: u64 },
    #[error("no remote is set")]
    NoRemote,
    #[error("{0}")]
    NoBase(String),
    #[error("this clone is shallow, and does not reach back to the base")]
    ShallowClone,
    #[error("the base and the head are both `{0}`, so there is nothing to review")]
    SameCommit(String),
    #[error("the review was cancelled; what its checks captured is kept")]
    Cancelled,
}

impl Error {
    /// The record `key` exists, and is not the one that was asked for.
    pub(crate) fn conflict(key: RecordKey) -> Self {
        Self::Store(exhibit_cas::Error::Conflict(key))
    }

    /// The stable name of this kind of failure.
    pub fn code(&self) -> &'static str {
        self.kind().into()
    }

    #[doc(hidden)]
    pub fn kind(&self) -> ErrorCode {
        match self {
            Self::Store(error) => error.kind(),
            Self::Capture(error) => error.kind(),
            Self::NotAllowed(_) => ErrorCode::NotAllowed,
            Self::NotFound(_) => ErrorCode::NotFound,
            Self::BaselineMoved { .. } => ErrorCode::Conflict,
            Self::UntrustedBaseline { .. } => ErrorCode::GateClosed,
            Self::Ambiguous { .. } => ErrorCode::AmbiguousId,
            Self::Invalid(_) => ErrorCode::InvalidArgument,
            Self::InvalidOffset(_) => ErrorCode::InvalidOffset,
            Self::InvalidSelection(_) => ErrorCode::InvalidSelection,
            Self::InvalidDocument(_) => ErrorCode::InvalidDocument,
            Self::Nonterminal(_) => ErrorCode::Nonterminal,
            Self::SourceChanged(_) => ErrorCode::SourceChanged,
            Self::ManifestMismatch { .. } => ErrorCode::ManifestMismatch,
            Self::SelectionMismatch(_) => ErrorCode::SelectionMismatch,
            Self::Stale(_) => ErrorCode::StaleReview,
            Self::Conflict(_) => ErrorCode::Conflict,
            Self::Rejected(code, _) => *code,
            Self::Withheld(_) => ErrorCode::Withheld,
            Self::NoRuns(_) => ErrorCode::NoRuns,
            Self::NoRemote => ErrorCode::NoRemote,
            Self::NoBase(_) => ErrorCode::NoBase,
            Self::ShallowClone => ErrorCode::ShallowClone,
            Self::SameCommit(_) => ErrorCode::SameCommit,
            Self::Cancelled => ErrorCode::Cancelled,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}

fn list_ids(ids: &[Id]) -> String {
    let ids: Vec<String> = ids.iter().map(Id::to_string).collect();
    ids.join(", ")
}

impl Error {
    /// Whether it says that evidence has expired or is damaged. A remote that cannot be reached is no such case.
    pub(crate) fn is_lost(&self) -> bool {
        matches!(
            self.kind(),
            ErrorCode::Missing | ErrorCode::Corrupt | ErrorCode::InvalidDocument
        )
    }
}
