//! What a publication says of its run. Fields are declared in the order that RFC 8785 sorts them.

use std::collections::BTreeMap;

use exhibit_capture::{
    Case, Collection, Counts, FileCoverage, Gap, GitFacts, Origin, Original, Privacy, ReportSource,
    Role, Run, RunSummary, Secrets, Shard, Status,
};
use exhibit_cas::{Digest, Document, Id, Timestamp, canonical};
use exhibit_evidence::{GapCode, Lint, Metric, Runner};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Crossing, rerun_address};
use crate::candidate::{Candidate, hashed};
use crate::versioned::parse_versioned;
use crate::{Error, Result};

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
    /// Its project. Without it, that is `appContext.repository`.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collection: Option<Collection>,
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
    /// The linters that ran, whether or not they complained.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub linters: Vec<String>,
    /// What they complained of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lints: Vec<Lint>,
    /// What it measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    /// What the recorder saw for itself.
    pub observed: Observed,
    /// The files and attachments.
    pub originals: Vec<Original>,
    /// Whether only some of the check's tests were chosen.
    pub partial: bool,
    /// What was kept out.
    pub privacy: Privacy,
    /// The version of the readers that read its reports. The first is not written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readers: Option<u32>,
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
    /// If it is no run, but the approved files of its check, their version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<u64>,
    /// The branch that was checked out.
    pub branch: Option<String>,
    /// The commit that was checked out.
    pub commit: Option<String>,
    /// If it ran in a temporary copy, the digest of how that was prepared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<Digest>,
    /// If it is a cross-run, what it mixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crossing: Option<Crossing>,
    /// If `exhibit.toml` declared it, the digest of what its check ran and collected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Digest>,
    /// Whether the checkout differed from it.
    pub dirty: bool,
    /// If it was planned, the digest of its declaration and its input files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Digest>,
    /// If it timed anything, a hash that tells its machine from others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// Where the run was made.
    pub origin: Origin,
    /// The system and processor that it was recorded on, such as `linux-x86_64`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// The head of the pull request, when the commit is the merge that CI made of it.
    pub pull_request_head: Option<String>,
    /// If it was made only to confirm another run, the digest of that run's inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<Digest>,
    /// The commit that the run was made at, when it stands for another with the same inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<String>,
    /// The versions of the well-known tools that the command used.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, String>,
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

impl Manifest {
    /// A run's default manifest, which depends on the run alone.
    pub(crate) fn of(run: Run) -> Self {
        let observed = Observed::of(&run.git, &run);
        let mut evidence = run.evidence;
        if run.status == Status::Interrupted && run.ended_at.is_none() {
            evidence.gaps.push(Gap::of(
                GapCode::Interrupted,
                "the run's recorder was killed, so nothing of it was kept",
            ));
        }
        let report_hashes: Vec<Digest> = evidence
            .originals
            .iter()
            .filter(|original| original.role == Role::Report)
            .map(|report| report.content_hash)
            .collect();
        Self {
            app_context: AppContext::of(&run.git),
            cases: evidence.cases,
            collection: run.collection,
            counts: evidence.counts,
            coverage: evidence.coverage,
            exit_code: run.exit_code,
            format_version: 1,
            gaps: evidence.gaps,
            id: run.id,
            kind: Kind::Publication,
            linters: evidence.linters,
            lints: evidence.lints,
            metrics: evidence.metrics,
            observed,
            originals: evidence.originals,
            partial: run.partial,
            privacy: evidence.privacy,
            readers: run.readers,
            shard: run.shard,
            started_at: run.started_at,
            status: run.status,
            test_source: TestSource {
                digest: canonical::digest(&(&run.command, report_hashes)),
                command: run.command,
                reports: evidence.reports,
            },
            title: Shard::key(&run.check, run.shard),
            check: run.check,
        }
    }

    /// The manifest of a run that stands for the checkout `now`, which has the same inputs.
    pub(crate) fn reused(run: Run, now: &GitFacts) -> Self {
        let is_same_commit = run.git.commit == now.commit;
        if is_same_commit && run.git.dirty == now.dirty {
            return Self::of(run);
        }
        let mut observed = Observed::of(now, &run);
        if !is_same_commit {
            observed.reused_from = run.git.commit.clone();
        }
        Self {
            id: Id::derived(&[&run.id.to_string(), &canonical::digest(now).hex()]),
            app_context: AppContext::of(now),
            observed,
            ..Self::of(run)
        }
    }

    /// The manifest of a cross-run of the check that has this `declaration`.
    pub(crate) fn crossed(run: Run, crossing: Crossing, declaration: Digest) -> Self {
        let mut manifest = Self::of(run);
        let purpose = canonical::digest(&(&crossing, declaration));
        manifest.id = Id::derived(&[&manifest.id.to_string(), &purpose.hex()]);
        manifest.observed.crossing = Some(crossing);
        manifest.observed.declaration = Some(declaration);
        manifest
    }

    /// What it says as a baseline's `version`, still without cases or files. That stands for no commit.
    pub(crate) fn as_baseline(&self, version: u64) -> Self {
        let mut baseline = self.clone();
        baseline.collection = self
            .project_name()
            .parse()
            .ok()
            .filter(|_| self.project_name() != UNKNOWN);
        baseline.app_context = AppContext::of(&GitFacts::default());
        baseline.cases.clear();
        baseline.originals.clear();
        baseline.gaps.clear();
        baseline.privacy.withheld.clear();
        baseline.exit_code = None;
        baseline.partial = false;
        baseline.shard = None;
        baseline.status = Status::Passed;
        baseline.title = format!("{}, baseline {version}", self.check);

        let observed = &mut baseline.observed;
        observed.baseline = Some(version);
        observed.dirty = false;
        (
            observed.branch,
            observed.commit,
            observed.pull_request_head,
            observed.reused_from,
        ) = Default::default();
        (
            observed.copy,
            observed.crossing,
            observed.fingerprint,
            observed.rerun_of,
        ) = Default::default();
        baseline
    }

    /// Whether it ran all of its check, and nothing is missing.
    pub(crate) fn is_whole(&self) -> bool {
        self.gaps.is_empty() && !self.partial && self.shard.is_none()
    }
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let manifest = parse_versioned(bytes, "a publication's manifest", |manifest: &Self| {
            manifest.format_version
        })?;
        if let Err(reason) = manifest.validate() {
            return Err(Error::InvalidDocument(format!(
                "the publication `{}` is unsound: {reason}",
                manifest.id
            )));
        }
        Ok(manifest)
    }

    /// Its RFC 8785 text.
    pub(crate) fn to_document(&self) -> Document {
        Document::of(self, !self.metrics.is_empty())
    }

    /// What a list shows of it.
    pub fn summary(&self) -> RunSummary {
        let mut summary = RunSummary::new(
            self.id,
            self.check.clone(),
            self.status,
            self.observed.origin,
            self.started_at,
        );
        summary.shard = self.shard;
        summary.counts = self.counts;
        summary.gap_count = self.gaps.len();
        summary.partial = self.partial;
        summary.commit = self.app_context.revision.commit.clone();
        summary.branch = self.observed.branch.clone();
        summary.dirty = self.observed.dirty;
        summary.rerun_of = self.observed.rerun_of;
        summary
    }

    /// What the choice among a commit's runs needs to know of it.
    pub(crate) fn candidate(&self) -> Candidate {
        let commit = self.app_context.revision.commit.as_deref();
        Candidate {
            id: self.id,
            check: hashed(&self.check),
            shard: self.shard,
            tested: hashed(commit.unwrap_or_default()),
            complete: self.gaps.is_empty() && !self.partial,
            started_ms: self.started_at.unix_ms(),
        }
    }

    /// The commits that it can be found by. A dirty checkout stands for none, and a cross-run or a rerun has an address.
    pub(crate) fn commits(&self) -> Vec<String> {
        if let Some(crossing) = &self.observed.crossing {
            return Vec::from_iter(crossing.address());
        }
        if self.observed.dirty {
            return Vec::new();
        }
        let declared = &self.app_context.revision.commit;
        if self.is_rerun() {
            return Vec::from_iter(declared.as_deref().map(rerun_address));
        }
        declared
            .iter()
            .chain(&self.observed.pull_request_head)
            .cloned()
            .collect()
    }

    /// The runner of its first report that has one.
    pub(crate) fn runner(&self) -> Option<Runner> {
        self.test_source
            .reports
            .iter()
            .find_map(ReportSource::known_runner)
    }

    /// Whether it ran `check` with the tests of one side on the code of the other.
    pub(crate) fn is_cross_run_of(&self, check: &str) -> bool {
        let crossing = self.observed.crossing.as_ref();
        crossing.is_some_and(|crossing| crossing.check == check)
    }

    /// In words, what it may hold that `redact_env` and `withhold` would have kept out.
    pub(crate) fn exposure(
        &self,
        secrets: &Secrets,
        redact_env: &[String],
        withhold: &[String],
    ) -> Result<Option<String>> {
        Ok(secrets.exposure(redact_env, withhold, &self.privacy, &self.originals)?)
    }

    /// Whether it may not have run the files that its temporary copy was given.
    pub(crate) fn is_of_doubtful_copy(&self) -> bool {
        self.has_gap(|code| {
            matches!(
                code,
                GapCode::IncompleteCopy | GapCode::BaseLoadedHead | GapCode::SharedServer
            )
        })
    }

    /// Whether tracked files changed while it ran, as when a runner updates snapshots.
    pub(crate) fn has_changed_inputs(&self) -> bool {
        self.has_gap(|code| code == GapCode::InputsChanged)
    }

    /// Whether a test or the command failed, or it ran out of time.
    pub(crate) fn has_failed(&self) -> bool {
        self.counts.failed > 0 || matches!(self.status, Status::Failed | Status::TimedOut)
    }

    /// Whether a linter complained of anything that is not suppressed.
    pub(crate) fn has_complaints(&self) -> bool {
        self.lints.iter().any(|lint| !lint.suppressed)
    }
    /// The name of its project, or `unknown`.
    pub(crate) fn project_name(&self) -> &str {
        match &self.collection {
            Some(collection) => collection.as_str(),
            None => &self.app_context.repository,
        }
    }

    /// What it has in common with the runs that are likeliest to have the same files.
    pub(crate) fn series(&self) -> String {
        format!(
            "{}\n{}",
            self.project_name(),
            Shard::key(&self.check, self.shard)
        )
    }

    pub(crate) fn readers_version(&self) -> u32 {
        self.readers.unwrap_or(1)
    }

    /// Whether it has a gap of a kind that `is_wanted`.
    pub(crate) fn has_gap(&self, is_wanted: impl Fn(GapCode) -> bool) -> bool {
        self.gaps.iter().filter_map(Gap::known_code).any(is_wanted)
    }

    /// What the code that reads a manifest relies on, and a foreign one might not keep.
    pub(crate) fn validate(&self) -> Result<(), &'static str> {
        if self.counts != self.cases.iter().collect() {
            return Err("its counts are not those of its cases");
        }

        let of_kept = self.originals.iter().filter_map(|original| original.case);
        let of_withheld = self.privacy.withheld.iter().filter_map(|item| item.case);
        let mut owners = of_kept.chain(of_withheld);
        if owners.any(|case| case >= self.cases.len()) {
            return Err("an original belongs to a case that it lacks");
        }

        if self.metrics.iter().any(|metric| metric.samples.is_empty()) {
            return Err("a metric has no samples");
        }
        // Only a shard's text form is checked for its range when it is read.
        if let Some(shard) = self.shard
            && shard.to_string().parse::<Shard>().is_err()
        {
            return Err("its shard is out of range");
        }

        // A range that ends before it starts wraps round, and counts as a huge one.
        let lines: u64 = self
            .coverage
            .iter()
            .flat_map(|file| file.covered.iter().chain(&file.uncovered))
            .map(|(first, last)| u64::from(last.wrapping_sub(*first)))
            .sum();
        if lines > MAX_COVERED_LINES {
            return Err("its coverage has too many lines");
        }
        Ok(())
    }
}

impl AppContext {
    fn of(git: &GitFacts) -> Self {
        let repository = git.repository.as_deref().unwrap_or(UNKNOWN);
        let app = repository.rsplit('/').next().unwrap_or(UNKNOWN);
        Self {
            app: app.into(),
            repository: repository.into(),
            revision: Revision {
                commit: git.commit.clone(),
                tree: git.tree.clone(),
            },
            trust: Trust::CallerDeclared,
        }
    }
}

impl Observed {
    fn of(git: &GitFacts, run: &Run) -> Self {
        Self {
            baseline: None,
            branch: git.branch.clone(),
            commit: git.observed_commit.clone(),
            copy: run.copy,
            crossing: None,
            declaration: run.declaration,
            dirty: git.dirty,
            // The first release kept it out of manifests, and a run's manifest never changes.
            fingerprint: run.platform.as_ref().and(run.fingerprint),
            machine: run.evidence.machine.clone(),
            origin: run.origin,
            platform: run.platform.clone(),
            pull_request_head: git.pull_request_head.clone(),
            rerun_of: run.rerun_of,
            reused_from: None,
            tools: run.tools.clone(),
        }
    }
}
