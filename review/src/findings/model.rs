//! `findings.json`. Fields are declared in the order that RFC 8785 sorts them.

use exhibit_capture::{CaseStatus, Counts, Failure, Kind, Original};
use exhibit_cas::{Digest, Id};
use exhibit_diff::{DataFormat, ImageDiff, JsonChange, Silencer};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::lints::LintFinding;
use super::metrics::MetricFinding;
use crate::past::FailingSince;
use crate::selection::{Quarantined, is_default};
use crate::sides::{Side, Sides};
use crate::source::SourceChanges;

/// What differs between the two sides, with what a reviewer needs first at the top of each list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Findings {
    /// Tests whose outcome changed, or that still fail.
    pub cases: Vec<CaseFinding>,
    /// Each side's tests, counted.
    pub counts: Sides<Counts>,
    /// Source files whose coverage changed.
    pub coverage: Vec<CoverageFinding>,
    /// Tests that take much longer, with the greatest increase first. They are advice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub durations: Vec<SlowerTest>,
    /// Files whose bytes differ, and whose compared content does not.
    pub equivalent: Vec<Equivalent>,
    /// What running each side's changed tests on the other side's code showed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expectations: Vec<Expectation>,
    /// Files and attachments that differ.
    pub files: Vec<FileFinding>,
    #[schemars(range(min = 1, max = 1))]
    pub(super) format_version: u64,
    /// What is missing or incomplete.
    pub gaps: Vec<ReviewGap>,
    /// Knowledge pages that differ.
    pub knowledge: Vec<PageFinding>,
    /// Whether the head has a linter's report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub linted: bool,
    /// Lints that are new, newly suppressed or fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lints: Vec<LintFinding>,
    /// What each mask did.
    pub masks: Vec<MaskUse>,
    /// The version of the method that made them.
    pub method_version: u64,
    /// Benchmarks and sizes that changed, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricFinding>,
    /// What a reviewer should know in order to weigh them.
    pub notes: Vec<Note>,
    /// How far the head's tests reach into the source that changed, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// Whether there are no gaps. It says nothing of passing.
    pub ready: bool,
    /// The selection that they are of.
    pub selection_hash: Digest,
    /// The files of the repository that differ, where Git had both sides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceChanges>,
    /// How many metrics both sides have that did not change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchanged_metrics: u64,
}

/// Evidence that one side lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewGap {
    /// Its check, unless it concerns the whole side.
    pub check: Option<String>,
    /// The stable name of this kind of gap.
    pub code: String,
    /// What is missing.
    pub message: String,
    /// Its side.
    pub side: Side,
}

/// A disclosure. Unlike a gap, it leaves a review ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Note {
    /// The stable name of this kind of note.
    pub code: String,
    /// What to know.
    pub message: String,
}

/// A test whose outcome changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CaseFinding {
    /// If it failed at the head, what it and its runner attached there: screenshots, videos, traces and logs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<CaseAttachment>,
    /// Its status at the base.
    pub base: Option<CaseStatus>,
    /// Why it failed at the base, if that is not why it fails now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_message: Option<String>,
    /// What changed.
    pub change: CaseChange,
    /// Its check.
    pub check: String,
    /// Why its failure does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excused: Option<Excuse>,
    /// Whether it is skipped at the head as one that is known to fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected_failure: bool,
    /// For a test that still fails, since when it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<FailingSince>,
    /// Why it fails at the head or, if it is flaky, why it last did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    /// Its file, if a test in another file has the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its name at the base, if that was another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The file that it was in, if it moved to another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_file: Option<String>,
    /// Its status at the head.
    pub head: Option<CaseStatus>,
    /// How it did in the base's last commits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<TestRecord>,
    /// Names it in every review.
    pub id: String,
    /// Whether it has flaked often enough in those commits, and for the reason that it fails for now.
    #[serde(default, skip_serializing_if = "is_default")]
    pub known_flake: bool,
    /// Whether it still fails, and may have been fixed between the base's runs and the true base. That is a new failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_be_new: bool,
    /// For a test that still fails, how many more of its subtests do. That is a new failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more_failed_subtests: usize,
    /// Its suites and title.
    pub name: String,
    /// Whether it failed among all the tests, and passed only when its file was run again by itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed_alone: bool,
    /// Its project.
    pub project: Option<String>,
    /// The quarantine that excuses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quarantine: Option<Quarantined>,
    /// Why it is skipped at the head.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For a test that still fails, whether it does so for another reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_changed: Option<bool>,
    /// How many earlier cases have the same project and name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: u32,
    /// The step that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// How it did in each side's runs of the same inputs, if either had several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tries: Option<Sides<Tries>>,
}

/// An original that belongs to a test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CaseAttachment {
    /// Which earlier attempt made it, counting from 1. Absent for the last attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// What its test or its runner calls it.
    pub name: String,
    /// Where its bytes are.
    pub original: BlobRef,
}

/// Why a failure does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Excuse {
    /// It is a known flake, and the base has `excuse_flaky`. It passes the gate `new-failures`.
    KnownFlaky,
    /// The base has it in quarantine. It passes every gate.
    Quarantined,
}

/// A test's runs on one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tries {
    /// Those in which it failed.
    pub failed: u32,
    /// All of them.
    pub runs: u32,
}

/// How a test did in the window of the base's history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestRecord {
    /// How many commits the window has.
    pub commits: u64,
    /// On how many inputs it both passed and failed.
    pub flakes: u64,
    /// How many runs had it.
    pub runs: u64,
}

/// A test that takes much longer than it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SlowerTest {
    /// How long it took at the base.
    pub base_ms: u64,
    /// Its check.
    pub check: String,
    /// How long it took at the head.
    pub head_ms: u64,
    /// Names it in every review.
    pub key: String,
    /// Its suites and title.
    pub name: String,
    /// Its project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

/// What became of a test.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum CaseChange {
    /// It fails, and did not.
    NewlyFailing,
    /// It fails on both sides.
    StillFailing,
    /// It passed only when retried.
    Flaky,
    /// The head lacks it, and may only not have run it.
    NotRun,
    /// It is skipped, and was not.
    NewlySkipped,
    /// The head lacks it.
    Removed,
    /// It passes, and failed.
    Fixed,
    /// It passes, and was skipped.
    Unskipped,
    /// The base lacks it.
    Added,
    /// It is in another file or group, with the same outcome.
    Moved,
}

/// What a cross-run showed of one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Expectation {
    /// What it showed.
    pub change: ExpectationChange,
    /// The test's check.
    pub check: String,
    /// The changed file that holds the test, if one does. For an unverified one it may be an edited helper.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Names it in every review.
    pub key: String,
    /// Why the test failed on the other side's code, or could not be run on it.
    pub message: String,
    /// The test's suites and title.
    pub name: String,
    /// The test's project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

/// What a cross-run can show of a test.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExpectationChange {
    /// The base's test passed there, and fails on the head's code. The head's version of it passes.
    Rewritten,
    /// The same, and the head removed or skipped it.
    Dropped,
    /// The base's test is in an edited file, and could not be run on the head's code.
    Unverified,
    /// A new or edited test passes at the head, and fails on the base's code.
    Proves,
    /// A new test passes on the base's code too.
    PassesBefore,
}

/// What coverage shows of the source files that changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reach {
    /// How many of their new or changed lines coverage counts.
    pub changed_lines: u64,
    /// How many of the files that the head still has are in its coverage.
    pub measured_files: u64,
    /// How many are not.
    pub unmeasured_files: u64,
    /// How many of the measured ones' changed lines run in no test.
    pub unrun_lines: u64,
}

/// One snapshot among those that a file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SnapshotChange {
    /// What changed.
    pub change: FileChange,
    /// What its runner calls it.
    pub name: String,
}

/// A file or attachment that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FileFinding {
    /// The base's original.
    pub base: Option<BlobRef>,
    /// The name of the test that attached it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// How that test ended at the head.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case_status: Option<CaseStatus>,
    /// What changed.
    pub change: FileChange,
    /// Its check.
    pub check: String,
    /// If it was read, the hash of what remains of both sides after masks, rules and noise. An approval is bound to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Digest>,
    /// The form of data that it was read as, unless that is JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<DataFormat>,
    /// The name that a moved file had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The head's original.
    pub head: Option<BlobRef>,
    /// How an image changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageDiff>,
    /// How a JSON document or other data changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<Vec<JsonChange>>,
    /// How many changes `json` leaves out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub json_omitted: u64,
    /// Names it on both sides and in every review.
    pub key: String,
    /// How it was compared.
    pub kind: Kind,
    /// A short hash for each change in an image, starting with its regions'. The same change elsewhere has the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<String>,
    /// How many differing pixels each of the selection's masks hid in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked_pixels: Vec<u64>,
    /// The attachment's name, or the file's path.
    pub name: String,
    /// Whether it differs only in what also differs between runs of the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub noise: bool,
    /// The other contents that each side's repeats have for it.
    #[serde(skip)]
    pub(super) other_versions: Sides<Vec<BlobRef>>,
    /// The pictures of a changed image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pictures: Option<Pictures>,
    /// Its test's project.
    pub project: Option<String>,
    /// Why one side lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Whether the rows that both sides have are in another order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reordered: bool,
    /// What would overlook its noise for good. Unless all of it is noise, its changes leave that out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub silencers: Vec<Silencer>,
    /// In a file of several snapshots, the first 100 that differ, with the changed ones first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<SnapshotChange>,
    /// How a text changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextChange>,
    /// Why an image was compared by hash alone. It is a gap too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncompared: Option<Uncompared>,
    /// What each side's runs of the same inputs had for it, if either had several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<Sides<Versions>>,
}

/// A file in one side's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Versions {
    /// How many contents they had for it, by their bytes.
    pub distinct: u32,
    /// How many runs had it.
    pub runs: u32,
}

/// What became of a file.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum FileChange {
    /// Its content differs.
    Changed,
    /// Only the head has it.
    Added,
    /// Only the base has it.
    Removed,
    /// The same bytes have a new name.
    Moved,
}

impl FileChange {
    /// What became of a file that has these originals, unless they are the same.
    pub(super) fn between(blobs: &Sides<Option<BlobRef>>) -> Option<Self> {
        match (&blobs.base, &blobs.head) {
            (None, None) => None,
            (None, Some(_)) => Some(Self::Added),
            (Some(_), None) => Some(Self::Removed),
            (Some(base), Some(head)) if base.content_hash == head.content_hash => None,
            (Some(_), Some(_)) => Some(Self::Changed),
        }
    }
}

/// Why one side lacks a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Reason {
    /// Its test is gone.
    TestRemoved,
    /// Its test was skipped.
    TestSkipped,
    /// Its test failed first, or did not run.
    NotReached,
    /// It was kept out of the run.
    Withheld,
}

/// Names an original.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BlobRef {
    /// Its id within its source.
    pub blob_id: String,
    /// Its length.
    pub bytes: u64,
    /// The hash of its bytes.
    pub content_hash: Digest,
    /// Its media type.
    pub content_type: String,
    /// The publication or knowledge revision that has it.
    pub source_id: Id,
}

impl BlobRef {
    pub(super) fn new(source_id: Id, original: &Original) -> Self {
        Self {
            blob_id: original.blob_id.clone(),
            bytes: original.bytes,
            content_hash: original.content_hash,
            content_type: original.content_type.clone(),
            source_id,
        }
    }
}

/// The PNG files that show how an image changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Pictures {
    /// The change, before and after.
    pub crop: Digest,
    /// The whole head, with what changed marked.
    pub diff: Digest,
}

/// How a text changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TextChange {
    /// How many lines were added.
    pub added: u64,
    /// Whether nothing changed but its encoding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub encoding_only: bool,
    /// Whether nothing changed but how its lines end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub line_endings_only: bool,
    /// An excerpt of its unified diff, with a `…` for each cut.
    pub preview: String,
    /// How many lines were removed.
    pub removed: u64,
}

/// Why an image has no pixels to compare.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Uncompared {
    /// The code of its gap.
    pub code: String,
    /// What is wrong with it.
    pub reason: String,
    /// Whose image it is.
    pub side: Side,
}

/// A file with other bytes and the same content: another encoding, or changes that masks and rules hide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Equivalent {
    /// The key that its finding would have.
    pub key: String,
    /// How many differing pixels each of the selection's masks hid in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked_pixels: Vec<u64>,
    /// The attachment's name, or the file's path.
    pub name: String,
}

/// What a mask did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MaskUse {
    /// How many differing pixels it hid.
    pub hidden_pixels: u64,
    /// How many images its pattern matched.
    pub images: u64,
    /// The mask, as `GLOB:X,Y,W,H`.
    pub mask: String,
}

/// A source file whose coverage changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CoverageFinding {
    /// Its totals at the base.
    pub base: Option<LineTotals>,
    /// Where its lines could not be followed, each side's branches, if those differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branches: Option<Sides<LineTotals>>,
    /// Its totals at the head.
    pub head: Option<LineTotals>,
    /// Names it in every review.
    pub key: String,
    /// The head's lines that ran at the base and no longer do.
    pub lost: Vec<u32>,
    /// The head's lines that still run, and take fewer of their branches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_branches: Vec<u32>,
    /// Whether its lines were followed from the base to the head. If not, only the totals say anything.
    pub mapped: bool,
    /// The head's lines that are new or changed, and do not run.
    pub new_uncovered: Vec<u32>,
    /// The file.
    pub path: String,
}

/// A file's lines or branches, counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineTotals {
    /// Those that ran.
    pub covered: u64,
    /// Those that could have.
    pub total: u64,
}

/// A knowledge page that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PageFinding {
    /// The base's page.
    pub base: Option<BlobRef>,
    /// What changed.
    pub change: FileChange,
    /// The head's page.
    pub head: Option<BlobRef>,
    /// Names it in every review.
    pub key: String,
    /// Its path.
    pub path: String,
    /// How its text changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextChange>,
}
