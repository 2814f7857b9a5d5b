//! Searches text originals as streams.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;

use exhibit_capture::{Kind, Role};
use exhibit_cas::{Id, Object, Objects};
use exhibit_evidence::text;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Serialize;

use super::encoding::{Encoding, Pieces, units};
use crate::{Error, Publication, Result, Side, Workspace};

const PIECE_BYTES: usize = 1 << 20;

/// A line longer than a piece is searched in parts that overlap by this much.
const OVERLAP_BYTES: usize = 16 * 1024;
const PREVIEW_BYTES: usize = 200;

/// A pattern to look for.
#[derive(Clone, Debug)]
pub struct Search(Regex);

/// The first match in a line.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Hit {
    /// Its line, counting from 1.
    pub line: u64,
    /// Where it starts, in bytes.
    pub byte_offset: u64,
    /// Where it starts, in UTF-16 units.
    pub text_offset: u64,
    /// The part of the line around it.
    pub text: String,
}

impl Search {
    /// A regular expression or, if `is_literal`, a plain string.
    pub fn new(pattern: &str, is_literal: bool, ignore_case: bool) -> Result<Self> {
        let source = if is_literal {
            regex::escape(pattern)
        } else {
            pattern.to_owned()
        };
        let built = RegexBuilder::new(&source)
            .multi_line(true)
            .crlf(true)
            .case_insensitive(ignore_case)
            .build();
        let reason = |error: regex::Error| {
            error
                .to_string()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned()
        };
        built.map(Self).map_err(|error| {
            Error::Invalid(format!(
                "`{}` is not a regular expression: {}",
                text::clip(pattern, 200),
                reason(error)
            ))
        })
    }
}

/// A [`Hit`], and the original that it is in.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Match {
    /// Its side, in a review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    /// The run or publication.
    pub source_id: Id,
    /// The original.
    pub blob_id: String,
    /// The original's path.
    pub path: String,
    /// The place.
    #[serde(flatten)]
    pub hit: Hit,
}

impl Workspace {
    /// At most `limit` matches after the first `offset`, in the text originals of `sources`.
    pub fn search(
        &self,
        sources: &[(Option<Side>, Arc<Publication>)],
        search: &Search,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let (mut matches, mut seen) = (Vec::new(), 0);
        for (side, publication) in sources {
            let mut texts: Vec<_> = publication
                .manifest()
                .originals
                .iter()
                .filter(|original| matches!(original.kind(), Kind::Text | Kind::Json))
                .collect();
            // A report repeats what its attachments and logs say, and less legibly.
            texts.sort_by_key(|original| original.role == Role::Report);
            for batch in texts.chunks(1024) {
                let small = batch
                    .iter()
                    .filter(|original| original.bytes < 64 * 1024)
                    .map(|original| original.content_hash);
                self.store.prefetch(&small.collect::<Vec<_>>())?;
                for original in batch {
                    let mut keep = |hit| {
                        seen += 1;
                        let (source_id, blob_id, path) = (
                            publication.manifest().id,
                            original.blob_id.clone(),
                            original.path.clone(),
                        );
                        matches.extend((seen > offset).then_some(Match {
                            side: *side,
                            source_id,
                            blob_id,
                            path,
                            hit,
                        }));
                        if matches.len() < limit {
                            ControlFlow::Continue(())
                        } else {
                            ControlFlow::Break(())
                        }
                    };
                    if search
                        .scan(&self.store.open(&original.content_hash)?, &mut keep)?
                        .is_break()
                    {
                        return Ok(matches);
                    }
                }
            }
        }
        Ok(matches)
    }
}

impl Search {
    /// The first match from `from` on that lies within one line.
    fn find<'a>(&self, text: &'a [u8], mut from: usize) -> Option<regex::bytes::Match<'a>> {
        while from < text.len() {
            let start = self.0.find_at(text, from)?.start();
            let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at);
            match self.0.find_at(&text[..end], start) {
                None => from = end + 1,
                found => return found,
            }
        }
        None
    }

    /// Shows `each` the hits in an object, in order, until it breaks.
    fn scan(
        &self,
        object: &Object,
        each: &mut dyn FnMut(Hit) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let mut pieces = Pieces::new(object)?;
        let encoding = pieces.encoding;
        // Where `pending` starts, and the last line that had a hit.
        let (mut pending, mut byte, mut unit, mut line, mut last_hit) = (Vec::new(), 0, 0, 1, 0);
        let mut is_mid_line = false;
        loop {
            let piece = pieces.next(PIECE_BYTES)?;
            pending.extend(&*encoding.to_utf8(piece));
            let (searched, settled) = match memchr::memrchr(b'\n', &pending) {
                _ if piece.is_empty() => (pending.len(), pending.len()),
                Some(last) => (last + 1, last + 1),
                None => (
                    pending.len(),
                    Encoding::Utf8
                        .whole_characters(&pending[..pending.len().saturating_sub(OVERLAP_BYTES)]),
                ),
            };
            let (mut passed, byte_at_start) = (0, byte);
            let mut pass_to = |to: usize| {
                let stretch = &pending[std::mem::replace(&mut passed, to)..to];
                (byte, unit, line) = (
                    byte + stretch.len() as u64,
                    unit + units(stretch),
                    line + memchr::memchr_iter(b'\n', stretch).count() as u64,
                );
                (byte, unit, line)
            };
            // A BOM is no part of the first line. In a line that goes on, the last part had the first place.
            let has_bom = byte_at_start == 0 && pending.starts_with("\u{feff}".as_bytes());
            let mut from = if has_bom { 3 } else { usize::from(is_mid_line) };
            is_mid_line = settled < searched;
            let haystack = searchable(&pending[..searched], has_bom);
            while let Some(found) = self
                .find(&haystack, from)
                .filter(|found| found.start() < settled + usize::from(is_mid_line))
            {
                let start = memchr::memrchr(b'\n', &haystack[..found.start()])
                    .map_or(0, |at| at + 1)
                    .max(found.start().saturating_sub(PREVIEW_BYTES / 3));
                from = memchr::memchr(b'\n', &pending[found.start()..])
                    .map_or(pending.len(), |at| found.start() + at + 1);
                let shown =
                    String::from_utf8_lossy(&pending[start..from.min(start + 2 * PREVIEW_BYTES)]);
                let text = text::clip(
                    shown
                        .trim_start_matches('\u{fffd}')
                        .trim_end_matches(['\r', '\n']),
                    PREVIEW_BYTES,
                )
                .into_owned();
                let (byte, text_offset, line) = pass_to(found.start());
                let byte_offset = if encoding == Encoding::Utf8 {
                    byte
                } else {
                    2 + 2 * text_offset
                };
                if std::mem::replace(&mut last_hit, line) != line
                    && each(Hit {
                        line,
                        byte_offset,
                        text_offset,
                        text,
                    })
                    .is_break()
                {
                    return Ok(ControlFlow::Break(()));
                }
            }
            pass_to(settled);
            if piece.is_empty() {
                return Ok(ControlFlow::Continue(()));
            }
            pending.drain(..settled);
        }
    }
}

/// `text` with a stand-in for each faulty byte, which no pattern would match, and line breaks for its BOM.
fn searchable(text: &[u8], has_bom: bool) -> Cow<'_, [u8]> {
    if !has_bom && std::str::from_utf8(text).is_ok() {
        return text.into();
    }
    let mut mended: Vec<u8> = text
        .utf8_chunks()
        .flat_map(|chunk| {
            chunk
                .valid()
                .bytes()
                .chain(chunk.invalid().iter().map(|_| 0x1a))
        })
        .collect();
    mended
        .iter_mut()
        .take(if has_bom { 3 } else { 0 })
        .for_each(|byte| *byte = b'\n');
    mended.into()
}
