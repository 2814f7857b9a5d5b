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

use crate::lock::{self, Mode};
use crate::{Digest, Error, Object, Result, Store, durable};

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

struct Entry {
    used: SystemTime,
    path: PathBuf,
    bytes: u64,
    is_copy: bool,
}

impl Store {
    /// Returns the path of a private, verified copy of an object, whose name ends in `extension`.
    ///
    /// A copy that was edited is replaced. It stays until later copies push it out of the cache.
    pub fn copy(&self, object: &Object, extension: &str) -> Result<PathBuf> {
        let digest = object.digest();
        let extension: String = extension
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(8)
            .collect();
        let path = self
            .layout
            .copies()
            .join(digest.hex())
            .with_extension(extension);
        let sound = open_cached(&path)
            .filter(|file| Digest::of_reader(file).is_ok_and(|actual| actual == digest));
        if sound.is_some() {
            self.admit_to_cache(Vec::new(), Some(&path))?;
        } else {
            let mut file = durable::stage_file(&self.layout.copies(), 0o600)?;
            io::copy(&mut object.reader(), &mut file).map_err(Error::io("write", &path))?;
            let (_reading, staged) = file.into_parts();
            self.admit_to_cache(vec![(staged, path.clone())], Some(&path))?;
        }
        Ok(path)
    }

    pub(crate) fn cache_usage(&self) -> CacheUsage {
        let entries = self.cache_entries();
        CacheUsage {
            bytes: entries.iter().map(|entry| entry.bytes).sum(),
            limit_bytes: self.options.cache_bytes,
            files: entries.iter().filter(|entry| entry.is_copy).count() as u64,
            limit_files: self.options.cache_files,
        }
    }

    /// Gives staged files their names, then evicts down to the budget. `spared` is never evicted.
    pub(crate) fn admit_to_cache(
        &self,
        files: Vec<(TempPath, PathBuf)>,
        spared: Option<&Path>,
    ) -> Result<()> {
        let _lock = lock::acquire(
            &self.layout.cache_lock(),
            Mode::Exclusive,
            "the cache",
            lock::PATIENCE,
            &*self.observer,
        )?;
        for (staged, path) in files {
            if path
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_dir())
            {
                fs::remove_dir_all(&path).map_err(Error::io("replace", &path))?;
            }
            staged
                .persist(&path)
                .map_err(|failure| Error::io("create", &path)(failure.error))?;
            open_cached(&path);
        }
        let mut entries = self.cache_entries();
        entries.sort_by_key(|entry| entry.used);
        let mut bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
        let mut copies = entries.iter().filter(|entry| entry.is_copy).count() as u64;
        for entry in entries
            .iter()
            .filter(|entry| Some(entry.path.as_path()) != spared)
        {
            let over = bytes > self.options.cache_bytes
                || (entry.is_copy && copies > self.options.cache_files);
            if over && evict(&entry.path) {
                bytes -= entry.bytes;
                copies -= u64::from(entry.is_copy);
            }
        }
        Ok(())
    }

    /// Drops the cached files of objects that no record holds any more.
    pub(crate) fn clear_cache_except(&self, keep: impl Fn(&Digest) -> bool) {
        for entry in self.cache_entries() {
            if !digest_named_by(&entry.path).is_some_and(|digest| keep(&digest)) {
                evict(&entry.path);
            }
        }
        durable::remove_abandoned(&self.layout.copies());
        durable::remove_abandoned(&self.layout.fetched());
    }

    fn cache_entries(&self) -> Vec<Entry> {
        let list = |directory: PathBuf, is_copy| {
            regular_files(&directory)
                .filter(|(path, _)| digest_named_by(path).is_some())
                .map(move |(path, metadata)| Entry {
                    used: metadata.accessed().unwrap_or(SystemTime::UNIX_EPOCH),
                    path,
                    bytes: metadata.len(),
                    is_copy,
                })
        };
        list(self.layout.copies(), true)
            .chain(list(self.layout.fetched(), false))
            .collect()
    }
}

/// The files directly in `directory`, following no symlink, not even `directory` itself.
pub(crate) fn regular_files(
    directory: &Path,
) -> impl Iterator<Item = (PathBuf, fs::Metadata)> + use<> {
    let real = directory
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir());
    let entries = fs::read_dir(directory)
        .ok()
        .filter(|_| real)
        .into_iter()
        .flatten()
        .flatten();
    entries.filter_map(|entry| {
        Some((
            entry.path(),
            entry.metadata().ok().filter(fs::Metadata::is_file)?,
        ))
    })
}

pub(crate) fn digest_named_by(path: &Path) -> Option<Digest> {
    path.file_stem()?.to_str()?.parse().ok()
}

/// Opens a cached file, and marks it as used and as being read.
pub(crate) fn open_cached(path: &Path) -> Option<File> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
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

fn evict(path: &Path) -> bool {
    let being_read = File::open(path).is_ok_and(|file| file.try_lock().is_err());
    !being_read && fs::remove_file(path).is_ok()
}
