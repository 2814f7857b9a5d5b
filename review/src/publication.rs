//! A run, frozen for sharing. Fields are declared in the order that RFC 8785 sorts them.

use std::sync::{Arc, OnceLock};

use exhibit_capture::{
    Case, Counts, FileCoverage, Gap, GitFacts, Origin, Original, Privacy, ReportSource, Role, Run,
    RunSummary, Shard, Status,
};
use exhibit_cas::{Digest, Draft, Id, Object, RecordKey, Timestamp, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub(crate) const KIND: &str = Run::PUBLICATION_KIND;

/// The label of an app or repository that nobody declared.
pub(crate) const UNKNOWN: &str = "unknown";

/// More lines of coverage than any project has.
const MAX_COVERED_LINES: u64 = 200_000_000;

/// What a publication says of its run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Manifest {
    /// What its author declares was tested.
    pub app_context: AppContext,
    /// The tests.
    pub cases: Vec<Case>,
    /// The check's name.
    pub check: String,
    /// The cases, counted.
    pub counts: Counts,
    /// Line coverage.
    pub coverage: Vec<FileCoverage>,
    /// What a shell would report for the command, if one was run.
    pub exit_code: Option<i32>,
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// What is missing or incomplete.
    pub gaps: Vec<Gap>,
    /// The publication's id.
    pub id: Id,
    kind: Kind,
    /// What the recorder saw for itself.
    pub observed: Observed,
    /// The files and attachments.
    pub originals: Vec<Original>,
    /// Whether only some of the check's tests were chosen.
    pub partial: bool,
    /// What was kept out.
    pub privacy: Privacy,
    /// Which part of the check it is.
    pub shard: Option<Shard>,
    /// When the run started.
    pub started_at: Timestamp,
    /// How the run ended.
    pub status: Status,
    /// Where the tests came from.
    pub test_source: TestSource,
    /// What its author calls it.
    pub title: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum Kind {
    #[serde(rename = "run_publication")]
    Publication,
}

/// Labels that an author declares. Nothing proves them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AppContext {
    /// The app's name.
    pub app: String,
    /// Its repository, as `owner/name`.
    pub repository: String,
    /// What was tested.
    pub revision: Revision,
    /// Who vouches for this.
    pub trust: Trust,
}

/// Who vouches for a label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trust {
    /// Only whoever declared it.
    #[default]
    CallerDeclared,
}

/// A commit and its tree, each null when unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Revision {
    pub commit: Option<String>,
    pub tree: Option<String>,
}

/// What the recorder saw for itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Observed {
    /// The branch that was checked out.
    pub branch: Option<String>,
    /// The commit that was checked out.
    pub commit: Option<String>,
    /// Whether the checkout differed from it.
    pub dirty: bool,
    /// Where the run was made.
    pub origin: Origin,
    /// The head of the pull request, when the commit is the merge that CI made of it.
    pub pull_request_head: Option<String>,
    /// The commit that the run was made at, when it stands for another with the same inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<String>,
}

/// Where a run's tests came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TestSource {
    /// The command, if one was run.
    pub command: Option<Vec<String>>,
    /// The digest of the command and of the reports' contents.
    pub digest: Digest,
    /// The reports that gave cases.
    pub reports: Vec<ReportSource>,
}

/// What a selection says of a publication's check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct CheckDescriptor {
    /// The check's name, with its shard.
    pub key: String,
    /// Where its tests came from. Only the first 10 reports are listed.
    pub test_source: TestSource,
}

/// What a selection needs of a publication.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Descriptor {
    /// Its id.
    pub id: Id,
    /// The hash of its manifest.
    pub manifest_hash: Digest,
    /// Its check.
    pub check: CheckDescriptor,
}

/// A [`Manifest`] with the exact bytes that its hash is of.
#[derive(Debug)]
pub struct Publication {
    manifest: Manifest,
    bytes: Object,
    by_blob_id: OnceLock<foldhash::HashMap<String, usize>>,
}

impl Manifest {
    /// A run's default manifest, which depends on the run alone.
    pub(crate) fn of(run: Run) -> Self {
        let mut evidence = run.evidence;
        if run.status == Status::Interrupted && run.ended_at.is_none() {
            evidence.gaps.push(Gap::new(
                "interrupted",
                "the run's recorder was killed, so nothing of it was kept",
            ));
        }
        let reports: Vec<Digest> = evidence
            .originals
            .iter()
            .filter(|original| original.role == Role::Report)
            .map(|report| report.content_hash)
            .collect();
        let (app_context, observed) = describe(run.git, run.origin);
        Self {
            app_context,
            cases: evidence.cases,
            counts: evidence.counts,
            coverage: evidence.coverage,
            exit_code: run.exit_code,
            format_version: 1,
            gaps: evidence.gaps,
            id: run.id,
            kind: Kind::Publication,
            observed,
            originals: evidence.originals,
            partial: run.partial,
            privacy: evidence.privacy,
            shard: run.shard,
            started_at: run.started_at,
            status: run.status,
            test_source: TestSource {
                digest: canonical::digest(&(&run.command, reports)),
                command: run.command,
                reports: evidence.reports,
            },
            title: Shard::key(&run.check, run.shard),
            check: run.check,
        }
    }

    /// The manifest of a run that stands for the checkout `now`, which has the same inputs.
    pub(crate) fn reused(run: Run, now: &GitFacts) -> Self {
        if (&run.git.commit, run.git.dirty) == (&now.commit, now.dirty) {
            return Self::of(run);
        }
        let reused_from = run
            .git
            .commit
            .clone()
            .filter(|commit| Some(commit) != now.commit.as_ref());
        let id = Id::derived(&[&run.id.to_string(), &canonical::digest(now).hex()]);
        let (app_context, observed) = describe(now.clone(), run.origin);
        Self {
            id,
            app_context,
            observed: Observed {
                reused_from,
                ..observed
            },
            ..Self::of(run)
        }
    }

    /// What a list shows of it.
    pub fn summary(&self) -> RunSummary {
        let (observed, commit) = (&self.observed, self.app_context.revision.commit.clone());
        let mut summary = RunSummary::new(
            self.id,
            self.check.clone(),
            self.status,
            observed.origin,
            self.started_at,
        );
        (
            summary.shard,
            summary.counts,
            summary.gap_count,
            summary.partial,
        ) = (self.shard, self.counts, self.gaps.len(), self.partial);
        (summary.commit, summary.branch, summary.dirty) =
            (commit, observed.branch.clone(), observed.dirty);
        summary
    }

    /// The same run, under an author's own labels.
    pub(crate) fn relabelled(self, request: &crate::Reservation) -> Self {
        Self {
            id: request.id,
            title: request.title.clone(),
            app_context: request.app_context.clone(),
            ..self
        }
    }

    /// Whether it is a whole run of its check or shard, with nothing missing.
    pub(crate) fn is_complete(&self) -> bool {
        self.gaps.is_empty() && !self.partial
    }

    /// The commits that it can be found by. A dirty checkout stands for none.
    pub(crate) fn commits(&self) -> impl Iterator<Item = &String> {
        self.app_context
            .revision
            .commit
            .iter()
            .chain(&self.observed.pull_request_head)
            .filter(|_| !self.observed.dirty)
    }

    /// What the code that reads a manifest relies on, and a foreign one might not keep.
    fn validate(&self) -> Result<(), &'static str> {
        let owners = self
            .originals
            .iter()
            .map(|original| original.case)
            .chain(self.privacy.withheld.iter().map(|withheld| withheld.case));
        let ranges = self
            .coverage
            .iter()
            .flat_map(|file| file.covered.iter().chain(&file.uncovered));
        if self.counts != self.cases.iter().collect() {
            Err("its counts are not those of its cases")
        } else if owners.flatten().any(|case| case >= self.cases.len()) {
            Err("an original belongs to a case that it lacks")
        } else if self
            .shard
            .is_some_and(|shard| shard.to_string().parse::<Shard>().is_err())
        {
            Err("its shard is out of range")
        } else if ranges
            .map(|(first, last)| u64::from(last.wrapping_sub(*first)))
            .sum::<u64>()
            > MAX_COVERED_LINES
        {
            Err("its coverage has too many lines")
        } else {
            Ok(())
        }
    }
}

fn describe(git: GitFacts, origin: Origin) -> (AppContext, Observed) {
    let repository = git.repository.unwrap_or_else(|| UNKNOWN.into());
    let app = repository.rsplit('/').next().unwrap_or(UNKNOWN).to_owned();
    (
        AppContext {
            app,
            repository,
            revision: Revision {
                commit: git.commit,
                tree: git.tree,
            },
            trust: Trust::CallerDeclared,
        },
        Observed {
            branch: git.branch,
            commit: git.observed_commit,
            dirty: git.dirty,
            origin,
            pull_request_head: git.pull_request_head,
            reused_from: None,
        },
    )
}

impl Publication {
    pub(crate) fn new(manifest: Manifest) -> Arc<Self> {
        Arc::new(Self {
            bytes: Object::in_memory(canonical::to_vec_presorted(&manifest)),
            manifest,
            by_blob_id: OnceLock::new(),
        })
    }

    /// Reads the bytes of a manifest.
    pub fn parse(bytes: Vec<u8>) -> Result<Arc<Self>> {
        let manifest: Manifest =
            crate::parse_versioned(&bytes, "a publication's manifest", |manifest: &Manifest| {
                manifest.format_version
            })?;
        manifest.validate().map_err(|reason| {
            Error::InvalidDocument(format!(
                "the publication `{}` is unsound: {reason}",
                manifest.id
            ))
        })?;
        Ok(Arc::new(Self {
            manifest,
            bytes: Object::in_memory(bytes),
            by_blob_id: OnceLock::new(),
        }))
    }

    /// What it says.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The bytes of its manifest.
    pub fn bytes(&self) -> &Object {
        &self.bytes
    }

    /// What a selection needs of it.
    pub fn descriptor(&self) -> Descriptor {
        let Manifest {
            id,
            check,
            shard,
            test_source: source,
            ..
        } = &self.manifest;
        let test_source = TestSource {
            command: source.command.clone(),
            digest: source.digest,
            reports: source.reports.iter().take(10).cloned().collect(),
        };
        Descriptor {
            id: *id,
            manifest_hash: self.bytes.digest(),
            check: CheckDescriptor {
                key: Shard::key(check, *shard),
                test_source,
            },
        }
    }

    /// The original with this blob id or path.
    pub fn original(&self, name: &str) -> Result<&Original> {
        let Manifest {
            originals,
            privacy,
            id,
            ..
        } = &self.manifest;
        let by_blob_id = self.by_blob_id.get_or_init(|| {
            (0..)
                .zip(originals)
                .map(|(position, original)| (original.blob_id.clone(), position))
                .collect()
        });
        let mut path = name.trim_start_matches("./").to_owned();
        exhibit_evidence::text::compose(&mut path);
        let found = by_blob_id
            .get(name)
            .map(|position| &originals[*position])
            .or_else(|| originals.iter().find(|original| original.path == path));
        found.ok_or_else(|| {
            match privacy
                .withheld
                .iter()
                .find(|withheld| withheld.blob_id == name || withheld.path == path)
            {
                Some(withheld) => Error::Withheld(withheld.path.clone()),
                None => Error::NotFound(format!("`{id}` has no original `{name}`")),
            }
        })
    }

    /// Its record of this `kind`, which follows from its manifest alone.
    pub(crate) fn draft(&self, kind: &str) -> Result<Draft> {
        let manifest = &self.manifest;
        Ok(Draft::new(
            RecordKey::new(kind, manifest.id),
            self.bytes.read_at(0, usize::MAX)?,
        )
        .holding(
            manifest
                .originals
                .iter()
                .map(|original| original.content_hash),
        )
        .labelled("commit", manifest.commits())
        .summarised(&crate::revision::Candidate::of(manifest)))
    }
}
