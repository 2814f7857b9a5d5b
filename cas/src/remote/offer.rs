//! Looking a remote record over, before any store takes it.

use std::collections::HashMap;

use foldhash::HashSet;

use super::file::Listing;
use super::{FileName, MAX_RECORD_BYTES, RecordPath, Remote, RemoteFile};
use crate::source::ObjectSpan;
use crate::{Digest, Error, Object, Objects, Record, RecordKey, Result};

/// A record as a remote offers it, to be looked over before a store [accepts](crate::Store::accept) it.
///
/// As [`Objects`] it has the record's manifest and its list of objects, both proved.
pub struct Offer {
    record: Record,
    /// Its own file, and then those that it borrows from.
    pub(crate) parts: Vec<Part>,
    /// The manifest and the list of objects.
    pub(crate) own_objects: HashMap<Digest, Object>,
}

/// The objects that a record has in one file.
pub(crate) struct Part {
    pub file: RemoteFile,
    pub spans: Vec<ObjectSpan>,
}

impl Offer {
    /// The record.
    pub fn record(&self) -> &Record {
        &self.record
    }

    pub(crate) fn remote(&self) -> &Remote {
        &self.parts[0].file.remote
    }

    /// Finds what its own file lacks in those of its `lenders`, and says whether all is there.
    fn complete(&mut self, lenders: Vec<FileName>) -> Result<bool> {
        let mut lacking: HashSet<Digest> = match self.record.all_objects(self) {
            Ok(digests) => digests.into_iter().collect(),
            Err(Error::Missing(_)) => return Ok(false),
            Err(error) => return Err(error),
        };
        for object in &self.parts[0].spans {
            lacking.remove(&object.digest);
        }
        for name in lenders {
            let file = self.remote().file(name);
            let mut spans = match file.read_index() {
                Err(Error::Expired { .. }) => return Err(self.parts[0].file.expired()),
                listing => listing?.unwrap_or_default().spans,
            };
            spans.retain(|object| lacking.remove(&object.digest));
            self.parts.push(Part { file, spans });
        }
        Ok(lacking.is_empty())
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
        let Some(Listing { spans, lenders }) = file.read_index()? else {
            return Err(self.damaged(key, "its index"));
        };
        let own_objects = fetch_own_objects(&record, &file, &spans)?;
        let mut offer = Offer {
            record,
            parts: vec![Part { file, spans }],
            own_objects,
        };
        if !offer.complete(lenders)? {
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
