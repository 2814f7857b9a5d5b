//! Reading originals in bounded pieces, none of which is served before it is proved.

mod changes;
mod encoding;
mod page;
mod search;
mod text_index;

use exhibit_cas::{Digest, Object, Objects};

pub(crate) use encoding::utf8_reader;
pub use page::{Content, Page, PageRequest, Slice, Verification};
pub use search::{Hit, Match, Search};
pub(crate) use text_index::TextIndex;

use crate::{Error, Knowledge, Publication, Result, Review, Workspace};

/// An original or a manifest, named and not yet read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blob {
    /// The hash of its bytes.
    pub content_hash: Digest,
    /// Its media type.
    pub content_type: String,
    /// Its length.
    pub bytes: u64,
    /// A manifest may be one that no store has yet.
    in_memory: Option<Object>,
}

impl Blob {
    fn stored(content_hash: Digest, content_type: &str, bytes: u64) -> Self {
        Self {
            content_hash,
            content_type: content_type.into(),
            bytes,
            in_memory: None,
        }
    }

    fn manifest(bytes: Object) -> Self {
        Self {
            in_memory: Some(bytes.clone()),
            ..Self::stored(bytes.digest(), "application/json", bytes.size())
        }
    }
}

impl Publication {
    /// The original with this blob id or path, or the manifest if `name` is `manifest`.
    pub fn blob(&self, name: &str) -> Result<Blob> {
        if name == "manifest" {
            return Ok(Blob::manifest(self.bytes().clone()));
        }
        self.original(name).map(|original| {
            Blob::stored(
                original.content_hash,
                &original.content_type,
                original.bytes,
            )
        })
    }
}

impl Knowledge {
    /// The page at this path, or the manifest if `name` is `manifest`.
    pub fn blob(&self, name: &str) -> Result<Blob> {
        if name == "manifest" {
            return Ok(Blob::manifest(Object::in_memory(self.bytes.clone())));
        }
        self.page(name)
            .map(|page| Blob::stored(page.content_hash, "text/markdown", page.bytes))
    }
}

impl Review {
    /// The blob `name` of the publication or knowledge revision whose id starts with `source`.
    pub fn blob(&self, source: &str, name: &str) -> Result<Blob> {
        let prefix: exhibit_cas::IdPrefix = source.parse()?;
        let is_it = |id: exhibit_cas::Id| id.to_string().starts_with(prefix.as_str());
        let publications = self
            .publications()
            .map(|(_, publication)| publication)
            .filter(|publication| is_it(publication.manifest().id));
        let revisions = self
            .knowledge
            .each()
            .into_iter()
            .filter_map(|(_, revision)| revision.as_ref())
            .filter(|revision| is_it(revision.manifest.id));
        let blobs = publications
            .map(|one| (one.manifest().id, one.blob(name)))
            .chain(revisions.map(|one| (one.manifest.id, one.blob(name))));
        let mut blobs: std::collections::BTreeMap<_, _> = blobs.collect();
        if blobs.len() > 1 {
            return Err(Error::Ambiguous {
                prefix: source.into(),
                ids: blobs.into_keys().collect(),
            });
        }
        blobs.pop_first().map_or_else(
            || {
                Err(Error::NotFound(format!(
                    "the review has no source `{source}`"
                )))
            },
            |(_, blob)| blob,
        )
    }
}

impl Workspace {
    /// Opens a blob, after hashing all of it.
    pub fn open(&self, blob: &Blob) -> Result<Object> {
        let object = self.open_unverified(blob)?;
        object.verify()?;
        Ok(object)
    }

    /// The path of a verified private copy of a blob, in the cache.
    pub fn copy(&self, blob: &Blob) -> Result<std::path::PathBuf> {
        let extension = match blob
            .content_type
            .rsplit(['/', '+'])
            .next()
            .unwrap_or_default()
        {
            "plain" => "txt",
            "markdown" => "md",
            "octet-stream" => "bin",
            subtype => subtype,
        };
        Ok(self.store.copy(&self.open_unverified(blob)?, extension)?)
    }

    /// Each byte is still proved as it is read.
    fn open_unverified(&self, blob: &Blob) -> Result<Object> {
        Ok(blob
            .in_memory
            .clone()
            .map_or_else(|| self.store.open(&blob.content_hash), Ok)?)
    }
}
