//! JSON as runners write it: with raw control characters, half an emoji, or no end.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::de::DeserializeOwned;

use super::Report;
use crate::limits::{self, Limit};

/// Parses as much of `document` as is there, and notes in `report` what is not.
pub(super) fn read<T: DeserializeOwned>(
    document: &str,
    report: &mut Report,
) -> Result<Option<T>, Limit> {
    let (mended, rest) = mend(document)?;
    match rest {
        None => report.cut_short(),
        Some(rest) if rest.lines().any(|line| line.starts_with('{')) => {
            report.gap(crate::GapCode::BrokenReport, "holds more than one document")
        }
        Some(_) => {}
    }
    let mut deserializer = serde_json::Deserializer::from_str(&mended);
    // `mend` has bounded the depth.
    deserializer.disable_recursion_limit();
    Ok(T::deserialize(&mut deserializer)
        .inspect_err(|error| {
            report.gap(
                crate::GapCode::BrokenReport,
                format!("cannot be read: {error}"),
            )
        })
        .ok())
}

/// Makes well-formed JSON of the first value in `document`, and returns what follows it. If the value
/// has no end, it is closed after its last whole member, and nothing follows.
fn mend(document: &str) -> Result<(Cow<'_, str>, Option<&str>), Limit> {
    let bytes = document.as_bytes();
    // The closing bracket of each open container, and how many members it has had.
    let mut open: Vec<(char, usize)> = Vec::new();
    let mut patches: Vec<(usize, usize, String)> = Vec::new();
    let (mut at, mut whole_until, mut in_string) = (0, 0, false);
    let unit = |at: usize| {
        document
            .get(at..at + 6)
            .and_then(|escape| u16::from_str_radix(escape.strip_prefix("\\u")?, 16).ok())
    };
    while let Some(&byte) = bytes.get(at) {
        let mut len = 1;
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => match (unit(at), unit(at + 6)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => len = 12,
                (Some(0xd800..0xe000), _) => {
                    len = 6;
                    patches.push((at, len, "\u{fffd}".into()));
                }
                _ => len = 2,
            },
            (true, ..0x20) => patches.push((at, 1, format!("\\u{byte:04x}"))),
            (false, b'{' | b'[') => {
                open.push((char::from(byte + 2), 1));
                limits::DEPTH.check(open.len())?;
                whole_until = at + 1;
            }
            (false, b'}' | b']') => {
                open.pop();
                whole_until = at + 1;
                if open.is_empty() {
                    break;
                }
            }
            (false, b',') => {
                whole_until = at;
                if let Some((_, members)) = open.last_mut() {
                    *members += 1;
                    limits::CASES.check(*members)?;
                }
            }
            _ => {}
        }
        at += len;
    }
    let rest = open.is_empty().then(|| &document[whole_until..]);
    if patches.is_empty() && open.is_empty() {
        return Ok((document[..whole_until].into(), rest));
    }
    let (mut mended, mut copied) = (String::with_capacity(whole_until), 0);
    for (at, len, patch) in patches.iter().take_while(|(at, ..)| *at < whole_until) {
        mended.extend([&document[copied..*at], patch]);
        copied = at + len;
    }
    mended.push_str(&document[copied..whole_until]);
    mended.extend(open.iter().rev().map(|(bracket, _)| bracket));
    Ok((mended.into(), rest))
}

/// Decodes base64, padded or not, wrapped or not, bare or as a `data:` URL.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let data = text
        .strip_prefix("data:")
        .and_then(|url| url.split_once(','))
        .map_or(text, |(_, data)| data);
    LENIENT
        .decode(data)
        .or_else(|_| LENIENT.decode(data.split_whitespace().collect::<String>()))
        .ok()
}

/// Resolves the escapes in any stretch of JSON text, whole or not.
pub fn unescape(text: &str) -> String {
    let (mut units, mut characters) = (Vec::with_capacity(text.len()), text.chars());
    while let Some(character) = characters.next() {
        let plain = match (character, characters.clone().next()) {
            ('\\', Some('u')) => {
                let digits: String = characters.by_ref().take(5).skip(1).collect();
                units.push(u16::from_str_radix(&digits, 16).unwrap_or(0xfffd));
                continue;
            }
            ('\\', Some(_)) => match characters.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                other => other.unwrap_or('\\'),
            },
            _ => character,
        };
        units.extend(&*plain.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
