//! What a runner says of its own run in its output, and leaves out of its report.

use std::sync::LazyLock;

use regex::RegexSet;

use super::cargo;
use super::report::Report;
use crate::{Gap, GapCode, Runner, text};

/// A line that a runner prints.
struct Sign {
    runner: Runner,
    meaning: Meaning,
    pattern: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// It left tests out, unless it also says that it finished.
    Stopped,
    /// Something failed outside any test.
    Error,
    /// It could not start, and so wrote no report.
    Unstarted,
    /// It came to every test.
    Finished,
}

const fn sign(runner: Runner, meaning: Meaning, pattern: &'static str) -> Sign {
    Sign {
        runner,
        meaning,
        pattern,
    }
}

const SIGNS: &[Sign] = &[
    sign(
        Runner::Pytest,
        Meaning::Stopped,
        r"^!+ .*(stopping after|KeyboardInterrupt|outcomes\.Exit).* !+$",
    ),
    sign(Runner::Pytest, Meaning::Finished, r"\[100%\]"),
    sign(
        Runner::Pytest,
        Meaning::Unstarted,
        r"^ImportError while loading conftest",
    ),
    sign(
        Runner::Jest,
        Meaning::Error,
        r"^  ● Test suite failed to run",
    ),
    sign(
        Runner::Jest,
        Meaning::Stopped,
        r"^Test Suites: \d+ failed, (\d+ passed, )?\d+ of \d+ total",
    ),
    sign(
        Runner::Jest,
        Meaning::Finished,
        r"^Test Suites: (\d+ \w+, )+\d+ total",
    ),
    sign(
        Runner::Vitest,
        Meaning::Error,
        r"^Vitest caught \d+ unhandled error",
    ),
    sign(
        Runner::Mocha,
        Meaning::Unstarted,
        r"^\W*Exception during run:",
    ),
    // Node ends the report of an uncaught exception with its version.
    sign(Runner::Node, Meaning::Unstarted, r"^Node\.js v\d+\."),
    sign(
        Runner::Nextest,
        Meaning::Stopped,
        r"^ +Summary \[.*\] \d+/\d+ tests? run",
    ),
    sign(
        Runner::Nextest,
        Meaning::Finished,
        r"^ +Summary \[.*\] \d+ tests? run",
    ),
    sign(
        Runner::Cargo,
        Meaning::Finished,
        r"^error: \d+ targets? failed:",
    ),
    sign(
        Runner::Cargo,
        Meaning::Unstarted,
        r"^error: could not compile ",
    ),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(SIGNS.iter().map(|sign| sign.pattern)).expect("the patterns are valid")
});

/// What the lines of a command's output have said so far.
#[derive(Default)]
pub struct Console {
    /// Each sign that was seen, with its first line.
    seen: Vec<(&'static Sign, String)>,
    /// The test programs that Cargo started, which it names on its standard error.
    cargo_programs: Vec<String>,
    /// The file that Jest last said had failed.
    jest_file: String,
}

impl Console {
    /// Whether the output of a command that wrote `report` is worth reading though the command passed.
    pub fn is_needed_for(report: &Report) -> bool {
        report.is_by(Runner::Cargo)
    }

    pub fn read_line(&mut self, line: &str) {
        let line = text::strip_ansi(line);
        let line = line.trim_end();
        self.cargo_programs.extend(cargo::program_name(line));
        if let Some(file) = line.trim_start().strip_prefix("FAIL ") {
            file.trim().clone_into(&mut self.jest_file);
        }
        if !PATTERNS.is_match(line) {
            return;
        }
        for position in PATTERNS.matches(line) {
            let sign = &SIGNS[position];
            if self.said(sign.runner, sign.meaning).is_some() {
                continue;
            }
            let mut words = line.trim_matches([' ', '!', '●']).to_owned();
            if sign.runner == Runner::Jest && sign.meaning == Meaning::Error {
                words = format!("{words}, in `{}`", self.jest_file);
            }
            self.seen.push((sign, words));
        }
    }

    fn said(&self, runner: Runner, meaning: Meaning) -> Option<&str> {
        let mut seen = self.seen.iter();
        let (_, line) = seen.find(|(sign, _)| sign.runner == runner && sign.meaning == meaning)?;
        Some(line)
    }

    /// Adds to `report` what its runner printed.
    pub fn complete(&self, report: &mut Report) {
        let Some(runner) = report.runner else {
            return;
        };
        if runner == Runner::Cargo {
            self.name_cargo_programs(report);
        }
        if let Some(line) = self.said(runner, Meaning::Error)
            && !report.has_gap(GapCode::RunnerError)
        {
            let message = format!("leaves out an error that its runner printed: {line}");
            report.gap(GapCode::RunnerError, message);
        }
        if self.said(runner, Meaning::Finished).is_some() {
            report.ends_on_failure = false;
            report.hides_load_errors = false;
        } else if let Some(line) = self.said(runner, Meaning::Stopped) {
            let message = format!("leaves out the tests that its runner did not come to: {line}");
            report.gap(GapCode::StoppedEarly, message);
        }
    }

    /// Why a command that failed gave no test, if its runner said.
    pub fn reason_for_no_tests(&self) -> Option<Gap> {
        let mut seen = self.seen.iter();
        let (_, line) = seen.find(|(sign, _)| sign.meaning == Meaning::Unstarted)?;
        Some(Gap::of(
            GapCode::RunnerError,
            format!("no test could start: {line}"),
        ))
    }

    /// The programs ran in the order of their names. Doctests come last, and are named by their files.
    fn name_cargo_programs(&self, report: &mut Report) {
        if self.cargo_programs.len() > report.program_sizes.len() {
            // One of them has a harness of its own, and there is no telling which.
            return;
        }
        let mut cases = report.cases.iter_mut();
        for (name, size) in self.cargo_programs.iter().zip(&report.program_sizes) {
            for reported in cases.by_ref().take(*size) {
                reported.case.file.get_or_insert_with(|| name.clone());
            }
        }
    }
}
