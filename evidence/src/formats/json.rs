//! JSON as runners write it: with raw control characters, half an emoji, or no end.

use std::borrow::Cow;
use std::ops::Range;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::report::{Content, Report, duration_ms, seconds_to_ms};
use crate::GapCode;
use crate::limits::{self, Limit};

/// The length of an escape such as `\u00e9`.
const UNICODE_ESCAPE_BYTES: usize = 6;
const HIGH_SURROGATES: Range<u16> = 0xd800..0xdc00;
const LOW_SURROGATES: Range<u16> = 0xdc00..0xe000;
const REPLACEMENT_UNIT: u16 = 0xfffd;

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A number, which may be written as a string. An odd value counts as none, so that it costs no case.
#[derive(Clone, Copy, Default)]
pub(super) struct Number(Option<f64>);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Value::deserialize(deserializer)? {
            Value::Number(number) => number.as_f64(),
            Value::String(text) => text.trim().parse().ok(),
            _ => None,
        }))
    }
}

impl Number {
    pub(super) fn whole(self) -> Option<u32> {
        self.0.map(|number| number as u32)
    }

    pub(super) fn count(self) -> u64 {
        self.whole().unwrap_or(0).into()
    }

    pub(super) fn as_milliseconds(self) -> Option<u64> {
        duration_ms(self.0?)
    }

    pub(super) fn seconds_as_milliseconds(self) -> Option<u64> {
        seconds_to_ms(self.0?)
    }
}

/// Parses as much of `document` as is there, and notes in `report` what is not.
pub(super) fn read<T: DeserializeOwned>(
    document: &str,
    report: &mut Report,
) -> Result<Option<T>, Limit> {
    let scan = Scan::of_first_value(document)?;
    if !scan.open.is_empty() {
        report.cut_short();
    } else if scan.rest().lines().any(|line| line.starts_with('{')) {
        report.gap(GapCode::BrokenReport, "holds more than one document");
    }

    let mended = scan.into_mended();
    let mut deserializer = serde_json::Deserializer::from_str(&mended);
    // The scan has bounded the depth.
    deserializer.disable_recursion_limit();
    match T::deserialize(&mut deserializer) {
        Ok(value) => Ok(Some(value)),
        Err(error) => {
            report.gap(GapCode::BrokenReport, format!("cannot be read: {error}"));
            Ok(None)
        }
    }
}

/// What it takes to make well-formed JSON of the first value in a document.
struct Scan<'a> {
    document: &'a str,
    /// The objects and arrays that have not ended, outermost first.
    open: Vec<Container>,
    patches: Vec<Patch>,
    /// Where the last whole member ends.
    whole_until: usize,
}

struct Container {
    closing_bracket: char,
    members: usize,
}

/// Bytes of a string that a strict parser refuses, and what it is given in their place.
struct Patch {
    range: Range<usize>,
    replacement: String,
}

impl<'a> Scan<'a> {
    fn of_first_value(document: &'a str) -> Result<Self, Limit> {
        let mut scan = Self {
            document,
            open: Vec::new(),
            patches: Vec::new(),
            whole_until: 0,
        };
        let mut at = 0;
        while let Some(&byte) = document.as_bytes().get(at) {
            match byte {
                b'"' => {
                    at = scan.pass_string(at + 1);
                    continue;
                }
                b'{' => scan.open_container(at, '}')?,
                b'[' => scan.open_container(at, ']')?,
                b',' => scan.end_member(at)?,
                b'}' | b']' => {
                    scan.open.pop();
                    scan.whole_until = at + 1;
                    if scan.open.is_empty() {
                        break;
                    }
                }
                _ => {}
            }
            at += 1;
        }
        Ok(scan)
    }

    fn open_container(&mut self, at: usize, closing_bracket: char) -> Result<(), Limit> {
        self.open.push(Container {
            closing_bracket,
            members: 1,
        });
        self.whole_until = at + 1;
        limits::DEPTH.check(self.open.len())
    }

    fn end_member(&mut self, comma_at: usize) -> Result<(), Limit> {
        self.whole_until = comma_at;
        if let Some(container) = self.open.last_mut() {
            container.members += 1;
            limits::CASES.check(container.members)?;
        }
        Ok(())
    }

    /// Passes the string whose content starts at `at`, and returns where it ends.
    fn pass_string(&mut self, mut at: usize) -> usize {
        let bytes = self.document.as_bytes();
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'"' => return at + 1,
                b'\\' => at = self.pass_escape(at),
                ..b' ' => {
                    self.patches.push(Patch {
                        range: at..at + 1,
                        replacement: format!("\\u{byte:04x}"),
                    });
                    at += 1;
                }
                _ => at += 1,
            }
        }
        at
    }

    /// Passes the escape whose backslash is at `at`, and returns where to go on.
    fn pass_escape(&mut self, at: usize) -> usize {
        let is_high = self.escapes_one_of(at, HIGH_SURROGATES);
        if !is_high && !self.escapes_one_of(at, LOW_SURROGATES) {
            // Only the byte after the backslash could be taken for something else.
            return at + 2;
        }
        let end = at + UNICODE_ESCAPE_BYTES;
        if is_high && self.escapes_one_of(end, LOW_SURROGATES) {
            return end + UNICODE_ESCAPE_BYTES;
        }
        self.patches.push(Patch {
            range: at..end,
            replacement: char::REPLACEMENT_CHARACTER.into(),
        });
        end
    }

    /// Whether a `\u` escape of one of these UTF-16 `units` starts at `at`.
    fn escapes_one_of(&self, at: usize, units: Range<u16>) -> bool {
        let escape = self.document.get(at..at + UNICODE_ESCAPE_BYTES);
        let Some(digits) = escape.and_then(|escape| escape.strip_prefix("\\u")) else {
            return false;
        };
        u16::from_str_radix(digits, 16).is_ok_and(|unit| units.contains(&unit))
    }

    /// What follows the value.
    fn rest(&self) -> &'a str {
        &self.document[self.whole_until..]
    }

    /// The value as well-formed JSON. If it has no end, it is closed after its last whole member.
    fn into_mended(self) -> Cow<'a, str> {
        let whole = &self.document[..self.whole_until];
        if self.patches.is_empty() && self.open.is_empty() {
            return whole.into();
        }
        let mut mended = String::with_capacity(whole.len());
        let mut copied = 0;
        for patch in &self.patches {
            if patch.range.start >= whole.len() {
                break;
            }
            mended.push_str(&whole[copied..patch.range.start]);
            mended.push_str(&patch.replacement);
            copied = patch.range.end;
        }
        mended.push_str(&whole[copied..]);
        for container in self.open.iter().rev() {
            mended.push(container.closing_bracket);
        }
        mended.into()
    }
}

/// Decodes base64, padded or not, wrapped or not, bare or as a `data:` URL.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let data = match text
        .strip_prefix("data:")
        .and_then(|url| url.split_once(','))
    {
        Some((_, data)) => data,
        None => text,
    };
    if let Ok(bytes) = LENIENT_BASE64.decode(data) {
        return Some(bytes);
    }
    let unwrapped: String = data.split_whitespace().collect();
    LENIENT_BASE64.decode(unwrapped).ok()
}

/// The content of an attachment whose body is in base64.
pub(super) fn base64_content(body: &str) -> Content {
    match decode_base64(body) {
        Some(bytes) => Content::Body(bytes),
        None => Content::Lost,
    }
}

/// Resolves the escapes in any stretch of JSON text, whole or not.
pub fn unescape(text: &str) -> String {
    // In UTF-16, so that the two escapes of a surrogate pair come together.
    let mut units = Vec::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = match characters.next() {
                Some('u') => {
                    let digits: String = characters.by_ref().take(4).collect();
                    units.push(u16::from_str_radix(&digits, 16).unwrap_or(REPLACEMENT_UNIT));
                    continue;
                }
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some(other) => other,
                None => '\\',
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
