//! What `coverage json` of coverage.py writes.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Role;
use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::limits::Limit;

pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["meta"],
    ..Reader::of(Role::Coverage, "coverage-py", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    files: BTreeMap<String, File>,
}

/// A branch is the line that it leaves, and the one that it goes to. A negative line is a way out of a function.
#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    executed_branches: Vec<(u32, i64)>,
    missing_branches: Vec<(u32, i64)>,
}

fn recognises(start: &Start) -> bool {
    start.has_key("meta") && start.has_any_key(&["branch_coverage", "executed_lines"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let parsed: Document = json::read(document, report)?.unwrap_or_default();
    for (path, file) in parsed.files {
        let mut source = SourceLines::at(path);
        // An empty module is said to have run its line 0.
        let executed = file.executed_lines.iter().filter(|line| **line > 0);
        source.lines.extend(executed.map(|line| (*line, true)));
        source
            .lines
            .extend(file.missing_lines.iter().map(|line| (*line, false)));

        let mut ways = BTreeMap::new();
        ways.extend(file.missing_branches.iter().map(|way| (way, false)));
        ways.extend(file.executed_branches.iter().map(|way| (way, true)));
        source
            .branches
            .extend(ways.iter().map(|((line, _), is_taken)| (*line, *is_taken)));
        report.coverage.push(source);
    }
    Ok(())
}
