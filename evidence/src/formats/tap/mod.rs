//! The Test Anything Protocol, up to version 14.

mod dialect;
mod point;

use std::iter::Peekable;
use std::str::Lines;

use super::failure;
use super::reader::{Reader, Start};
use super::report::{Report, Reported, Tally};
use crate::limits::{self, Limit};
use crate::{Case, CaseStatus, Failure, GapCode, Location, Runner, text};
use point::parse_point;

/// Subtests are indented by this many spaces.
const SUBTEST_INDENT: usize = 4;

/// The test points at one indentation. Subtests come before the point that sums them up.
#[derive(Default)]
struct Level {
    planned: Option<u64>,
    points: u64,
    cases: Vec<Case>,
}

impl Level {
    fn add_plan(&mut self, count: u64) {
        self.planned = Some(self.planned.unwrap_or(0).saturating_add(count));
    }

    /// Adds a test point, with its notes and the subtests that came before it.
    fn add_point(&mut self, mut point: Case, notes: &[&str], subtests: Vec<Case>) {
        self.points += 1;
        if point.name.is_empty() {
            point.name = format!("test {}", self.points);
        }
        if point.status == CaseStatus::Failed {
            point.failure = Some(describe(notes, &point));
        }

        // A point that only sums up its subtests is their suite, not one more case.
        let is_explained = point.status != CaseStatus::Failed
            || subtests
                .iter()
                .any(|subtest| subtest.status == CaseStatus::Failed);
        let is_suite = !subtests.is_empty() && is_explained;
        for mut subtest in subtests {
            subtest.suite.insert(0, point.name.clone());
            self.cases.push(subtest);
        }
        if !is_suite {
            self.cases.push(point);
        }
    }

    /// Notes it if the plan promised more points than came.
    fn weigh_plan(&self, report: &mut Report) {
        let claimed = Tally {
            tests: self.planned.unwrap_or(0),
            failures: 0,
        };
        let shown = Tally {
            tests: self.points,
            failures: 0,
        };
        report.weigh_claim(claimed, shown);
    }
}

/// The count in a plan line such as `1..12`.
fn plan(line: &str) -> Option<u64> {
    let without_comment = line.strip_prefix("1..")?.split('#').next()?;
    without_comment.trim().parse().ok()
}

pub(super) const READER: Reader = Reader {
    takes_banner: true,
    ..Reader::of_tests("tap", recognises, read)
};

fn recognises(start: &Start) -> bool {
    let is_named_tap = start.name.ends_with(".tap");
    if start.text.starts_with("1..") {
        return plan(start.first_line()).is_some() && (is_named_tap || start.has("ok"));
    }
    if start.text.starts_with("# Subtest") {
        return start.has("ok ");
    }
    // Much that is not TAP starts with `ok`, so something else must say that it is.
    if start.text.starts_with("ok ") {
        return is_named_tap || start.text.lines().any(is_surely_tap);
    }
    text::starts_with_any(start.text, &["TAP version ", "not ok "])
}

fn is_surely_tap(line: &str) -> bool {
    plan(line).is_some() || text::starts_with_any(line, &["not ok ", "ok 2 "])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    let document = text::strip_ansi(document);
    if dialect::is_mocha(&document) {
        report.runner = Some(Runner::Mocha);
    }
    let is_tape = dialect::is_tape(&document);
    let mut tape_test: Option<&str> = None;
    let mut levels = vec![Level::default()];
    let mut point_count = 0;
    let mut lines = document.lines().peekable();
    while let Some(indented) = lines.next() {
        let line = indented.trim_start_matches(' ');
        let indent = indented.len() - line.len();
        let depth = indent / SUBTEST_INDENT;
        if let Some(mut point) = parse_point(line) {
            let subtests = close_deeper(&mut levels, depth, report)?;
            point_count += 1;
            limits::CASES.check(point_count)?;
            let mut notes = take_block(&mut lines, indent);
            if is_tape {
                point.suite.extend(tape_test.map(str::to_owned));
            } else {
                take_comments(&mut lines, &mut notes);
            }
            if point.status == CaseStatus::Failed && report.is_by(Runner::Mocha) {
                take_indented(&mut lines, indent, &mut notes);
            }
            levels[depth].add_point(point, &notes, subtests);
        } else if let Some(count) = plan(line) {
            let orphans = close_deeper(&mut levels, depth, report)?;
            levels[depth].cases.extend(orphans);
            levels[depth].add_plan(count);
        } else if let Some(reason) = line.strip_prefix("Bail out!") {
            report.gap(
                GapCode::RunnerError,
                format!("says that the runner bailed out:{reason}"),
            );
        } else if is_tape && let Some(name) = dialect::tape_test_name(indented) {
            tape_test = Some(name);
        }
    }
    finish(levels, report)
}

fn finish(mut levels: Vec<Level>, report: &mut Report) -> Result<(), Limit> {
    let unfinished = close_deeper(&mut levels, 0, report)?;
    let top = levels.remove(0);
    if top.planned.is_none() || !unfinished.is_empty() {
        report.cut_short();
    }
    top.weigh_plan(report);
    if let Some(planned) = top.planned
        && top.points > planned
    {
        let planned = text::counted(planned, "test");
        report.gap(
            GapCode::BrokenReport,
            format!("plans {planned} and has {}", top.points),
        );
    }
    let mut cases = top.cases;
    cases.extend(unfinished);
    dialect::remove_timings(&mut cases);
    report.cases.extend(cases.into_iter().map(Reported::bare));
    Ok(())
}

/// Makes `depth` the deepest level, and returns the cases of those below it.
fn close_deeper(
    levels: &mut Vec<Level>,
    depth: usize,
    report: &mut Report,
) -> Result<Vec<Case>, Limit> {
    limits::DEPTH.check(depth)?;
    while levels.len() <= depth {
        levels.push(Level::default());
    }
    let mut cases = Vec::new();
    for level in levels.drain(depth + 1..) {
        level.weigh_plan(report);
        cases.extend(level.cases);
    }
    Ok(cases)
}

/// Takes the YAML block that follows a point.
fn take_block<'a>(lines: &mut Peekable<Lines<'a>>, point_indent: usize) -> Vec<&'a str> {
    let mut notes = Vec::new();
    if lines.next_if(|line| line.trim() == "---").is_some() {
        // The block is indented further than its point, which also ends one that was never closed.
        while let Some(line) = lines.next_if(|line| is_inside(line, point_indent)) {
            if line.trim() == "..." {
                break;
            }
            notes.push(line);
        }
    }
    notes
}

fn take_comments<'a>(lines: &mut Peekable<Lines<'a>>, notes: &mut Vec<&'a str>) {
    while let Some(comment) = lines.next_if(|line| is_comment(line)) {
        notes.push(comment.trim_start().trim_start_matches('#'));
    }
}

/// Takes the plain text that Mocha indents below a failure.
fn take_indented<'a>(
    lines: &mut Peekable<Lines<'a>>,
    point_indent: usize,
    notes: &mut Vec<&'a str>,
) {
    while let Some(line) = lines.next_if(|line| is_inside(line, point_indent)) {
        notes.push(line);
    }
}

/// Whether `line` continues a block that was opened at `indent`.
fn is_inside(line: &str, indent: usize) -> bool {
    text::is_blank(line) || text::indentation(line) > indent
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
        && !line.contains("# Subtest")
        && !line.starts_with("# tests ")
}

/// Reads the message and the place from a YAML block or comments, without needing them to be YAML.
fn describe(notes: &[&str], case: &Case) -> Box<Failure> {
    let location = field(notes, "location:").and_then(|place| parse_location(&place));
    match field(notes, "message:").or_else(|| field(notes, "error:")) {
        Some(message) => failure::describe(&message, "", location, case),
        None => failure::describe("", &notes.join("\n"), location, case),
    }
}

/// The value after `key`, on its line or in a block below it.
fn field(notes: &[&str], key: &str) -> Option<String> {
    let at = notes
        .iter()
        .position(|line| line.trim_start().starts_with(key))?;
    let value = notes[at].trim_start()[key.len()..].trim();
    if !value.starts_with(['|', '>']) {
        return Some(value.trim_matches(['\'', '"']).to_owned());
    }
    let indent = text::indentation(notes[at]);
    let below = notes[at + 1..].iter().copied();
    let block: Vec<&str> = below.take_while(|line| is_inside(line, indent)).collect();
    Some(block.join("\n"))
}

/// Reads `file:line:column`.
fn parse_location(place: &str) -> Option<Location> {
    let (file_and_line, _column) = place.rsplit_once(':')?;
    let (file, line) = file_and_line.rsplit_once(':')?;
    Some(Location {
        file: file.to_owned(),
        line: line.parse().ok(),
    })
}
