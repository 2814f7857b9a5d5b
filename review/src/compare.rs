//! From two sides, however they are named, to a published review.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use exhibit_capture::{Comparison, Config, Mask, Project, record};
use exhibit_cas::{Digest, Draft, Id, Objects, RecordKey, Timestamp, canonical};
use serde::Serialize;

use crate::line_map::LineMap;
use crate::publication::UNKNOWN;
use crate::revision::Standing;
use crate::selection::{self, Kind};
use crate::{
    Authored, CompareSettings, ConfigChange, ConfigChangeKind, CoverageFinding, Error,
    KnowledgeRef, Manifest, Publication, Result, Review, Revision, RunRef, Scope, Selection,
    SelectionSide, Side, Sides, Subject, Trust, Workspace, review,
};

/// The record of a request to compare, which tells its retry from a conflict once newer runs exist.
pub(crate) const KIND: &str = "comparison";

/// One side of a comparison, as [`Workspace::side`] found it.
#[derive(Debug)]
pub struct SideSource {
    given: String,
    path: Option<PathBuf>,
    is_revision: bool,
    passed_over: Vec<Id>,
    publications: Vec<Arc<Publication>>,
}

/// What to say of a comparison, and what it overlooks beyond `exhibit.toml`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The review's id, which makes the request safe to repeat.
    pub id: Option<Id>,
    /// What to call it.
    pub title: Option<String>,
    /// What its author says of the change.
    pub authored: Authored,
    /// What it covers. By default, its checks.
    pub scope: Scope,
    /// More rectangles of images to overlook.
    pub masks: Vec<Mask>,
    /// How far colours may differ, in place of the project's threshold.
    pub threshold: Option<f64>,
    /// Each side's knowledge revision.
    pub knowledge: Sides<Option<KnowledgeRef>>,
    /// Checks that are a gap on a side that lacks them.
    pub expected_checks: Vec<String>,
    /// How to record a side that is a file or directory. Only its secrets and patterns are used.
    pub recording: exhibit_capture::Options,
}

/// What is known of a comparison beyond its two sides.
#[derive(Default)]
pub(crate) struct Circumstances {
    pub single_file: bool,
    /// Whether both sides stand for all that was run at their commits.
    pub are_revisions: bool,
    /// Whether the head is the checkout as it is now.
    pub head_is_here: bool,
}

impl Workspace {
    /// Finds what `given` names: a file or directory, ids of runs with commas between them, or a Git revision.
    pub fn side(&self, given: &OsStr) -> Result<SideSource> {
        let path = self.directory.join(given);
        if !given.is_empty() && path.exists() {
            return Ok(SideSource {
                given: String::new(),
                path: Some(path),
                is_revision: false,
                passed_over: Vec::new(),
                publications: Vec::new(),
            });
        }
        self.recorded_side(&given.to_string_lossy())
    }

    /// As [`side`](Self::side), but never a path.
    pub fn recorded_side(&self, given: &str) -> Result<SideSource> {
        let is_here = |prefix| {
            self.resolve_here(&prefix, &[Subject::Run])
                .map(|found| found.is_some())
        };
        let commit = if given.parse().map_or(Ok(false), is_here)? {
            None
        } else {
            self.commit_of(given)?
        };
        let Standing {
            chosen,
            passed_over,
        } = commit
            .as_ref()
            .map(|commit| self.at_commit(commit, false))
            .transpose()?
            .unwrap_or_default();
        let publications = match &commit {
            Some(_) if chosen.is_empty() => return Err(Error::NoRuns(given.into())),
            Some(_) => chosen,
            None if given
                .split(',')
                .all(|id| id.parse::<exhibit_cas::IdPrefix>().is_ok()) =>
            {
                given
                    .split(',')
                    .map(|id| self.publication(self.resolve(id, &[Subject::Run])?.id))
                    .collect::<Result<_>>()?
            }
            None => {
                return Err(Error::NotFound(format!(
                    "`{given}` is not a path, a run's id or a Git revision"
                )));
            }
        };
        Ok(SideSource {
            given: given.into(),
            path: None,
            is_revision: commit.is_some(),
            passed_over,
            publications,
        })
    }

    /// Publishes both sides and their review. A side that is a path is recorded first.
    pub fn compare(
        &self,
        base: SideSource,
        head: SideSource,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        let project = self.project()?;
        let config = project.config()?;
        let comparison = options.comparison(&config)?;
        let has_path = base.path.is_some() || head.path.is_some();
        let request = canonical::digest(&(&base.given, &head.given, options));
        let asked = options.id.map(|id| {
            Draft::new(RecordKey::new(KIND, id), canonical::to_vec(&request))
                .needing([RecordKey::new(review::KIND, id)])
                .labelled("review", [id])
        });
        let _turn = options
            .id
            .map(|id| {
                self.store.lease(
                    &format!("compare {id}"),
                    "another process with this request",
                    Duration::from_secs(3600),
                )
            })
            .transpose()?;
        if let (Some(id), Some(asked)) = (options.id, &asked)
            && let Some(first) = self.store.find(&asked.record().key)?
        {
            if first != *asked.record() {
                return Err(exhibit_cas::Error::Conflict(RecordKey::new(review::KIND, id)).into());
            } else if !has_path {
                return self.review(id);
            }
        }

        let keep = |side: Side,
                    source: &SideSource,
                    other: &SideSource|
         -> Result<Vec<Arc<Publication>>> {
            let Some(path) = &source.path else {
                return Ok(source.publications.clone());
            };
            let mut recording = exhibit_capture::Options::default();
            (recording.redact_env, recording.withhold) = (
                options.recording.redact_env.clone(),
                options.recording.withhold.clone(),
            );
            recording.id = options
                .id
                .map(|id| Id::derived(&[&id.to_string(), &side.to_string()]));
            let mut checks: BTreeSet<&String> = other
                .publications
                .iter()
                .map(|publication| &publication.manifest().check)
                .collect();
            recording.check = checks.pop_first().cloned();
            if !checks.is_empty() {
                return Err(Error::Invalid(format!(
                    "`{}` has several checks, and a path can stand for only one; name a run",
                    other.given
                )));
            }
            // Two folders in one checkout cannot both be of its commit, and a base seldom is.
            recording.detached = side == Side::Base || other.path.is_some();
            match (
                record(&self.store, std::slice::from_ref(path), &recording),
                options.id,
            ) {
                (Err(error), Some(id)) if error.code() == "conflict" => {
                    Err(exhibit_cas::Error::Conflict(RecordKey::new(review::KIND, id)).into())
                }
                (run, _) => Ok(vec![Publication::new(Manifest::of(run?))]),
            }
        };
        let (base_kept, head_kept) = rayon::join(
            || keep(Side::Base, &base, &head),
            || keep(Side::Head, &head, &base),
        );
        let mut options = options.clone();
        for (side, id) in [(Side::Base, &base), (Side::Head, &head)]
            .into_iter()
            .flat_map(|(side, source)| source.passed_over.iter().map(move |id| (side, id)))
        {
            options.scope.exclusions.push(format!(
                "the {side}'s newer run `{}`, which is incomplete and may show failures that these runs do not",
                id.short()
            ));
        }
        let single_file = [&base, &head]
            .iter()
            .all(|source| source.path.as_ref().is_some_and(|path| path.is_file()));
        let circumstances = Circumstances {
            single_file,
            are_revisions: base.is_revision && head.is_revision,
            head_is_here: head.path.is_some(),
        };
        let (review, line_map) = self.select(
            &project,
            &comparison,
            Sides {
                base: base_kept?,
                head: head_kept?,
            },
            &options,
            &circumstances,
        )?;
        self.commit_review(&review, line_map.as_deref())?;
        asked.map(|asked| self.store.commit(asked)).transpose()?;
        Ok(Arc::new(review))
    }

    /// Compares the coverage of two recorded sides. It writes nothing.
    pub fn compare_coverage(
        &self,
        base: SideSource,
        head: SideSource,
    ) -> Result<Vec<CoverageFinding>> {
        let sides = Sides {
            base: base.publications,
            head: head.publications,
        };
        let (review, _) = self.select(
            &self.project()?,
            &Comparison::default(),
            sides,
            &CompareOptions::default(),
            &Circumstances::default(),
        )?;
        Ok(crate::findings::coverage::compare(&review))
    }

    /// Writes the selection for two sides. Returns its review, not yet published, and the bytes of its line map.
    pub(crate) fn select(
        &self,
        project: &Project,
        comparison: &Comparison,
        sides: Sides<Vec<Arc<Publication>>>,
        options: &CompareOptions,
        circumstances: &Circumstances,
    ) -> Result<(Review, Option<Vec<u8>>)> {
        let id = options.id.unwrap_or_else(Id::random);
        let first = self
            .store
            .find(&RecordKey::new(review::KIND, id))?
            .map(|first| Selection::parse(&self.store.read(&first.manifest)?))
            .transpose()?;
        let declared = sides.map(|publications| {
            let revisions = publications
                .iter()
                .map(|publication| &publication.manifest().app_context.revision);
            let revision: Revision = revisions
                .max_by_key(|revision| revision.tree.is_some())
                .cloned()
                .unwrap_or_default();
            SelectionSide {
                revision,
                checks: publications
                    .iter()
                    .map(|publication| publication.descriptor().check)
                    .collect(),
            }
        });
        let all: Vec<(Side, &Arc<Publication>)> = sides
            .each()
            .into_iter()
            .flat_map(|(side, publications)| publications.iter().map(move |one| (side, one)))
            .collect();
        let context = all
            .iter()
            .map(|(_, publication)| &publication.manifest().app_context)
            .find(|context| context.repository != UNKNOWN);
        let checks: BTreeSet<&str> = all
            .iter()
            .map(|(_, publication)| publication.manifest().check.as_str())
            .collect();
        let is_dirty = sides.map(|publications| {
            publications
                .iter()
                .any(|publication| publication.manifest().observed.dirty)
        });
        let uncommitted = is_dirty.head && circumstances.head_is_here;

        let covered: BTreeSet<&str> = sides
            .head
            .iter()
            .flat_map(|publication| &publication.manifest().coverage)
            .map(|file| file.path.as_str())
            .collect();
        let commits = declared.map(|side| project.git()?.commit(side.revision.commit.as_deref()?));
        let (mut line_map, mut config_changes, mut expected_checks) =
            (None, Vec::new(), options.expected_checks.clone());
        if let (Some(git), Some(base), Some(head)) = (project.git(), &commits.base, &commits.head) {
            if !covered.is_empty() && !is_dirty.base && (uncommitted || !is_dirty.head) {
                line_map = Some(canonical::to_vec(&LineMap::between(
                    git,
                    Sides { base, head },
                    uncommitted,
                    &covered,
                )?));
            }
            let after = if uncommitted {
                project.config()
            } else {
                project
                    .config_at(head)
                    .unwrap_or_else(|| Ok(Config::default()))
            };
            let (before, after) = (
                project
                    .config_at(base)
                    .and_then(Result::ok)
                    .unwrap_or_default(),
                after.unwrap_or_default(),
            );
            config_changes = changes(&before, &after);
            if circumstances.are_revisions {
                expected_checks.extend(
                    after
                        .checks
                        .into_keys()
                        .filter(|name| before.checks.contains_key(name)),
                );
            }
        }

        let run = |(side, publication): &(Side, &Arc<Publication>)| {
            let descriptor = publication.descriptor();
            RunRef {
                side: *side,
                key: descriptor.check.key,
                id: descriptor.id,
                manifest_hash: descriptor.manifest_hash,
            }
        };
        let branch = sides
            .head
            .iter()
            .find_map(|publication| publication.manifest().observed.branch.clone());
        let label = Some(options.scope.label.clone())
            .filter(|label| !label.is_empty())
            .unwrap_or_else(|| Vec::from_iter(checks).join(", "));
        let selection = Selection {
            format_version: selection::VERSION,
            kind: Kind::ChangeReview,
            app_context_trust: Trust::CallerDeclared,
            id,
            team_id: self.team.clone(),
            title: options
                .title
                .clone()
                .or(branch)
                .unwrap_or_else(|| "Change review".into()),
            app: context.map_or(UNKNOWN, |context| &context.app).into(),
            repository: context
                .map_or(UNKNOWN, |context| &context.repository)
                .into(),
            created_at: first.map_or_else(Timestamp::now, |(first, _)| first.created_at),
            scope: Scope {
                label,
                exclusions: options.scope.exclusions.clone(),
            },
            authored: options.authored.clone(),
            base: declared.base,
            head: declared.head,
            runs: all.iter().map(run).collect(),
            knowledge: options.knowledge,
            media: None,
            compare: CompareSettings {
                masks: comparison.masks.clone(),
                threshold: comparison.threshold,
                rules: comparison.rules.clone(),
                line_map: line_map.as_deref().map(Digest::of),
                single_file: circumstances.single_file,
            },
            expected_checks,
            config_changes,
        };
        let (selection, text) = Selection::parse(&canonical::to_vec(&selection))?;
        let documents = |digest: &Digest| {
            line_map
                .clone()
                .filter(|bytes| Digest::of(bytes) == *digest)
                .map_or_else(|| Ok(self.store.read(digest)?), Ok)
        };
        let review = Review::join(
            selection,
            text,
            all.into_iter()
                .map(|(_, publication)| publication.clone())
                .collect(),
            &documents,
        )?;
        Ok((review, line_map))
    }
}

impl CompareOptions {
    pub(crate) fn comparison(&self, config: &Config) -> Result<Comparison> {
        let mut comparison = config.compare.clone();
        comparison.masks.extend(self.masks.iter().cloned());
        comparison.threshold = self.threshold.or(comparison.threshold);
        comparison
            .validate()
            .map(|()| comparison)
            .map_err(Error::Invalid)
    }
}

/// What the head's `exhibit.toml` lets through that the base's did not.
fn changes(before: &Config, after: &Config) -> Vec<ConfigChange> {
    let mut changes = Vec::new();
    let mut note = |change, subject: &dyn ToString| {
        changes.push(ConfigChange {
            change,
            subject: subject.to_string(),
        })
    };
    let essence = |check: &exhibit_capture::Check| {
        canonical::digest(&(
            &check.command,
            &check.directory,
            &check.collect,
            &check.env,
            &check.withhold,
        ))
    };
    for (name, check) in &before.checks {
        match after.checks.get(name) {
            None => note(ConfigChangeKind::CheckDropped, name),
            Some(now) if essence(now) != essence(check) => {
                note(ConfigChangeKind::CheckChanged, name)
            }
            Some(_) => {}
        }
    }
    let (before, after) = (&before.compare, &after.compare);
    after
        .masks
        .iter()
        .filter(|mask| !before.masks.contains(mask))
        .for_each(|mask| note(ConfigChangeKind::MaskAdded, mask));
    after
        .rules
        .iter()
        .filter(|rule| !before.rules.contains(rule))
        .for_each(|rule| note(ConfigChangeKind::RuleAdded, rule));
    after
        .threshold
        .iter()
        .filter(|_| after.threshold > before.threshold)
        .for_each(|threshold| note(ConfigChangeKind::ThresholdRaised, threshold));
    changes
}
