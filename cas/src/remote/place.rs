//! Reads a remote's files, wherever they are. A path is what follows `v1/`.

use std::ops::Range;

use super::bucket::Bucket;
use super::server::Server;
use crate::Result;

pub(super) enum Place {
    Bucket(Bucket),
    Server(Box<dyn Server>),
}

impl Place {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Bucket(bucket) => &bucket.name,
            Self::Server(server) => server.name(),
        }
    }

    pub(super) fn within(&self, folder: &'static str) -> Self {
        match self {
            Self::Bucket(bucket) => Self::Bucket(bucket.within(folder)),
            Self::Server(server) => Self::Server(server.within(folder)),
        }
    }

    pub(super) fn size_of(&self, path: &[&str]) -> Result<Option<u64>> {
        match self {
            Self::Bucket(bucket) => {
                let facts = bucket.facts(&bucket.key(path))?;
                Ok(facts.map(|facts| facts.size_bytes))
            }
            Self::Server(server) => server.size_of(path),
        }
    }

    /// Reads a whole file of at most `max_bytes`. A longer one reads as empty, which is never valid.
    pub(super) fn get(&self, path: &[&str], max_bytes: u64) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Bucket(bucket) => {
                let file = bucket.get(&bucket.key(path), max_bytes)?;
                Ok(file.map(|(bytes, _)| bytes))
            }
            Self::Server(server) => server.get(path, max_bytes),
        }
    }

    /// Reads as much of `range` as the file has.
    pub(super) fn get_range(&self, path: &[&str], range: Range<u64>) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Bucket(bucket) => bucket.get_range(&bucket.key(path), range),
            Self::Server(server) => server.get_range(path, range),
        }
    }

    /// The rest of each path that starts with `folder`.
    pub(super) fn list(&self, folder: &[&str]) -> Result<Vec<Vec<String>>> {
        match self {
            Self::Bucket(bucket) => bucket.list(&bucket.key(folder)),
            Self::Server(server) => server.list(folder),
        }
    }
}
