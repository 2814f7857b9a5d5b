//! Many small reads in few transactions, since starting one costs more than a look-up.

use std::sync::{Mutex, PoisonError};

use rusqlite::Connection;

use super::{Database, Sql};
use crate::Result;

/// An open transaction keeps the log from being reset, so none serves more than this many reads after
/// the one that starts it.
const FURTHER_READS: u32 = 256;

/// Reads that share a transaction for each worker thread. What they see may be a little out of date.
pub(crate) struct Snapshots<'a> {
    database: &'a Database,
    /// One for each of rayon's threads, and empty until that thread first reads.
    slots: Vec<Mutex<Option<Snapshot>>>,
}

/// A connection in a read transaction.
struct Snapshot {
    connection: Connection,
    reads_left: u32,
}

impl<'a> Snapshots<'a> {
    pub(crate) fn new(database: &'a Database) -> Self {
        let slots = (0..rayon::current_num_threads())
            .map(|_| Mutex::default())
            .collect();
        Self { database, slots }
    }

    /// Runs `work` in this thread's transaction. A thread outside the pool has none, and reads afresh.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        let Some(slot) = rayon::current_thread_index().and_then(|index| self.slots.get(index))
        else {
            return self.database.read(work);
        };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = match slot.take() {
            None => self.begin(self.database.connection()?)?,
            Some(spent) if spent.reads_left == 0 => self.begin(spent.connection)?,
            Some(mut snapshot) => {
                snapshot.reads_left -= 1;
                snapshot
            }
        };
        let result = work(&self.database.sql(&snapshot.connection));
        *slot = Some(snapshot);
        result
    }

    /// Starts a transaction on `connection`, after ending any that it is in.
    fn begin(&self, connection: Connection) -> Result<Snapshot> {
        let statements = if connection.is_autocommit() {
            "BEGIN"
        } else {
            "COMMIT; BEGIN"
        };
        connection
            .execute_batch(statements)
            .map_err(|error| self.database.explain(error))?;
        Ok(Snapshot {
            connection,
            reads_left: FURTHER_READS,
        })
    }
}

impl Drop for Snapshots<'_> {
    fn drop(&mut self) {
        for slot in self.slots.drain(..) {
            // An idle connection must hold no lock, so one that cannot end its transaction is closed.
            if let Ok(Some(snapshot)) = slot.into_inner()
                && snapshot.connection.execute_batch("COMMIT").is_ok()
            {
                self.database.idle().push(snapshot.connection);
            }
        }
    }
}
