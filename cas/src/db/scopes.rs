//! The index of scopes.

use rusqlite::params;

use super::Sql;
use super::records::decode;
use crate::{Digest, Record, Result};

/// The first version of the database that has the index.
pub(crate) const SCOPES_SINCE: u64 = 2;

/// A record that the index does not have yet.
pub(crate) struct Unindexed {
    pub seq: i64,
    pub record: Record,
}

impl Sql<'_> {
    /// The position of the last record of `kind` that the index has.
    pub(crate) fn last_indexed(&self, kind: &str) -> Result<i64> {
        self.one(
            "SELECT coalesce(max(record), 0) FROM scopes WHERE kind = ?",
            [kind],
        )
    }

    /// The records of `kind` after the position `seq`, in order.
    pub(crate) fn records_after(&self, kind: &str, seq: i64) -> Result<Vec<Unindexed>> {
        let query = "SELECT kind, id, checksum, body, seq FROM records WHERE kind = ? AND seq > ? ORDER BY seq";
        let rows = self.all(query, params![kind, seq], |row| {
            Ok((row.get("seq")?, decode(row)?))
        })?;
        let mut records = Vec::new();
        for (seq, record) in rows {
            records.push(Unindexed {
                seq,
                record: record?,
            });
        }
        Ok(records)
    }

    /// Enters a record's scope, unless the record was forgotten meanwhile or is entered already.
    pub(crate) fn insert_scope(&self, entry: &Unindexed, scope: Option<&str>) -> Result<()> {
        let checksum = Digest::of(&entry.record.body());
        self.run(
            "INSERT OR IGNORE INTO scopes SELECT seq, kind, ? FROM records WHERE seq = ? AND checksum = ?",
            params![scope, entry.seq, checksum.as_bytes()],
        )?;
        Ok(())
    }

    pub(crate) fn delete_scopes(&self) -> Result<usize> {
        self.run("DELETE FROM scopes", [])
    }
}
