//! Lists and counts runs.

use std::cmp::Reverse;

use exhibit_cas::{Query, Record, Store};
use serde::Deserialize;

use super::{RunSummary, summarise};
use crate::{Collection, GitFacts, Origin, RecordKind, Result, Status};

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
    /// Only those of this project, and those of none.
    #[doc(hidden)]
    pub collection: Option<Collection>,
}

/// Where to look for runs of a status. An interrupted one has an end once its output is kept.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unended,
    Ended,
}

impl RunFilter {
    /// At most `limit` runs after the first `offset`, newest first.
    pub fn list(&self, store: &Store, offset: usize, limit: usize) -> Result<Vec<RunSummary>> {
        if !self.wants_unended() {
            return self.summaries(store, &self.query(store, Stage::Ended)?.page(offset, limit));
        }
        let all = self.probe(store)?;
        Ok(all.into_iter().skip(offset).take(limit).collect())
    }

    /// How many runs there are on all pages.
    pub fn count(&self, store: &Store) -> Result<u64> {
        if self.wants_unended() {
            return Ok(self.probe(store)?.len() as u64);
        }
        Ok(store.count(&self.query(store, Stage::Ended)?)?)
    }

    /// The ids of the runs that have started, oldest first. It reads none of them.
    #[doc(hidden)]
    pub fn ids(&self, store: &Store) -> Result<Vec<String>> {
        Ok(store.ids(&self.query(store, Stage::Ended)?)?)
    }
    /// Only a probe tells running from interrupted, so those are all listed at once. There are few.
    fn probe(&self, store: &Store) -> Result<Vec<RunSummary>> {
        let mut all = self.summaries(store, &self.query(store, Stage::Unended)?)?;
        all.extend(self.summaries(store, &self.query(store, Stage::Ended)?)?);
        all.sort_by_key(|run| Reverse((run.started_at, run.run_id)));
        // One may have been given its end in between.
        all.dedup_by_key(|run| run.run_id);
        Ok(all)
    }

    fn wants_unended(&self) -> bool {
        matches!(self.status, Some(Status::Running | Status::Interrupted))
    }

    /// The runs that `query` finds, and that have the wanted status now.
    fn summaries(&self, store: &Store, query: &Query) -> Result<Vec<RunSummary>> {
        let mut summaries = Vec::new();
        for record in store.list(query)? {
            let summary = summarise(store, record)?;
            if self.status.is_none_or(|status| status == summary.status) {
                summaries.push(summary);
            }
        }
        Ok(summaries)
    }

    fn query(&self, store: &Store, stage: Stage) -> Result<Query> {
        let mut query = if stage == Stage::Unended {
            RecordKind::Run
                .query()
                .without(RecordKind::RunEnd.into_str())
        } else if let Some(status) = self.status {
            RecordKind::RunEnd.query().labelled("status", status)
        } else if self.failed || self.covered {
            RecordKind::RunEnd.query()
        } else {
            RecordKind::Run.query()
        };
        if let Some(commit) = &self.commit {
            query = query.labelled("commit", commit);
        }
        if let Some(check) = &self.check {
            query = query.labelled("check", check);
        }
        if self.failed {
            query = query.labelled("failed", true);
        }
        if self.covered {
            query = query.labelled("covered", true);
        }
        if let Some(origin) = self.origin {
            query = query.labelled("origin", origin);
        }
        if let Some(collection) = &self.collection {
            let owner = |record: &Record| Ok(collection_of(store, record)?.map(String::from));
            query = store.limit_to_scope(query, collection.as_str(), &owner)?;
        }
        Ok(query)
    }
}

/// What a run's manifest says of its project.
#[derive(Deserialize)]
struct Membership {
    collection: Option<Collection>,
    git: GitFacts,
}

/// `record` is a run's start or its end. The start's manifest says the same, and is small.
fn collection_of(store: &Store, record: &Record) -> exhibit_cas::Result<Option<Collection>> {
    let start = store.record(&RecordKind::Run.key(&record.key.id))?;
    let membership: Membership = start.parse_manifest(store)?;
    if membership.collection.is_some() {
        return Ok(membership.collection);
    }
    Ok(membership.git.repository.and_then(|name| name.parse().ok()))
}
