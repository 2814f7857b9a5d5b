//! Clover's XML, as Clover, PHPUnit and Istanbul write it.

use super::parse_count;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::formats::xml::{self, Element};
use crate::limits::Limit;
use crate::{GapCode, Role};

pub(in crate::formats) const READER: Reader =
    Reader::of(Role::Coverage, "clover", recognises, read);

fn recognises(start: &Start) -> bool {
    start.xml_root == Some("coverage") && start.has("<project")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    xml::read(document, "", report, read_files_in)
}

fn read_files_in(parent: &Element, report: &mut Report) {
    for element in &parent.children {
        match element.name() {
            "project" | "package" => read_files_in(element, report),
            "file" if element.closed => match read_file(element) {
                Some(file) => report.coverage.push(file),
                None => report.gap(
                    GapCode::BrokenCoverage,
                    "has a file whose name or lines cannot be read",
                ),
            },
            _ => {}
        }
    }
}

fn read_file(element: &Element) -> Option<SourceLines> {
    let [path, name] = element.attributes(["path", "name"]);
    let mut file = SourceLines::at(path.or(name)?);
    for line in element.all("line") {
        let [number, kind, hits, when_true, when_false] =
            line.attributes(["num", "type", "count", "truecount", "falsecount"]);
        let number = number?.parse().ok()?;
        if kind.as_deref() != Some("cond") {
            file.lines.push((number, parse_count(hits)? > 0));
            continue;
        }
        let when_true = parse_count(when_true)?;
        let when_false = parse_count(when_false)?;
        if hits.is_some() {
            // Istanbul counts there the branches that were taken, and those that were not.
            file.lines.push((number, parse_count(hits)? > 0));
            file.add_branches(number, when_true, when_true.saturating_add(when_false));
        } else {
            file.lines.push((number, when_true > 0 || when_false > 0));
            file.branches
                .extend([(number, when_true > 0), (number, when_false > 0)]);
        }
    }
    Some(file)
}
