//! Istanbul's `coverage-final.json`, which Jest, Vitest, nyc and c8 write.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Role;
use crate::formats::json::{self, Number};
use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::limits::Limit;

pub(in crate::formats) const READER: Reader =
    Reader::of(Role::Coverage, "istanbul", recognises, read);

/// Statements and branches are numbered, and their places and counts are listed apart.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    statement_map: BTreeMap<u32, Span>,
    #[serde(rename = "s")]
    statement_hits: BTreeMap<u32, Number>,
    branch_map: BTreeMap<u32, Branch>,
    #[serde(rename = "b")]
    branch_hits: BTreeMap<u32, Vec<Number>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Span {
    start: Position,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Position {
    line: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Branch {
    loc: Span,
    line: Option<u32>,
}

/// Its keys are the paths of source files. A source map or a test report may hold the same data further in.
fn recognises(start: &Start) -> bool {
    start.has_key("statementMap") && start.first_key().is_some_and(|key| key.contains('.'))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let files: BTreeMap<String, File> = json::read(document, report)?.unwrap_or_default();
    for (path, file) in files {
        let mut source = SourceLines::at(path);
        for (id, hits) in &file.statement_hits {
            if let Some(line) = file.statement_map.get(id).and_then(|span| span.start.line) {
                source.lines.push((line, hits.count() > 0));
            }
        }
        for (id, ways) in &file.branch_hits {
            if let Some(line) = file
                .branch_map
                .get(id)
                .and_then(|branch| branch.loc.start.line.or(branch.line))
            {
                source
                    .branches
                    .extend(ways.iter().map(|hits| (line, hits.count() > 0)));
            }
        }
        report.coverage.push(source);
    }
    Ok(())
}
