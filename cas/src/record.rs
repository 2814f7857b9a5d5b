//! Records: the write-once names that keep objects alive.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Digest, Document, Error, Objects, Result, Timestamp, canonical};

/// Names a record. Both parts are the caller's to choose.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct RecordKey {
    /// What sort of thing the record is, such as `run`.
    pub kind: String,
    /// Which one.
    pub id: String,
}

impl RecordKey {
    /// The key of the record `id` of this `kind`.
    pub fn new(kind: &str, id: impl fmt::Display) -> Self {
        Self {
            kind: kind.to_owned(),
            id: id.to_string(),
        }
    }
}

impl fmt::Display for RecordKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind.replace('_', " "), self.id)
    }
}

/// A manifest, what it holds, and the labels to list it by. It never changes once written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its name.
    pub key: RecordKey,
    /// The digest of the request that made it, which tells a retry from a conflict.
    pub request: Digest,
    /// The object that describes it.
    pub manifest: Digest,
    /// The object that lists the digests it holds, 32 bytes each, in order.
    objects: Digest,
    /// The records that it holds.
    pub records: BTreeSet<RecordKey>,
    /// Names and values to list it by. A name may have several values.
    pub labels: BTreeSet<(String, String)>,
    /// What a listing shows, so that listing reads no manifest.
    summary: serde_json::Value,
}

impl Record {
    /// The first value of the label `name`.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels
            .iter()
            .find(|(label, _)| label == name)
            .map(|(_, value)| value.as_str())
    }

    /// The summary that its [`Draft`] was given.
    pub fn summary<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.summary).map_err(|error| self.unreadable(error))
    }

    /// Reads and parses its manifest.
    pub fn parse_manifest<T: DeserializeOwned>(&self, objects: &dyn Objects) -> Result<T> {
        serde_json::from_slice(&objects.read(&self.manifest)?)
            .map_err(|error| self.unreadable(error))
    }

    /// The objects that it holds, apart from its manifest and their list.
    pub fn held(&self, objects: &dyn Objects) -> Result<Vec<Digest>> {
        let list = objects.read(&self.objects)?;
        let (digests, leftover) = list.as_chunks();
        if !leftover.is_empty() {
            return Err(self.unreadable("its list of objects is cut short"));
        }
        Ok(digests.iter().copied().map(Digest).collect())
    }

    /// The manifest and the list of objects, which stay local even when the rest is remote.
    pub(crate) fn own_objects(&self) -> [Digest; 2] {
        [self.manifest, self.objects]
    }

    /// Its own objects, and then those that it holds.
    pub(crate) fn all_objects(&self, objects: &dyn Objects) -> Result<Vec<Digest>> {
        let mut digests = self.own_objects().to_vec();
        digests.extend(self.held(objects)?);
        Ok(digests)
    }

    /// The bytes that are stored and sent for it.
    pub(crate) fn body(&self) -> Vec<u8> {
        canonical::to_vec(self)
    }

    fn unreadable(&self, reason: impl fmt::Display) -> Error {
        Error::UnreadableRecord {
            key: self.key.clone(),
            reason: reason.to_string(),
        }
    }
}

/// A record that is not yet written.
#[derive(Clone, Debug)]
pub struct Draft {
    pub(crate) record: Record,
    pub(crate) manifest: Document,
    pub(crate) held: Vec<Digest>,
}

impl Draft {
    /// A record whose request is its `manifest`, and which holds nothing else yet.
    pub fn new(key: RecordKey, manifest: Vec<u8>) -> Self {
        Self::of_document(key, Document::plain(manifest))
    }

    /// As [`Draft::new`].
    #[doc(hidden)]
    pub fn of_document(key: RecordKey, manifest: Document) -> Self {
        let digest = manifest.digest();
        let record = Record {
            key,
            request: digest,
            manifest: digest,
            objects: Digest::of(b""),
            records: BTreeSet::new(),
            labels: BTreeSet::new(),
            summary: serde_json::Value::Null,
        };
        Self {
            record,
            manifest,
            held: Vec::new(),
        }
    }

    /// Sets what a retry must repeat, for a manifest that also holds things like the time.
    pub fn requested_by(mut self, request: Digest) -> Self {
        self.record.request = request;
        self
    }

    /// Adds objects to hold.
    pub fn holding(mut self, objects: impl IntoIterator<Item = Digest>) -> Self {
        self.held.extend(objects);
        self.held.sort_unstable();
        self.held.dedup();
        self.record.objects = Digest::of(&self.object_list());
        self
    }

    /// Adds records to hold.
    pub fn needing(mut self, records: impl IntoIterator<Item = RecordKey>) -> Self {
        self.record.records.extend(records);
        self
    }

    /// Adds the label `name` with each of `values`.
    pub fn labelled(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl fmt::Display>,
    ) -> Self {
        for value in values {
            self.record
                .labels
                .insert((name.to_owned(), value.to_string()));
        }
        self
    }

    /// Sets what a listing shows.
    ///
    /// # Panics
    ///
    /// If `summary` has no JSON form.
    pub fn summarised(mut self, summary: &impl Serialize) -> Self {
        self.record.summary = serde_json::to_value(summary).expect("a summary is plain data");
        self
    }

    /// The record that committing this would write.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The bytes of the object that lists what it holds.
    pub(crate) fn object_list(&self) -> Vec<u8> {
        self.held
            .iter()
            .flat_map(|digest| *digest.as_bytes())
            .collect()
    }
}

/// Selects records of one kind, newest first.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) kind: String,
    pub(crate) labels: Vec<(String, String)>,
    pub(crate) without: Option<String>,
    pub(crate) scope: Option<ScopeFilter>,
    pub(crate) before_ms: i64,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

/// The records that one scope sees.
#[derive(Clone, Debug)]
pub(crate) struct ScopeFilter {
    pub scope: String,
    pub has_index: bool,
    /// The positions of those among them that the index did not have.
    pub also: Vec<i64>,
}

impl Query {
    /// All records of `kind`.
    pub fn new(kind: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            labels: Vec::new(),
            without: None,
            scope: None,
            before_ms: i64::MAX,
            offset: 0,
            limit: usize::MAX,
        }
    }

    /// Only those with this label.
    pub fn labelled(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.labels.push((name.to_owned(), value.to_string()));
        self
    }

    /// Only those whose id names no record of `kind`.
    pub fn without(mut self, kind: &str) -> Self {
        self.without = Some(kind.to_owned());
        self
    }

    /// Only those that this store received before `time`.
    pub fn before(mut self, time: Timestamp) -> Self {
        self.before_ms = time.unix_ms();
        self
    }

    /// At most `limit` of them, after the first `offset`.
    pub fn page(mut self, offset: usize, limit: usize) -> Self {
        self.offset = offset;
        self.limit = limit;
        self
    }
}
