//! Sending records to a remote.

use std::collections::HashSet;
use std::io::Write;

use crate::remote::FileIndex;
use crate::{Error, Objects, Record, RecordKey, Remote, Result, Store, trailer};

impl Store {
    /// Sends the records `roots` and all that they hold, and returns those that the remote lacked.
    ///
    /// Pushing again after any failure sends only what did not arrive, and restores a file that the
    /// remote has lost.
    pub fn push(&self, remote: &Remote, roots: &[RecordKey]) -> Result<Vec<RecordKey>> {
        let records = self.closure(roots)?;
        remote.prepare()?;
        let mut sent = Vec::new();
        for record in records {
            let body = record.body();
            let had_record = remote.has_record(&record.key, &body)?;
            let file = remote.file_of(&record.key, &body);
            let had_file = file.size()?.is_some();
            // The file goes first, so that a record that can be found is whole.
            if !had_file {
                file.upload(|output| self.write_objects(&record, output))?;
            }
            if !had_record {
                remote.put_record(&record.key, &body)?;
            }
            if !had_file || !had_record {
                sent.push(record.key);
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
