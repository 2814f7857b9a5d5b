//! What a reader makes of a report, whatever its format.

use std::mem;
use std::ops::AddAssign;

use crate::{Case, CaseStatus, Gap, GapCode, Lint, MaskMatch, Metric, Role, Runner, text};

/// A duration beyond this, some 30,000 years, is no measurement.
const MAX_DURATION_MS: f64 = 1e15;

/// What one report says.
#[derive(Debug, Default)]
pub struct Report {
    pub cases: Vec<Reported>,
    /// What belongs to no one case.
    pub attached: Vec<Attached>,
    pub coverage: Vec<SourceLines>,
    /// One with no name is Criterion's, and is named by its folder.
    pub metrics: Vec<Metric>,
    /// What the report says of the machine that its metrics were measured on.
    pub machine: Option<String>,
    /// The linters that ran, whether or not they complained.
    pub linters: Vec<String>,
    pub lints: Vec<Lint>,
    /// What its linter exits with for these lints, if that is not 1.
    pub exit_code_of_lints: Option<i32>,
    /// Each message continues a sentence that starts with the report's path.
    pub gaps: Vec<Gap>,
    pub overclaim: Option<Overclaim>,
    pub runner: Option<Runner>,
    /// Tests that it lists and that never ran, by name. They are not among `cases`.
    pub(super) never_ran: Vec<String>,
    /// For `cargo test`, how many cases each test program gave.
    pub(super) program_sizes: Vec<usize>,
    /// Set if its format is known, and is not read.
    pub unread: Option<Unread>,
    /// The runner's own folders, as the machine that ran it named them.
    pub output_directories: Vec<String>,
    /// The project's directory on the machine that ran it.
    pub project_directory: Option<String>,
    pub hides_flaky: bool,
    pub hides_skipped: bool,
    pub hides_load_errors: bool,
    pub ends_on_failure: bool,
    /// Whether the file only starts as a report does, as much other JSON does.
    pub is_something_else: bool,
}

/// A report whose results are unknown.
#[derive(Debug)]
pub struct Unread {
    /// The names of its tests, by which another report may be seen to have them.
    pub names: Vec<String>,
    pub gap: Gap,
}

/// A header that claims more than its cases show.
#[derive(Debug)]
pub struct Overclaim {
    pub tests: u64,
    pub gap: Gap,
}

/// A count of tests and failures, as a header claims them or as cases show them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub tests: u64,
    pub failures: u64,
}

impl Tally {
    pub(super) fn of(cases: &[Reported]) -> Self {
        let failed = cases
            .iter()
            .filter(|reported| reported.case.status == CaseStatus::Failed);
        Self {
            tests: cases.len() as u64,
            failures: failed.count() as u64,
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.tests += other.tests;
        self.failures += other.failures;
    }
}

/// What one report says of one source file.
#[derive(Debug, Default)]
pub struct SourceLines {
    pub path: String,
    /// The directories that `path` may be relative to, on the machine that ran the tests.
    pub directories: Vec<String>,
    /// Each line, and whether it ran.
    pub lines: Vec<(u32, bool)>,
    /// Each way that a line can branch, and whether it was taken. Those of one line are in their order.
    pub branches: Vec<(u32, bool)>,
}

impl SourceLines {
    /// No line branches in so many ways, and a count does not bound the document's size by itself.
    const MAX_WAYS: u32 = 256;

    pub(super) fn at(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    /// Adds the branches of a line of which only the counts are known.
    pub(super) fn add_branches(&mut self, line: u32, taken: u32, total: u32) {
        for way in 0..total.min(Self::MAX_WAYS) {
            self.branches.push((line, way < taken));
        }
    }
}

/// A case, and what is attached to it.
#[derive(Debug, Default)]
pub struct Reported {
    pub case: Case,
    pub attached: Vec<Attached>,
}

impl Reported {
    pub(super) fn bare(case: Case) -> Self {
        Self {
            case,
            attached: Vec::new(),
        }
    }

    /// Takes `retry` as its latest attempt.
    pub(super) fn add_attempt(&mut self, retry: Self) {
        let index = self.case.attempt_count() - 1;
        let from_end = self.attached.iter_mut().rev();
        for item in from_end.take_while(|item| item.attempt.is_none()) {
            item.demote_to_attempt(index);
        }
        self.case.add_attempt(retry.case);
        self.attached.extend(retry.attached);
    }
}

/// A file or a log that a report names or holds.
#[derive(Debug)]
pub struct Attached {
    pub name: String,
    pub content: Content,
    pub role: Role,
    pub content_type: Option<String>,
    /// The attempt that made it, counting from 1, unless that was the last.
    pub attempt: Option<u32>,
    pub mask_matches: Option<Vec<MaskMatch>>,
}

#[derive(Debug)]
pub enum Content {
    Path(String),
    Body(Vec<u8>),
    /// A body that [`Report::take_bodies`] has taken, by its position among those.
    Taken(usize),
    /// The report names it and does not say, or says unreadably, what it is.
    Lost,
}

/// An attachment that lay inside its report.
pub struct Body {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Attached {
    pub(super) fn new(name: impl Into<String>, content: Content, role: Role) -> Self {
        Self {
            name: name.into(),
            content,
            role,
            content_type: None,
            attempt: None,
            mask_matches: None,
        }
    }

    /// Captured output, unless there is none.
    pub(super) fn log(name: &str, output: impl Into<Vec<u8>>) -> Option<Self> {
        let output = output.into();
        if output.trim_ascii().is_empty() {
            return None;
        }
        Some(Self::new(name, Content::Body(output), Role::Log))
    }

    /// Marks it as made by the attempt at `index`, of `count`.
    pub(super) fn of_attempt(self, index: usize, count: usize) -> Self {
        if index + 1 < count {
            self.of_earlier_attempt(index)
        } else {
            self
        }
    }

    pub(super) fn of_earlier_attempt(mut self, index: usize) -> Self {
        self.demote_to_attempt(index);
        self
    }

    /// Marks it as made by the attempt at `index`, which was not the last. Only the last is compared.
    pub fn demote_to_attempt(&mut self, index: usize) {
        self.attempt = Some(index as u32 + 1);
        if self.role == Role::Attachment {
            self.role = Role::Diagnostic;
        }
    }

    /// Whether it names a place on the network. That is never fetched, and is not missing either.
    pub(super) fn is_link(&self) -> bool {
        let Content::Path(path) = &self.content else {
            return false;
        };
        let Some((scheme, _)) = path.trim().split_once("://") else {
            return false;
        };
        let is_scheme = scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric());
        is_scheme && !scheme.eq_ignore_ascii_case("file")
    }
}

impl Report {
    pub fn is_by(&self, runner: Runner) -> bool {
        self.runner == Some(runner)
    }

    /// Takes out what it holds of its attachments, so that the memory of those can be freed.
    pub fn take_bodies(&mut self) -> Vec<Body> {
        let of_cases = self
            .cases
            .iter_mut()
            .flat_map(|reported| &mut reported.attached);
        let mut bodies = Vec::new();
        for item in of_cases.chain(&mut self.attached) {
            if let Content::Body(bytes) = &mut item.content {
                let bytes = mem::take(bytes);
                item.content = Content::Taken(bodies.len());
                let name = item.name.clone();
                bodies.push(Body { name, bytes });
            }
        }
        bodies
    }

    /// Notes a failure that belongs to no test. `place` is a file, a suite or nothing.
    pub(super) fn error_outside_tests(&mut self, place: &str, message: &str) {
        let mut gap = "has an error outside any test".to_owned();
        if !place.is_empty() {
            gap.push_str(&format!(", in `{place}`"));
        }
        if !text::is_blank(message) {
            gap.push_str(&format!(": {}", message.trim()));
        }
        self.gap(GapCode::RunnerError, gap);
    }

    /// Notes a result that the format does not have. Nothing can be said of such a test.
    pub(super) fn unknown_result(&mut self, case: &Case, result: &str) {
        let name = case.full_name();
        let message = format!("gives `{name}` the unknown result `{result}`");
        self.gap(GapCode::BrokenReport, message);
    }

    pub(super) fn gap(&mut self, code: GapCode, message: impl AsRef<str>) {
        let message = text::strip_ansi(message.as_ref());
        self.gaps.push(Gap::of(code, message.trim_end()));
    }

    /// JSON and XML are read alike for every format, and their faults are at first taken for a test report's.
    pub(super) fn settle_gaps_as(&mut self, role: Role) {
        let code = match role {
            Role::Coverage => GapCode::BrokenCoverage,
            Role::Metrics => GapCode::BrokenMetrics,
            Role::Lints => GapCode::LinterFailed,
            _ => return,
        };
        for gap in &mut self.gaps {
            if gap.known_code() == Some(GapCode::TruncatedReport) {
                "is cut short".clone_into(&mut gap.message);
            }
            gap.code = code.to_string();
        }
    }

    /// Adds a metric, unless its samples are no measurements, which is a gap.
    pub(super) fn add_metric(&mut self, metric: Metric) {
        if metric.samples.is_empty() || !metric.samples.iter().all(|sample| sample.is_finite()) {
            self.failed_benchmark(&metric.name, "it has no sound samples");
        } else {
            self.metrics.push(metric);
        }
    }

    pub(super) fn failed_benchmark(&mut self, name: &str, reason: &str) {
        self.gap(
            GapCode::BrokenMetrics,
            format!("has no result for `{name}`: {reason}"),
        );
    }
    pub(super) fn has_gap(&self, code: GapCode) -> bool {
        self.gaps.iter().any(|gap| gap.known_code() == Some(code))
    }

    pub(super) fn cut_short(&mut self) {
        self.gap(
            GapCode::TruncatedReport,
            "is cut short, so the cases after the cut are missing",
        );
    }

    /// Notes it if a header has `claimed` more tests or failures than the cases have `shown`.
    pub(super) fn weigh_claim(&mut self, claimed: Tally, shown: Tally) {
        // The first claim of a failure matters more than any claim of tests.
        if let Some(known) = &self.overclaim
            && known.gap.known_code() == Some(GapCode::HiddenFailures)
        {
            return;
        }
        let gap = if claimed.failures > shown.failures {
            let claim = text::counted(claimed.failures, "failure");
            Gap::of(
                GapCode::HiddenFailures,
                format!("claims {claim} and shows {}", shown.failures),
            )
        } else if claimed.tests > shown.tests {
            let claim = text::counted(claimed.tests, "test");
            Gap::of(
                GapCode::MissingCases,
                format!("claims {claim} and shows {}", shown.tests),
            )
        } else {
            return;
        };
        self.overclaim = Some(Overclaim {
            tests: claimed.tests,
            gap,
        });
    }

    /// How many cases it has, and how many of them failed.
    pub(super) fn tally(&self) -> Tally {
        Tally::of(&self.cases)
    }
}

/// Whole milliseconds, if `milliseconds` is a time at all.
pub(super) fn duration_ms(milliseconds: f64) -> Option<u64> {
    if !(0.0..MAX_DURATION_MS).contains(&milliseconds) {
        return None;
    }
    Some(milliseconds.round() as u64)
}

/// Whole milliseconds, if `seconds` is a time at all.
pub(super) fn seconds_to_ms(seconds: f64) -> Option<u64> {
    duration_ms(seconds * 1000.0)
}

/// Whole milliseconds, from seconds in any locale: the last of `.` and `,` is the decimal mark.
pub(super) fn parse_seconds(time: Option<&str>) -> Option<u64> {
    let time = time?.trim();
    if let Ok(seconds) = time.parse() {
        return seconds_to_ms(seconds);
    }
    let (whole, fraction) = time.rsplit_once(['.', ','])?;
    let whole = whole.replace(|c: char| c == '.' || c == ',' || c.is_whitespace(), "");
    seconds_to_ms(format!("{whole}.{fraction}").parse().ok()?)
}

/// A count in a header. One that is absent or odd claims nothing.
pub(super) fn parse_count(attribute: Option<String>) -> u64 {
    let count: u32 = attribute.unwrap_or_default().trim().parse().unwrap_or(0);
    count.into()
}
