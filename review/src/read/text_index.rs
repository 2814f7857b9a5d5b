//! Where offsets and lines fall in a text. An index is built from proved bytes, and never stored.

use exhibit_cas::Object;

use crate::encoding::{Encoding, Pieces, utf16_units};
use crate::{Error, Result};

/// A page decodes at most this much before its own start.
pub(super) const STRIDE_BYTES: usize = 8 * 1024;

/// A place in a text, as a reader asks for it.
#[derive(Clone, Copy)]
pub(super) enum TextPlace {
    /// The start of a line, counting from 1.
    Line(u64),
    /// An offset in UTF-16 units.
    Unit(u64),
}

/// A place between two characters, by each measure.
#[derive(Clone, Copy, Debug)]
pub(super) struct Checkpoint {
    pub byte: u64,
    pub unit: u64,
    /// The line that it is in, counting from 1.
    pub line: u64,
}

impl Checkpoint {
    /// Takes from `characters`, which start here, all before `place`. Returns its offset in units.
    pub(super) fn skip_to(
        self,
        place: TextPlace,
        characters: &mut impl Iterator<Item = Option<char>>,
    ) -> Result<u64> {
        let mut unit = self.unit;
        let mut line = self.line;
        loop {
            let is_reached = match place {
                TextPlace::Line(wanted) => line >= wanted,
                TextPlace::Unit(wanted) => unit >= wanted,
            };
            if is_reached {
                break;
            }
            let Some(skipped) = characters.next() else {
                break;
            };
            let skipped = skipped.unwrap_or(char::REPLACEMENT_CHARACTER);
            unit += skipped.len_utf16() as u64;
            line += u64::from(skipped == '\n');
        }
        if let TextPlace::Unit(offset) = place
            && unit != offset
        {
            return Err(Error::InvalidOffset(format!(
                "the text offset {offset} is inside a character"
            )));
        }
        Ok(unit)
    }
}

#[derive(Debug)]
pub(super) struct TextIndex {
    pub encoding: Encoding,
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
        loop {
            let piece = pieces.next(STRIDE_BYTES)?;
            if piece.is_empty() {
                break;
            }
            let text = encoding.to_utf8(piece);
            at.byte += piece.len() as u64;
            at.unit += utf16_units(&text);
            at.line += memchr::memchr_iter(b'\n', &text).count() as u64;
            checkpoints.push(at);
        }
        Ok(Self {
            encoding,
            checkpoints,
        })
    }

    /// About how much memory it takes.
    pub(super) fn size_bytes(&self) -> u64 {
        (size_of::<Self>() + self.checkpoints.capacity() * size_of::<Checkpoint>()) as u64
    }

    pub(super) fn end(&self) -> Checkpoint {
        self.checkpoints[self.checkpoints.len() - 1]
    }

    /// The last checkpoint that is known not to be past `place`, which must be within the text.
    pub(super) fn checkpoint_before(&self, place: TextPlace) -> Result<Checkpoint> {
        let end = self.end();
        let count_before = match place {
            TextPlace::Line(line) => {
                if line > end.line {
                    return Err(Error::InvalidOffset(format!(
                        "line {line} is past the end, which is in line {}",
                        end.line
                    )));
                }
                // A checkpoint in the line itself may be past the line's start.
                self.checkpoints.partition_point(|at| at.line < line)
            }
            TextPlace::Unit(offset) => {
                if offset > end.unit {
                    return Err(Error::InvalidOffset(format!(
                        "the text offset {offset} is past the end, which is at {}",
                        end.unit
                    )));
                }
                self.checkpoints.partition_point(|at| at.unit <= offset)
            }
        };
        Ok(self.checkpoints[count_before.saturating_sub(1)])
    }
}
