//! A value at the end of a zstd file, where `zstd -d` skips it.
//!
//! A trailer is one skippable frame: the magic number, the length of the rest, the value as CBOR, and
//! the length of the whole frame. That last field lets a reader find it from the end.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::source::Source;

const MAGIC: [u8; 4] = 0x184D_2A5B_u32.to_le_bytes();
const HEADER_BYTES: usize = 8;
const FOOTER_BYTES: usize = 4;

/// A first read this long finds the whole table of an object of up to 400 MiB.
const GUESS_BYTES: u64 = 64 * 1024;
const MIN_BYTES: u64 = (HEADER_BYTES + FOOTER_BYTES) as u64;
const MAX_BYTES: u64 = 256 << 20;

/// A trailer that was read.
pub(crate) struct Trailer<T> {
    pub value: T,
    /// The offset at which its frame starts.
    pub start: u64,
}

/// The trailer that holds `value`.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    // The header holds the length, so it is filled in last.
    let mut frame = vec![0; HEADER_BYTES];
    ciborium::into_writer(value, &mut frame).expect("writing to memory does not fail");
    let frame_bytes = (frame.len() + FOOTER_BYTES) as u32;
    frame[..HEADER_BYTES].copy_from_slice(&header(frame_bytes));
    frame.extend(frame_bytes.to_le_bytes());
    frame
}

/// Reads the trailer that ends `source`, if a sound one does.
pub(crate) fn read<T: DeserializeOwned>(source: &dyn Source) -> Result<Option<Trailer<T>>> {
    let end = source.len();
    let mut tail = source.read(end.saturating_sub(GUESS_BYTES)..end)?;
    let Some(footer) = tail.last_chunk::<FOOTER_BYTES>() else {
        return Ok(None);
    };
    let frame_bytes = u32::from_le_bytes(*footer);
    if !(MIN_BYTES..=end.min(MAX_BYTES)).contains(&u64::from(frame_bytes)) {
        return Ok(None);
    }

    let start = end - u64::from(frame_bytes);
    if frame_bytes as usize > tail.len() {
        tail = source.read(start..end)?;
    }
    Ok(decode(&tail, frame_bytes).map(|value| Trailer { value, start }))
}

/// The value in the last `frame_bytes` of `tail`.
fn decode<T: DeserializeOwned>(tail: &[u8], frame_bytes: u32) -> Option<T> {
    let frame_start = tail.len().checked_sub(frame_bytes as usize)?;
    let without_footer = &tail[frame_start..tail.len() - FOOTER_BYTES];
    let cbor = without_footer.strip_prefix(header(frame_bytes).as_slice())?;
    ciborium::from_reader(cbor).ok()
}

fn header(frame_bytes: u32) -> Vec<u8> {
    let rest_bytes = frame_bytes - HEADER_BYTES as u32;
    [MAGIC, rest_bytes.to_le_bytes()].concat()
}
