//! Looks inside zip and gzip files, where a search of the bytes finds nothing.

use std::io::{self, Cursor, Read, Seek};

use super::Policy;
use crate::WithheldReason;

/// How much is unpacked from one file, and how many archives deep, before it is given up as unsearchable.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const MAX_NESTING: u32 = 4;
const MAX_BUFFERED_BYTES: u64 = 64 << 20;

pub(super) fn is_archive(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, 8, ..])
}

/// Why the archive may not be stored, if there is a reason. One that cannot be searched may not.
pub(super) fn inspect(policy: &Policy, archive: impl Read + Seek) -> Option<WithheldReason> {
    let mut search = Search {
        policy,
        allowance: MAX_UNPACKED_BYTES,
    };
    search
        .archive(archive, 0)
        .unwrap_or((!policy.redactor.is_idle()).then_some(WithheldReason::Secret))
}

struct Search<'a> {
    policy: &'a Policy,
    allowance: u64,
}

impl Search<'_> {
    fn archive(
        &mut self,
        mut archive: impl Read + Seek,
        depth: u32,
    ) -> io::Result<Option<WithheldReason>> {
        let mut first = [0];
        archive
            .read_exact(&mut first)
            .and_then(|()| archive.rewind())?;
        if first != *b"P" {
            return self.entry(&mut flate2::read::MultiGzDecoder::new(archive), depth);
        }
        let mut zip = zip::ZipArchive::new(archive)?;
        for index in 0..zip.len() {
            if let found @ Some(_) = self.entry(&mut zip.by_index(index)?, depth)? {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn entry(&mut self, entry: &mut dyn Read, depth: u32) -> io::Result<Option<WithheldReason>> {
        let (mut entry, mut head) = (entry.take(self.allowance), Vec::new());
        entry
            .by_ref()
            .take(MAX_BUFFERED_BYTES)
            .read_to_end(&mut head)?;
        let has_secret = self.policy.redactor.finds_in(head.chain(&mut entry))?;
        self.allowance = entry.limit();
        if has_secret
            || (super::is_text(crate::content_type::sniff("", &head))
                && self.policy.hides_secret(&head))
        {
            Ok(Some(WithheldReason::Secret))
        } else if self.policy.forbids(&head) {
            Ok(Some(WithheldReason::Pattern))
        } else if self.allowance == 0 || (is_archive(&head) && depth == MAX_NESTING) {
            Err(io::ErrorKind::FileTooLarge.into())
        } else if is_archive(&head) {
            self.archive(Cursor::new(head), depth + 1)
        } else {
            Ok(None)
        }
    }
}
