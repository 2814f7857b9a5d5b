//! Tells a report by how it starts.

use memchr::memmem;
use serde::de::IgnoredAny;

use super::format::Format;
use super::tap;
use crate::{content_type, text};

/// How much of a file is looked at.
pub const HEAD_BYTES: usize = 64 * 1024;
const MAX_BANNER_LINES: usize = 100;

/// XML that is shorter than this, and has no first element, was cut before it.
const MAX_CUT_XML_BYTES: usize = HEAD_BYTES / 4;

/// Past this length, the start of any JSON format that we read would have been recognised.
const MAX_CUT_JSON_BYTES: usize = 4096;

/// How the lines start that shells and package managers print before a runner's output.
const BANNER_STARTS: [&str; 8] = ["> ", "$ ", "# ", "npm ", "yarn ", "pnpm ", "go: ", "(node:"];

const HTML_REPORT_SIGNS: [&str; 4] = [
    "<title>Playwright Test Report</title>",
    "playwrightReportBase64",
    "pytest-html",
    "<title>Vitest</title>",
];

/// The format of the file at `path` that starts with `head`, and how many lines come before the document.
pub fn sniff(path: &str, head: &[u8]) -> Option<(Format, usize)> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let extension = content_type::extension(&name);
    let head = &head[..head.len().min(HEAD_BYTES)];
    let head = text::with_line_feeds(text::decode(head));

    let is_log = matches!(extension.as_str(), "" | "log" | "txt" | "out");
    if is_log && has(&head, "\nTAP version 1") {
        return Some((Format::Tap, 0));
    }

    let mut rest = &head[..];
    for banner_lines in 0..MAX_BANNER_LINES {
        let document = rest.trim_start_matches([' ', '\t', '\u{feff}']);
        match by_content(document, &name) {
            // These pass over what is not theirs, and a line before their first may tell of a failure.
            Some(format @ (Format::Go | Format::Tap)) => return Some((format, 0)),
            Some(format) => return Some((format, banner_lines)),
            None => {}
        }
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        if next.is_empty() || starts_xml_or_json(document) || !may_precede_report(line, &extension)
        {
            break;
        }
        rest = next;
    }

    let content = head.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    if is_broken(path, &name, &extension, content) {
        return Some((Format::Broken, 0));
    }
    None
}

/// Whether a page that starts with `head` is a runner's own report.
pub fn is_html_report(head: &[u8]) -> bool {
    HTML_REPORT_SIGNS
        .iter()
        .any(|sign| memmem::find(head, sign.as_bytes()).is_some())
}

fn has(document: &str, needle: &str) -> bool {
    memmem::find(document.as_bytes(), needle.as_bytes()).is_some()
}

fn first_line(document: &str) -> &str {
    document.lines().next().unwrap_or_default()
}

fn starts_xml_or_json(document: &str) -> bool {
    match document.strip_prefix('[') {
        // A line of a log may start with a bracket too.
        Some(list) => list.trim_start().starts_with(['{', '"']),
        None => document.starts_with(['<', '{']),
    }
}

fn may_precede_report(line: &str, extension: &str) -> bool {
    match extension {
        "xml" | "trx" | "json" | "jsonl" | "ndjson" | "tap" => true,
        "md" => false,
        // In a file of any other name, only a package manager's lines may come first. Otherwise a page
        // of documentation that quotes a report would count as one.
        _ => {
            let line = text::strip_ansi(line);
            text::is_blank(&line) || text::starts_with_any(&line, &BANNER_STARTS)
        }
    }
}

fn by_content(document: &str, name: &str) -> Option<Format> {
    if document.starts_with('<') {
        xml_format(document, name)
    } else if document.starts_with('{') {
        json_format(document)
    } else if is_lcov(document) {
        Some(Format::Lcov)
    } else if is_tap(document, name) {
        Some(Format::Tap)
    } else {
        None
    }
}

fn xml_format(document: &str, name: &str) -> Option<Format> {
    match root_element(document) {
        Some("testsuites" | "testsuite") => Some(Format::Junit),
        Some("TestRun") => Some(Format::Trx),
        Some("coverage") if has(document, "line-rate") || has(document, "<packages") => {
            Some(Format::Cobertura)
        }
        None if name.ends_with(".xml") && document.len() < MAX_CUT_XML_BYTES => {
            Some(Format::Broken)
        }
        _ => None,
    }
}

/// The name of the first element, if the text gets that far.
fn root_element(document: &str) -> Option<&str> {
    let mut rest = document;
    loop {
        (_, rest) = rest.split_once('<')?;
        if let Some(comment) = rest.strip_prefix("!--") {
            (_, rest) = comment.split_once("-->")?;
        } else if !rest.starts_with(['?', '!']) {
            let end = rest.find(|c: char| c.is_whitespace() || c == '>' || c == '/')?;
            return rest[..end].rsplit(':').next();
        }
    }
}

/// The format of a document that starts with `{`.
fn json_format(document: &str) -> Option<Format> {
    // A writer that orders keys its own way may put the format's name after megabytes of cases.
    let members = document[1..].trim_start();
    if has(document, "\"exhibit-report\"") || members.starts_with("\"cases\"") {
        Some(Format::Native)
    } else if members.starts_with("\"results\"") {
        Some(Format::Ctrf)
    } else if is_go(document) {
        Some(Format::Go)
    } else if is_playwright(document) {
        Some(Format::Playwright)
    } else if is_ctrf(document) {
        Some(Format::Ctrf)
    } else {
        None
    }
}

fn has_any(document: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| has(document, needle))
}

fn is_go(document: &str) -> bool {
    first_line(document).contains("\"Action\"")
        && has_any(document, &["\"Package\"", "\"ImportPath\""])
}

fn is_playwright(document: &str) -> bool {
    let has_config = has(document, "\"config\"")
        && has_any(document, &["\"rootDir\"", "\"suites\"", "\"configFile\""]);
    has_config || (has(document, "\"specs\"") && has(document, "\"suites\""))
}

fn is_ctrf(document: &str) -> bool {
    if has(document, "\"CTRF\"") {
        return true;
    }
    has(document, "\"results\"")
        && has(document, "\"tests\"")
        && has_any(document, &["\"tool\"", "\"summary\""])
}

fn is_lcov(document: &str) -> bool {
    if document.starts_with("TN:") {
        return has(document, "SF:") || document.lines().count() == 1;
    }
    document.starts_with("SF:")
}

fn is_tap(document: &str, name: &str) -> bool {
    let is_named_tap = name.ends_with(".tap");
    if document.starts_with("1..") {
        return tap::plan(first_line(document)).is_some() && (is_named_tap || has(document, "ok"));
    }
    if document.starts_with("# Subtest") {
        return has(document, "ok ");
    }
    // Much that is not TAP starts with `ok`, so something else must say that it is.
    if document.starts_with("ok ") {
        return is_named_tap || document.lines().any(is_surely_tap);
    }
    text::starts_with_any(document, &["TAP version ", "not ok "])
}

fn is_surely_tap(line: &str) -> bool {
    tap::plan(line).is_some() || text::starts_with_any(line, &["not ok ", "ok 2 "])
}

/// Whether a file that matched no format is nonetheless a report, or what a killed runner left of one.
fn is_broken(path: &str, name: &str, extension: &str, content: &str) -> bool {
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
