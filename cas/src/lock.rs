//! OS locks. The system drops them when their process dies, so none is ever stale.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::source::Identity;
use crate::{Digest, Error, Event, Result, Store};

/// The longest wait for the store's lock or its database.
pub(crate) const PATIENCE: Duration = Duration::from_secs(600);

/// A wait shorter than this is not worth a message.
const QUIET: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Shared,
    Exclusive,
}

/// Opens and locks `path`, saying that it waits for `holder` and giving up after `patience`.
pub(crate) fn acquire(
    path: &Path,
    mode: Mode,
    holder: &str,
    patience: Duration,
    notify: &dyn Fn(Event),
) -> Result<File> {
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path);
    let file = file.map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => Error::ReadOnly(path.parent().unwrap_or(path).into()),
        _ => Error::io("open", path)(error),
    })?;
    let (start, mut announced) = (Instant::now(), false);
    loop {
        let attempt = match mode {
            Mode::Shared => file.try_lock_shared(),
            Mode::Exclusive => file.try_lock(),
        };
        match attempt {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", path)(error)),
            Err(TryLockError::WouldBlock) if start.elapsed() >= patience => {
                return Err(Error::Busy(holder.into()));
            }
            Err(TryLockError::WouldBlock) => {}
        }
        if !announced && start.elapsed() > QUIET {
            announced = true;
            notify(Event::Waiting(holder));
        }
        std::thread::sleep(Duration::from_millis(if announced { 20 } else { 2 }));
    }
}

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
        let path = self.lease_path(name);
        loop {
            let file = acquire(&path, Mode::Exclusive, holder, patience, &*self.observer)?;
            let identity = |metadata: io::Result<fs::Metadata>| {
                metadata.ok().map(|metadata| Identity::of(&metadata))
            };
            if identity(file.metadata()) == identity(fs::metadata(&path)) {
                return Ok(Lease { path, _file: file });
            }
        }
    }

    /// Whether any process holds the lease `name`.
    pub fn is_leased(&self, name: &str) -> bool {
        File::open(self.lease_path(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn lease_path(&self, name: &str) -> PathBuf {
        self.layout.leases().join(Digest::of(name.as_bytes()).hex())
    }
}
