//! The stored form of an object, which stock `zstd -d` restores.
//!
//! An object of up to [`FRAME_BYTES`] is one zstd frame. A larger one is a frame for each
//! [`FRAME_BYTES`], then a trailer with the [`Table`]. The table holds each frame's BLAKE3
//! chaining value. Those merge to the object's plain hash, so the table proves itself against the
//! name, and then proves each frame alone.

use std::cell::RefCell;

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteArray;
use zstd::bulk::{Compressor, Decompressor};

use crate::Digest;

/// A power of two, so that every frame is a whole subtree of the BLAKE3 tree.
pub(crate) const FRAME_BYTES: usize = 256 * 1024;

/// No frame is stored in more than this, even when nothing in it compresses.
pub(crate) const MAX_STORED_FRAME_BYTES: u64 = FRAME_BYTES as u64 + 4096;

/// Frames handled at once: enough to keep the cores busy, in a few megabytes.
pub(crate) const BATCH_FRAMES: usize = 16;

/// On logs, level 1 is about twice as fast as the default and the result hardly larger.
const LEVEL: i32 = 1;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Whether a sample of `bytes` is spread so evenly that they are compressed already, as images are.
fn looks_random(bytes: &[u8]) -> bool {
    const SAMPLE_BYTES: usize = 4096;
    const SAMPLED_PLACES: usize = 16;
    const MIN_BYTES: usize = 4 * SAMPLE_BYTES;
    // Two bytes of noise are equal once in 256 times, and two of text about once in 15.
    const MAX_EQUAL_PAIRS: usize = SAMPLE_BYTES * SAMPLE_BYTES / 180;

    if bytes.len() < MIN_BYTES {
        return false;
    }
    let mut counts = [0_usize; 256];
    for part in bytes
        .chunks(bytes.len() / SAMPLED_PLACES)
        .take(SAMPLED_PLACES)
    {
        for &byte in &part[..SAMPLE_BYTES / SAMPLED_PLACES] {
            counts[usize::from(byte)] += 1;
        }
    }
    let equal_pairs: usize = counts.iter().map(|count| count * count).sum();
    equal_pairs < MAX_EQUAL_PAIRS
}

/// A frame of raw blocks, as RFC 8878 has it.
fn raw_frame(bytes: &[u8]) -> Vec<u8> {
    const MAGIC: [u8; 4] = 0xFD2F_B528_u32.to_le_bytes();
    /// Says that the frame is one segment, and that its size follows in four bytes.
    const DESCRIPTOR: u8 = 0b1010_0000;
    const FRAME_HEADER_BYTES: usize = 9;
    const BLOCK_HEADER_BYTES: usize = 3;
    const BLOCK_BYTES: usize = 128 * 1024;

    let block_count = bytes.len().div_ceil(BLOCK_BYTES);
    let mut frame =
        Vec::with_capacity(FRAME_HEADER_BYTES + block_count * BLOCK_HEADER_BYTES + bytes.len());
    frame.extend(MAGIC);
    frame.push(DESCRIPTOR);
    frame.extend((bytes.len() as u32).to_le_bytes());
    for (index, block) in bytes.chunks(BLOCK_BYTES).enumerate() {
        // Bit 0 marks the last block, the next two are zero for a raw one, and the rest are its size.
        let is_last = index + 1 == block_count;
        let header = ((block.len() as u32) << 3) | u32::from(is_last);
        frame.extend(&header.to_le_bytes()[..BLOCK_HEADER_BYTES]);
        frame.extend(block);
    }
    frame
}

/// The stored form of one frame.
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

/// What proves an object of several frames. The names of its fields are stored.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Table {
    /// The original's length in bytes.
    pub size: u64,
    pub frames: Vec<TableEntry>,
}

/// One frame of a [`Table`], stored as a pair.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "StoredEntry", into = "StoredEntry")]
pub(crate) struct TableEntry {
    pub stored_bytes: u32,
    pub chaining_value: ChainingValue,
}

type StoredEntry = (u32, ByteArray<32>);

impl From<StoredEntry> for TableEntry {
    fn from((stored_bytes, chaining_value): StoredEntry) -> Self {
        Self {
            stored_bytes,
            chaining_value: chaining_value.into_array(),
        }
    }
}

impl From<TableEntry> for StoredEntry {
    fn from(entry: TableEntry) -> Self {
        (entry.stored_bytes, entry.chaining_value.into())
    }
}

impl Table {
    /// The hash that the chaining values merge to. A table has two frames or more.
    pub(crate) fn root(&self) -> Option<Digest> {
        if self.frames.len() < 2 {
            return None;
        }
        let (left, right) = child_values(&self.frames);
        let hash = hazmat::merge_subtrees_root(&left, &right, Mode::Hash);
        Some(Digest(hash.into()))
    }
}

/// The chaining value of the subtree over `frames`.
fn subtree_value(frames: &[TableEntry]) -> ChainingValue {
    if let [only] = frames {
        return only.chaining_value;
    }
    let (left, right) = child_values(frames);
    hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash)
}

/// The chaining values of the left and right subtrees over two frames or more.
fn child_values(frames: &[TableEntry]) -> (ChainingValue, ChainingValue) {
    // BLAKE3 gives the left the largest power of two that leaves something for the right.
    let (left, right) = frames.split_at(frames.len().next_power_of_two() / 2);
    (subtree_value(left), subtree_value(right))
}
