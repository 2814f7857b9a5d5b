//! The Common Test Report Format.

use std::mem;

use serde::Deserialize;

use super::json::Number;
use super::playwright::{self, Attachment};
use super::reader::{Reader, Start};
use super::report::{Attached, Content, Report, Reported, Tally};
use super::{failure, json};
use crate::limits::Limit;
use crate::{Attempt, Case, CaseStatus, GapCode, Location, Role, Runner, Step, StepStatus, text};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    results: Results,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Results {
    tool: Tool,
    summary: Summary,
    tests: Option<Vec<Test>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    tests: Number,
    failed: Number,
}

/// A test, or one attempt at it, which has the same fields but fewer.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    name: String,
    status: Option<String>,
    duration: Number,
    suite: Option<Suite>,
    browser: Option<String>,
    device: Option<String>,
    file_path: Option<String>,
    line: Number,
    message: Option<String>,
    trace: Option<String>,
    flaky: Option<bool>,
    retries: Number,
    retry_attempts: Option<Vec<Test>>,
    steps: Option<Vec<Test>>,
    attachments: Option<Vec<Attachment>>,
    screenshot: Option<String>,
    stdout: Option<Vec<String>>,
    stderr: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Suite {
    Path(Vec<String>),
    Joined(String),
}

impl Test {
    /// Its status, if that is one that CTRF has.
    fn known_status(&self) -> Option<CaseStatus> {
        match self.status.as_deref()?.to_ascii_lowercase().as_str() {
            "passed" => Some(CaseStatus::Passed),
            "failed" => Some(CaseStatus::Failed),
            "skipped" | "pending" | "other" => Some(CaseStatus::Skipped),
            _ => None,
        }
    }

    fn take_suite(&mut self) -> Vec<String> {
        let mut suite = match self.suite.take() {
            Some(Suite::Path(path)) => path,
            Some(Suite::Joined(path)) => path.split(" > ").map(str::to_owned).collect(),
            None => match &self.file_path {
                // The file's directory may differ between machines.
                Some(path) => vec![text::file_name(path).to_owned()],
                None => Vec::new(),
            },
        };
        suite.retain(|name| !name.is_empty());
        suite
    }

    fn take_project(&mut self) -> Option<String> {
        let project = self.browser.take().or(self.device.take());
        project.filter(|project| !project.is_empty())
    }

    /// Takes the attempts before the last, which the test itself describes.
    fn take_earlier_attempts(&mut self) -> Vec<Test> {
        let mut attempts = self.retry_attempts.take().unwrap_or_default();
        // Some writers list the last attempt among the retries, and some only the earlier ones.
        let ends_with_pass =
            attempts.last().and_then(Test::known_status) == Some(CaseStatus::Passed);
        let outnumber_retries = self
            .retries
            .whole()
            .is_some_and(|retries| attempts.len() > retries as usize);
        if ends_with_pass || outnumber_retries {
            attempts.pop();
        }
        attempts
    }
}

pub(super) const READER: Reader = Reader {
    first_keys: &["results", "reportFormat"],
    ..Reader::of_tests("ctrf", recognises, read)
};

fn recognises(start: &Start) -> bool {
    // Other tools have a list of that name, where CTRF has an object.
    let after_first_key = start.text.split_once(':').unwrap_or_default().1;
    (start.first_key() == Some("results") && !after_first_key.trim_start().starts_with('['))
        || start.has_key("CTRF")
        || (start.has_key("results") && has_usual_keys(start.text))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let is_declared = document.contains("\"reportFormat\"");
    if !is_declared && !has_usual_keys(document) {
        report.is_something_else = true;
        return Ok(());
    }
    let Some(Document { results }) = json::read(document, report)? else {
        report.is_something_else = !is_declared && !document.contains("\"tool\"");
        return Ok(());
    };
    let is_whole = report.gaps.is_empty();
    let Some(tests) = results.tests else {
        if is_whole {
            report.gap(GapCode::BrokenReport, "has no `results.tests`");
        }
        report.is_something_else = !is_declared;
        return Ok(());
    };

    if results.tool.name.eq_ignore_ascii_case("playwright") {
        report.runner = Some(Runner::Playwright);
    }
    report.hides_flaky = tests
        .iter()
        .all(|test| test.flaky.is_none() && test.retries.whole().is_none());
    for test in tests {
        // A cut may have come before a test's status.
        if is_whole || test.status.is_some() {
            read_test(test, report);
        }
    }
    if is_whole {
        let claimed = Tally {
            tests: results.summary.tests.count(),
            failures: results.summary.failed.count(),
        };
        report.weigh_claim(claimed, report.tally());
    }
    Ok(())
}

fn has_usual_keys(document: &str) -> bool {
    document.contains("\"tests\"") && text::contains_any(document, &["\"tool\"", "\"summary\""])
}

fn read_test(mut test: Test, report: &mut Report) {
    let steps = test.steps.take().unwrap_or_default();
    let mut case = Case {
        name: mem::take(&mut test.name),
        suite: test.take_suite(),
        duration_ms: test.duration.as_milliseconds(),
        steps: steps.into_iter().map(read_step).collect(),
        ..Case::default()
    };
    // Playwright's path of suites starts with the project, if there is one, and then the file.
    let starts_with_project = report.is_by(Runner::Playwright)
        && case
            .suite
            .get(1)
            .is_some_and(|second| playwright::is_test_file(second));
    case.project = if starts_with_project {
        Some(case.suite.remove(0))
    } else {
        test.take_project()
    };
    case.status = match test.known_status() {
        Some(status) => status,
        None => {
            report.gap(
                GapCode::BrokenReport,
                format!("gives `{}` no status that CTRF has", case.full_name()),
            );
            CaseStatus::Skipped
        }
    };

    if case.status == CaseStatus::Skipped {
        case.note = test.message.take();
    }

    let earlier = test.take_earlier_attempts();
    let attempts: Vec<Attempt> = earlier
        .iter()
        .chain([&test])
        .map(|attempt| read_attempt(attempt, &test, &case))
        .collect();
    case.failure = failure::last_of(&attempts);
    let was_retried = case.failure.is_some() || test.retries.count() > 0;
    if case.status == CaseStatus::Passed && test.flaky.unwrap_or(was_retried) {
        case.status = CaseStatus::Flaky;
    }
    if !earlier.is_empty() {
        case.attempts = attempts;
    }

    let mut attached = Vec::new();
    for (index, attempt) in earlier.into_iter().enumerate() {
        for item in read_attached(attempt, report) {
            attached.push(item.of_earlier_attempt(index));
        }
    }
    attached.extend(read_attached(test, report));
    report.cases.push(Reported { case, attached });
}

fn read_attempt(attempt: &Test, test: &Test, case: &Case) -> Attempt {
    let status = attempt.known_status().unwrap_or_default();
    if status != CaseStatus::Failed {
        return Attempt {
            failure: None,
            status,
        };
    }
    let message = attempt.message.as_deref().unwrap_or_default();
    let trace = attempt.trace.as_deref().unwrap_or_default();
    let mut failure = failure::describe(message, trace, None, case);
    if failure.location.is_none()
        && let Some(file) = &test.file_path
    {
        failure.location = Some(Location {
            file: file.clone(),
            line: test.line.whole(),
        });
    }
    Attempt {
        failure: Some(failure),
        status,
    }
}

fn read_step(step: Test) -> Step {
    let status = match step.known_status() {
        Some(CaseStatus::Passed) => StepStatus::Passed,
        Some(CaseStatus::Failed) => StepStatus::Failed,
        _ => StepStatus::Skipped,
    };
    Step {
        depth: 0,
        status,
        title: step.name,
    }
}

fn read_attached(attempt: Test, report: &Report) -> Vec<Attached> {
    let mut attached = Vec::new();
    for attachment in attempt.attachments.unwrap_or_default() {
        attached.push(attachment.into_attached(report));
    }
    if let Some(picture) = attempt.screenshot.as_deref().and_then(json::decode_base64) {
        attached.push(Attached::new(
            "screenshot",
            Content::Body(picture),
            Role::Diagnostic,
        ));
    }
    for (name, lines) in [("stdout", attempt.stdout), ("stderr", attempt.stderr)] {
        if let Some(log) = Attached::log(name, join_lines(&lines.unwrap_or_default())) {
            attached.push(log);
        }
    }
    attached
}

/// Ends each line with one line feed, whether or not it came with any.
fn join_lines(lines: &[String]) -> String {
    let mut joined = String::new();
    for line in lines {
        joined.push_str(line.trim_end_matches('\n'));
        joined.push('\n');
    }
    joined
}
