//! Tells a report by how it starts.

use memchr::memmem;

use super::format::Format;
use super::reader::Start;
use super::{broken, cargo};
use crate::{content_type, text};

/// How much of a file is looked at.
pub const HEAD_BYTES: usize = 64 * 1024;
const MAX_BANNER_LINES: usize = 100;

/// How the lines start that shells and package managers print before a runner's output.
const BANNER_STARTS: [&str; 8] = ["> ", "$ ", "#", "npm ", "yarn ", "pnpm ", "go: ", "(node:"];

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
    let mut head = text::with_line_feeds(text::decode(head));
    if memchr::memchr(b'\x1b', head.as_bytes()).is_some() {
        head = text::strip_ansi(&head).into_owned().into();
    }

    let is_log = matches!(extension.as_str(), "" | "log" | "txt" | "out");
    if is_log && let Some(at) = memmem::find(head.as_bytes(), b"\nTAP version 1") {
        let format = Format::of(&Start::new(&head[at + 1..], &name))?;
        return Some((format, 0));
    }

    if is_log && cargo::is_in_log(&head) {
        return Some((Format::named(cargo::READER.name)?, 0));
    }

    let mut rest = &head[..];
    for banner_lines in 0..MAX_BANNER_LINES {
        let document = rest.trim_start_matches([' ', '\t', '\u{feff}']);
        match Format::of(&Start::new(document, &name)) {
            Some(format) if format.reader().takes_banner => return Some((format, 0)),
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
    if broken::is_named_like_one(path, &name, &extension, content) {
        return Some((Format::BROKEN, 0));
    }
    None
}

/// Whether a page that starts with `head` is a runner's own report.
pub fn is_html_report(head: &[u8]) -> bool {
    HTML_REPORT_SIGNS
        .iter()
        .any(|sign| memmem::find(head, sign.as_bytes()).is_some())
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
        _ => text::is_blank(line) || text::starts_with_any(line, &BANNER_STARTS),
    }
}
