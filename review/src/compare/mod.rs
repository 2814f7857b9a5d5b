//! From two sides, however they are named, to a published review.

mod branch;
mod change;
mod checkout;
mod config_changes;
mod confirm;
mod cross;
mod fallback;
mod options;
mod repeats;
mod request;
pub(crate) mod select;
mod side_source;
mod snapshots;
mod targets;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use exhibit_capture::{Collection, Comparison, Config, Project, RecordKind, record};
use exhibit_cas::{Digest, ErrorCode, Id, Store};

pub use options::CompareOptions;
pub use side_source::SideSource;

use crate::catalog::Catalog;
use crate::excuses::Excuses;
use crate::find::Finder;
use crate::findings::{CoverageFinding, Findings, coverage};
use crate::history::History;
use crate::method::Method;
use crate::publication::{Manifest, Publication};
use crate::publish::Publisher;
use crate::review::Review;
use crate::revision::Revisions;
use crate::sides::{Side, Sides};
use crate::supplements::Supplements;
use crate::{Error, Result};
use change::{Change, Head};
use select::{Selected, SelectionInputs, SideOrigins};

/// How long a retry waits for the process that has the same request in hand.
const RETRY_PATIENCE: Duration = Duration::from_secs(3600);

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
    pub history: Arc<History>,
    pub publisher: Arc<Publisher>,
}

impl Comparer {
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
        options
            .scope
            .exclusions
            .extend(self.runs_left_out(sources, &publications)?);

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
        let mut inputs = SelectionInputs {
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
            fallback: sources.base.fallback.clone(),
        };
        for (side, source) in sources.each() {
            // A run that was named by its id is all that was asked about.
            if source.commit.is_some() {
                *inputs.supplements.repeats.get_mut(side) = self.repeats(&inputs, side)?;
            }
        }
        self.publish(&inputs)
    }

    /// In words, the newer runs that a reader might take the `publications` to be.
    fn runs_left_out(
        &self,
        sources: &Sides<SideSource>,
        publications: &Sides<Vec<Arc<Publication>>>,
    ) -> Result<Vec<String>> {
        let mut exclusions = Vec::new();
        for (side, source) in sources.each() {
            for id in &source.passed_over {
                exclusions.push(format!(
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
            exclusions.push(format!(
                "the newer run `{}`, which had uncommitted changes; give its id as the head to review those",
                id.short()
            ));
        }
        Ok(exclusions)
    }

    /// The repeats of one side's runs, but for any that may hold what those keep out.
    fn repeats(&self, inputs: &SelectionInputs, side: Side) -> Result<Vec<Arc<Publication>>> {
        let found = repeats::find(&self.revisions, inputs.project, &inputs.publications, side)?;
        if found.is_empty() {
            return Ok(found);
        }
        let mut recording = inputs.options.recording.clone();
        let config = inputs.project.config()?;
        let mut clean = Vec::new();
        for publication in found {
            let run = publication.manifest();
            recording.check = Some(run.check.clone());
            let mut kept_out = recording.clone();
            kept_out.add_declared_secrets(&config);
            let secrets = inputs.project.secrets(&kept_out.redact_env)?;
            if run
                .exposure(&secrets, &kept_out.redact_env, &kept_out.withhold)?
                .is_none()
            {
                clean.push(publication);
            }
        }
        Ok(clean)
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
        for (side, runs) in publications.each() {
            if runs.iter().all(|run| run.manifest().coverage.is_empty()) {
                return Err(Error::NotFound(format!(
                    "the {side} has no coverage, so what was lost is not known"
                )));
            }
        }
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
            fallback: None,
        };
        let selected = inputs.select(&self.store, self.publisher.team(), Excuses::default())?;
        coverage::compare(Method::NEWEST, &selected.review)
    }

    pub(crate) fn project(&self) -> Result<Project> {
        self.revisions.project()
    }

    fn select(&self, inputs: &SelectionInputs) -> Result<Selected> {
        let runs = inputs.supplements.beside(&inputs.publications);
        let excuses = Excuses::derive(
            &self.history,
            inputs.project,
            &runs,
            inputs.fallback.as_ref(),
        )?;
        inputs.select(&self.store, self.publisher.team(), excuses)
    }

    /// The findings that publishing would give. It keeps nothing.
    fn rehearse(&self, inputs: &SelectionInputs) -> Result<Findings> {
        let review = self.select(inputs)?.review;
        Findings::compute(&review, &*self.store, &|picture| {
            Ok(Digest::of(picture.png))
        })
    }

    fn publish(&self, inputs: &SelectionInputs) -> Result<Arc<Review>> {
        let selected = self.select(inputs)?;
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
        let exposure = run.exposure(&secrets, &recording.redact_env, &recording.withhold)?;
        if let Some(exposure) = exposure {
            return Err(Error::Invalid(format!(
                "the run `{}` {exposure}, and a run cannot be changed; record it again with the same `--redact-env` and `--withhold`",
                run.id.short()
            )));
        }
    }
    Ok(())
}
