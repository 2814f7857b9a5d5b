//! A team server's lists. They go by when a thing was made, since each server received it at another time.

use std::cmp::Reverse;

use exhibit_capture::{Collection, RecordKind, RunFilter, RunSummary, Status};

use super::Host;
use crate::candidate::{Candidate, hashed};
use crate::publication::{COMMIT_LABEL, Manifest};
use crate::review::ReviewSummary;
use crate::{Result, membership};

impl Host {
    pub(crate) fn reviews(
        &self,
        collection: Option<&Collection>,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<ReviewSummary>> {
        let mut reviews = self.fetcher.catalog.reviews(collection, 0, usize::MAX)?;
        reviews.sort_by_key(|review| Reverse((review.created_at, review.id)));
        Ok(reviews.into_iter().skip(offset).take(limit).collect())
    }

    /// The publications that pass `filter`, with the store's own runs that do.
    pub fn runs(&self, filter: &RunFilter, offset: usize, limit: usize) -> Result<Vec<RunSummary>> {
        let store = &self.fetcher.store;
        let mut query =
            membership::query(store, RecordKind::Publication, filter.collection.as_ref())?;
        if let Some(commit) = &filter.commit {
            query = query.labelled(COMMIT_LABEL, commit);
        }
        let mut published = Vec::new();
        for record in store.list(&query)? {
            let candidate: Candidate = record.summary()?;
            if filter
                .check
                .as_ref()
                .is_none_or(|check| hashed(check) == candidate.check)
            {
                published.push((candidate, record));
            }
        }
        published.sort_by_key(|(candidate, _)| Reverse((candidate.started_ms, candidate.id)));

        let wanted = offset.saturating_add(limit);
        let mut runs = Vec::new();
        for (_, record) in &published {
            if runs.len() == wanted {
                break;
            }
            let publication = self.fetcher.catalog.published(record)?;
            if passes(publication.manifest(), filter) {
                runs.push(publication.manifest().summary());
            }
        }
        runs.extend(filter.list(store, 0, wanted)?);
        runs.sort_by_key(|run| Reverse((run.started_at, run.run_id)));
        runs.dedup_by_key(|run| run.run_id);
        Ok(runs.into_iter().skip(offset).take(limit).collect())
    }
}

fn passes(run: &Manifest, filter: &RunFilter) -> bool {
    filter.status.is_none_or(|status| status == run.status)
        && filter
            .origin
            .is_none_or(|origin| origin == run.observed.origin)
        && (!filter.failed || matches!(run.status, Status::Failed | Status::TimedOut))
        && (!filter.covered || !run.coverage.is_empty())
}
