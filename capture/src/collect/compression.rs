//! Reports that were saved with gzip or zstd.

use std::io::Read;

use flate2::read::MultiGzDecoder;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

/// As much of a compressed file as could be restored.
pub(super) struct Expanded {
    pub bytes: Vec<u8>,
    /// Whether it was cut or damaged after that.
    pub is_damaged: bool,
}

impl Compression {
    /// How the file that starts with `head` is compressed.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Restores at most `max_bytes`.
    pub(super) fn expand(self, compressed: &[u8], max_bytes: usize) -> Expanded {
        let mut bytes = Vec::new();
        let mut read_all =
            |decoder: &mut dyn Read| decoder.take(max_bytes as u64).read_to_end(&mut bytes);
        let result = match self {
            Self::Gzip => read_all(&mut MultiGzDecoder::new(compressed)),
            Self::Zstd => zstd::Decoder::with_buffer(compressed)
                .and_then(|mut decoder| read_all(&mut decoder)),
        };
        Expanded {
            bytes,
            is_damaged: result.is_err(),
        }
    }
}

/// The name that a file had before it was compressed.
pub(super) fn plain_name(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, extension))
            if ["gz", "zst", "zstd"].contains(&extension.to_lowercase().as_str()) =>
        {
            stem
        }
        _ => name,
    }
}
