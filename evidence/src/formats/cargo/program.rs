//! The output of one test program, from `running 3 tests` to `test result:`.

use std::collections::HashMap;

use crate::formats::failure;
use crate::formats::report::{Attached, Report, Reported, Tally};
use crate::{Case, CaseStatus, GapCode, text};

/// What follows a name to say how the test is run.
const MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];

pub(super) struct Program<'a> {
    name: Option<String>,
    planned: u64,
    tests: Vec<Test<'a>>,
    positions: HashMap<&'a str, usize>,
    section: Section,
    /// Its last line's counts, once that has come.
    claimed: Option<Tally>,
}

#[derive(Default)]
struct Test<'a> {
    name: &'a str,
    status: Option<CaseStatus>,
    reason: Option<&'a str>,
    output: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Results,
    /// What the test at this position printed.
    Output(usize),
    /// The names of the tests that failed.
    Failures,
}

impl<'a> Program<'a> {
    pub(super) fn new(name: Option<String>, planned: u64) -> Self {
        Self {
            name,
            planned,
            tests: Vec::new(),
            positions: HashMap::new(),
            section: Section::Results,
            claimed: None,
        }
    }

    /// Whether the lines are now a test's own, which may look like anything.
    pub(super) fn is_quoting_output(&self) -> bool {
        matches!(self.section, Section::Output(_))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.claimed.is_some()
    }

    pub(super) fn case_count(&self) -> usize {
        self.tests.len()
    }

    pub(super) fn read_line(&mut self, line: &'a str) {
        // A test may print the summary of another program, which will have other counts.
        if let Some(claimed) = parse_summary(line)
            && claimed.tests == self.planned
        {
            self.claimed = Some(claimed);
        } else if line == "failures:" {
            self.section = Section::Failures;
        } else if let Some(position) = self.owner_of_heading(line) {
            self.section = Section::Output(position);
        } else {
            match self.section {
                Section::Results => self.read_result(line),
                Section::Output(position) => self.add_output(position, line),
                Section::Failures => self.read_failed_name(line),
            }
        }
    }

    /// The test that a line such as `---- adds stdout ----` is about.
    fn owner_of_heading(&self, line: &str) -> Option<usize> {
        let name = line.strip_prefix("---- ")?.strip_suffix(" stdout ----")?;
        self.positions.get(name).copied()
    }

    fn add_output(&mut self, position: usize, line: &str) {
        let output = &mut self.tests[position].output;
        output.push_str(line);
        output.push('\n');
    }

    fn read_result(&mut self, line: &'a str) {
        // With `--quiet`, only a failure has a line.
        if let Some(name) = line.strip_suffix(" --- FAILED") {
            self.add_test(name).status = Some(CaseStatus::Failed);
            return;
        }
        // With `--nocapture`, what a test prints may come before its name, and between that and its result.
        let named = line
            .split_once("test ")
            .and_then(|(_, rest)| rest.split_once(" ... "));
        let (test, result) = match named {
            Some((name, result)) if is_test_name(name) => (self.add_test(name), result),
            _ => match self.tests.last_mut() {
                Some(last) if last.status.is_none() => (last, line),
                _ => return,
            },
        };
        if result.starts_with("FAILED") {
            test.status = Some(CaseStatus::Failed);
        } else if result == "ok" || text::starts_with_any(result, &["ok <", "bench:"]) {
            test.status = Some(CaseStatus::Passed);
        } else if result == "ignored" || result.starts_with("ignored, ") {
            test.status = Some(CaseStatus::Skipped);
            test.reason = result.strip_prefix("ignored, ");
        }
    }

    fn read_failed_name(&mut self, line: &str) {
        let name = line.strip_prefix("    ").unwrap_or_default();
        if let Some(&position) = self.positions.get(name) {
            self.tests[position].status = Some(CaseStatus::Failed);
        }
    }

    fn add_test(&mut self, written: &'a str) -> &mut Test<'a> {
        let without_mode = MODES.iter().find_map(|mode| written.strip_suffix(mode));
        let name = without_mode.unwrap_or(written).trim_end();
        let position = self.tests.len();
        self.positions.insert(name, position);
        self.tests.push(Test {
            name,
            ..Test::default()
        });
        &mut self.tests[position]
    }

    pub(super) fn finish(mut self, report: &mut Report) {
        match self.claimed {
            Some(claimed) => self.settle_unclear_results(claimed),
            None => self.note_death(report),
        }
        // Tests end in any order. One item's doctests have one name, and are told apart by their order.
        self.tests.sort_by_key(|test| split_doctest(test.name));
        let first_case = report.cases.len();
        for test in self.tests {
            if let Some(status) = test.status {
                report
                    .cases
                    .push(test.into_reported(status, self.name.clone()));
            }
        }
        let shown = Tally::of(&report.cases[first_case..]);
        report.weigh_claim(self.claimed.unwrap_or_default(), shown);
        report.program_sizes.push(shown.tests as usize);
        // Cargo starts no other program after one has failed, unless it is told to.
        report.ends_on_failure = shown.failures > 0;
    }

    /// The program lists every failure at its end, so a test whose result was garbled has passed.
    fn settle_unclear_results(&mut self, claimed: Tally) {
        let failed = self
            .tests
            .iter()
            .filter(|test| test.status == Some(CaseStatus::Failed));
        if failed.count() as u64 == claimed.failures {
            for test in &mut self.tests {
                test.status.get_or_insert(CaseStatus::Passed);
            }
        }
    }

    fn note_death(&mut self, report: &mut Report) {
        // With one thread, a test's name is printed before it starts.
        if let Some(last) = self.tests.last_mut()
            && last.status.is_none()
        {
            last.status = Some(CaseStatus::Failed);
            last.output = "the test program ended during this test".into();
        }
        let planned = text::counted(self.planned, "test");
        let message = format!(
            "shows a test program that ended after {} of its {planned}",
            self.tests.len()
        );
        report.gap(GapCode::StoppedEarly, message);
    }
}

impl Test<'_> {
    fn into_reported(self, status: CaseStatus, program: Option<String>) -> Reported {
        let (name, _line) = split_doctest(self.name);
        let mut case = Case {
            name: name.to_owned(),
            file: program,
            status,
            note: self.reason.map(str::to_owned),
            ..Case::default()
        };
        if status == CaseStatus::Failed {
            // The panic says why, and may follow much else.
            let panic = self.output.find("\nthread '").unwrap_or(0);
            case.failure = Some(failure::describe("", &self.output[panic..], None, &case));
        }
        let attached = Vec::from_iter(Attached::log("stdout", self.output));
        Reported { case, attached }
    }
}

/// Only a doctest has spaces in its name, apart from its mode.
fn is_test_name(name: &str) -> bool {
    let name = name.trim_end();
    !name.contains(' ') || name.contains(" - ")
}

/// Splits `src/lib.rs - add (line 3)` into what stays the same and the line, which any edit moves.
fn split_doctest(name: &str) -> (&str, u32) {
    if let Some((stable, rest)) = name.rsplit_once(" (line ")
        && let Ok(line) = rest.trim_end_matches(')').parse()
    {
        return (stable.trim_end_matches(" -"), line);
    }
    (name, 0)
}

/// Reads `test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 5 filtered out; …`.
fn parse_summary(line: &str) -> Option<Tally> {
    let (_verdict, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let mut tally = Tally::default();
    for part in counts.split("; ") {
        let (count, kind) = part.split_once(' ')?;
        if matches!(kind, "passed" | "failed" | "ignored" | "measured") {
            let count = u64::from(count.parse::<u32>().ok()?);
            tally.tests += count;
            if kind == "failed" {
                tally.failures = count;
            }
        }
    }
    Some(tally)
}
