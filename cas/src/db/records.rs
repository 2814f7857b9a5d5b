//! The tables of records and their labels.

use rusqlite::types::Value;
use rusqlite::{params, params_from_iter};

use super::Sql;
use crate::{Digest, Error, Query, Record, RecordKey, Result, Timestamp};

/// Proves a row of `kind, id, checksum, body`. The inner error is this one record's alone.
fn decode(row: &rusqlite::Row) -> rusqlite::Result<Result<Record>> {
    let key = RecordKey {
        kind: row.get(0)?,
        id: row.get(1)?,
    };
    let (checksum, body): (Vec<u8>, Vec<u8>) = (row.get(2)?, row.get(3)?);
    Ok(match serde_json::from_slice::<Record>(&body) {
        Ok(record) if record.key == key && checksum == Digest::of(&body).0 => Ok(record),
        _ => Err(Error::UnreadableRecord {
            key,
            reason: "it does not match its checksum".into(),
        }),
    })
}

impl Sql<'_> {
    pub(crate) fn record(&self, key: &RecordKey) -> Result<Option<Record>> {
        let query = "SELECT kind, id, checksum, body FROM records WHERE kind = ? AND id = ?";
        self.all(query, [&key.kind, &key.id], decode)?
            .pop()
            .transpose()
    }

    pub(crate) fn is_remote(&self, key: &RecordKey) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM records WHERE kind = ? AND id = ? AND remote NOT NULL)",
            [&key.kind, &key.id],
        )
    }

    /// Every record, readable or not.
    pub(crate) fn every_record(&self) -> Result<Vec<Result<Record>>> {
        self.all("SELECT kind, id, checksum, body FROM records", [], decode)
    }

    pub(crate) fn ids_starting_with(
        &self,
        kind: &str,
        prefix: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        // `~` sorts after every character of an id, which makes this one range of the index.
        let query = "SELECT id FROM records WHERE kind = ?1 AND id >= ?2 AND id < ?2 || '~' ORDER BY id LIMIT ?3";
        self.all(query, params![kind, prefix, limit], |row| row.get(0))
    }

    pub(crate) fn list(&self, query: &Query) -> Result<Vec<Record>> {
        let (selection, order, mut values) = selection(query);
        values.extend(
            [query.limit, query.offset]
                .map(|count| Value::from(i64::try_from(count).unwrap_or(i64::MAX))),
        );
        let text = format!(
            "SELECT r.kind, r.id, r.checksum, r.body {selection} ORDER BY {order} DESC LIMIT ? OFFSET ?"
        );
        self.all(&text, params_from_iter(values), decode)?
            .into_iter()
            .collect()
    }

    pub(crate) fn count(&self, query: &Query) -> Result<u64> {
        let (selection, _, values) = selection(query);
        self.one(
            &format!("SELECT count(*) {selection}"),
            params_from_iter(values),
        )
    }

    pub(crate) fn insert_record(&self, record: &Record) -> Result<()> {
        let (key, body) = (&record.key, record.body());
        self.run(
            "INSERT INTO records (kind, id, received_ms, checksum, body) VALUES (?, ?, ?, ?, ?)",
            params![
                key.kind,
                key.id,
                Timestamp::now().unix_ms(),
                Digest::of(&body).0,
                body
            ],
        )?;
        let seq = self.connection.last_insert_rowid();
        for (name, value) in &record.labels {
            self.run(
                "INSERT INTO labels VALUES (?, ?, ?, ?)",
                params![key.kind, name, value, seq],
            )?;
        }
        Ok(())
    }

    pub(crate) fn delete_record(&self, key: &RecordKey) -> Result<()> {
        self.run(
            "DELETE FROM records WHERE kind = ? AND id = ?",
            [&key.kind, &key.id],
        )
        .map(drop)
    }
}

/// The `FROM` and `WHERE` of a query, the column that orders it, and its parameters.
fn selection(query: &Query) -> (String, &'static str, Vec<Value>) {
    let mut values = vec![Value::from(query.kind.clone())];
    let mut labels = query
        .labels
        .iter()
        .map(|(name, value)| [name, value].map(|text| Value::from(text.clone())));
    // The first label drives the scan, so a rare one is found without reading every record.
    let (mut text, order) = match labels.next() {
        Some(label) => {
            values.extend(label);
            let from = "FROM labels l CROSS JOIN records r ON r.seq = l.record WHERE l.kind = ? AND l.name = ? AND l.value = ?";
            (from.to_owned(), "l.record")
        }
        None => ("FROM records r WHERE r.kind = ?".to_owned(), "r.seq"),
    };
    for label in labels {
        text += " AND EXISTS (SELECT 1 FROM labels WHERE kind = r.kind AND name = ? AND value = ? AND record = r.seq)";
        values.extend(label);
    }
    if let Some(kind) = &query.without {
        text += " AND NOT EXISTS (SELECT 1 FROM records WHERE kind = ? AND id = r.id)";
        values.push(kind.clone().into());
    }
    text += " AND r.received_ms < ?";
    values.push(query.before_ms.into());
    (text, order, values)
}
