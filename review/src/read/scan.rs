//! Finds the lines of one text that match a pattern, as a stream.

use std::borrow::Cow;
use std::iter;
use std::ops::{ControlFlow, Range};

use exhibit_cas::Object;
use exhibit_evidence::text;
use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::encoding::{Encoding, Pieces, UTF16_BOM_BYTES, utf16_units};

/// A search that is cancelled stops between two pieces.
const PIECE_BYTES: usize = 256 * 1024;

/// A line longer than a piece is searched in parts that overlap by this much.
const OVERLAP_BYTES: usize = 16 * 1024;

/// How much of its line a hit shows, and how much of that may come before the match.
const PREVIEW_BYTES: usize = 200;
const PREVIEW_LEAD_BYTES: usize = PREVIEW_BYTES / 3;

const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

/// ASCII's "substitute". It takes the place of a faulty byte, which no pattern would match.
const SUBSTITUTE: u8 = 0x1a;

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

/// Takes each hit, and says whether to go on.
type OnHit<'a> = &'a mut dyn FnMut(Hit) -> ControlFlow<()>;

/// Shows `on_hit` the hits in an object, in order, until it breaks.
pub(super) fn scan(regex: &Regex, object: &Object, on_hit: OnHit) -> Result<ControlFlow<()>> {
    let mut pieces = Pieces::new(object)?;
    let encoding = pieces.encoding;
    let mut scanner = Scanner::new(regex, encoding);
    // What is read and not yet done with, as UTF-8.
    let mut pending = Vec::new();
    loop {
        let piece = pieces.next(PIECE_BYTES)?;
        if piece.is_empty() {
            return Ok(scanner.search(&pending, Window::whole(&pending), on_hit));
        }
        pending.extend_from_slice(&encoding.to_utf8(piece));
        let window = Window::before_more(&pending);
        if scanner.search(&pending, window, on_hit).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        pending.drain(..window.settled);
    }
}

/// How much of the pending text one search covers.
#[derive(Clone, Copy)]
struct Window {
    /// A match may reach this far.
    searched: usize,
    /// The text is done with this far. The rest is searched again, with what follows it.
    settled: usize,
}

impl Window {
    fn whole(text: &[u8]) -> Self {
        Self {
            searched: text.len(),
            settled: text.len(),
        }
    }

    /// The whole lines of a `text` that goes on or, if it has none, a part of its one line.
    fn before_more(text: &[u8]) -> Self {
        if let Some(last_break) = memrchr(b'\n', text) {
            return Self::whole(&text[..=last_break]);
        }
        let before_overlap = &text[..text.len().saturating_sub(OVERLAP_BYTES)];
        Self {
            searched: text.len(),
            settled: Encoding::Utf8.whole_characters(before_overlap),
        }
    }
}

/// A place in a text.
struct Position {
    /// In the text as UTF-8.
    byte: u64,
    unit: u64,
    line: u64,
}

impl Position {
    fn advance_over(&mut self, text: &[u8]) {
        self.byte += text.len() as u64;
        self.unit += utf16_units(text);
        self.line += memchr_iter(b'\n', text).count() as u64;
    }
}

/// What a search of one text carries from window to window.
struct Scanner<'a> {
    regex: &'a Regex,
    encoding: Encoding,
    /// Between windows, where the pending text starts.
    position: Position,
    /// Whether the pending text starts within a line.
    is_mid_line: bool,
    /// The parts of a long line give one hit between them.
    last_hit_line: Option<u64>,
}

impl<'a> Scanner<'a> {
    fn new(regex: &'a Regex, encoding: Encoding) -> Self {
        Self {
            regex,
            encoding,
            position: Position {
                byte: 0,
                unit: 0,
                line: 1,
            },
            is_mid_line: false,
            last_hit_line: None,
        }
    }

    /// Shows `on_hit` the hits in a `window` of the `pending` text, and moves past what is settled.
    fn search(&mut self, pending: &[u8], window: Window, on_hit: OnHit) -> ControlFlow<()> {
        // A BOM is no part of the first line.
        let has_bom = self.position.byte == 0 && pending.starts_with(UTF8_BOM);
        let bom_len = if has_bom { UTF8_BOM.len() } else { 0 };
        let haystack = searchable(&pending[..window.searched], bom_len);

        // Within a line, `^` would match at the first byte of a window. So a match that starts
        // there is left to the window before, which can see what precedes it.
        let mut from = if has_bom {
            bom_len
        } else {
            usize::from(self.is_mid_line)
        };
        self.is_mid_line = window.settled < window.searched;
        let starts_end = window.settled + usize::from(self.is_mid_line);

        let mut passed = 0;
        while let Some(start) = self.find_within_line(&haystack, from)
            && start < starts_end
        {
            let line_end = match memchr(b'\n', &pending[start..]) {
                Some(distance) => start + distance + 1,
                None => pending.len(),
            };
            from = line_end;
            self.position.advance_over(&pending[passed..start]);
            passed = start;

            if self.last_hit_line != Some(self.position.line) {
                self.last_hit_line = Some(self.position.line);
                let shown = preview_range(&haystack, start, line_end);
                on_hit(self.hit_here(&pending[shown]))?;
            }
        }
        self.position.advance_over(&pending[passed..window.settled]);
        ControlFlow::Continue(())
    }

    /// The start of the first match from `from` on that lies within one line.
    fn find_within_line(&self, text: &[u8], mut from: usize) -> Option<usize> {
        while from < text.len() {
            let start = self.regex.find_at(text, from)?.start();
            let line_end = match memchr(b'\n', &text[start..]) {
                Some(distance) => start + distance,
                None => text.len(),
            };
            // That match may run past its line, so the line is searched on its own.
            if let Some(found) = self.regex.find_at(&text[..line_end], start) {
                return Some(found.start());
            }
            from = line_end + 1;
        }
        None
    }

    /// The hit at the present position, with a preview made of `shown`.
    fn hit_here(&self, shown: &[u8]) -> Hit {
        let byte_offset = match self.encoding {
            Encoding::Utf8 => self.position.byte,
            Encoding::Utf16(_) => UTF16_BOM_BYTES as u64 + 2 * self.position.unit,
        };
        // The preview may start inside a character.
        let shown = String::from_utf8_lossy(shown);
        let shown = shown
            .trim_start_matches(char::REPLACEMENT_CHARACTER)
            .trim_end_matches(['\r', '\n']);
        Hit {
            line: self.position.line,
            byte_offset,
            text_offset: self.position.unit,
            text: text::clip(shown, PREVIEW_BYTES).into_owned(),
        }
    }
}

/// The part of a line to show for a match at `match_start`. It has bytes to spare, to be clipped.
fn preview_range(haystack: &[u8], match_start: usize, line_end: usize) -> Range<usize> {
    let line_start = match memrchr(b'\n', &haystack[..match_start]) {
        Some(line_break) => line_break + 1,
        None => 0,
    };
    let start = line_start.max(match_start.saturating_sub(PREVIEW_LEAD_BYTES));
    start..line_end.min(start + 2 * PREVIEW_BYTES)
}

/// `text` with a stand-in for each faulty byte, and line breaks for its first `bom_len` bytes.
fn searchable(text: &[u8], bom_len: usize) -> Cow<'_, [u8]> {
    if bom_len == 0 && str::from_utf8(text).is_ok() {
        return Cow::Borrowed(text);
    }
    let mut mended = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        mended.extend_from_slice(chunk.valid().as_bytes());
        mended.extend(iter::repeat_n(SUBSTITUTE, chunk.invalid().len()));
    }
    for byte in mended.iter_mut().take(bom_len) {
        *byte = b'\n';
    }
    Cow::Owned(mended)
}
