//! OS locks. The system drops them when their process dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::{Cancellation, Error, Event, Result};

/// The longest wait for the store's lock or its database.
pub(crate) const PATIENCE: Duration = Duration::from_secs(600);

/// A wait shorter than this is not worth a message.
const QUIET: Duration = Duration::from_millis(500);

/// The pause between attempts: short at first, and longer once the wait has been announced.
const SHORT_PAUSE: Duration = Duration::from_millis(2);
const LONG_PAUSE: Duration = Duration::from_millis(20);

/// Pauses after SQLite has found the database locked so many `times`, and says whether it should try again.
pub(crate) fn wait_for_database(times: i32) -> bool {
    let short_pauses = QUIET.div_duration_f32(SHORT_PAUSE) as i32;
    let long_pauses = PATIENCE.div_duration_f32(LONG_PAUSE) as i32;
    if times > short_pauses + long_pauses || Cancellation::current().check().is_err() {
        return false;
    }
    thread::sleep(if times < short_pauses {
        SHORT_PAUSE
    } else {
        LONG_PAUSE
    });
    true
}

#[derive(Clone, Copy, Debug)]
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
    let file = open(path)?;
    if try_lock(&file, path, mode)? {
        return Ok(file);
    }

    let start = Instant::now();
    let mut announced = false;
    while start.elapsed() < patience {
        Cancellation::current().check()?;
        if !announced && start.elapsed() > QUIET {
            announced = true;
            notify(Event::Waiting(holder));
        }
        thread::sleep(if announced { LONG_PAUSE } else { SHORT_PAUSE });
        if try_lock(&file, path, mode)? {
            tracing::debug!(?path, ?mode, waited = ?start.elapsed(), "took a lock after waiting");
            return Ok(file);
        }
    }
    tracing::debug!(?path, ?mode, waited = ?start.elapsed(), "gave up on a lock");
    Err(Error::Busy(holder.into()))
}

fn open(path: &Path) -> Result<File> {
    let opened = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path);
    opened.map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => Error::ReadOnly(path.parent().unwrap_or(path).into()),
        _ => Error::io("open", path)(error),
    })
}

/// Takes the lock if it is free, and says whether it was.
fn try_lock(file: &File, path: &Path, mode: Mode) -> Result<bool> {
    let attempt = match mode {
        Mode::Shared => file.try_lock_shared(),
        Mode::Exclusive => file.try_lock(),
    };
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
    }
}
