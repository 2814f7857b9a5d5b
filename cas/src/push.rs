//! Sending records to a remote.

use std::collections::HashMap;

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
        self.push_in_series(remote, &HashMap::new())
    }

    /// As [`push`](Self::push). The records that have one name in `series` borrow objects from each other.
    pub fn push_in_series(
        &self,
        remote: &Remote,
        series: &HashMap<RecordKey, String>,
    ) -> Result<Vec<RecordKey>> {
        remote.prepare()?;
        let mut sent = Vec::new();
        for record in &self.records {
            let series = series.get(&record.key).map(String::as_str);
            if remote.put(record, self, series, || self.store.scratch_file())? {
                sent.push(record.key.clone());
            }
        }
        Ok(sent)
    }
}
