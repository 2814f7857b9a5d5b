//! What bytes say once their colour codes and escapes are undone, and where each part was written.
//!
//! Escapes nest: a report in JSON quotes Python's `b'…'` of a coloured string. So they are undone a
//! layer at a time, and each layer is a reading that a secret may show in.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use exhibit_evidence::formats::{unescape_json, unescape_xml};
use percent_encoding::percent_decode;
use regex::bytes::Regex;

/// How many layers of one kind are undone.
const MAX_NESTING: usize = 4;

/// So much of the end of a line may be an escape that is not yet whole.
const MAX_ESCAPE_BYTES: usize = 512;

/// The bytes that an escape may start with. The last starts U+FFFD.
const OPENERS: &[u8] = b"\x1b\\&%#]\xef";

/// One kind of escape.
struct Syntax {
    pattern: Regex,
    /// What a match stands for, unless it is to stay.
    meaning: fn(&[u8]) -> Option<Vec<u8>>,
}

/// Colour goes first, however its ESC is spelled, since that is what we ourselves take out of a text.
static SYNTAXES: LazyLock<[Syntax; 4]> = LazyLock::new(|| {
    let syntax = |pattern: &str, meaning| Syntax {
        pattern: Regex::new(&format!("(?x-u){pattern}")).expect("the pattern is valid"),
        meaning,
    };
    let colour = r"
        \\\\
        | (?i: \x1b | \\u001b | \\x1b | \\033 | \\e | &\#27; | &\#x1b; ) \[ [0-9;:?]* [\x20-/]* [@-~]
        | (?: \#x1B | \xef\xbf\xbd ) \[ [0-9;]* m
        | \x1b \] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )
        | \x1b \( B";
    let backslash = r"\\ (?:
        u [dD][89abAB][[:xdigit:]]{2} \\u [[:xdigit:]]{4}
        | u [[:xdigit:]]{4} | u \{ [[:xdigit:]]{1,6} \} | U [[:xdigit:]]{8}
        | x [[:xdigit:]]{2} | [0-3][0-7]{2} | [nrt\x20[:punct:]] )";
    let markup = r"
        (?: &\# (?: x[dD][89abAB][[:xdigit:]]{2} | 5[56][0-9]{3} ) ; )? &\# x? [[:xdigit:]]{1,8} ;
        | & (?: amp | lt | gt | quot | apos ) ;
        | \]\]><!\[CDATA\[";
    [
        syntax(colour, meaning_of_colour),
        syntax(backslash, meaning_of_backslash),
        syntax(markup, meaning_of_markup),
        syntax("% [[:xdigit:]]{2}", meaning_of_percent),
    ]
});

/// An escaped backslash is matched only so that its second half starts no colour code.
fn meaning_of_colour(escape: &[u8]) -> Option<Vec<u8>> {
    (escape != br"\\").then(Vec::new)
}

/// As JSON, Python, Rust, Go, C and shells have them.
fn meaning_of_backslash(escape: &[u8]) -> Option<Vec<u8>> {
    let escape = str::from_utf8(escape).ok()?;
    match escape.as_bytes() {
        [_, b'x', ..] => Some(vec![u8::from_str_radix(&escape[2..], 16).ok()?]),
        [_, b'0'..=b'3', ..] => Some(vec![u8::from_str_radix(&escape[1..], 8).ok()?]),
        [_, b'U', ..] | [_, b'u', b'{', ..] => {
            let digits = escape[2..].trim_matches(['{', '}']);
            let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
            Some(character.to_string().into_bytes())
        }
        _ => Some(unescape_json(escape).into_bytes()),
    }
}

fn meaning_of_markup(escape: &[u8]) -> Option<Vec<u8>> {
    if escape.starts_with(b"]]>") {
        return Some(Vec::new());
    }
    let escape = str::from_utf8(escape).ok()?;
    Some(unescape_xml(escape).as_bytes().to_vec())
}

fn meaning_of_percent(escape: &[u8]) -> Option<Vec<u8>> {
    Some(percent_decode(escape).collect())
}

/// An escape that was undone.
struct Escape {
    /// Where it is in the reading before.
    written: Range<usize>,
    /// Where its meaning is in the reading after. A colour code has none.
    meant: Range<usize>,
}

/// Some bytes, with as many layers undone as [`deepen`](Self::deepen) has found.
pub(super) struct Reading<'a> {
    pub text: Cow<'a, [u8]>,
    /// The escapes of each layer, the outermost first.
    layers: Vec<Vec<Escape>>,
    /// How many syntaxes have been tried.
    turns: usize,
}

impl<'a> Reading<'a> {
    /// The bytes as they are written.
    pub(super) fn new(written: &'a [u8]) -> Self {
        Self {
            text: written.into(),
            layers: Vec::new(),
            turns: 0,
        }
    }

    /// Undoes the next layer, and says whether there was one.
    pub(super) fn deepen(&mut self) -> bool {
        for _ in 0..SYNTAXES.len() {
            if self.turns == MAX_NESTING * SYNTAXES.len() {
                break;
            }
            let syntax = &SYNTAXES[self.turns % SYNTAXES.len()];
            self.turns += 1;
            if self.undo(syntax) {
                return true;
            }
        }
        false
    }

    fn undo(&mut self, syntax: &Syntax) -> bool {
        let mut plain = Vec::new();
        let mut escapes = Vec::new();
        let mut copied = 0;
        for found in syntax.pattern.find_iter(&self.text) {
            let Some(meaning) = (syntax.meaning)(found.as_bytes()) else {
                continue;
            };
            plain.extend_from_slice(&self.text[copied..found.start()]);
            escapes.push(Escape {
                written: found.range(),
                meant: plain.len()..plain.len() + meaning.len(),
            });
            plain.extend(meaning);
            copied = found.end();
        }
        if escapes.is_empty() {
            return false;
        }
        plain.extend_from_slice(&self.text[copied..]);
        self.text = plain.into();
        self.layers.push(escapes);
        true
    }

    /// Where the byte at `position` of the text starts as it is written.
    pub(super) fn written_start(&self, mut position: usize) -> usize {
        for escapes in self.layers.iter().rev() {
            position = written_byte(escapes, position).start;
        }
        position
    }

    /// Where the byte before `position` of the text ends as it is written.
    pub(super) fn written_end(&self, mut position: usize) -> usize {
        for escapes in self.layers.iter().rev() {
            position = written_byte(escapes, position - 1).end;
        }
        position
    }

    /// How much of the text lies wholly before `position` of the written bytes.
    pub(super) fn length_before(&self, mut position: usize) -> usize {
        for escapes in &self.layers {
            let count = escapes.partition_point(|escape| escape.written.start < position);
            position = match escapes[..count].last() {
                None => position,
                Some(escape) if position < escape.written.end => escape.meant.start,
                Some(escape) => escape.meant.end + (position - escape.written.end),
            };
        }
        position
    }
}

/// The bytes before `escapes` were undone that the byte at `position` came from.
fn written_byte(escapes: &[Escape], position: usize) -> Range<usize> {
    let count = escapes.partition_point(|escape| escape.meant.start <= position);
    let start = match escapes[..count].last() {
        None => position,
        Some(escape) if position < escape.meant.end => return escape.written.clone(),
        Some(escape) => escape.written.end + (position - escape.meant.end),
    };
    start..start + 1
}

/// How much of `written` reads the same, whatever bytes follow.
pub(super) fn certain_length(written: &[u8]) -> usize {
    let earliest = written.len().saturating_sub(MAX_ESCAPE_BYTES);
    let line_start = match memchr::memrchr2(b'\n', b'\r', &written[earliest..]) {
        Some(line_break) => earliest + line_break + 1,
        None => earliest,
    };
    let mut line = line_start..written.len();
    let opener = line.find(|position| OPENERS.contains(&written[*position]));
    opener.unwrap_or(written.len())
}
