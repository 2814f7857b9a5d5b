//! Looking a remote record over, before any store takes it.

use std::collections::HashMap;

use foldhash::HashSet;

use super::{MAX_RECORD_BYTES, RecordPath, Remote, RemoteFile};
use crate::source::ObjectSpan;
use crate::{Digest, Error, Object, Objects, Record, RecordKey, Result};

/// A record as a remote offers it, to be looked over before a store [accepts](crate::Store::accept) it.
///
/// As [`Objects`] it has the record's manifest and its list of objects, both proved.
pub struct Offer {
    record: Record,
    pub(crate) file: RemoteFile,
    /// Where each object lies in the file.
    pub(crate) spans: Vec<ObjectSpan>,
    /// The manifest and the list of objects.
    pub(crate) own_objects: HashMap<Digest, Object>,
}

impl Offer {
    /// The record.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Whether the file's index lists every object of the record.
    fn is_complete(&self) -> Result<bool> {
        let needed = match self.record.all_objects(self) {
            Ok(digests) => digests,
            Err(Error::Missing(_)) => return Ok(false),
            Err(error) => return Err(error),
        };
        let listed: HashSet<&Digest> = self.spans.iter().map(|object| &object.digest).collect();
        Ok(needed.iter().all(|digest| listed.contains(digest)))
    }
}

impl Objects for Offer {
    fn open(&self, digest: &Digest) -> Result<Object> {
        self.own_objects
            .get(digest)
            .cloned()
            .ok_or(Error::Missing(*digest))
    }
}

impl Remote {
    /// Fetches the record `key` and its manifest, if the remote has it.
    pub fn offer(&self, key: &RecordKey) -> Result<Option<Offer>> {
        let Some(body) = self
            .place
            .get(&RecordPath::of(key).parts(), MAX_RECORD_BYTES)?
        else {
            return Ok(None);
        };
        let record = match serde_json::from_slice::<Record>(&body) {
            Ok(record) if record.key == *key && record.body() == body => record,
            _ => return Err(self.damaged(key, "its record")),
        };
        let file = self.file_of(key, &body);
        let Some(spans) = file.read_index()? else {
            return Err(self.damaged(key, "its index"));
        };
        let own_objects = fetch_own_objects(&record, &file, &spans)?;
        let offer = Offer {
            record,
            file,
            spans,
            own_objects,
        };
        if !offer.is_complete()? {
            return Err(self.damaged(key, "its index"));
        }
        Ok(Some(offer))
    }

    fn damaged(&self, key: &RecordKey, part: &str) -> Error {
        Error::UnreadableRecord {
            key: key.clone(),
            reason: format!("{part} in `{}` is damaged", self.name()),
        }
    }
}

fn fetch_own_objects(
    record: &Record,
    file: &RemoteFile,
    spans: &[ObjectSpan],
) -> Result<HashMap<Digest, Object>> {
    let wanted = spans
        .iter()
        .filter(|object| record.own_objects().contains(&object.digest))
        .cloned()
        .collect();
    let mut objects = HashMap::new();
    file.fetch_objects(wanted, |object| {
        objects.insert(object.digest(), object);
        Ok(())
    })?;
    Ok(objects)
}
