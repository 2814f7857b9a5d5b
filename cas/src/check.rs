//! The full integrity pass.

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::db::Stored;
use crate::object::prove_whole;
use crate::{Digest, Error, RecordKey, Result, Store};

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
    fn new(error: &Error, object: Option<Digest>) -> Self {
        let records = match error {
            Error::UnreadableRecord { key, .. } => vec![key.clone()],
            _ => Vec::new(),
        };
        Self {
            code: error.code(),
            message: error.to_string(),
            object,
            records,
        }
    }
}

impl Store {
    /// Hashes every local object, and checks that every record has all that it holds.
    pub fn check(&self) -> Result<CheckReport> {
        // Keeps collection out, which would make objects seem lost. Nobody collects a read-only store.
        let _writer = match self.writer() {
            Err(Error::ReadOnly(_)) => None,
            writer => Some(writer?),
        };
        // Records first: all that they hold was written before them, so the pass below will see it.
        let records = self.database.read(|sql| sql.every_record())?;
        let (pages, verdicts) = rayon::join(
            || self.database.read(|sql| sql.integrity_problems()),
            || self.prove_all(),
        );
        let damaged_database = |reason| {
            Damage::new(
                &Error::Damaged {
                    path: self.layout.database(),
                    reason,
                },
                None,
            )
        };
        let mut problems: Vec<Damage> = pages?.into_iter().map(damaged_database).collect();
        let verdicts = verdicts?;
        let local: foldhash::HashSet<Digest> = verdicts.iter().map(|(digest, _)| *digest).collect();
        let mut damaged: BTreeMap<Digest, Damage> = verdicts
            .into_iter()
            .filter_map(|(digest, damage)| Some((digest, *damage?)))
            .collect();

        let keys: foldhash::HashSet<&RecordKey> =
            records.iter().flatten().map(|record| &record.key).collect();
        for record in &records {
            let record = match record {
                Ok(record) => record,
                Err(error) => {
                    problems.push(Damage::new(error, None));
                    continue;
                }
            };
            for lost in record.records.iter().filter(|key| !keys.contains(key)) {
                let damage = Damage::new(&Error::NoRecord(lost.clone()), None);
                problems.push(Damage {
                    code: "missing",
                    records: vec![record.key.clone()],
                    ..damage
                });
            }
            // A list that cannot be read is itself one of the record's own objects, and is named below.
            for digest in record
                .all_objects(self)
                .unwrap_or_else(|_| record.own_objects().to_vec())
            {
                if !local.contains(&digest)
                    && self.database.read(|sql| sql.locations(&digest))?.is_empty()
                {
                    damaged
                        .entry(digest)
                        .or_insert_with(|| Damage::new(&Error::Missing(digest), Some(digest)));
                }
                if let Some(damage) = damaged.get_mut(&digest) {
                    damage.records.push(record.key.clone());
                }
            }
        }
        problems.extend(damaged.into_values());
        Ok(CheckReport {
            records: records.len() as u64,
            objects: local.len() as u64,
            problems,
        })
    }

    fn prove_all(&self) -> Result<Vec<(Digest, Option<Box<Damage>>)>> {
        let batches = self.database.read(|sql| sql.last_object_row())? / ROWS_PER_BATCH + 1;
        let prove = |(digest, stored): (Digest, Stored)| {
            let proved = match stored {
                Stored::Inline(stored) => prove_whole(digest, &stored).map(drop),
                Stored::File { .. } => self.prove_local(&digest).map(drop),
            };
            (
                digest,
                proved
                    .err()
                    .map(|error| Box::new(Damage::new(&error, Some(digest)))),
            )
        };
        let prove_batch = |batch: u64| {
            let rows = self
                .database
                .read(|sql| sql.objects_in(batch * ROWS_PER_BATCH..(batch + 1) * ROWS_PER_BATCH))?;
            Ok(rows.into_iter().map(prove).collect::<Vec<_>>())
        };
        Ok((0..batches)
            .into_par_iter()
            .map(prove_batch)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
