//! Sharing records through object storage.
//!
//! ```text
//! v1/objects/<kind>/<id>-<checksum>.zst   a record's stored objects, then their index
//! v1/records/<id[..8]>/<id>.<kind>.json   the record, by conditional put
//! v1/index/…                              empty files whose names find records, and files that sum many up
//! ```
//!
//! They are written in that order, so whatever can be found is whole. No record's objects lie in
//! another's file, so an age rule can drop an old one without breaking a new one.

mod bucket;
mod directory;
mod failure;
mod file;
mod index_file;
mod offer;
mod refusal;
mod s3;

use std::sync::Arc;
use std::{fmt, iter};

use object_store::path::Path as Key;

pub(crate) use file::{FileIndex, RemoteFile};
pub use offer::Offer;

use crate::{Digest, Error, IdPrefix, RecordKey, Result};
use bucket::{Bucket, FileFacts};

const MAX_RECORD_BYTES: u64 = 16 << 20;

/// How a remote has a file that is to be pushed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Absent,
    /// It lacks its end.
    Cut,
    /// An age rule would drop it before what is written now, unless it is written again.
    Aged,
    Current,
}

impl Presence {
    pub(crate) fn is_whole(self) -> bool {
        matches!(self, Self::Aged | Self::Current)
    }
}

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

    /// Its part for what must outlast an age rule on `v1/`. That is a remote of its own, under `kept/`.
    #[doc(hidden)]
    pub fn lasting(&self) -> Self {
        Self {
            bucket: Arc::new(self.bucket.within("kept")),
        }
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

    /// Renews the record `key` where that takes no upload. One with another `body` is [`Error::Conflict`].
    pub(crate) fn renew_record(&self, key: &RecordKey, body: &[u8]) -> Result<Presence> {
        let record_key = self.record_key(key);
        let Some((theirs, facts)) = self.bucket.get(&record_key, MAX_RECORD_BYTES)? else {
            return Ok(Presence::Absent);
        };
        if theirs == body {
            return Ok(self.renew(&record_key, &facts));
        }
        if facts.size_bytes < body.len() as u64 && body.starts_with(&theirs) {
            return Ok(Presence::Cut);
        }
        Err(Error::Conflict(key.clone()))
    }

    fn renew(&self, key: &Key, facts: &FileFacts) -> Presence {
        if self.bucket.renew(key, facts) {
            Presence::Current
        } else {
            Presence::Aged
        }
    }

    /// Writes the record `key` over a copy of itself.
    pub(crate) fn replace_record(&self, key: &RecordKey, body: &[u8]) -> Result<()> {
        self.bucket.put(&self.record_key(key), body.to_vec())
    }

    /// Writes the record `key`, never in place of another.
    pub(crate) fn put_record(&self, key: &RecordKey, body: &[u8]) -> Result<()> {
        if self.bucket.put_new(&self.record_key(key), body.to_vec())? {
            return Ok(());
        }
        // A put that is refused may be our own, retried after its reply was lost.
        if self.renew_record(key, body)?.is_whole() {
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
