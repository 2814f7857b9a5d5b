//! Where stored bytes lie. Nothing read through this module has been proved yet.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
#[cfg(unix)]
use std::os::unix::fs::{FileExt, MetadataExt};
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::{Digest, Error, Result};

/// Where one object's stored form lies, in a file that holds many.
#[derive(Clone)]
pub(crate) struct ObjectSpan {
    pub digest: Digest,
    pub span: Range<u64>,
}

/// Stored bytes that can be read by range.
pub(crate) trait Source: Send + Sync {
    fn len(&self) -> u64;

    /// Reads `range`, or as much of it as is there: proofs, not lengths, decide what is whole.
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>>;
}

impl Source for Vec<u8> {
    fn len(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let bytes = self.get(range.start as usize..range.end as usize);
        Ok(bytes.unwrap_or_default().to_vec())
    }
}

/// A stretch of an open file.
pub(crate) struct FileSource {
    pub file: Arc<File>,
    pub path: PathBuf,
    pub span: Range<u64>,
}

impl FileSource {
    /// All of `file`, which is `len` bytes long.
    pub(crate) fn whole(file: File, path: PathBuf, len: u64) -> Self {
        Self {
            file: Arc::new(file),
            path,
            span: 0..len,
        }
    }
}

impl Source for FileSource {
    fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            let offset = self.span.start + range.start + filled as u64;
            match read_at(&self.file, &mut bytes[filled..], offset) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::io("read", &self.path)(error)),
            }
        }
        bytes.truncate(filled);
        Ok(bytes)
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

/// What tells a file from its replacement, or from itself after a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    pub len: u64,
    modified: Option<SystemTime>,
    // Only Unix has the rest. Elsewhere they are zero.
    device: u64,
    inode: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

impl Identity {
    #[cfg(unix)]
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            device: metadata.dev(),
            inode: metadata.ino(),
            changed_seconds: metadata.ctime(),
            changed_nanoseconds: metadata.ctime_nsec(),
        }
    }

    #[cfg(not(unix))]
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            ..Self::default()
        }
    }

    /// The identity of `file`, which was opened at `path`.
    pub(crate) fn of_file(file: &File, path: &Path) -> Result<Self> {
        let metadata = file.metadata().map_err(Error::io("open", path))?;
        Ok(Self::of(&metadata))
    }

    /// Whether both are of one file, whatever was written to it in between.
    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self.device == other.device && self.inode == other.inode
    }

    /// Leaves out the change time, which moves whenever the cache marks a file as used.
    pub(crate) fn ignoring_touches(self) -> Self {
        Self {
            changed_seconds: 0,
            changed_nanoseconds: 0,
            ..self
        }
    }
}
