//! Why a bundle could not be written or looked at. What is wrong inside one is a [`Problem`](crate::Problem).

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
        match self {
            Self::Review(error) => error.code(),
            Self::InvalidKey(_) => "invalid_key",
            Self::Invalid(_) => "invalid_argument",
        }
    }
}

impl From<exhibit_cas::Error> for Error {
    fn from(error: exhibit_cas::Error) -> Self {
        Self::Review(error.into())
    }
}
