//! The findings about tests.

use exhibit_capture::{CaseStatus, Failure};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::files::BlobRef;
use crate::past::FailingSince;
use crate::selection::{Quarantined, is_default};
use crate::sides::Sides;

/// A test whose outcome changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CaseFinding {
    /// If it failed at the head, what it and its runner attached there: screenshots, videos, traces and logs.
    #[doc(hidden)]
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
    pub failing_since: Option<Box<FailingSince>>,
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
    pub history: Option<Box<TestRecord>>,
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
    pub quarantine: Option<Box<Quarantined>>,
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
