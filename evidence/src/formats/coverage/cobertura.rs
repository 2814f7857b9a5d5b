//! Cobertura's XML.

use super::parse_line;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::formats::xml::{self, Element};
use crate::limits::Limit;
use crate::{GapCode, Role};

pub(in crate::formats) const READER: Reader =
    Reader::of(Role::Coverage, "cobertura", recognises, read);

fn recognises(start: &Start) -> bool {
    start.xml_root == Some("coverage") && start.has_any(&["line-rate", "<packages"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    // No element stands for a case.
    xml::read(document, "", report, read_root)
}

fn read_root(root: &Element, report: &mut Report) {
    let directories: Vec<String> = root
        .items_of("sources")
        .map(|source| source.text.trim().to_owned())
        .collect();
    let classes = root
        .items_of("packages")
        .flat_map(|package| package.items_of("classes"));
    for class in classes.filter(|class| class.closed) {
        let Some(mut file) = read_class(class) else {
            report.gap(
                GapCode::BrokenCoverage,
                "has a class whose file or lines cannot be read",
            );
            continue;
        };
        file.directories.clone_from(&directories);
        report.coverage.push(file);
    }
}

fn read_class(class: &Element) -> Option<SourceLines> {
    let mut file = SourceLines::at(class.attribute("filename")?);
    for element in class.items_of("lines") {
        let [number, hits, conditions] =
            element.attributes(["number", "hits", "condition-coverage"]);
        let (line, has_run) = parse_line(&number?, &hits?)?;
        file.lines.push((line, has_run));
        if let Some((taken, total)) = conditions.as_deref().and_then(parse_conditions) {
            file.add_branches(line, taken, total);
        }
    }
    Some(file)
}

/// Reads `50% (1/2)`.
fn parse_conditions(text: &str) -> Option<(u32, u32)> {
    let (_, counts) = text.split_once('(')?;
    let (taken, total) = counts.trim_end().strip_suffix(')')?.split_once('/')?;
    Some((taken.trim().parse().ok()?, total.trim().parse().ok()?))
}
