//! Runs as the store has them: a `run` record for the start, and a `run_end` for the end.
//!
//! A run with no end is running while its recorder holds a lease, and interrupted after.

use std::fmt;
use std::str::FromStr;

use exhibit_cas::{Digest, Draft, Id, Query, Record, RecordKey, Store, Timestamp, canonical};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Counts, Error, Evidence, GitFacts, Result};

const START: &str = "run";
const END: &str = "run_end";
const CANCEL: &str = "run_cancel";

/// One execution of a check.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Run {
    /// The check's name.
    pub check: String,
    /// What was run, without secrets. `None` if files were recorded.
    pub command: Option<Vec<String>>,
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
    /// Which part of the check it is.
    pub shard: Option<Shard>,
    /// When it started.
    pub started_at: Timestamp,
    /// How it ended, or that it has not.
    pub status: Status,
}

/// How a run ended, or that it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Status {
    /// Nothing failed.
    Passed,
    /// A case or the command failed, or a report may hide a failure.
    Failed,
    /// Somebody stopped it.
    Cancelled,
    /// It ran out of time.
    TimedOut,
    /// No test ran.
    Skipped,
    /// Its recorder is at work.
    Running,
    /// Its recorder was killed.
    Interrupted,
}

impl Status {
    /// Whether it stopped before all its tests had their turn.
    pub fn is_cut_short(self) -> bool {
        matches!(
            self,
            Self::Cancelled | Self::TimedOut | Self::Interrupted | Self::Running
        )
    }
}

/// Where a run was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Origin {
    /// In continuous integration.
    Ci,
    /// On somebody's own machine.
    Local,
}

/// One of the parts that a check is split into. It is written `2/4`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Shard {
    /// Which part, counting from 1.
    pub index: u32,
    /// How many parts there are.
    pub total: u32,
}

impl Shard {
    /// The most parts that a check may have.
    pub const MAX: u32 = 10_000;

    /// What names a check's runs in a selection: `e2e`, or `e2e@2/4`.
    pub fn key(check: &str, shard: Option<Self>) -> String {
        shard.map_or_else(|| check.to_owned(), |shard| format!("{check}@{shard}"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.total)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('/').and_then(|(index, total)| {
            Some(Self {
                index: index.parse().ok()?,
                total: total.parse().ok()?,
            })
        });
        let shard = parsed
            .filter(|shard| (1..=shard.total).contains(&shard.index) && shard.total <= Self::MAX);
        shard.ok_or_else(|| {
            Error::Invalid(format!(
                "`{text}` is not a shard such as `2/4`, counting from 1 to at most {}",
                Self::MAX
            ))
        })
    }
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
        let (shard, counts, gap_count, partial, commit, branch, dirty) = Default::default();
        Self {
            run_id,
            check,
            shard,
            status,
            counts,
            gap_count,
            partial,
            commit,
            branch,
            dirty,
            origin,
            started_at,
        }
    }
}

/// Which runs to list.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunFilter {
    /// Only those of this check.
    pub check: Option<String>,
    /// Only those of this whole commit id.
    pub commit: Option<String>,
    /// Only those made here.
    pub origin: Option<Origin>,
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those that failed or timed out.
    pub failed: bool,
    /// Only those that have coverage.
    pub covered: bool,
}

impl RunFilter {
    fn query(&self) -> (Query, bool) {
        let is_open = matches!(self.status, Some(Status::Running | Status::Interrupted));
        let query = match self.status {
            _ if is_open => Query::new(START).without(END),
            Some(status) => Query::new(END).labelled("status", status),
            None => Query::new(if self.failed || self.covered {
                END
            } else {
                START
            }),
        };
        let labels = [
            ("commit", self.commit.clone()),
            ("check", self.check.clone()),
            ("failed", self.failed.then(|| "true".into())),
            ("covered", self.covered.then(|| "true".into())),
            ("origin", self.origin.map(|origin| origin.to_string())),
        ];
        (
            labels.into_iter().fold(query, |query, (name, value)| {
                value
                    .into_iter()
                    .fold(query, |query, value| query.labelled(name, value))
            }),
            is_open,
        )
    }

    /// At most `limit` runs after the first `offset`, newest first.
    pub fn list(&self, store: &Store, offset: usize, limit: usize) -> Result<Vec<RunSummary>> {
        let (query, is_open) = self.query();
        // Only a probe tells running from interrupted, so those are paged here. There are few.
        let (query, skipped) = if is_open {
            (query, offset)
        } else {
            (query.page(offset, limit), 0)
        };
        let summaries = store
            .list(&query)?
            .into_iter()
            .map(|record| summarise(store, record));
        let summaries = summaries
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .filter(|run| self.status.is_none_or(|status| status == run.status));
        Ok(summaries.skip(skipped).take(limit).collect())
    }

    /// How many runs there are on all pages.
    pub fn count(&self, store: &Store) -> Result<u64> {
        match self.query() {
            (_, true) => Ok(self.list(store, 0, usize::MAX)?.len() as u64),
            (query, false) => Ok(store.count(&query)?),
        }
    }
}

/// A run's end or, if it has none, its start and its status now.
fn latest(store: &Store, record: Record) -> Result<(Record, Option<Status>)> {
    if record.key.kind == END {
        return Ok((record, None));
    }
    // The recorder lets go of its lease after it writes the end, so the lease is looked at first.
    let is_running = store.is_leased(&lease_name(&record.key.id));
    Ok(match store.find(&RecordKey::new(END, &record.key.id))? {
        Some(end) => (end, None),
        None => (
            record,
            Some(if is_running {
                Status::Running
            } else {
                Status::Interrupted
            }),
        ),
    })
}

fn summarise(store: &Store, record: Record) -> Result<RunSummary> {
    let (record, status) = latest(store, record)?;
    let summary: RunSummary = record.summary()?;
    Ok(RunSummary {
        status: status.unwrap_or(summary.status),
        ..summary
    })
}

pub(crate) fn lease_name(id: &impl fmt::Display) -> String {
    format!("run {id}")
}

impl Run {
    /// The kinds of record that make up a run. The first is the one that every run has.
    pub const KINDS: [&str; 3] = [START, END, CANCEL];

    /// The kind of the record that shares a run. By default it has the run's id.
    pub const PUBLICATION_KIND: &str = "publication";

    /// Whether the run `id` has started before. If not, the id must be free and the store have room.
    pub(crate) fn admit(store: &Store, id: Id) -> Result<bool> {
        if store.find(&RecordKey::new(START, id))?.is_some() {
            return Ok(true);
        }
        match store.find(&RecordKey::new(Self::PUBLICATION_KIND, id))? {
            Some(foreign) => Err(exhibit_cas::Error::Conflict(foreign.key).into()),
            None => Ok(store.admit().map(|()| false)?),
        }
    }

    /// Reads the run `id`.
    pub fn load(store: &Store, id: Id) -> Result<Self> {
        let (record, status) = latest(store, store.record(&RecordKey::new(START, id))?)?;
        let run: Self = record.parse_manifest(store)?;
        Ok(Self {
            status: status.unwrap_or(run.status),
            ..run
        })
    }

    /// What a list shows of the run `id`, without reading its manifest.
    pub fn summary_of(store: &Store, id: Id) -> Result<RunSummary> {
        summarise(store, store.record(&RecordKey::new(START, id))?)
    }

    /// Asks the recorder of the run `id` to stop it and keep what there is. Returns whether it was running.
    pub fn cancel(store: &Store, id: Id) -> Result<bool> {
        let is_running = Self::summary_of(store, id)?.status == Status::Running;
        if is_running {
            store.commit(
                Draft::new(RecordKey::new(CANCEL, id), b"{}".to_vec())
                    .needing([RecordKey::new(START, id)]),
            )?;
        }
        Ok(is_running)
    }

    pub(crate) fn is_cancelled(store: &Store, id: Id) -> bool {
        store
            .find(&RecordKey::new(CANCEL, id))
            .is_ok_and(|record| record.is_some())
    }

    /// The newest run that was planned with `fingerprint` and has ended.
    pub(crate) fn newest_with(store: &Store, fingerprint: &Digest) -> Result<Option<RunSummary>> {
        Ok(store
            .list(
                &Query::new(END)
                    .labelled("fingerprint", fingerprint)
                    .page(0, 1),
            )?
            .first()
            .map(Record::summary)
            .transpose()?)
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
        }
    }

    /// Its start while it is running, and its end after.
    pub(crate) fn draft(&self) -> Draft {
        let has_ended = self.status != Status::Running;
        let draft = Draft::new(
            RecordKey::new(if has_ended { END } else { START }, self.id),
            canonical::to_vec_presorted(self),
        )
        .labelled("check", [&self.check])
        .labelled(
            "commit",
            self.git.commit.iter().chain(&self.git.pull_request_head),
        )
        .labelled("origin", [self.origin])
        .summarised(&self.summary());
        if !has_ended {
            return draft;
        }
        draft
            .holding(
                self.evidence
                    .originals
                    .iter()
                    .map(|original| original.content_hash),
            )
            .needing([RecordKey::new(START, self.id)])
            .labelled("status", [self.status])
            .labelled(
                "failed",
                matches!(self.status, Status::Failed | Status::TimedOut).then_some(true),
            )
            .labelled(
                "covered",
                (!self.evidence.coverage.is_empty()).then_some(true),
            )
            .labelled("fingerprint", self.fingerprint)
    }
}
