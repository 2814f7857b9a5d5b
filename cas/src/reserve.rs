//! Deleting writes to the database's log, so the store keeps some room back to free a full disk with.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::db::{ObjectRow, Stored};
use crate::layout::Layout;
use crate::{Error, Result};

/// Enough for the log's index, and for the pages that deleting one record touches.
const RESERVE_BYTES: u64 = 512 * 1024;

/// Sets the room aside, or as much of it as there is.
pub(crate) fn keep(layout: &Layout) {
    let path = layout.reserve();
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() == RESERVE_BYTES) {
        return;
    }
    // Zeros would take no room on a file system that compresses.
    let mut filling = blake3::Hasher::new().finalize_xof().take(RESERVE_BYTES);
    if let Err(error) = File::create(&path).and_then(|mut file| io::copy(&mut filling, &mut file)) {
        tracing::debug!(%error, "no room could be set aside");
    }
}

/// Gives the room up, and says whether there was any.
pub(crate) fn release(layout: &Layout) -> bool {
    fs::remove_file(layout.reserve()).is_ok()
}

/// Refuses `rows` that would fit in the log and not in the database too. Such a log cannot be emptied, and then
/// the reserve may be too little to delete them with.
pub(crate) fn require_room(layout: &Layout, rows: &[ObjectRow]) -> Result<()> {
    let inline = rows
        .iter()
        .filter(|row| matches!(row.stored, Stored::Inline(_)));
    let bytes: u64 = inline.map(|row| row.stored.bytes()).sum();
    let database = layout.database();
    // Pages have some slack, so twice the bytes are not quite enough.
    if bytes > RESERVE_BYTES && free_bytes(&database).is_some_and(|free| free < bytes * 5 / 2) {
        return Err(Error::DiskFull(database));
    }
    Ok(())
}

/// `None` where the file system does not say.
#[cfg(unix)]
fn free_bytes(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path).ok()?;
    (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> Option<u64> {
    None
}
