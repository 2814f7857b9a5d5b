//! Sending records to a remote.

use crate::{Outgoing, RecordKey, Remote, Result, Store};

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
            if remote.put(record, self, || self.store.scratch_file())? {
                sent.push(record.key.clone());
            }
        }
        Ok(sent)
    }
}
