//! Tests and coverage, as manifests hold them.
//!
//! Fields are declared in the order that RFC 8785 sorts their JSON names, so that a large manifest is
//! canonical as it is written.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::names::{NameError, unknown_name};
use crate::{Runner, text};

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One test of a run. Its project, suite, name and repeat identify it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Case {
    /// Each attempt in order, if it was retried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// How long it took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// Whether it is marked as one that is known to fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected_failure: bool,
    /// Why it failed or, if it is flaky, why it last did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    /// The file that declares it, where its report names one apart from its suites.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its own title.
    pub name: String,
    /// Why it was skipped, or is expected to fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether it only stands in for tests that gave no result, as a file that did not load does.
    /// It is counted as its runner counts it, and makes a gap and no finding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub placeholder: bool,
    /// The browser, device or configuration that it ran under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// How many earlier cases of the run have the same project, suite and name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: u32,
    /// Whether it is the first of another file than the case before it, though their suites have one name.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "is_default")]
    pub starts_file: bool,
    /// How it ended.
    pub status: CaseStatus,
    /// The steps of its last attempt, each before those inside it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// The file, class or groups that it is in, outermost first.
    pub suite: Vec<String>,
}

impl Case {
    /// Its suites and title, as people read them.
    pub fn full_name(&self) -> String {
        let suites = self.suite.iter().map(String::as_str);
        let parts: Vec<&str> = suites.chain([self.name.as_str()]).collect();
        parts.join(" › ")
    }

    /// Its full name, with its project and repeat where it has them.
    pub fn label(&self) -> String {
        let mut label = self.full_name();
        if let Some(project) = &self.project {
            label = format!("[{project}] {label}");
        }
        if self.repeat > 0 {
            label = format!("{label} #{}", self.repeat + 1);
        }
        label
    }
}

/// How a case ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
pub enum CaseStatus {
    /// It passed at the first attempt, or failed as it was expected to.
    Passed,
    /// Its last attempt failed.
    Failed,
    /// It did not run.
    #[default]
    Skipped,
    /// It failed, then passed when retried.
    Flaky,
}

/// One try of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attempt {
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    /// How it ended.
    pub status: CaseStatus,
}

/// Why a case failed. The whole text stays in the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Failure {
    /// Whether the test or its surroundings failed.
    pub kind: FailureKind,
    /// Where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The start of the runner's message, without colour codes.
    pub message: String,
    /// What the runner printed in full. Only [`Format::read_with_traces`](crate::formats::Format::read_with_traces) gives it.
    #[doc(hidden)]
    #[serde(skip)]
    pub trace: Option<Box<str>>,
}

/// Whether a test or its surroundings failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The code under test, or the test.
    #[default]
    Test,
    /// Set-up, a browser, a device or a service.
    Environment,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Location {
    /// The file, relative to the project where that is known.
    pub file: String,
    /// The line, counting from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        Ok(())
    }
}

/// A step of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Step {
    /// How many steps it is inside.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    /// How it ended.
    pub status: StepStatus,
    /// What it did.
    pub title: String,
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepStatus {
    /// It did what it should.
    Passed,
    /// It did not.
    Failed,
    /// It was left out on purpose.
    Skipped,
    /// It was planned, and nothing was heard of it.
    NotReported,
}

/// Cases by status. The last four add up to `total`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Counts {
    pub failed: u64,
    pub flaky: u64,
    pub passed: u64,
    pub skipped: u64,
    pub total: u64,
}

impl<'a> FromIterator<&'a Case> for Counts {
    fn from_iter<I: IntoIterator<Item = &'a Case>>(cases: I) -> Self {
        let mut counts = Self::default();
        for case in cases {
            counts.total += 1;
            match case.status {
                CaseStatus::Passed => counts.passed += 1,
                CaseStatus::Failed => counts.failed += 1,
                CaseStatus::Skipped => counts.skipped += 1,
                CaseStatus::Flaky => counts.flaky += 1,
            }
        }
        counts
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = [
            (self.passed, "passed"),
            (self.failed, "failed"),
            (self.flaky, "flaky"),
            (self.skipped, "skipped"),
        ];
        let parts: Vec<_> = named
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| format!("{} {name}", text::grouped(*count)))
            .collect();
        if parts.is_empty() {
            f.write_str("no tests")
        } else {
            f.write_str(&parts.join(", "))
        }
    }
}

/// What an original is to its run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Role {
    /// What a test attached itself, in its last attempt.
    Attachment,
    /// Any other collected file.
    File,
    /// A test report.
    Report,
    /// A coverage report.
    Coverage,
    /// The output of the command or of a case.
    Log,
    /// What a runner adds by itself, and what earlier attempts attached.
    Diagnostic,
    /// A report of benchmarks, and what its tool keeps beside it.
    Metrics,
    /// A linter's report.
    Lints,
}

impl Role {
    /// Whether originals of this role are compared.
    pub fn makes_findings(self) -> bool {
        matches!(self, Self::Attachment | Self::File)
    }
}

/// How many elements a mask's selector matched around the taking of a screenshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct MaskMatch {
    /// Matches just after.
    pub after_capture: u32,
    /// Matches just before.
    pub before_capture: u32,
    /// Whether matching nothing is allowed.
    #[serde(default)]
    pub optional: bool,
    /// The selector.
    pub selector: String,
}

/// Which lines of a source file ran. Each range is its first and its last line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileCoverage {
    /// Each line that branches, with a `1` for each way that was taken and a `0` for each that was not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<(u32, String)>,
    /// Lines that ran.
    pub covered: Vec<(u32, u32)>,
    /// The source file.
    pub path: String,
    /// Lines that could have run and did not.
    pub uncovered: Vec<(u32, u32)>,
}

impl FileCoverage {
    #[doc(hidden)]
    pub fn new(path: String, covered: Vec<(u32, u32)>, uncovered: Vec<(u32, u32)>) -> Self {
        Self {
            branches: Vec::new(),
            covered,
            path,
            uncovered,
        }
    }
}

/// A report that cases came from, and what its format can show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReportSource {
    /// How many of the run's cases it gave. They follow those of the report before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<usize>,
    /// Whether it ends just as it would if its runner had stopped at a failure, and said nothing of that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ends_on_failure: bool,
    /// The format's name, such as `junit`.
    pub format: String,
    /// Whether a test file that did not load would be left out without a word.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hides_load_errors: bool,
    /// The report's path.
    pub path: String,
    /// The runner that wrote it, such as `pytest`, where that shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// Whether a test that passed on a retry would show as flaky.
    pub shows_flaky: bool,
    /// Whether a skipped test would be listed.
    pub shows_skipped: bool,
}

impl ReportSource {
    #[doc(hidden)]
    pub fn known_runner(&self) -> Option<Runner> {
        self.runner.as_deref()?.parse().ok()
    }
}
