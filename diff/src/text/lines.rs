//! Looks ahead in a stream, by lines.

use std::io::{self, BufRead};

/// A window holds no more than this, and a longer line is compared in pieces of this size.
const WINDOW_BYTES: usize = 32 << 20;

/// The most that is copied from the reader at once, since a slice offers all of itself.
const READ_BYTES: usize = 256 << 10;

/// A window is searched for line endings so much at a time.
const SCAN_BYTES: usize = 64 << 10;

/// How many lines [`Lines::read_to`] holds at once.
const BATCH_LINES: u64 = 4096;

pub(super) struct Lines<R> {
    reader: R,
    buffer: Vec<u8>,
    /// How much of the buffer is behind.
    start: usize,
    /// How many lines are behind.
    pub line: u64,
}

/// The lines that come next, with their endings.
pub(super) struct Window<'a> {
    pub lines: Vec<&'a [u8]>,
    /// How many lines come before them.
    pub first_line: u64,
    /// Whether they are all that is left.
    pub is_last: bool,
}

/// A stretch of whole lines.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub bytes: usize,
    pub lines: usize,
}

impl Extent {
    pub(super) fn of(lines: &[&[u8]]) -> Self {
        Self {
            bytes: lines.iter().map(|line| line.len()).sum(),
            lines: lines.len(),
        }
    }
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: Vec::new(),
            start: 0,
            line: 0,
        }
    }

    /// The next `bytes`, or fewer at the end.
    pub(super) fn peek(&mut self, bytes: usize) -> io::Result<&[u8]> {
        while self.buffer.len() - self.start < bytes {
            let more = self.reader.fill_buf()?;
            if more.is_empty() {
                break;
            }
            self.buffer.drain(..self.start);
            self.start = 0;
            let count = more.len().min(READ_BYTES);
            self.buffer.extend_from_slice(&more[..count]);
            self.reader.consume(count);
        }
        let ahead = &self.buffer[self.start..];
        Ok(&ahead[..ahead.len().min(bytes)])
    }

    pub(super) fn advance(&mut self, extent: Extent) {
        self.start += extent.bytes;
        self.line += extent.lines as u64;
    }

    /// Up to `count` lines.
    pub(super) fn window(&mut self, count: usize) -> io::Result<Window<'_>> {
        let mut ends = Vec::new();
        let mut scanned = 0;
        let mut is_last = false;
        while !is_last && ends.len() < count && scanned < WINDOW_BYTES {
            let wanted = (scanned + SCAN_BYTES).min(WINDOW_BYTES);
            let ahead = self.peek(wanted)?;
            let line_feeds = memchr::memchr_iter(b'\n', &ahead[scanned..]);
            ends.extend(
                line_feeds
                    .take(count - ends.len())
                    .map(|at| scanned + at + 1),
            );
            scanned = ahead.len();
            is_last = ends.len() < count && scanned < wanted;
        }

        let ahead = &self.buffer[self.start..];
        let mut lines = Vec::with_capacity(ends.len() + 1);
        let mut start = 0;
        for end in ends {
            lines.push(&ahead[start..end]);
            start = end;
        }
        // What has no ending is a line too, if it ends the text or fills the whole window.
        if start < scanned && (is_last || lines.is_empty()) {
            lines.push(&ahead[start..scanned]);
        }
        Ok(Window {
            lines,
            first_line: self.line,
            is_last,
        })
    }

    /// Passes over the lines up to `end`, or up to the last.
    pub(super) fn skip_to(&mut self, end: u64) -> io::Result<()> {
        self.read_to(end, |_| Ok(()))
    }

    /// Shows `each` the lines up to `end`, or up to the last.
    pub(super) fn read_to(
        &mut self,
        end: u64,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        while self.line < end {
            let count = (end - self.line).min(BATCH_LINES);
            let lines = self.window(count as usize)?.lines;
            if lines.is_empty() {
                break;
            }
            for line in &lines {
                each(line)?;
            }
            let read = Extent::of(&lines);
            self.advance(read);
        }
        Ok(())
    }
}
