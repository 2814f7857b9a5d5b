//! Why a run could not be recorded. What is merely missing from one is a gap, not an error.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use exhibit_cas::{Digest, ErrorCode};
use exhibit_evidence::Gap;
use exhibit_evidence::limits::Limit;
use schemars::JsonSchema;
use serde::Serialize;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to record, plan or apply.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum Error {
    #[error(transparent)]
    Store(#[from] exhibit_cas::Error),
    #[error("cannot read `{}`: {cause}", path.display())]
    Path { path: PathBuf, cause: io::Error },
    #[error("`{}` is outside the root `{}`", path.display(), root.display())]
    OutsideRoot { path: PathBuf, root: PathBuf },
    #[error("{0}")]
    Invalid(String),
    #[error("the limit `{name}` of {limit} is exceeded by {what}")]
    Limit {
        name: &'static str,
        limit: u64,
        what: String,
    },
    #[error("{0}")]
    Report(String),
    #[error("{0}")]
    Git(String),
    #[error("there is no `exhibit.toml` with checks in `{}`", .0.display())]
    NoChecks(PathBuf),
    #[error("`exhibit.toml` has errors:{}", indented_lines(.0))]
    Config(Vec<Problem>),
    #[error("no check is named `{name}`; the checks are {known}")]
    UnknownCheck { name: String, known: String },
    #[error("the plan has changed: its fingerprint is now `{0}`")]
    PlanChanged(Digest),
    #[error("{0}")]
    Clash(String),
}

impl Error {
    /// The stable name of this kind of failure.
    pub fn code(&self) -> &'static str {
        self.kind().into()
    }

    #[doc(hidden)]
    pub fn kind(&self) -> ErrorCode {
        match self {
            Self::Store(error) => error.kind(),
            Self::Path { .. } => ErrorCode::InvalidPath,
            Self::OutsideRoot { .. } => ErrorCode::OutsideRoot,
            Self::Invalid(_) => ErrorCode::InvalidArgument,
            Self::Limit { .. } => ErrorCode::LimitExceeded,
            Self::Report(_) => ErrorCode::InvalidReport,
            Self::Git(_) => ErrorCode::GitFailed,
            Self::NoChecks(_) => ErrorCode::NoChecks,
            Self::Config(_) => ErrorCode::InvalidConfig,
            Self::UnknownCheck { .. } => ErrorCode::UnknownCheck,
            Self::PlanChanged(_) => ErrorCode::PlanChanged,
            Self::Clash(_) => ErrorCode::Conflict,
        }
    }

    /// The gap that stands for this failure in a run that is kept all the same.
    pub(crate) fn to_gap(&self) -> Gap {
        Gap::new(self.code(), self.to_string())
    }

    pub(crate) fn limit(limit: Limit, what: impl Into<String>) -> Self {
        Self::Limit {
            name: limit.name,
            limit: limit.most as u64,
            what: what.into(),
        }
    }

    /// For `map_err`, where reading `path` has failed.
    pub(crate) fn path(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| Self::Path {
            path: path.into(),
            cause,
        }
    }
}

/// Something wrong in `exhibit.toml`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    /// Its line, counting from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

fn indented_lines(problems: &[Problem]) -> String {
    problems
        .iter()
        .map(|problem| format!("\n  {problem}"))
        .collect()
}
