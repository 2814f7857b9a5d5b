//! Text as people and runners save it.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

const UTF_8_BOM: &[u8] = b"\xef\xbb\xbf";

/// How far into a document its XML declaration is looked for.
const DECLARATION_BYTES: usize = 1024;

/// Colour and cursor sequences, also as pytest and vitest spell them inside XML.
static ANSI: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\x1b|#x1B|\x{FFFD})\[[0-9;]*m|\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
        .expect("the pattern is valid")
});

/// Decodes a document: UTF-8 or UTF-16 with or without a BOM, or the encoding that its XML
/// declaration names. What is none of these and has no UTF-8 sequence at all is read as Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let guess = match bytes {
        // In UTF-16, every other byte of ASCII text is zero.
        [0, 1..=0x7f, 0, _, ..] => UTF_16BE,
        [1..=0x7f, 0, _, 0, ..] => UTF_16LE,
        _ => declared_encoding(bytes).unwrap_or(UTF_8),
    };
    // A BOM outranks the guess.
    let (text, used, had_errors) = guess.decode(bytes);
    let is_latin_1 = had_errors
        && used == UTF_8
        && !bytes.starts_with(UTF_8_BOM)
        && text
            .chars()
            .all(|c| c.is_ascii() || c == char::REPLACEMENT_CHARACTER);
    if is_latin_1 {
        let (text, _, _) = WINDOWS_1252.decode(bytes);
        return text;
    }
    text
}

/// The encoding other than UTF-8 that an XML declaration names, if it is to be believed.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(DECLARATION_BYTES)];
    let first_tag = memchr::memchr(b'<', head)?;
    let head = String::from_utf8_lossy(&head[first_tag..]);
    let (_, after_opening) = head.split_once("<?xml ")?;
    let (declaration, _) = after_opening.split_once("?>")?;
    let (_, after_key) = declaration.split_once("encoding")?;
    let label = after_key.split(['"', '\'']).nth(1)?;

    let encoding = Encoding::for_label(label.as_bytes())?;
    if encoding == UTF_8 || !encoding.is_ascii_compatible() {
        return None;
    }
    // Tools re-save a file and leave its declaration, so bytes that are sound UTF-8 are taken as that.
    if str::from_utf8(bytes).is_ok() {
        return None;
    }
    Some(encoding)
}

/// A document whose lines all end in a lone CR, with LF in its place.
pub fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains('\n') && text.contains('\r') {
        text.replace('\r', "\n").into()
    } else {
        text
    }
}

/// Removes terminal colour and cursor sequences.
pub fn strip_ansi(text: &str) -> Cow<'_, str> {
    if text.contains(['\x1b', '\u{fffd}']) || text.contains("#x1B") {
        ANSI.replace_all(text, "")
    } else {
        text.into()
    }
}

/// Cuts `text` to at most `max_bytes`, ending in `…` if anything was cut.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let room = max_bytes.saturating_sub('…'.len_utf8());
    let kept = &text[..text.floor_char_boundary(room)];
    format!("{kept}…").into()
}

/// Cuts the middle out of a name of more than `max_bytes`. Its end is what tells it from its neighbours.
pub fn clip_middle(name: &str, max_bytes: usize) -> Cow<'_, str> {
    if name.len() <= max_bytes {
        return name.into();
    }
    let room = max_bytes.saturating_sub('…'.len_utf8());
    let start = &name[..name.floor_char_boundary(room / 3)];
    let end = &name[name.ceil_char_boundary(name.len() - (room - start.len()))..];
    format!("{start}…{end}").into()
}

/// Makes untrusted text safe to show. Colour codes go; other controls and the marks that reorder text
/// are spelled out; line breaks and tabs stay only if `multiline`.
pub fn visible(text: &str, multiline: bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in strip_ansi(text).replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' if multiline => shown.push(character),
            '\n' => shown.push_str("\\n"),
            '\t' => shown.push(' '),
            _ if is_control_or_reordering(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

fn is_control_or_reordering(character: char) -> bool {
    matches!(
        character,
        '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{feff}'
    )
}

/// `count` and its noun, as in `1 test` and `1,200 tests`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(count))
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// Composes accents, which macOS stores apart, so that a name is the same on every machine.
pub fn compose(text: &mut String) {
    if !text.is_ascii() {
        *text = text.nfc().collect();
    }
}

/// The last part of a path, which may come from Unix or from Windows.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A .NET test's `name` without the `class` that it may start with.
pub fn without_class<'a>(name: &'a str, class: &str) -> &'a str {
    let method = name
        .strip_prefix(class)
        .and_then(|rest| rest.strip_prefix('.'));
    method.unwrap_or(name)
}

/// How many bytes of white space `line` starts with.
pub(crate) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// `text` without the space around it, unless nothing is left.
pub(crate) fn non_blank(text: &str) -> Option<String> {
    match text.trim() {
        "" => None,
        trimmed => Some(trimmed.to_owned()),
    }
}

pub(crate) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub(crate) fn contains_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}
