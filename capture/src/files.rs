//! Copying that keeps a link a link.

use std::path::Path;
use std::{fs, io};

/// Copies a file or a link, unless there is one at `to`.
pub(crate) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    match from.read_link() {
        Ok(target) => link(&target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}

#[cfg(unix)]
pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
pub(crate) fn link(_target: &Path, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
