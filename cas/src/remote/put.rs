//! Writes one record with its objects to a remote.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Write};

use super::bucket::{Bucket, FileFacts};
use super::place::Place;
use super::{FileIndex, MAX_RECORD_BYTES, RecordPath, Remote};
use crate::{Error, Objects, Record, RecordKey, Result, trailer};
use object_store::path::Path as Key;

/// How a remote has a record or a file that is to be pushed, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// It is not there.
    Absent,
    /// It lacks its end.
    Cut,
    /// An age rule would drop it before what is written now, unless it is written again.
    Aged,
    /// It needs no write.
    Current,
}

impl Presence {
    /// Whether it can be read.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Aged | Self::Current)
    }

    fn after_renewing(bucket: &Bucket, key: &Key, facts: &FileFacts) -> Self {
        if bucket.renew(key, facts) {
            Self::Current
        } else {
            Self::Aged
        }
    }
}

#[doc(hidden)]
impl Remote {
    /// Makes it ready to be written to.
    pub fn prepare(&self) -> Result<()> {
        match &*self.place {
            Place::Bucket(bucket) => bucket.prepare(),
            Place::Server(_) => Ok(()),
        }
    }

    /// Writes `record` unless it is there, proving each of its `objects`, and says whether the remote lacked it.
    /// A server is sent it from a `scratch` file.
    pub fn put(
        &self,
        record: &Record,
        objects: &dyn Objects,
        scratch: impl FnOnce() -> Result<File>,
    ) -> Result<bool> {
        match &*self.place {
            Place::Bucket(bucket) => self.put_in_bucket(bucket, record, objects),
            Place::Server(server) if server.wants(record)? => {
                let parcel = scratch()?;
                let mut output = BufWriter::new(&parcel);
                output.write_all(&record.body())?;
                output.write_all(b"\n")?;
                write_objects(record, objects, &mut output)?;
                output.flush()?;
                server.send(record, &parcel)
            }
            Place::Server(_) => Ok(false),
        }
    }

    /// Renews `record` and its file where that takes no upload. Another record of its key is [`Error::Conflict`].
    pub fn renew(&self, record: &Record) -> Result<Presence> {
        match &*self.place {
            Place::Bucket(bucket) => {
                let body = record.body();
                let of_record = renew_record(bucket, &record.key, &body)?;
                Ok(of_record.min(self.renew_file(bucket, &record.key, &body)?))
            }
            Place::Server(server) if server.wants(record)? => Ok(Presence::Absent),
            Place::Server(_) => Ok(Presence::Current),
        }
    }

    fn put_in_bucket(
        &self,
        bucket: &Bucket,
        record: &Record,
        objects: &dyn Objects,
    ) -> Result<bool> {
        let body = record.body();
        let record_presence = renew_record(bucket, &record.key, &body)?;
        let file_presence = self.renew_file(bucket, &record.key, &body)?;
        // The file goes first, so that a record that can be found is whole.
        if file_presence != Presence::Current {
            let key = self.file_of(&record.key, &body).key_in(bucket);
            bucket.upload(&key, |output| write_objects(record, objects, output))?;
        }
        match record_presence {
            Presence::Absent => put_record(bucket, &record.key, &body)?,
            Presence::Cut | Presence::Aged => bucket.put(&record_key(bucket, &record.key), body)?,
            Presence::Current => {}
        }
        Ok(!file_presence.is_whole() || !record_presence.is_whole())
    }

    /// A file's index comes last and sums its length, so that shows a cut.
    fn renew_file(&self, bucket: &Bucket, key: &RecordKey, body: &[u8]) -> Result<Presence> {
        let file = self.file_of(key, body);
        let key = file.key_in(bucket);
        let Some(facts) = bucket.facts(&key)? else {
            return Ok(Presence::Absent);
        };
        if FileIndex::read(&file.source(0..facts.size_bytes))?.is_none() {
            return Ok(Presence::Cut);
        }
        Ok(Presence::after_renewing(bucket, &key, &facts))
    }
}

fn record_key(bucket: &Bucket, key: &RecordKey) -> Key {
    bucket.key(&RecordPath::of(key).parts())
}

fn renew_record(bucket: &Bucket, key: &RecordKey, body: &[u8]) -> Result<Presence> {
    let record_key = record_key(bucket, key);
    let Some((theirs, facts)) = bucket.get(&record_key, MAX_RECORD_BYTES)? else {
        return Ok(Presence::Absent);
    };
    if theirs == body {
        return Ok(Presence::after_renewing(bucket, &record_key, &facts));
    }
    if facts.size_bytes < body.len() as u64 && body.starts_with(&theirs) {
        return Ok(Presence::Cut);
    }
    Err(Error::Conflict(key.clone()))
}

/// Writes the record `key`, never in place of another.
fn put_record(bucket: &Bucket, key: &RecordKey, body: &[u8]) -> Result<()> {
    if bucket.put_new(&record_key(bucket, key), body.to_vec())? {
        return Ok(());
    }
    // A put that is refused may be our own, retried after its reply was lost.
    if renew_record(bucket, key, body)?.is_whole() {
        return Ok(());
    }
    Err(Error::Busy(format!("another push of {key}")))
}

/// Writes each object of `record` once, and then their index.
fn write_objects(record: &Record, objects: &dyn Objects, output: &mut dyn Write) -> Result<()> {
    let mut digests = record.all_objects(objects)?;
    let mut seen = HashSet::new();
    digests.retain(|digest| seen.insert(*digest));
    objects.prefetch(&digests)?;

    let mut index = FileIndex::default();
    for digest in digests {
        let object = objects.open(&digest)?;
        object.copy_stored(output, &Error::from)?;
        index.push(digest, object.stored_len());
    }
    output.write_all(&trailer::encode(&index))?;
    Ok(())
}
