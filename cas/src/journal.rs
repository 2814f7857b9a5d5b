//! Journals: files that grow while a record's work goes on, and are still there if that is killed.

use std::fs::{self, File};
use std::path::PathBuf;

use crate::{Digest, Error, RecordKey, Result, Store, canonical};

/// What the names of the journals of `owner` start with.
pub(crate) fn stem(owner: &RecordKey) -> Digest {
    canonical::digest(owner)
}

#[doc(hidden)]
impl Store {
    /// Starts the journal `name` of the record `owner` afresh. It is collected with its owner at the latest.
    pub fn start_journal(&self, owner: &RecordKey, name: &str) -> Result<File> {
        self.remove_journal(owner, name);
        let path = self.journal_path(owner, name);
        File::create_new(&path).map_err(Error::io("write", &path))
    }

    pub fn open_journal(&self, owner: &RecordKey, name: &str) -> Option<File> {
        File::open(self.journal_path(owner, name)).ok()
    }

    pub fn remove_journal(&self, owner: &RecordKey, name: &str) {
        let _ = fs::remove_file(self.journal_path(owner, name));
    }

    fn journal_path(&self, owner: &RecordKey, name: &str) -> PathBuf {
        self.layout
            .journals()
            .join(stem(owner).hex())
            .with_extension(name)
    }
}
