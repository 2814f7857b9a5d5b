//! Leases: named locks that callers take on their own work.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::lock::{self, Mode};
use crate::source::Identity;
use crate::{Result, Store};

/// Shows other processes that this one is at work on something, until it is dropped or killed.
#[derive(Debug)]
pub struct Lease {
    path: PathBuf,
    _file: File,
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Unlinked while still locked, so a waiter finds that it locked a dead file. An unlocked file
        // that stays behind means the same as none.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Store {
    /// Takes the lease `name`, waiting at most `patience` for its `holder`, as messages call it.
    pub fn lease(&self, name: &str, holder: &str, patience: Duration) -> Result<Lease> {
        let path = self.layout.lease(name);
        let notify = &*self.options.observer;
        loop {
            let file = lock::acquire(&path, Mode::Exclusive, holder, patience, notify)?;
            // The last holder unlinks its file, and a lock on that one keeps nobody out.
            if is_still_at(&file, &path) {
                return Ok(Lease { path, _file: file });
            }
        }
    }

    /// Whether any process holds the lease `name`.
    pub fn is_leased(&self, name: &str) -> bool {
        let Ok(file) = File::open(self.layout.lease(name)) else {
            return false;
        };
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }
}

fn is_still_at(file: &File, path: &Path) -> bool {
    let opened = file.metadata().ok();
    let named = fs::metadata(path).ok();
    opened.as_ref().map(Identity::of) == named.as_ref().map(Identity::of)
}
