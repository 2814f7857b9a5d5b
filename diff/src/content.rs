//! Names what is left of a file once all that a comparison overlooks is taken out.
//!
//! Approvals are bound to these hashes, so what a released one gives never changes.

use std::io::{self, BufRead, Read, Write};

use blake3::Hasher;

use crate::Noise;

/// A longer line counts as several.
const MAX_LINE_BYTES: u64 = 32 << 20;

/// The hash of a text's lines, without their endings or their `noise`.
pub fn text_content(mut text: impl BufRead, noise: &Noise) -> io::Result<String> {
    let mut hasher = Hasher::new_derive_key("exhibit 2 text content");
    let mut line = Vec::new();
    while Read::take(&mut text, MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let body = line.strip_suffix(b"\n").unwrap_or(&line);
        hasher.update(&noise.quiet(body.strip_suffix(b"\r").unwrap_or(body)));
        hasher.update(b"\n");
        line.clear();
    }
    Ok(hasher.finalize().to_string())
}

/// Adds `bytes` after their length, so that no two lists of parts hash alike.
pub(crate) fn add_part(hasher: &mut impl Write, bytes: &[u8]) {
    let length = (bytes.len() as u64).to_le_bytes();
    for piece in [&length, bytes] {
        hasher.write_all(piece).expect("a hasher takes any bytes");
    }
}
