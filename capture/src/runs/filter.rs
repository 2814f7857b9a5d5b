//! Lists and counts runs.

use exhibit_cas::{Query, Store};

use super::{RunSummary, summarise};
use crate::{Origin, RecordKind, Result, Status};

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
    /// At most `limit` runs after the first `offset`, newest first.
    pub fn list(&self, store: &Store, offset: usize, limit: usize) -> Result<Vec<RunSummary>> {
        if !self.wants_unended() {
            return self.summaries(store, &self.query().page(offset, limit));
        }
        // Only a probe tells running from interrupted, so those are paged here. There are few.
        let all = self.summaries(store, &self.query())?;
        Ok(all.into_iter().skip(offset).take(limit).collect())
    }

    /// How many runs there are on all pages.
    pub fn count(&self, store: &Store) -> Result<u64> {
        if self.wants_unended() {
            let all = self.summaries(store, &self.query())?;
            return Ok(all.len() as u64);
        }
        Ok(store.count(&self.query())?)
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

    fn query(&self) -> Query {
        let mut query = if self.wants_unended() {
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
        query
    }
}
