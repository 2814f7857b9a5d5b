//! The tables of records and their labels.

use rusqlite::types::Value;
use rusqlite::{Row, params, params_from_iter};

use super::Sql;
use crate::record::ScopeFilter;
use crate::{Digest, Error, Query, Record, RecordKey, Result, Timestamp};

/// Proves a row of `kind, id, checksum, body`. The inner error is this one record's alone.
pub(super) fn decode(row: &Row) -> rusqlite::Result<Result<Record>> {
    let key = RecordKey {
        kind: row.get(0)?,
        id: row.get(1)?,
    };
    let checksum: Vec<u8> = row.get(2)?;
    let body: Vec<u8> = row.get(3)?;
    Ok(prove(key, &checksum, &body))
}

fn prove(key: RecordKey, checksum: &[u8], body: &[u8]) -> Result<Record> {
    match serde_json::from_slice::<Record>(body) {
        Ok(record) if record.key == key && checksum == Digest::of(body).as_bytes() => Ok(record),
        _ => Err(Error::UnreadableRecord {
            key,
            reason: "it does not match its checksum".into(),
        }),
    }
}

impl Sql<'_> {
    pub(crate) fn record(&self, key: &RecordKey) -> Result<Option<Record>> {
        let query = "SELECT kind, id, checksum, body FROM records WHERE kind = ? AND id = ?";
        match self.all(query, [&key.kind, &key.id], decode)?.pop() {
            Some(record) => Ok(Some(record?)),
            None => Ok(None),
        }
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
        let Selection {
            clauses,
            order_column,
            mut params,
        } = Selection::of(query);
        params.push(saturating_integer(query.limit));
        params.push(saturating_integer(query.offset));
        let text = format!(
            "SELECT r.kind, r.id, r.checksum, r.body {clauses} ORDER BY {order_column} DESC LIMIT ? OFFSET ?"
        );
        let records = self.all(&text, params_from_iter(params), decode)?;
        records.into_iter().collect()
    }

    pub(crate) fn ids(&self, query: &Query) -> Result<Vec<String>> {
        let Selection {
            clauses,
            order_column,
            params,
        } = Selection::of(query);
        let text = format!("SELECT r.id {clauses} ORDER BY {order_column}");
        self.all(&text, params_from_iter(params), |row| row.get(0))
    }
    pub(crate) fn count(&self, query: &Query) -> Result<u64> {
        let selection = Selection::of(query);
        let text = format!("SELECT count(*) {}", selection.clauses);
        self.one(&text, params_from_iter(selection.params))
    }

    pub(crate) fn insert_record(&self, record: &Record) -> Result<()> {
        let key = &record.key;
        let body = record.body();
        let checksum = Digest::of(&body);
        let received_ms = Timestamp::now().unix_ms();
        self.run(
            "INSERT INTO records (kind, id, received_ms, checksum, body) VALUES (?, ?, ?, ?, ?)",
            params![key.kind, key.id, received_ms, checksum.as_bytes(), body],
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
        )?;
        Ok(())
    }
}

/// The part of a query that listing and counting share.
struct Selection {
    /// `FROM` and `WHERE`, which call the table of records `r`.
    clauses: String,
    /// The column that puts records in the order in which they came.
    order_column: &'static str,
    params: Vec<Value>,
}

impl Selection {
    fn of(query: &Query) -> Self {
        let mut labels = query.labels.iter();
        // The first label drives the scan, so a rare one is found without reading every record.
        let mut selection = match labels.next() {
            Some((name, value)) => Self::by_label(&query.kind, name, value),
            None => Self::by_kind(&query.kind),
        };
        for (name, value) in labels {
            selection.require(
                "EXISTS (SELECT 1 FROM labels WHERE kind = r.kind AND name = ? AND value = ? AND record = r.seq)",
                [text(name), text(value)],
            );
        }
        if let Some(kind) = &query.without {
            selection.require(
                "NOT EXISTS (SELECT 1 FROM records WHERE kind = ? AND id = r.id)",
                [text(kind)],
            );
        }
        if let Some(filter) = &query.scope {
            selection.require_scope(filter);
        }
        selection.require("r.received_ms < ?", [Value::Integer(query.before_ms)]);
        selection
    }

    fn by_kind(kind: &str) -> Self {
        Self {
            clauses: "FROM records r WHERE r.kind = ?".into(),
            order_column: "r.seq",
            params: vec![text(kind)],
        }
    }

    fn by_label(kind: &str, name: &str, value: &str) -> Self {
        // `CROSS JOIN` keeps SQLite from scanning the tables in the other order.
        let clauses = "FROM labels l CROSS JOIN records r ON r.seq = l.record
                       WHERE l.kind = ? AND l.name = ? AND l.value = ?";
        Self {
            clauses: clauses.into(),
            order_column: "l.record",
            params: vec![text(kind), text(name), text(value)],
        }
    }

    fn require_scope(&mut self, filter: &ScopeFilter) {
        let also = Value::Text(serde_json::Value::from(filter.also.as_slice()).to_string());
        if !filter.has_index {
            self.require("r.seq IN (SELECT value FROM json_each(?))", [also]);
            return;
        }
        self.require(
            "(r.seq IN (SELECT value FROM json_each(?))
              OR EXISTS (SELECT 1 FROM scopes WHERE record = r.seq AND (scope IS NULL OR scope = ?)))",
            [also, text(&filter.scope)],
        );
    }

    fn require(&mut self, condition: &'static str, params: impl IntoIterator<Item = Value>) {
        self.clauses.push_str(" AND ");
        self.clauses.push_str(condition);
        self.params.extend(params);
    }
}

fn text(value: &str) -> Value {
    Value::Text(value.to_owned())
}

fn saturating_integer(count: usize) -> Value {
    Value::Integer(i64::try_from(count).unwrap_or(i64::MAX))
}
