//! Report readers. Each takes text, and gives whatever cases it holds and a gap for whatever it lacks.

mod coverage;
mod ctrf;
mod failure;
mod go;
mod json;
mod junit;
mod native;
mod playwright;
mod sniff;
mod tap;
mod trx;
mod xml;

pub use coverage::SourceLines;
pub use json::{decode_base64, unescape as unescape_json};
pub use native::NativeReport;
pub use sniff::{HEAD_BYTES, is_html_report, sniff};
pub use xml::unescape as unescape_xml;

use crate::limits::{self, Limit};
use crate::{Case, CaseStatus, Gap, GapCode, MaskMatch, ReportSource, Role, text};

/// The formats, richest first: where two report one case, the earlier is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Native,
    Playwright,
    Ctrf,
    Trx,
    Go,
    Junit,
    Tap,
    Lcov,
    Cobertura,
    /// Named or begun like a report, and nothing more.
    Broken,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "exhibit",
            Self::Playwright => "playwright",
            Self::Ctrf => "ctrf",
            Self::Trx => "trx",
            Self::Go => "go",
            Self::Junit => "junit",
            Self::Tap => "tap",
            Self::Lcov => "lcov",
            Self::Cobertura => "cobertura",
            Self::Broken => "unknown",
        }
    }

    pub fn role(self) -> Role {
        if matches!(self, Self::Lcov | Self::Cobertura) {
            Role::Coverage
        } else {
            Role::Report
        }
    }
}

/// What one report says.
#[derive(Debug, Default)]
pub struct Report {
    pub cases: Vec<Reported>,
    /// What belongs to no one case.
    pub attached: Vec<Attached>,
    pub coverage: Vec<SourceLines>,
    /// Each message continues a sentence that starts with the report's path.
    pub gaps: Vec<Gap>,
    pub overclaim: Option<Overclaim>,
    /// Whether Playwright wrote it, in whatever format.
    pub by_playwright: bool,
    /// The runner's own folders, as the machine that ran it named them.
    pub output_directories: Vec<String>,
    /// The project's directory on the machine that ran it.
    pub project_directory: Option<String>,
    pub hides_flaky: bool,
    pub hides_skipped: bool,
}

/// A header that claims more than its cases show.
#[derive(Debug)]
pub struct Overclaim {
    pub tests: u64,
    pub gap: Gap,
}

#[derive(Debug, Default)]
pub struct Reported {
    pub case: Case,
    pub attached: Vec<Attached>,
}

#[derive(Debug)]
pub struct Attached {
    pub name: String,
    pub content: Content,
    pub role: Role,
    pub content_type: Option<String>,
    pub attempt: Option<u32>,
    pub mask_matches: Option<Vec<MaskMatch>>,
}

#[derive(Debug)]
pub enum Content {
    Path(String),
    Body(Vec<u8>),
    /// The report names it and does not say, or says unreadably, what it is.
    Lost,
}

impl Attached {
    fn new(name: impl Into<String>, content: Content, role: Role) -> Self {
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
    fn log(name: &str, output: impl Into<Vec<u8>>) -> Option<Self> {
        let output = output.into();
        (!output.trim_ascii().is_empty()).then(|| Self::new(name, Content::Body(output), Role::Log))
    }

    /// Marks it as made by the attempt at `index`, of `count`. Only the last attempt is compared.
    fn of_attempt(mut self, index: usize, count: usize) -> Self {
        if index + 1 < count {
            self.attempt = Some(index as u32 + 1);
            if self.role == Role::Attachment {
                self.role = Role::Diagnostic;
            }
        }
        self
    }
}

impl Report {
    /// What a manifest says of this report, which lies at `path`.
    pub fn source(&self, format: Format, path: String) -> ReportSource {
        ReportSource {
            format: format.name().into(),
            path,
            shows_flaky: !self.hides_flaky,
            shows_skipped: !self.hides_skipped,
        }
    }

    fn gap(&mut self, code: GapCode, message: impl AsRef<str>) {
        self.gaps
            .push(Gap::of(code, text::strip_ansi(message.as_ref()).trim_end()));
    }

    fn cut_short(&mut self) {
        self.gap(
            crate::GapCode::TruncatedReport,
            "is cut short, so the cases after the cut are missing",
        );
    }

    /// Notes it if a header claims more `tests` or `failures` than were `found`, as the same pair.
    fn weigh_claim(&mut self, (tests, failures): (u64, u64), found: (u64, u64)) {
        let message = match found {
            (_, shown) if failures > shown => {
                format!(
                    "claims {} and shows {shown}",
                    text::counted(failures, "failure")
                )
            }
            (shown, _) if tests > shown => {
                format!("claims {} and shows {shown}", text::counted(tests, "test"))
            }
            _ => return,
        };
        let code = if failures > found.1 {
            GapCode::HiddenFailures
        } else {
            GapCode::MissingCases
        };
        // The first claim of a failure matters more than any claim of tests.
        if self
            .overclaim
            .as_ref()
            .is_none_or(|known| known.gap.code != "hidden_failures")
        {
            self.overclaim = Some(Overclaim {
                tests,
                gap: Gap::of(code, message),
            });
        }
    }

    /// How many cases it has, and how many of them failed.
    fn tally(&self) -> (u64, u64) {
        let failed = self
            .cases
            .iter()
            .filter(|reported| reported.case.status == CaseStatus::Failed)
            .count();
        (self.cases.len() as u64, failed as u64)
    }
}

/// Reads a report that [`sniff`] recognised. `None` if, read whole, it is not a report after all.
pub fn read(format: Format, document: &str) -> Result<Option<Report>, Limit> {
    let mut report = Report::default();
    let is_report = match format {
        Format::Native => native::read(document, &mut report)?,
        Format::Playwright => playwright::read(document, &mut report)?,
        Format::Ctrf => ctrf::read(document, &mut report)?,
        Format::Trx => trx::read(document, &mut report).map(|()| true)?,
        Format::Go => go::read(document, &mut report).map(|()| true)?,
        Format::Junit => junit::read(document, &mut report).map(|()| true)?,
        Format::Tap => tap::read(document, &mut report).map(|()| true)?,
        Format::Lcov | Format::Cobertura => {
            coverage::read(format, document, &mut report).map(|()| true)?
        }
        Format::Broken if document.trim().is_empty() => {
            report.gap(
                crate::GapCode::TruncatedReport,
                "is empty, as if its runner was killed",
            );
            true
        }
        Format::Broken => {
            report.gap(
                crate::GapCode::BrokenReport,
                "is named or begins like a report, and cannot be read as one",
            );
            true
        }
    };
    limits::CASES.check(report.cases.len())?;
    Ok(is_report.then_some(report))
}

/// Whole milliseconds, if `milliseconds` is a time at all.
fn duration_ms(milliseconds: f64) -> Option<u64> {
    (0.0..1e15)
        .contains(&milliseconds)
        .then(|| milliseconds.round() as u64)
}
