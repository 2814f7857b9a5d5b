//! The table of readers.

use super::reader::{Reader, Start};
use super::report::Report;
use super::{broken, coverage, ctrf, go, junit, native, playwright, tap, trx};
use crate::limits::{self, Limit};
use crate::{ReportSource, Role};

/// The edition of the readers, which each run names. Raise it once in each release that recognises
/// more files or names cases differently, so that findings can tell that from a change.
pub const READERS_VERSION: u32 = 2;

/// The readers, richest first. The first that recognises a file reads it, and where two reports have
/// one case, the earlier format is believed.
const READERS: &[Reader] = &[
    native::READER,
    playwright::READER,
    ctrf::READER,
    trx::READER,
    go::READER,
    junit::READER,
    tap::READER,
    coverage::LCOV,
    coverage::COBERTURA,
    broken::READER,
];

/// A format that is read. The richer of two is the lesser.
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
        let position = READERS
            .iter()
            .position(|reader| (reader.recognises)(start))?;
        Some(Self { position })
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
            Ok(None)
        } else {
            Ok(Some(report))
        }
    }

    /// What a manifest says of `report`, which lies at `path`.
    pub fn source(self, report: &Report, path: String) -> ReportSource {
        ReportSource {
            format: self.reader().name.into(),
            path,
            shows_flaky: !report.hides_flaky,
            shows_skipped: !report.hides_skipped,
        }
    }
}
