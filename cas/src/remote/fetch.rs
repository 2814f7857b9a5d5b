//! Reading remote objects on demand, through the cache. Only proved bytes enter it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use tempfile::TempPath;

use crate::cache::open_cached;
use crate::db::Location;
use crate::source::{Identity, Source};
use crate::{Digest, Error, Event, Object, RecordKey, Remote, Result, Store, durable};

/// Ranges this close are fetched in one request, which is cheaper than a second round trip.
const JOIN_GAP_BYTES: u64 = 64 * 1024;
const MAX_JOINED_BYTES: u64 = 8 << 20;

/// A stretch of a record's file on a remote.
#[derive(Clone)]
pub(super) struct RemoteSource {
    pub remote: Remote,
    pub key: RecordKey,
    pub checksum: Digest,
    pub span: Range<u64>,
}

impl RemoteSource {
    pub(super) fn expired(&self) -> Error {
        Error::Expired {
            key: self.key.clone(),
            remote: self.remote.name().into(),
        }
    }

    /// Reads `range` of the whole file.
    fn fetch(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        self.remote
            .bucket
            .get_range(&self.remote.file_key(&self.key, &self.checksum), range)?
            .ok_or_else(|| self.expired())
    }
}

impl Source for RemoteSource {
    fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        self.fetch(self.span.start + range.start..self.span.start + range.end)
    }
}

/// Opens each `wanted` object of one file and gives it to `take`, fetching neighbours together.
pub(super) fn fetch_joined(
    file: &RemoteSource,
    mut wanted: Vec<(Digest, Range<u64>)>,
    take: &mut dyn FnMut(Digest, Object) -> Result<()>,
) -> Result<()> {
    wanted.sort_by_key(|(_, span)| span.start);
    let mut rest = &wanted[..];
    while let [(digest, first), ..] = rest {
        if first.end - first.start > MAX_JOINED_BYTES {
            take(
                *digest,
                Object::open(*digest, file.part(first.clone()), None)?,
            )?;
            rest = &rest[1..];
            continue;
        }
        let joins = |pair: &[(Digest, Range<u64>)]| {
            pair[1].1.start <= pair[0].1.end + JOIN_GAP_BYTES
                && pair[1].1.end - first.start <= MAX_JOINED_BYTES
        };
        let (group, later) =
            rest.split_at(1 + rest.windows(2).take_while(|pair| joins(pair)).count());
        let bytes = file.fetch(first.start..group[group.len() - 1].1.end)?;
        for (digest, span) in group {
            let stored = Source::read(&bytes, span.start - first.start..span.end - first.start)?;
            take(*digest, Object::open(*digest, Arc::new(stored), None)?)?;
        }
        rest = later;
    }
    Ok(())
}

impl Store {
    /// Opens an object that is not local. With `whole` it goes into the cache, if it fits there.
    pub(crate) fn open_remote(&self, digest: &Digest, whole: bool) -> Result<Object> {
        let locations = self.database.read(|sql| sql.locations(digest))?;
        if locations.is_empty() {
            return Err(Error::Missing(*digest));
        }
        if let Some(object) = self.open_fetched(digest) {
            return Ok(object);
        }
        let mut first_error = None;
        for location in locations {
            match self.open_at(digest, location, whole) {
                Err(error @ (Error::Expired { .. } | Error::Corrupt { .. })) => {
                    first_error = first_error.or(Some(error))
                }
                result => return result,
            }
        }
        Err(first_error.unwrap_or(Error::Missing(*digest)))
    }

    fn open_at(&self, digest: &Digest, location: Location, whole: bool) -> Result<Object> {
        let object = self.open_source(
            digest,
            Arc::new(self.source(location)?),
            Identity::default(),
        )?;
        if !whole || object.stored_len() > self.options.cache_bytes {
            return Ok(object);
        }
        self.admit_to_cache(vec![self.stage_fetched(digest, &object)?], None)?;
        Ok(self.open_fetched(digest).unwrap_or(object))
    }

    /// Opens the cached object, if there is a sound one. A damaged one is dropped, to be fetched again.
    fn open_fetched(&self, digest: &Digest) -> Option<Object> {
        let path = self.fetched_path(digest);
        let object = self.open_file(
            digest,
            open_cached(&path)?,
            path.clone(),
            Identity::ignoring_touches,
        );
        object
            .and_then(|object| object.verify().map(|()| object))
            .inspect_err(|_| drop(std::fs::remove_file(&path)))
            .ok()
    }

    /// Fills the cache with as many of these objects as it has room for, in few requests.
    pub(crate) fn fetch_together(&self, digests: &[Digest]) -> Result<()> {
        let mut room = self.options.cache_bytes;
        let mut files = BTreeMap::<RecordKey, (RemoteSource, Vec<(Digest, Range<u64>)>)>::new();
        for digest in digests.iter().collect::<std::collections::BTreeSet<_>>() {
            let locate = |sql: &crate::db::Sql| {
                if sql.is_local(digest)? {
                    Ok(Vec::new())
                } else {
                    sql.locations(digest)
                }
            };
            let Some(location) = self.database.read(locate)?.into_iter().next() else {
                continue;
            };
            let Some(left) = room.checked_sub(location.span.end - location.span.start) else {
                continue;
            };
            room = left;
            if open_cached(&self.fetched_path(digest)).is_none() {
                let source = self.source(location)?;
                let wanted = (*digest, source.span.clone());
                files
                    .entry(source.key.clone())
                    .or_insert((source, Vec::new()))
                    .1
                    .push(wanted);
            }
        }
        for (file, wanted) in files.into_values() {
            let mut staged = Vec::new();
            let fetched = fetch_joined(&file, wanted, &mut |digest, object| {
                self.stage_fetched(&digest, &object)
                    .map(|file| staged.push(file))
            });
            self.admit_to_cache(staged, None)?;
            // Opening the object will try its other locations, and report what is left.
            if !matches!(fetched, Err(Error::Expired { .. } | Error::Corrupt { .. })) {
                fetched?;
            }
        }
        Ok(())
    }

    fn stage_fetched(&self, digest: &Digest, object: &Object) -> Result<(TempPath, PathBuf)> {
        let (mut file, path) = (
            durable::stage_file(&self.layout.fetched(), 0o600)?,
            self.fetched_path(digest),
        );
        object.copy_stored(&mut file, &Error::io("write", &path))?;
        (self.observer)(Event::Progress(object.size()));
        Ok((file.into_temp_path(), path))
    }

    fn fetched_path(&self, digest: &Digest) -> PathBuf {
        self.layout.fetched().join(format!("{}.zst", digest.hex()))
    }

    fn source(&self, location: Location) -> Result<RemoteSource> {
        let known = self
            .remotes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&location.remote)
            .cloned();
        let remote = known.map_or_else(
            || Remote::open(&location.remote).inspect(|remote| self.remember(remote)),
            Ok,
        )?;
        Ok(RemoteSource {
            remote,
            key: location.key,
            checksum: location.checksum,
            span: location.span,
        })
    }

    pub(super) fn remember(&self, remote: &Remote) {
        self.remotes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(remote.name().into(), remote.clone());
    }
}
