//! What sort of thing an original is. Its bytes outrank its name, and its name what a report claims.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const BINARY: &str = "application/octet-stream";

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
    let file = name.rsplit(['/', '\\']).next().unwrap_or(name);
    file.rsplit_once('.')
        .map(|(_, extension)| extension.to_ascii_lowercase())
        .unwrap_or_default()
}

/// The content type of the file `name`, which starts with `head`.
pub fn sniff(name: &str, head: &[u8]) -> &'static str {
    let head = &head[..head.len().min(4096)];
    match head {
        [0x89, b'P', b'N', b'G', ..] => return "image/png",
        [0xff, 0xd8, 0xff, ..] => return "image/jpeg",
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => return "image/webp",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => return "image/gif",
        [b'P', b'K', 3, 4, ..] => return "application/zip",
        [0x1f, 0x8b, 8, ..] => return "application/gzip",
        [b'%', b'P', b'D', b'F', b'-', ..] => return "application/pdf",
        [0x1a, 0x45, 0xdf, 0xa3, ..] => return "video/webm",
        _ => {}
    }
    let is_text = || {
        let is_control =
            |byte: &u8| (*byte <= 6) | (0x0e..=0x1a).contains(byte) | (0x1c..=0x1f).contains(byte);
        // Summed in bytes, so that it is done many at a time.
        let controls = head.chunks(128).map(|part| {
            usize::from(
                part.iter()
                    .map(|byte| u8::from(is_control(byte)))
                    .sum::<u8>(),
            )
        });
        matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
            || (memchr::memchr(0, head).is_none() && controls.sum::<usize>() * 50 <= head.len())
    };
    match extension(name).as_str() {
        // A file that should be an image and is not must fail to decode, not pass as something else.
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "txt" | "log" => "text/plain",
        "bin" => BINARY,
        _ if !is_text() => BINARY,
        "json" | "har" => "application/json",
        "xml" | "trx" => "application/xml",
        "svg" => "image/svg+xml",
        "html" | "htm" => "text/html",
        "md" => "text/markdown",
        "csv" => "text/csv",
        _ => "text/plain",
    }
}

/// Takes a report's word for an attachment's type where the bytes said little, and do not gainsay it.
pub fn refine(sniffed: &'static str, declared: Option<&str>) -> String {
    let declared = declared
        .and_then(|declared| declared.split(';').next())
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase();
    let well_formed = declared.len() <= 100
        && declared.contains('/')
        && declared
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/.+-".contains(&byte));
    let believable = match (sniffed, Kind::of(&declared)) {
        ("text/plain", Kind::Binary) => declared == BINARY,
        ("text/plain", _) | (BINARY, Kind::Image | Kind::Binary) => true,
        _ => false,
    };
    if well_formed && believable {
        declared
    } else {
        sniffed.to_owned()
    }
}
