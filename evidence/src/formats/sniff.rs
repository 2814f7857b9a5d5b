//! Tells a report by how it starts.

use super::Format;
use crate::{content_type, text};

/// How much of a file is looked at.
pub const HEAD_BYTES: usize = 64 * 1024;
const MAX_BANNER_LINES: usize = 100;

/// The format of the file at `path` that starts with `head`, and how many lines come before the document.
pub fn sniff(path: &str, head: &[u8]) -> Option<(Format, usize)> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let extension = content_type::extension(&name);
    let head = text::with_line_feeds(text::decode(&head[..head.len().min(HEAD_BYTES)]));
    let has_report_extension = matches!(
        extension.as_str(),
        "xml" | "trx" | "json" | "jsonl" | "ndjson" | "tap"
    );
    if matches!(extension.as_str(), "" | "log" | "txt" | "out")
        && memchr::memmem::find(head.as_bytes(), b"\nTAP version 1").is_some()
    {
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
        // In a file of any other name, only a package manager's lines may come first. Otherwise a page
        // of documentation that quotes a report would count as one.
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let line = text::strip_ansi(line);
        let is_banner = line.trim().is_empty()
            || ["> ", "$ ", "# ", "npm ", "yarn ", "pnpm ", "go: ", "(node:"]
                .iter()
                .any(|start| line.starts_with(start));
        let is_document = document.starts_with(['<', '{'])
            || document
                .strip_prefix('[')
                .is_some_and(|list| list.trim_start().starts_with(['{', '"']));
        if next.is_empty()
            || is_document
            || extension == "md"
            || !(is_banner || has_report_extension)
        {
            break;
        }
        rest = next;
    }
    is_broken(
        path,
        &name,
        &extension,
        head.trim_matches(|c: char| c.is_whitespace() || c == '\0'),
    )
    .then_some((Format::Broken, 0))
}

/// Whether a page that starts with `head` is a runner's own report.
pub fn is_html_report(head: &[u8]) -> bool {
    let signs = [
        "<title>Playwright Test Report</title>",
        "playwrightReportBase64",
        "pytest-html",
        "<title>Vitest</title>",
    ];
    signs
        .iter()
        .any(|sign| memchr::memmem::find(head, sign.as_bytes()).is_some())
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
            None => (name.ends_with(".xml") && document.len() < HEAD_BYTES / 4)
                .then_some(Format::Broken),
        },
        b'{' if has("\"exhibit-report\"") || opens_with("\"cases\"") => Some(Format::Native),
        b'{' if opens_with("\"results\"") => Some(Format::Ctrf),
        b'{' if first_line().contains("\"Action\"")
            && (has("\"Package\"") || has("\"ImportPath\"")) =>
        {
            Some(Format::Go)
        }
        b'{' if has("\"config\"")
            && (has("\"rootDir\"") || has("\"suites\"") || has("\"configFile\"")) =>
        {
            Some(Format::Playwright)
        }
        b'{' if has("\"specs\"") && has("\"suites\"") => Some(Format::Playwright),
        b'{' if has("\"CTRF\"")
            || (has("\"results\"")
                && has("\"tests\"")
                && (has("\"tool\"") || has("\"summary\""))) =>
        {
            Some(Format::Ctrf)
        }
        b'T' | b'S'
            if document.starts_with("SF:")
                || (document.starts_with("TN:")
                    && (has("SF:") || document.lines().count() == 1)) =>
        {
            Some(Format::Lcov)
        }
        b'T' if document.starts_with("TAP version ") => Some(Format::Tap),
        b'1' if super::tap::plan(first_line()).is_some()
            && (has("ok") || name.ends_with(".tap")) =>
        {
            Some(Format::Tap)
        }
        b'#' if document.starts_with("# Subtest") && has("ok ") => Some(Format::Tap),
        b'n' if document.starts_with("not ok ") => Some(Format::Tap),
        // Much that is not TAP starts with `ok`, so something else must say that it is.
        b'o' if document.starts_with("ok ") => {
            let is_tap = |line: &str| {
                super::tap::plan(line).is_some()
                    || line.starts_with("not ok ")
                    || line.starts_with("ok 2 ")
            };
            (name.ends_with(".tap") || document.lines().any(is_tap)).then_some(Format::Tap)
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
fn is_broken(path: &str, name: &str, extension: &str, content: &str) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_named_as_one = || {
        let words = path
            .rsplit('/')
            .take(2)
            .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()))
            .map(str::to_ascii_lowercase);
        words.into_iter().any(|word| {
            ["go", "e2e", "ctrf", "playwright"].contains(&&*word)
                || word.starts_with("test")
                || word.contains("result")
                || word.contains("report")
        })
    };
    match extension {
        "trx" | "tap" | "lcov" => true,
        "xml" => {
            content.is_empty()
                || name.starts_with("test-") && !content.starts_with('<')
                || mentions(&["junit"])
        }
        "info" => mentions(&["lcov", "coverage"]),
        "json" | "jsonl" | "ndjson" if is_named_as_one() => {
            // Past this length, the start of any format that we read would have been recognised.
            content.len() < 4096
                && serde_json::from_str::<serde::de::IgnoredAny>(content)
                    .is_err_and(|error| error.is_eof())
        }
        _ => false,
    }
}
