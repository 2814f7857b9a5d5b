//! Stored text is UTF-8, perhaps with faults, or UTF-16 with a BOM.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use exhibit_cas::{Object, ObjectReader};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Encoding {
    Utf8,
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    pub(super) fn of(object: &Object) -> Result<Self> {
        Ok(match object.read_at(0, 2)?[..] {
            [0xff, 0xfe] => Self::Utf16 {
                is_big_endian: false,
            },
            [0xfe, 0xff] => Self::Utf16 {
                is_big_endian: true,
            },
            _ => Self::Utf8,
        })
    }

    /// Where the text starts. A UTF-8 BOM is part of it, so that pages join to the file.
    pub(super) fn start(self) -> usize {
        if self == Self::Utf8 { 0 } else { 2 }
    }

    /// How much of `bytes`, which start at a character, decodes the same whatever follows.
    pub(super) fn whole_characters(self, bytes: &[u8]) -> usize {
        match self {
            Self::Utf8 => (bytes.len().saturating_sub(3)..bytes.len())
                .rfind(|at| bytes[*at] >= 0xc0)
                .unwrap_or(bytes.len()),
            Self::Utf16 { is_big_endian } => {
                let even = bytes.len() & !1;
                let opens_pair =
                    even >= 2 && bytes[even - 1 - usize::from(is_big_endian)] & 0xfc == 0xd8;
                if opens_pair { even - 2 } else { even }
            }
        }
    }

    /// Each character of `bytes`, or `None` where they are faulty.
    pub(super) fn characters(self, bytes: &[u8]) -> Box<dyn Iterator<Item = Option<char>> + '_> {
        let Self::Utf16 { is_big_endian } = self else {
            return Box::new(bytes.utf8_chunks().flat_map(|chunk| {
                chunk
                    .valid()
                    .chars()
                    .map(Some)
                    .chain((!chunk.invalid().is_empty()).then_some(None))
            }));
        };
        let (pairs, odd) = bytes.as_chunks();
        let units = pairs.iter().map(move |pair| {
            if is_big_endian {
                u16::from_be_bytes(*pair)
            } else {
                u16::from_le_bytes(*pair)
            }
        });
        Box::new(
            char::decode_utf16(units)
                .map(Result::ok)
                .chain(odd.iter().map(|_| None)),
        )
    }

    /// `bytes` as UTF-8, with any faults that they have if they already are.
    pub(super) fn to_utf8(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Self::Utf8 => bytes.into(),
            Self::Utf16 { .. } => self
                .characters(bytes)
                .map(|found| found.unwrap_or('\u{fffd}'))
                .collect::<String>()
                .into_bytes()
                .into(),
        }
    }
}

/// How many UTF-16 units UTF-8 `bytes` decode to.
pub(super) fn units(bytes: &[u8]) -> u64 {
    let weight = |byte: &u8| u8::from(byte & 0xc0 != 0x80) + u8::from(*byte >= 0xf0);
    // Summed in bytes, so that it is done many at a time.
    let of_valid = |text: &str| {
        text.as_bytes()
            .chunks(96)
            .map(|part| u64::from(part.iter().map(weight).sum::<u8>()))
            .sum::<u64>()
    };
    let of_faulty = |_| {
        bytes
            .utf8_chunks()
            .map(|chunk| of_valid(chunk.valid()) + u64::from(!chunk.invalid().is_empty()))
            .sum()
    };
    std::str::from_utf8(bytes).map_or_else(of_faulty, of_valid)
}

/// Reads an object in pieces that end between characters.
pub(super) struct Pieces {
    pub encoding: Encoding,
    reader: ObjectReader,
    buffer: Vec<u8>,
    served: usize,
}

impl Pieces {
    pub(super) fn new(object: &Object) -> Result<Self> {
        let (encoding, mut reader) = (Encoding::of(object)?, object.reader());
        reader.read_exact(&mut [0; 2][..encoding.start()])?;
        Ok(Self {
            encoding,
            reader,
            buffer: Vec::new(),
            served: 0,
        })
    }

    /// About `size_bytes` more, or nothing at the end.
    pub(super) fn next(&mut self, size_bytes: usize) -> io::Result<&[u8]> {
        self.buffer.drain(..self.served);
        let count = self
            .reader
            .by_ref()
            .take(size_bytes as u64)
            .read_to_end(&mut self.buffer)?;
        self.served = if count < size_bytes {
            self.buffer.len()
        } else {
            self.encoding.whole_characters(&self.buffer)
        };
        Ok(&self.buffer[..self.served])
    }
}

/// Streams an object, as UTF-8 if it is UTF-16.
pub(crate) fn utf8_reader(object: &Object) -> Result<Box<dyn BufRead>> {
    struct Transcoder(Pieces, io::Cursor<Vec<u8>>);
    impl Read for Transcoder {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if self.1.fill_buf()?.is_empty() {
                let encoding = self.0.encoding;
                self.1 = io::Cursor::new(encoding.to_utf8(self.0.next(1 << 16)?).into_owned());
            }
            self.1.read(buffer)
        }
    }
    Ok(match Encoding::of(object)? {
        Encoding::Utf8 => Box::new(object.reader()),
        Encoding::Utf16 { .. } => Box::new(io::BufReader::new(Transcoder(
            Pieces::new(object)?,
            io::Cursor::default(),
        ))),
    })
}
