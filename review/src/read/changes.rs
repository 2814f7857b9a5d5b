//! The unified diff of a finding's two originals, which `patch` applies to the base.

use std::fs::File;
use std::io::{self, BufRead, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use exhibit_capture::Kind;
use exhibit_cas::{Objects, Store, canonical};
use exhibit_diff::{DataFormat, LineEndings, Noise, compare_text};
use exhibit_evidence::text;

use super::page::{PageText, Slice, next_offset};
use crate::cache::{Cache, Weighed};
use crate::encoding::{Encoding, starts_like_har, utf8_reader};
use crate::findings::{BlobRef, Findings};
use crate::publish::Publisher;
use crate::review::Review;
use crate::sides::{Side, Sides};
use crate::{Error, Result};

/// How many diffs stay open. They lie on disk, so each costs a file descriptor and little memory.
const OPEN_DIFFS: u64 = 32;

/// How much of a diff is read for a page, which is more than any page holds.
const PAGE_READ_BYTES: u64 = 32 * 1024;

/// Writes diffs to temporary files, and pages them.
#[derive(Debug)]
pub(crate) struct DiffReader {
    store: Arc<Store>,
    publisher: Arc<Publisher>,
    open_diffs: Cache<Mutex<File>>,
}

impl DiffReader {
    pub(crate) fn new(store: Arc<Store>, publisher: Arc<Publisher>) -> Self {
        Self {
            store,
            publisher,
            open_diffs: Cache::new(OPEN_DIFFS),
        }
    }

    /// Writes the diff of the text finding `key` to a temporary file, and rewinds it.
    pub(crate) fn write(&self, review: &Review, key: &str) -> Result<File> {
        let findings = self.publisher.findings(review)?;
        let file = ChangedFile::find(&findings, key)?;
        file.check_is_text()?;
        let diff = compare_text(
            self.open(file.blobs.base)?,
            self.open(file.blobs.head)?,
            &review.noise()?,
            LineEndings::Exact,
        )?;

        let mut output = BufWriter::new(self.store.scratch_file()?);
        writeln!(output, "--- {}", file.label(Side::Base))?;
        writeln!(output, "+++ {}", file.label(Side::Head))?;
        let base = self.open(file.blobs.base)?;
        let head = self.open(file.blobs.head)?;
        diff.write_unified(base, head, &mut output)?;
        output.rewind()?;
        Ok(output
            .into_inner()
            .map_err(io::IntoInnerError::into_error)?)
    }

    /// Reads one side's text. A side that lacks the file reads as empty, and a log of requests without its headers.
    fn open(&self, blob: Option<&BlobRef>) -> Result<Box<dyn BufRead>> {
        let Some(blob) = blob else {
            return Ok(Box::new(io::empty()));
        };
        let object = self.store.open(&blob.content_hash)?;
        if !starts_like_har(&object)? {
            return utf8_reader(&object);
        }
        let log = io::read_to_string(utf8_reader(&object)?)?;
        match DataFormat::Har.convert(&log, &log, &Noise::default()) {
            Some(requests) => Ok(Box::new(io::Cursor::new(requests.head + "\n"))),
            None => Err(Error::Invalid(
                "this log of requests does not parse, and its lines may show credentials".into(),
            )),
        }
    }

    /// One page of the diff of the finding `key`, from `offset` bytes into it.
    pub(crate) fn page(&self, review: &Review, key: &str, offset: u64) -> Result<Slice> {
        let cache_key = canonical::digest(&(review.hash(), key));
        let diff = self.open_diffs.get_or_make(cache_key, || {
            let value = Arc::new(Mutex::new(self.write(review, key)?));
            Ok(Weighed { value, weight: 1 })
        })?;

        let mut file = diff.lock().unwrap_or_else(PoisonError::into_inner);
        let size_bytes = file.seek(SeekFrom::End(0))?;
        if offset > size_bytes {
            return Err(Error::InvalidOffset(format!(
                "the offset {offset} is past the diff's end, which is at {size_bytes}"
            )));
        }
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::new();
        Read::take(&*file, PAGE_READ_BYTES).read_to_end(&mut bytes)?;

        let PageText { data, lossy } = PageText::fill(Encoding::Utf8.characters(&bytes));
        let page_end = offset + len_of_characters(&bytes, data.chars().count()) as u64;
        Ok(Slice {
            data,
            offset,
            next_offset: next_offset(page_end, size_bytes),
            lossy,
        })
    }
}

/// How many of the UTF-8 `bytes` their first `count` characters take. A fault is one character.
fn len_of_characters(bytes: &[u8], count: usize) -> usize {
    let mut len = 0;
    let mut remaining = count;
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars().take(remaining) {
            len += character.len_utf8();
            remaining -= 1;
        }
        if remaining == 0 {
            break;
        }
        len += chunk.invalid().len();
        remaining -= 1;
    }
    len
}

/// The finding of a file or of a knowledge page.
struct ChangedFile<'a> {
    name: &'a str,
    blobs: Sides<Option<&'a BlobRef>>,
}

impl<'a> ChangedFile<'a> {
    fn new(name: &'a str, base: Option<&'a BlobRef>, head: Option<&'a BlobRef>) -> Self {
        let blobs = Sides { base, head };
        Self { name, blobs }
    }

    fn find(findings: &'a Findings, key: &str) -> Result<Self> {
        if let Some(file) = findings.files.iter().find(|file| file.key == key) {
            return Ok(Self::new(
                &file.name,
                file.base.as_ref(),
                file.head.as_ref(),
            ));
        }
        if let Some(page) = findings.knowledge.iter().find(|page| page.key == key) {
            return Ok(Self::new(
                &page.path,
                page.base.as_ref(),
                page.head.as_ref(),
            ));
        }
        Err(Error::NotFound(format!(
            "the review has no file with the key `{key}`"
        )))
    }

    fn check_is_text(&self) -> Result<()> {
        for (_, blob) in self.blobs.each() {
            if let Some(blob) = blob
                && !matches!(Kind::of(&blob.content_type), Kind::Text | Kind::Json)
            {
                return Err(Error::Invalid(format!(
                    "`{}` is not text, so it has no diff of lines",
                    self.name
                )));
            }
        }
        Ok(())
    }

    /// What the diff's header calls one side's file.
    fn label(&self, side: Side) -> String {
        if self.blobs.get(side).is_none() {
            return "/dev/null".into();
        }
        let folder = match side {
            Side::Base => "a",
            Side::Head => "b",
        };
        let name = text::visible(self.name, false);
        // `patch` ends a name at its first space, unless a tab ends it.
        let terminator = if name.contains(' ') { "\t" } else { "" };
        format!("{folder}/{name}{terminator}")
    }
}
