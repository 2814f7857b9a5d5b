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
mod fetch;
mod pull;
mod push;

use std::fmt;
use std::sync::Arc;

use object_store::path::Path as Key;
use serde::{Deserialize, Serialize};

pub use pull::Offer;

use crate::{Digest, IdPrefix, RecordKey, Result};
use bucket::Bucket;

/// A bucket or a directory that several stores share.
#[derive(Clone)]
pub struct Remote {
    bucket: Arc<Bucket>,
}

/// The trailer of a record's file: each object's digest and stored length, in the file's order.
#[derive(Serialize, Deserialize)]
struct FileIndex {
    objects: Vec<(Digest, u64)>,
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
        let names = self.bucket.list(
            &self
                .bucket
                .key(["records", &prefix.as_str()[..IdPrefix::MIN_LEN]]),
        )?;
        let key = |name: &String| {
            let (id, kind) = name.strip_suffix(".json")?.rsplit_once('.')?;
            id.starts_with(prefix.as_str())
                .then(|| RecordKey::new(kind, id))
        };
        Ok(names
            .iter()
            .filter_map(|parts| key(parts.last()?))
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

    fn index_key(&self, entry: &[String]) -> Key {
        self.bucket.key(
            ["index"]
                .into_iter()
                .chain(entry.iter().map(String::as_str)),
        )
    }

    fn record_key(&self, key: &RecordKey) -> Key {
        let folder = key.id.get(..IdPrefix::MIN_LEN).unwrap_or(&key.id);
        self.bucket
            .key(["records", folder, &format!("{}.{}.json", key.id, key.kind)])
    }

    /// The checksum of the record is in the name, so rivals for one id never overwrite each other.
    fn file_key(&self, key: &RecordKey, checksum: &Digest) -> Key {
        self.bucket.key([
            "objects",
            &key.kind,
            &format!("{}-{}.zst", key.id, checksum.hex()),
        ])
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.name()).finish()
    }
}
