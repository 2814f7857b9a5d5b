//! From two sides, however they are named, to a published review.

mod branch;
mod change;
mod config_changes;
mod cross;
mod options;
mod request;
mod select;
mod snapshots;
mod targets;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use exhibit_capture::{
    ApplyOptions, Collection, Comparison, Config, Project, RecordKind, RunFilter, record,
};
use exhibit_cas::{ErrorCode, Id, IdPrefix, Store};

pub use options::CompareOptions;

use crate::catalog::Catalog;
use crate::fetch::Originals;
use crate::find::Finder;
use crate::findings::{CoverageFinding, coverage};
use crate::publication::{Manifest, Publication};
use crate::publish::Publisher;
use crate::review::Review;
use crate::revision::{Purpose, Revisions};
use crate::sides::{Side, Sides};
use crate::subject::Subject;
use crate::supplements::Supplements;
use crate::{Error, Result};
use branch::BranchRunner;
use change::{Change, Head};
use select::{SelectionInputs, SideOrigins};

/// How long a retry waits for the process that has the same request in hand.
const RETRY_PATIENCE: Duration = Duration::from_secs(3600);

/// One side of a comparison, as [`Workspace::side`](crate::Workspace::side) found it.
#[derive(Clone, Debug)]
pub struct SideSource {
    /// What was typed, unless it is a path.
    given: String,
    /// The file or directory that is still to be recorded.
    path: Option<PathBuf>,
    /// The commit that it stands for, if it was given as a revision.
    commit: Option<String>,
    /// A revision's newer runs that were not chosen, since they are incomplete.
    passed_over: Vec<Id>,
    publications: Vec<Arc<Publication>>,
}

impl SideSource {
    fn is_file(&self) -> bool {
        self.path.as_ref().is_some_and(|path| path.is_file())
    }

    /// The name of its one check, which a path on the other side is recorded under.
    fn only_check(&self) -> Result<Option<String>> {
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

/// Finds the sides of comparisons, and publishes their reviews.
#[derive(Debug)]
pub(crate) struct Comparer {
    pub store: Arc<Store>,
    pub directory: PathBuf,
    /// The project that was named, if one was.
    pub collection: Option<Collection>,
    pub catalog: Arc<Catalog>,
    pub finder: Arc<Finder>,
    pub revisions: Arc<Revisions>,
    pub publisher: Arc<Publisher>,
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
        })
    }

    /// A side is found before it is known to be the head, where no older run stands in for one that failed.
    fn as_head(&self, mut source: SideSource) -> Result<SideSource> {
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
    fn newer_dirty_run(&self, runs: &[Arc<Publication>]) -> Result<Option<Id>> {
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
        Ok(SideSource {
            given: given.into(),
            path: None,
            commit: None,
            passed_over: Vec::new(),
            publications,
        })
    }

    /// Publishes both sides and their review. A request with an id is safe to repeat.
    pub(crate) fn compare(
        &self,
        sources: &Sides<SideSource>,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        let project = self.project()?;
        let comparison = options.comparison(&project.config()?)?;
        let sources = &Sides {
            base: sources.base.clone(),
            head: self.as_head(sources.head.clone())?,
        };
        let recorded = sources
            .base
            .publications
            .iter()
            .chain(&sources.head.publications);
        require_clean(recorded, &project, options)?;
        let options = &options.redacted(&project.secrets(&options.recording.redact_env)?);
        let Some(id) = options.id else {
            return self.publish_sources(&project, &comparison, sources, options);
        };

        let request = request::draft(id, sources.map(|source| source.given.as_str()), options);
        let _turn = self.store.lease(
            &format!("compare {id}"),
            "another process with this request",
            RETRY_PATIENCE,
        )?;
        if let Some(first) = self.store.find(&request.record().key)? {
            if first != *request.record() {
                return Err(Error::conflict(RecordKind::Review.key(id)));
            }
            // A path is recorded again, since only that shows whether its files are the same.
            if sources.base.path.is_none() && sources.head.path.is_none() {
                return self.finder.review(id);
            }
        }
        let review = self.publish_sources(&project, &comparison, sources, options)?;
        self.store.commit(request)?;
        Ok(review)
    }

    fn publish_sources(
        &self,
        project: &Project,
        comparison: &Comparison,
        sources: &Sides<SideSource>,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        let config = project.config()?;
        let (base, head) = rayon::join(
            || self.publications_of(Side::Base, sources, &config, options),
            || self.publications_of(Side::Head, sources, &config, options),
        );
        let publications = Sides {
            base: base?,
            head: head?,
        };

        let mut options = options.clone();
        for (side, source) in sources.each() {
            for id in &source.passed_over {
                options.scope.exclusions.push(format!(
                    "the {side}'s newer run `{}`, which is incomplete",
                    id.short()
                ));
            }
        }
        let ids = publications.map(|side| {
            side.iter()
                .map(|run| run.manifest().id)
                .collect::<BTreeSet<_>>()
        });
        if ids.base == ids.head
            && let Some(id) = self.newer_dirty_run(&publications.head)?
        {
            options.scope.exclusions.push(format!(
                "the newer run `{}`, which had uncommitted changes; give its id as the head to review those",
                id.short()
            ));
        }
        let head = if sources.head.path.is_some() {
            Head::Checkout
        } else {
            Head::Recorded
        };
        let change = Change::between(&self.store, project, &publications, head)?;
        let mut supplements = Supplements::default();
        let mut crossed_checks = Vec::new();
        if let Some(change) = &change {
            crossed_checks = cross::declared_checks(change.configs.map(|config| config));
            supplements.cross_runs =
                cross::recorded(&self.revisions, project, change, &crossed_checks)?;
            require_clean(supplements.all(), project, &options)?;
            supplements.snapshots = self.snapshots(project, change, &publications, &options)?;
        }
        self.publish(&SelectionInputs {
            project,
            comparison,
            publications,
            change: change.as_ref(),
            supplements,
            crossed_checks,
            options: &options,
            origins: SideOrigins {
                are_single_files: sources.base.is_file() && sources.head.is_file(),
                are_revisions: sources.base.commit.is_some() && sources.head.commit.is_some(),
            },
        })
    }

    fn snapshots(
        &self,
        project: &Project,
        change: &Change,
        publications: &Sides<Vec<Arc<Publication>>>,
        options: &CompareOptions,
    ) -> Result<Sides<Vec<Arc<Publication>>>> {
        let mut recording = exhibit_capture::Options::default();
        recording
            .redact_env
            .clone_from(&options.recording.redact_env);
        recording.withhold.clone_from(&options.recording.withhold);
        recording.collection = project.collection();
        // What a run kept out was named when it was recorded, perhaps only on the command line.
        for (_, run) in publications.items() {
            let privacy = &run.manifest().privacy;
            recording
                .redact_env
                .extend(privacy.redacted.iter().map(|known| known.variable.clone()));
        }
        recording.redact_env.sort();
        recording.redact_env.dedup();
        let started_at = publications.head[0].manifest().started_at;
        snapshots::publish(&self.store, change, recording, started_at)
    }

    /// The publications of one side. If it is a path, it is recorded now.
    fn publications_of(
        &self,
        side: Side,
        sources: &Sides<SideSource>,
        config: &Config,
        options: &CompareOptions,
    ) -> Result<Vec<Arc<Publication>>> {
        let source = sources.get(side);
        let Some(path) = &source.path else {
            return Ok(source.publications.clone());
        };
        let other = sources.get(side.other());

        let mut recording = exhibit_capture::Options::default();
        recording.redact_env = options.recording.redact_env.clone();
        recording.withhold = options.recording.withhold.clone();
        recording.collection = self.collection.clone();
        recording.check = other.only_check()?;
        recording.add_declared_secrets(config);
        // Two folders in one checkout cannot both be of its commit, and a base seldom is.
        recording.detached = side == Side::Base || other.path.is_some();
        if let Some(id) = options.id {
            recording.id = Some(Id::derived(&[&id.to_string(), &side.to_string()]));
        }

        let recorded = record(&self.store, std::slice::from_ref(path), &recording);
        // The caller knows the review's id, and not the run's that was derived from it.
        if let Err(error) = &recorded
            && error.kind() == ErrorCode::Conflict
            && let Some(id) = options.id
        {
            return Err(Error::conflict(RecordKind::Review.key(id)));
        }
        Ok(vec![Publication::new(Manifest::of(recorded?))])
    }

    /// Compares the coverage of two recorded sides. It writes nothing.
    pub(crate) fn compare_coverage(
        &self,
        sources: Sides<SideSource>,
    ) -> Result<Vec<CoverageFinding>> {
        let project = self.project()?;
        let publications = Sides {
            base: sources.base.publications,
            head: sources.head.publications,
        };
        let change = Change::between(&self.store, &project, &publications, Head::Recorded)?;
        let inputs = SelectionInputs {
            project: &project,
            comparison: &Comparison::default(),
            publications,
            change: change.as_ref(),
            supplements: Supplements::default(),
            crossed_checks: Vec::new(),
            options: &CompareOptions::default(),
            origins: SideOrigins::default(),
        };
        let selected = inputs.select(&self.store, self.publisher.team())?;
        coverage::compare(&selected.review)
    }

    /// Runs the declared checks where need be, and compares the checkout with where it left `base`.
    pub(crate) fn review_branch(
        &self,
        base: Option<&str>,
        apply: &ApplyOptions,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        let project = self.project()?;
        let config = project.config()?;
        let comparison = options.comparison(&config)?;
        let runner = BranchRunner {
            store: &self.store,
            revisions: &self.revisions,
            project: &project,
            config: &config,
            apply,
        };
        let mut runs = runner.run(base, options.rerun_base)?;

        let mut options = options.redacted(&project.secrets(&options.recording.redact_env)?);
        options.expected_checks.extend(runs.shared_checks.clone());
        let crossed_checks = runner.checks_to_cross(&runs.base, options.cross);
        let change = Change::between(&self.store, &project, &runs.publications, Head::Checkout)?;
        let mut supplements = Supplements::default();
        if let Some(change) = &change {
            supplements.cross_runs =
                runner.cross(&runs.base, change, &crossed_checks, &runs.publications)?;
            supplements.snapshots =
                self.snapshots(&project, change, &runs.publications, &options)?;
        }
        let publish = |publications| {
            self.publish(&SelectionInputs {
                project: &project,
                comparison: &comparison,
                publications,
                change: change.as_ref(),
                supplements: supplements.clone(),
                crossed_checks: crossed_checks.clone(),
                options: &options,
                origins: SideOrigins::default(),
            })
        };
        // Originals are read only now, so only now is it known that the base's have expired.
        match publish(runs.publications.clone()) {
            Err(error) if runs.is_base_recorded && branch::is_lost(&error) => {
                runner.run_base_again(&mut runs)?;
                publish(runs.publications)
            }
            result => result,
        }
    }

    /// Publishes the cross-runs of the checkout and of where it left `base`, and runs nothing else.
    pub(crate) fn cross(
        &self,
        base: Option<&str>,
        apply: &ApplyOptions,
    ) -> Result<Vec<Arc<Publication>>> {
        let project = self.project()?;
        let runner = BranchRunner {
            store: &self.store,
            revisions: &self.revisions,
            project: &project,
            config: &project.config()?,
            apply,
        };
        let runs = runner.cross_only(base)?;
        Ok([runs.base, runs.head].concat())
    }

    pub(crate) fn project(&self) -> Result<Project> {
        Ok(Project::open(&self.directory)?.with_collection(self.collection.clone()))
    }

    fn publish(&self, inputs: &SelectionInputs) -> Result<Arc<Review>> {
        let selected = inputs.select(&self.store, self.publisher.team())?;
        let review = self
            .publisher
            .commit_selected(selected.review, &selected.documents)?;
        Ok(Arc::new(review))
    }
}

/// Refuses runs that may have what `options` is to keep out, since nothing recorded can be changed.
fn require_clean<'a>(
    runs: impl Iterator<Item = &'a Arc<Publication>>,
    project: &Project,
    options: &CompareOptions,
) -> Result<()> {
    let recording = &options.recording;
    let secrets = project.secrets(&recording.redact_env)?;
    for run in runs.map(|run| run.manifest()) {
        let exposure = secrets.exposure(
            &recording.redact_env,
            &recording.withhold,
            &run.privacy,
            &run.originals,
        )?;
        if let Some(exposure) = exposure {
            return Err(Error::Invalid(format!(
                "the run `{}` {exposure}, and a run cannot be changed; record it again with the same `--redact-env` and `--withhold`",
                run.id.short()
            )));
        }
    }
    Ok(())
}
