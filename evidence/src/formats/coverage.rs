//! Line coverage from LCOV and Cobertura.

use super::xml::{self, Element};
use super::{Format, Report};
use crate::limits::Limit;

/// What one report says of one source file.
#[derive(Debug, Default)]
pub struct SourceLines {
    pub path: String,
    /// The directories that `path` may be relative to, on the machine that ran the tests.
    pub directories: Vec<String>,
    /// Each line, and whether it ran.
    pub lines: Vec<(u32, bool)>,
}

pub(super) fn read(format: Format, document: &str, report: &mut Report) -> Result<(), Limit> {
    if format == Format::Cobertura {
        return xml::read(document, "", report, |roots, report| {
            roots.iter().for_each(|root| read_cobertura(root, report))
        });
    }
    read_lcov(document, report);
    Ok(())
}

fn line(number: &str, hits: &str) -> Option<(u32, bool)> {
    // Counters overflow, and some tools write them as floats.
    Some((
        number.trim().parse().ok()?,
        hits.trim().parse::<f64>().ok()? != 0.0,
    ))
}

fn read_lcov(document: &str, report: &mut Report) {
    let mut open: Option<SourceLines> = None;
    for (index, text) in document.lines().map(str::trim).enumerate() {
        if let Some(path) = text.strip_prefix("SF:") {
            report.coverage.extend(open.replace(SourceLines {
                path: path.to_owned(),
                ..SourceLines::default()
            }));
        } else if text == "end_of_record" {
            report.coverage.extend(open.take());
        } else if let (Some(fields), Some(file)) = (text.strip_prefix("DA:"), &mut open) {
            let mut fields = fields.split(',');
            match fields
                .next()
                .zip(fields.next())
                .and_then(|(number, hits)| line(number, hits))
            {
                Some(line) => file.lines.push(line),
                None => {
                    return report.gap(
                        crate::GapCode::BrokenCoverage,
                        format!("cannot be read past line {}", index + 1),
                    );
                }
            }
        }
    }
    if open.is_some() {
        report.gap(
            crate::GapCode::BrokenCoverage,
            "is cut short, so the files after the cut are missing",
        );
    }
}

fn read_cobertura(root: &Element, report: &mut Report) {
    let directories: Vec<String> = root
        .all("sources")
        .flat_map(|sources| &sources.children)
        .map(|source| source.text.trim().to_owned())
        .collect();
    let packages = root.all("packages").flat_map(|packages| &packages.children);
    for class in packages
        .flat_map(|package| package.all("classes"))
        .flat_map(|classes| &classes.children)
        .filter(|class| class.closed)
    {
        let lines =
            class
                .all("lines")
                .flat_map(|lines| &lines.children)
                .map(|element| match element.attributes(["number", "hits"]) {
                    [Some(number), Some(hits)] => line(&number, &hits),
                    _ => None,
                });
        match (class.attributes(["filename"]), lines.collect()) {
            ([Some(path)], Some(lines)) => report.coverage.push(SourceLines {
                path,
                directories: directories.clone(),
                lines,
            }),
            _ => report.gap(
                crate::GapCode::BrokenCoverage,
                "has a class whose file or lines cannot be read",
            ),
        }
    }
}
