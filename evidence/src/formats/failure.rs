//! Finds the message and the place in what a runner prints of a failure.

use std::sync::LazyLock;

use regex::Regex;

use crate::{Case, Failure, FailureKind, Location, text};

/// Only so much of a failure is searched, and kept until secrets are out and it is cut to length.
const SEARCHED_BYTES: usize = 16 * 1024;

/// `src/a.rs:13`, `A.cs:line 25` and `"a.py", line 7`.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"((?:[A-Za-z]:)?[^\s:()'"<>\[\]|]+\.[A-Za-z][A-Za-z0-9]{0,5})(?::|:line |", line )([0-9]{1,9})"#)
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

/// Makes a failure of a runner's short `summary` and long `detail`, either of which may be empty.
pub(super) fn describe(
    summary: &str,
    detail: &str,
    location: Option<Location>,
    case: &Case,
) -> Box<Failure> {
    let (summary, detail) = (
        text::clip(summary, SEARCHED_BYTES),
        text::clip(detail, SEARCHED_BYTES),
    );
    let (summary, detail) = (text::strip_ansi(&summary), text::strip_ansi(&detail));
    let headline = summary.trim().lines().next().unwrap_or_default();
    // Where the detail opens with the summary, it goes on to say what was expected and what was found.
    let repeats_at = detail
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
        .take(2)
        .find(|(_, line)| line.contains(headline));
    let message = match repeats_at {
        _ if matches!(
            headline.to_ascii_lowercase().as_str(),
            "" | "failed" | "failure" | "error"
        ) && !detail.trim().is_empty() =>
        {
            gist(detail.lines())
        }
        Some((index, _)) => gist(detail.lines().skip(index)),
        None => gist(summary.lines()),
    };
    let is_environment = ENVIRONMENT_SIGNS.iter().any(|sign| message.contains(sign));
    Box::new(Failure {
        kind: if is_environment {
            FailureKind::Environment
        } else {
            FailureKind::Test
        },
        location: location
            .or_else(|| place(&detail, case))
            .or_else(|| place(&summary, case)),
        message,
    })
}

/// The lines before the stack trace or call log, without their common indentation.
fn gist<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let is_trace = |line: &str| {
        [
            "at ",
            "❯ ",
            "Call log:",
            "note: run with `RUST_BACKTRACE",
            "stack backtrace:",
        ]
        .iter()
        .any(|start| line.trim_start().starts_with(start))
    };
    let mut lines = lines.skip_while(|line| line.trim().is_empty());
    let Some(first) = lines.next() else {
        return String::new();
    };
    let indent = &first[..first.len() - first.trim_start().len()];
    let kept = [first]
        .into_iter()
        .chain(lines.take_while(|line| !is_trace(line)));
    kept.map(|line| line.strip_prefix(indent).unwrap_or(line).trim_end())
        .collect::<Vec<_>>()
        .join("\n")
        .trim_end()
        .to_owned()
}

/// The first place in the case's own file or, failing that, the first outside a dependency.
fn place(text: &str, case: &Case) -> Option<Location> {
    let places = PLACE.captures_iter(text).take(50).filter(|place| {
        let file = &place[1];
        !file.starts_with("//")
            && !["node_modules", "site-packages", "/rustc/"]
                .iter()
                .any(|dependency| file.contains(dependency))
    });
    let is_own = |file: &str| {
        let stem = file
            .rsplit(['/', '\\'])
            .next()
            .and_then(|name| name.split('.').next())
            .unwrap_or_default();
        !stem.is_empty() && case.suite.iter().any(|suite| suite.contains(stem))
    };
    let best = places.min_by_key(|place| !is_own(&place[1]))?;
    Some(Location {
        file: best[1].to_owned(),
        line: best[2].parse().ok(),
    })
}
