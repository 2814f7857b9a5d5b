//! Compares two texts.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, BufRead, Write};

use exhibit_capture::Kind;
use exhibit_cas::{Digest, Object};
use exhibit_diff::{DataFormat, LineEndings, UnsteadyLines, compare_text_with};
use exhibit_evidence::text;

use super::{ContentComparer, ContentVerdict, data};
use crate::Result;
use crate::encoding::{starts_like_har, utf8_reader};
use crate::findings::model::{FileFinding, TextChange};
use crate::findings::snapshots;
use crate::method::Method;
use crate::sides::{Side, Sides};

/// A larger JSON document is compared as text, and a larger text is streamed.
pub(super) const IN_MEMORY_BYTES: u64 = 16 << 20;
/// A log of requests holds their bodies, and is never compared as text.
const HAR_IN_MEMORY_BYTES: u64 = 128 << 20;
const PREVIEW_BYTES: usize = 8192;

impl ContentComparer<'_> {
    /// Compares two documents by their values if both are JSON or other data, and otherwise by their lines.
    pub(super) fn compare_as_texts(
        &self,
        file: &mut FileFinding,
        hashes: Sides<Digest>,
    ) -> Result<ContentVerdict> {
        let objects = Sides {
            base: self.objects.open(&hashes.base)?,
            head: self.objects.open(&hashes.head)?,
        };
        let reads_data = self.method > Method::One;
        let is_named_har = reads_data && data::declared_format(file) == Some(DataFormat::Har);
        let bytes = read_within(
            &objects,
            if is_named_har {
                HAR_IN_MEMORY_BYTES
            } else {
                IN_MEMORY_BYTES
            },
        )?;
        let Some(texts) = bytes.as_ref().and_then(decode_both) else {
            if reads_data
                && (is_named_har
                    || starts_like_har(&objects.base)?
                    || starts_like_har(&objects.head)?)
            {
                return Ok(ContentVerdict::Differs);
            }
            return self.compare_lines(file, &TextSource::Streamed(&objects));
        };

        let variants = self.other_texts_of_base(file)?;
        let documents = texts.map(|text| text.as_ref());
        let format = data::format_of(file, documents).filter(|_| reads_data);
        if format == Some(DataFormat::Har) {
            // Its lines would show the credentials in its headers.
            let verdict = self.compare_data(file, DataFormat::Har, documents, &variants);
            return Ok(verdict.unwrap_or(ContentVerdict::Differs));
        }
        let pairs: Vec<Sides<&str>> = variants
            .iter()
            .map(|variant| Sides {
                base: documents.base,
                head: variant,
            })
            .collect();
        if file.kind == Kind::Json
            && let Some(verdict) = self.compare_values(file, documents, &pairs)
        {
            return Ok(verdict);
        }
        if let Some(verdict) =
            format.and_then(|format| self.compare_data(file, format, documents, &variants))
        {
            return Ok(verdict);
        }

        if self.method > Method::One {
            file.snapshots = snapshots::changes_within(&file.name, documents);
        }
        if variants.is_empty() {
            return self.compare_lines(file, &TextSource::Decoded(texts));
        }
        self.compare_unsteady_lines(file, texts, &variants)
    }

    fn other_texts_of_base(&self, file: &FileFinding) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for version in &file.other_versions.base {
            if version.bytes <= IN_MEMORY_BYTES {
                let bytes = self.objects.read(&version.content_hash)?;
                texts.extend(decode_losslessly(&bytes).map(Cow::into_owned));
            }
        }
        Ok(texts)
    }

    /// Leaves out the lines that differ only in what the base's `variants` differ in, unless there are no others.
    fn compare_unsteady_lines(
        &self,
        file: &mut FileFinding,
        mut texts: Sides<Cow<str>>,
        variants: &[String],
    ) -> Result<ContentVerdict> {
        let mut unsteady = UnsteadyLines::new(&texts.base, &self.noise);
        for variant in variants {
            unsteady.learn(variant)?;
        }
        let mut silencers = BTreeSet::new();
        let steadied = unsteady.steadied(&texts.head, &mut silencers)?;
        if !silencers.is_empty() {
            let rest = compare_text_with(
                texts.base.as_bytes(),
                steadied.as_bytes(),
                &self.noise,
                LineEndings::Exact,
                self.effort,
            )?;
            file.noise = rest.edits.is_empty();
            file.silencers = Vec::from_iter(silencers);
            if !file.noise {
                texts.head = steadied.into();
            }
        }
        self.compare_lines(file, &TextSource::Decoded(texts))
    }

    fn compare_lines(&self, file: &mut FileFinding, texts: &TextSource) -> Result<ContentVerdict> {
        let diff = compare_text_with(
            self.cancellation.reader(texts.open(Side::Base)?),
            self.cancellation.reader(texts.open(Side::Head)?),
            &self.noise,
            LineEndings::Ignored,
            self.effort,
        )?;
        let is_unedited = diff.edits.is_empty();
        if is_unedited && diff.quieted > 0 {
            return Ok(ContentVerdict::Same);
        }

        let mut preview = Preview::default();
        let base = texts.open(Side::Base)?;
        let head = texts.open(Side::Head)?;
        let written = match self.method {
            Method::One => diff.write_unified(base, head, &mut preview),
            Method::Two => diff.write_excerpt(base, head, &mut preview),
        };
        // A full preview stops its writer with an error, which is no failure.
        if let Err(error) = written
            && !preview.is_full()
        {
            return Err(error.into());
        }

        let (added, removed) = diff.totals();
        let line_endings_only = is_unedited && diff.ending_changes > 0;
        file.kind = Kind::Text;
        file.text = Some(TextChange {
            added,
            encoding_only: is_unedited && !line_endings_only,
            line_endings_only,
            preview: preview.to_text(),
            removed,
        });
        Ok(ContentVerdict::Differs)
    }
}

/// Where the lines of two texts are read from.
enum TextSource<'a> {
    Decoded(Sides<Cow<'a, str>>),
    Streamed(&'a Sides<Object>),
}

impl TextSource<'_> {
    fn open(&self, side: Side) -> Result<Box<dyn BufRead + '_>> {
        match self {
            Self::Decoded(texts) => Ok(Box::new(texts.get(side).as_bytes())),
            Self::Streamed(objects) => utf8_reader(objects.get(side)),
        }
    }
}

fn read_within(objects: &Sides<Object>, max_bytes: u64) -> Result<Option<Sides<Vec<u8>>>> {
    if objects.base.size() > max_bytes || objects.head.size() > max_bytes {
        return Ok(None);
    }
    Ok(Some(Sides {
        base: objects.base.read_at(0, usize::MAX)?,
        head: objects.head.read_at(0, usize::MAX)?,
    }))
}

fn decode_both(bytes: &Sides<Vec<u8>>) -> Option<Sides<Cow<'_, str>>> {
    Some(Sides {
        base: decode_losslessly(&bytes.base)?,
        head: decode_losslessly(&bytes.head)?,
    })
}

/// Bytes that did not decode would all look alike, so then the bytes themselves are compared.
pub(super) fn decode_losslessly(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let decoded = text::decode(bytes);
    if decoded.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(bytes).is_err() {
        return None;
    }
    Some(decoded)
}

/// Takes one byte more than a preview holds, and then stops its writer.
#[derive(Default)]
struct Preview {
    bytes: Vec<u8>,
}

impl Preview {
    fn is_full(&self) -> bool {
        self.bytes.len() > PREVIEW_BYTES
    }

    fn to_text(&self) -> String {
        text::clip(&String::from_utf8_lossy(&self.bytes), PREVIEW_BYTES).into_owned()
    }
}

impl Write for Preview {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = PREVIEW_BYTES + 1 - self.bytes.len();
        self.bytes.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
