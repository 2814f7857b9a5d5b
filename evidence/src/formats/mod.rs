//! Report readers. Each takes text, and gives whatever cases it holds and a gap for whatever it lacks.

mod coverage;
mod ctrf;
mod failure;
mod format;
mod go;
mod json;
mod junit;
mod native;
mod playwright;
mod report;
mod sniff;
mod tap;
mod trx;
mod xml;

pub use format::Format;
pub use json::{decode_base64, unescape as unescape_json};
pub use native::NativeReport;
pub use report::{Attached, Content, Overclaim, Report, Reported, SourceLines};
pub use sniff::{HEAD_BYTES, is_html_report, sniff};
pub use xml::unescape as unescape_xml;

use crate::limits::{self, Limit};
use crate::{GapCode, text};

/// Reads a report that [`sniff`] recognised. `None` if, read whole, it is not a report after all.
pub fn read(format: Format, document: &str) -> Result<Option<Report>, Limit> {
    let mut report = Report::default();
    // Much other JSON starts as a report does, so only those readers may find that it is not one.
    let mut is_report = true;
    match format {
        Format::Native => is_report = native::read(document, &mut report)?,
        Format::Playwright => is_report = playwright::read(document, &mut report)?,
        Format::Ctrf => is_report = ctrf::read(document, &mut report)?,
        Format::Trx => trx::read(document, &mut report)?,
        Format::Go => go::read(document, &mut report)?,
        Format::Junit => junit::read(document, &mut report)?,
        Format::Tap => tap::read(document, &mut report)?,
        Format::Lcov => coverage::read_lcov(document, &mut report),
        Format::Cobertura => coverage::read_cobertura(document, &mut report)?,
        Format::Broken => read_broken(document, &mut report),
    }
    limits::CASES.check(report.cases.len())?;
    if is_report {
        Ok(Some(report))
    } else {
        Ok(None)
    }
}

fn read_broken(document: &str, report: &mut Report) {
    if text::is_blank(document) {
        report.gap(
            GapCode::TruncatedReport,
            "is empty, as if its runner was killed",
        );
    } else {
        report.gap(
            GapCode::BrokenReport,
            "is named or begins like a report, and cannot be read as one",
        );
    }
}
