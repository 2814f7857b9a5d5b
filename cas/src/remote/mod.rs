//! Sharing records through object storage, or through a team server in front of it.
//!
//! ```text
//! v1/objects/<kind>/<id>-<checksum>.zst   a record's stored objects, then their index
//! v1/records/<id[..8]>/<id>.<kind>.json   the record, by conditional put
//! v1/index/…                              empty files whose names find records, and files that sum many up
//! ```
//!
//! They are written in that order, so whatever can be found is whole. A file may borrow objects from
//! others, but only from those written in the week before it; see `loans`.

mod bucket;
#[cfg(feature = "s3")]
mod client;
#[cfg(feature = "s3")]
mod connector;
mod directory;
mod failure;
mod file;
mod index_file;
mod loans;
mod offer;
mod parcel;
mod place;
mod put;
mod refusal;
#[cfg(feature = "s3")]
mod s3;
mod server;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use file::{FileIndex, FileName, RemoteFile};
pub use offer::Offer;
pub(crate) use offer::Part;
pub use parcel::Parcel;
pub use put::Presence;
pub use server::{MAX_RANGE_BYTES, PROTOCOL_HEADER, Token, Tokens};

use crate::index::MAX_INDEX_BYTES;
use crate::{Digest, IdPrefix, RecordKey, Result};
use bucket::Bucket;
use place::Place;

const MAX_RECORD_BYTES: u64 = 16 << 20;
const LASTING_FOLDER: &str = "kept";

/// A bucket, a directory or a team server that several stores share.
#[derive(Clone)]
pub struct Remote {
    place: Arc<Place>,
}

impl Remote {
    /// Opens `s3://bucket/prefix`, or a directory. Nothing is sent until it is used.
    ///
    /// S3 is configured by the usual `AWS_*` variables. The instance metadata service is asked for
    /// credentials only if `EXHIBIT_INSTANCE_CREDENTIALS` is `1`.
    pub fn open(location: &str) -> Result<Self> {
        Self::open_with(location, Arc::new(|_| Ok(None)))
    }

    /// As [`open`](Self::open). `location` may also be a team server, for which `tokens` has one.
    #[doc(hidden)]
    pub fn open_with(location: &str, tokens: Tokens) -> Result<Self> {
        if !location.starts_with("https://") && !location.starts_with("http://") {
            return Ok(Self::at(Place::Bucket(Bucket::open(location)?)));
        }
        // A store remembers the lasting part by its name, too.
        if let Some((origin, LASTING_FOLDER)) = location.rsplit_once('/')
            && !origin.ends_with('/')
        {
            return Ok(Self::open_with(origin, tokens)?.lasting());
        }
        Ok(Self::at(Place::Server(server::open(location, tokens)?)))
    }

    fn at(place: Place) -> Self {
        Self {
            place: Arc::new(place),
        }
    }

    /// Its URL or absolute path.
    pub fn name(&self) -> &str {
        self.place.name()
    }

    /// The keys of the records whose ids start with `prefix`.
    pub fn matching(&self, prefix: &IdPrefix) -> Result<Vec<RecordKey>> {
        let mut keys = self.keys_under(&["records", record_folder(prefix.as_str())])?;
        keys.retain(|key| key.id.starts_with(prefix.as_str()));
        Ok(keys)
    }

    /// Adds an entry to the index. Do so after pushing the record that it leads to.
    ///
    /// A team server writes its own index, from the records that it takes.
    pub fn add_to_index(&self, entry: &[String]) -> Result<()> {
        match &*self.place {
            Place::Bucket(bucket) => bucket.put(&bucket.key(&index_path(entry)), Vec::new()),
            Place::Server(_) => Ok(()),
        }
    }

    /// The rest of each index entry that starts with `start`.
    pub fn search_index(&self, start: &[String]) -> Result<Vec<Vec<String>>> {
        self.place.list(&index_path(start))
    }

    fn keys_under(&self, folder: &[&str]) -> Result<Vec<RecordKey>> {
        let listing = self.place.list(folder)?;
        Ok(listing
            .iter()
            .filter_map(|parts| parse_record_name(parts.last()?))
            .collect())
    }

    /// The file for the objects of the record `key` with this `body`.
    pub(crate) fn file_of(&self, key: &RecordKey, body: &[u8]) -> RemoteFile {
        self.file(FileName {
            key: key.clone(),
            checksum: Digest::of(body),
        })
    }

    pub(crate) fn file(&self, name: FileName) -> RemoteFile {
        RemoteFile {
            remote: self.clone(),
            name,
        }
    }
}

/// For the other crates of `exhibit`. A path is what follows `v1/`, and nothing that is read by one is proved.
#[doc(hidden)]
impl Remote {
    /// Its part for what must outlast an age rule on `v1/`. That is a remote of its own, under `kept/`.
    pub fn lasting(&self) -> Self {
        Self::at(self.place.within(LASTING_FOLDER))
    }

    /// The origin of the team server that it is, if it is one.
    pub fn server(&self) -> Option<&str> {
        match &*self.place {
            Place::Bucket(_) => None,
            Place::Server(server) => Some(server.origin()),
        }
    }

    /// What a team server says of whoever has its token.
    pub fn me(&self) -> Result<serde_json::Value> {
        match &*self.place {
            Place::Bucket(_) => Ok(serde_json::Value::Null),
            Place::Server(server) => server.me(),
        }
    }

    pub fn all_keys(&self) -> Result<Vec<RecordKey>> {
        self.keys_under(&["records"])
    }

    /// The record whose body or file lies at `path`.
    pub fn key_at(path: &[&str]) -> Option<RecordKey> {
        match path {
            ["records", _, name] => parse_record_name(name),
            ["objects", kind, name] => Some(RecordKey::new(kind, name.rsplit_once('-')?.0)),
            _ => None,
        }
    }

    pub fn size_of(&self, path: &[&str]) -> Result<Option<u64>> {
        self.place.size_of(path)
    }

    /// A record's body, or a file of the index.
    pub fn small_file(&self, path: &[&str]) -> Result<Option<Vec<u8>>> {
        self.place.get(path, MAX_RECORD_BYTES.max(MAX_INDEX_BYTES))
    }

    pub fn range_of(&self, path: &[&str], range: Range<u64>) -> Result<Option<Vec<u8>>> {
        self.place.get_range(path, range)
    }

    pub fn list(&self, folder: &[&str]) -> Result<Vec<Vec<String>>> {
        self.place.list(folder)
    }
}

/// Where a record's body lies.
struct RecordPath<'a> {
    folder: &'a str,
    name: String,
}

impl<'a> RecordPath<'a> {
    fn of(key: &'a RecordKey) -> Self {
        Self {
            folder: record_folder(&key.id),
            name: format!("{}.{}.json", key.id, key.kind),
        }
    }

    fn parts(&self) -> [&str; 3] {
        ["records", self.folder, &self.name]
    }
}

fn index_path(entry: &[String]) -> Vec<&str> {
    let mut path = vec!["index"];
    path.extend(entry.iter().map(String::as_str));
    path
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
