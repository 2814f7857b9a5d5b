//! Sending records to a remote.

use std::collections::HashSet;

use super::FileIndex;
use crate::{Digest, Error, Objects, Record, RecordKey, Remote, Result, Store, frames};

impl Store {
    /// Sends the records `roots` and all that they hold, and returns those that the remote lacked.
    ///
    /// Pushing again after any failure sends only what did not arrive, and restores a file that the
    /// remote has lost.
    pub fn push(&self, remote: &Remote, roots: &[RecordKey]) -> Result<Vec<RecordKey>> {
        let records = self.closure(roots)?;
        remote.bucket.prepare()?;
        let mut sent = Vec::new();
        for record in records {
            let (body, key) = (record.body(), remote.record_key(&record.key));
            let is_there = || match remote.bucket.get(&key, body.len() as u64)? {
                Some(theirs) if theirs != body => Err(Error::Conflict(record.key.clone())),
                theirs => Ok(theirs.is_some()),
            };
            let file = remote.file_key(&record.key, &Digest::of(&body));
            let had_record = is_there()?;
            let had_file = remote.bucket.size(&file)?.is_some();
            if !had_file {
                remote
                    .bucket
                    .upload(&file, |output| self.write_objects(&record, output))?;
            }
            // A put that is refused may be our own, retried after its reply was lost.
            if !had_record && !remote.bucket.put_new(&key, body.clone())? && !is_there()? {
                return Err(Error::Busy(format!("another push of {}", record.key)));
            }
            if !(had_record && had_file) {
                sent.push(record.key);
            }
        }
        Ok(sent)
    }

    fn write_objects(&self, record: &Record, output: &mut dyn std::io::Write) -> Result<()> {
        let (mut digests, mut seen) = (record.all_objects(self)?, HashSet::new());
        digests.retain(|digest| seen.insert(*digest));
        self.prefetch(&digests)?;
        let mut index = FileIndex {
            objects: Vec::new(),
        };
        for digest in digests {
            let object = self.open(&digest)?;
            object.copy_stored(output, &Error::from)?;
            index.objects.push((digest, object.stored_len()));
        }
        Ok(output.write_all(&frames::trailer(&index))?)
    }
}
