//! Finds the message and the place in what a runner prints of a failure.

use std::cell::Cell;
use std::sync::LazyLock;

use regex::Regex;

use crate::{Attempt, Case, Failure, FailureKind, Location, text};

/// Only so much of a failure is searched, and kept until secrets are out and it is cut to length.
const SEARCHED_BYTES: usize = 16 * 1024;

/// `src/a.rs:13`, `A.cs:line 25`, `a.bats, line 6` and `"a.py", line 7`.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"((?:[A-Za-z]:)?[^\s:()'"<>\[\]|]+\.[A-Za-z][A-Za-z0-9]{0,5})(?::|:line |"?, line )([0-9]{1,9})"#)
        .expect("the pattern is valid")
});

/// What runners say when the test never got its chance.
const ENVIRONMENT_SIGNS: [&str; 8] = [
    "failed on setup",
    "browserType.launch",
    "Executable doesn't exist",
    "ECONNREFUSED",
    "ERR_CONNECTION_REFUSED",
    "worker process exited unexpectedly",
    "No space left on device",
    "from config.webServer",
];

/// How the lines of a stack trace or a call log start.
const TRACE_STARTS: [&str; 6] = [
    "at ",
    "goroutine ",
    "❯ ",
    "Call log:",
    "note: run with `RUST_BACKTRACE",
    "stack backtrace:",
];

/// Parts of the paths of libraries, runtimes and generated test programs.
const FOREIGN_PATHS: [&str; 16] = [
    "node_modules",
    "site-packages",
    "dist-packages",
    "/lib/python",
    "\\Lib\\",
    "/rustc/",
    "/.cargo/",
    "/rustlib/",
    "/src/runtime/",
    "/src/testing/",
    "/src/time/",
    "/src/reflect/",
    "/pkg/mod/",
    "_testmain.go",
    "/gems/",
    "/vendor/",
];

/// Only so many of the places in a failure are weighed.
const MAX_PLACES: usize = 50;

thread_local! {
    /// A run keeps no traces, which would double the memory that its reports take.
    static KEEPS_TRACES: Cell<bool> = const { Cell::new(false) };
}

/// Has the failures that `read` makes keep their traces.
pub(super) fn keeping_traces<T>(read: impl FnOnce() -> T) -> T {
    KEEPS_TRACES.set(true);
    let result = read();
    KEEPS_TRACES.set(false);
    result
}

fn kept_trace(trace: &str) -> Option<Box<str>> {
    (KEEPS_TRACES.get() && !text::is_blank(trace)).then(|| trace.trim().into())
}

/// Makes a failure of a runner's short `summary` and long `detail`, either of which may be empty.
pub(super) fn describe(
    summary: &str,
    detail: &str,
    location: Option<Location>,
    case: &Case,
) -> Box<Failure> {
    let summary = text::clip(summary, SEARCHED_BYTES);
    let summary = text::strip_ansi(&summary);
    let detail = text::clip(detail, SEARCHED_BYTES);
    let detail = text::strip_ansi(&detail);

    let message = choose_message(&summary, &detail);
    let kind = if text::contains_any(&message, &ENVIRONMENT_SIGNS) {
        FailureKind::Environment
    } else {
        FailureKind::Test
    };
    let location = location
        .or_else(|| find_place(&detail, case))
        .or_else(|| find_place(&summary, case));
    Box::new(Failure {
        kind,
        location,
        message,
        trace: kept_trace(&detail).or_else(|| kept_trace(&summary)),
    })
}

fn choose_message(summary: &str, detail: &str) -> String {
    let headline = summary.trim().lines().next().unwrap_or_default();
    let says_nothing = matches!(
        headline.to_ascii_lowercase().as_str(),
        "" | "failed" | "failure" | "error"
    );
    if says_nothing && !text::is_blank(detail) {
        return gist(detail.lines());
    }
    // Where the detail opens with the summary, it goes on to say what was expected and what was found.
    let opening_lines = detail
        .lines()
        .enumerate()
        .filter(|(_, line)| !text::is_blank(line))
        .take(2);
    for (index, line) in opening_lines {
        if line.contains(headline) {
            return gist(detail.lines().skip(index));
        }
    }
    let summary = gist(summary.lines());
    let body = gist(detail.lines());
    if summary.contains(&body) || text::starts_with_any(&body, &TRACE_STARTS) {
        return summary;
    }
    format!("{summary}\n\n{body}")
}

/// Makes a failure whose message is chosen already, and whose place is somewhere in `trace`.
pub(super) fn with_trace(message: &str, trace: &str, case: &Case) -> Box<Failure> {
    let mut failure = describe(message, "", None, case);
    let trace = text::clip(trace, SEARCHED_BYTES);
    let trace = text::strip_ansi(&trace);
    failure.trace = kept_trace(&trace);
    if let Some(place) = find_place(&trace, case) {
        failure.location = Some(place);
    }
    failure
}

/// The lines before the stack trace or call log, without their common indentation.
fn gist<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut lines = lines.skip_while(|line| text::is_blank(line));
    let Some(first) = lines.next() else {
        return String::new();
    };
    let indent = &first[..text::indentation(first)];
    let mut kept = vec![first.trim()];
    for line in lines {
        if text::starts_with_any(line.trim_start(), &TRACE_STARTS) {
            break;
        }
        kept.push(line.strip_prefix(indent).unwrap_or(line).trim_end());
    }
    kept.join("\n").trim_end().to_owned()
}

/// The first place in the case's own file or, failing that, the first outside a dependency.
fn find_place(output: &str, case: &Case) -> Option<Location> {
    let mut best = None;
    for place in PLACE.captures_iter(output).take(MAX_PLACES) {
        let (_, [file, line]) = place.extract();
        // The pattern leaves a URL's scheme behind, or takes its last letter for a drive.
        let after_scheme = file.split_once(':').map_or(file, |(_, rest)| rest);
        let file = match after_scheme.strip_prefix("//") {
            Some(path) if path.starts_with('/') => path,
            Some(_) => continue,
            None => file,
        };
        if text::contains_any(file, &FOREIGN_PATHS) {
            continue;
        }
        let is_own = is_own_file(file, case);
        if is_own || best.is_none() {
            best = Some(Location {
                file: file.to_owned(),
                line: line.parse().ok(),
            });
        }
        if is_own {
            break;
        }
    }
    best
}

fn is_own_file(path: &str, case: &Case) -> bool {
    let stem = text::file_name(path).split('.').next().unwrap_or_default();
    let mut names = case.suite.iter().chain(&case.file);
    let is_named = names.any(|name| {
        name.split(['.', '/', '\\', ':', '$', '+'])
            .any(|part| part == stem)
    });
    (!stem.is_empty() && is_named) || path.ends_with("_test.go")
}

/// The failure of the last attempt that had one.
pub(super) fn last_of(attempts: &[Attempt]) -> Option<Box<Failure>> {
    attempts
        .iter()
        .rev()
        .find_map(|attempt| attempt.failure.clone())
}
