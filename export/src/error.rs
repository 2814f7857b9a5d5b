//! Why a bundle could not be written or looked at. What is wrong inside one is a [`Problem`](crate::Problem).

use exhibit_cas::ErrorCode;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to export, or to start verifying.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum Error {
    #[error(transparent)]
    Review(#[from] exhibit_review::Error),
    #[error("{0}")]
    InvalidKey(String),
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The stable name of this kind of failure.
    pub fn code(&self) -> &'static str {
        self.kind().into()
    }

    #[doc(hidden)]
    pub fn kind(&self) -> ErrorCode {
        match self {
            Self::Review(error) => error.kind(),
            Self::InvalidKey(_) => ErrorCode::InvalidKey,
            Self::Invalid(_) => ErrorCode::InvalidArgument,
        }
    }
}

impl From<exhibit_cas::Error> for Error {
    fn from(error: exhibit_cas::Error) -> Self {
        Self::Review(error.into())
    }
}
