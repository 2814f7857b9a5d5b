//! Proving stored bytes against an object's name.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use blake3::hazmat::ChainingValue;
use rayon::prelude::*;

use crate::frames::{self, BATCH_FRAMES, FRAME_BYTES, MAX_STORED_FRAME_BYTES, Table};
use crate::source::Source;
use crate::{Digest, Error, Result, trailer};

/// Restores a one-frame object and proves it.
pub(crate) fn prove_whole(digest: Digest, stored: &[u8]) -> Result<Vec<u8>> {
    match frames::decompress(stored) {
        Some(bytes) if Digest::of(&bytes) == digest => Ok(bytes),
        _ => Err(corrupt(digest, "its bytes do not match its hash")),
    }
}

/// A frame table that merged to its object's name.
pub(crate) struct Proof {
    digest: Digest,
    size_bytes: u64,
    /// Where each frame starts, and then where the last one ends.
    offsets: Vec<u64>,
    chaining_values: Vec<ChainingValue>,
    /// Whether every frame has been proved in one pass.
    complete: AtomicBool,
}

impl Proof {
    /// Reads the frame table that ends `source`, and proves it against `digest`.
    pub(crate) fn read(digest: Digest, source: &dyn Source) -> Result<Self> {
        let Some(trailer) = trailer::read::<Table>(source)? else {
            return Err(corrupt(digest, "it is cut short or its framing is damaged"));
        };
        let table = trailer.value;

        let mut frames_end = 0;
        let mut offsets = vec![0];
        for frame in &table.frames {
            frames_end += u64::from(frame.stored_bytes);
            offsets.push(frames_end);
        }
        let is_sound = table.root() == Some(digest)
            && frames_end == trailer.start
            && table.size.div_ceil(FRAME_BYTES as u64) == table.frames.len() as u64
            && table
                .frames
                .iter()
                .all(|frame| u64::from(frame.stored_bytes) <= MAX_STORED_FRAME_BYTES);
        if !is_sound {
            return Err(corrupt(digest, "its frame table does not match its hash"));
        }

        let proof = Self {
            digest,
            size_bytes: table.size,
            offsets,
            chaining_values: table
                .frames
                .iter()
                .map(|frame| frame.chaining_value)
                .collect(),
            complete: AtomicBool::new(false),
        };
        // Only the last frame can vouch for the size.
        let count = proof.frame_count();
        proof.read_batch(source, count - 1..count)?.prove()?;
        Ok(proof)
    }

    /// The original's length.
    pub(crate) fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    pub(crate) fn frame_count(&self) -> usize {
        self.chaining_values.len()
    }

    /// The memory that this proof takes.
    pub(crate) fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.offsets.capacity() * size_of::<u64>()
            + self.chaining_values.capacity() * size_of::<ChainingValue>()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.complete.load(Ordering::Relaxed)
    }

    /// Notes that every frame has been proved in one pass.
    pub(crate) fn mark_complete(&self) {
        self.complete.store(true, Ordering::Relaxed);
    }

    /// Reads the neighbouring frames `indices` in one request.
    pub(crate) fn read_batch(
        &self,
        source: &dyn Source,
        indices: Range<usize>,
    ) -> Result<Batch<'_>> {
        let stored = source.read(self.offsets[indices.start]..self.offsets[indices.end])?;
        Ok(Batch {
            proof: self,
            indices,
            stored,
        })
    }

    /// The original length of frame `index`. Only the last may be short.
    fn frame_size_bytes(&self, index: usize) -> u64 {
        let start = index as u64 * FRAME_BYTES as u64;
        (self.size_bytes - start).min(FRAME_BYTES as u64)
    }
}

/// Splits the frames `indices` into those that are read at once.
pub(crate) fn batches(indices: Range<usize>) -> impl Iterator<Item = Range<usize>> + Send {
    let end = indices.end;
    indices
        .step_by(BATCH_FRAMES)
        .map(move |first| first..end.min(first + BATCH_FRAMES))
}

/// Neighbouring frames that are read and not yet proved. Their bytes come out only through a proof.
///
/// A lone frame is proved on the calling thread, so that a small read starts no thread pool.
pub(crate) struct Batch<'a> {
    proof: &'a Proof,
    indices: Range<usize>,
    stored: Vec<u8>,
}

impl Batch<'_> {
    /// Proves the frames, and returns the original bytes of each.
    pub(crate) fn restore(self) -> Result<Vec<Vec<u8>>> {
        if self.indices.len() == 1 {
            return Ok(vec![self.restore_frame(self.indices.start)?]);
        }
        let indices = self.indices.clone().into_par_iter();
        indices.map(|index| self.restore_frame(index)).collect()
    }

    /// Proves the frames, keeping no original, and returns their stored bytes.
    pub(crate) fn prove(self) -> Result<Vec<u8>> {
        if self.indices.len() == 1 {
            self.prove_frame(self.indices.start)?;
        } else {
            let indices = self.indices.clone().into_par_iter();
            indices.try_for_each(|index| self.prove_frame(index))?;
        }
        Ok(self.stored)
    }

    fn prove_frame(&self, index: usize) -> Result<()> {
        self.restore_frame(index)?;
        Ok(())
    }

    fn restore_frame(&self, index: usize) -> Result<Vec<u8>> {
        let proof = self.proof;
        let batch_start = proof.offsets[self.indices.start];
        let start = (proof.offsets[index] - batch_start) as usize;
        let end = (proof.offsets[index + 1] - batch_start) as usize;
        if let Some(stored) = self.stored.get(start..end)
            && let Some(bytes) = frames::decompress(stored)
            && bytes.len() as u64 == proof.frame_size_bytes(index)
            && frames::chaining_value(index, &bytes) == proof.chaining_values[index]
        {
            return Ok(bytes);
        }
        Err(corrupt(proof.digest, "a frame does not match its hash"))
    }
}

fn corrupt(digest: Digest, reason: &'static str) -> Error {
    Error::Corrupt { digest, reason }
}
