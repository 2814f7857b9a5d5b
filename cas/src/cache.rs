//! The cache: copies handed out, and objects fetched from a remote.
//!
//! The files are the whole state, so a crash cannot leave an index wrong, and none needs to be
//! durable, since each is proved before it is used. A file's access time says when it was last used,
//! and a shared lock on it that it is being read.

use std::fs::{self, File, FileTimes};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempPath;

use crate::durable::{self, PRIVATE_FILE};
use crate::layout::regular_files;
use crate::lock::Mode;
use crate::{Digest, Error, Object, Result, Store};

const MAX_EXTENSION_CHARS: usize = 8;

/// How much of its budget the cache has used.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CacheUsage {
    /// Copies and fetched objects together.
    pub bytes: u64,
    /// The budget for them.
    pub limit_bytes: u64,
    /// Copies.
    pub files: u64,
    /// The budget for copies.
    pub limit_files: u64,
}

/// A finished file on its way into the cache.
pub(crate) struct Incoming {
    pub staged: TempPath,
    pub target: PathBuf,
}

/// A file in the cache.
struct Entry {
    kind: Kind,
    digest: Digest,
    path: PathBuf,
    bytes: u64,
    last_used: SystemTime,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// An original that was handed out. These have a budget by count as well.
    Copy,
    /// The stored form of a remote object.
    Fetched,
}

impl Store {
    /// Returns the path of a private, verified copy of an object, whose name ends in `extension`.
    ///
    /// A copy that was edited is replaced. It stays until later copies push it out of the cache.
    pub fn copy(&self, object: &Object, extension: &str) -> Result<PathBuf> {
        let path = self.copy_path(&object.digest(), extension);
        // Either file stays open, and so locked as being read, until the cache is within its budget.
        if let Some(_reading) = open_sound_copy(&path, object.digest()) {
            self.admit_to_cache(Vec::new(), Some(&path))?;
            return Ok(path);
        }
        let mut file = durable::stage_file(&self.layout.copies(), PRIVATE_FILE)?;
        io::copy(&mut object.reader(), &mut file).map_err(Error::io("write", &path))?;
        let (_reading, staged) = file.into_parts();
        let incoming = Incoming {
            staged,
            target: path.clone(),
        };
        self.admit_to_cache(vec![incoming], Some(&path))?;
        Ok(path)
    }

    fn copy_path(&self, digest: &Digest, extension: &str) -> PathBuf {
        let safe_extension: String = extension
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(MAX_EXTENSION_CHARS)
            .collect();
        self.layout
            .copies()
            .join(digest.hex())
            .with_extension(safe_extension)
    }

    pub(crate) fn cache_usage(&self) -> CacheUsage {
        self.usage_of(&self.cache_entries())
    }

    fn usage_of(&self, entries: &[Entry]) -> CacheUsage {
        let copies = entries.iter().filter(|entry| entry.kind == Kind::Copy);
        CacheUsage {
            bytes: entries.iter().map(|entry| entry.bytes).sum(),
            limit_bytes: self.options.cache_bytes,
            files: copies.count() as u64,
            limit_files: self.options.cache_files,
        }
    }

    /// Gives staged files their names, then evicts down to the budget. `spared` is never evicted.
    pub(crate) fn admit_to_cache(&self, files: Vec<Incoming>, spared: Option<&Path>) -> Result<()> {
        let _lock = self.lock(&self.layout.cache_lock(), Mode::Exclusive, "the cache")?;
        for file in files {
            file.persist()?;
        }
        self.evict_to_budget(spared);
        Ok(())
    }

    /// Evicts what was used longest ago.
    fn evict_to_budget(&self, spared: Option<&Path>) {
        let mut entries = self.cache_entries();
        entries.sort_by_key(|entry| entry.last_used);
        let mut usage = self.usage_of(&entries);
        for entry in &entries {
            if spared == Some(entry.path.as_path()) {
                continue;
            }
            let is_copy = entry.kind == Kind::Copy;
            let is_over_budget =
                usage.bytes > usage.limit_bytes || (is_copy && usage.files > usage.limit_files);
            if is_over_budget && evict(&entry.path) {
                usage.bytes -= entry.bytes;
                if is_copy {
                    usage.files -= 1;
                }
            }
        }
    }

    /// Drops the cached files of objects that no record holds any more.
    pub(crate) fn clear_cache_except(&self, keep: impl Fn(&Digest) -> bool) {
        for entry in self.cache_entries() {
            if !keep(&entry.digest) {
                evict(&entry.path);
            }
        }
        durable::remove_abandoned(&self.layout.copies());
        durable::remove_abandoned(&self.layout.fetched());
    }

    fn cache_entries(&self) -> Vec<Entry> {
        let copies = entries_in(&self.layout.copies(), Kind::Copy);
        let fetched = entries_in(&self.layout.fetched(), Kind::Fetched);
        copies.chain(fetched).collect()
    }
}

impl Incoming {
    /// Gives the file its name, in place of whatever has it.
    fn persist(self) -> Result<()> {
        let Self { staged, target } = self;
        // A rename replaces anything but a directory.
        if target
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
        {
            fs::remove_dir_all(&target).map_err(Error::io("replace", &target))?;
        }
        staged
            .persist(&target)
            .map_err(|failure| Error::io("create", &target)(failure.error))?;
        // Opened only to mark it as used.
        open_cached(&target);
        Ok(())
    }
}

/// The files in `directory` that are named for an object.
fn entries_in(directory: &Path, kind: Kind) -> impl Iterator<Item = Entry> + use<> {
    regular_files(directory).filter_map(move |file| {
        Some(Entry {
            kind,
            digest: file.digest?,
            path: file.path,
            bytes: file.metadata.len(),
            last_used: file.metadata.accessed().unwrap_or(SystemTime::UNIX_EPOCH),
        })
    })
}

/// Opens the copy at `path`, if it is there and still hashes to `digest`.
fn open_sound_copy(path: &Path, digest: Digest) -> Option<File> {
    let file = open_cached(path)?;
    if Digest::of_reader(&file).ok()? != digest {
        return None;
    }
    Some(file)
}

/// Opens a cached file, and marks it as used and as being read.
pub(crate) fn open_cached(path: &Path) -> Option<File> {
    if !path.symlink_metadata().ok()?.is_file() {
        return None;
    }
    // Windows sets times only through a handle that can write.
    let file = File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path)
        .ok()?;
    file.try_lock_shared().ok()?;
    // At worst it is evicted sooner than it deserves.
    let _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
    Some(file)
}

/// Removes a file unless it is being read, and says whether it did.
fn evict(path: &Path) -> bool {
    let being_read = File::open(path).is_ok_and(|file| file.try_lock().is_err());
    !being_read && fs::remove_file(path).is_ok()
}
