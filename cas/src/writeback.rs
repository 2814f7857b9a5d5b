//! Having the system start to write a file to the disk, so that a later sync finds less to do.
//!
//! These are only hints, and promise nothing.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

/// How much may wait in memory before it is sent on its way.
const STEP_BYTES: u64 = 4 << 20;

/// A long file that goes to the disk while the rest of it is still being made.
pub(crate) struct EagerFile<'a> {
    file: &'a mut File,
    written_bytes: u64,
    /// How much of it is on its way.
    started_bytes: u64,
}

impl<'a> EagerFile<'a> {
    pub(crate) fn new(file: &'a mut File) -> Self {
        Self {
            file,
            written_bytes: 0,
            started_bytes: 0,
        }
    }
}

impl Write for EagerFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.written_bytes += count as u64;
        if self.written_bytes - self.started_bytes > STEP_BYTES {
            start(self.file, self.started_bytes..self.written_bytes);
            self.started_bytes = self.written_bytes;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts on the end of a finished file of `len` bytes: as much as an [`EagerFile`] can leave waiting.
pub(crate) fn start_tail(file: &File, len: u64) {
    start(file, len.saturating_sub(STEP_BYTES)..len);
}

#[cfg(target_os = "linux")]
fn start(file: &File, range: Range<u64>) {
    // Told that pages are not needed, Linux starts writing the dirty ones.
    let len = (range.end - range.start).try_into().ok();
    let _ = rustix::fs::fadvise(file, range.start, len, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start(_file: &File, _range: Range<u64>) {}
