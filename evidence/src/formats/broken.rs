//! What a killed runner leaves of a report.

use serde::de::IgnoredAny;

use super::reader::{Reader, Start};
use super::report::Report;
use crate::limits::Limit;
use crate::{GapCode, text};

/// XML that is shorter than this, and has no first element, was cut before it.
const MAX_CUT_XML_BYTES: usize = 16 * 1024;

/// Past this length, the start of any JSON format that we read would have been recognised.
const MAX_CUT_JSON_BYTES: usize = 4096;

pub(super) const READER: Reader = Reader::of_tests("unknown", is_cut_xml, read);

fn is_cut_xml(start: &Start) -> bool {
    start.text.starts_with('<')
        && start.xml_root.is_none()
        && start.name.ends_with(".xml")
        && start.text.len() < MAX_CUT_XML_BYTES
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    if text::is_blank(document) {
        report.gap(
            GapCode::TruncatedReport,
            "is empty, as if its runner was killed",
        );
    } else {
        report.gap(
            GapCode::BrokenReport,
            "is named or begins like a report, and cannot be read as one",
        );
    }
    Ok(())
}

/// Whether a file that matched no format is nonetheless a report, or what a killed runner left of one.
pub(super) fn is_named_like_one(path: &str, name: &str, extension: &str, content: &str) -> bool {
    match extension {
        "trx" | "tap" | "lcov" => true,
        "xml" => {
            content.is_empty()
                || (name.starts_with("test-") && !content.starts_with('<'))
                || name.contains("junit")
        }
        "info" => text::contains_any(name, &["lcov", "coverage"]),
        "json" | "jsonl" | "ndjson" => is_named_as_report(path) && is_cut_json(content),
        _ => false,
    }
}

/// Whether a word in the name of the file, or of its folder, speaks of tests.
fn is_named_as_report(path: &str) -> bool {
    let file_and_folder = path.rsplit('/').take(2);
    let mut words = file_and_folder
        .flat_map(|name| name.split(|c: char| !c.is_ascii_alphanumeric()))
        .map(str::to_ascii_lowercase);
    words.any(|word| {
        matches!(word.as_str(), "go" | "e2e" | "ctrf" | "playwright")
            || word.starts_with("test")
            || text::contains_any(&word, &["result", "report"])
    })
}

fn is_cut_json(content: &str) -> bool {
    content.len() < MAX_CUT_JSON_BYTES
        && serde_json::from_str::<IgnoredAny>(content).is_err_and(|error| error.is_eof())
}
