//! One record on its way to a team server: its body, a line feed, and then its file as a remote has it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use super::{FileIndex, MAX_RECORD_BYTES};
use crate::source::FileSource;
use crate::{Digest, Error, Object, Objects, Record, Result};

/// A record that was received with all of its objects. Each is proved as it is read.
pub struct Parcel {
    record: Record,
    file: Arc<File>,
    spans: HashMap<Digest, Range<u64>>,
}

impl Parcel {
    /// Reads the record and the index.
    pub fn open(mut file: File) -> Result<Self> {
        let mut line = Vec::new();
        file.rewind()?;
        BufReader::new((&file).take(MAX_RECORD_BYTES + 1)).read_until(b'\n', &mut line)?;
        let start = line.len() as u64;
        let end = file.metadata()?.len();
        let mut parcel = Self {
            record: Self::parse_record(line.strip_suffix(b"\n").unwrap_or_default())?,
            file: Arc::new(file),
            spans: HashMap::new(),
        };

        let Some(listing) = FileIndex::read(&parcel.source(start..end))? else {
            return Err(unsound("its index is damaged"));
        };
        for object in listing.spans {
            let span = start + object.span.start..start + object.span.end;
            parcel.spans.insert(object.digest, span);
        }
        for digest in parcel.record.all_objects(&parcel)? {
            if !parcel.spans.contains_key(&digest) {
                return Err(unsound("it lacks an object of its record"));
            }
        }
        Ok(parcel)
    }

    /// Reads a record's body, which has only one spelling.
    pub fn parse_record(body: &[u8]) -> Result<Record> {
        match serde_json::from_slice::<Record>(body) {
            Ok(record) if record.body() == body => Ok(record),
            _ => Err(unsound("it does not start with a record")),
        }
    }

    /// Proves every object. One that a remote borrows is not read for the write, and its sender must still have had it.
    pub fn verify(&self) -> Result<()> {
        for digest in self.record.all_objects(self)? {
            self.open(&digest)?.verify()?;
        }
        Ok(())
    }

    /// Its record.
    pub fn record(&self) -> &Record {
        &self.record
    }

    fn source(&self, span: Range<u64>) -> FileSource {
        FileSource {
            file: self.file.clone(),
            path: "the upload".into(),
            span,
        }
    }
}

impl Objects for Parcel {
    fn open(&self, digest: &Digest) -> Result<Object> {
        let span = self.spans.get(digest).ok_or(Error::Missing(*digest))?;
        Object::open(*digest, Arc::new(self.source(span.clone())))
    }
}

fn unsound(reason: &str) -> Error {
    Error::InvalidPack(reason.into())
}
