//! Taking records from a remote. Their objects stay there until they are needed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::FileIndex;
use super::fetch::{RemoteSource, fetch_joined};
use crate::{
    Digest, Error, Object, Objects, Record, RecordKey, Remote, Result, Store, frames, writer,
};

const MAX_RECORD_BYTES: u64 = 16 << 20;

/// A record as a remote offers it, to be looked over before a store [accepts](Store::accept) it.
///
/// As [`Objects`] it has the record's manifest and its list of objects, both proved.
pub struct Offer {
    record: Record,
    file: RemoteSource,
    spans: Vec<(Digest, Range<u64>)>,
    own: HashMap<Digest, Object>,
}

impl Offer {
    /// The record.
    pub fn record(&self) -> &Record {
        &self.record
    }
}

impl Objects for Offer {
    fn open(&self, digest: &Digest) -> Result<Object> {
        self.own.get(digest).cloned().ok_or(Error::Missing(*digest))
    }
}

impl Remote {
    /// Fetches the record `key` and its manifest, if the remote has it.
    pub fn offer(&self, key: &RecordKey) -> Result<Option<Offer>> {
        let unreadable = |what: &str| Error::UnreadableRecord {
            key: key.clone(),
            reason: format!("{what} in `{}` is damaged", self.name()),
        };
        let Some(body) = self.bucket.get(&self.record_key(key), MAX_RECORD_BYTES)? else {
            return Ok(None);
        };
        let record = serde_json::from_slice::<Record>(&body)
            .ok()
            .filter(|record| record.key == *key && record.body() == body);
        let record = record.ok_or_else(|| unreadable("its record"))?;
        let mut file = RemoteSource {
            remote: self.clone(),
            key: key.clone(),
            checksum: Digest::of(&body),
            span: 0..0,
        };
        file.span.end = self
            .bucket
            .size(&self.file_key(key, &file.checksum))?
            .ok_or_else(|| file.expired())?;

        let (index, index_start) =
            frames::read_trailer::<FileIndex>(&file)?.ok_or_else(|| unreadable("its index"))?;
        let (mut spans, mut end) = (Vec::new(), 0_u64);
        for (digest, stored_bytes) in index.objects {
            spans.push((digest, end..end.saturating_add(stored_bytes)));
            end = end.saturating_add(stored_bytes);
        }
        if end != index_start {
            return Err(unreadable("its index"));
        }
        let mut own = HashMap::new();
        let wanted = spans
            .iter()
            .filter(|(digest, _)| record.own_objects().contains(digest))
            .cloned()
            .collect();
        fetch_joined(&file, wanted, &mut |digest, object| {
            own.insert(digest, object);
            Ok(())
        })?;
        let offer = Offer {
            record,
            file,
            spans,
            own,
        };
        let listed: foldhash::HashSet<&Digest> =
            offer.spans.iter().map(|(digest, _)| digest).collect();
        match offer.record.all_objects(&offer) {
            Ok(held) if held.iter().all(|digest| listed.contains(digest)) => Ok(Some(offer)),
            Ok(_) | Err(Error::Missing(_)) => Err(unreadable("its index")),
            Err(error) => Err(error),
        }
    }
}

impl Store {
    /// Adds an offered record, after those that it holds. With `keep` its objects become local ones;
    /// otherwise each is fetched when it is needed.
    pub fn accept(&self, offer: &Offer, keep: bool) -> Result<()> {
        let record = &offer.record;
        let first = self.database.read(|sql| writer::existing(sql, record))?;
        if first.as_ref().is_some_and(|first| first != record) {
            return Ok(());
        }
        let writer = self.writer()?;
        for (digest, object) in &offer.own {
            if !writer.has(digest)? {
                writer.put_object(*digest, object)?;
            }
        }
        if keep {
            let held: foldhash::HashSet<Digest> = record.held(offer)?.into_iter().collect();
            let mut lacking = Vec::new();
            for (digest, span) in offer
                .spans
                .iter()
                .filter(|(digest, _)| held.contains(digest))
            {
                if !writer.has(digest)? {
                    lacking.push((*digest, span.clone()));
                }
            }
            if !lacking.is_empty() {
                self.admit()?;
            }
            fetch_joined(&offer.file, lacking, &mut |digest, object| {
                writer.put_object(digest, &object)
            })?;
        }
        let remote = &offer.file.remote;
        self.remember(remote);
        writer.finish(|sql, _| {
            let was_local = sql.record(&record.key)?.is_some() && !sql.is_remote(&record.key)?;
            writer::insert(sql, record)?;
            sql.set_locations(
                record,
                (!keep && !was_local).then_some((remote.name(), &offer.spans[..])),
            )
        })
    }
}

impl RemoteSource {
    pub(super) fn part(&self, span: Range<u64>) -> Arc<Self> {
        Arc::new(Self {
            span,
            ..self.clone()
        })
    }
}
