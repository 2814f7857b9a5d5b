//! The stored form of an object, which stock `zstd -d` restores.
//!
//! An object of up to [`FRAME_BYTES`] is one zstd frame. A larger one is a frame for each
//! [`FRAME_BYTES`], then a skippable frame with the [`Table`]. The table holds each frame's BLAKE3
//! chaining value. Those merge to the object's plain hash, so the table proves itself against the
//! name, and then proves each frame alone.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteArray;
use zstd::bulk::{Compressor, Decompressor};

use crate::source::Source;
use crate::{Digest, Error, Result};

/// A power of two, so that every frame is a whole subtree of the BLAKE3 tree.
pub(crate) const FRAME_BYTES: usize = 256 * 1024;

/// No frame is stored in more than this, even when nothing in it compresses.
pub(crate) const MAX_STORED_FRAME_BYTES: u64 = FRAME_BYTES as u64 + 4096;

/// Frames handled at once: enough to keep the cores busy, in a few megabytes.
pub(crate) const BATCH_FRAMES: usize = 16;

/// On logs, level 1 is about twice as fast as the default and the result hardly larger.
const LEVEL: i32 = 1;

const TRAILER_MAGIC: [u8; 4] = 0x184D_2A5B_u32.to_le_bytes();

/// A first read this long finds the whole table of an object of up to 400 MiB.
const TRAILER_GUESS_BYTES: u64 = 64 * 1024;
const MAX_TRAILER_BYTES: u64 = 256 << 20;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Whether a sample of `bytes` is spread so evenly that they are compressed already, as images are.
fn looks_random(bytes: &[u8]) -> bool {
    const SAMPLE: usize = 4096;
    let mut counts = [0_usize; 256];
    bytes
        .chunks((bytes.len() / 16).max(1))
        .take(16)
        .flat_map(|part| part.iter().take(SAMPLE / 16))
        .for_each(|byte| counts[usize::from(*byte)] += 1);
    // Two bytes of noise are equal once in 256 times, and two of text about once in 15.
    bytes.len() >= 4 * SAMPLE
        && counts.iter().map(|count| count * count).sum::<usize>() < SAMPLE * SAMPLE / 180
}

/// A frame of raw blocks, as RFC 8878 has it: one segment with a four-byte size, and 128 KiB a block.
fn raw_frame(bytes: &[u8]) -> Vec<u8> {
    let (mut frame, mut blocks) = (
        Vec::with_capacity(bytes.len() + 15),
        bytes.chunks(128 * 1024).peekable(),
    );
    frame.extend(
        [0x28, 0xb5, 0x2f, 0xfd, 0xa0]
            .into_iter()
            .chain((bytes.len() as u32).to_le_bytes()),
    );
    while let Some(block) = blocks.next() {
        frame.extend(
            &((block.len() as u32) << 3 | u32::from(blocks.peek().is_none())).to_le_bytes()[..3],
        );
        frame.extend(block);
    }
    frame
}

pub(crate) fn compress(bytes: &[u8]) -> Vec<u8> {
    if looks_random(bytes) {
        return raw_frame(bytes);
    }
    let mut frame = COMPRESSOR
        .with_borrow_mut(|zstd| zstd.compress(bytes))
        .expect("the buffer holds the worst case");
    frame.shrink_to_fit();
    frame
}

/// Restores one frame, or returns `None` if it is not a frame of ours.
pub(crate) fn decompress(frame: &[u8]) -> Option<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok()??;
    if size > FRAME_BYTES as u64 || !is_one_frame(frame) {
        return None;
    }
    DECOMPRESSOR
        .with_borrow_mut(|zstd| zstd.decompress(frame, size as usize))
        .ok()
}

pub(crate) fn is_one_frame(stored: &[u8]) -> bool {
    zstd::zstd_safe::find_frame_compressed_size(stored) == Ok(stored.len())
}

/// The chaining value of frame `index`, whose `bytes` must not be empty.
pub(crate) fn chaining_value(index: usize, bytes: &[u8]) -> ChainingValue {
    blake3::Hasher::new()
        .set_input_offset(index as u64 * FRAME_BYTES as u64)
        .update(bytes)
        .finalize_non_root()
}

/// Each frame's stored length and chaining value.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Table {
    pub size: u64,
    pub frames: Vec<(u32, ByteArray<32>)>,
}

impl Table {
    /// The hash that the chaining values merge to. A table has two frames or more.
    pub(crate) fn root(&self) -> Option<Digest> {
        fn halves(frames: &[(u32, ByteArray<32>)]) -> (ChainingValue, ChainingValue) {
            let (left, right) = frames.split_at(frames.len().next_power_of_two() / 2);
            (subtree(left), subtree(right))
        }
        fn subtree(frames: &[(u32, ByteArray<32>)]) -> ChainingValue {
            if let [(_, only)] = frames {
                return **only;
            }
            let (left, right) = halves(frames);
            hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
        (self.frames.len() >= 2).then(|| {
            let (left, right) = halves(&self.frames);
            Digest(hazmat::merge_subtrees_root(&left, &right, Mode::Hash).into())
        })
    }
}

/// Wraps `value` as CBOR in a skippable frame that ends with its own length, so it is found from the end.
pub(crate) fn trailer(value: &impl Serialize) -> Vec<u8> {
    let mut frame = [TRAILER_MAGIC, [0; 4]].concat();
    ciborium::into_writer(value, &mut frame).expect("writing to memory does not fail");
    let total = frame.len() as u32 + 4;
    frame[4..8].copy_from_slice(&(total - 8).to_le_bytes());
    frame.extend(total.to_le_bytes());
    frame
}

/// Reads the [`trailer`] that ends `source`, with the offset at which it starts. `None` if there is none.
pub(crate) fn read_trailer<T: DeserializeOwned>(source: &dyn Source) -> Result<Option<(T, u64)>> {
    let len = source.len();
    let mut tail = source.read(len.saturating_sub(TRAILER_GUESS_BYTES)..len)?;
    let total = tail
        .last_chunk()
        .map_or(0, |bytes| u32::from_le_bytes(*bytes));
    if !(12..=len.min(MAX_TRAILER_BYTES)).contains(&total.into()) {
        return Ok(None);
    }
    let start = len - u64::from(total);
    if total as usize > tail.len() {
        tail = source.read(start..len)?;
    }
    let header = [TRAILER_MAGIC, (total - 8).to_le_bytes()].concat();
    let frame = tail
        .len()
        .checked_sub(total as usize)
        .map(|at| &tail[at..tail.len() - 4]);
    let value = frame
        .and_then(|frame| frame.strip_prefix(&header[..]))
        .and_then(|cbor| ciborium::from_reader(cbor).ok());
    Ok(value.map(|value| (value, start)))
}

/// Streams `input`, which must be longer than one frame, into its stored form. Without an `output`
/// it only hashes. `progress` hears of the bytes read.
pub(crate) fn encode(
    mut input: impl Read + Send,
    mut output: Option<&mut (dyn Write + Send)>,
    write_error: &(dyn Fn(io::Error) -> Error + Sync),
    progress: &(dyn Fn(u64) + Sync),
) -> Result<(Digest, u64)> {
    let compressing = output.is_some();
    let mut write = |frames: &[Vec<u8>]| match &mut output {
        Some(output) => frames
            .iter()
            .try_for_each(|frame| output.write_all(frame))
            .map_err(write_error),
        None => Ok(()),
    };
    let mut fill = |batch: &mut Vec<u8>| {
        batch.clear();
        batch.reserve_exact(BATCH_FRAMES * FRAME_BYTES);
        input
            .by_ref()
            .take((BATCH_FRAMES * FRAME_BYTES) as u64)
            .read_to_end(batch)
    };
    let (mut table, mut batch, mut next, mut encoded) =
        (Table::default(), Vec::new(), Vec::new(), Vec::new());
    fill(&mut batch)?;
    while !batch.is_empty() {
        let first = table.frames.len();
        let encode_frame = |(index, bytes): (usize, &[u8])| {
            (
                if compressing {
                    compress(bytes)
                } else {
                    Vec::new()
                },
                chaining_value(first + index, bytes),
            )
        };
        // One core writes the last batch and reads the next, then joins the others in encoding this one.
        let (io, (frames, values)): (Result<usize>, (Vec<_>, Vec<_>)) = rayon::join(
            || {
                write(&encoded)?;
                // Only the last frame may be short, so a short batch ends the input.
                next.clear();
                Ok(if batch.len() == BATCH_FRAMES * FRAME_BYTES {
                    fill(&mut next)?
                } else {
                    0
                })
            },
            || {
                batch
                    .par_chunks(FRAME_BYTES)
                    .enumerate()
                    .map(encode_frame)
                    .unzip()
            },
        );
        io?;
        table.size += batch.len() as u64;
        table.frames.extend(
            frames
                .iter()
                .zip(values)
                .map(|(frame, value)| (frame.len() as u32, value.into())),
        );
        progress(batch.len() as u64);
        encoded = frames;
        std::mem::swap(&mut batch, &mut next);
    }
    encoded.push(trailer(&table));
    write(&encoded)?;
    let digest = table
        .root()
        .ok_or_else(|| Error::Input(io::Error::other("it shrank while being read")))?;
    Ok((digest, table.size))
}
