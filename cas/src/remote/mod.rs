//! Sharing records through object storage.
//!
//! ```text
//! v1/objects/<kind>/<id>-<checksum>.zst   a record's stored objects, then their index
//! v1/records/<id[..8]>/<id>.<kind>.json   the record, by conditional put
//! v1/index/…                              empty files whose names find records
//! ```
//!
//! They are written in that order, so whatever can be found is whole. No record's objects lie in
//! another's file, so an age rule can drop an old one without breaking a new one.

mod bucket;
mod failure;
mod file;
mod offer;
mod s3;

use std::sync::Arc;
use std::{fmt, iter};

use object_store::path::Path as Key;

pub(crate) use file::{FileIndex, RemoteFile};
pub use offer::Offer;

use crate::{Digest, Error, IdPrefix, RecordKey, Result};
use bucket::Bucket;

/// A bucket or a directory that several stores share.
#[derive(Clone)]
pub struct Remote {
    bucket: Arc<Bucket>,
}

impl Remote {
    /// Opens `s3://bucket/prefix`, or a directory. Nothing is sent until it is used.
    ///
    /// S3 is configured by the usual `AWS_*` variables. The instance metadata service is asked for
    /// credentials only if `EXHIBIT_INSTANCE_CREDENTIALS` is `1`.
    pub fn open(location: &str) -> Result<Self> {
        Ok(Self {
            bucket: Arc::new(Bucket::open(location)?),
        })
    }

    /// Its URL or absolute path.
    pub fn name(&self) -> &str {
        &self.bucket.name
    }

    /// The keys of the records whose ids start with `prefix`.
    pub fn matching(&self, prefix: &IdPrefix) -> Result<Vec<RecordKey>> {
        let folder = self.bucket.key(["records", record_folder(prefix.as_str())]);
        let listing = self.bucket.list(&folder)?;
        Ok(listing
            .iter()
            .filter_map(|parts| parse_record_name(parts.last()?))
            .filter(|key| key.id.starts_with(prefix.as_str()))
            .collect())
    }

    /// Adds an entry to the index. Do so after pushing the record that it leads to.
    pub fn add_to_index(&self, entry: &[String]) -> Result<()> {
        self.bucket.put(&self.index_key(entry), Vec::new())
    }

    /// The rest of each index entry that starts with `start`.
    pub fn search_index(&self, start: &[String]) -> Result<Vec<Vec<String>>> {
        self.bucket.list(&self.index_key(start))
    }

    /// Makes it ready to be written to.
    pub(crate) fn prepare(&self) -> Result<()> {
        self.bucket.prepare()
    }

    /// Whether it has the record `key`. One with another `body` is [`Error::Conflict`].
    pub(crate) fn has_record(&self, key: &RecordKey, body: &[u8]) -> Result<bool> {
        match self.bucket.get(&self.record_key(key), body.len() as u64)? {
            None => Ok(false),
            Some(theirs) if theirs == body => Ok(true),
            Some(_) => Err(Error::Conflict(key.clone())),
        }
    }

    /// Writes the record `key`, never in place of another.
    pub(crate) fn put_record(&self, key: &RecordKey, body: &[u8]) -> Result<()> {
        if self.bucket.put_new(&self.record_key(key), body.to_vec())? {
            return Ok(());
        }
        // A put that is refused may be our own, retried after its reply was lost.
        if self.has_record(key, body)? {
            return Ok(());
        }
        Err(Error::Busy(format!("another push of {key}")))
    }

    /// The file for the objects of the record `key` with this `body`.
    pub(crate) fn file_of(&self, key: &RecordKey, body: &[u8]) -> RemoteFile {
        RemoteFile {
            remote: self.clone(),
            key: key.clone(),
            checksum: Digest::of(body),
        }
    }

    fn index_key(&self, entry: &[String]) -> Key {
        let parts = entry.iter().map(String::as_str);
        self.bucket.key(iter::once("index").chain(parts))
    }

    fn record_key(&self, key: &RecordKey) -> Key {
        let name = format!("{}.{}.json", key.id, key.kind);
        self.bucket.key(["records", record_folder(&key.id), &name])
    }
}

/// A folder is named by the shortest prefix of an id, so one listing resolves any prefix.
fn record_folder(id: &str) -> &str {
    id.get(..IdPrefix::MIN_LEN).unwrap_or(id)
}

/// Reads `<id>.<kind>.json`.
fn parse_record_name(name: &str) -> Option<RecordKey> {
    let (id, kind) = name.strip_suffix(".json")?.rsplit_once('.')?;
    Some(RecordKey::new(kind, id))
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.name()).finish()
    }
}
