//! Where offsets and lines fall in a text. An index is built from proved bytes, and never stored.

use exhibit_cas::Object;

use super::encoding::{Encoding, Pieces, units};
use crate::Result;

/// A page decodes at most this much before its own start.
pub(super) const STRIDE_BYTES: usize = 8 * 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Checkpoint {
    pub byte: u64,
    pub unit: u64,
    /// The line that it is in, counting from 1.
    pub line: u64,
}

#[derive(Debug)]
pub(crate) struct TextIndex {
    pub(super) encoding: Encoding,
    /// The start, a point about every stride, and the end.
    checkpoints: Vec<Checkpoint>,
}

impl TextIndex {
    pub(super) fn build(object: &Object) -> Result<Self> {
        let mut pieces = Pieces::new(object)?;
        let encoding = pieces.encoding;
        let mut at = Checkpoint {
            byte: encoding.start() as u64,
            unit: 0,
            line: 1,
        };
        let mut checkpoints = vec![at];
        while let piece @ [_, ..] = pieces.next(STRIDE_BYTES)? {
            let text = encoding.to_utf8(piece);
            at = Checkpoint {
                byte: at.byte + piece.len() as u64,
                unit: at.unit + units(&text),
                line: at.line + memchr::memchr_iter(b'\n', &text).count() as u64,
            };
            checkpoints.push(at);
        }
        Ok(Self {
            encoding,
            checkpoints,
        })
    }

    pub(super) fn end(&self) -> Checkpoint {
        self.checkpoints[self.checkpoints.len() - 1]
    }

    /// The last checkpoint that `is_before` some place, or else the start.
    pub(super) fn last(&self, is_before: impl Fn(&Checkpoint) -> bool) -> Checkpoint {
        self.checkpoints[self
            .checkpoints
            .partition_point(is_before)
            .saturating_sub(1)]
    }
}
