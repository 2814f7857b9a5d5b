//! Text as people and runners save it.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

/// Colour and cursor sequences, also as pytest and vitest spell them inside XML.
static ANSI: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\x1b|#x1B|\x{FFFD})\[[0-9;]*m|\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
        .expect("the pattern is valid")
});

/// Decodes a document: UTF-8 or UTF-16 with or without a BOM, or the encoding that its XML
/// declaration names. What is none of these and has no UTF-8 sequence at all is read as Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match bytes {
        [0, 1..=0x7f, 0, _, ..] => UTF_16BE,
        [1..=0x7f, 0, _, 0, ..] => UTF_16LE,
        _ => declared(bytes).unwrap_or(UTF_8),
    };
    // A BOM outranks the guess.
    let (text, used, lossy) = encoding.decode(bytes);
    if lossy
        && used == UTF_8
        && !bytes.starts_with(b"\xef\xbb\xbf")
        && text.chars().all(|c| c.is_ascii() || c == '\u{fffd}')
    {
        return WINDOWS_1252.decode(bytes).0;
    }
    text
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(1024)];
    let head = String::from_utf8_lossy(&head[memchr::memchr(b'<', head)?..]);
    let declaration = head.split_once("<?xml ")?.1.split_once("?>")?.0;
    let label = declaration
        .split_once("encoding")?
        .1
        .split(['"', '\''])
        .nth(1)?;
    // Tools re-save a file and leave its declaration, so bytes that are sound UTF-8 are taken as that.
    let encoding =
        Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())?;
    (encoding != UTF_8 && std::str::from_utf8(bytes).is_err()).then_some(encoding)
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
    format!(
        "{}…",
        &text[..text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))]
    )
    .into()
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
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{feff}' => {
                shown.extend(character.escape_unicode());
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// `count` and its noun, as in `1 test` and `1,200 tests`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!(
        "{} {noun}{}",
        grouped(count),
        if count == 1 { "" } else { "s" }
    )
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
