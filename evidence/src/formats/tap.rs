//! The Test Anything Protocol, up to version 14.

use super::{Report, Reported, failure};
use crate::limits::{self, Limit};
use crate::{Case, CaseStatus, Location};

/// The test points at one indentation. Subtests come before the point that sums them up.
#[derive(Default)]
struct Level {
    planned: Option<u64>,
    points: u64,
    cases: Vec<Case>,
}

/// The count in a plan line such as `1..12`.
pub(super) fn plan(line: &str) -> Option<u64> {
    line.strip_prefix("1..")?
        .split('#')
        .next()?
        .trim()
        .parse()
        .ok()
}

pub(super) fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    let (mut levels, mut count) = (vec![Level::default()], 0);
    let mut lines = document.lines().peekable();
    while let Some(line) = lines.next() {
        let text = line.trim_start_matches(' ');
        let depth = (line.len() - text.len()) / 4;
        let point = parse_point(text);
        if let Some(reason) = text.strip_prefix("Bail out!") {
            report.gap(
                crate::GapCode::RunnerError,
                format!("says that the runner bailed out:{reason}"),
            );
        }
        if point.is_none() && plan(text).is_none() {
            continue;
        }
        limits::DEPTH.check(depth)?;
        let inner = close_deeper(&mut levels, depth, report);
        let level = &mut levels[depth];
        let Some(mut case) = point else {
            level.cases.extend(inner);
            level.planned = Some(
                level
                    .planned
                    .unwrap_or(0)
                    .saturating_add(plan(text).unwrap_or(0)),
            );
            continue;
        };
        level.points += 1;
        count += 1;
        limits::CASES.check(count)?;
        if case.name.is_empty() {
            case.name = format!("test {}", level.points);
        }

        let mut notes = Vec::new();
        if lines.next_if(|line| line.trim() == "---").is_some() {
            // The block is indented further than its point, which also ends one that was never closed.
            let inside = |next: &&str| {
                next.trim().is_empty()
                    || next.len() - next.trim_start().len() > line.len() - text.len()
            };
            notes.extend(
                std::iter::from_fn(|| lines.next_if(inside))
                    .take_while(|line| line.trim() != "..."),
            );
        }
        let is_comment =
            |line: &&str| line.trim_start().starts_with('#') && !line.contains("# Subtest");
        notes.extend(
            std::iter::from_fn(|| lines.next_if(is_comment))
                .map(|line| line.trim_start().trim_start_matches('#')),
        );
        if case.status == CaseStatus::Failed {
            case.failure = Some(describe(&notes, &case));
        }

        // A point that only sums up its subtests is their suite, not one more case.
        let is_explained = case.status != CaseStatus::Failed
            || inner.iter().any(|case| case.status == CaseStatus::Failed);
        let is_suite = !inner.is_empty() && is_explained;
        level.cases.extend(inner.into_iter().map(|mut inner| {
            inner.suite.insert(0, case.name.clone());
            inner
        }));
        level.cases.extend((!is_suite).then_some(case));
    }
    let unfinished = close_deeper(&mut levels, 0, report);
    let top = levels.remove(0);
    if top.planned.is_none() || !unfinished.is_empty() {
        report.cut_short();
    }
    report.weigh_claim((top.planned.unwrap_or(0), 0), (top.points, 0));
    if let Some(planned) = top.planned.filter(|planned| top.points > *planned) {
        report.gap(
            crate::GapCode::BrokenReport,
            format!(
                "plans {} and has {}",
                crate::text::counted(planned, "test"),
                top.points
            ),
        );
    }
    report.cases.extend(
        top.cases
            .into_iter()
            .chain(unfinished)
            .map(|case| Reported {
                case,
                attached: Vec::new(),
            }),
    );
    Ok(())
}

/// Makes `depth` the deepest level, and returns the cases of those below it.
fn close_deeper(levels: &mut Vec<Level>, depth: usize, report: &mut Report) -> Vec<Case> {
    levels.resize_with(levels.len().max(depth + 1), Level::default);
    let close = |level: Level| {
        report.weigh_claim((level.planned.unwrap_or(0), 0), (level.points, 0));
        level.cases
    };
    levels.drain(depth + 1..).flat_map(close).collect()
}

fn parse_point(text: &str) -> Option<Case> {
    let (status, rest) = match text.strip_prefix("not ok") {
        Some(rest) => (CaseStatus::Failed, rest),
        None => (CaseStatus::Passed, text.strip_prefix("ok")?),
    };
    if !rest.is_empty() && !rest.starts_with([' ', '\t']) {
        return None;
    }
    let rest = rest
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let mut case = Case {
        status,
        ..Case::default()
    };
    let mut title = rest;
    for (at, _) in rest
        .match_indices('#')
        .filter(|(at, _)| rest[..*at].ends_with(' ') || *at == 0)
    {
        let directive = rest[at + 1..].trim();
        let (word, reason) = directive.split_once(' ').unwrap_or((directive, ""));
        let word = word.to_ascii_lowercase();
        if word.starts_with("skip") || word.trim_end_matches(':') == "todo" {
            (case.status, case.note) = (
                CaseStatus::Skipped,
                Some(reason.to_owned()).filter(|reason| !reason.is_empty()),
            );
        } else if !word.starts_with("time=") {
            continue;
        }
        title = &rest[..at];
        break;
    }
    let title = title.trim();
    case.name = title
        .strip_prefix('-')
        .unwrap_or(title)
        .trim()
        .replace("\\#", "#")
        .replace("\\\\", "\\");
    Some(case)
}

/// Reads the message and the place from a YAML block or comments, without needing them to be YAML.
fn describe(notes: &[&str], case: &Case) -> Box<crate::Failure> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let field = |name: &str| {
        let at = notes
            .iter()
            .position(|line| line.trim_start().starts_with(name))?;
        let value = notes[at].trim_start()[name.len()..].trim();
        let block = notes[at + 1..]
            .iter()
            .take_while(|line| line.trim().is_empty() || indent(line) > indent(notes[at]));
        Some(if value.starts_with(['|', '>']) {
            block.copied().collect::<Vec<_>>().join("\n")
        } else {
            value.trim_matches(['\'', '"']).to_owned()
        })
    };
    let location = field("location:").and_then(|place| {
        let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
        Some(Location {
            file: file.to_owned(),
            line: line.parse().ok(),
        })
    });
    match field("message:").or_else(|| field("error:")) {
        Some(message) => failure::describe(&message, "", location, case),
        None => failure::describe("", &notes.join("\n"), location, case),
    }
}
