//! Writes one record with its objects to a remote.

use std::fs::File;
use std::io::{BufWriter, Write};

use foldhash::{HashMap, HashSet};
use object_store::path::Path as Key;

use super::bucket::{Bucket, FileFacts};
use super::file::Listing;
use super::loans::{Loans, set_newest};
use super::place::Place;
use super::{FileIndex, FileName, MAX_RECORD_BYTES, RecordPath, Remote, RemoteFile};
use crate::source::ObjectSpan;
use crate::{Digest, Error, Objects, Record, RecordKey, Result, trailer};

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
    /// Records of one `series`, such as the runs of a check, borrow objects from each other. A server is sent it from a `scratch` file.
    pub fn put(
        &self,
        record: &Record,
        objects: &dyn Objects,
        series: Option<&str>,
        scratch: impl FnOnce() -> Result<File>,
    ) -> Result<bool> {
        match &*self.place {
            Place::Bucket(bucket) => self.put_in_bucket(bucket, record, objects, series),
            Place::Server(server) if server.wants(record)? => {
                let parcel = scratch()?;
                let mut output = BufWriter::new(&parcel);
                output.write_all(&record.body())?;
                output.write_all(b"\n")?;
                Plan::whole(record, objects)?.write(objects, &mut output)?;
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
                let (of_file, _) = self.renew_file(bucket, &self.file_of(&record.key, &body))?;
                Ok(of_record.min(of_file))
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
        series: Option<&str>,
    ) -> Result<bool> {
        let body = record.body();
        let file = self.file_of(&record.key, &body);
        let record_presence = renew_record(bucket, &record.key, &body)?;
        let (file_presence, earlier) = self.renew_file(bucket, &file)?;
        // Only a record that is new to the remote joins a series.
        let is_new = record_presence == Presence::Absent && earlier.is_none();
        let series = if is_new { series } else { None };

        // The file goes first, so that a record that can be found is whole.
        if file_presence != Presence::Current {
            let plan = self.plan_file(bucket, record, objects, earlier, series)?;
            bucket.upload(&file.key_in(bucket), |output| plan.write(objects, output))?;
        }
        match record_presence {
            Presence::Absent => put_record(bucket, &record.key, &body)?,
            Presence::Cut | Presence::Aged => bucket.put(&record_key(bucket, &record.key), body)?,
            Presence::Current => {}
        }
        if let Some(series) = series {
            set_newest(bucket, series, &file.name)?;
        }
        Ok(!file_presence.is_whole() || !record_presence.is_whole())
    }

    /// What to write of `record`, and what to borrow. A file that was there `earlier` keeps its objects and its lenders.
    fn plan_file(
        &self,
        bucket: &Bucket,
        record: &Record,
        objects: &dyn Objects,
        earlier: Option<Listing>,
        series: Option<&str>,
    ) -> Result<Plan> {
        let mut plan = Plan::whole(record, objects)?;
        let mut borrowable: HashSet<Digest> = plan.digests.iter().copied().collect();
        for digest in record.own_objects() {
            borrowable.remove(&digest);
        }

        let mut candidates = Vec::new();
        if let Some(earlier) = earlier {
            // Others may have borrowed what it had, and stores remember where that lies.
            plan.start_with(&earlier.spans);
            for object in &earlier.spans {
                borrowable.remove(&object.digest);
            }
            candidates = earlier.lenders;
        } else if let Some(series) = series {
            candidates = self.newest_of(bucket, series)?;
        }
        plan.take(self.borrow(bucket, candidates, borrowable)?);
        Ok(plan)
    }

    /// A file's index comes last and sums its length, so that shows a cut. A lender that is lost or cut counts as one.
    fn renew_file(
        &self,
        bucket: &Bucket,
        file: &RemoteFile,
    ) -> Result<(Presence, Option<Listing>)> {
        let key = file.key_in(bucket);
        let Some(facts) = bucket.facts(&key)? else {
            return Ok((Presence::Absent, None));
        };
        let Some(listing) = file.read_index_by(&facts)? else {
            return Ok((Presence::Cut, None));
        };
        for name in &listing.lenders {
            let lender = self.file(name.clone());
            let lender_key = lender.key_in(bucket);
            match bucket.facts(&lender_key)? {
                Some(facts) if lender.read_index_by(&facts)?.is_some() => {
                    // On S3 this does nothing, and a file of today had young lenders when it was written.
                    bucket.renew(&lender_key, &facts);
                }
                _ => return Ok((Presence::Cut, Some(listing))),
            }
        }
        Ok((
            Presence::after_renewing(bucket, &key, &facts),
            Some(listing),
        ))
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

/// What goes into a record's file.
struct Plan {
    /// Each once, in the file's order.
    digests: Vec<Digest>,
    lenders: Vec<FileName>,
}

impl Plan {
    fn whole(record: &Record, objects: &dyn Objects) -> Result<Self> {
        let mut digests = record.all_objects(objects)?;
        let mut seen = HashSet::default();
        digests.retain(|digest| seen.insert(*digest));
        Ok(Self {
            digests,
            lenders: Vec::new(),
        })
    }

    /// Moves the objects of `spans` to the front, in their order.
    fn start_with(&mut self, spans: &[ObjectSpan]) {
        let positions: HashMap<Digest, usize> =
            spans.iter().map(|object| object.digest).zip(0..).collect();
        self.digests
            .sort_by_key(|digest| positions.get(digest).copied().unwrap_or(usize::MAX));
    }

    fn take(&mut self, loans: Loans) {
        self.digests
            .retain(|digest| !loans.objects.contains(digest));
        self.lenders = loans.lenders;
    }

    /// Writes the objects, and then their index.
    fn write(self, objects: &dyn Objects, output: &mut dyn Write) -> Result<()> {
        objects.prefetch(&self.digests)?;
        let mut index = FileIndex::default();
        index.lenders = self.lenders;
        for digest in self.digests {
            let object = objects.open(&digest)?;
            object.copy_stored(output, &Error::from)?;
            index.push(digest, object.stored_len());
        }
        output.write_all(&trailer::encode(&index))?;
        Ok(())
    }
}
