//! Why a request was refused.

use exhibit_cas::{Digest, Id};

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
    #[error("`{prefix}` matches several ids: {}", ids.iter().map(Id::to_string).collect::<Vec<_>>().join(", "))]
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
    #[error("`{0}` was withheld when the run was recorded")]
    Withheld(String),
    #[error("no finished run of a clean checkout is recorded for `{0}`")]
    NoRuns(String),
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
    /// The stable name of this kind of failure.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Store(error) => error.code(),
            Self::Capture(error) => error.code(),
            Self::NotFound(_) => "not_found",
            Self::Ambiguous { .. } => "ambiguous_id",
            Self::Invalid(_) => "invalid_argument",
            Self::InvalidOffset(_) => "invalid_offset",
            Self::InvalidSelection(_) => "invalid_selection",
            Self::InvalidDocument(_) => "invalid_document",
            Self::Nonterminal(_) => "nonterminal",
            Self::SourceChanged(_) => "source_changed",
            Self::ManifestMismatch { .. } => "manifest_mismatch",
            Self::SelectionMismatch(_) => "selection_mismatch",
            Self::Stale(_) => "stale_review",
            Self::Withheld(_) => "withheld",
            Self::NoRuns(_) => "no_runs",
            Self::NoRemote => "no_remote",
            Self::NoBase(_) => "no_base",
            Self::ShallowClone => "shallow_clone",
            Self::SameCommit(_) => "same_commit",
            Self::Cancelled => "cancelled",
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}
