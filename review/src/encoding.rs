//! Stored text is UTF-8, perhaps with faults, or UTF-16 with a BOM.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::RangeInclusive;
use std::str::Utf8Chunk;

use exhibit_cas::{Object, ObjectReader};

use crate::Result;

pub(crate) const UTF16_BOM_BYTES: usize = 2;

/// How much UTF-16 is turned into UTF-8 at a time.
const TRANSCODED_PIECE_BYTES: usize = 64 * 1024;

/// The bytes that start a character of four, which is two units in UTF-16.
const STARTS_OF_PAIRS: RangeInclusive<u8> = 0xf0..=0xf4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Encoding {
    Utf8,
    Utf16(ByteOrder),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ByteOrder {
    LittleEndian,
    BigEndian,
}

impl ByteOrder {
    fn unit(self, pair: [u8; 2]) -> u16 {
        match self {
            Self::LittleEndian => u16::from_le_bytes(pair),
            Self::BigEndian => u16::from_be_bytes(pair),
        }
    }
}

impl Encoding {
    fn of(object: &Object) -> Result<Self> {
        Ok(match object.read_at(0, UTF16_BOM_BYTES)?[..] {
            [0xff, 0xfe] => Self::Utf16(ByteOrder::LittleEndian),
            [0xfe, 0xff] => Self::Utf16(ByteOrder::BigEndian),
            _ => Self::Utf8,
        })
    }

    /// Where the text starts. A UTF-8 BOM is part of it, so that pages join to the file.
    pub(crate) fn start(self) -> usize {
        match self {
            Self::Utf8 => 0,
            Self::Utf16(_) => UTF16_BOM_BYTES,
        }
    }

    /// How much of `bytes`, which start at a character, decodes the same whatever follows.
    pub(crate) fn whole_characters(self, bytes: &[u8]) -> usize {
        match self {
            Self::Utf8 => {
                // A character has at most 4 bytes, so one that is cut starts in the last 3.
                let mut tail = bytes.len().saturating_sub(3)..bytes.len();
                tail.rfind(|at| starts_long_character(bytes[*at]))
                    .unwrap_or(bytes.len())
            }
            Self::Utf16(order) => {
                let (pairs, _) = bytes.as_chunks::<2>();
                match pairs.last() {
                    Some(last) if is_high_surrogate(order.unit(*last)) => 2 * (pairs.len() - 1),
                    _ => 2 * pairs.len(),
                }
            }
        }
    }

    /// Each character of `bytes`, or `None` where they are faulty.
    pub(crate) fn characters(self, bytes: &[u8]) -> Box<dyn Iterator<Item = Option<char>> + '_> {
        match self {
            Self::Utf8 => Box::new(bytes.utf8_chunks().flat_map(characters_of_chunk)),
            Self::Utf16(order) => {
                let (pairs, odd_byte) = bytes.as_chunks();
                let units = pairs.iter().map(move |pair| order.unit(*pair));
                let characters = char::decode_utf16(units).map(Result::ok);
                Box::new(characters.chain(faults(odd_byte)))
            }
        }
    }

    /// `bytes` as UTF-8, with any faults that they have if they already are.
    pub(crate) fn to_utf8(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Utf8 {
            return Cow::Borrowed(bytes);
        }
        let text: String = self
            .characters(bytes)
            .map(|found| found.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect();
        Cow::Owned(text.into_bytes())
    }
}

fn starts_long_character(byte: u8) -> bool {
    byte >= 0xc0
}

fn is_high_surrogate(unit: u16) -> bool {
    (0xd800..0xdc00).contains(&unit)
}

fn characters_of_chunk(chunk: Utf8Chunk<'_>) -> impl Iterator<Item = Option<char>> {
    let characters = chunk.valid().chars().map(Some);
    characters.chain(faults(chunk.invalid()))
}

/// The one fault that `undecodable` bytes make, unless there are none.
fn faults(undecodable: &[u8]) -> impl Iterator<Item = Option<char>> + use<> {
    let count = usize::from(!undecodable.is_empty());
    std::iter::repeat_n(None, count)
}

/// How many UTF-16 units UTF-8 `bytes` decode to. A fault counts as one.
pub(crate) fn utf16_units(bytes: &[u8]) -> u64 {
    if let Ok(text) = str::from_utf8(bytes) {
        return utf16_units_of_valid(text);
    }
    let mut units = 0;
    for chunk in bytes.utf8_chunks() {
        units += utf16_units_of_valid(chunk.valid());
        units += u64::from(!chunk.invalid().is_empty());
    }
    units
}

/// Each of these counts takes many bytes at a time, which `encode_utf16` does not.
fn utf16_units_of_valid(text: &str) -> u64 {
    let mut units = text.chars().count();
    for start in STARTS_OF_PAIRS {
        units += memchr::memchr_iter(start, text.as_bytes()).count();
    }
    units as u64
}

/// Reads an object in pieces that end between characters.
pub(crate) struct Pieces {
    pub encoding: Encoding,
    reader: ObjectReader,
    /// The last piece, and then the start of a character that the last read cut.
    buffer: Vec<u8>,
    /// The length of the last piece.
    served: usize,
}

impl Pieces {
    pub(crate) fn new(object: &Object) -> Result<Self> {
        let encoding = Encoding::of(object)?;
        let mut reader = object.reader();
        let mut skipped_bom = [0; UTF16_BOM_BYTES];
        reader.read_exact(&mut skipped_bom[..encoding.start()])?;
        Ok(Self {
            encoding,
            reader,
            buffer: Vec::new(),
            served: 0,
        })
    }

    /// About `size_bytes` more, or nothing at the end.
    pub(crate) fn next(&mut self, size_bytes: usize) -> io::Result<&[u8]> {
        self.buffer.drain(..self.served);
        let mut more = self.reader.by_ref().take(size_bytes as u64);
        let is_last = more.read_to_end(&mut self.buffer)? < size_bytes;
        self.served = if is_last {
            self.buffer.len()
        } else {
            self.encoding.whole_characters(&self.buffer)
        };
        Ok(&self.buffer[..self.served])
    }
}

/// Streams an object, as UTF-8 if it is UTF-16.
pub(crate) fn utf8_reader(object: &Object) -> Result<Box<dyn BufRead>> {
    if Encoding::of(object)? == Encoding::Utf8 {
        return Ok(Box::new(object.reader()));
    }
    let transcoder = Transcoder {
        pieces: Pieces::new(object)?,
        transcoded: Cursor::default(),
    };
    Ok(Box::new(BufReader::new(transcoder)))
}

/// Reads UTF-16 as UTF-8.
struct Transcoder {
    pieces: Pieces,
    /// The last piece, as UTF-8.
    transcoded: Cursor<Vec<u8>>,
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.transcoded.fill_buf()?.is_empty() {
            let encoding = self.pieces.encoding;
            let piece = self.pieces.next(TRANSCODED_PIECE_BYTES)?;
            self.transcoded = Cursor::new(encoding.to_utf8(piece).into_owned());
        }
        self.transcoded.read(buffer)
    }
}

/// Whether `object` is meant to be a log of requests, whose lines may have credentials.
pub(crate) fn starts_like_har(object: &Object) -> Result<bool> {
    const OPENING_BYTES: usize = 8192;

    let opening = object.read_at(0, OPENING_BYTES)?;
    Ok(exhibit_diff::is_har(&exhibit_evidence::text::decode(
        &opening,
    )))
}
