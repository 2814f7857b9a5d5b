//! Tells a report by how it starts.

use super::Format;
use crate::{content_type, text};

/// How much of a file is looked at.
pub(crate) const HEAD_BYTES: usize = 64 * 1024;
const MAX_BANNER_LINES: usize = 100;

/// The format of the file at `path` that starts with `head`, and how many lines come before the document.
pub(crate) fn sniff(path: &str, head: &[u8]) -> Option<(Format, usize)> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let extension = content_type::extension(&name);
    let head = text::decode(&head[..head.len().min(HEAD_BYTES)]);
    let has_report_extension = matches!(extension.as_str(), "xml" | "trx" | "json" | "jsonl" | "ndjson" | "tap");
    let mut rest = &head[..];
    for banner_lines in 0..MAX_BANNER_LINES {
        let document = rest.trim_start_matches([' ', '\t', '\u{feff}']);
        if let Some(format) = by_content(document, &name) {
            return Some((format, banner_lines));
        }
        // In a file of any other name, only a package manager's lines may come first. Otherwise a page
        // of documentation that quotes a report would count as one.
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let line = text::strip_ansi(line);
        let is_banner = line.trim().is_empty()
            || ["> ", "$ ", "# ", "npm ", "yarn ", "pnpm ", "go: ", "(node:"]
                .iter()
                .any(|start| line.starts_with(start));
        let is_document = document.starts_with(['<', '{'])
            || document.strip_prefix('[').is_some_and(|list| list.trim_start().starts_with(['{', '"']));
        if next.is_empty() || is_document || extension == "md" || !(is_banner || has_report_extension) {
            break;
        }
        rest = next;
    }
    is_broken(&name, &extension, head.trim_matches(|c: char| c.is_whitespace() || c == '\0'))
        .then_some((Format::Broken, 0))
}

/// Whether a page that starts with `head` is a runner's own report.
pub(crate) fn is_html_report(head: &[u8]) -> bool {
    let signs =
        ["<title>Playwright Test Report</title>", "playwrightReportBase64", "pytest-html", "<title>Vitest</title>"];
    signs.iter().any(|sign| memchr::memmem::find(head, sign.as_bytes()).is_some())
}

fn by_content(document: &str, name: &str) -> Option<Format> {
    let has = |needle: &str| memchr::memmem::find(document.as_bytes(), needle.as_bytes()).is_some();
    // A writer that orders keys its own way may put the format's name after megabytes of cases.
    let opens_with = |key: &str| document[1..].trim_start().starts_with(key);
    let first_line = || document.lines().next().unwrap_or_default();
    match document.as_bytes().first()? {
        b'<' => match root_element(document) {
            Some("testsuites" | "testsuite") => Some(Format::Junit),
            Some("TestRun") => Some(Format::Trx),
            Some("coverage") if has("line-rate") || has("<packages") => Some(Format::Cobertura),
            Some(_) => None,
            None => (name.ends_with(".xml") && document.len() < HEAD_BYTES / 4).then_some(Format::Broken),
        },
        b'{' if has("\"exhibit-report\"") || opens_with("\"cases\"") => Some(Format::Native),
        b'{' if opens_with("\"results\"") => Some(Format::Ctrf),
        b'{' if first_line().contains("\"Action\"") && (has("\"Package\"") || has("\"ImportPath\"")) => {
            Some(Format::Go)
        }
        b'{' if has("\"config\"") && (has("\"rootDir\"") || has("\"suites\"") || has("\"configFile\"")) => {
            Some(Format::Playwright)
        }
        b'{' if has("\"specs\"") && has("\"suites\"") => Some(Format::Playwright),
        b'{' if has("\"CTRF\"")
            || (has("\"results\"") && has("\"tests\"") && (has("\"tool\"") || has("\"summary\""))) =>
        {
            Some(Format::Ctrf)
        }
        b'T' | b'S'
            if document.starts_with("SF:")
                || (document.starts_with("TN:") && (has("SF:") || document.lines().count() == 1)) =>
        {
            Some(Format::Lcov)
        }
        b'T' if document.starts_with("TAP version ") => Some(Format::Tap),
        b'1' if super::tap::plan(first_line()).is_some() && (has("ok") || name.ends_with(".tap")) => Some(Format::Tap),
        b'o' | b'n' if document.starts_with("ok ") || document.starts_with("not ok ") => {
            let is_first_point = matches!(first_line().trim_start_matches("not ").split_whitespace().nth(1), Some("1"));
            (is_first_point || name.ends_with(".tap")).then_some(Format::Tap)
        }
        _ => None,
    }
}

/// The name of the first element, if the text gets that far.
fn root_element(document: &str) -> Option<&str> {
    let mut rest = document;
    loop {
        rest = rest.split_once('<')?.1;
        if let Some(comment) = rest.strip_prefix("!--") {
            rest = comment.split_once("-->")?.1;
        } else if !rest.starts_with(['?', '!']) {
            let name = &rest[..rest.find(|c: char| c.is_whitespace() || c == '>' || c == '/')?];
            return name.rsplit(':').next();
        }
    }
}

/// Whether a file that matched no format is nonetheless a report, or what a killed runner left of one.
fn is_broken(name: &str, extension: &str, content: &str) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match extension {
        "trx" | "tap" | "lcov" => true,
        "xml" => content.is_empty() || name.starts_with("test-") && !content.starts_with('<') || mentions(&["junit"]),
        "info" => mentions(&["lcov", "coverage"]),
        "json" | "jsonl" | "ndjson" if mentions(&["result", "report", "ctrf", "test"]) => {
            // Past this length, the start of any format that we read would have been recognised.
            content.len() < 4096
                && serde_json::from_str::<serde::de::IgnoredAny>(content).is_err_and(|error| error.is_eof())
        }
        _ => false,
    }
}
