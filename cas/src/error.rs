//! What can go wrong, in terms that a caller can act on.

use std::io;
use std::path::{Path, PathBuf};

use crate::{Digest, ErrorCode, RecordKey};

/// The most of a caller's text that a message repeats.
const MAX_QUOTED_CHARS: usize = 100;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the store, a pack or a remote.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum Error {
    #[error("object `{0}` is not in the store")]
    Missing(Digest),
    #[error(
        "the originals of {key} are no longer in `{remote}`; its retention rule may have removed them"
    )]
    Expired { key: RecordKey, remote: String },
    #[error("object `{digest}` is corrupt: {reason}")]
    Corrupt {
        digest: Digest,
        reason: &'static str,
    },
    #[error("{0} is not in the store")]
    NoRecord(RecordKey),
    #[error("{key} cannot be read: {reason}")]
    UnreadableRecord { key: RecordKey, reason: String },
    #[error("{0} already exists with other content")]
    Conflict(RecordKey),
    #[error("the store holds {used_bytes} bytes of originals, and its budget is {limit_bytes}")]
    Full { used_bytes: u64, limit_bytes: u64 },
    #[error("gave up waiting for {0}")]
    Busy(String),
    #[error("the database `{}` is damaged: {reason}", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{what} has format version {version}, which is newer than this release reads")]
    NewerFormat { what: String, version: u64 },
    #[error("`{}` holds other files and is not a store", .0.display())]
    NotAStore(PathBuf),
    #[error("`{}` is read-only", .0.display())]
    ReadOnly(PathBuf),
    #[error("no space is left to write `{}`", .0.display())]
    DiskFull(PathBuf),
    #[error("cannot {action} `{}`: {cause}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("cannot read the input: {0}")]
    Input(io::Error),
    #[error("`{}` already exists", .0.display())]
    OutputExists(PathBuf),
    #[error("not a valid pack: {0}")]
    InvalidPack(String),
    #[error("the limit `{name}` of {limit} is exceeded")]
    Limit { name: &'static str, limit: u64 },
    #[error("`{text}` is not {expected}")]
    Syntax {
        text: String,
        expected: &'static str,
    },
    #[error("cannot use the remote `{remote}`: {reason}")]
    RemoteConfig { remote: String, reason: String },
    #[error("no credentials are set for the remote `{0}`")]
    RemoteCredentials(String),
    #[error("the remote `{remote}` refused access: {reason}")]
    RemoteDenied { remote: String, reason: String },
    #[error("cannot reach the remote `{remote}`: {reason}")]
    RemoteUnreachable { remote: String, reason: String },
    #[error("the store that had `{}` was moved or replaced while it was in use", .0.display())]
    Moved(PathBuf),
    #[error("the request was cancelled")]
    Cancelled,
}

impl Error {
    /// The stable name of this kind of failure.
    pub fn code(&self) -> &'static str {
        self.kind().into()
    }

    #[doc(hidden)]
    pub fn kind(&self) -> ErrorCode {
        match self {
            Self::Missing(_) | Self::Expired { .. } => ErrorCode::Missing,
            Self::Corrupt { .. } | Self::UnreadableRecord { .. } => ErrorCode::Corrupt,
            Self::NoRecord(_) => ErrorCode::NotFound,
            Self::Conflict(_) => ErrorCode::Conflict,
            Self::Full { .. } => ErrorCode::StoreFull,
            Self::Busy(_) => ErrorCode::StoreBusy,
            Self::Damaged { .. } => ErrorCode::StoreDamaged,
            Self::NewerFormat { .. } => ErrorCode::NewerFormat,
            Self::NotAStore(_) => ErrorCode::NotAStore,
            Self::ReadOnly(_) => ErrorCode::ReadOnly,
            Self::DiskFull(_) => ErrorCode::DiskFull,
            Self::Cancelled => ErrorCode::Cancelled,
            Self::Io { .. } | Self::Input(_) | Self::Moved(_) => ErrorCode::IoError,
            Self::OutputExists(_) => ErrorCode::OutputExists,
            Self::InvalidPack(_) => ErrorCode::InvalidPack,
            Self::Limit { .. } => ErrorCode::LimitExceeded,
            Self::Syntax { .. } => ErrorCode::InvalidArgument,
            Self::RemoteConfig { .. } => ErrorCode::InvalidRemote,
            Self::RemoteCredentials(_) => ErrorCode::RemoteCredentials,
            Self::RemoteDenied { .. } => ErrorCode::RemoteDenied,
            Self::RemoteUnreachable { .. } => ErrorCode::RemoteUnreachable,
        }
    }

    /// Returns a mapper that says what was being done to which path, for use with `map_err`.
    ///
    /// An error that an [`ObjectReader`](crate::ObjectReader) wrapped comes back out as itself.
    pub fn io<'a>(action: &'static str, path: &'a Path) -> impl Fn(io::Error) -> Self + 'a {
        move |error| match error.downcast::<Self>() {
            Ok(ours) => ours,
            Err(cause) => match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Self::DiskFull(path.into())
                }
                io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly(path.into()),
                _ => Self::Io {
                    action,
                    path: path.into(),
                    cause,
                },
            },
        }
    }

    pub(crate) fn syntax(text: &str, expected: &'static str) -> Self {
        Self::Syntax {
            text: text.chars().take(MAX_QUOTED_CHARS).collect(),
            expected,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(Self::Input)
    }
}
