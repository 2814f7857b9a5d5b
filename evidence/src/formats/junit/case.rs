//! A `testcase` element.

use super::attachments;
use crate::formats::failure;
use crate::formats::report::{Attached, Report, Reported, Tally, seconds_to_ms};
use crate::formats::xml::Element;
use crate::{Attempt, Case, CaseStatus, Failure, Location, text};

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
}

impl<'a> Outcome<'a> {
    fn of(case: &'a Element<'a>) -> Self {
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
        // Node writes the failure of a test that is marked as to do, and does not fail for it.
        if outcome.failure.is_some() && outcome.skip.is_some_and(is_todo) {
            outcome.failure = None;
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

    fn note(&self) -> Option<String> {
        self.skip?
            .attribute("message")
            .filter(|note| !note.is_empty())
    }

    /// A case that never passed leads with its first attempt; a flaky one is itself the last.
    fn attempts(&self, case: &Case) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        if let Some(first) = self.failure {
            attempts.push(failed_attempt(first, case));
        }
        for retry in &self.retries {
            attempts.push(failed_attempt(retry, case));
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

/// Reads a case of the suite at `path`, and returns how many cases and failures it shows.
pub(super) fn read(
    element: &Element,
    path: &[String],
    project: Option<&str>,
    report: &mut Report,
) -> Tally {
    let [name, class, time, status, result] =
        element.attributes(["name", "classname", "time", "status", "result"]);
    let outcome = Outcome::of(element);
    let status = outcome.status(&[status, result]);
    if status != CaseStatus::Failed && !element.closed {
        // Its failure may have been the next thing written.
        return Tally::default();
    }

    let mut case = Case {
        name: name.unwrap_or_default(),
        suite: path.to_vec(),
        project: project.map(str::to_owned),
        status,
        duration_ms: time
            .as_deref()
            .and_then(parse_seconds)
            .and_then(seconds_to_ms),
        note: outcome.note(),
        ..Case::default()
    };
    if let Some(class) = class
        && !text::is_blank(&class)
        && Some(&class) != path.last()
        && class != case.name
    {
        case.suite.push(class);
    }
    if report.by_playwright {
        split_playwright_title(&mut case);
    }
    if let Some(failure) = outcome.failure.or(outcome.retries.last().copied()) {
        case.failure = Some(read_failure(failure, &case));
    }
    if !outcome.retries.is_empty() {
        report.hides_flaky = false;
        case.attempts = outcome.attempts(&case);
    }

    let mut attached = outcome.retry_logs();
    attached.extend(attachments::logs(element));
    attached.extend(attachments::files(element, report));
    report.cases.push(Reported { case, attached });
    Tally {
        tests: 1,
        failures: outcome.failures_shown(status),
    }
}

fn is_todo(skip: &Element) -> bool {
    skip.attribute("type").as_deref() == Some("todo")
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

fn failed_attempt(element: &Element, case: &Case) -> Attempt {
    Attempt {
        failure: Some(read_failure(element, case)),
        status: CaseStatus::Failed,
    }
}

pub(super) fn read_failure(element: &Element, case: &Case) -> Box<Failure> {
    let [message, kind, file, line] = element.attributes(["message", "type", "file", "line"]);
    let detail = &element.at(&["stackTrace"]).unwrap_or(element).text;
    let summary = match message {
        Some(message) => message,
        None if text::is_blank(detail) => kind.unwrap_or_default(),
        None => String::new(),
    };
    let line = line.and_then(|line| line.parse().ok());
    let location = file.map(|file| Location { file, line });
    failure::describe(&summary, detail, location, case)
}

/// Reads a number in any locale: the last of `.` and `,` is the decimal mark.
fn parse_seconds(time: &str) -> Option<f64> {
    let time = time.trim();
    if let Ok(seconds) = time.parse() {
        return Some(seconds);
    }
    let (whole, fraction) = time.rsplit_once(['.', ','])?;
    let whole = whole.replace(|c: char| c == '.' || c == ',' || c.is_whitespace(), "");
    format!("{whole}.{fraction}").parse().ok()
}
