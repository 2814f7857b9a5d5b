//! The JSON of `jest --json`, which Vitest's JSON reporter follows.

use std::collections::HashSet;

use serde::Deserialize;

use super::failure;
use super::json::{self, Number};
use super::reader::{Reader, Start};
use super::report::{Report, Reported, Tally};
use crate::limits::{self, Limit};
use crate::{Case, CaseStatus, GapCode, Runner, text};

const LOAD_ERROR: &str = "● Test suite failed to run";

pub(super) const READER: Reader = Reader {
    first_keys: &["numFailedTestSuites", "numTotalTestSuites"],
    ..Reader::of_tests("jest", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    num_total_tests: Number,
    num_failed_tests: Number,
    num_failed_test_suites: Number,
    /// Only Jest writes this.
    num_runtime_error_test_suites: Number,
    success: Option<bool>,
    was_interrupted: Option<bool>,
    test_results: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    duration: Number,
    failure_messages: Option<Vec<String>>,
    invocations: Number,
    failing: Option<bool>,
}

fn recognises(start: &Start) -> bool {
    start.has_any_key(&[
        "numTotalTestSuites",
        "numFailedTestSuites",
        "assertionResults",
    ]) && start.has_any_key(&["numTotalTests", "testResults"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let Some(parsed) = json::read::<Document>(document, report)? else {
        return Ok(());
    };
    let is_whole = report.gaps.is_empty();
    // Vitest opens with this key, and Jest has one that Vitest lacks.
    let by_vitest = parsed.num_runtime_error_test_suites.whole().is_none()
        && Start::new(document, "").first_key() == Some("numTotalTestSuites");
    report.runner = Some(if by_vitest {
        Runner::Vitest
    } else {
        Runner::Jest
    });

    let mut failed_suites = 0;
    for file in parsed.test_results {
        failed_suites += count_failed_suites(&file);
        read_file(file, is_whole, report);
    }
    if !is_whole {
        return Ok(());
    }

    let mut shown = report.tally();
    shown.tests += report.never_ran.len() as u64;
    if parsed.was_interrupted == Some(true) {
        report.gap(GapCode::StoppedEarly, "says that the run was interrupted");
    }
    if report.gaps.is_empty() && by_vitest && parsed.num_failed_test_suites.count() > failed_suites
    {
        report.error_outside_tests("", "a suite failed, as when its hook throws");
    }
    if report.gaps.is_empty()
        && parsed.success == Some(false)
        && shown.failures == 0
        && shown.tests > 0
    {
        report.error_outside_tests("", "the run did not succeed");
    }
    let claimed = Tally {
        tests: parsed.num_total_tests.count(),
        failures: parsed.num_failed_tests.count(),
    };
    report.weigh_claim(claimed, shown);
    Ok(())
}

/// How many suites Vitest counts as failed for the sake of this file's tests: it, and each group around one.
fn count_failed_suites(file: &File) -> u64 {
    let mut groups = HashSet::new();
    for test in &file.assertion_results {
        if test.status == "failed" {
            for depth in 0..=test.ancestor_titles.len().min(limits::DEPTH.most) {
                groups.insert(&test.ancestor_titles[..depth]);
            }
        }
    }
    groups.len() as u64
}

fn read_file(file: File, is_whole: bool, report: &mut Report) {
    let path = file.name.replace('\\', "/");
    let message = text::strip_ansi(file.message.as_deref().unwrap_or_default());
    let has_failed_test = file
        .assertion_results
        .iter()
        .any(|test| test.status == "failed");
    let own_error = match message.split_once(LOAD_ERROR) {
        Some((_, error)) => Some(error),
        None if file.status == "failed" && !has_failed_test => Some(&*message),
        None if report.is_by(Runner::Vitest) && !message.is_empty() => Some(&*message),
        None => None,
    };
    if let Some(error) = own_error {
        let failure = failure::describe("", error, None, &Case::default());
        report.error_outside_tests(&path, &failure.message);
    } else if report.is_by(Runner::Vitest) && file.assertion_results.is_empty() {
        // After `--bail`, it lists a file that it never opened as empty.
        report.ends_on_failure = true;
    }

    for test in file.assertion_results {
        // A cut may have come before a test's status.
        if is_whole || !test.status.is_empty() {
            read_test(test, &path, report);
        }
    }
}

fn read_test(test: Test, path: &str, report: &mut Report) {
    let mut case = Case {
        name: test.title,
        suite: vec![path.to_owned()],
        duration_ms: test.duration.as_milliseconds(),
        expected_failure: test.failing == Some(true),
        ..Case::default()
    };
    // Older versions of Vitest start with an empty title for the file.
    let titles = test.ancestor_titles.into_iter();
    case.suite.extend(titles.filter(|title| !title.is_empty()));

    let messages = test.failure_messages.unwrap_or_default();
    let was_retried = test.invocations.count() > 1 || !messages.is_empty();
    match test.status.as_str() {
        "passed" if was_retried && !case.expected_failure => case.status = CaseStatus::Flaky,
        "passed" => case.status = CaseStatus::Passed,
        "failed" => case.status = CaseStatus::Failed,
        // For Jest this is a skip. For Vitest it is a test that was still waiting when the run ended.
        "pending" if report.is_by(Runner::Vitest) => {
            report.never_ran.push(case.full_name());
            return;
        }
        "pending" | "skipped" | "todo" | "disabled" => {}
        unknown => report.unknown_result(&case, unknown),
    }
    if matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky) {
        let message = messages.first().map_or("", String::as_str);
        case.failure = Some(failure::describe("", message, None, &case));
    }
    report.cases.push(Reported::bare(case));
}
