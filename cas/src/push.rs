//! Sending records to a remote.

use std::collections::HashSet;
use std::io::Write;

use crate::remote::{FileIndex, Presence};
use crate::{Error, Objects, Outgoing, Record, RecordKey, Remote, Result, Store, trailer};

impl Store {
    /// Sends the records `roots` and all that they hold, and returns those that the remote lacked.
    ///
    /// Pushing again after any failure sends only what did not arrive, and restores a file that the
    /// remote has lost or cut short. What is there already is renewed, so that an age rule drops no
    /// record before one that holds it.
    pub fn push(&self, remote: &Remote, roots: &[RecordKey]) -> Result<Vec<RecordKey>> {
        self.outgoing(roots)?.push(remote)
    }
}

impl Outgoing<'_> {
    /// See [`Store::push`].
    pub fn push(&self, remote: &Remote) -> Result<Vec<RecordKey>> {
        remote.prepare()?;
        let mut sent = Vec::new();
        for record in &self.records {
            let body = record.body();
            let record_presence = remote.renew_record(&record.key, &body)?;
            let file = remote.file_of(&record.key, &body);
            let file_presence = file.renew()?;
            // The file goes first, so that a record that can be found is whole.
            if file_presence != Presence::Current {
                file.upload(|output| self.write_objects(record, output))?;
            }
            match record_presence {
                Presence::Absent => remote.put_record(&record.key, &body)?,
                Presence::Cut | Presence::Aged => remote.replace_record(&record.key, &body)?,
                Presence::Current => {}
            }
            if !file_presence.is_whole() || !record_presence.is_whole() {
                sent.push(record.key.clone());
            }
        }
        Ok(sent)
    }

    /// Writes each object of `record` once, and then their index.
    fn write_objects(&self, record: &Record, output: &mut dyn Write) -> Result<()> {
        let mut digests = record.all_objects(self)?;
        let mut seen = HashSet::new();
        digests.retain(|digest| seen.insert(*digest));
        self.prefetch(&digests)?;

        let mut index = FileIndex::default();
        for digest in digests {
            let object = self.open(&digest)?;
            object.copy_stored(output, &Error::from)?;
            index.push(digest, object.stored_len());
        }
        output.write_all(&trailer::encode(&index))?;
        Ok(())
    }
}
