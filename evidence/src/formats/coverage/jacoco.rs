//! JaCoCo's XML.

use super::parse_count;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::formats::xml::{self, Element};
use crate::limits::Limit;
use crate::{GapCode, Role};

/// It names a file by its package. These are where Maven and Gradle keep packages.
const SOURCE_FOLDERS: [&str; 3] = ["src/main/java", "src/main/kotlin", "src/main/scala"];

pub(in crate::formats) const READER: Reader =
    Reader::of(Role::Coverage, "jacoco", recognises, read);

fn recognises(start: &Start) -> bool {
    start.xml_root == Some("report")
        && start.has_any(&[
            "//JACOCO//",
            "<sessioninfo ",
            "<sourcefile ",
            "sourcefilename=",
        ])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    xml::read(document, "", report, read_group)
}

fn read_group(group: &Element, report: &mut Report) {
    for inner in group.all("group") {
        read_group(inner, report);
    }
    for package in group.all("package") {
        let folder = package.attribute("name").unwrap_or_default();
        for source in package.all("sourcefile").filter(|source| source.closed) {
            match read_source(&folder, source) {
                Some(file) => report.coverage.push(file),
                None => report.gap(
                    GapCode::BrokenCoverage,
                    "has a file whose name or lines cannot be read",
                ),
            }
        }
    }
}

fn read_source(folder: &str, source: &Element) -> Option<SourceLines> {
    let path = format!("{folder}/{}", source.attribute("name")?);
    let mut file = SourceLines::at(path.trim_start_matches('/'));
    file.directories = SOURCE_FOLDERS.map(str::to_owned).into();
    for element in source.all("line") {
        let [number, instructions, missed, taken] = element.attributes(["nr", "ci", "mb", "cb"]);
        let line = number?.parse().ok()?;
        let taken = parse_count(taken)?;
        file.lines.push((line, parse_count(instructions)? > 0));
        file.add_branches(line, taken, taken.saturating_add(parse_count(missed)?));
    }
    Some(file)
}
