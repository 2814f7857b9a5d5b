//! Forgetting records and collecting objects. Each is planned first, so a dry run shows the real plan.
//!
//! Deletion runs against the order of writing: a record goes before its objects' rows, and a row
//! before its file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;
use std::{io, slice};

use foldhash::HashSet;

use crate::db::Sql;
use crate::layout::{ListedFile, regular_files};
use crate::lock::Mode;
use crate::{Digest, Error, RecordKey, Result, Store, journal, reserve};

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
    /// The objects that records hold, whose cached files stay.
    live: HashSet<Digest>,
    /// The rows to delete.
    objects: HashSet<Digest>,
    /// The files of dead objects, and those that interrupted writers left.
    files: Vec<PathBuf>,
    bytes: u64,
}

impl Store {
    /// Waits for all writers to finish, and keeps new ones out.
    pub fn collector(&self) -> Result<Collector<'_>> {
        let lock = self.lock(&self.layout.lock(), Mode::Exclusive, "writers to finish")?;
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
        let holds = self.records_held_by_each(&doomed)?;
        doomed.retain(|key| holds.contains_key(key));

        // A record that stays saves those that it holds, and they save theirs in turn.
        let mut holders: Vec<&RecordKey> =
            holds.keys().filter(|key| !doomed.contains(key)).collect();
        let mut kept = Vec::new();
        while let Some(holder) = holders.pop() {
            for held in &holds[holder] {
                if doomed.remove(held) {
                    kept.push((held.clone(), holder.clone()));
                    holders.push(held);
                }
            }
        }
        Ok(Forgetting {
            dropped: doomed.into_iter().cloned().collect(),
            kept,
        })
    }

    /// Every record, with the records that it holds. Only a `doomed` one may be unreadable.
    fn records_held_by_each(
        &self,
        doomed: &BTreeSet<&RecordKey>,
    ) -> Result<BTreeMap<RecordKey, BTreeSet<RecordKey>>> {
        let mut holds = BTreeMap::new();
        for record in self.store.database.read(|sql| sql.every_record())? {
            match record {
                Ok(record) => {
                    holds.insert(record.key, record.records);
                }
                // Forgetting is the way to be rid of an unreadable record.
                Err(Error::UnreadableRecord { key, .. }) if doomed.contains(&key) => {
                    holds.insert(key, BTreeSet::new());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(holds)
    }

    /// Forgets `keys` as [`plan_forget`](Self::plan_forget) says. Their objects stay until collected.
    pub fn forget(&self, keys: &[RecordKey]) -> Result<Forgetting> {
        let plan = self.plan_forget(keys)?;
        let in_order = self.holders_first(&plan.dropped);
        self.store.delete_in_steps(in_order.len(), |sql, step| {
            for key in &in_order[step] {
                sql.delete_record(key)?;
            }
            Ok(())
        })?;
        // Collection will need the room too, and closing the database could take it.
        reserve::keep(&self.store.layout);
        tracing::debug!(
            dropped = plan.dropped.len(),
            kept = plan.kept.len(),
            "forgot records"
        );
        Ok(plan)
    }

    /// `keys` in an order that leaves no record without one that it holds, wherever deleting stops.
    fn holders_first(&self, keys: &[RecordKey]) -> Vec<RecordKey> {
        let mut in_order = keys.to_vec();
        // A record's closure is larger than that of any which it holds. An unreadable one may hold anything.
        in_order.sort_by_cached_key(|key| match self.store.closure(slice::from_ref(key)) {
            Ok(closure) => Reverse(closure.len()),
            Err(_) => Reverse(usize::MAX),
        });
        in_order
    }

    /// Finds what no record holds. It fails if any record is unreadable, since that one could hold anything.
    pub fn garbage(&self) -> Result<Garbage<'_>> {
        let store = self.store;
        let mut garbage = Garbage {
            store,
            live: self.live_objects()?,
            objects: HashSet::default(),
            files: Vec::new(),
            bytes: 0,
        };
        for object in store.database.read(|sql| sql.object_sizes())? {
            if !garbage.live.contains(&object.digest) {
                garbage.objects.insert(object.digest);
                garbage.bytes += object.stored_bytes;
            }
        }
        for file in regular_files(&store.layout.objects()) {
            if file
                .digest
                .is_some_and(|digest| !garbage.live.contains(&digest))
            {
                garbage.add_file(file);
            }
        }
        // No writer is at work, so whatever is staged was abandoned.
        for file in regular_files(&store.layout.staging()) {
            garbage.add_file(file);
        }
        for file in self.ownerless_journals()? {
            garbage.add_file(file);
        }
        Ok(garbage)
    }

    fn ownerless_journals(&self) -> Result<Vec<ListedFile>> {
        let mut journals: Vec<_> = regular_files(&self.store.layout.journals()).collect();
        if journals.is_empty() {
            return Ok(journals);
        }
        let mut owned = HashSet::default();
        for record in self.store.database.read(|sql| sql.every_record())? {
            owned.insert(journal::stem(&record?.key));
        }
        journals.retain(|file| file.digest.is_some_and(|stem| !owned.contains(&stem)));
        Ok(journals)
    }

    /// Every object that a record holds.
    fn live_objects(&self) -> Result<HashSet<Digest>> {
        let mut live = HashSet::default();
        for record in self.store.database.read(|sql| sql.every_record())? {
            let record = record?;
            let digests =
                record
                    .all_objects(self.store)
                    .map_err(|error| Error::UnreadableRecord {
                        key: record.key.clone(),
                        reason: error.to_string(),
                    })?;
            live.extend(digests);
        }
        Ok(live)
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
        let start = Instant::now();
        self.delete_rows()?;
        self.delete_files()?;
        self.store
            .clear_cache_except(|digest| self.live.contains(digest));
        let free_pages = self.store.database.read(|sql| sql.free_pages())?;
        self.store
            .delete_in_steps(free_pages, |sql, step| sql.shrink(step.len()))?;
        reserve::keep(&self.store.layout);
        tracing::debug!(
            objects = self.objects.len(),
            files = self.files.len(),
            bytes = self.bytes,
            live_objects = self.live.len(),
            elapsed = ?start.elapsed(),
            "collected garbage"
        );
        Ok(())
    }

    /// Adds a file, and counts its bytes unless its object's row has counted them.
    fn add_file(&mut self, file: ListedFile) {
        let has_row = file
            .digest
            .is_some_and(|digest| self.objects.contains(&digest));
        if !has_row {
            self.bytes += file.metadata.len();
        }
        self.files.push(file.path);
    }

    fn delete_rows(&self) -> Result<()> {
        let digests: Vec<&Digest> = self.objects.iter().collect();
        self.store.delete_in_steps(digests.len(), |sql, step| {
            for digest in &digests[step] {
                sql.delete_object(digest)?;
            }
            Ok(())
        })
    }

    fn delete_files(&self) -> Result<()> {
        for path in &self.files {
            if let Err(error) = fs::remove_file(path)
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(Error::io("delete", path)(error));
            }
        }
        Ok(())
    }
}

impl Store {
    /// Has `delete` remove `count` things in one transaction or, on a full disk, in as many as it takes.
    fn delete_in_steps(
        &self,
        count: usize,
        delete: impl Fn(&Sql, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        let mut step = count;
        let mut is_log_used = true;
        while done < count {
            let end = count.min(done + step);
            match self.database.write(|sql| delete(sql, done..end)) {
                Ok(()) => {
                    done = end;
                    is_log_used = true;
                }
                Err(Error::DiskFull(_)) if reserve::release(&self.layout) => {}
                Err(Error::DiskFull(_)) if step > 1 => step /= 2,
                // This comes last, since it may take what room there is to make the database larger.
                Err(Error::DiskFull(_)) if is_log_used => {
                    self.database.read(|sql| sql.empty_log())?;
                    is_log_used = false;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
