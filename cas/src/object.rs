//! Verified reads. Every byte that leaves this module was proved against the object's name.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, vec};

use rayon::prelude::*;

use crate::frames::{self, BATCH_FRAMES, FRAME_BYTES, MAX_STORED_FRAME_BYTES};
use crate::proof::{Batch, Proof, batches, prove_whole};
use crate::source::Source;
use crate::{Cancellation, Digest, Error, Result};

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

    /// Prefetches, and says whether all of them can now be read without the network. If not, read them
    /// outside rayon's pool, which a wait for the network would hold up.
    #[doc(hidden)]
    fn prefetch_all(&self, digests: &[Digest]) -> Result<bool> {
        self.prefetch(digests)?;
        Ok(true)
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
    form: Form,
    progress: Option<Progress>,
}

/// Hears of the bytes read.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

#[derive(Clone)]
enum Form {
    /// One frame, proved when it was opened.
    Whole(Arc<Vec<u8>>),
    /// Several frames, each proved when it is read.
    Framed(Arc<Proof>),
}

impl Object {
    /// Opens stored bytes as the object `digest`.
    pub(crate) fn open(digest: Digest, source: Arc<dyn Source>) -> Result<Self> {
        if source.len() <= MAX_STORED_FRAME_BYTES {
            let stored = source.read(0..source.len())?;
            if frames::is_one_frame(&stored) {
                let bytes = prove_whole(digest, &stored)?;
                // The bytes that were proved become the source, so a copy cannot differ from them.
                return Ok(Self::new(
                    digest,
                    Arc::new(stored),
                    Form::Whole(Arc::new(bytes)),
                ));
            }
        }
        let proof = Proof::read(digest, &*source)?;
        Ok(Self::reopen(digest, source, Arc::new(proof)))
    }

    /// Opens stored bytes with the `proof` from an earlier opening of the same, unchanged bytes.
    pub(crate) fn reopen(digest: Digest, source: Arc<dyn Source>, proof: Arc<Proof>) -> Self {
        Self::new(digest, source, Form::Framed(proof))
    }

    /// Bytes that are in no store, to be read as if they were.
    pub fn in_memory(bytes: Vec<u8>) -> Self {
        Self::of_hashed(Digest::of(&bytes), Arc::new(bytes))
    }

    /// As [`Object::in_memory`], for `bytes` that this process has hashed to `digest`.
    pub(crate) fn of_hashed(digest: Digest, bytes: Arc<Vec<u8>>) -> Self {
        let no_stored_form = Arc::new(Vec::new());
        Self::new(digest, no_stored_form, Form::Whole(bytes))
    }

    fn new(digest: Digest, source: Arc<dyn Source>, form: Form) -> Self {
        Self {
            digest,
            source,
            form,
            progress: None,
        }
    }

    /// The hash that names it.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Its proof, if it has several frames.
    pub(crate) fn proof(&self) -> Option<&Arc<Proof>> {
        match &self.form {
            Form::Whole(_) => None,
            Form::Framed(proof) => Some(proof),
        }
    }

    pub(crate) fn with_progress(mut self, progress: Progress) -> Self {
        self.progress = Some(progress);
        self
    }

    /// The original's length in bytes.
    pub fn size(&self) -> u64 {
        match &self.form {
            Form::Whole(bytes) => bytes.len() as u64,
            Form::Framed(proof) => proof.size_bytes(),
        }
    }

    /// Hashes the whole original, unless this process already did and the stored file is unchanged.
    pub fn verify(&self) -> Result<()> {
        let Form::Framed(proof) = &self.form else {
            return Ok(());
        };
        if proof.is_complete() {
            return Ok(());
        }
        let cancellation = Cancellation::current();
        let all_batches = batches(0..proof.frame_count()).par_bridge();
        all_batches.try_for_each(|indices| -> Result<()> {
            cancellation.check()?;
            self.read_batch(proof, indices)?.prove()?;
            Ok(())
        })?;
        proof.mark_complete();
        Ok(())
    }

    /// Reads up to `max_bytes` from `offset`, proving the frames that hold them.
    pub fn read_at(&self, offset: u64, max_bytes: usize) -> Result<Vec<u8>> {
        let end = offset.saturating_add(max_bytes as u64).min(self.size());
        if offset >= end {
            return Ok(Vec::new());
        }
        match &self.form {
            Form::Whole(bytes) => Ok(bytes[offset as usize..end as usize].to_vec()),
            Form::Framed(proof) => self.read_from_frames(proof, offset..end),
        }
    }

    fn read_from_frames(&self, proof: &Proof, wanted: Range<u64>) -> Result<Vec<u8>> {
        let first_index = wanted.start / FRAME_BYTES as u64;
        let end_index = wanted.end.div_ceil(FRAME_BYTES as u64);

        let mut bytes = Vec::with_capacity((wanted.end - wanted.start) as usize);
        let mut frame_start = first_index * FRAME_BYTES as u64;
        for indices in batches(first_index as usize..end_index as usize) {
            for frame in self.read_batch(proof, indices)?.restore()? {
                let from = wanted.start.saturating_sub(frame_start) as usize;
                let to = frame.len().min((wanted.end - frame_start) as usize);
                bytes.extend(&frame[from..to]);
                frame_start += FRAME_BYTES as u64;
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
        if let Form::Framed(proof) = &self.form {
            for indices in batches(0..proof.frame_count()) {
                let stored = self.read_batch(proof, indices)?.prove()?;
                output.write_all(&stored).map_err(write_error)?;
                copied += stored.len() as u64;
            }
        }
        // What is left is the table, or else the one frame. Opening the object proved either.
        let rest = self.source.read(copied..self.source.len())?;
        output.write_all(&rest).map_err(write_error)
    }

    fn frame_count(&self) -> usize {
        match &self.form {
            Form::Whole(_) => 1,
            Form::Framed(proof) => proof.frame_count(),
        }
    }

    /// The original bytes of each of the frames `indices`.
    fn restore_frames(&self, indices: Range<usize>) -> Result<Vec<Vec<u8>>> {
        match &self.form {
            Form::Whole(bytes) => Ok(vec![bytes.to_vec()]),
            Form::Framed(proof) => self.read_batch(proof, indices)?.restore(),
        }
    }

    /// Reads neighbouring frames, and reports them as progress if there are several.
    fn read_batch<'a>(&self, proof: &'a Proof, indices: Range<usize>) -> Result<Batch<'a>> {
        Cancellation::current().check()?;
        let count = indices.len();
        let batch = proof.read_batch(&*self.source, indices)?;
        if count > 1
            && let Some(progress) = &self.progress
        {
            progress((count * FRAME_BYTES) as u64);
        }
        Ok(batch)
    }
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
    /// The index of the first frame that has not been read.
    next_frame: usize,
    /// Proved frames that wait their turn.
    ready: vec::IntoIter<Vec<u8>>,
    /// The frame being handed out.
    frame: Vec<u8>,
    /// How much of `frame` has been handed out.
    consumed: usize,
}

impl ObjectReader {
    /// Makes the next batch of frames ready, if any is left.
    fn read_ahead(&mut self) -> Result<()> {
        let count = self.object.frame_count();
        if self.next_frame >= count {
            return Ok(());
        }
        let end = count.min(self.next_frame + BATCH_FRAMES);
        self.ready = self
            .object
            .restore_frames(self.next_frame..end)?
            .into_iter();
        self.next_frame = end;
        // A reader starts at the first frame, so at the last it has proved them all.
        if end == count
            && let Some(proof) = self.object.proof()
        {
            proof.mark_complete();
        }
        Ok(())
    }
}

impl BufRead for ObjectReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.frame.len() {
            Cancellation::current().check().map_err(io::Error::other)?;
            if self.ready.len() == 0 {
                self.read_ahead().map_err(io::Error::other)?;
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
