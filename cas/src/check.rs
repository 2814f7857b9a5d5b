//! The full integrity pass.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::db::{Stored, StoredObject};
use crate::proof::prove_whole;
use crate::{Digest, Error, ErrorCode, Record, RecordKey, Result, Store};

/// Rows read at once: at most 16 MiB a thread.
const ROWS_PER_BATCH: u64 = 64;

/// What [`Store::check`] found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckReport {
    /// How many records it read.
    pub records: u64,
    /// How many objects it hashed.
    pub objects: u64,
    /// Everything that is wrong.
    pub problems: Vec<Damage>,
}

/// One thing that is wrong in a store.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Damage {
    /// `missing`, `corrupt` or `store_damaged`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// The object at fault, if it is one.
    pub object: Option<Digest>,
    /// The records that are harmed.
    pub records: Vec<RecordKey>,
}

impl Damage {
    fn new(error: &Error) -> Self {
        let records = match error {
            Error::UnreadableRecord { key, .. } => vec![key.clone()],
            _ => Vec::new(),
        };
        Self {
            code: error.code(),
            message: error.to_string(),
            object: None,
            records,
        }
    }

    fn of_object(digest: Digest, error: &Error) -> Self {
        Self {
            object: Some(digest),
            ..Self::new(error)
        }
    }

    /// The record `holder` holds `lost`, which is not there.
    fn of_lost_record(holder: &RecordKey, lost: &RecordKey) -> Self {
        Self {
            code: ErrorCode::Missing.into(),
            message: Error::NoRecord(lost.clone()).to_string(),
            object: None,
            records: vec![holder.clone()],
        }
    }
}

/// What hashing one local object showed.
struct Verdict {
    digest: Digest,
    /// Boxed, since there is a verdict for every object and nearly all are sound.
    damage: Option<Box<Damage>>,
}

/// What is known of the objects.
struct Inventory {
    /// All that the database lists as local, sound or not.
    local: HashSet<Digest>,
    damaged: BTreeMap<Digest, Damage>,
}

impl Inventory {
    fn new(verdicts: Vec<Verdict>) -> Self {
        let local = verdicts.iter().map(|verdict| verdict.digest).collect();
        let mut damaged = BTreeMap::new();
        for verdict in verdicts {
            if let Some(damage) = verdict.damage {
                damaged.insert(verdict.digest, *damage);
            }
        }
        Self { local, damaged }
    }
}

impl Store {
    /// Hashes every local object, and checks that every record has all that it holds.
    pub fn check(&self) -> Result<CheckReport> {
        // Keeps collection out, which would make objects seem lost. Nobody collects a read-only store.
        let _writer = match self.writer() {
            Ok(writer) => Some(writer),
            Err(Error::ReadOnly(_)) => None,
            Err(error) => return Err(error),
        };
        // Records first: all that they hold was written before them, so the pass below will see it.
        let records = self.database.read(|sql| sql.every_record())?;
        let (database_damage, verdicts) =
            rayon::join(|| self.check_database(), || self.prove_all());
        let mut problems = database_damage?;
        let mut inventory = Inventory::new(verdicts?);

        let readable_keys: HashSet<&RecordKey> =
            records.iter().flatten().map(|record| &record.key).collect();
        for record in &records {
            let record = match record {
                Ok(record) => record,
                Err(error) => {
                    problems.push(Damage::new(error));
                    continue;
                }
            };
            for held in &record.records {
                if !readable_keys.contains(held) {
                    problems.push(Damage::of_lost_record(&record.key, held));
                }
            }
            self.check_objects_of(record, &mut inventory)?;
        }

        problems.extend(inventory.damaged.into_values());
        Ok(CheckReport {
            records: records.len() as u64,
            objects: inventory.local.len() as u64,
            problems,
        })
    }

    fn check_database(&self) -> Result<Vec<Damage>> {
        let mut problems = Vec::new();
        for reason in self.database.read(|sql| sql.integrity_problems())? {
            let path = self.layout.database();
            problems.push(Damage::new(&Error::Damaged { path, reason }));
        }
        Ok(problems)
    }

    /// Notes the objects of `record` that are nowhere, and names it as harmed by each damaged one.
    fn check_objects_of(&self, record: &Record, inventory: &mut Inventory) -> Result<()> {
        // A list that cannot be read is itself one of the record's own objects, and is named below.
        let digests = record
            .all_objects(self)
            .unwrap_or_else(|_| record.own_objects().to_vec());
        for digest in digests {
            let is_lost = !inventory.local.contains(&digest)
                && self.database.read(|sql| sql.locations(&digest))?.is_empty();
            if is_lost {
                inventory
                    .damaged
                    .entry(digest)
                    .or_insert_with(|| Damage::of_object(digest, &Error::Missing(digest)));
            }
            if let Some(damage) = inventory.damaged.get_mut(&digest) {
                damage.records.push(record.key.clone());
            }
        }
        Ok(())
    }

    /// Hashes every local object, on all cores.
    fn prove_all(&self) -> Result<Vec<Verdict>> {
        let last_row = self.database.read(|sql| sql.last_object_row())?;
        let batch_count = last_row / ROWS_PER_BATCH + 1;
        let batches: Vec<Vec<Verdict>> = (0..batch_count)
            .into_par_iter()
            .map(|batch| self.prove_batch(batch))
            .collect::<Result<_>>()?;
        Ok(batches.into_iter().flatten().collect())
    }

    fn prove_batch(&self, batch: u64) -> Result<Vec<Verdict>> {
        let first_row = batch * ROWS_PER_BATCH;
        let rows = first_row..first_row + ROWS_PER_BATCH;
        let objects = self.database.read(|sql| sql.objects_in(rows))?;
        Ok(objects
            .into_iter()
            .map(|object| self.judge(object))
            .collect())
    }

    fn judge(&self, object: StoredObject) -> Verdict {
        let digest = object.digest;
        let error = match object.stored {
            Stored::Inline(stored) => prove_whole(digest, &stored).err(),
            Stored::File { .. } => self.prove_local(&digest).err(),
        };
        let damage = error.map(|error| Box::new(Damage::of_object(digest, &error)));
        Verdict { digest, damage }
    }
}
