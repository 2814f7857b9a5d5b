//! The ways that tools write a value, beyond the escapes that a [`Reading`] undoes.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use unicode_normalization::UnicodeNormalization;

use super::readings::Reading;
use super::redactor::MIN_SECRET_BYTES;

/// A shorter stretch of base64 turns up by chance in any large image.
const MIN_BASE64_CHARS: usize = 8;

/// A shorter line of a secret gives nothing away.
const MIN_LINE_BYTES: usize = 8;

/// Where MIME and PEM break their lines.
const BASE64_LINE_WIDTHS: [usize; 2] = [76, 64];

/// How a quote is written within quotes of its own kind: by shells, and by SQL, YAML, PowerShell and CSV.
const QUOTINGS: [(&str, &str); 4] = [
    ("'", r"'\''"),
    ("'", r#"'"'"'"#),
    ("'", "''"),
    ("\"", "\"\""),
];

/// The bytes of each spelling of `value`, but for UTF-16.
pub(super) fn of(value: &str) -> BTreeSet<Vec<u8>> {
    let mut texts = BTreeSet::from([
        value.to_owned(),
        value.replace("\r\n", "\n").replace('\n', "\r\n"),
        // A form has `+` for a space.
        value.replace(' ', "+"),
        value.nfc().collect(),
        value.nfd().collect(),
    ]);
    for (quote, quoted) in QUOTINGS {
        texts.insert(value.replace(quote, quoted));
    }
    texts.extend(telling_lines(value));
    texts.extend(in_base64(value));

    let mut spellings = BTreeSet::new();
    for text in &texts {
        add_with_readings(&mut spellings, text.as_bytes());
        add_with_readings(&mut spellings, &in_latin1(text));
    }
    spellings
}

/// A value may hold what looks like an escape, and that is undone along with the real ones around it.
fn add_with_readings(spellings: &mut BTreeSet<Vec<u8>>, written: &[u8]) {
    let mut reading = Reading::new(written);
    while reading.text.len() >= MIN_SECRET_BYTES {
        spellings.insert(reading.text.to_vec());
        if !reading.deepen() {
            break;
        }
    }
}

fn in_base64(value: &str) -> Vec<String> {
    let mut unbroken = vec![STANDARD.encode(value), STANDARD_NO_PAD.encode(value)];
    let mut spellings = Vec::new();
    // Inside a longer encoding, the characters depend on where in a group of three bytes the value starts.
    for lead_bytes in 0..3 {
        let stretch = Base64Stretch::new(value, lead_bytes);
        if stretch.text.len() >= MIN_BASE64_CHARS {
            spellings.extend(stretch.broken_into_lines());
            unbroken.push(stretch.text);
        }
    }
    for text in unbroken {
        let url_safe = text.replace('+', "-").replace('/', "_");
        spellings.push(url_safe);
        spellings.push(text);
    }
    spellings
}

/// The characters of a longer encoding that depend on one value alone, and not on its neighbours.
struct Base64Stretch {
    text: String,
    /// How many characters of its first group of four come before it.
    lead_chars: usize,
}

impl Base64Stretch {
    fn new(value: &str, lead_bytes: usize) -> Self {
        let mut bytes = vec![0; lead_bytes];
        bytes.extend(value.as_bytes());
        let encoded = STANDARD_NO_PAD.encode(&bytes);
        // A byte has 8 bits, and a character holds 6.
        let lead_chars = (lead_bytes * 8).div_ceil(6);
        let whole_chars = bytes.len() * 8 / 6;
        Self {
            text: encoded[lead_chars..whole_chars].to_owned(),
            lead_chars,
        }
    }

    /// Each way that it may be broken. A line may end after any group of four characters.
    fn broken_into_lines(&self) -> Vec<String> {
        let first_group_end = 4 - self.lead_chars;
        let mut spellings = Vec::new();
        for width in BASE64_LINE_WIDTHS {
            let longest_first_line = width.min(self.text.len());
            for first_line_chars in (first_group_end..=longest_first_line).step_by(4) {
                let lines = self.lines(first_line_chars, width);
                spellings.push(lines.join("\n"));
                spellings.push(lines.join("\r\n"));
            }
        }
        spellings
    }

    fn lines(&self, first_line_chars: usize, width: usize) -> Vec<&str> {
        let (first, mut rest) = self.text.split_at(first_line_chars);
        let mut lines = vec![first];
        while !rest.is_empty() {
            let (line, after) = rest.split_at(width.min(rest.len()));
            lines.push(line);
            rest = after;
        }
        lines
    }
}

/// Logs indent and rejoin what has several lines. Short lines and a key's armour give nothing away.
fn telling_lines(value: &str) -> impl Iterator<Item = String> {
    value
        .lines()
        .map(str::trim)
        .filter(|line| line.len() >= MIN_LINE_BYTES && !line.starts_with("-----"))
        .map(str::to_owned)
}

/// With one byte for each character that Latin-1 has. Python's `ascii()` reads so too.
fn in_latin1(value: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for character in value.chars() {
        match u8::try_from(character) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}
