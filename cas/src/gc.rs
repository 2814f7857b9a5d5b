//! Forgetting records and collecting objects. Each is planned first, so a dry run shows the real plan.
//!
//! Deletion runs against the order of writing: a record goes before its objects' rows, and a row
//! before its file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::PathBuf;

use foldhash::HashSet;

use crate::cache::{digest_named_by, regular_files};
use crate::lock::{self, Mode};
use crate::{Digest, Error, RecordKey, Result, Store};

/// The right to delete from a [`Store`]. No writer is at work while it exists.
pub struct Collector<'a> {
    store: &'a Store,
    _lock: File,
}

/// Which records forgetting would drop.
#[derive(Debug)]
#[non_exhaustive]
pub struct Forgetting {
    /// Those that nothing else holds.
    pub dropped: Vec<RecordKey>,
    /// Those that stay, each with a record that holds it.
    pub kept: Vec<(RecordKey, RecordKey)>,
}

/// What no record holds. It cannot outlive the [`Collector`] that found it.
pub struct Garbage<'a> {
    store: &'a Store,
    live: HashSet<Digest>,
    objects: Vec<Digest>,
    files: Vec<PathBuf>,
    bytes: u64,
}

impl Store {
    /// Waits for all writers to finish, and keeps new ones out.
    pub fn collector(&self) -> Result<Collector<'_>> {
        let lock = lock::acquire(
            &self.layout.lock(),
            Mode::Exclusive,
            "writers to finish",
            lock::PATIENCE,
            &*self.observer,
        )?;
        Ok(Collector {
            store: self,
            _lock: lock,
        })
    }
}

impl Collector<'_> {
    /// Plans to forget `keys`, but for those that a record outside them holds.
    pub fn plan_forget(&self, keys: &[RecordKey]) -> Result<Forgetting> {
        let mut doomed: BTreeSet<&RecordKey> = keys.iter().collect();
        let mut holds = BTreeMap::new();
        for record in self.store.database.read(|sql| sql.every_record())? {
            match record {
                Ok(record) => holds.insert(record.key, record.records),
                // Forgetting is the way to be rid of an unreadable record.
                Err(Error::UnreadableRecord { key, .. }) if doomed.contains(&key) => {
                    holds.insert(key, BTreeSet::new())
                }
                Err(error) => return Err(error),
            };
        }
        doomed.retain(|key| holds.contains_key(key));
        let mut holders: Vec<&RecordKey> =
            holds.keys().filter(|key| !doomed.contains(key)).collect();
        let mut kept = Vec::new();
        while let Some(holder) = holders.pop() {
            for held in holds[holder].iter().filter(|held| doomed.remove(held)) {
                kept.push((held.clone(), holder.clone()));
                holders.push(held);
            }
        }
        Ok(Forgetting {
            dropped: doomed.into_iter().cloned().collect(),
            kept,
        })
    }

    /// Forgets `keys` as [`plan_forget`](Self::plan_forget) says. Their objects stay until collected.
    pub fn forget(&self, keys: &[RecordKey]) -> Result<Forgetting> {
        let plan = self.plan_forget(keys)?;
        self.store.database.write(|sql| {
            plan.dropped
                .iter()
                .try_for_each(|key| sql.delete_record(key))
        })?;
        Ok(plan)
    }

    /// Finds what no record holds. It fails if any record is unreadable, since that one could hold anything.
    pub fn garbage(&self) -> Result<Garbage<'_>> {
        let store = self.store;
        let mut live = HashSet::default();
        for record in store.database.read(|sql| sql.every_record())? {
            let record = record?;
            let unreadable = |error: Error| Error::UnreadableRecord {
                key: record.key.clone(),
                reason: error.to_string(),
            };
            live.extend(record.all_objects(store).map_err(unreadable)?);
        }
        let mut rows = store.database.read(|sql| sql.object_sizes())?;
        rows.retain(|(digest, _)| !live.contains(digest));
        let mut bytes = rows.iter().map(|(_, stored_bytes)| stored_bytes).sum();
        let counted: HashSet<Digest> = rows.iter().map(|(digest, _)| *digest).collect();
        let dead = regular_files(&store.layout.objects()).filter(|(path, _)| {
            digest_named_by(path).is_some_and(|digest| !live.contains(&digest))
        });
        let mut files = Vec::new();
        for (path, metadata) in dead.chain(regular_files(&store.layout.staging())) {
            if !digest_named_by(&path).is_some_and(|digest| counted.contains(&digest)) {
                bytes += metadata.len();
            }
            files.push(path);
        }
        Ok(Garbage {
            store,
            live,
            objects: counted.into_iter().collect(),
            files,
            bytes,
        })
    }
}

impl Garbage<'_> {
    /// How many objects it is.
    pub fn objects(&self) -> u64 {
        self.objects.len() as u64
    }

    /// How much room it takes, with what interrupted writers left.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Deletes it.
    pub fn delete(self) -> Result<()> {
        let database = &self.store.database;
        if !self.objects.is_empty() {
            database.write(|sql| {
                self.objects
                    .iter()
                    .try_for_each(|digest| sql.delete_object(digest))
            })?;
        }
        for path in &self.files {
            match fs::remove_file(path) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::io("delete", path)(error));
                }
                _ => {}
            }
        }
        self.store
            .clear_cache_except(|digest| self.live.contains(digest));
        database.write(|sql| sql.shrink())
    }
}
