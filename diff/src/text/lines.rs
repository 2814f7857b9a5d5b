//! Looks ahead in a stream, by lines.

use std::io::{self, BufRead};

/// A window holds no more than this, and a longer line is compared in pieces of this size.
const WINDOW_BYTES: usize = 32 << 20;

pub(super) struct Lines<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    /// How many lines are behind.
    pub line: u64,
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
            let count = more.len().min(1 << 18);
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.buffer.extend(&more[..count]);
            self.reader.consume(count);
        }
        Ok(&self.buffer[self.start..self.buffer.len().min(self.start + bytes)])
    }

    pub(super) fn advance(&mut self, bytes: usize, lines: usize) {
        self.start += bytes;
        self.line += lines as u64;
    }

    /// Up to `count` lines with their endings, and whether they are all that is left.
    pub(super) fn window(&mut self, count: usize) -> io::Result<(Vec<&[u8]>, bool)> {
        let (mut ends, mut scanned) = (Vec::new(), 0);
        let is_all = loop {
            let wanted = (scanned + (1 << 16)).min(WINDOW_BYTES);
            let ahead = self.peek(wanted)?;
            ends.extend(
                memchr::memchr_iter(b'\n', &ahead[scanned..])
                    .map(|at| scanned + at + 1)
                    .take(count - ends.len()),
            );
            scanned = ahead.len();
            let is_all = ends.len() < count && scanned < wanted;
            if (is_all || ends.is_empty() && scanned == WINDOW_BYTES)
                && scanned > ends.last().copied().unwrap_or(0)
            {
                ends.push(scanned);
            }
            if is_all || ends.len() == count || scanned == WINDOW_BYTES {
                break is_all;
            }
        };
        let ahead = &self.buffer[self.start..];
        Ok((
            [0].iter()
                .chain(&ends)
                .zip(&ends)
                .map(|(start, end)| &ahead[*start..*end])
                .collect(),
            is_all,
        ))
    }

    /// Shows `each` the lines up to `end`, or up to the last.
    pub(super) fn read_to(
        &mut self,
        end: u64,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        while self.line < end {
            let count = (end - self.line).min(4096) as usize;
            let (lines, _) = self.window(count)?;
            if lines.is_empty() {
                break;
            }
            lines.iter().try_for_each(|line| each(line))?;
            let (bytes, count) = (lines.iter().map(|line| line.len()).sum(), lines.len());
            self.advance(bytes, count);
        }
        Ok(())
    }
}
