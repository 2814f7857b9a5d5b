//! Writing objects and records.
//!
//! Objects are durable before a record names them: files are synced, renamed and their directory
//! synced, and only then does the transaction that holds the record commit. A crash at any point
//! leaves garbage to collect, never a record with a hole in it.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use tempfile::{NamedTempFile, TempPath};

use crate::db::{ObjectRow, Snapshots, Sql, Stored};
use crate::frames::{self, FRAME_BYTES};
use crate::lock::{self, Mode};
use crate::{Digest, Draft, Error, Event, Object, Record, Result, Store, durable};

/// Small objects wait in memory for the commit, up to this much.
const STAGED_BYTES: usize = 24 << 20;

/// An object whose stored form is longer gets a file. The database writes everything twice, first to
/// its log, and past this size that costs more than a file's sync.
const MAX_INLINE_BYTES: usize = 32 * 1024;

/// Adds objects and records to a [`Store`], from any number of threads.
///
/// It holds the store's shared lock, so collection cannot take what it is about to name.
pub struct Writer<'a> {
    store: &'a Store,
    staged: Mutex<Staged>,
    /// Nothing is deleted while the lock is held, so an old view can only cost a needless put.
    snapshots: Snapshots<'a>,
    _lock: File,
}

#[derive(Default)]
struct Staged {
    /// Objects that are staged here or were proved to be in the store.
    known: HashSet<Digest>,
    inline: Vec<ObjectRow>,
    inline_bytes: usize,
    files: Vec<(ObjectRow, TempPath)>,
}

impl Store {
    /// Starts writing, after any collection that is under way.
    pub fn writer(&self) -> Result<Writer<'_>> {
        let lock = lock::acquire(
            &self.layout.lock(),
            Mode::Shared,
            "a collection to end",
            lock::PATIENCE,
            &*self.observer,
        )?;
        Ok(Writer {
            store: self,
            staged: Mutex::default(),
            snapshots: Snapshots::new(&self.database),
            _lock: lock,
        })
    }

    /// Writes one record that brings no new objects but its manifest. See [`Writer::commit`].
    pub fn commit(&self, draft: Draft) -> Result<Record> {
        Ok(self.writer()?.commit(vec![draft])?.remove(0))
    }
}

impl Writer<'_> {
    /// Stores `bytes`. If the store's copy of them is damaged, this repairs it.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        self.put_hashed(digest, bytes).map(|()| digest)
    }

    fn put_hashed(&self, digest: Digest, bytes: &[u8]) -> Result<()> {
        // Comparing with the bytes in hand proves a stored copy as surely as hashing it does, and sooner.
        let is_kept = match self.snapshots.read(|sql| sql.object(&digest))? {
            None => self.staged().known.contains(&digest),
            Some(Stored::Inline(stored)) => {
                frames::decompress(&stored).is_some_and(|kept| kept == bytes)
            }
            Some(Stored::File { .. }) => self.has(&digest)?,
        };
        if is_kept {
            self.staged().known.insert(digest);
            return Ok(());
        }
        if bytes.len() > FRAME_BYTES {
            return self.put_large(bytes).map(drop);
        }
        (self.store.observer)(Event::Progress(bytes.len() as u64));
        self.stage_frame(digest, bytes.len() as u64, frames::compress(bytes))
    }

    /// Stores all that `input` yields, in bounded memory, and returns its digest and length.
    pub fn put_reader(&self, mut input: impl Read + Send) -> Result<(Digest, u64)> {
        let mut head = Vec::new();
        input
            .by_ref()
            .take(FRAME_BYTES as u64 + 1)
            .read_to_end(&mut head)?;
        if head.len() <= FRAME_BYTES {
            Ok((self.put(&head)?, head.len() as u64))
        } else {
            self.put_large(head.chain(input))
        }
    }

    /// Stores the first `size_bytes` of `file`, without compressing what the store already has.
    pub fn put_file(&self, mut file: &File, size_bytes: u64) -> Result<(Digest, u64)> {
        // Hashing first costs a second read, which only a file of a known size can repay.
        if size_bytes > FRAME_BYTES as u64
            && self
                .store
                .database
                .read(|sql| sql.has_file_of_size(size_bytes))?
        {
            file.rewind()?;
            let (digest, size) =
                frames::encode(file.take(size_bytes), None, &Error::Input, &|_| {})?;
            if self.has(&digest)? {
                return Ok((digest, size));
            }
        }
        file.rewind()?;
        self.put_reader(file.take(size_bytes))
    }

    /// Stores an object from a pack or a remote as it is, proving it on the way.
    pub(crate) fn put_object(&self, digest: Digest, object: &Object) -> Result<()> {
        if object.size() <= FRAME_BYTES as u64 {
            let mut stored = Vec::new();
            object.copy_stored(&mut stored, &Error::Input)?;
            return self.stage_frame(digest, object.size(), stored);
        }
        let mut file = self.staging_file()?;
        object.copy_stored(
            &mut file,
            &Error::io("write in", &self.store.layout.staging()),
        )?;
        self.stage_file(digest, object.size(), file)
    }

    /// Whether a sound copy is staged or stored.
    pub(crate) fn has(&self, digest: &Digest) -> Result<bool> {
        if self.staged().known.contains(digest) {
            return Ok(true);
        }
        match self.store.prove_local(digest) {
            Ok(true) => {
                self.staged().known.insert(*digest);
                Ok(true)
            }
            Ok(false) | Err(Error::Corrupt { .. } | Error::Missing(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn put_large(&self, input: impl Read + Send) -> Result<(Digest, u64)> {
        let (mut file, staging) = (self.staging_file()?, self.store.layout.staging());
        let progress = |bytes| (self.store.observer)(Event::Progress(bytes));
        let output: &mut (dyn Write + Send) = &mut durable::Eager {
            file: file.as_file_mut(),
            written: 0,
            started: 0,
        };
        let (digest, size) = frames::encode(
            input,
            Some(output),
            &Error::io("write in", &staging),
            &progress,
        )?;
        if !self.has(&digest)? {
            self.stage_file(digest, size, file)?;
        }
        Ok((digest, size))
    }

    fn staging_file(&self) -> Result<NamedTempFile> {
        durable::stage_file(&self.store.layout.staging(), 0o600)
    }

    fn stage_file(&self, digest: Digest, size_bytes: u64, file: NamedTempFile) -> Result<()> {
        let stored_bytes = file
            .as_file()
            .metadata()
            .map_err(Error::io("measure", file.path()))?
            .len();
        let stored = Stored::File { stored_bytes };
        durable::start_writeback(
            file.as_file(),
            stored_bytes.saturating_sub(4 << 20)..stored_bytes,
        );
        let mut staged = self.staged();
        if staged.known.insert(digest) {
            staged.files.push((
                ObjectRow {
                    digest,
                    size_bytes,
                    stored,
                },
                file.into_temp_path(),
            ));
        }
        Ok(())
    }

    /// Stages an object of one frame.
    fn stage_frame(&self, digest: Digest, size_bytes: u64, stored: Vec<u8>) -> Result<()> {
        if stored.len() > MAX_INLINE_BYTES {
            let mut file = self.staging_file()?;
            file.as_file_mut()
                .write_all(&stored)
                .map_err(Error::io("write", file.path()))?;
            return self.stage_file(digest, size_bytes, file);
        }
        let mut staged = self.staged();
        if staged.known.insert(digest) {
            staged.inline_bytes += stored.len() + size_of::<ObjectRow>();
            staged.inline.push(ObjectRow {
                digest,
                size_bytes,
                stored: Stored::Inline(stored),
            });
        }
        if staged.inline_bytes > STAGED_BYTES {
            self.store
                .database
                .write(|sql| sql.put_objects(&staged.inline))?;
            (staged.inline, staged.inline_bytes) = (Vec::new(), 0);
        }
        Ok(())
    }

    fn staged(&self) -> MutexGuard<'_, Staged> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes `drafts` together or not at all, and returns their records.
    ///
    /// A draft whose key is taken by the same request gives the record that was made the first time.
    /// One whose key is taken by another request is [`Error::Conflict`]. Each must come after those
    /// that it needs.
    pub fn commit(self, drafts: Vec<Draft>) -> Result<Vec<Record>> {
        for draft in &drafts {
            let first = self
                .store
                .database
                .read(|sql| existing(sql, &draft.record))?;
            if first.is_none_or(|first| first.manifest == draft.record.manifest) {
                self.put_hashed(draft.record.manifest, &draft.manifest)?;
                self.put(&draft.list())?;
            }
        }
        self.finish(|sql, known| {
            let write = |draft: &Draft| {
                for digest in draft.held.iter().filter(|digest| !known.contains(digest)) {
                    if !sql.is_local(digest)? && sql.locations(digest)?.is_empty() {
                        return Err(Error::Missing(*digest));
                    }
                }
                insert(sql, &draft.record)
            };
            drafts.iter().map(write).collect()
        })
    }

    /// Makes the staged objects durable, and runs `name` in the transaction that lists them.
    pub(crate) fn finish<T>(
        self,
        name: impl FnOnce(&Sql, &HashSet<Digest>) -> Result<T>,
    ) -> Result<T> {
        let Staged {
            known,
            inline: mut rows,
            files,
            ..
        } = std::mem::take(&mut *self.staged());
        drop(self.snapshots);
        let renames = !files.is_empty();
        durable::sync_files(&files.iter().map(|(_, path)| &**path).collect::<Vec<_>>())?;
        for (row, file) in files {
            let path = self.store.layout.object(&row.digest);
            file.persist(&path)
                .map_err(|failure| Error::io("create", &path)(failure.error))?;
            rows.push(row);
        }
        if renames {
            durable::sync_directory(&self.store.layout.objects())?;
        }
        self.store.database.write(|sql| {
            sql.put_objects(&rows)?;
            name(sql, &known)
        })
    }
}

/// The record that an earlier try of the same request made.
pub(crate) fn existing(sql: &Sql, record: &Record) -> Result<Option<Record>> {
    match sql.record(&record.key)? {
        Some(first) if first.request != record.request => Err(Error::Conflict(first.key)),
        first => Ok(first),
    }
}

/// Writes `record` unless an earlier try did, and returns the one that stands.
pub(crate) fn insert(sql: &Sql, record: &Record) -> Result<Record> {
    if let Some(first) = existing(sql, record)? {
        return Ok(first);
    }
    for key in &record.records {
        sql.record(key)?
            .ok_or_else(|| Error::NoRecord(key.clone()))?;
    }
    sql.insert_record(record).map(|()| record.clone())
}
