//! The tables that say where each object is.

use std::ops::Range;

use rusqlite::params;

use super::Sql;
use crate::{Digest, Record, RecordKey, Result};

/// Where an object lies in a record's remote file.
type Span = (Digest, Range<u64>);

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

    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(match row.get("data")? {
            Some(data) => Self::Inline(data),
            None => Self::File {
                stored_bytes: row.get("stored_bytes")?,
            },
        })
    }
}

pub(crate) struct ObjectRow {
    pub digest: Digest,
    pub size_bytes: u64,
    pub stored: Stored,
}

/// Where a remote object's stored form is.
pub(crate) struct Location {
    pub remote: String,
    pub key: RecordKey,
    /// The digest of the record's body, which is part of its file's name.
    pub checksum: Digest,
    pub span: Range<u64>,
}

impl Sql<'_> {
    pub(crate) fn object(&self, digest: &Digest) -> Result<Option<Stored>> {
        Ok(self
            .all(
                "SELECT data, stored_bytes FROM objects WHERE digest = ?",
                [digest.0],
                Stored::from_row,
            )?
            .pop())
    }

    pub(crate) fn is_local(&self, digest: &Digest) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM objects WHERE digest = ?)",
            [digest.0],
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
                object.digest.0,
                object.size_bytes,
                object.stored.bytes(),
                data
            ];
            if self.run("INSERT OR IGNORE INTO objects VALUES (?, ?, ?, ?)", row)? == 1 {
                added_bytes += object.stored.bytes();
            } else {
                self.run("UPDATE objects SET size_bytes = ?2, stored_bytes = ?3, data = ?4 WHERE digest = ?1", row)?;
            }
        }
        self.run(
            "UPDATE totals SET stored_bytes = stored_bytes + ?1 WHERE ?1 > 0",
            [added_bytes],
        )
        .map(drop)
    }

    pub(crate) fn delete_object(&self, digest: &Digest) -> Result<()> {
        self.run("DELETE FROM objects WHERE digest = ?", [digest.0])
            .map(drop)
    }

    /// Each local object's digest and stored length.
    pub(crate) fn object_sizes(&self) -> Result<Vec<(Digest, u64)>> {
        self.all("SELECT digest, stored_bytes FROM objects", [], |row| {
            Ok((Digest(row.get(0)?), row.get(1)?))
        })
    }

    pub(crate) fn last_object_row(&self) -> Result<u64> {
        self.one("SELECT coalesce(max(rowid), 0) FROM objects", [])
    }

    pub(crate) fn objects_in(&self, rows: Range<u64>) -> Result<Vec<(Digest, Stored)>> {
        self.all(
            "SELECT digest, data, stored_bytes FROM objects WHERE rowid >= ? AND rowid < ?",
            [rows.start, rows.end],
            |row| Ok((Digest(row.get(0)?), Stored::from_row(row)?)),
        )
    }

    pub(crate) fn stored_bytes(&self) -> Result<u64> {
        self.one("SELECT max(stored_bytes, 0) FROM totals", [])
    }

    /// The remote files that hold an object. The newest comes first, since retention takes it last.
    pub(crate) fn locations(&self, digest: &Digest) -> Result<Vec<Location>> {
        self.all(
            "SELECT remote, kind, id, checksum, start, stored_bytes FROM locations JOIN records ON seq = record
             WHERE digest = ? ORDER BY record DESC",
            [digest.0],
            |row| {
                let (start, stored_bytes): (u64, u64) = (row.get(4)?, row.get(5)?);
                Ok(Location {
                    remote: row.get(0)?,
                    key: RecordKey { kind: row.get(1)?, id: row.get(2)? },
                    checksum: Digest(row.get(3)?),
                    span: start..start + stored_bytes,
                })
            },
        )
    }

    /// Says where the objects of `record` are: in its file on a remote, or with `None`, all here.
    pub(crate) fn set_locations(
        &self,
        record: &Record,
        remote: Option<(&str, &[Span])>,
    ) -> Result<()> {
        let key = [&record.key.kind, &record.key.id];
        let seq: i64 = self.one("SELECT seq FROM records WHERE kind = ? AND id = ?", key)?;
        self.run("DELETE FROM locations WHERE record = ?", [seq])?;
        self.run(
            "UPDATE records SET remote = ? WHERE seq = ?",
            params![remote.map(|(name, _)| name), seq],
        )?;
        for (digest, span) in remote.map_or(&[][..], |(_, spans)| spans) {
            self.run(
                "INSERT OR IGNORE INTO locations VALUES (?, ?, ?, ?)",
                params![digest.0, seq, span.start, span.end - span.start],
            )?;
        }
        Ok(())
    }
}
