//! Playwright's JSON reporter, and what its other reporters share with it.

mod attachments;
mod document;

pub(super) use attachments::{Attachment, attachments_by_path};
use document::{Annotation, Chunk, Config, Document, Error, Stats, Suite, Test, Try, TryStep};

use super::json::Number;
use super::reader::{Reader, Start};
use super::report::{Attached, Report, Reported, Tally};
use super::{failure, json};
use crate::limits::Limit;
use crate::{
    Attempt, Case, CaseStatus, Failure, GapCode, Location, Runner, Step, StepStatus, content_type,
    text,
};

pub(super) const READER: Reader = Reader {
    first_keys: &["config"],
    ..Reader::of_tests("playwright", recognises, read)
};

fn recognises(start: &Start) -> bool {
    let has_config =
        start.has_key("config") && start.has_any_key(&["rootDir", "suites", "configFile"]);
    has_config || (start.has_key("specs") && start.has_key("suites"))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let Some(parsed) = json::read::<Document>(document, report)? else {
        report.is_something_else = !text::contains_any(document, &["\"specs\"", "\"forbidOnly\""]);
        return Ok(());
    };
    let config = parsed.config.unwrap_or_default();
    let is_report = match &parsed.suites {
        Some(suites) => {
            config.root_dir.is_some() || suites.is_empty() || document.contains("\"specs\"")
        }
        // Jest's and other configurations have a `rootDir` too. Only a damaged report lacks suites.
        None => !report.gaps.is_empty(),
    };
    if !is_report {
        report.is_something_else = true;
        return Ok(());
    }

    report.runner = Some(Runner::Playwright);
    read_config(config, report);
    for mut file in parsed.suites.unwrap_or_default() {
        file.title = file.title.replace('\\', "/");
        read_suite(file, &[], report);
    }
    for error in &parsed.errors {
        let message = describe(error, None, &Case::default()).message;
        report.error_outside_tests("", &message);
    }
    let mut shown = report.tally();
    shown.tests += report.never_ran.len() as u64;
    report.weigh_claim(read_claim(&parsed.stats), shown);
    Ok(())
}

/// Whether `name` is that of a JavaScript or TypeScript file, as `.cjs` and `.mts` also are.
pub(super) fn is_test_file(name: &str) -> bool {
    let extension = content_type::extension(name);
    matches!(
        extension.trim_start_matches(['c', 'm']),
        "js" | "ts" | "jsx" | "tsx"
    )
}

fn read_config(config: Config, report: &mut Report) {
    let projects = config.projects.into_iter();
    report.output_directories = projects.filter_map(|project| project.output_dir).collect();
    if let Some(file) = &config.config_file
        && let Some((directory, _)) = file.rsplit_once(['/', '\\'])
    {
        report.project_directory = Some(directory.to_owned());
    }
}

fn read_claim(stats: &Stats) -> Tally {
    let counts = [stats.expected, stats.skipped, stats.unexpected, stats.flaky];
    Tally {
        tests: counts.into_iter().map(Number::count).sum(),
        failures: stats.unexpected.count(),
    }
}

fn read_suite(suite: Suite, outer_path: &[String], report: &mut Report) {
    let mut path = outer_path.to_vec();
    if !suite.title.is_empty() {
        path.push(suite.title);
    }
    for spec in suite.specs {
        let location = spec.file.map(|file| Location {
            file,
            line: spec.line.whole(),
        });
        if spec.tests.is_empty() && report.gaps.is_empty() {
            let message = format!("gives `{}` no result", spec.title);
            report.gap(GapCode::BrokenReport, message);
        }
        for test in spec.tests {
            let case = Case {
                name: spec.title.clone(),
                suite: path.clone(),
                ..Case::default()
            };
            read_test(test, case, location.as_ref(), report);
        }
    }
    for inner in suite.suites {
        read_suite(inner, &path, report);
    }
}

/// Fills in `case`, which has only its name and suite, and adds it to the report.
fn read_test(test: Test, mut case: Case, location: Option<&Location>, report: &mut Report) {
    let expected = test.expected_status.as_deref().unwrap_or("passed");
    let attempts: Vec<Attempt> = test
        .results
        .iter()
        .map(|result| read_attempt(result, expected, location, &case))
        .collect();
    let last_status = attempts
        .last()
        .map(|attempt| attempt.status)
        .unwrap_or_default();
    let has_failed = last_status == CaseStatus::Failed;
    case.status = match test.status.as_deref() {
        Some("unexpected") => CaseStatus::Failed,
        Some("expected") | None if has_failed => CaseStatus::Failed,
        Some("expected") => CaseStatus::Passed,
        Some("flaky") => CaseStatus::Flaky,
        Some("skipped") => CaseStatus::Skipped,
        // The cut came before the verdict.
        None if !report.gaps.is_empty() => return,
        _ => last_status,
    };
    case.project = test.project_name.filter(|project| !project.is_empty());
    if case.status == CaseStatus::Skipped && was_meant_to_run(&test.expected_status, &test.results)
    {
        report.never_ran.push(case.label());
        return;
    }
    case.expected_failure = expected == "failed";
    case.note = read_note(test.annotations);
    case.failure = failure::last_of(&attempts);
    let attempt_count = attempts.len();
    if attempt_count > 1 {
        case.attempts = attempts;
    }

    let mut attached = Vec::new();
    for (index, result) in test.results.into_iter().enumerate() {
        if index + 1 == attempt_count {
            case.duration_ms = result.duration.as_milliseconds();
            flatten_steps(result.steps, 0, &mut case.steps);
        }
        for attachment in result.attachments {
            attached.push(
                attachment
                    .into_attached(report)
                    .of_attempt(index, attempt_count),
            );
        }
        for (name, chunks) in [("stdout", result.stdout), ("stderr", result.stderr)] {
            if let Some(log) = Attached::log(name, join_chunks(chunks)) {
                attached.push(log.of_attempt(index, attempt_count));
            }
        }
    }
    report.cases.push(Reported { case, attached });
}

fn read_attempt(result: &Try, expected: &str, location: Option<&Location>, case: &Case) -> Attempt {
    let actual = match result.status.as_deref() {
        Some("skipped" | "interrupted") | None => {
            return Attempt {
                failure: None,
                status: CaseStatus::Skipped,
            };
        }
        Some(actual) => actual,
    };
    if actual == expected {
        return Attempt {
            failure: None,
            status: CaseStatus::Passed,
        };
    }
    let failure = match result.error.as_ref().or(result.errors.first()) {
        Some(error) => describe(error, location, case),
        None => {
            let unexplained = Error {
                message: Some(format!("expected status {expected}, got {actual}")),
                ..Error::default()
            };
            describe(&unexplained, location, case)
        }
    };
    Attempt {
        failure: Some(failure),
        status: CaseStatus::Failed,
    }
}

/// Playwright's JSON also calls a test skipped that was stopped, or that a failure kept from starting.
fn was_meant_to_run(expected_status: &Option<String>, results: &[Try]) -> bool {
    match expected_status.as_deref() {
        Some(expected) => expected != "skipped",
        None => results
            .last()
            .is_some_and(|last| last.status.as_deref() == Some("interrupted")),
    }
}

/// Why the test is skipped, or is expected to fail.
fn read_note(annotations: Vec<Annotation>) -> Option<String> {
    let mut annotations = annotations.into_iter();
    let excuse =
        annotations.find(|note| matches!(note.r#type.as_str(), "skip" | "fixme" | "fail"))?;
    excuse.description
}

fn join_chunks(chunks: Vec<Chunk>) -> Vec<u8> {
    let mut output = Vec::new();
    for chunk in chunks {
        if let Some(text) = chunk.text {
            output.extend_from_slice(text.as_bytes());
        } else if let Some(bytes) = chunk.buffer.as_deref().and_then(json::decode_base64) {
            output.extend_from_slice(&bytes);
        }
    }
    output
}

fn flatten_steps(steps: Vec<TryStep>, depth: u32, flat: &mut Vec<Step>) {
    for step in steps {
        let status = match step.error {
            Some(_) => StepStatus::Failed,
            None => StepStatus::Passed,
        };
        flat.push(Step {
            depth,
            status,
            title: step.title,
        });
        flatten_steps(step.steps, depth + 1, flat);
    }
}

/// Makes a failure of `error`. If that names no place, the test's own will do.
fn describe(error: &Error, test_location: Option<&Location>, case: &Case) -> Box<Failure> {
    let message = error
        .message
        .as_deref()
        .or(error.value.as_deref())
        .unwrap_or_default();
    let stack = error.stack.as_deref().unwrap_or_default();
    let mut failure = failure::describe(message, stack, error.location.clone(), case);
    if failure.location.is_none() {
        failure.location = test_location.cloned();
    }
    failure
}
