//! Flows: their versions, where each is kept, and whether it may run.
//!
//! A flow's head says where it is kept. In the knowledge base the head's source rules. In the repository the
//! file does, and the head keeps the versions that were saved through us.

mod files;
mod loading;
mod saving;
mod transfer;

use exhibit_capture::{Project, RecordKind};
use exhibit_cas::{Digest, Draft, Id, RecordKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use saving::FlowEdit;
pub use transfer::{TransferState, TransferView};

use crate::collections::Storage;
use crate::heads::{Heads, Value, Version};
use crate::{Error, Result};
use files::FlowFile;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SavedFlow {
    slug: String,
    name: String,
    source: String,
    /// It counts saves. A move is a new version of the head, and keeps this.
    version: u64,
    storage: Storage,
    retired: bool,
    /// The move that made this version of the head.
    transfer: Option<Id>,
}

impl Value for SavedFlow {
    const KIND: RecordKind = RecordKind::Flow;
    const IS_SHARED: bool = true;
}

/// A flow, as it stands in this checkout.
#[derive(Clone, Serialize, JsonSchema)]
pub struct FlowSummary {
    pub flow_id: Id,
    pub slug: String,
    pub name: String,
    /// Null for a source that was edited by hand in the repository.
    pub version: Option<u64>,
    pub source_hash: Digest,
    pub storage: Storage,
    /// Its file, from the checkout's root, if the repository keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub trusted: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retired: bool,
    #[serde(skip)]
    pub source: String,
}

/// All that is known of one flow.
struct Known {
    id: Id,
    /// Oldest first. A flow that came with the checkout may have none.
    versions: Vec<Version<SavedFlow>>,
    file: Option<FlowFile>,
}

impl Known {
    fn head(&self) -> Option<&Version<SavedFlow>> {
        self.versions.last()
    }

    /// Its file, if that is what rules.
    fn ruling_file(&self) -> Option<&FlowFile> {
        let is_in_repository = self
            .head()
            .is_none_or(|head| head.value.storage == Storage::Repository);
        self.file.as_ref().filter(|_| is_in_repository)
    }

    fn version_with(&self, source: &str) -> Option<u64> {
        let saved = self
            .versions
            .iter()
            .rfind(|version| files::is_same_text(&version.value.source, source))?;
        Some(saved.value.version)
    }

    /// What it is now, as a version would say it. Its number is that of the last save.
    fn now(&self) -> SavedFlow {
        let mut now = match (self.head(), &self.file) {
            (Some(head), _) => head.value.clone(),
            (None, file) => {
                let slug = file
                    .as_ref()
                    .map(|file| file.slug.clone())
                    .unwrap_or_default();
                SavedFlow {
                    name: slug.clone(),
                    slug,
                    source: String::new(),
                    version: 0,
                    storage: Storage::Repository,
                    retired: false,
                    transfer: None,
                }
            }
        };
        if let Some(file) = self.ruling_file() {
            now.source.clone_from(&file.source);
        }
        now
    }
}

/// The flows of one project, seen from one checkout.
pub struct FlowBase<'a> {
    pub(crate) heads: Heads<'a>,
    pub(crate) project: Project,
}

impl FlowBase<'_> {
    /// Takes the versions that the remote has and the store lacks.
    pub fn pull(&self) -> Result<()> {
        self.heads.pull::<SavedFlow>()
    }

    fn all(&self) -> Result<Vec<Known>> {
        let mut files = files::read_all(self.project.root())?;
        let mut all = Vec::new();
        for (id, versions) in self.heads.all::<SavedFlow>()? {
            let id = id.parse()?;
            let own = files.iter().position(|file| file.id == id);
            all.push(Known {
                id,
                versions,
                file: own.map(|position| files.remove(position)),
            });
        }
        all.extend(files.into_iter().map(|file| Known {
            id: file.id,
            versions: Vec::new(),
            file: Some(file),
        }));
        all.sort_by_cached_key(|known| known.now().slug);
        Ok(all)
    }

    /// The flow with this slug, or whose id starts with `given`.
    fn find(&self, given: &str) -> Result<Known> {
        let mut found = self.all()?;
        found.retain(|known| {
            known.now().slug == given
                || (given.len() >= 4 && known.id.to_string().starts_with(given))
        });
        match found.len() {
            0 => Err(Error::NotFound(format!("no flow has the id `{given}`"))),
            1 => Ok(found.remove(0)),
            _ => Err(Error::Ambiguous {
                prefix: given.to_owned(),
                ids: found.iter().map(|known| known.id).collect(),
            }),
        }
    }

    fn trust_key(&self, id: Id, source: &str) -> RecordKey {
        RecordKind::FlowTrust.key(Id::derived(&[&self.heads.project, &id.to_string(), source]))
    }

    fn record_trust(&self, id: Id, source: &str) -> Result<()> {
        self.heads
            .store
            .commit(Draft::new(self.trust_key(id, source), b"{}".to_vec()))?;
        Ok(())
    }

    /// A file is the checkout's own code, as `exhibit.toml` is, unless it is only there because a flow was saved or moved.
    fn is_trusted(&self, known: &Known, source: &str) -> Result<bool> {
        if let Some(file) = known.ruling_file().filter(|file| file.source == source)
            && (known.version_with(source).is_none()
                || files::is_committed(&self.project, &file.path, source))
        {
            return Ok(true);
        }
        Ok(self
            .heads
            .store
            .find(&self.trust_key(known.id, source))?
            .is_some())
    }

    fn summary(&self, known: &Known) -> Result<FlowSummary> {
        let now = known.now();
        Ok(FlowSummary {
            flow_id: known.id,
            version: known.version_with(&now.source),
            source_hash: Digest::of(now.source.as_bytes()),
            path: (now.storage == Storage::Repository).then(|| files::path_of(&now.slug, known.id)),
            trusted: self.is_trusted(known, &now.source)?,
            slug: now.slug,
            name: now.name,
            storage: now.storage,
            retired: now.retired,
            source: now.source,
        })
    }

    pub fn list(&self) -> Result<Vec<FlowSummary>> {
        self.all()?
            .iter()
            .map(|known| self.summary(known))
            .collect()
    }

    /// The flow as it is now, or as it was in an earlier `version`.
    pub fn read(&self, flow: &str, version: Option<u64>) -> Result<FlowSummary> {
        let known = self.find(flow)?;
        let mut summary = self.summary(&known)?;
        if let Some(version) = version {
            let Some(saved) = known
                .versions
                .iter()
                .find(|saved| saved.value.version == version)
            else {
                return Err(Error::NotFound(format!(
                    "the flow `{}` has no version {version}",
                    summary.slug
                )));
            };
            summary.version = Some(version);
            summary.name.clone_from(&saved.value.name);
            summary.source.clone_from(&saved.value.source);
            summary.source_hash = Digest::of(summary.source.as_bytes());
            summary.trusted = self.is_trusted(&known, &summary.source)?;
        }
        Ok(summary)
    }

    /// Lets exactly the source of that version run on this machine.
    pub fn trust(&self, flow: &str, version: Option<u64>) -> Result<FlowSummary> {
        let read = self.read(flow, version)?;
        self.record_trust(read.flow_id, &read.source)?;
        Ok(FlowSummary {
            trusted: true,
            ..read
        })
    }
}
