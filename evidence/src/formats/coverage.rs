//! Line coverage from LCOV and Cobertura.

use super::reader::{Reader, Start};
use super::report::{Report, SourceLines};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{GapCode, Role};

pub(super) const LCOV: Reader = Reader {
    name: "lcov",
    role: Role::Coverage,
    first_keys: &[],
    recognises: is_lcov,
    read: read_lcov,
    takes_banner: false,
};

pub(super) const COBERTURA: Reader = Reader {
    name: "cobertura",
    role: Role::Coverage,
    first_keys: &[],
    recognises: is_cobertura,
    read: read_cobertura,
    takes_banner: false,
};

fn is_lcov(start: &Start) -> bool {
    if start.text.starts_with("TN:") {
        return start.has("SF:") || start.text.lines().count() == 1;
    }
    start.text.starts_with("SF:")
}

fn is_cobertura(start: &Start) -> bool {
    start.xml_root == Some("coverage") && start.has_any(&["line-rate", "<packages"])
}

fn read_lcov(document: &str, report: &mut Report) -> Result<(), Limit> {
    let mut open: Option<SourceLines> = None;
    for (index, text) in document.lines().map(str::trim).enumerate() {
        if let Some(path) = text.strip_prefix("SF:") {
            let next = SourceLines {
                path: path.to_owned(),
                ..SourceLines::default()
            };
            if let Some(unended) = open.replace(next) {
                report.coverage.push(unended);
            }
        } else if text == "end_of_record" {
            if let Some(file) = open.take() {
                report.coverage.push(file);
            }
        } else if let Some(fields) = text.strip_prefix("DA:")
            && let Some(file) = &mut open
        {
            let Some(line) = lcov_line(fields) else {
                let message = format!("cannot be read past line {}", index + 1);
                report.gap(GapCode::BrokenCoverage, message);
                return Ok(());
            };
            file.lines.push(line);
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

/// Reads `number,hits`, which a checksum may follow.
fn lcov_line(fields: &str) -> Option<(u32, bool)> {
    let mut fields = fields.split(',');
    let number = fields.next()?;
    let hits = fields.next()?;
    parse_line(number, hits)
}

fn read_cobertura(document: &str, report: &mut Report) -> Result<(), Limit> {
    // No element stands for a case.
    xml::read(document, "", report, read_cobertura_root)
}

fn read_cobertura_root(root: &Element, report: &mut Report) {
    let directories: Vec<String> = root
        .items_of("sources")
        .map(|source| source.text.trim().to_owned())
        .collect();
    let classes = root
        .items_of("packages")
        .flat_map(|package| package.items_of("classes"));
    for class in classes.filter(|class| class.closed) {
        let path = class.attribute("filename");
        let lines: Option<Vec<_>> = class.items_of("lines").map(cobertura_line).collect();
        let (Some(path), Some(lines)) = (path, lines) else {
            report.gap(
                GapCode::BrokenCoverage,
                "has a class whose file or lines cannot be read",
            );
            continue;
        };
        report.coverage.push(SourceLines {
            path,
            directories: directories.clone(),
            lines,
        });
    }
}

fn cobertura_line(element: &Element) -> Option<(u32, bool)> {
    let [number, hits] = element.attributes(["number", "hits"]);
    parse_line(&number?, &hits?)
}

/// A line's number, and whether it ran.
fn parse_line(number: &str, hits: &str) -> Option<(u32, bool)> {
    let number = number.trim().parse().ok()?;
    // Counters overflow, and some tools write them as floats.
    let hits: f64 = hits.trim().parse().ok()?;
    Some((number, hits != 0.0))
}
