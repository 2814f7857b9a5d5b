//! Checkstyle's XML, which many linters write.

use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::formats::xml::{self, Element};
use crate::limits::Limit;
use crate::{Lint, Role};

/// The format does not name its producer.
const TOOL: &str = "checkstyle";

pub(in crate::formats) const READER: Reader = Reader::of(Role::Lints, TOOL, recognises, read);

fn recognises(start: &Start) -> bool {
    start.xml_root == Some("checkstyle")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    xml::read(document, "error", report, read_root)
}

fn read_root(root: &Element, report: &mut Report) {
    report.linters.push(TOOL.into());
    let mut error_count = 0;
    for file in root.all("file") {
        let path = file.attribute("name").unwrap_or_default();
        for error in file.all("error") {
            let [line, message, source, severity] =
                error.attributes(["line", "message", "source", "severity"]);
            error_count += i32::from(severity.as_deref() == Some("error"));
            report.lints.push(Lint {
                line: line
                    .and_then(|line| line.parse().ok())
                    .filter(|line| *line > 0),
                message: message.unwrap_or_default(),
                path: path.clone(),
                rule: source.unwrap_or_default(),
                suppressed: severity.as_deref() == Some("ignore"),
                tool: TOOL.into(),
                ..Lint::default()
            });
        }
    }
    for parent in root.all("file").chain([root]) {
        for exception in parent.all("exception") {
            report.linter_failed(
                TOOL,
                exception.text.trim().lines().next().unwrap_or_default(),
            );
        }
    }
    // Checkstyle itself exits with the number of its errors.
    report.exit_code_of_lints = Some(error_count % 256);
}
