//! The tables that say where each object is.

use std::ops::Range;

use rusqlite::{Row, params};

use super::Sql;
use crate::remote::{FileName, Part};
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
    /// The record that holds it.
    pub holder: RecordKey,
    /// The holder's file, or the one that it borrows the object from.
    pub file: FileName,
    pub span: Range<u64>,
}

impl Location {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let start: u64 = row.get("start")?;
        let stored_bytes: u64 = row.get("stored_bytes")?;
        let holder = RecordKey {
            kind: row.get("kind")?,
            id: row.get("id")?,
        };
        let own = FileName {
            key: holder.clone(),
            checksum: Digest(row.get("checksum")?),
        };
        // An older database that cannot be written has no such column.
        let lender = row.get::<_, String>("lender").ok();
        Ok(Self {
            remote: row.get("remote")?,
            holder,
            file: lender
                .and_then(|text| serde_json::from_str(&text).ok())
                .unwrap_or(own),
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
        let query = "SELECT remote, kind, id, checksum, locations.*
                     FROM locations JOIN records ON seq = record
                     WHERE digest = ? ORDER BY record DESC";
        self.all(query, [digest.as_bytes()], Location::from_row)
    }

    /// Says that the objects of the record `key` are all here.
    pub(crate) fn mark_local(&self, key: &RecordKey) -> Result<()> {
        self.set_locations(key, None, &[])
    }

    /// Says that the objects of the record `key` lie in `parts` on `remote`.
    pub(crate) fn mark_remote(&self, key: &RecordKey, remote: &str, parts: &[Part]) -> Result<()> {
        self.set_locations(key, Some(remote), parts)
    }

    fn set_locations(&self, key: &RecordKey, remote: Option<&str>, parts: &[Part]) -> Result<()> {
        let seq: i64 = self.one(
            "SELECT seq FROM records WHERE kind = ? AND id = ?",
            [&key.kind, &key.id],
        )?;
        self.run("DELETE FROM locations WHERE record = ?", [seq])?;
        self.run(
            "UPDATE records SET remote = ? WHERE seq = ?",
            params![remote, seq],
        )?;
        for Part { file, spans } in parts {
            let mut lender = None;
            if file.name.key != *key {
                lender = Some(serde_json::to_string(&file.name).expect("a name is plain data"));
            }
            for ObjectSpan { digest, span } in spans {
                self.run(
                    "INSERT OR IGNORE INTO locations VALUES (?, ?, ?, ?, ?)",
                    params![
                        digest.as_bytes(),
                        seq,
                        span.start,
                        span.end - span.start,
                        lender
                    ],
                )?;
            }
        }
        Ok(())
    }
}
