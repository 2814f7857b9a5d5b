//! The tables that say where each object is.

use std::ops::Range;

use rusqlite::{Row, params};

use super::Sql;
use crate::source::ObjectSpan;
use crate::{Digest, RecordKey, Result};

/// Where a local object's stored form is.
pub(crate) enum Stored {
    Inline(Vec<u8>),
    File { stored_bytes: u64 },
}

impl Stored {
    pub(crate) fn bytes(&self) -> u64 {
        match self {
            Self::Inline(data) => data.len() as u64,
            Self::File { stored_bytes } => *stored_bytes,
        }
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        match row.get("data")? {
            Some(data) => Ok(Self::Inline(data)),
            None => Ok(Self::File {
                stored_bytes: row.get("stored_bytes")?,
            }),
        }
    }
}

/// A local object, as it is added.
pub(crate) struct ObjectRow {
    pub digest: Digest,
    pub size_bytes: u64,
    pub stored: Stored,
}

/// A local object, as it is read back to be proved.
pub(crate) struct StoredObject {
    pub digest: Digest,
    pub stored: Stored,
}

/// How much room a local object takes.
pub(crate) struct ObjectSize {
    pub digest: Digest,
    pub stored_bytes: u64,
}

/// Where a remote object's stored form is.
pub(crate) struct Location {
    pub remote: String,
    pub key: RecordKey,
    /// The digest of the record's body, which is part of its file's name.
    pub checksum: Digest,
    pub span: Range<u64>,
}

impl Location {
    /// Reads a row of `remote, kind, id, checksum, start, stored_bytes`.
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let start: u64 = row.get(4)?;
        let stored_bytes: u64 = row.get(5)?;
        Ok(Self {
            remote: row.get(0)?,
            key: RecordKey {
                kind: row.get(1)?,
                id: row.get(2)?,
            },
            checksum: Digest(row.get(3)?),
            span: start..start + stored_bytes,
        })
    }
}

impl Sql<'_> {
    pub(crate) fn object(&self, digest: &Digest) -> Result<Option<Stored>> {
        let query = "SELECT data, stored_bytes FROM objects WHERE digest = ?";
        let mut rows = self.all(query, [digest.as_bytes()], Stored::from_row)?;
        Ok(rows.pop())
    }

    pub(crate) fn is_local(&self, digest: &Digest) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM objects WHERE digest = ?)",
            [digest.as_bytes()],
        )
    }

    pub(crate) fn has_file_of_size(&self, size_bytes: u64) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM objects WHERE data IS NULL AND size_bytes = ?)",
            [size_bytes],
        )
    }

    /// Adds objects, or replaces damaged copies of them.
    pub(crate) fn put_objects(&self, objects: &[ObjectRow]) -> Result<()> {
        let mut added_bytes = 0;
        for object in objects {
            let data = match &object.stored {
                Stored::Inline(data) => Some(data),
                Stored::File { .. } => None,
            };
            let row = params![
                object.digest.as_bytes(),
                object.size_bytes,
                object.stored.bytes(),
                data
            ];
            let inserted = self.run("INSERT OR IGNORE INTO objects VALUES (?, ?, ?, ?)", row)?;
            if inserted == 1 {
                added_bytes += object.stored.bytes();
            } else {
                // A trigger keeps the total right for a repair.
                self.run(
                    "UPDATE objects SET size_bytes = ?2, stored_bytes = ?3, data = ?4 WHERE digest = ?1",
                    row,
                )?;
            }
        }
        self.run(
            "UPDATE totals SET stored_bytes = stored_bytes + ?1 WHERE ?1 > 0",
            [added_bytes],
        )?;
        Ok(())
    }

    pub(crate) fn delete_object(&self, digest: &Digest) -> Result<()> {
        self.run("DELETE FROM objects WHERE digest = ?", [digest.as_bytes()])?;
        Ok(())
    }

    pub(crate) fn object_sizes(&self) -> Result<Vec<ObjectSize>> {
        self.all("SELECT digest, stored_bytes FROM objects", [], |row| {
            Ok(ObjectSize {
                digest: Digest(row.get(0)?),
                stored_bytes: row.get(1)?,
            })
        })
    }

    pub(crate) fn last_object_row(&self) -> Result<u64> {
        self.one("SELECT coalesce(max(rowid), 0) FROM objects", [])
    }

    pub(crate) fn objects_in(&self, rows: Range<u64>) -> Result<Vec<StoredObject>> {
        let query = "SELECT digest, data, stored_bytes FROM objects WHERE rowid >= ? AND rowid < ?";
        self.all(query, [rows.start, rows.end], |row| {
            Ok(StoredObject {
                digest: Digest(row.get(0)?),
                stored: Stored::from_row(row)?,
            })
        })
    }

    pub(crate) fn stored_bytes(&self) -> Result<u64> {
        self.one("SELECT max(stored_bytes, 0) FROM totals", [])
    }

    /// The remote files that hold an object. The newest comes first, since retention takes it last.
    pub(crate) fn locations(&self, digest: &Digest) -> Result<Vec<Location>> {
        let query = "SELECT remote, kind, id, checksum, start, stored_bytes
                     FROM locations JOIN records ON seq = record
                     WHERE digest = ? ORDER BY record DESC";
        self.all(query, [digest.as_bytes()], Location::from_row)
    }

    /// Says that the objects of the record `key` are all here.
    pub(crate) fn mark_local(&self, key: &RecordKey) -> Result<()> {
        self.set_locations(key, None, &[])
    }

    /// Says that the objects of the record `key` lie at `spans` in its file on `remote`.
    pub(crate) fn mark_remote(
        &self,
        key: &RecordKey,
        remote: &str,
        spans: &[ObjectSpan],
    ) -> Result<()> {
        self.set_locations(key, Some(remote), spans)
    }

    fn set_locations(
        &self,
        key: &RecordKey,
        remote: Option<&str>,
        spans: &[ObjectSpan],
    ) -> Result<()> {
        let seq: i64 = self.one(
            "SELECT seq FROM records WHERE kind = ? AND id = ?",
            [&key.kind, &key.id],
        )?;
        self.run("DELETE FROM locations WHERE record = ?", [seq])?;
        self.run(
            "UPDATE records SET remote = ? WHERE seq = ?",
            params![remote, seq],
        )?;
        for ObjectSpan { digest, span } in spans {
            self.run(
                "INSERT OR IGNORE INTO locations VALUES (?, ?, ?, ?)",
                params![digest.as_bytes(), seq, span.start, span.end - span.start],
            )?;
        }
        Ok(())
    }
}
