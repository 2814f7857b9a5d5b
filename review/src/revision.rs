//! Finds the publications that a Git revision stands for, in the store and the remote.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use exhibit_capture::{
    Collection, CopyDirectory, Environment, FLOWS_FOLDER, Project, RecordKind, Run, RunFilter,
    Status, is_commit_id,
};
use exhibit_cas::{Id, Remote, Store, Timestamp};
use rayon::prelude::*;

use crate::candidate::{self, Candidate, IndexEntry, hashed};
use crate::catalog::Catalog;
use crate::fetch::{Fetcher, Originals, fetch_each};
use crate::flows::FlowBase;
use crate::heads::Heads;
use crate::publication::{COMMIT_LABEL, Manifest, Publication, UNKNOWN};
use crate::{Error, Result};

/// The runs that a commit stands for.
pub(crate) struct CommitRuns {
    pub chosen: Vec<Arc<Publication>>,
    /// Newer runs that were not chosen, since they are incomplete.
    pub passed_over: Vec<Id>,
}

/// What is asked of a commit's runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The most complete. A failure in them excuses the same one at the head.
    Base,
    /// The same, unless a newer run has failed.
    Head,
}

/// Looks up the revisions of one checkout.
#[derive(Debug)]
pub(crate) struct Revisions {
    pub store: Arc<Store>,
    pub directory: PathBuf,
    /// Whether the checkout that holds `directory` counts.
    pub has_checkout: bool,
    /// The project that was named, if one was.
    pub collection: Option<Collection>,
    pub catalog: Arc<Catalog>,
    pub fetcher: Option<Fetcher>,
}

impl Revisions {
    /// The whole id of the commit that `revision` names here. A whole id needs no repository.
    pub(crate) fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        if is_commit_id(revision) {
            return Ok(Some(revision.to_ascii_lowercase()));
        }
        let project = self.project()?;
        project.require_access()?;
        Ok(project.git().and_then(|git| git.commit(revision)))
    }

    pub(crate) fn project(&self) -> Result<Project> {
        let project = if self.has_checkout {
            Project::open(&self.directory)?
        } else {
            Project::without_checkout(self.directory.clone(), &Environment::default())
        };
        let project = project.with_collection(self.collection.clone());
        let has_flows = project.root().join(FLOWS_FOLDER).exists()
            || self.store.count(&RecordKind::Flow.query())? > 0;
        if !has_flows {
            return Ok(project);
        }
        let name = project.collection().map(String::from).unwrap_or_default();
        let flows = FlowBase {
            heads: self.heads(name),
            project,
        };
        let loaded = flows.load()?;
        Ok(flows.project.with_flows(loaded))
    }

    pub(crate) fn heads(&self, project: String) -> Heads<'_> {
        Heads {
            store: &self.store,
            fetcher: self.fetcher.as_ref().map(Fetcher::lasting),
            project,
        }
    }

    /// The publications that stand for `commit`, which are fetched if need be.
    pub(crate) fn runs_at(
        &self,
        commit: &str,
        purpose: Purpose,
        originals: Originals,
    ) -> Result<CommitRuns> {
        let mut candidates = self.candidates(commit)?;
        let load = |ids: &[Id]| self.load_all(ids, commit, originals);

        let mut choice = candidate::choose(commit, candidates.clone());
        if purpose == Purpose::Head && !choice.passed_over.is_empty() {
            for newer in load(&choice.passed_over)? {
                let run = newer.manifest();
                for candidate in candidates
                    .iter_mut()
                    .filter(|candidate| candidate.id == run.id)
                {
                    candidate.complete = run.has_failed();
                }
            }
            choice = candidate::choose(commit, candidates);
        }
        Ok(CommitRuns {
            chosen: load(&choice.chosen)?,
            passed_over: choice.passed_over,
        })
    }

    /// All that the store and the remote list under `commit`, and that no taint has set aside.
    pub(crate) fn candidates(&self, commit: &str) -> Result<Vec<Candidate>> {
        let mut candidates = self.local_candidates(commit)?;
        if let Some(fetcher) = &self.fetcher {
            candidates.extend(self.remote_candidates(&fetcher.remote, commit)?);
        }
        self.without_tainted(commit, candidates)
    }

    /// Loads the candidates `ids` of `commit`, which are fetched if need be.
    pub(crate) fn load_all(
        &self,
        ids: &[Id],
        commit: &str,
        originals: Originals,
    ) -> Result<Vec<Arc<Publication>>> {
        if let Some(fetcher) = &self.fetcher {
            let mut missing = Vec::new();
            for id in ids {
                let key = RecordKind::Publication.key(id);
                let is_here = self.store.find(&key)?.is_some()
                    || self.store.find(&RecordKind::Run.key(id))?.is_some();
                if !is_here || fetcher.lacks_originals(&key, originals)? {
                    missing.push(key);
                }
            }
            fetch_each(&missing, |key| fetcher.fetch(key, originals))?;
        }
        ids.par_iter().map(|id| self.load(*id, commit)).collect()
    }

    /// Leaves out the runs that a taint has set aside since they started.
    fn without_tainted(&self, commit: &str, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        if self.store.count(&RecordKind::Taint.query())? == 0 {
            return Ok(candidates);
        }
        // Candidates have only the hashes of their checks' names, and only a declared check can be tainted.
        let project = self.project()?;
        let mut names = HashMap::new();
        for config in [Some(project.config()), project.config_at(commit)]
            .into_iter()
            .flatten()
            .flatten()
        {
            names.extend(config.checks.into_keys().map(|name| (hashed(&name), name)));
        }
        let taints = project.taints(&self.store)?;
        let mut kept = Vec::new();
        for candidate in candidates {
            let started_at = Timestamp::from_unix_ms(candidate.started_ms);
            match (names.get(&candidate.check), started_at) {
                (Some(name), Some(started_at)) if taints.cover(name, commit, started_at)? => {}
                _ => kept.push(candidate),
            }
        }
        Ok(kept)
    }

    /// Runs from elsewhere that stand for `commit` since they had its inputs, of the checks that `known` lacks.
    pub(crate) fn reusable_at(
        &self,
        commit: &str,
        known: &[Arc<Publication>],
    ) -> Result<Vec<Arc<Publication>>> {
        let project = self.project()?;
        let is_checked_out =
            project.git().and_then(|git| git.commit("HEAD")).as_deref() == Some(commit);
        let config = match project.config_at(commit) {
            Some(config) => config.unwrap_or_default(),
            None if is_checked_out => project.config().unwrap_or_default(),
            None => return Ok(Vec::new()),
        };
        // CI's merge of the commit may stand for it, and one side has one revision.
        let is_of_commit = |run: &Arc<Publication>| {
            run.manifest().app_context.revision.commit.as_deref() == Some(commit)
        };
        let mut lacking = Vec::new();
        for name in config.checks.keys() {
            let mut passes = RunFilter::default();
            passes.check = Some(name.clone());
            passes.status = Some(Status::Passed);
            if known.iter().all(|run| run.manifest().check != *name)
                && passes.count(&self.store)? > 0
            {
                lacking.push(name.clone());
            }
        }
        if lacking.is_empty() || !known.iter().all(is_of_commit) {
            return Ok(Vec::new());
        }

        if is_checked_out && !project.facts(&self.store)?.dirty {
            return self.reusable_in(&project, &lacking);
        }
        let directory = CopyDirectory::new(&self.store, project.root())?;
        let copy = project.copy(commit, directory.path(), config)?;
        copy.take_ignored_files(&self.store)?;
        self.reusable_in(&copy, &lacking)
    }

    fn reusable_in(&self, project: &Project, checks: &[String]) -> Result<Vec<Arc<Publication>>> {
        let facts = project.facts(&self.store)?;
        let taints = project.taints(&self.store)?;
        let commit = facts.commit.as_deref().unwrap_or_default();
        let mut publications = Vec::new();
        for planned in project.plan(&self.store, checks)?.checks {
            if checks.contains(&planned.check)
                && let Some(id) = planned.run_id
            {
                let run = Run::load(&self.store, id)?;
                if !taints.cover(&run.check, commit, run.started_at)? {
                    publications.push(Publication::new(Manifest::reused(run, &facts)));
                }
            }
        }
        Ok(publications)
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
            if is_finished && !run.dirty && run.rerun_of.is_none() {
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
        let project = self.project()?;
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
        if !publication
            .manifest()
            .commits()
            .iter()
            .any(|own| own == commit)
        {
            return Err(Error::InvalidDocument(format!(
                "the publication `{id}` is listed under `{commit}`, and is of another commit"
            )));
        }
        Ok(publication)
    }
}
