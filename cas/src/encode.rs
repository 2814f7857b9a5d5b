//! Streaming an object of several frames into its stored form, on all cores and in bounded memory.

use std::io::{self, Read, Write};
use std::mem;

use blake3::hazmat::ChainingValue;
use rayon::prelude::*;

use crate::frames::{self, BATCH_FRAMES, FRAME_BYTES, Table, TableEntry};
use crate::{Digest, Error, Result, trailer};

pub(crate) const BATCH_BYTES: usize = BATCH_FRAMES * FRAME_BYTES;

/// Where the stored form goes.
pub(crate) struct Output<'a> {
    pub writer: &'a mut (dyn Write + Send),
    pub write_error: &'a (dyn Fn(io::Error) -> Error + Sync),
    /// Hears of the bytes read.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl Output<'_> {
    fn write(&mut self, stored: &[u8]) -> Result<()> {
        self.writer.write_all(stored).map_err(self.write_error)
    }

    fn write_frames(&mut self, frames: &[EncodedFrame]) -> Result<()> {
        for frame in frames {
            self.write(&frame.stored)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Work {
    HashOnly,
    HashAndCompress,
}

struct EncodedFrame {
    /// Empty after [`Work::HashOnly`].
    stored: Vec<u8>,
    chaining_value: ChainingValue,
}

/// Streams `input`, which must be longer than one frame, into its stored form, and returns its digest
/// and length. Without an `output` it only hashes.
pub(crate) fn encode(
    mut input: impl Read + Send,
    mut output: Option<Output>,
) -> Result<(Digest, u64)> {
    let work = match output {
        Some(_) => Work::HashAndCompress,
        None => Work::HashOnly,
    };
    let mut table = Table::default();
    let mut unwritten = Vec::new();
    let mut batch = Vec::new();
    let mut next_batch = Vec::new();

    read_batch(&mut input, &mut batch)?;
    while !batch.is_empty() {
        // One core writes the last batch and reads the next, then joins the others in encoding this one.
        let write_and_read = || -> Result<()> {
            if let Some(output) = &mut output {
                output.write_frames(&unwritten)?;
            }
            next_batch.clear();
            // Only the last frame may be short, so a short batch ends the input.
            if batch.len() == BATCH_BYTES {
                read_batch(&mut input, &mut next_batch)?;
            }
            Ok(())
        };
        let first_index = table.frames.len();
        let (transferred, encoded) =
            rayon::join(write_and_read, || encode_batch(&batch, first_index, work));
        transferred?;

        list(&mut table, batch.len(), &encoded);
        if let Some(output) = &output {
            (output.progress)(batch.len() as u64);
        }
        unwritten = encoded;
        mem::swap(&mut batch, &mut next_batch);
    }

    if let Some(output) = &mut output {
        output.write_frames(&unwritten)?;
        output.write(&trailer::encode(&table))?;
    }
    let Some(digest) = table.root() else {
        return Err(Error::Input(io::Error::other("it shrank while being read")));
    };
    Ok((digest, table.size))
}

/// Builds in memory the stored form of an object of several frames.
#[derive(Default)]
pub(crate) struct Encoder {
    table: Table,
    stored: Vec<u8>,
}

impl Encoder {
    pub(crate) fn is_empty(&self) -> bool {
        self.stored.is_empty()
    }

    /// Each `batch` but the last must be of whole frames.
    pub(crate) fn add(&mut self, batch: &[u8]) {
        let encoded = encode_batch(batch, self.table.frames.len(), Work::HashAndCompress);
        list(&mut self.table, batch.len(), &encoded);
        for frame in &encoded {
            self.stored.extend_from_slice(&frame.stored);
        }
    }

    /// The object's digest, its length and its stored form.
    pub(crate) fn finish(mut self) -> (Digest, u64, Vec<u8>) {
        self.stored.extend(trailer::encode(&self.table));
        let digest = self.table.root().expect("it has several frames");
        (digest, self.table.size, self.stored)
    }
}

/// Adds to `table` the `frames` that hold `size_bytes` of the original.
fn list(table: &mut Table, size_bytes: usize, frames: &[EncodedFrame]) {
    table.size += size_bytes as u64;
    for frame in frames {
        table.frames.push(TableEntry {
            stored_bytes: frame.stored.len() as u32,
            chaining_value: frame.chaining_value,
        });
    }
}

/// Fills `batch`, which must be empty, unless `input` ends first.
fn read_batch(input: &mut impl Read, batch: &mut Vec<u8>) -> io::Result<()> {
    batch.reserve_exact(BATCH_BYTES);
    input.take(BATCH_BYTES as u64).read_to_end(batch)?;
    Ok(())
}

/// Encodes the frames of `batch`, of which the first is frame `first_index` of the object.
fn encode_batch(batch: &[u8], first_index: usize, work: Work) -> Vec<EncodedFrame> {
    batch
        .par_chunks(FRAME_BYTES)
        .enumerate()
        .map(|(index, bytes)| encode_frame(first_index + index, bytes, work))
        .collect()
}

fn encode_frame(index: usize, bytes: &[u8], work: Work) -> EncodedFrame {
    let stored = match work {
        Work::HashOnly => Vec::new(),
        Work::HashAndCompress => frames::compress(bytes),
    };
    EncodedFrame {
        stored,
        chaining_value: frames::chaining_value(index, bytes),
    }
}
