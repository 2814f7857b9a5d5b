//! The ways that tools commonly write a value in text.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

/// A shorter stretch of base64 turns up by chance in any large image.
const MIN_BASE64_CHARS: usize = 8;

/// A shorter line of a secret gives nothing away.
const MIN_LINE_BYTES: usize = 8;

/// Where MIME and PEM break their lines.
const BASE64_LINE_WIDTHS: [usize; 2] = [76, 64];

/// How XML and HTML writers spell a double and a single quote.
const XML_QUOTES: [(&str, &str); 6] = [
    ("\"", "'"),
    ("&quot;", "'"),
    ("&quot;", "&apos;"),
    ("&quot;", "&#39;"),
    ("&quot;", "&#x27;"),
    ("&#34;", "&#39;"),
];

/// The punctuation that each of the common URL encoders leaves alone.
const URL_UNESCAPED: [&str; 5] = ["-_.~", "-_.*", "-_.~/", "-_.~!*'()", "-_.~!*'();/?:@&=+$,#"];

/// The bytes of each spelling of `value`, but for UTF-16.
pub(super) fn of(value: &str) -> BTreeSet<Vec<u8>> {
    let with_crlf = value.replace("\r\n", "\n").replace('\n', "\r\n");
    let mut texts = vec![value.to_owned(), with_crlf];
    texts.extend(in_json(value));
    texts.extend(in_xml(value));
    texts.extend(in_url(value));
    texts.extend(in_base64(value));
    texts.extend(telling_lines(value));

    let mut spellings: BTreeSet<Vec<u8>> = texts.into_iter().map(String::into_bytes).collect();
    if let Some(latin1) = in_latin1(value) {
        spellings.insert(latin1);
    }
    spellings
}

fn in_json(value: &str) -> Vec<String> {
    let escaped = json_escape(value);
    vec![
        // A JSON document may be a string in another.
        json_escape(&escaped),
        escaped.replace('/', "\\/"),
        unicode_escape(&escaped, |character| !character.is_ascii()),
        unicode_escape(&escaped, |character| "<>&".contains(character)),
        escaped,
    ]
}

/// `text` as a JSON string, without the quotes.
fn json_escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn unicode_escape(text: &str, is_escaped: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if !is_escaped(character) {
            escaped.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            escaped.push_str(&format!("\\u{unit:04x}"));
        }
    }
    escaped
}

fn in_xml(value: &str) -> Vec<String> {
    let least_escaped = value.replace('&', "&amp;").replace('<', "&lt;");
    let mut spellings = Vec::new();
    for text in [least_escaped.replace('>', "&gt;"), least_escaped] {
        for (double, single) in XML_QUOTES {
            let text = text.replace('"', double).replace('\'', single);
            spellings.push(text.replace('\n', "&#10;"));
            spellings.push(text.replace('\n', "&#xA;"));
            spellings.push(text);
        }
    }
    spellings
}

fn in_url(value: &str) -> Vec<String> {
    let upper_case = |byte| format!("%{byte:02X}");
    let lower_case = |byte| format!("%{byte:02x}");
    let mut spellings = Vec::new();
    for unescaped in URL_UNESCAPED {
        for escape in [upper_case, lower_case] {
            let text = percent_encode(value, unescaped, escape);
            // A form has `+` for a space, and a URL inside another is encoded twice.
            spellings.push(text.replace("%20", "+"));
            spellings.push(text.replace('%', "%25"));
            spellings.push(text);
        }
    }
    spellings
}

fn percent_encode(value: &str, unescaped: &str, escape: fn(u8) -> String) -> String {
    let mut encoded = String::new();
    for byte in value.bytes() {
        if byte.is_ascii_alphanumeric() || unescaped.as_bytes().contains(&byte) {
            encoded.push(char::from(byte));
        } else {
            encoded.push_str(&escape(byte));
        }
    }
    encoded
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

/// `None` if it has a character that Latin-1 lacks.
fn in_latin1(value: &str) -> Option<Vec<u8>> {
    value
        .chars()
        .map(|character| u8::try_from(character).ok())
        .collect()
}
