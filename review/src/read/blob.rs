//! Names an original or a manifest, so that it can be read.

use std::collections::BTreeMap;

use exhibit_cas::{Digest, Id, IdPrefix, Object};

use crate::knowledge::{Knowledge, PAGE_CONTENT_TYPE};
use crate::publication::Publication;
use crate::review::Review;
use crate::{Error, Result};

/// The name by which a source's own manifest is read.
const MANIFEST_NAME: &str = "manifest";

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
    pub(super) in_memory: Option<Object>,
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
        if name == MANIFEST_NAME {
            return Ok(Blob::manifest(self.bytes().clone()));
        }
        let original = self.original(name)?;
        Ok(Blob::stored(
            original.content_hash,
            &original.content_type,
            original.bytes,
        ))
    }
}

impl Knowledge {
    /// The page at this path, or the manifest if `name` is `manifest`.
    pub fn blob(&self, name: &str) -> Result<Blob> {
        if name == MANIFEST_NAME {
            return Ok(Blob::manifest(Object::in_memory(self.bytes.clone())));
        }
        let page = self.page(name)?;
        Ok(Blob::stored(
            page.content_hash,
            PAGE_CONTENT_TYPE,
            page.bytes,
        ))
    }
}

impl Review {
    /// The blob `name` of the publication or knowledge revision whose id starts with `source`.
    pub fn blob(&self, source: &str, name: &str) -> Result<Blob> {
        let prefix: IdPrefix = source.parse()?;
        let has_prefix = |id: Id| id.to_string().starts_with(prefix.as_str());

        // A source that both sides have counts once.
        let mut blobs_by_source = BTreeMap::new();
        for publication in self.all_publications() {
            let id = publication.manifest().id;
            if has_prefix(id) {
                blobs_by_source.insert(id, publication.blob(name));
            }
        }
        for (_, revision) in self.knowledge.each() {
            if let Some(revision) = revision
                && has_prefix(revision.manifest.id)
            {
                blobs_by_source.insert(revision.manifest.id, revision.blob(name));
            }
        }

        if blobs_by_source.len() > 1 {
            return Err(Error::Ambiguous {
                prefix: source.into(),
                ids: blobs_by_source.into_keys().collect(),
            });
        }
        match blobs_by_source.pop_first() {
            Some((_, blob)) => blob,
            None => Err(Error::NotFound(format!(
                "the review has no source `{source}`"
            ))),
        }
    }
}
