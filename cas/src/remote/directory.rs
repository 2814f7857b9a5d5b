//! Writes to a remote that is a directory.
//!
//! Files are staged in one folder, under a lock, so each push clears what killed ones left.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use tempfile::NamedTempFile;

use super::failure;
use crate::durable::{self, ORDINARY_DIRECTORY, ORDINARY_FILE};
use crate::lock::{self, Mode};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 256 * 1024;

/// What to do if a file of that name exists.
#[derive(Clone, Copy)]
pub(super) enum IfExists {
    Replace,
    Keep,
}

#[derive(Clone)]
pub(super) struct Directory {
    pub root: PathBuf,
}

impl Directory {
    pub(super) fn prepare(&self) -> Result<()> {
        durable::create_directories(&self.root, ORDINARY_DIRECTORY)?;
        durable::remove_abandoned(&self.staging());
        Ok(())
    }

    /// Gives `key` what `write` writes, durably and whole or not at all. Returns whether it did.
    pub(super) fn put(
        &self,
        key: &Key,
        if_exists: IfExists,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<bool> {
        let target = self.path_of(key)?;
        let staged = self.stage().map_err(|error| self.explain(error))?;
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, staged);
        match write(&mut output) {
            // Objects are read with errors of their own, so this one is the output's.
            Err(Error::Input(cause)) => {
                return Err(self.explain(Error::io("write", &target)(cause)));
            }
            result => result?,
        }
        persist(output, &target, if_exists).map_err(|error| self.explain(error))
    }

    /// Makes `key` look newly written, and says whether it could. Only a file's owner can.
    pub(super) fn touch(&self, key: &Key) -> bool {
        let Ok(path) = self.path_of(key) else {
            return false;
        };
        let file = File::options().write(true).open(path);
        file.and_then(|file| file.set_modified(SystemTime::now()))
            .is_ok()
    }

    /// Takes the lock of those who read a file and then replace it.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.root.join("v1").join("index.lock");
        let taken = lock::acquire(
            &path,
            Mode::Exclusive,
            "another push",
            lock::PATIENCE,
            &|_| {},
        );
        taken.map_err(|error| self.explain(error))
    }
    fn staging(&self) -> PathBuf {
        self.root.join("v1").join("tmp")
    }

    fn stage(&self) -> Result<NamedTempFile> {
        durable::create_directories(&self.staging(), ORDINARY_DIRECTORY)?;
        durable::stage_file(&self.staging(), ORDINARY_FILE)
    }

    fn path_of(&self, key: &Key) -> Result<PathBuf> {
        let path = LocalFileSystem::new().path_to_filesystem(key);
        path.map_err(|error| failure::explain(&self.root.to_string_lossy(), &error))
    }

    fn explain(&self, error: Error) -> Error {
        match error {
            Error::Io { cause, .. } => failure::explain_io(&self.root.to_string_lossy(), &cause),
            other => other,
        }
    }
}

fn persist(output: BufWriter<NamedTempFile>, target: &Path, if_exists: IfExists) -> Result<bool> {
    let failed = Error::io("write", target);
    let staged = output
        .into_inner()
        .map_err(|failure| failed(failure.into_error()))?;
    staged.as_file().sync_all().map_err(&failed)?;

    let folder = target.parent().unwrap_or(target);
    durable::create_directories(folder, ORDINARY_DIRECTORY)?;
    let renamed = match if_exists {
        IfExists::Replace => staged.persist(target),
        IfExists::Keep => staged.persist_noclobber(target),
    };
    match renamed {
        Ok(_) => durable::sync_directory(folder)?,
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        Err(failure) => return Err(failed(failure.error)),
    }
    Ok(true)
}
