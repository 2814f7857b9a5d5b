//! Runs as the store has them: a `run` record for the start, and a `run_end` for the end.
//!
//! A run with no end is running while its recorder holds a lease, and interrupted after.

mod attributes;
mod filter;
mod salvage;

use std::collections::BTreeMap;
use std::fmt;

use exhibit_cas::{Digest, Document, Draft, Id, Record, Store, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use attributes::{Origin, Shard, Status};
pub use filter::RunFilter;
pub(crate) use salvage::remove_journals;

use crate::{Collection, Counts, Error, Evidence, GitFacts, RecordKind, Result};

/// One execution of a check.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Run {
    /// The check's name.
    pub check: String,
    /// Its project. Older runs, and those made outside any, name none.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collection: Option<Collection>,
    /// What was run, without secrets. `None` if files were recorded.
    pub command: Option<Vec<String>>,
    /// If it ran in a temporary copy, the digest of how its check has a copy prepared.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<Digest>,
    /// If it was declared, the digest of what its check runs and collects.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Digest>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// What it produced.
    pub evidence: Evidence,
    /// What a shell would report for its command.
    pub exit_code: Option<i32>,
    /// The digest of its declaration and inputs, if it was planned.
    pub fingerprint: Option<Digest>,
    pub(crate) format_version: u32,
    /// The checkout that it tested.
    pub git: GitFacts,
    /// Its id.
    pub id: Id,
    /// Where it ran.
    pub origin: Origin,
    /// Whether only some of the check's tests were chosen.
    pub partial: bool,
    /// The system and processor that it was recorded on, such as `linux-x86_64`. Older runs name none.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// The version of the readers that read its reports. The first is not written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readers: Option<u32>,
    /// If it was made only to confirm another run, the digest of that run's inputs.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<Digest>,
    /// Which part of the check it is.
    pub shard: Option<Shard>,
    /// When it started.
    pub started_at: Timestamp,
    /// How it ended, or that it has not.
    pub status: Status,
    /// The versions of the well-known tools that its command used.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, String>,
}

/// What a list shows of a run. Its fields are those of a [`Run`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are documented on `Run`")]
pub struct RunSummary {
    pub run_id: Id,
    pub check: String,
    pub shard: Option<Shard>,
    pub status: Status,
    pub counts: Counts,
    /// How many gaps it has.
    pub gap_count: usize,
    pub partial: bool,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub dirty: bool,
    pub origin: Origin,
    pub started_at: Timestamp,
    /// If it was made only to confirm another run, the digest of that run's inputs.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<Digest>,
}

impl RunSummary {
    /// A summary with what every run has. Set the other fields as they are known.
    pub fn new(
        run_id: Id,
        check: String,
        status: Status,
        origin: Origin,
        started_at: Timestamp,
    ) -> Self {
        Self {
            run_id,
            check,
            shard: None,
            status,
            counts: Counts::default(),
            gap_count: 0,
            partial: false,
            commit: None,
            branch: None,
            dirty: false,
            origin,
            started_at,
            rerun_of: None,
        }
    }
}

impl Run {
    /// The kinds of record that make up a run. The first is the one that every run has.
    pub const KINDS: [&str; 3] = [
        RecordKind::Run.into_str(),
        RecordKind::RunEnd.into_str(),
        RecordKind::RunCancel.into_str(),
    ];

    /// The kind of the record that shares a run. By default it has the run's id.
    pub const PUBLICATION_KIND: &str = RecordKind::Publication.into_str();

    pub(crate) const FORMAT_VERSION: u32 = 1;

    /// Whether the run `id` has started before. If not, the id must be free and the store have room.
    pub(crate) fn admit(store: &Store, id: Id) -> Result<bool> {
        if store.find(&RecordKind::Run.key(id))?.is_some() {
            return Ok(true);
        }
        if let Some(foreign) = store.find(&RecordKind::Publication.key(id))? {
            return Err(exhibit_cas::Error::Conflict(foreign.key).into());
        }
        store.admit()?;
        Ok(false)
    }

    /// Reads the run `id`.
    pub fn load(store: &Store, id: Id) -> Result<Self> {
        let start = store.record(&RecordKind::Run.key(id))?;
        let mut progress = Progress::of(store, start.clone())?;
        if let Progress::Unended {
            status: Status::Interrupted,
            ..
        } = progress
        {
            match salvage::salvage(store, &start) {
                // A store that takes no writes keeps the output for later.
                Err(Error::Store(error)) if error.is_unwritable() => {}
                result => result?,
            }
            progress = Progress::of(store, start)?;
        }
        match progress {
            Progress::Ended(end) => Ok(end.parse_manifest(store)?),
            Progress::Unended { start, status } => Ok(Self {
                status,
                ..start.parse_manifest(store)?
            }),
        }
    }

    /// What a list shows of the run `id`, without reading its manifest.
    pub fn summary_of(store: &Store, id: Id) -> Result<RunSummary> {
        summarise(store, store.record(&RecordKind::Run.key(id))?)
    }

    /// Asks the recorder of the run `id` to stop it and keep what there is. Returns whether it was running.
    pub fn cancel(store: &Store, id: Id) -> Result<bool> {
        if Self::summary_of(store, id)?.status != Status::Running {
            return Ok(false);
        }
        let request = Draft::new(RecordKind::RunCancel.key(id), b"{}".to_vec());
        store.commit(request.needing([RecordKind::Run.key(id)]))?;
        Ok(true)
    }

    pub(crate) fn is_cancelled(store: &Store, id: Id) -> bool {
        matches!(store.find(&RecordKind::RunCancel.key(id)), Ok(Some(_)))
    }

    /// The newest run that was planned with `fingerprint` and has ended.
    pub(crate) fn newest_with(store: &Store, fingerprint: &Digest) -> Result<Option<RunSummary>> {
        let query = RecordKind::RunEnd
            .query()
            .labelled("fingerprint", fingerprint);
        match store.list(&query.page(0, 1))?.first() {
            Some(end) => Ok(Some(end.summary()?)),
            None => Ok(None),
        }
    }

    /// The ids of the runs that were planned with `fingerprint` and have ended, oldest first.
    #[doc(hidden)]
    pub fn all_with(store: &Store, fingerprint: &Digest) -> Result<Vec<Id>> {
        let query = RecordKind::RunEnd
            .query()
            .labelled("fingerprint", fingerprint);
        let mut ids = Vec::new();
        for id in store.ids(&query)? {
            ids.push(id.parse()?);
        }
        Ok(ids)
    }
    /// What a list shows of it.
    pub fn summary(&self) -> RunSummary {
        RunSummary {
            run_id: self.id,
            check: self.check.clone(),
            shard: self.shard,
            status: self.status,
            counts: self.evidence.counts,
            gap_count: self.evidence.gaps.len(),
            partial: self.partial,
            commit: self.git.commit.clone(),
            branch: self.git.branch.clone(),
            dirty: self.git.dirty,
            origin: self.origin,
            started_at: self.started_at,
            rerun_of: self.rerun_of,
        }
    }

    /// Its start while it is running, and its end after.
    pub(crate) fn draft(&self) -> Draft {
        if self.status == Status::Running {
            return self.draft_as(RecordKind::Run);
        }
        let originals = &self.evidence.originals;
        let mut draft = self
            .draft_as(RecordKind::RunEnd)
            .holding(originals.iter().map(|original| original.content_hash))
            .needing([RecordKind::Run.key(self.id)])
            .labelled("status", [self.status]);
        if matches!(self.status, Status::Failed | Status::TimedOut) {
            draft = draft.labelled("failed", [true]);
        }
        if !self.evidence.coverage.is_empty() && self.rerun_of.is_none() {
            draft = draft.labelled("covered", [true]);
        }
        draft.labelled("fingerprint", self.fingerprint)
    }

    /// What its start and its end have in common.
    fn draft_as(&self, kind: RecordKind) -> Draft {
        let has_floats = !self.evidence.metrics.is_empty();
        Draft::of_document(kind.key(self.id), Document::of(self, has_floats))
            .labelled("check", [&self.check])
            .labelled("commit", &self.git.commit)
            .labelled("commit", &self.git.pull_request_head)
            .labelled("origin", [self.origin])
            .summarised(&self.summary())
    }
}

/// How far a run has come, with its newest record.
enum Progress {
    Ended(Record),
    /// `status` is `Running` or `Interrupted`.
    Unended {
        start: Record,
        status: Status,
    },
}

impl Progress {
    /// `record` is the run's start or its end.
    fn of(store: &Store, record: Record) -> Result<Self> {
        if RecordKind::of(&record.key) == Some(RecordKind::RunEnd) {
            return Ok(Self::Ended(record));
        }
        // The recorder lets go of its lease after it writes the end, so the lease is looked at first.
        let is_running = store.is_leased(&lease_name(&record.key.id));
        if let Some(end) = store.find(&RecordKind::RunEnd.key(&record.key.id))? {
            return Ok(Self::Ended(end));
        }
        let status = if is_running {
            Status::Running
        } else {
            Status::Interrupted
        };
        Ok(Self::Unended {
            start: record,
            status,
        })
    }
}

fn summarise(store: &Store, record: Record) -> Result<RunSummary> {
    match Progress::of(store, record)? {
        Progress::Ended(end) => Ok(end.summary()?),
        Progress::Unended { start, status } => Ok(RunSummary {
            status,
            ..start.summary()?
        }),
    }
}

pub(crate) fn lease_name(id: &impl fmt::Display) -> String {
    format!("run {id}")
}
