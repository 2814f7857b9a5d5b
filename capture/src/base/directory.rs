//! The place of a temporary copy.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use exhibit_cas::{Lease, Store, canonical};
use tempfile::TempDir;

use crate::Result;

/// The longest wait for another process that has the copy.
const LEASE_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// An empty folder, which goes when this does.
///
/// It has the checkout's own name, and the same path each time. Installers write that path into what
/// they install, and a copy that a killed process left is cleared by the next.
#[doc(hidden)]
pub struct CopyDirectory {
    path: PathBuf,
    _parent: TempDir,
    _lease: Lease,
}

impl CopyDirectory {
    pub fn new(store: &Store, checkout: &Path) -> Result<Self> {
        let owner =
            canonical::digest(&(store.path().to_string_lossy(), checkout.to_string_lossy()));
        let name = format!("exhibit-base-{}", owner.short());
        let lease = store.lease(&name, "another review of this checkout", LEASE_TIMEOUT)?;

        let temporary = std::env::temp_dir();
        let _ = fs::remove_dir_all(temporary.join(&name));
        // Making it fails if the name is taken, as it may be by another user. Any name will do then.
        let mut builder = tempfile::Builder::new();
        builder.prefix(&name);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let failed = exhibit_cas::Error::io("write in", &temporary);
        let parent = match builder.clone().rand_bytes(0).tempdir() {
            Ok(parent) => parent,
            Err(_) => builder.tempdir().map_err(failed)?,
        };

        let path = parent
            .path()
            .join(checkout.file_name().unwrap_or("base".as_ref()));
        fs::create_dir(&path).map_err(exhibit_cas::Error::io("write in", &temporary))?;
        Ok(Self {
            path,
            _parent: parent,
            _lease: lease,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
