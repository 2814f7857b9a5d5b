//! The table of readers.

use super::reader::{Reader, Start};
use super::report::Report;
use super::{
    broken, cargo, coverage, ctrf, go, jest, junit, lints, metrics, mocha, native, nunit,
    playwright, rspec, tap, trx, unread, unrun, xunit,
};
use crate::limits::{self, Limit};
use crate::{ReportSource, Role};

/// The edition of the readers, which each run names. Raise it once in each release that recognises
/// more files or names cases differently, so that findings can tell that from a change.
pub const READERS_VERSION: u32 = 2;

/// The readers. The first that recognises a file reads it, and where two reports have one case, the
/// earlier format names it. A new format goes below the released ones, so that no case changes its name.
const READERS: &[Reader] = &[
    native::READER,
    playwright::READER,
    ctrf::READER,
    trx::READER,
    go::READER,
    junit::READER,
    tap::READER,
    nunit::READER,
    xunit::READER,
    jest::READER,
    mocha::READER,
    rspec::READER,
    cargo::READER,
    unread::READER,
    coverage::istanbul::READER,
    coverage::python::READER,
    coverage::lcov::READER,
    coverage::cobertura::READER,
    coverage::jacoco::READER,
    coverage::clover::READER,
    coverage::go::READER,
    metrics::go::READER,
    metrics::criterion::SAMPLES,
    metrics::criterion::MESSAGES,
    metrics::pytest::READER,
    metrics::hyperfine::READER,
    metrics::google::READER,
    metrics::jmh::READER,
    metrics::vitest::READER,
    lints::sarif::READER,
    lints::checkstyle::READER,
    lints::cargo::READER,
    broken::READER,
];

/// A format that is read. The one that is trusted more is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Format {
    position: usize,
}

impl Format {
    /// What is named or begun like a report, and is nothing more.
    pub const BROKEN: Self = Self {
        position: READERS.len() - 1,
    };

    pub(super) fn of(start: &Start) -> Option<Self> {
        let recognises = |reader: &Reader| (reader.recognises)(start);
        // A test may have any name, even another format's key, so the first key is asked first.
        let first_key = start.first_key().unwrap_or_default();
        let opens = |reader: &Reader| reader.first_keys.contains(&first_key) && recognises(reader);
        let position = READERS
            .iter()
            .position(opens)
            .or_else(|| READERS.iter().position(recognises))?;
        Some(Self { position })
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name() == name)
    }

    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..READERS.len()).map(|position| Self { position })
    }

    pub fn name(self) -> &'static str {
        self.reader().name
    }

    pub(super) fn reader(self) -> &'static Reader {
        &READERS[self.position]
    }

    pub fn role(self) -> Role {
        self.reader().role
    }

    /// Reads a report. `None` if, read whole, it is not a report after all.
    pub fn read(self, document: &str) -> Result<Option<Report>, Limit> {
        let mut report = Report::default();
        (self.reader().read)(document, &mut report)?;
        limits::CASES.check(report.cases.len())?;
        if report.is_something_else {
            return Ok(None);
        }
        report.settle_gaps_as(self.role());
        unrun::note(&mut report);
        for reported in &mut report.cases {
            reported.attached.retain(|item| !item.is_link());
        }
        Ok(Some(report))
    }

    /// As [`read`](Self::read), with each failure's whole trace.
    pub fn read_with_traces(self, document: &str) -> Result<Option<Report>, Limit> {
        super::failure::keeping_traces(|| self.read(document))
    }

    /// What a manifest says of `report`, which lies at `path` and gave the run so many `cases`.
    pub fn source(self, report: &Report, path: String, cases: usize) -> ReportSource {
        ReportSource {
            cases: Some(cases),
            ends_on_failure: report.ends_on_failure,
            format: self.name().into(),
            hides_load_errors: report.hides_load_errors,
            path,
            runner: report.runner.map(|runner| <&str>::from(runner).into()),
            shows_flaky: !report.hides_flaky,
            shows_skipped: !report.hides_skipped,
        }
    }
}
