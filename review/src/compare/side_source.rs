//! Finds what one side of a comparison names: a path, runs or a Git revision.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use exhibit_capture::RunFilter;
use exhibit_cas::{Id, IdPrefix};

use super::{Comparer, fallback};
use crate::fetch::Originals;
use crate::publication::Publication;
use crate::revision::Purpose;
use crate::selection::Fallback;
use crate::subject::Subject;
use crate::{Error, Result};

/// One side of a comparison, as [`Workspace::side`](crate::Workspace::side) found it.
#[derive(Clone, Debug)]
pub struct SideSource {
    /// What was typed, unless it is a path.
    pub(super) given: String,
    /// The file or directory that is still to be recorded.
    pub(super) path: Option<PathBuf>,
    /// The commit that it stands for, if it was given as a revision.
    pub(super) commit: Option<String>,
    /// A revision's newer runs that were not chosen, since they are incomplete.
    pub(super) passed_over: Vec<Id>,
    pub(super) publications: Vec<Arc<Publication>>,
    /// The revision that was asked for, if `commit` is an ancestor that stands in for it.
    pub(super) fallback: Option<Fallback>,
}

impl SideSource {
    pub(crate) fn of_runs(given: &str, publications: Vec<Arc<Publication>>) -> Self {
        Self {
            given: given.into(),
            path: None,
            commit: None,
            passed_over: Vec::new(),
            publications,
            fallback: None,
        }
    }

    /// A path has none yet.
    pub(crate) fn runs(&self) -> &[Arc<Publication>] {
        &self.publications
    }
    pub(super) fn is_file(&self) -> bool {
        self.path.as_ref().is_some_and(|path| path.is_file())
    }

    /// The name of its one check, which a path on the other side is recorded under.
    pub(super) fn only_check(&self) -> Result<Option<String>> {
        let mut checks: BTreeSet<&String> = self
            .publications
            .iter()
            .map(|publication| &publication.manifest().check)
            .collect();
        if checks.len() > 1 {
            return Err(Error::Invalid(format!(
                "`{}` has several checks, and a path can stand for only one; name a run",
                self.given
            )));
        }
        Ok(checks.pop_first().cloned())
    }
}

impl Comparer {
    /// Finds what `given` names: a path, or else what [`recorded_side`](Self::recorded_side) finds.
    pub(crate) fn side(&self, given: &OsStr) -> Result<SideSource> {
        let path = self.directory.join(given);
        if given.is_empty() || !path.exists() {
            return self.recorded_side(&given.to_string_lossy());
        }
        Ok(SideSource {
            given: String::new(),
            path: Some(path),
            commit: None,
            passed_over: Vec::new(),
            publications: Vec::new(),
            fallback: None,
        })
    }

    /// Finds what `given` names: a run in the store, or else a Git revision, or else runs anywhere.
    pub(crate) fn recorded_side(&self, given: &str) -> Result<SideSource> {
        if !self.is_local_run(given)?
            && let Some(commit) = self.revisions.commit_of(given)?
        {
            return self.side_of_commit(given, &commit);
        }
        self.side_of_ids(given)
    }

    fn is_local_run(&self, given: &str) -> Result<bool> {
        let Ok(prefix) = given.parse() else {
            return Ok(false);
        };
        Ok(self.catalog.resolve(&prefix, &[Subject::Run])?.is_some())
    }

    fn side_of_commit(&self, given: &str, commit: &str) -> Result<SideSource> {
        let mut runs = self
            .revisions
            .runs_at(commit, Purpose::Base, Originals::LeaveRemote)?;
        runs.chosen
            .extend(self.revisions.reusable_at(commit, &runs.chosen)?);
        if runs.chosen.is_empty() {
            return Err(Error::NoRuns(given.into()));
        }
        Ok(SideSource {
            given: given.into(),
            path: None,
            commit: Some(commit.to_owned()),
            passed_over: runs.passed_over,
            publications: runs.chosen,
            fallback: None,
        })
    }

    /// The runs of the nearest of `ancestors` commits before the revision `given` that has any.
    pub(crate) fn side_before(&self, given: &str, ancestors: u32) -> Result<SideSource> {
        let project = self.project()?;
        let (Some(git), Some(base)) = (project.git(), self.revisions.commit_of(given)?) else {
            return Err(Error::NoRuns(given.into()));
        };
        for ancestor in fallback::ancestors(git, &base, ancestors) {
            match self.side_of_commit(given, &ancestor.commit) {
                Ok(mut side) => {
                    side.fallback = Some(ancestor.standing_in_for(git, &base)?);
                    return Ok(side);
                }
                Err(Error::NoRuns(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Err(Error::NoRuns(given.into()))
    }

    /// A side is found before it is known to be the head, where no older run stands in for one that failed.
    pub(super) fn as_head(&self, mut source: SideSource) -> Result<SideSource> {
        let Some(commit) = &source.commit else {
            return Ok(source);
        };
        if !source.passed_over.is_empty() {
            let mut runs = self
                .revisions
                .runs_at(commit, Purpose::Head, Originals::LeaveRemote)?;
            runs.chosen
                .extend(self.revisions.reusable_at(commit, &runs.chosen)?);
            source.publications = runs.chosen;
            source.passed_over = runs.passed_over;
        }
        Ok(source)
    }

    /// The newest run of uncommitted changes that came after `runs`, which is likelier what was meant.
    pub(super) fn newer_dirty_run(&self, runs: &[Arc<Publication>]) -> Result<Option<Id>> {
        let Some(run) = runs.first().map(|run| run.manifest()) else {
            return Ok(None);
        };
        let mut filter = RunFilter::default();
        filter.commit.clone_from(&run.app_context.revision.commit);
        if filter.commit.is_none() {
            return Ok(None);
        }
        let mut newest_first = filter.list(&self.store, 0, usize::MAX)?.into_iter();
        let dirty = newest_first
            .find(|other| other.dirty && !other.partial && other.started_at > run.started_at);
        Ok(dirty.map(|dirty| dirty.run_id))
    }

    fn side_of_ids(&self, given: &str) -> Result<SideSource> {
        if given.split(',').any(|id| id.parse::<IdPrefix>().is_err()) {
            return Err(Error::NotFound(format!(
                "`{given}` is not a path, a run's id or a Git revision"
            )));
        }
        let mut publications = Vec::new();
        for prefix in given.split(',') {
            let found = self.finder.resolve(prefix, &[Subject::Run])?;
            publications.push(self.catalog.publication(found.id)?);
        }
        Ok(SideSource::of_runs(given, publications))
    }
}
