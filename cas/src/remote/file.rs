//! A record's file on a remote: its stored objects, one after another, and then their index.

use std::ops::Range;
use std::sync::Arc;

use object_store::path::Path as Key;
use serde::{Deserialize, Serialize};

use super::Remote;
use super::bucket::{Bucket, FileFacts};
use super::loans::MAX_LENDERS;
use crate::source::{ObjectSpan, Source};
use crate::{Digest, Error, Object, RecordKey, Result, trailer};

/// Ranges this close are fetched in one request, which is cheaper than a second round trip.
const JOIN_GAP_BYTES: u64 = 64 * 1024;
const MAX_JOINED_BYTES: u64 = 8 << 20;

/// The trailer of a record's file.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FileIndex {
    /// Each object's digest and stored length, in the file's order.
    objects: Vec<(Digest, u64)>,
    /// The files that have the rest of the record's objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lenders: Vec<FileName>,
}

/// What a file's index says.
#[derive(Default)]
pub(crate) struct Listing {
    pub spans: Vec<ObjectSpan>,
    pub lenders: Vec<FileName>,
}

impl FileIndex {
    pub(crate) fn push(&mut self, digest: Digest, stored_bytes: u64) {
        self.objects.push((digest, stored_bytes));
    }

    /// Where each object lies in `file`, or `None` if its index is damaged.
    pub(super) fn read(file: &dyn Source) -> Result<Option<Listing>> {
        let Some(index) = trailer::read::<Self>(file)? else {
            return Ok(None);
        };
        let mut spans = Vec::new();
        let mut end = 0_u64;
        for (digest, stored_bytes) in index.value.objects {
            let start = end;
            end = start.saturating_add(stored_bytes);
            spans.push(ObjectSpan {
                digest,
                span: start..end,
            });
        }
        let lenders = index.value.lenders;
        if end != index.start || lenders.len() > MAX_LENDERS {
            return Ok(None);
        }
        Ok(Some(Listing { spans, lenders }))
    }
}

/// Names the file of one record.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FileName {
    pub key: RecordKey,
    /// The digest of the record's body.
    pub checksum: Digest,
}

/// The file of one record on one remote.
#[derive(Clone)]
pub(crate) struct RemoteFile {
    pub remote: Remote,
    pub name: FileName,
}

impl RemoteFile {
    /// The stretch `span`, to be fetched as it is read.
    pub(crate) fn source(self, span: Range<u64>) -> RemoteSource {
        RemoteSource { file: self, span }
    }

    /// Where each object lies, or `None` if the index is damaged.
    pub(super) fn read_index(&self) -> Result<Option<Listing>> {
        let size_bytes = self.remote.place.size_of(&self.path(&self.file_name()))?;
        let size_bytes = size_bytes.ok_or_else(|| self.expired())?;
        FileIndex::read(&self.clone().source(0..size_bytes))
    }

    /// As [`read_index`](Self::read_index), for a writer that has the file's `facts` already.
    pub(super) fn read_index_by(&self, facts: &FileFacts) -> Result<Option<Listing>> {
        FileIndex::read(&self.clone().source(0..facts.size_bytes))
    }

    /// Opens each `wanted` object and gives it to `take`, fetching neighbours together.
    pub(crate) fn fetch_objects(
        &self,
        mut wanted: Vec<ObjectSpan>,
        mut take: impl FnMut(Object) -> Result<()>,
    ) -> Result<()> {
        wanted.sort_by_key(|object| object.span.start);
        let mut rest = wanted.as_slice();
        while let [first, others @ ..] = rest {
            // An object that is too large for one request is fetched piece by piece as it is read.
            if first.span.end - first.span.start > MAX_JOINED_BYTES {
                let source = self.clone().source(first.span.clone());
                take(Object::open(first.digest, Arc::new(source))?)?;
                rest = others;
                continue;
            }

            let (group, later) = rest.split_at(1 + count_joining(first, others));
            let start = first.span.start;
            let end = group[group.len() - 1].span.end;
            let bytes = self.fetch(start..end)?;
            for ObjectSpan { digest, span } in group {
                let stored = Source::read(&bytes, span.start - start..span.end - start)?;
                take(Object::open(*digest, Arc::new(stored))?)?;
            }
            rest = later;
        }
        Ok(())
    }

    fn fetch(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let bytes = self
            .remote
            .place
            .get_range(&self.path(&self.file_name()), range)?;
        bytes.ok_or_else(|| self.expired())
    }

    /// The checksum of the record is in the name, so rivals for one id never overwrite each other.
    fn file_name(&self) -> String {
        format!("{}-{}.zst", self.name.key.id, self.name.checksum.hex())
    }

    fn path<'a>(&'a self, name: &'a str) -> [&'a str; 3] {
        ["objects", &self.name.key.kind, name]
    }

    pub(super) fn key_in(&self, bucket: &Bucket) -> Key {
        bucket.key(&self.path(&self.file_name()))
    }

    pub(super) fn expired(&self) -> Error {
        Error::Expired {
            key: self.name.key.clone(),
            remote: self.remote.name().into(),
        }
    }
}

/// How many of the objects that follow `first` can share its request.
fn count_joining(first: &ObjectSpan, following: &[ObjectSpan]) -> usize {
    let mut end = first.span.end;
    for (count, next) in following.iter().enumerate() {
        let is_near = next.span.start <= end + JOIN_GAP_BYTES;
        let fits = next.span.end - first.span.start <= MAX_JOINED_BYTES;
        if !is_near || !fits {
            return count;
        }
        end = next.span.end;
    }
    following.len()
}

/// A stretch of a record's file on a remote.
pub(crate) struct RemoteSource {
    file: RemoteFile,
    span: Range<u64>,
}

impl Source for RemoteSource {
    fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let start = self.span.start;
        self.file.fetch(start + range.start..start + range.end)
    }
}
