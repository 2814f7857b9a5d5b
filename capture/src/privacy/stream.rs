//! Redacts bytes as they come.

use std::io::{self, Cursor, Read};

use super::redactor::{Found, Redactor};

pub(super) const CHUNK_BYTES: usize = 256 * 1024;

/// Only an endless run of colour codes makes it hold back so much, and that is let go.
const MAX_HELD_BYTES: usize = 1 << 20;

/// Holds back only what could be the start of a secret.
pub(crate) struct RedactingStream<'a> {
    redactor: &'a Redactor,
    pending: Vec<u8>,
    /// How much of `pending` lies under a placeholder that is already out.
    covered: usize,
}

impl<'a> RedactingStream<'a> {
    pub(crate) fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            pending: Vec::new(),
            covered: 0,
        }
    }

    /// Takes the next bytes, and gives what is safe to pass on.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.pending.extend(bytes);
        let scan = self.redactor.scan_start(&self.pending);
        let least = self.pending.len().saturating_sub(MAX_HELD_BYTES);
        self.release(&scan.found, scan.settled.max(least))
    }

    /// Gives what was held back, once no more bytes will come.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        let found = self.redactor.scan_whole(&self.pending);
        self.release(&found, self.pending.len())
    }

    /// Gives the first `end` pending bytes, with a placeholder for each secret that starts in them.
    fn release(&mut self, found: &[Found], end: usize) -> Vec<u8> {
        let mut clean = Vec::with_capacity(end);
        for secret in found.iter().filter(|secret| secret.span.start < end) {
            // Secrets that overlap share one placeholder, so no part of either stays.
            if secret.span.start >= self.covered {
                clean.extend(&self.pending[self.covered..secret.span.start]);
                clean.extend(self.redactor.count_replacement(secret));
            }
            self.covered = self.covered.max(secret.span.end);
        }
        clean.extend(&self.pending[self.covered.min(end)..end]);
        self.pending.drain(..end);
        self.covered = self.covered.saturating_sub(end);
        clean
    }
}

/// Reads its input without the secrets.
pub(crate) struct RedactingReader<'a, R> {
    input: R,
    stream: RedactingStream<'a>,
    chunk: Vec<u8>,
    /// What has been redacted, and how far it has been read.
    ready: Cursor<Vec<u8>>,
}

impl<'a, R: Read> RedactingReader<'a, R> {
    pub(crate) fn new(redactor: &'a Redactor, input: R) -> Self {
        Self {
            input,
            stream: RedactingStream::new(redactor),
            chunk: vec![0; CHUNK_BYTES],
            ready: Cursor::default(),
        }
    }

    /// The next redacted bytes. There are none only at the end of the input.
    fn next_clean(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let count = self.input.read(&mut self.chunk)?;
            if count == 0 {
                return Ok(self.stream.finish());
            }
            let clean = self.stream.push(&self.chunk[..count]);
            if !clean.is_empty() {
                return Ok(clean);
            }
        }
    }
}

impl<R: Read> Read for RedactingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            self.ready = Cursor::new(self.next_clean()?);
        }
        self.ready.read(buffer)
    }
}
