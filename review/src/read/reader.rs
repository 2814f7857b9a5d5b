//! Opens blobs, and reads one page of them, by byte or by UTF-16 unit.

use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use exhibit_capture::Kind;
use exhibit_cas::{Object, Objects, Store};

use super::blob::Blob;
use super::page::{
    Content, DEFAULT_BYTES, PAGE_UNITS, Page, PageKind, PageRequest, PageText, Slice, Verification,
    next_offset,
};
use super::text_index::{STRIDE_BYTES, TextIndex, TextPlace};
use crate::cache::{Cache, Weighed};
use crate::{Error, Result};

/// How many bytes of text indexes are kept. A gibibyte of text has an index of 3 MiB.
const CACHED_INDEX_BYTES: u64 = 16 << 20;

/// How much is read for a page of text, from the checkpoint before it. No unit takes more than three
/// bytes, so with a few to spare, a page ends before a character that this read cuts.
const TEXT_READ_BYTES: usize = STRIDE_BYTES + 3 * PAGE_UNITS + 16;

/// Reads the blobs of one store.
#[derive(Debug)]
pub(crate) struct BlobReader {
    store: Arc<Store>,
    text_indexes: Cache<TextIndex>,
}

impl BlobReader {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            text_indexes: Cache::new(CACHED_INDEX_BYTES),
        }
    }

    /// Opens a blob, after hashing all of it.
    pub(crate) fn open(&self, blob: &Blob) -> Result<Object> {
        let object = self.open_unverified(blob)?;
        object.verify()?;
        Ok(object)
    }

    /// Each byte is still proved as it is read.
    fn open_unverified(&self, blob: &Blob) -> Result<Object> {
        match &blob.in_memory {
            Some(object) => Ok(object.clone()),
            None => Ok(self.store.open(&blob.content_hash)?),
        }
    }

    /// The path of a verified private copy of a blob.
    pub(crate) fn copy(&self, blob: &Blob) -> Result<PathBuf> {
        let object = self.open_unverified(blob)?;
        Ok(self.store.copy(&object, extension_of(&blob.content_type))?)
    }

    pub(crate) fn page(&self, blob: &Blob, request: &PageRequest) -> Result<Page> {
        let is_text = matches!(Kind::of(&blob.content_type), Kind::Text | Kind::Json);
        let kind = if is_text && !request.asks_for_bytes() {
            PageKind::Text
        } else {
            PageKind::Binary
        };
        request.validate(kind)?;
        let content = match kind {
            PageKind::Text => Content::Text(self.text_page(blob, request)?),
            PageKind::Binary => Content::Binary(self.byte_page(blob, request)?),
        };
        Ok(Page {
            content_type: blob.content_type.clone(),
            content_hash: blob.content_hash,
            bytes: blob.bytes,
            verified: request.verify,
            content,
        })
    }

    fn byte_page(&self, blob: &Blob, request: &PageRequest) -> Result<Slice> {
        let object = if request.verify == Verification::Range && blob.in_memory.is_none() {
            self.store.open_for_ranges(&blob.content_hash)?
        } else {
            self.open(blob)?
        };
        let size_bytes = object.size();
        let offset = request.byte_offset.unwrap_or(0);
        if offset > size_bytes {
            return Err(Error::InvalidOffset(format!(
                "the byte offset {offset} is past the end, which is at {size_bytes}"
            )));
        }
        let max_bytes = request.max_bytes.unwrap_or(DEFAULT_BYTES);
        let bytes = object.read_at(offset, max_bytes as usize)?;
        Ok(Slice {
            data: BASE64.encode(&bytes),
            offset,
            next_offset: next_offset(offset + bytes.len() as u64, size_bytes),
            lossy: false,
        })
    }

    fn text_page(&self, blob: &Blob, request: &PageRequest) -> Result<Slice> {
        let object = self.open_unverified(blob)?;
        // Building the index reads every byte, so the first time, it is the full pass too.
        let index = self.text_indexes.get_or_make(blob.content_hash, || {
            let index = TextIndex::build(&object)?;
            Ok(Weighed {
                weight: index.size_bytes(),
                value: Arc::new(index),
            })
        })?;
        object.verify()?;

        let start = match request.line {
            Some(line) => TextPlace::Line(line),
            None => TextPlace::Unit(request.text_offset.unwrap_or(0)),
        };
        let checkpoint = index.checkpoint_before(start)?;
        let bytes = object.read_at(checkpoint.byte, TEXT_READ_BYTES)?;
        let mut characters = index.encoding.characters(&bytes);
        let offset = checkpoint.skip_to(start, &mut characters)?;

        let PageText { data, lossy } = PageText::fill(characters);
        let page_end = offset + data.encode_utf16().count() as u64;
        Ok(Slice {
            data,
            offset,
            next_offset: next_offset(page_end, index.end().unit),
            lossy,
        })
    }
}

/// The file extension for a media type.
fn extension_of(content_type: &str) -> &str {
    let subtype = content_type.rsplit(['/', '+']).next().unwrap_or_default();
    match subtype {
        "plain" => "txt",
        "markdown" => "md",
        "octet-stream" => "bin",
        other => other,
    }
}
