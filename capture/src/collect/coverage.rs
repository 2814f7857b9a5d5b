//! Merges coverage reports by file and line.

use std::collections::BTreeMap;

use exhibit_evidence::formats::{Format, SourceLines};

use super::inventory::NamedReport;
use super::source_names::{self, Mention, Roots};
use crate::FileCoverage;

/// What the reports so far say of one file.
#[derive(Default)]
struct Merged {
    /// For each line's number, whether it ran.
    lines: BTreeMap<u32, bool>,
    /// For each line that branches, whether each way was taken.
    branches: BTreeMap<u32, Vec<bool>>,
    /// Formats put a line's ways in orders of their own, so all come from the first that has any.
    format_of_branches: Option<Format>,
}

/// Merges what each of `reports` says of each source file.
pub(super) fn merge(reports: &[NamedReport], roots: Roots) -> Vec<FileCoverage> {
    let mut sources = Vec::new();
    for named in reports {
        for source in &named.report.coverage {
            let mention = Mention {
                report_name: &named.name,
                path: &source.path,
                directories: &source.directories,
            };
            sources.push((mention, named.format, source));
        }
    }
    let names = source_names::resolve(sources.iter().map(|(mention, ..)| *mention), roots);

    let mut merged: BTreeMap<&str, Merged> = BTreeMap::new();
    for (mention, format, source) in &sources {
        merged
            .entry(&names[mention])
            .or_default()
            .add(*format, source);
    }
    merged
        .into_iter()
        .map(|(name, file)| file.into_coverage(name))
        .collect()
}

impl Merged {
    fn add(&mut self, format: Format, source: &SourceLines) {
        for (line, has_run) in &source.lines {
            *self.lines.entry(*line).or_default() |= has_run;
        }
        if source.branches.is_empty() || *self.format_of_branches.get_or_insert(format) != format {
            return;
        }
        let mut next_ways = BTreeMap::<u32, usize>::new();
        for (line, is_taken) in &source.branches {
            let way = next_ways.entry(*line).or_default();
            let ways = self.branches.entry(*line).or_default();
            ways.resize(ways.len().max(*way + 1), false);
            ways[*way] |= is_taken;
            *way += 1;
        }
    }

    fn into_coverage(self, name: &str) -> FileCoverage {
        let mut covered: Vec<(u32, u32)> = Vec::new();
        let mut uncovered = Vec::new();
        for (line, has_run) in self.lines {
            let ranges = if has_run {
                &mut covered
            } else {
                &mut uncovered
            };
            match ranges.last_mut() {
                Some((_, last)) if *last + 1 == line => *last = line,
                _ => ranges.push((line, line)),
            }
        }
        let mut coverage = FileCoverage::new(name.to_owned(), covered, uncovered);
        for (line, ways) in self.branches {
            let marks = ways
                .iter()
                .map(|is_taken| if *is_taken { '1' } else { '0' });
            coverage.branches.push((line, marks.collect()));
        }
        coverage
    }
}
