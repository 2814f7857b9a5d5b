//! LCOV's tracefile.

use super::parse_line;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::limits::Limit;
use crate::{GapCode, Role};

pub(in crate::formats) const READER: Reader = Reader::of(Role::Coverage, "lcov", recognises, read);

fn recognises(start: &Start) -> bool {
    if start.text.starts_with("TN:") {
        return start.has("SF:") || start.text.lines().count() == 1;
    }
    start.text.starts_with("SF:")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let mut open: Option<SourceLines> = None;
    for (index, text) in document.lines().map(str::trim).enumerate() {
        if let Some(path) = text.strip_prefix("SF:") {
            report.coverage.extend(open.replace(SourceLines::at(path)));
        } else if text == "end_of_record" {
            report.coverage.extend(open.take());
        } else if let Some(file) = &mut open
            && add_record(text, file).is_none()
        {
            let message = format!("cannot be read past line {}", index + 1);
            report.gap(GapCode::BrokenCoverage, message);
            return Ok(());
        }
    }
    if open.is_some() {
        report.gap(
            GapCode::BrokenCoverage,
            "is cut short, so the files after the cut are missing",
        );
    }
    Ok(())
}

/// Reads `DA:line,hits`, which a checksum may follow, or `BRDA:line,block,branch,hits`. `None` if it is unsound.
fn add_record(text: &str, file: &mut SourceLines) -> Option<()> {
    if let Some(fields) = text.strip_prefix("DA:") {
        let mut fields = fields.split(',');
        file.lines.push(parse_line(fields.next()?, fields.next()?)?);
    } else if let Some(fields) = text.strip_prefix("BRDA:") {
        // The branch may be an expression with commas in it.
        let (number, _) = fields.split_once(',')?;
        let (_, hits) = fields.rsplit_once(',')?;
        let hits = if hits.trim() == "-" { "0" } else { hits };
        file.branches.extend(parse_line(number, hits));
    }
    Some(())
}
