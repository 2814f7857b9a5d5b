//! Markdown pages that state what an application is. A revision of them never changes, and a project's root names one.

mod drafts;
mod folder;
mod operations;
mod page;
mod refresh;
mod root;
mod search;
mod uploads;

use std::path::Path;
use std::sync::Arc;

use exhibit_capture::{Collection, RecordKind};
use exhibit_cas::{Digest, Draft, Id, Objects, Store, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use drafts::{DraftState, DraftSummary, PageChange};
pub use operations::Rejection;
pub use page::MAX_PAGE_BYTES;
pub use refresh::{AffectedPage, Refresh};
pub(crate) use root::Root;
pub use root::{RootChoice, RootOutcome};
pub use search::PageHit;
pub(crate) use search::search;
pub use uploads::{Upload, UploadState};

use crate::find::Finder;
use crate::heads::Heads;
use crate::selection::KnowledgeRef;
use crate::versioned::parse_versioned;
use crate::{Error, Result};

/// The media type of every page.
pub(crate) const PAGE_CONTENT_TYPE: &str = "text/markdown";

const BOM: char = '\u{feff}';

/// What a knowledge revision holds.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KnowledgeManifest {
    /// Its project. One without is seen from every project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    collection: Option<Collection>,
    /// Whether it was published from a draft. Such a one is read by default only once it is the root.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) drafted: bool,
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// Its id.
    pub id: Id,
    kind: Kind,
    /// Its pages, in the order of their paths.
    pub pages: Vec<KnowledgePage>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum Kind {
    #[serde(rename = "knowledge_revision")]
    Revision,
}

/// One page, kept byte for byte.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KnowledgePage {
    /// Its length.
    pub bytes: u64,
    /// The hash of its bytes.
    pub content_hash: Digest,
    /// Its path in the folder.
    pub path: String,
    /// Its first heading, or else its path.
    pub title: String,
}

/// A [`KnowledgeManifest`] with the exact bytes that its hash is of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Knowledge {
    /// What it holds.
    pub manifest: KnowledgeManifest,
    /// The bytes of that.
    pub bytes: Vec<u8>,
}

impl Knowledge {
    pub(crate) fn project_name(&self) -> &str {
        let collection = self.manifest.collection.as_ref();
        collection.map_or(crate::publication::UNKNOWN, Collection::as_str)
    }

    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Self> {
        let version_of = |manifest: &KnowledgeManifest| manifest.format_version;
        let manifest = parse_versioned(&bytes, "a knowledge revision", version_of)?;
        Ok(Self { manifest, bytes })
    }

    /// What a selection names it by.
    pub fn reference(&self) -> KnowledgeRef {
        KnowledgeRef {
            id: self.manifest.id,
            manifest_hash: Digest::of(&self.bytes),
        }
    }

    /// The page at `path`.
    pub fn page(&self, path: &str) -> Result<&KnowledgePage> {
        let page = self.manifest.pages.iter().find(|page| page.path == path);
        page.ok_or_else(|| {
            Error::NotFound(format!(
                "the knowledge revision `{}` has no page `{path}`",
                self.manifest.id
            ))
        })
    }

    pub(crate) fn draft(&self) -> Draft {
        Draft::new(
            RecordKind::Knowledge.key(self.manifest.id),
            self.bytes.clone(),
        )
        .holding(self.manifest.pages.iter().map(|page| page.content_hash))
    }
}

/// One project's uploads, drafts and root.
pub struct KnowledgeBase<'a> {
    pub(crate) heads: Heads<'a>,
    pub(crate) collection: Collection,
    pub(crate) finder: &'a Finder,
}

impl KnowledgeBase<'_> {
    fn store(&self) -> &Store {
        self.heads.store
    }

    /// The revision whose id starts with `prefix`.
    pub fn revision(&self, prefix: &str) -> Result<Arc<Knowledge>> {
        self.finder.knowledge(prefix)
    }

    /// What the project reads: its root, or else its newest frozen revision.
    pub fn current(&self) -> Result<Option<Arc<Knowledge>>> {
        match self.root()? {
            Some(root) => self.revision(&root.to_string()).map(Some),
            None => self.finder.newest_frozen(Some(&self.collection)),
        }
    }

    /// The id of the record that a caller's `name` for something stands for in this project.
    fn id_of(&self, what: &str, name: &str) -> Id {
        Id::derived(&[what, &self.heads.project, name])
    }
}

/// Keeps the Markdown pages under `directory` as the revision `id`.
pub(crate) fn freeze(
    store: &Store,
    directory: &Path,
    id: Id,
    mut collection: Option<Collection>,
) -> Result<Knowledge> {
    folder::check_readable(directory)?;
    if let Some(first) = store.find(&RecordKind::Knowledge.key(id))? {
        // A retry may come from another directory, or follow a release that named no project.
        collection = Knowledge::parse(store.read(&first.manifest)?)?
            .manifest
            .collection;
    }
    let writer = store.writer()?;
    let manifest = KnowledgeManifest {
        collection,
        drafted: false,
        format_version: 1,
        id,
        kind: Kind::Revision,
        pages: folder::keep_pages(&writer, directory)?,
    };
    let knowledge = Knowledge {
        bytes: canonical::to_vec(&manifest),
        manifest,
    };
    writer.commit(vec![knowledge.draft()])?;
    Ok(knowledge)
}
