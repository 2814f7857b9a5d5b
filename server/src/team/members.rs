//! The operator's word on which of the issuer's people have which scopes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use exhibit_cas::ErrorCode;
use exhibit_evidence::text;
use exhibit_service::{Failure, Result, Scope, read_document};
use serde::Deserialize;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Member {
    /// The issuer's `sub` for them. Unlike an address, it is never given to somebody else.
    pub subject: String,
    /// What their decisions call them.
    pub name: String,
    pub scopes: Vec<Scope>,
    /// The only one that they reach, if there is one.
    pub collection: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MembersFile {
    #[serde(default)]
    member: Vec<Member>,
}

/// The file of members. It is read again whenever it has changed.
pub(super) struct Members {
    path: Option<PathBuf>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// The file's time and length when it was read.
    stamp: Option<(SystemTime, u64)>,
    by_subject: HashMap<String, Member>,
}

impl Members {
    pub(super) fn open(path: Option<PathBuf>) -> Result<Self> {
        match &path {
            Some(path) => drop(read(path)?),
            None => tracing::warn!("without `--members`, nobody whom the issuer knows has a scope"),
        }
        Ok(Self {
            path,
            known: Mutex::default(),
        })
    }

    /// While the file cannot be read, nobody is a member.
    pub(super) fn find(&self, subject: &str) -> Result<Option<Member>> {
        let Some(path) = &self.path else {
            return Ok(None);
        };
        let metadata = path.metadata().ok();
        let stamp = metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len())));
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if stamp.is_none() || stamp != known.stamp {
            known.by_subject = read(path).map_err(|failure| {
                tracing::error!(%failure, "the members cannot be read");
                Failure::new(
                    ErrorCode::IoError,
                    "the server cannot read its file of members; its log says why",
                )
            })?;
            known.stamp = stamp;
        }
        Ok(known.by_subject.get(subject).cloned())
    }
}

fn read(path: &Path) -> Result<HashMap<String, Member>> {
    let invalid = |reason: String| Failure::invalid(format!("`{}`: {reason}", path.display()));
    let bytes = read_document(path)?;
    let file: MembersFile =
        toml::from_str(&text::decode(&bytes)).map_err(|error| invalid(error.to_string()))?;
    let mut by_subject = HashMap::new();
    for member in file.member {
        if let Some(twin) = by_subject.insert(member.subject.clone(), member) {
            return Err(invalid(format!(
                "the subject `{}` is listed twice",
                twin.subject
            )));
        }
    }
    Ok(by_subject)
}
