//! A `testcase` element.

use super::{Scope, attachments, dialect, pytest};
use crate::formats::failure;
use crate::formats::report::{Attached, Report, Reported, Tally, parse_seconds};
use crate::formats::xml::Element;
use crate::{Attempt, Case, CaseStatus, Failure, GapCode, Location, Runner, text};

/// What some writers put in a `status` or `result` attribute, in place of a child element.
const FAILED_MARKS: [&str; 5] = ["failed", "fail", "failure", "error", "timedout"];
const SKIPPED_MARKS: [&str; 4] = ["skipped", "disabled", "notrun", "suppressed"];

/// The children of a `testcase` that tell how it went.
#[derive(Default)]
struct Outcome<'a> {
    /// The first failure, unless it is excused.
    failure: Option<&'a Element<'a>>,
    /// How many failures are written, excused or not.
    failure_count: usize,
    skip: Option<&'a Element<'a>>,
    /// The other attempts, all of which failed.
    retries: Vec<&'a Element<'a>>,
    is_expected_to_fail: bool,
}

impl<'a> Outcome<'a> {
    fn of(case: &'a Element<'a>, scope: &Scope) -> Self {
        let mut outcome = Self::default();
        for child in &case.children {
            match child.name() {
                "failure" | "error" => {
                    outcome.failure.get_or_insert(child);
                    outcome.failure_count += 1;
                }
                "skipped" => {
                    outcome.skip.get_or_insert(child);
                }
                "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => {
                    outcome.retries.push(child);
                }
                _ => {}
            }
        }
        if let Some(skip) = outcome.skip {
            let [kind, message] = skip.attributes(["type", "message"]);
            // Node and Catch2 write the failure of a test that is allowed to fail, and do not fail for it.
            let is_excused = scope.claims_no_failure
                || kind.as_deref() == Some("todo")
                || message.is_some_and(|message| message.contains("!mayfail"));
            if is_excused && outcome.failure.is_some() {
                outcome.failure = None;
                outcome.is_expected_to_fail = true;
            }
            if kind.as_deref() == Some("pytest.xfail") {
                outcome.is_expected_to_fail = true;
            }
        }
        outcome
    }

    fn status(&self, marks: &[Option<String>]) -> CaseStatus {
        if self.failure.is_some() || has_mark(marks, &FAILED_MARKS) {
            CaseStatus::Failed
        } else if self.skip.is_some() || has_mark(marks, &SKIPPED_MARKS) {
            CaseStatus::Skipped
        } else if self.retries.is_empty() {
            CaseStatus::Passed
        } else {
            CaseStatus::Flaky
        }
    }

    /// Why it was skipped.
    fn note(&self) -> Option<String> {
        let skip = self.skip?;
        let message = skip.attribute("message").unwrap_or_default();
        // Node writes `true` where no reason was given.
        let reason = match message.trim() {
            "" | "true" => skip.text.trim(),
            message => message,
        };
        text::non_blank(reason)
    }

    /// A case that never passed leads with its first attempt; a flaky one is itself the last.
    fn attempts(&self, case: &Case, scope: &Scope) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        if let Some(first) = self.failure {
            attempts.push(failed_attempt(first, case, scope));
        }
        for retry in &self.retries {
            attempts.push(failed_attempt(retry, case, scope));
        }
        if self.failure.is_none() {
            attempts.push(Attempt {
                failure: None,
                status: CaseStatus::Passed,
            });
        }
        attempts
    }

    fn retry_logs(&self) -> Vec<Attached> {
        let first_index = if self.failure.is_some() { 1 } else { 0 };
        let mut logs = Vec::new();
        for (index, retry) in self.retries.iter().enumerate() {
            for log in attachments::logs(retry) {
                logs.push(log.of_earlier_attempt(first_index + index));
            }
        }
        logs
    }

    /// The most failures that a header could be counting for this case.
    fn failures_shown(&self, status: CaseStatus) -> u64 {
        let own = match status {
            CaseStatus::Failed => self.failure_count.max(1),
            _ => self.failure_count,
        };
        (own + self.retries.len()) as u64
    }
}

/// Reads a case, and returns how many cases and failures it shows.
pub(super) fn read(element: &Element, scope: &Scope, report: &mut Report) -> Tally {
    let [name, class, file, time, status, result] =
        element.attributes(["name", "classname", "file", "time", "status", "result"]);
    let outcome = Outcome::of(element, scope);
    let status = outcome.status(&[status, result]);
    if status != CaseStatus::Failed && !element.closed {
        // Its failure may have been the next thing written.
        return Tally::default();
    }
    if name.is_none() && status == CaseStatus::Passed && scope.is_by(Runner::Pytest) {
        let message = "ends in the middle of a test, as after `pytest.exit` or Ctrl-C";
        report.gap(GapCode::StoppedEarly, message);
        return Tally::default();
    }

    let mut case = Case {
        status,
        file: file.filter(|file| !file.is_empty()),
        duration_ms: parse_seconds(time.as_deref()),
        note: outcome.note(),
        expected_failure: outcome.is_expected_to_fail,
        ..identify(name, class, scope)
    };
    let shown = Tally {
        tests: 1,
        failures: outcome.failures_shown(status),
    };
    if status != CaseStatus::Failed && scope.dialect.never_ran(element) {
        report.never_ran.push(case.label());
        return shown;
    }
    if scope.is_by(Runner::Playwright) {
        read_annotations(element, &mut case);
    }
    if scope.is_by(Runner::Pytest) && outcome.failure_count > 1 {
        case.steps = pytest::failed_subtests(element);
    }
    if let Some(failure) = outcome.failure.or(outcome.retries.last().copied()) {
        case.failure = Some(read_failure(failure, &case, scope));
    }
    if status == CaseStatus::Failed && scope.is_by(Runner::Ctest) {
        // Its `failure` is empty, and the program's output says why.
        let output = element.text_at(&["system-out"]);
        let summary = case.failure.take().unwrap_or_default().message;
        case.failure = Some(failure::describe(&summary, output, None, &case));
    }
    if !outcome.retries.is_empty() {
        report.hides_flaky = false;
        case.attempts = outcome.attempts(&case, scope);
    }

    let mut attached = outcome.retry_logs();
    attached.extend(attachments::logs(element));
    attached.extend(attachments::files(element, report));
    report.cases.push(Reported { case, attached });
    shown
}

/// A case that has only its project, suites and name.
fn identify(name: Option<String>, class: Option<String>, scope: &Scope) -> Case {
    let mut case = Case {
        name: name.unwrap_or_default(),
        suite: scope.path.clone(),
        project: scope.project.clone(),
        ..Case::default()
    };
    // Many writers repeat the name as the class. For pytest that is a test named after its module.
    if let Some(class) = class
        && !text::is_blank(&class)
        && Some(&class) != scope.path.last()
        && (class != case.name || scope.is_by(Runner::Pytest))
    {
        case.suite.push(class);
    }
    if scope.is_by(Runner::Playwright) {
        split_playwright_title(&mut case);
    }
    case
}

fn read_annotations(element: &Element, case: &mut Case) {
    case.expected_failure = dialect::annotation(element, &["fail"]).is_some();
    if let Some(reason) = dialect::annotation(element, &["skip", "fixme", "fail"]) {
        case.note = text::non_blank(&reason);
    }
}

fn has_mark(marks: &[Option<String>], words: &[&str]) -> bool {
    let mut present = marks.iter().flatten();
    present.any(|mark| words.iter().any(|word| mark.eq_ignore_ascii_case(word)))
}

/// Playwright names a case `[project] group › title`. This gives it the identity that it has in the
/// JSON report.
fn split_playwright_title(case: &mut Case) {
    let mut title = case.name.as_str();
    if let Some(project) = &case.project {
        title = title
            .strip_prefix(&format!("[{project}] "))
            .unwrap_or(title);
    }
    let mut titles: Vec<String> = title.split(" › ").map(str::to_owned).collect();
    case.name = titles.pop().unwrap_or_default();
    for file in &mut case.suite {
        *file = file.replace('\\', "/");
    }
    case.suite.extend(titles);
}

fn failed_attempt(element: &Element, case: &Case, scope: &Scope) -> Attempt {
    Attempt {
        failure: Some(read_failure(element, case, scope)),
        status: CaseStatus::Failed,
    }
}

pub(super) fn read_failure(element: &Element, case: &Case, scope: &Scope) -> Box<Failure> {
    let [message, kind, file, line] = element.attributes(["message", "type", "file", "line"]);
    let detail = &element.at(&["stackTrace"]).unwrap_or(element).text;
    let summary = match message {
        Some(message) => message,
        None if text::is_blank(detail) => kind.unwrap_or_default(),
        None => String::new(),
    };
    if scope.is_by(Runner::Pytest)
        && let Some(message) = pytest::message(&summary, &text::strip_ansi(detail))
    {
        return failure::with_trace(&message, detail, case);
    }
    let line = line.and_then(|line| line.parse().ok());
    let location = file.map(|file| Location { file, line });
    failure::describe(&summary, detail, location, case)
}
