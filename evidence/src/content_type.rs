//! What sort of thing an original is. Its bytes outrank its name, and its name what a report claims.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

pub const BINARY: &str = "application/octet-stream";

/// How much of a file is looked at.
const SNIFFED_BYTES: usize = 4096;

/// Text has at most one control character in this many bytes.
const BYTES_PER_CONTROL: usize = 50;

const MAX_DECLARED_TYPE_BYTES: usize = 100;

/// The bytes that files of each type start with.
const SIGNATURES: [(&[u8], &str); 8] = [
    (b"\x89PNG", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
    (b"GIF87a", "image/gif"),
    (b"GIF89a", "image/gif"),
    (b"PK\x03\x04", "application/zip"),
    (b"\x1f\x8b\x08", "application/gzip"),
    (b"%PDF-", "application/pdf"),
    (b"\x1a\x45\xdf\xa3", "video/webm"),
];

/// How an original is compared and paged.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// PNG, JPEG or WebP.
    Image,
    /// A JSON document.
    Json,
    /// Any other text.
    Text,
    /// Anything else.
    Binary,
}

impl Kind {
    /// The kind of an original with this content type.
    pub fn of(content_type: &str) -> Self {
        match content_type {
            "image/png" | "image/jpeg" | "image/webp" => Self::Image,
            json if json == "application/json" || json.ends_with("+json") => Self::Json,
            text if text.starts_with("text/") || text.ends_with("xml") => Self::Text,
            _ => Self::Binary,
        }
    }
}

/// The lower-case extension of a path or name, or nothing.
pub fn extension(name: &str) -> String {
    match text::file_name(name).rsplit_once('.') {
        Some((_, extension)) => extension.to_ascii_lowercase(),
        None => String::new(),
    }
}

/// The content type of the file `name`, which starts with `head`.
pub fn sniff(name: &str, head: &[u8]) -> &'static str {
    let head = &head[..head.len().min(SNIFFED_BYTES)];
    if let Some(content_type) = by_signature(head) {
        return content_type;
    }
    match extension(name).as_str() {
        // A file that should be an image and is not must fail to decode, not pass as something else.
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "txt" | "log" => "text/plain",
        "bin" => BINARY,
        _ if !is_text(head) => BINARY,
        "json" | "har" => "application/json",
        "xml" | "trx" => "application/xml",
        "svg" => "image/svg+xml",
        "html" | "htm" => "text/html",
        "md" => "text/markdown",
        "csv" => "text/csv",
        _ => "text/plain",
    }
}

fn by_signature(head: &[u8]) -> Option<&'static str> {
    // The file's length lies between the two marks.
    if head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP") {
        return Some("image/webp");
    }
    let (_, content_type) = SIGNATURES
        .iter()
        .find(|(signature, _)| head.starts_with(signature))?;
    Some(content_type)
}

fn is_text(head: &[u8]) -> bool {
    let has_utf_16_bom = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    if has_utf_16_bom {
        return true;
    }
    memchr::memchr(0, head).is_none() && count_controls(head) * BYTES_PER_CONTROL <= head.len()
}

/// Counts the control characters that terminal output has no use for.
///
/// Sums that fit in a byte are vectorised, and `filter().count()` is not: 0.5 µs against 5.2 µs for
/// 4 KiB of a log, on a 2 GHz Xeon.
fn count_controls(bytes: &[u8]) -> usize {
    /// Few enough that their count fits in a byte.
    const CHUNK_BYTES: usize = 128;

    let is_control = |byte: u8| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f);
    let mut count = 0;
    for chunk in bytes.chunks(CHUNK_BYTES) {
        let in_chunk: u8 = chunk.iter().map(|&byte| u8::from(is_control(byte))).sum();
        count += usize::from(in_chunk);
    }
    count
}

/// Takes a report's word for an attachment's type where the bytes said little, and do not gainsay it.
pub fn refine(sniffed: &'static str, declared: Option<&str>) -> String {
    let Some(declared) = declared else {
        return sniffed.to_owned();
    };
    let without_parameters = declared.split(';').next().unwrap_or(declared);
    let declared = without_parameters.trim().to_ascii_lowercase();
    if is_well_formed(&declared) && is_believable(&declared, sniffed) {
        declared
    } else {
        sniffed.to_owned()
    }
}

fn is_well_formed(content_type: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/.+-".contains(&byte);
    content_type.len() <= MAX_DECLARED_TYPE_BYTES
        && content_type.contains('/')
        && content_type.bytes().all(is_allowed)
}

fn is_believable(declared: &str, sniffed: &str) -> bool {
    let kind = Kind::of(declared);
    match sniffed {
        "text/plain" => kind != Kind::Binary || declared == BINARY,
        BINARY => matches!(kind, Kind::Image | Kind::Binary),
        _ => false,
    }
}
