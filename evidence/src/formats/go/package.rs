//! The tests of one Go package, which may be started several times.

use std::collections::HashMap;

use super::Event;
use crate::formats::failure;
use crate::formats::report::{Attached, Report, Reported};
use crate::{Case, CaseStatus, GapCode, text};

/// How the lines start that `go test` prints around a test's own output.
const FRAME_STARTS: [&str; 10] = [
    "=== RUN",
    "=== PAUSE",
    "=== CONT",
    "=== NAME",
    "=== ATTR",
    "=== ARTIFACTS",
    "--- PASS:",
    "--- FAIL:",
    "--- SKIP:",
    "--- BENCH:",
];

const CRASH_STARTS: [&str; 2] = ["panic: ", "fatal error: "];

pub(super) struct Package {
    name: String,
    /// The cases of the rounds that have ended.
    cases: Vec<Reported>,
    /// Where in `cases` each test is, by its name and how often that came before it in its round.
    positions: HashMap<(String, usize), usize>,
    /// Whether an earlier round failed, which makes a later one a retry.
    has_failed: bool,
    round: Option<Round>,
}

/// One run of the package's test program.
#[derive(Default)]
struct Round {
    tests: Vec<Test>,
    /// Where in `tests` the latest run of each test is. `-count` runs a test several times.
    latest: HashMap<String, usize>,
    /// What was printed outside any test.
    output: String,
    /// The first line of a panic.
    crash: Option<String>,
    /// Whether the program printed its own verdict, as it does unless it dies.
    reached_end: bool,
}

/// One run of a test.
#[derive(Default)]
struct Test {
    name: String,
    /// How often it ran before in this round.
    repeat: usize,
    /// How it ended, once it has.
    status: Option<CaseStatus>,
    is_paused: bool,
    has_crashed: bool,
    duration_ms: Option<u64>,
    output: String,
}

impl Package {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            cases: Vec::new(),
            positions: HashMap::new(),
            has_failed: false,
            round: None,
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.round.is_some()
    }

    /// How many tests its present round has started.
    pub(super) fn test_count(&self) -> usize {
        self.round.as_ref().map_or(0, |round| round.tests.len())
    }

    /// With `is_build_told`, the package's failure has its gap already.
    pub(super) fn apply(&mut self, event: Event, is_build_told: bool, report: &mut Report) {
        if event.test.is_some() || !matches!(event.action.as_str(), "pass" | "skip" | "fail") {
            // Output may trail a package's end, and starts nothing.
            if self.is_running() || event.action != "output" || self.cases.is_empty() {
                self.round.get_or_insert_default().apply(event);
            }
            return;
        }
        let mut round = self.round.take().unwrap_or_default();
        let has_failed = event.action == "fail";
        if has_failed && !is_build_told {
            round.settle_failure(&self.name, report);
        }
        for test in &mut round.tests {
            // A benchmark has no event for its end.
            if !has_failed || test.is_benchmark() {
                test.status.get_or_insert(CaseStatus::Passed);
            }
        }
        self.keep(round, report);
        self.has_failed |= has_failed;
    }

    pub(super) fn finish(mut self, report: &mut Report) {
        if let Some(round) = self.round.take() {
            self.keep(round, report);
        }
        report.cases.append(&mut self.cases);
    }

    /// Keeps the tests of `round` that ended.
    fn keep(&mut self, round: Round, report: &mut Report) {
        for test in round.tests {
            let Some(status) = test.status else {
                continue;
            };
            let key = (test.name.clone(), test.repeat);
            let reported = test.into_reported(&self.name, status);
            match self.positions.get(&key) {
                Some(&position) if self.has_failed => {
                    self.cases[position].add_attempt(reported);
                    report.hides_flaky = false;
                }
                _ => {
                    self.positions.insert(key, self.cases.len());
                    self.cases.push(reported);
                }
            }
        }
    }
}

impl Round {
    fn apply(&mut self, mut event: Event) {
        let line = event.output.as_deref().unwrap_or_default();
        let is_crash = text::starts_with_any(line, &CRASH_STARTS);
        if is_crash && self.crash.is_none() {
            self.crash = Some(line.trim().to_owned());
        }
        let Some(name) = event.test.take() else {
            self.reached_end |= matches!(line, "FAIL\n" | "PASS\n");
            self.output.push_str(line);
            return;
        };
        let position = match self.latest.get(&name) {
            Some(&position) if event.action != "run" => position,
            _ => self.start_test(name),
        };
        self.tests[position].has_crashed |= is_crash;
        self.tests[position].apply(&event);
    }

    fn start_test(&mut self, name: String) -> usize {
        let position = self.tests.len();
        let repeat = match self.latest.insert(name.clone(), position) {
            Some(earlier) => self.tests[earlier].repeat + 1,
            None => 0,
        };
        self.tests.push(Test {
            name,
            repeat,
            ..Test::default()
        });
        position
    }

    /// Finds the tests to blame for a round that failed, and notes whatever they do not explain.
    fn settle_failure(&mut self, package: &str, report: &mut Report) {
        let has_unended_test = self
            .tests
            .iter()
            .any(|test| test.status.is_none() && !test.is_benchmark());
        let has_died = !self.reached_end && (has_unended_test || self.crash.is_some());
        if has_died || has_unended_test {
            self.blame_running_tests();
            let cause = self.crash.as_deref().unwrap_or("the program exited");
            let message =
                format!("says that `{package}` ended before all its tests had run: {cause}");
            report.gap(GapCode::StoppedEarly, message);
        } else if !self.tests.iter().any(Test::has_failed) {
            report.error_outside_tests(package, &self.output);
        } else {
            // With `-failfast`, no test starts after one has failed.
            let last = self.tests.iter().rfind(|test| !test.name.contains('/'));
            report.ends_on_failure |= last.is_some_and(Test::has_failed);
        }
    }

    /// Fails the tests that were running at the end, unless one that has failed brought it about.
    fn blame_running_tests(&mut self) {
        if self
            .tests
            .iter()
            .any(|test| test.has_crashed && test.has_failed())
        {
            return;
        }
        for test in &mut self.tests {
            let is_suspect = test.has_crashed || !(test.is_paused || test.is_benchmark());
            if test.status.is_some() || !is_suspect {
                continue;
            }
            test.status = Some(CaseStatus::Failed);
            if !test.has_crashed
                && let Some(crash) = &self.crash
            {
                test.output.push_str(crash);
            }
        }
    }
}

impl Test {
    fn has_failed(&self) -> bool {
        self.status == Some(CaseStatus::Failed)
    }

    fn is_benchmark(&self) -> bool {
        self.name.starts_with("Benchmark")
    }

    fn apply(&mut self, event: &Event) {
        if let Some(line) = &event.output
            && !text::starts_with_any(line.trim_start(), &FRAME_STARTS)
        {
            self.output.push_str(line);
        }
        match event.action.as_str() {
            "pause" => self.is_paused = true,
            "cont" => self.is_paused = false,
            "pass" | "bench" => self.end(CaseStatus::Passed, event),
            "fail" => self.end(CaseStatus::Failed, event),
            "skip" => self.end(CaseStatus::Skipped, event),
            _ => {}
        }
    }

    fn end(&mut self, status: CaseStatus, event: &Event) {
        self.status = Some(status);
        self.duration_ms = event.elapsed.seconds_as_milliseconds();
    }

    fn into_reported(self, package: &str, status: CaseStatus) -> Reported {
        let mut case = Case {
            name: self.name,
            suite: vec![package.to_owned()],
            status,
            duration_ms: self.duration_ms,
            ..Case::default()
        };
        match status {
            CaseStatus::Failed => {
                case.failure = Some(failure::describe("", &self.output, None, &case));
            }
            CaseStatus::Skipped => case.note = reason_for_skip(&self.output),
            _ => {}
        }
        let log = Attached::log("stdout", self.output);
        Reported {
            case,
            attached: Vec::from_iter(log),
        }
    }
}

/// The last thing that a test logged, without the place that `go test` puts before it.
fn reason_for_skip(output: &str) -> Option<String> {
    let (_, line_and_reason) = output.rsplit_once(".go:")?;
    let (_, reason) = line_and_reason.split_once(':')?;
    text::non_blank(reason)
}
