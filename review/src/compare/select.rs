//! Writes the selection for two sides whose publications are known.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::{Comparison, Project, RecordKind, Repeats, SourcePatterns};
use exhibit_cas::{Digest, Id, Objects, Store, Timestamp, canonical};

use super::change::Change;
use super::config_changes;
use super::options::CompareOptions;
use crate::Result;
use crate::excuses::Excuses;
use crate::method::Method;
use crate::publication::{Manifest, Publication, Trust, UNKNOWN};
use crate::review::Review;
use crate::selection::{
    self, CompareSettings, ConfigChange, Fallback, FlowUse, Kind, RunRef, Scope, Selection,
    SelectionSide,
};
use crate::sides::Sides;
use crate::supplements::Supplements;

/// What a review is called when neither its author nor its branch gives it a name.
pub(crate) const DEFAULT_TITLE: &str = "Change review";

/// Where the two sides came from, which their publications do not say.
#[derive(Default)]
pub(super) struct SideOrigins {
    /// Whether each side is one file, so that the two are paired whatever their names.
    pub are_single_files: bool,
    /// Whether both sides stand for all that was run at their commits.
    pub are_revisions: bool,
}

/// All that a selection is written from.
pub(super) struct SelectionInputs<'a> {
    pub project: &'a Project,
    pub comparison: &'a Comparison,
    pub publications: Sides<Vec<Arc<Publication>>>,
    /// `None` unless the repository has both commits.
    pub change: Option<&'a Change<'a>>,
    pub supplements: Supplements,
    pub crossed_checks: Vec<String>,
    pub options: &'a CompareOptions,
    pub origins: SideOrigins,
    pub fallback: Option<Fallback>,
}

/// A review that is not yet published.
pub(super) struct Selected {
    pub review: Review,
    /// What its selection names, and the store does not have yet.
    pub documents: Vec<Vec<u8>>,
}

/// What the repository shows of a change. It is empty unless the repository has both commits.
#[derive(Default)]
struct SourceChange {
    line_map: Option<Vec<u8>>,
    changed_paths: Option<Vec<u8>>,
    config_changes: Vec<ConfigChange>,
    /// The checks that each side ought to have a run of.
    expected_checks: Vec<String>,
}

impl SelectionInputs<'_> {
    /// Writes the selection, and checks it as any other is checked.
    pub(super) fn select(&self, store: &Store, team: &str, excuses: Excuses) -> Result<Selected> {
        let id = self.options.id.unwrap_or_else(Id::random);
        let first = stored_selection(store, id)?;
        let declared = self.publications.map(|side| declare_side(side));
        let change = self.source_change()?;
        let mut compare = self.compare_settings(&change)?;
        excuses.write_into(&mut compare);
        let labelled = self
            .manifests()
            .map(|manifest| &manifest.app_context)
            .find(|context| context.repository != UNKNOWN);
        let mut expected_checks = self.options.expected_checks.clone();
        expected_checks.extend(change.expected_checks);

        let mut selection = Selection {
            format_version: selection::VERSION,
            kind: Kind::ChangeReview,
            app_context_trust: Trust::CallerDeclared,
            id,
            team_id: team.into(),
            title: self.title(),
            app: labelled.map_or(UNKNOWN, |context| &context.app).into(),
            repository: labelled
                .map_or(UNKNOWN, |context| &context.repository)
                .into(),
            created_at: Timestamp::now(),
            scope: self.scope(),
            authored: self.options.authored.clone(),
            base: declared.base,
            head: declared.head,
            runs: self.run_refs(),
            supplements: self.supplements.references(),
            knowledge: self.options.knowledge,
            media: None,
            compare,
            expected_checks,
            config_changes: change.config_changes,
        };
        if let Some(first) = &first {
            adopt_incidentals(&mut selection, first);
        }
        let documents: Vec<_> = [change.line_map, change.changed_paths, excuses.history]
            .into_iter()
            .flatten()
            .collect();
        Ok(Selected {
            review: self.assemble(store, &selection, &documents)?,
            documents,
        })
    }

    fn assemble(
        &self,
        store: &Store,
        selection: &Selection,
        documents: &[Vec<u8>],
    ) -> Result<Review> {
        let parsed = Selection::parse(&canonical::to_vec(selection))?;
        let mut publications = Vec::new();
        for run in &selection.runs {
            let mut of_side = self.publications.get(run.side).iter();
            let named = of_side.find(|publication| publication.manifest().id == run.id);
            publications.extend(named.cloned());
        }
        for named in &selection.supplements {
            let made = self
                .supplements
                .all()
                .find(|publication| publication.manifest().id == named.id);
            publications.push(match made {
                Some(publication) => publication.clone(),
                None => Publication::parse(store.read(&named.manifest_hash)?)?,
            });
        }
        Review::join(parsed, publications, &|digest| match documents
            .iter()
            .find(|bytes| Digest::of(bytes) == *digest)
        {
            Some(bytes) => Ok(bytes.clone()),
            None => Ok(store.read(digest)?),
        })
    }

    /// The manifests of both sides, the base's first.
    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.publications
            .items()
            .map(|(_, publication)| publication.manifest())
    }

    fn title(&self) -> String {
        if let Some(title) = &self.options.title {
            return title.clone();
        }
        let head = &self.publications.head;
        let branch = head
            .iter()
            .find_map(|publication| publication.manifest().observed.branch.as_deref());
        branch.unwrap_or(DEFAULT_TITLE).into()
    }

    fn scope(&self) -> Scope {
        let mut scope = self.options.scope.clone();
        if scope.label.is_empty() {
            let checks: BTreeSet<&str> = self.manifests().map(|run| run.check.as_str()).collect();
            scope.label = Vec::from_iter(checks).join(", ");
        }
        scope
    }

    fn run_refs(&self) -> Vec<RunRef> {
        let mut runs = Vec::new();
        for (side, publication) in self.publications.items() {
            let descriptor = publication.descriptor();
            runs.push(RunRef {
                side,
                key: descriptor.check.key,
                id: descriptor.id,
                manifest_hash: descriptor.manifest_hash,
            });
        }
        runs
    }

    fn compare_settings(&self, change: &SourceChange) -> Result<CompareSettings> {
        Ok(CompareSettings {
            method: Some(Method::NEWEST.version()),
            masks: self.comparison.masks.clone(),
            threshold: self.comparison.threshold,
            rules: self.comparison.rules.clone(),
            metrics: self.comparison.metrics.clone(),
            line_map: change.line_map.as_deref().map(Digest::of),
            source: change.changed_paths.as_deref().map(Digest::of),

            crossed_checks: self.crossed_checks.clone(),
            tests: self.test_patterns(),
            retried_checks: self.retried_checks()?,
            single_file: self.origins.are_single_files,
            fallback: self.fallback.clone(),
            flows: self.flows()?,
            flows_left_out: self.project.flows().notes(),
            ..CompareSettings::default()
        })
    }

    /// The flows whose present versions every run of their checks had.
    fn flows(&self) -> Result<Vec<FlowUse>> {
        let mut flows = Vec::new();
        for (name, check) in self.project.config()?.checks {
            let runs: Vec<&Manifest> = self.manifests().filter(|run| run.check == name).collect();
            if let Some(flow) = &check.flow
                && !runs.is_empty()
                && runs
                    .iter()
                    .all(|run| run.observed.declaration == Some(check.declaration()))
            {
                flows.push(FlowUse {
                    check: name,
                    id: flow.id,
                    name: flow.name.clone(),
                    source: flow.source.clone(),
                    version: flow.version,
                });
            }
        }
        Ok(flows)
    }

    /// The checks whose repeats are attempts, by the caller's word or by `exhibit.toml`.
    fn retried_checks(&self) -> Result<Vec<String>> {
        let declared = self.project.config()?.checks;
        let mut checks = BTreeSet::new();
        for run in self.manifests() {
            let configured = declared.get(&run.check).map(|check| check.repeats);
            if self.options.repeats == Repeats::Retries || configured == Some(Repeats::Retries) {
                checks.insert(run.check.clone());
            }
        }
        Ok(Vec::from_iter(checks))
    }

    /// The patterns for the files whose coverage does not count, if there is any coverage.
    fn test_patterns(&self) -> Vec<String> {
        if self.manifests().all(|run| run.coverage.is_empty()) {
            return Vec::new();
        }
        match self.change {
            Some(change) => change.test_patterns(),
            None => SourcePatterns::default().test_patterns(),
        }
    }

    fn source_change(&self) -> Result<SourceChange> {
        let Some(change) = self.change else {
            return Ok(SourceChange::default());
        };
        let configs = &change.configs;
        let mut expected_checks = Vec::new();
        if self.origins.are_revisions {
            expected_checks.extend(configs.head.checks.keys().cloned());
            // A flow is in no commit's `exhibit.toml`, so no commit is expected to have run it.
            expected_checks.retain(|name| {
                configs
                    .base
                    .checks
                    .get(name)
                    .is_some_and(|check| check.flow.is_none())
            });
        }
        let is_one_revision = change.commits.base == change.commits.head && !change.is_uncommitted;
        let source = if is_one_revision {
            None
        } else {
            change.source.as_ref()
        };
        let true_base = self
            .fallback
            .as_ref()
            .and_then(|fallback| self.project.config_at(&fallback.base)?.ok());
        Ok(SourceChange {
            line_map: change
                .line_map(&self.publications)?
                .as_ref()
                .map(canonical::to_vec),
            changed_paths: source.map(canonical::to_vec),
            config_changes: config_changes::of(change, true_base.as_ref().unwrap_or(&configs.base)),
            expected_checks,
        })
    }
}

/// The selection of the review `id`, if it exists.
fn stored_selection(store: &Store, id: Id) -> Result<Option<Selection>> {
    let Some(record) = store.find(&RecordKind::Review.key(id))? else {
        return Ok(None);
    };
    let parsed = Selection::parse(&store.read(&record.manifest)?)?;
    Ok(Some(parsed.selection))
}

/// A retry must write the same selection, so it takes from the `first` what no caller chooses.
fn adopt_incidentals(retry: &mut Selection, first: &Selection) {
    retry.created_at = first.created_at;
    retry.compare.method = first.compare.method;
    retry.compare.contents = first.compare.contents;
    // The first request may itself have added files to the checkout, such as its bundle.
    retry.compare.source = first.compare.source;
    // Cross-runs, repeats and history may have arrived since.
    retry.compare.history = first.compare.history;
    retry.compare.excuse_flaky = first.compare.excuse_flaky;
    retry
        .compare
        .quarantine
        .clone_from(&first.compare.quarantine);
    retry.supplements.clone_from(&first.supplements);
    // Runs that were made for the first request are found for its retry, and come in another order.
    retry
        .runs
        .sort_by_key(|run| first.runs.iter().position(|known| known.id == run.id));
    for (ours, theirs) in [
        (&mut retry.base, &first.base),
        (&mut retry.head, &first.head),
    ] {
        ours.checks
            .sort_by_key(|check| theirs.checks.iter().position(|known| known == check));
    }
}

fn declare_side(publications: &[Arc<Publication>]) -> SelectionSide {
    // Some publications may know only the commit, so one that knows the tree is preferred.
    let revision = publications
        .iter()
        .map(|publication| &publication.manifest().app_context.revision)
        .max_by_key(|revision| revision.tree.is_some());
    SelectionSide {
        revision: revision.cloned().unwrap_or_default(),
        checks: publications
            .iter()
            .map(|publication| publication.descriptor().check)
            .collect(),
    }
}
