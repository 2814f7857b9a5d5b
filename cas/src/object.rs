//! Verified reads. Every byte that leaves this module was proved against the object's name.

use std::fmt;
use std::io::{self, BufRead, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blake3::hazmat::ChainingValue;
use rayon::prelude::*;

use crate::frames::{self, BATCH_FRAMES, FRAME_BYTES, MAX_STORED_FRAME_BYTES, Table};
use crate::source::Source;
use crate::{Digest, Error, Result};

/// Somewhere to read objects from: a [`Store`](crate::Store) or a [`Pack`](crate::Pack).
pub trait Objects: Sync {
    /// Opens an object that will be read whole.
    fn open(&self, digest: &Digest) -> Result<Object>;

    /// Opens an object of which little will be read, so a remote one is not fetched whole.
    fn open_for_ranges(&self, digest: &Digest) -> Result<Object> {
        self.open(digest)
    }

    /// Says that these objects will be opened soon, so remote ones can be fetched together.
    fn prefetch(&self, _digests: &[Digest]) -> Result<()> {
        Ok(())
    }

    /// Reads a whole object into memory.
    fn read(&self, digest: &Digest) -> Result<Vec<u8>> {
        self.open(digest)?.read_at(0, usize::MAX)
    }
}

/// An open object.
#[derive(Clone)]
pub struct Object {
    digest: Digest,
    source: Arc<dyn Source>,
    layout: Layout,
    progress: Option<Progress>,
}

pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

#[derive(Clone)]
enum Layout {
    /// One frame, proved when it was opened.
    Whole(Arc<Vec<u8>>),
    Framed(Arc<Proof>),
}

/// A frame table that merged to its object's name.
pub(crate) struct Proof {
    size: u64,
    /// Where each frame starts, and then where the last one ends.
    offsets: Vec<u64>,
    values: Vec<ChainingValue>,
    /// Whether every frame has been proved in one pass.
    complete: AtomicBool,
}

impl Object {
    /// Opens stored bytes as the object `digest`. A `proof` from an earlier opening of the same,
    /// unchanged bytes saves reading the table again.
    pub(crate) fn open(
        digest: Digest,
        source: Arc<dyn Source>,
        proof: Option<Arc<Proof>>,
    ) -> Result<Self> {
        let corrupt = |reason| Error::Corrupt { digest, reason };
        let object = |source, layout| Self {
            digest,
            source,
            layout,
            progress: None,
        };
        if let Some(proof) = proof {
            return Ok(object(source, Layout::Framed(proof)));
        }
        if source.len() <= MAX_STORED_FRAME_BYTES {
            let stored = source.read(0..source.len())?;
            if frames::is_one_frame(&stored) {
                let bytes = prove_whole(digest, &stored)?;
                return Ok(object(Arc::new(stored), Layout::Whole(Arc::new(bytes))));
            }
        }
        let (table, table_start) = frames::read_trailer::<Table>(&*source)?
            .ok_or(corrupt("it is cut short or its framing is damaged"))?;
        let mut offsets = vec![0];
        for (stored_len, _) in &table.frames {
            offsets.push(offsets[offsets.len() - 1] + u64::from(*stored_len));
        }
        let sound = table.root() == Some(digest)
            && offsets.last() == Some(&table_start)
            && table.size.div_ceil(FRAME_BYTES as u64) == table.frames.len() as u64
            && table
                .frames
                .iter()
                .all(|(stored_len, _)| u64::from(*stored_len) <= MAX_STORED_FRAME_BYTES);
        if !sound {
            return Err(corrupt("its frame table does not match its hash"));
        }
        let count = table.frames.len();
        let values = table.frames.iter().map(|(_, value)| **value).collect();
        let proof = Proof {
            size: table.size,
            offsets,
            values,
            complete: AtomicBool::new(false),
        };
        let object = object(source, Layout::Framed(Arc::new(proof)));
        // Only the last frame can vouch for the size.
        object.frames(count - 1..count)?;
        Ok(object)
    }

    /// Bytes that are in no store, to be read as if they were.
    pub fn in_memory(bytes: Vec<u8>) -> Self {
        let (digest, source) = (Digest::of(&bytes), Arc::new(Vec::new()));
        Self {
            digest,
            source,
            layout: Layout::Whole(Arc::new(bytes)),
            progress: None,
        }
    }

    /// The hash that names it.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn proof(&self) -> Option<Arc<Proof>> {
        match &self.layout {
            Layout::Whole(_) => None,
            Layout::Framed(proof) => Some(proof.clone()),
        }
    }

    pub(crate) fn reporting(self, progress: Progress) -> Self {
        Self {
            progress: Some(progress),
            ..self
        }
    }

    /// The original's length in bytes.
    pub fn size(&self) -> u64 {
        match &self.layout {
            Layout::Whole(bytes) => bytes.len() as u64,
            Layout::Framed(proof) => proof.size,
        }
    }

    /// Hashes the whole original, unless this process already did and the stored file is unchanged.
    pub fn verify(&self) -> Result<()> {
        match &self.layout {
            Layout::Framed(proof) if !proof.complete.load(Ordering::Relaxed) => {
                self.batches()
                    .par_bridge()
                    .try_for_each(|batch| self.each_frame(proof, batch, drop).map(drop))?;
                proof.complete.store(true, Ordering::Relaxed);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Reads up to `max_bytes` from `offset`, proving the frames that hold them.
    pub fn read_at(&self, offset: u64, max_bytes: usize) -> Result<Vec<u8>> {
        let end = offset.saturating_add(max_bytes as u64).min(self.size());
        if offset >= end {
            return Ok(Vec::new());
        }
        if let Layout::Whole(bytes) = &self.layout {
            return Ok(bytes[offset as usize..end as usize].to_vec());
        }
        let frame_bytes = FRAME_BYTES as u64;
        let wanted = (offset / frame_bytes) as usize..end.div_ceil(frame_bytes) as usize;
        let mut bytes = Vec::with_capacity((end - offset) as usize);
        for first in wanted.clone().step_by(BATCH_FRAMES) {
            for (index, frame) in
                (first as u64..).zip(self.frames(first..wanted.end.min(first + BATCH_FRAMES))?)
            {
                let start = index * frame_bytes;
                bytes.extend(
                    &frame[offset.saturating_sub(start) as usize
                        ..frame.len().min((end - start) as usize)],
                );
            }
        }
        Ok(bytes)
    }

    /// Streams the original from its start.
    pub fn reader(&self) -> ObjectReader {
        ObjectReader {
            object: self.clone(),
            next_frame: 0,
            ready: Vec::new().into_iter(),
            frame: Vec::new(),
            consumed: 0,
        }
    }

    pub(crate) fn stored_len(&self) -> u64 {
        self.source.len()
    }

    /// Writes the stored form, proving each frame on the way.
    pub(crate) fn copy_stored(
        &self,
        output: &mut dyn Write,
        write_error: &dyn Fn(io::Error) -> Error,
    ) -> Result<()> {
        let mut copied = 0;
        if let Layout::Framed(proof) = &self.layout {
            for batch in self.batches() {
                let stored = self.each_frame(proof, batch, drop)?.0;
                output.write_all(&stored).map_err(write_error)?;
                copied += stored.len() as u64;
            }
        }
        output
            .write_all(&self.source.read(copied..self.source.len())?)
            .map_err(write_error)
    }

    fn frame_count(&self) -> usize {
        self.proof().map_or(1, |proof| proof.values.len())
    }

    fn batches(&self) -> impl Iterator<Item = Range<usize>> + Send {
        let count = self.frame_count();
        (0..count)
            .step_by(BATCH_FRAMES)
            .map(move |first| first..count.min(first + BATCH_FRAMES))
    }

    fn frames(&self, range: Range<usize>) -> Result<Vec<Vec<u8>>> {
        match &self.layout {
            Layout::Whole(bytes) => Ok(vec![bytes.to_vec()]),
            Layout::Framed(proof) => Ok(self.each_frame(proof, range, |frame| frame)?.1),
        }
    }

    /// Reads neighbouring frames in one request, and returns their stored bytes and what `keep` makes
    /// of each proved frame.
    fn each_frame<T: Send>(
        &self,
        proof: &Proof,
        range: Range<usize>,
        keep: fn(Vec<u8>) -> T,
    ) -> Result<(Vec<u8>, Vec<T>)> {
        let start = proof.offsets[range.start];
        let stored = self.source.read(start..proof.offsets[range.end])?;
        let prove = |index: usize| {
            let place = (proof.offsets[index] - start) as usize
                ..(proof.offsets[index + 1] - start) as usize;
            let size = (proof.size - index as u64 * FRAME_BYTES as u64).min(FRAME_BYTES as u64);
            stored
                .get(place)
                .and_then(frames::decompress)
                .filter(|bytes| {
                    bytes.len() as u64 == size
                        && frames::chaining_value(index, bytes) == proof.values[index]
                })
                .map(keep)
                .ok_or(Error::Corrupt {
                    digest: self.digest,
                    reason: "a frame does not match its hash",
                })
        };
        let kept = if range.len() == 1 {
            vec![prove(range.start)?]
        } else {
            self.progress
                .iter()
                .for_each(|report| report((range.len() * FRAME_BYTES) as u64));
            range.into_par_iter().map(prove).collect::<Result<_>>()?
        };
        Ok((stored, kept))
    }
}

/// Restores a one-frame object and proves it.
pub(crate) fn prove_whole(digest: Digest, stored: &[u8]) -> Result<Vec<u8>> {
    frames::decompress(stored)
        .filter(|bytes| Digest::of(bytes) == digest)
        .ok_or(Error::Corrupt {
            digest,
            reason: "its bytes do not match its hash",
        })
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object")
            .field("digest", &self.digest)
            .field("size", &self.size())
            .finish()
    }
}

/// Streams an [`Object`], a proved frame at a time.
///
/// Its I/O errors wrap an [`Error`], which `Error::from` takes back out.
#[derive(Debug)]
pub struct ObjectReader {
    object: Object,
    next_frame: usize,
    ready: std::vec::IntoIter<Vec<u8>>,
    frame: Vec<u8>,
    consumed: usize,
}

impl BufRead for ObjectReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.frame.len() {
            let count = self.object.frame_count();
            if self.ready.len() == 0 && self.next_frame < count {
                let end = count.min(self.next_frame + BATCH_FRAMES);
                self.ready = self
                    .object
                    .frames(self.next_frame..end)
                    .map_err(io::Error::other)?
                    .into_iter();
                self.next_frame = end;
                if let (true, Layout::Framed(proof)) = (end == count, &self.object.layout) {
                    proof.complete.store(true, Ordering::Relaxed);
                }
            }
            self.frame = self.ready.next().unwrap_or_default();
            self.consumed = 0;
        }
        Ok(&self.frame[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed = self.frame.len().min(self.consumed + amount);
    }
}

impl Read for ObjectReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
