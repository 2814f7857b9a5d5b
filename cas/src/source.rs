//! Where stored bytes lie. Nothing read through this module has been proved yet.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Error, Result};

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
        Ok(self
            .get(range.start as usize..range.end as usize)
            .unwrap_or_default()
            .to_vec())
    }
}

/// A stretch of an open file.
pub(crate) struct FileSource {
    pub file: Arc<File>,
    pub path: PathBuf,
    pub span: Range<u64>,
}

impl Source for FileSource {
    fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            match read_at(
                &self.file,
                &mut bytes[filled..],
                self.span.start + range.start + filled as u64,
            ) {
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
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset)
}

/// What tells a file from its replacement, or from itself after a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    pub len: u64,
    modified: Option<std::time::SystemTime>,
    inode: (u64, u64),
    changed: (i64, i64),
}

impl Identity {
    pub(crate) fn of(metadata: &std::fs::Metadata) -> Self {
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            (
                (metadata.dev(), metadata.ino()),
                (metadata.ctime(), metadata.ctime_nsec()),
            )
        };
        #[cfg(not(unix))]
        let (inode, changed) = Default::default();
        Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            inode,
            changed,
        }
    }

    /// Leaves out the change time, which moves whenever the cache marks a file as used.
    pub(crate) fn ignoring_touches(self) -> Self {
        Self {
            changed: (0, 0),
            ..self
        }
    }
}
