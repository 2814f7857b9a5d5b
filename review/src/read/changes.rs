//! The unified diff of a finding's two originals, which `patch` applies to the base.

use std::io::{self, BufRead, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use exhibit_capture::Kind;
use exhibit_cas::{Objects, canonical};
use exhibit_diff::{LineEndings, compare_text};
use exhibit_evidence::text;

use super::encoding::Encoding;
use super::page::fill_page;
use super::{Slice, utf8_reader};
use crate::{Error, Result, Review, Sides, Workspace};

impl Workspace {
    /// A temporary file with the unified diff of the text finding `key`. The review's rules apply, and line endings count.
    pub fn changes(&self, review: &Review, key: &str) -> Result<std::fs::File> {
        let findings = self.findings(review)?;
        let files = findings
            .files
            .iter()
            .map(|file| (&file.key, &file.name, &file.base, &file.head));
        let mut all = files.chain(
            findings
                .knowledge
                .iter()
                .map(|page| (&page.key, &page.path, &page.base, &page.head)),
        );
        let (_, name, base, head) = all.find(|(own, ..)| *own == key).ok_or_else(|| {
            Error::NotFound(format!("the review has no file with the key `{key}`"))
        })?;
        if base
            .iter()
            .chain(head)
            .any(|blob| !matches!(Kind::of(&blob.content_type), Kind::Text | Kind::Json))
        {
            return Err(Error::Invalid(format!(
                "`{name}` is not text, so it has no diff of lines"
            )));
        }
        let hashes = Sides { base, head }.map(|blob| blob.as_ref().map(|blob| blob.content_hash));
        let open = |hash: Option<_>| -> Result<Box<dyn BufRead>> {
            hash.map_or(Ok(Box::new(io::empty())), |hash| {
                utf8_reader(&self.store.open(&hash)?)
            })
        };
        let diff = compare_text(
            open(hashes.base)?,
            open(hashes.head)?,
            &review.noise()?,
            LineEndings::Exact,
        )?;
        let name = text::visible(name, false);
        let label = |hash: Option<_>, side: &str| {
            hash.map_or("/dev/null".into(), |_| {
                format!(
                    "{side}/{name}{}",
                    if name.contains(' ') { "\t" } else { "" }
                )
            })
        };
        let mut output = BufWriter::new(self.store.scratch_file()?);
        writeln!(
            output,
            "--- {}\n+++ {}",
            label(hashes.base, "a"),
            label(hashes.head, "b")
        )?;
        diff.write_unified(open(hashes.base)?, open(hashes.head)?, &mut output)?;
        output.rewind()?;
        Ok(output
            .into_inner()
            .map_err(io::IntoInnerError::into_error)?)
    }

    /// One page of that diff, from `offset` bytes into it.
    pub fn text_changes(&self, review: &Review, key: &str, offset: u64) -> Result<Slice> {
        let diff = self
            .diffs
            .get(canonical::digest(&(review.hash(), key)), || {
                Ok(Arc::new(Mutex::new(self.changes(review, key)?)))
            })?;
        let (mut file, mut bytes) = (
            diff.lock().unwrap_or_else(PoisonError::into_inner),
            Vec::new(),
        );
        let size_bytes = file.seek(SeekFrom::End(0))?;
        if offset > size_bytes {
            return Err(Error::InvalidOffset(format!(
                "the offset {offset} is past the diff's end, which is at {size_bytes}"
            )));
        }
        file.seek(SeekFrom::Start(offset))?;
        Read::take(&*file, 32 * 1024).read_to_end(&mut bytes)?;
        let (data, lossy) = fill_page(Encoding::Utf8.characters(&bytes));
        let lengths = bytes.utf8_chunks().flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .map(char::len_utf8)
                .chain(Some(chunk.invalid().len()).filter(|len| *len > 0))
        });
        let next_offset = Some(offset + lengths.take(data.chars().count()).sum::<usize>() as u64)
            .filter(|next| *next < size_bytes);
        Ok(Slice {
            data,
            offset,
            next_offset,
            lossy,
        })
    }
}
