//! A team server's lists. They go by when a thing was made, since each server received it at another time.

use std::cmp::Reverse;
use std::collections::HashSet;

use exhibit_capture::{Collection, RecordKind, RunFilter, RunSummary, Status};
use exhibit_cas::RecordKey;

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
        let store = &self.fetcher.store;
        let mut records = store.list(&membership::query(store, RecordKind::Review, collection)?)?;
        if let Some(own) = &self.fence().0 {
            // A review is listed under its head's project, and opens only if its base is seen too.
            let seen = HashSet::<String>::from_iter(store.ids(&membership::query(
                store,
                RecordKind::Publication,
                Some(own),
            )?)?);
            let is_hidden = |key: &RecordKey| {
                RecordKind::of(key) == Some(RecordKind::Publication) && !seen.contains(&key.id)
            };
            records.retain(|review| !review.records.iter().any(is_hidden));
        }
        let mut reviews: Vec<ReviewSummary> = Vec::new();
        for record in records {
            reviews.push(record.summary()?);
        }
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
