//! Looks inside zip, gzip and zstd files, where a search of the bytes finds nothing.

use std::io::{self, Cursor, Read, Seek};

use exhibit_evidence::content_type;
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::{Policy, is_text};
use crate::WithheldReason;

/// How much is unpacked from one file, and how many archives deep, before it is given up as unsearchable.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const MAX_NESTING: u32 = 4;

/// How much of an entry is held in memory. The rest is searched only as it streams past.
const MAX_BUFFERED_BYTES: u64 = 64 << 20;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

pub(super) fn is_archive(head: &[u8]) -> bool {
    let magics = [ZIP_MAGIC, GZIP_MAGIC, ZSTD_MAGIC];
    magics.iter().any(|magic| head.starts_with(magic))
}

/// Why the archive may not be stored, if there is a reason.
pub(super) fn inspect(policy: &Policy, archive: impl Read + Seek) -> Option<WithheldReason> {
    let mut search = Search {
        policy,
        bytes_left: MAX_UNPACKED_BYTES,
    };
    match search.in_archive(archive, 0) {
        Ok(reason) => reason,
        Err(_) if policy.redactor.is_idle() => None,
        // One that cannot be searched may hold any secret.
        Err(_) => Some(WithheldReason::Secret),
    }
}

struct Search<'a> {
    policy: &'a Policy,
    /// How much more may be unpacked.
    bytes_left: u64,
}

impl Search<'_> {
    fn in_archive(
        &mut self,
        mut archive: impl Read + Seek,
        depth: u32,
    ) -> io::Result<Option<WithheldReason>> {
        let mut first_byte = [0];
        archive.read_exact(&mut first_byte)?;
        archive.rewind()?;
        if GZIP_MAGIC.starts_with(&first_byte) {
            return self.in_entry(&mut MultiGzDecoder::new(archive), depth);
        }
        if ZSTD_MAGIC.starts_with(&first_byte) {
            return self.in_entry(&mut zstd::Decoder::new(archive)?, depth);
        }
        let mut zip = ZipArchive::new(archive)?;
        for index in 0..zip.len() {
            if let Some(reason) = self.in_entry(&mut zip.by_index(index)?, depth)? {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    fn in_entry(&mut self, entry: &mut dyn Read, depth: u32) -> io::Result<Option<WithheldReason>> {
        let mut entry = entry.take(self.bytes_left);
        let mut head = Vec::new();
        entry
            .by_ref()
            .take(MAX_BUFFERED_BYTES)
            .read_to_end(&mut head)?;
        let has_secret = self.policy.redactor.finds_in(head.chain(&mut entry))?;
        self.bytes_left = entry.limit();

        if has_secret {
            return Ok(Some(WithheldReason::Secret));
        }
        if is_text(content_type::sniff("", &head))
            && let Some(reason) = self.policy.inspect_text(&head)
        {
            return Ok(Some(reason));
        }
        if self.policy.forbids(&head) {
            return Ok(Some(WithheldReason::Pattern));
        }
        if self.bytes_left == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if !is_archive(&head) {
            return Ok(None);
        }
        if depth == MAX_NESTING {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.in_archive(Cursor::new(head), depth + 1)
    }
}
