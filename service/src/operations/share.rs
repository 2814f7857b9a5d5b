//! Moving evidence between stores, in packs and through the remote.

use std::path::PathBuf;

use exhibit_capture::RecordKind;
use exhibit_cas::{Id, NewFile, RecordKey};
use exhibit_review::Subject;
use schemars::JsonSchema;
use serde::Serialize;

use crate::paths::unreadable;
use crate::{Access, Call, Operation, ResolvedFrom, Result};

/// Writes a run, review or knowledge revision, with all its originals, to one file.
#[derive(JsonSchema)]
pub struct Pack {
    pub id: String,
    /// A file that does not exist yet.
    pub file: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Packed {
    pub id: Id,
    pub file: String,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

impl Operation for Pack {
    const NAME: &str = "pack";
    const ACCESS: Access = Access::Person;
    type Reply = Packed;

    fn perform(self, call: &Call) -> Result<Packed> {
        let mut file = NewFile::create(&self.file, 0o666)?;
        let found = call.workspace()?.pack(&self.id, &mut file, &self.file)?;
        file.finish()?;
        Ok(Packed {
            id: found.id,
            file: self.file.to_string_lossy().into_owned(),
            resolved: found.into(),
        })
    }
}

/// Adds what a pack holds to the store, after proving all of it.
#[derive(JsonSchema)]
pub struct Unpack {
    pub file: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Unpacked {
    /// What the pack was made of.
    id: Option<String>,
    pub records: Vec<RecordKey>,
}

impl Operation for Unpack {
    const NAME: &str = "unpack";
    const ACCESS: Access = Access::Person;
    type Reply = Unpacked;

    fn perform(self, call: &Call) -> Result<Unpacked> {
        self.file
            .metadata()
            .map_err(|cause| unreadable(&self.file, cause))?;
        let records = call.workspace()?.unpack(&self.file)?;
        // Each record comes after those that it holds, and only notes hold a review.
        let subject = records
            .iter()
            .rfind(|key| RecordKind::of(key) != Some(RecordKind::Annotation));
        Ok(Unpacked {
            id: subject.map(|key| key.id.clone()),
            records,
        })
    }
}

/// Sends a run, review or knowledge revision to the remote.
#[derive(JsonSchema)]
pub struct Push {
    pub id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Pushed {
    pub id: Id,
    /// The records that the remote lacked.
    pub sent: Vec<RecordKey>,
    /// Its page, if the remote is a team server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

impl Operation for Push {
    const NAME: &str = "push";
    const ACCESS: Access = Access::Person;
    type Reply = Pushed;

    fn perform(self, call: &Call) -> Result<Pushed> {
        let (found, sent) = call.workspace()?.push(&self.id)?;
        let url = match found.subject {
            Subject::Review => call.review_url(found.id)?,
            Subject::Run => call.run_url(found.id)?,
            _ => None,
        };
        Ok(Pushed {
            url,
            id: found.id,
            sent,
            resolved: found.into(),
        })
    }
}

/// Takes from the remote what an id names, or the runs that a Git revision stands for.
#[derive(JsonSchema)]
pub struct Pull {
    pub what: String,
    /// Whether to fetch the originals now, and keep them as local ones.
    pub keep: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Pulled {
    /// The id, if there is only one.
    id: Option<Id>,
    pub ids: Vec<Id>,
    #[serde(skip)]
    pub is_review: bool,
}

impl Operation for Pull {
    const NAME: &str = "pull";
    const ACCESS: Access = Access::Person;
    type Reply = Pulled;

    fn perform(self, call: &Call) -> Result<Pulled> {
        let pulled = call.workspace()?.pull(&self.what, self.keep)?;
        let ids: Vec<Id> = pulled.iter().map(|(_, id)| *id).collect();
        let id = match ids[..] {
            [only] => Some(only),
            _ => None,
        };
        Ok(Pulled {
            id,
            ids,
            is_review: matches!(pulled[..], [(Subject::Review, _)]),
        })
    }
}
