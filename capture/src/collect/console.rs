//! Holds a run's reports against what its command printed.

use std::io::{self, BufRead, BufReader, Read, Seek};

use exhibit_evidence::GapCode;
use exhibit_evidence::formats::{Console, Format};

use super::inventory::NamedReport;
use super::{CollectedFiles, Log};
use crate::{Gap, Result, Role};

/// No runner's own line is longer. A longer one is taken in pieces.
const MAX_LINE_BYTES: u64 = 4096;

pub(super) fn consult(
    collected: &CollectedFiles,
    reports: &mut [NamedReport],
    gaps: &mut Vec<Gap>,
) -> Result<()> {
    excuse_empty_coverage(collected, reports);
    let is_needed = reports
        .iter()
        .any(|named| Console::is_needed_for(&named.report));
    if !collected.command_failed && !is_needed {
        return Ok(());
    }
    let mut console = Console::default();
    for log in &collected.logs {
        read_log(log, &mut console).map_err(exhibit_cas::Error::from)?;
    }
    for named in reports.iter_mut() {
        console.complete(&mut named.report);
    }
    if !reports
        .iter()
        .any(|named| named.format.role() == Role::Report || !named.report.lints.is_empty())
    {
        gaps.extend(console.reason_for_no_tests());
    }
    Ok(())
}

/// Jest writes an empty LCOV file where its tests load no source. A report of its tests shows that it was not killed.
fn excuse_empty_coverage(collected: &CollectedFiles, reports: &mut [NamedReport]) {
    if collected.logs.is_empty() || reports.iter().all(|named| named.report.cases.is_empty()) {
        return;
    }
    for named in reports {
        if named.name.ends_with("lcov.info") && named.format == Format::BROKEN {
            named
                .report
                .gaps
                .retain(|gap| gap.known_code() != Some(GapCode::TruncatedReport));
        }
    }
}

fn read_log(log: &Log, console: &mut Console) -> io::Result<()> {
    let mut reader = BufReader::new(&log.file);
    reader.rewind()?;
    let mut line = Vec::new();
    while reader
        .by_ref()
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)?
        > 0
    {
        console.read_line(&String::from_utf8_lossy(&line));
        line.clear();
    }
    Ok(())
}
