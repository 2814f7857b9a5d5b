//! A hashed text in memory. A long one is held compressed, and its plain form never exists whole.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use serde::Serialize;

use crate::encode::{BATCH_BYTES, Encoder};
use crate::frames::{self, FRAME_BYTES};
use crate::{Digest, Object, canonical};

const IN_MEMORY: &str = "plain data can be written to memory";

/// A manifest or another text that is in no store yet.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Document {
    digest: Digest,
    size_bytes: u64,
    pub(crate) form: Form,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Plain(Arc<Vec<u8>>),
    /// As a store keeps it, in several frames.
    Stored(Arc<Vec<u8>>),
}

impl Document {
    /// The RFC 8785 text of a value whose fields are declared in sorted order. That is quick unless it `has_floats`.
    pub fn of(value: &impl Serialize, has_floats: bool) -> Self {
        if has_floats {
            return Self::compacted(canonical::to_vec(value));
        }
        let mut writer = DocumentWriter::default();
        let mut buffered = BufWriter::new(&mut writer);
        serde_json::to_writer(&mut buffered, value).expect(IN_MEMORY);
        buffered.flush().expect(IN_MEMORY);
        drop(buffered);
        if writer.encoder.is_empty() {
            canonical::debug_assert_presorted(&writer.batch, value);
            return Self::plain(writer.batch);
        }
        writer.encoder.add(&writer.batch);
        Self::encoded(writer.encoder)
    }

    /// `bytes`, compressed if they are long.
    pub fn compacted(bytes: Vec<u8>) -> Self {
        if bytes.len() <= BATCH_BYTES {
            return Self::plain(bytes);
        }
        Self::compressed(&bytes)
    }

    pub(crate) fn plain(bytes: Vec<u8>) -> Self {
        Self {
            digest: Digest::of(&bytes),
            size_bytes: bytes.len() as u64,
            form: Form::Plain(Arc::new(bytes)),
        }
    }

    /// `bytes` must be longer than one frame.
    fn compressed(bytes: &[u8]) -> Self {
        let mut encoder = Encoder::default();
        for batch in bytes.chunks(BATCH_BYTES) {
            encoder.add(batch);
        }
        Self::encoded(encoder)
    }

    fn encoded(encoder: Encoder) -> Self {
        let (digest, size_bytes, stored) = encoder.finish();
        Self {
            digest,
            size_bytes,
            form: Form::Stored(Arc::new(stored)),
        }
    }

    /// The hash of its text.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The length of its text.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Opens it for reading.
    pub fn open(&self) -> Object {
        match &self.form {
            Form::Plain(bytes) => Object::of_hashed(self.digest, bytes.clone()),
            Form::Stored(stored) => self.open_stored(stored.clone()),
        }
    }

    /// Opens it in the form that a store would keep it in, which packs and remotes copy.
    pub(crate) fn open_as_stored(&self) -> Object {
        match &self.form {
            Form::Plain(bytes) if bytes.len() <= FRAME_BYTES => {
                self.open_stored(Arc::new(frames::compress(bytes)))
            }
            Form::Plain(bytes) => Self::compressed(bytes).open(),
            Form::Stored(_) => self.open(),
        }
    }

    fn open_stored(&self, stored: Arc<Vec<u8>>) -> Object {
        Object::open(self.digest, stored).expect("it was encoded under this digest")
    }
}

/// Compresses each batch of a text as soon as it is full.
#[derive(Default)]
struct DocumentWriter {
    batch: Vec<u8>,
    encoder: Encoder,
}

impl Write for DocumentWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.batch.extend_from_slice(bytes);
        while self.batch.len() > BATCH_BYTES {
            self.encoder.add(&self.batch[..BATCH_BYTES]);
            self.batch.drain(..BATCH_BYTES);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_reads_back_under_its_plain_hash_on_either_side_of_each_boundary() {
        for boundary in [FRAME_BYTES, BATCH_BYTES, 2 * BATCH_BYTES] {
            for size_bytes in [boundary - 1, boundary, boundary + 1] {
                let value = "x".repeat(size_bytes - r#""""#.len());
                let text = format!("\"{value}\"").into_bytes();
                for document in [
                    Document::of(&value, false),
                    Document::compacted(text.clone()),
                ] {
                    assert_eq!(document.digest(), Digest::of(&text));
                    assert_eq!(document.size_bytes(), size_bytes as u64);
                    assert!(document.open().read_at(0, usize::MAX).unwrap() == text);
                    assert!(document.open_as_stored().read_at(0, usize::MAX).unwrap() == text);
                }
            }
        }
    }
}
