//! The line of one test point.

use crate::{Case, CaseStatus, text};

/// Reads a line such as `ok 3 - title # SKIP reason`.
pub(super) fn parse_point(line: &str) -> Option<Case> {
    let (status, rest) = match line.strip_prefix("not ok") {
        Some(rest) => (CaseStatus::Failed, rest),
        None => (CaseStatus::Passed, line.strip_prefix("ok")?),
    };
    if !rest.is_empty() && !rest.starts_with([' ', '\t']) {
        return None;
    }
    let after_number = rest
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let (title, directive) = split_directive(after_number);

    let mut case = Case {
        name: unescape_title(title),
        status,
        ..Case::default()
    };
    if let Some(Directive::Skip { reason } | Directive::Todo { reason }) = directive {
        case.expected_failure =
            status == CaseStatus::Failed && matches!(directive, Some(Directive::Todo { .. }));
        case.status = CaseStatus::Skipped;
        case.note = text::non_blank(reason.trim_start_matches('-'));
    }
    Some(case)
}

/// What may follow a point's title, after a `#`.
#[derive(Clone, Copy)]
enum Directive<'a> {
    Skip { reason: &'a str },
    Todo { reason: &'a str },
    Time,
}

/// Splits a title from its directive. A `#` that starts no directive is part of the title.
fn split_directive(description: &str) -> (&str, Option<Directive<'_>>) {
    for (at, _) in description.match_indices('#') {
        let title = &description[..at];
        if (title.is_empty() || title.ends_with(' '))
            && let Some(directive) = parse_directive(description[at + 1..].trim())
        {
            return (title, Some(directive));
        }
    }
    (description, None)
}

fn parse_directive(comment: &str) -> Option<Directive<'_>> {
    let (word, reason) = comment.split_once(' ').unwrap_or((comment, ""));
    let word = word.to_ascii_lowercase();
    if word.starts_with("skip") {
        Some(Directive::Skip { reason })
    } else if word.trim_end_matches(':') == "todo" {
        Some(Directive::Todo { reason })
    } else if word.starts_with("time=") || is_bats_timing(&word, reason) {
        Some(Directive::Time)
    } else {
        None
    }
}

/// bats writes `# in 6 ms` and `# timeout after 2s`.
fn is_bats_timing(word: &str, rest: &str) -> bool {
    let time = match word {
        "in" => Some(rest),
        "timeout" => rest.strip_prefix("after "),
        _ => None,
    };
    let Some(time) = time else {
        return false;
    };
    let unit = time.trim_start_matches(|c: char| c.is_ascii_digit());
    unit.len() < time.len() && text::starts_with_any(unit.trim_start(), &["ms", "s"])
}

fn unescape_title(title: &str) -> String {
    let title = title.trim();
    let title = title.strip_prefix('-').unwrap_or(title).trim();
    title.replace("\\#", "#").replace("\\\\", "\\")
}
