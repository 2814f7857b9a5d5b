//! Writing objects and records.
//!
//! Objects are durable before a record names them: files are synced, renamed and their directory
//! synced, and only then does the transaction that holds the record commit. A crash at any point
//! leaves garbage to collect, never a record with a hole in it.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::mem;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use foldhash::HashSet;
use tempfile::{NamedTempFile, TempPath};

use crate::db::{ObjectRow, Snapshots, Sql, Stored};
use crate::document::{Document, Form};
use crate::durable::{self, PRIVATE_FILE};
use crate::encode::{Output, encode};
use crate::frames::{self, FRAME_BYTES};
use crate::layout::Layout;
use crate::lock::Mode;
use crate::writeback::{self, EagerFile};
use crate::{Cancellation, Digest, Draft, Error, Object, Objects, Record, Result, Store, reserve};

/// Small objects wait in memory for the commit, up to this much. More are written while others are still being read.
const STAGED_BYTES: usize = 4 << 20;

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
    /// That of the thread which made it.
    cancellation: Cancellation,
    _lock: File,
}

#[derive(Default)]
struct Staged {
    /// Objects that are staged here or were proved to be in the store.
    known: HashSet<Digest>,
    inline: Vec<ObjectRow>,
    /// The memory that `inline` takes.
    inline_bytes: usize,
    files: Vec<StagedFile>,
}

/// An object that is written, but not yet synced or named.
struct StagedFile {
    row: ObjectRow,
    path: TempPath,
}

impl Store {
    /// Starts writing, after any collection that is under way.
    pub fn writer(&self) -> Result<Writer<'_>> {
        let lock = self.lock(&self.layout.lock(), Mode::Shared, "a collection to end")?;
        Ok(Writer {
            store: self,
            staged: Mutex::default(),
            snapshots: Snapshots::new(&self.database),
            cancellation: Cancellation::current(),
            _lock: lock,
        })
    }

    /// Writes one record that brings no new objects but its manifest. See [`Writer::commit`].
    pub fn commit(&self, draft: Draft) -> Result<Record> {
        let mut records = self.writer()?.commit(vec![draft])?;
        Ok(records.remove(0))
    }
}

impl Writer<'_> {
    /// Stores `bytes`. If the store's copy of them is damaged, this repairs it.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        self.put_hashed(digest, bytes)?;
        Ok(digest)
    }

    fn put_hashed(&self, digest: Digest, bytes: &[u8]) -> Result<()> {
        self.cancellation.check()?;
        if self.has_bytes(&digest, bytes)? {
            self.staged().known.insert(digest);
            return Ok(());
        }
        if bytes.len() > FRAME_BYTES {
            self.put_large(bytes)?;
            return Ok(());
        }
        self.store.report_progress(bytes.len() as u64);
        self.stage_frame(digest, bytes.len() as u64, frames::compress(bytes))
    }

    fn put_document(&self, document: &Document) -> Result<()> {
        let digest = document.digest();
        let stored = match &document.form {
            Form::Plain(bytes) => return self.put_hashed(digest, bytes),
            Form::Stored(stored) => stored,
        };
        self.cancellation.check()?;
        if self.has(&digest)? {
            return Ok(());
        }
        self.stage_as_file(digest, document.size_bytes(), stored)
    }

    /// Whether a sound copy of `bytes`, which hash to `digest`, is staged or stored.
    fn has_bytes(&self, digest: &Digest, bytes: &[u8]) -> Result<bool> {
        match self.snapshots.read(|sql| sql.object(digest))? {
            None => Ok(self.staged().known.contains(digest)),
            // Comparing with the bytes in hand proves a stored copy as surely as hashing it does, and
            // sooner.
            Some(Stored::Inline(stored)) => {
                Ok(frames::decompress(&stored).is_some_and(|kept| kept == bytes))
            }
            Some(Stored::File { .. }) => self.has(digest),
        }
    }

    /// Stores all that `input` yields, in bounded memory, and returns its digest and length.
    pub fn put_reader(&self, mut input: impl Read + Send) -> Result<(Digest, u64)> {
        // One byte more than a frame tells whether there is a second.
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
        if self.has_large_object_of_size(size_bytes)? {
            file.rewind()?;
            let (digest, size) = encode(self.cancellation.reader(file.take(size_bytes)), None)?;
            if self.has(&digest)? {
                return Ok((digest, size));
            }
        }
        file.rewind()?;
        self.put_reader(file.take(size_bytes))
    }

    fn has_large_object_of_size(&self, size_bytes: u64) -> Result<bool> {
        if size_bytes <= FRAME_BYTES as u64 {
            return Ok(false);
        }
        self.store
            .database
            .read(|sql| sql.has_file_of_size(size_bytes))
    }

    /// Makes the object `digest` local, if only a remote has it.
    #[doc(hidden)]
    pub fn keep(&self, digest: &Digest) -> Result<()> {
        if self.has(digest)? {
            return Ok(());
        }
        self.put_object(&Objects::open(self.store, digest)?)
    }
    /// Stores an object from a pack or a remote as it is, proving it on the way.
    pub(crate) fn put_object(&self, object: &Object) -> Result<()> {
        if object.size() <= FRAME_BYTES as u64 {
            let mut stored = Vec::new();
            object.copy_stored(&mut stored, &Error::Input)?;
            return self.stage_frame(object.digest(), object.size(), stored);
        }
        let staging = self.store.layout.staging();
        let mut file = self.staging_file()?;
        object.copy_stored(&mut file, &Error::io("write in", &staging))?;
        self.stage_file(object.digest(), object.size(), file)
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

    /// Stores an object of several frames. Its digest is known only once it has been written.
    fn put_large(&self, input: impl Read + Send) -> Result<(Digest, u64)> {
        let staging = self.store.layout.staging();
        let mut file = self.staging_file()?;
        let output = Output {
            writer: &mut EagerFile::new(file.as_file_mut()),
            write_error: &Error::io("write in", &staging),
            progress: &|bytes| self.store.report_progress(bytes),
        };
        let (digest, size) = encode(self.cancellation.reader(input), Some(output))?;
        if !self.has(&digest)? {
            self.stage_file(digest, size, file)?;
        }
        Ok((digest, size))
    }

    fn staging_file(&self) -> Result<NamedTempFile> {
        durable::stage_file(&self.store.layout.staging(), PRIVATE_FILE)
    }

    /// Stages an object whose stored form is in `file`.
    fn stage_file(&self, digest: Digest, size_bytes: u64, file: NamedTempFile) -> Result<()> {
        let metadata = file.as_file().metadata();
        let stored_bytes = metadata.map_err(Error::io("measure", file.path()))?.len();
        writeback::start_tail(file.as_file(), stored_bytes);

        let row = ObjectRow {
            digest,
            size_bytes,
            stored: Stored::File { stored_bytes },
        };
        let mut staged = self.staged();
        if staged.known.insert(digest) {
            let path = file.into_temp_path();
            staged.files.push(StagedFile { row, path });
        }
        Ok(())
    }

    fn stage_as_file(&self, digest: Digest, size_bytes: u64, stored: &[u8]) -> Result<()> {
        let mut file = self.staging_file()?;
        file.as_file_mut()
            .write_all(stored)
            .map_err(Error::io("write", file.path()))?;
        self.stage_file(digest, size_bytes, file)
    }

    /// Stages an object of one frame.
    fn stage_frame(&self, digest: Digest, size_bytes: u64, stored: Vec<u8>) -> Result<()> {
        if stored.len() > MAX_INLINE_BYTES {
            return self.stage_as_file(digest, size_bytes, &stored);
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
        if staged.inline_bytes <= STAGED_BYTES {
            return Ok(());
        }
        let rows = mem::take(&mut staged.inline);
        staged.inline_bytes = 0;
        drop(staged);

        let written = self.write_early(&rows);
        if written.is_err() {
            // They count as known, so a commit must still write them.
            self.staged().inline.extend(rows);
        }
        written
    }

    /// Writes small objects before the commit. Until then they are only garbage.
    fn write_early(&self, rows: &[ObjectRow]) -> Result<()> {
        reserve::require_room(&self.store.layout, rows)?;
        self.store.database.write(|sql| sql.put_objects(rows))?;
        tracing::debug!(
            objects = rows.len(),
            "wrote small objects ahead of the commit"
        );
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
            self.put_own_objects(draft)?;
        }
        self.finish(|sql, known| {
            let mut records = Vec::new();
            for draft in &drafts {
                require_objects(sql, &draft.held, known)?;
                records.push(insert(sql, &draft.record)?);
            }
            Ok(records)
        })
    }

    /// Stores the manifest of `draft` and its list of objects.
    fn put_own_objects(&self, draft: &Draft) -> Result<()> {
        let first = self
            .store
            .database
            .read(|sql| existing(sql, &draft.record))?;
        // An earlier try with another manifest stands, so nothing would name this one.
        if first.is_some_and(|first| first.manifest != draft.record.manifest) {
            return Ok(());
        }
        self.put_document(&draft.manifest)?;
        self.put(&draft.object_list())?;
        Ok(())
    }

    /// Makes the staged objects durable, and runs `write_records` in the transaction that lists them.
    ///
    /// `write_records` is given the objects that are known to be stored, and returns the records that
    /// stand.
    pub(crate) fn finish(
        self,
        write_records: impl FnOnce(&Sql, &HashSet<Digest>) -> Result<Vec<Record>>,
    ) -> Result<Vec<Record>> {
        self.cancellation.check()?;
        self.store.database.require_in_place()?;
        let start = Instant::now();
        let staged = mem::take(&mut *self.staged());
        // Their open transactions would keep the log from being reset after this commit.
        drop(self.snapshots);

        let file_rows = persist_files(&self.store.layout, staged.files)?;
        let files = file_rows.len();
        let mut rows = staged.inline;
        rows.extend(file_rows);
        reserve::require_room(&self.store.layout, &rows)?;
        let records = self.store.database.write(|sql| {
            sql.put_objects(&rows)?;
            write_records(sql, &staged.known)
        })?;
        reserve::keep(&self.store.layout);
        tracing::debug!(
            records = records.len(),
            objects = rows.len(),
            files,
            stored_bytes = rows.iter().map(|row| row.stored.bytes()).sum::<u64>(),
            elapsed = ?start.elapsed(),
            "committed"
        );
        Ok(records)
    }
}

/// Syncs `files`, gives them their names, syncs those, and returns the rows that will list them.
fn persist_files(layout: &Layout, files: Vec<StagedFile>) -> Result<Vec<ObjectRow>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let paths: Vec<&Path> = files.iter().map(|file| &*file.path).collect();
    durable::sync_files(&paths)?;

    let mut rows = Vec::with_capacity(files.len());
    for StagedFile { row, path } in files {
        let target = layout.object(&row.digest);
        path.persist(&target)
            .map_err(|failure| Error::io("create", &target)(failure.error))?;
        rows.push(row);
    }
    durable::sync_directory(&layout.objects())?;
    Ok(rows)
}

/// Fails unless each of `digests` is `known`, local or on a remote.
fn require_objects(sql: &Sql, digests: &[Digest], known: &HashSet<Digest>) -> Result<()> {
    for digest in digests {
        if !known.contains(digest) && !sql.is_local(digest)? && sql.locations(digest)?.is_empty() {
            return Err(Error::Missing(*digest));
        }
    }
    Ok(())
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
        if sql.record(key)?.is_none() {
            return Err(Error::NoRecord(key.clone()));
        }
    }
    sql.insert_record(record)?;
    Ok(record.clone())
}
