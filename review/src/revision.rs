//! Finds the publications that a Git revision stands for, in the store and the remote.

use std::path::PathBuf;
use std::sync::Arc;

use exhibit_capture::{Project, RecordKind, RunFilter, Status, is_commit_id};
use exhibit_cas::{Id, Remote, Store};
use rayon::prelude::*;

use crate::candidate::{self, Candidate, IndexEntry, hashed};
use crate::catalog::Catalog;
use crate::fetch::{Fetcher, Originals, fetch_each};
use crate::publication::{COMMIT_LABEL, Publication, UNKNOWN};
use crate::{Error, Result};

/// The runs that a commit stands for.
pub(crate) struct CommitRuns {
    pub chosen: Vec<Arc<Publication>>,
    /// Newer runs that were not chosen, since they are incomplete.
    pub passed_over: Vec<Id>,
}

/// Looks up the revisions of one checkout.
#[derive(Debug)]
pub(crate) struct Revisions {
    pub store: Arc<Store>,
    pub directory: PathBuf,
    pub catalog: Arc<Catalog>,
    pub fetcher: Option<Fetcher>,
}

impl Revisions {
    /// The whole id of the commit that `revision` names here. A whole id needs no repository.
    pub(crate) fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        if is_commit_id(revision) {
            return Ok(Some(revision.to_ascii_lowercase()));
        }
        let project = Project::open(&self.directory)?;
        Ok(project.git().and_then(|git| git.commit(revision)))
    }

    /// The publications that stand for `commit`, which are fetched if need be.
    pub(crate) fn runs_at(&self, commit: &str, originals: Originals) -> Result<CommitRuns> {
        let mut candidates = self.local_candidates(commit)?;
        let local_ids: Vec<Id> = candidates.iter().map(|candidate| candidate.id).collect();
        if let Some(fetcher) = &self.fetcher {
            candidates.extend(self.remote_candidates(&fetcher.remote, commit)?);
        }
        let choice = candidate::choose(commit, candidates);

        if let Some(fetcher) = &self.fetcher {
            let mut missing = Vec::new();
            for id in &choice.chosen {
                let key = RecordKind::Publication.key(id);
                if !local_ids.contains(id) || fetcher.lacks_originals(&key, originals)? {
                    missing.push(key);
                }
            }
            fetch_each(&missing, |key| fetcher.fetch(key, originals))?;
        }

        let chosen = choice
            .chosen
            .par_iter()
            .map(|id| self.load(*id, commit))
            .collect::<Result<_>>()?;
        Ok(CommitRuns {
            chosen,
            passed_over: choice.passed_over,
        })
    }

    /// The store's publications of `commit`, and its finished runs from a clean checkout of it.
    fn local_candidates(&self, commit: &str) -> Result<Vec<Candidate>> {
        let mut filter = RunFilter::default();
        filter.commit = Some(commit.to_owned());
        let runs = filter.list(&self.store, 0, usize::MAX)?;

        let published = RecordKind::Publication
            .query()
            .labelled(COMMIT_LABEL, commit);
        let mut candidates = Vec::new();
        for record in self.store.list(&published)? {
            candidates.push(record.summary()?);
        }
        for run in &runs {
            let is_finished = !matches!(run.status, Status::Running | Status::Interrupted);
            if is_finished && !run.dirty {
                candidates.push(Candidate::of_run(run));
            }
        }
        Ok(candidates)
    }

    fn remote_candidates(&self, remote: &Remote, commit: &str) -> Result<Vec<Candidate>> {
        let mut entries: Vec<IndexEntry> = remote
            .search_index(&candidate::index_folder(commit))?
            .iter()
            .filter_map(|entry| IndexEntry::parse(entry))
            .collect();

        // Forks share commits. Another repository's runs are used only where ours has none.
        let project = Project::open(&self.directory)?;
        let repository = project.git().and_then(|git| git.repository());
        let ours = hashed(repository.as_deref().unwrap_or(UNKNOWN));
        if entries.iter().any(|entry| entry.repository == ours) {
            let unknown = hashed(UNKNOWN);
            entries.retain(|entry| entry.repository == ours || entry.repository == unknown);
        }
        Ok(entries.into_iter().map(|entry| entry.candidate).collect())
    }

    /// Loads a chosen publication. An index is only a list of names, so its word is checked.
    fn load(&self, id: Id, commit: &str) -> Result<Arc<Publication>> {
        let publication = self.catalog.publication(id)?;
        if !publication.manifest().commits().contains(&commit) {
            return Err(Error::InvalidDocument(format!(
                "the publication `{id}` is listed under `{commit}`, and is of another commit"
            )));
        }
        Ok(publication)
    }
}
