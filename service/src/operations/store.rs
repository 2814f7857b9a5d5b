//! Looking after the store.

use std::time::Duration;

use exhibit_cas::{CheckReport, ErrorCode, RecordKey, Store, Timestamp};
use exhibit_evidence::text::counted;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Failure, Operation, Result};

/// Says how much of its budgets the store has used.
#[derive(JsonSchema)]
pub struct StoreStatus;

#[derive(Serialize, JsonSchema)]
pub struct StoreUsage {
    pub path: String,
    #[serde(flatten)]
    pub budgets: Budgets,
}

#[derive(Serialize, JsonSchema)]
pub struct Budgets {
    pub originals: OriginalsBudget,
    pub cache: CacheBudget,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OriginalsBudget {
    pub bytes: u64,
    pub limit_bytes: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CacheBudget {
    pub bytes: u64,
    pub limit_bytes: u64,
    pub files: u64,
    pub limit_files: u64,
}

impl Budgets {
    pub(super) fn of(store: &Store) -> Result<Self> {
        let usage = store.usage()?;
        Ok(Self {
            originals: OriginalsBudget {
                bytes: usage.bytes,
                limit_bytes: usage.limit_bytes,
            },
            cache: CacheBudget {
                bytes: usage.cache.bytes,
                limit_bytes: usage.cache.limit_bytes,
                files: usage.cache.files,
                limit_files: usage.cache.limit_files,
            },
        })
    }
}

impl Operation for StoreStatus {
    const NAME: &str = "store_status";
    const ACCESS: Access = Access::Inspect;
    type Reply = StoreUsage;

    fn perform(self, call: &Call) -> Result<StoreUsage> {
        let workspace = call.workspace()?;
        let store = workspace.store();
        Ok(StoreUsage {
            path: store.path().to_string_lossy().into_owned(),
            budgets: Budgets::of(store)?,
        })
    }
}

/// Hashes every object, and checks that every record has what it holds.
#[derive(JsonSchema)]
pub struct CheckStore;

#[derive(Serialize, JsonSchema)]
pub struct CheckedStore {
    #[serde(flatten)]
    pub report: CheckReport,
}

impl CheckedStore {
    /// Why the answer is no, if there is damage.
    pub fn denial(&self) -> Option<Failure> {
        let problems = &self.report.problems;
        if problems.is_empty() {
            return None;
        }
        let message = format!("the store has {}", counted(problems.len(), "problem"));
        Some(Failure::new(ErrorCode::DamageFound, message))
    }
}

impl Operation for CheckStore {
    const NAME: &str = "check_store";
    const ACCESS: Access = Access::Person;
    type Reply = CheckedStore;

    fn perform(self, call: &Call) -> Result<CheckedStore> {
        Ok(CheckedStore {
            report: call.workspace()?.store().check()?,
        })
    }
}

/// Deletes the objects that no record holds.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct CollectGarbage {
    pub dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    dry_run: bool,
    pub objects: u64,
    pub bytes: u64,
}

impl Operation for CollectGarbage {
    const NAME: &str = "collect_garbage";
    const ACCESS: Access = Access::Person;
    type Reply = Collected;

    fn perform(self, call: &Call) -> Result<Collected> {
        let workspace = call.workspace()?;
        let collector = workspace.store().collector()?;
        let garbage = collector.garbage()?;
        let collected = Collected {
            dry_run: self.dry_run,
            objects: garbage.objects(),
            bytes: garbage.bytes(),
        };
        if !self.dry_run {
            garbage.delete()?;
        }
        Ok(collected)
    }
}

/// Drops records by id or age. What a review still holds stays.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Forget {
    pub ids: Vec<String>,
    pub older_than: Option<Duration>,
    pub dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Forgotten {
    dry_run: bool,
    pub forgotten: Vec<RecordKey>,
    pub kept: Vec<KeptRecord>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeptRecord {
    pub record: RecordKey,
    pub held_by: RecordKey,
}

impl Operation for Forget {
    const NAME: &str = "forget";
    const ACCESS: Access = Access::Person;
    type Reply = Forgotten;

    fn perform(self, call: &Call) -> Result<Forgotten> {
        let before = self.older_than.map(Timestamp::ago);
        let plan = call.workspace()?.forget(&self.ids, before, self.dry_run)?;
        let kept = plan
            .kept
            .into_iter()
            .map(|(record, held_by)| KeptRecord { record, held_by });
        Ok(Forgotten {
            dry_run: self.dry_run,
            forgotten: plan.dropped,
            kept: kept.collect(),
        })
    }
}

/// Throws the index of projects away. The next list builds it again from the records.
#[derive(JsonSchema)]
pub struct Reindex;

#[derive(Serialize, JsonSchema)]
pub struct Reindexed {
    /// How many entries were thrown away.
    pub dropped: usize,
}

impl Operation for Reindex {
    const NAME: &str = "reindex";
    const ACCESS: Access = Access::Person;
    type Reply = Reindexed;

    fn perform(self, call: &Call) -> Result<Reindexed> {
        Ok(Reindexed {
            dropped: call.workspace()?.store().drop_index()?,
        })
    }
}
