//! The Common Test Report Format.

use serde::Deserialize;

use super::playwright::{self, Attachment};
use super::{Attached, Content, Report, Reported, duration_ms, failure, json};
use crate::limits::Limit;
use crate::{Attempt, Case, CaseStatus, Location, Role, Step, StepStatus};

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
    #[serde(deserialize_with = "claim")]
    tests: u32,
    #[serde(deserialize_with = "claim")]
    failed: u32,
}

/// A summary only claims, so an odd number in it must not cost the cases.
fn claim<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    Ok(value
        .as_f64()
        .or_else(|| value.as_str()?.parse().ok())
        .unwrap_or(0.0) as u32)
}

/// A test, or one attempt at it, which has the same fields but fewer.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    name: String,
    status: Option<String>,
    duration: Option<f64>,
    suite: Option<Suite>,
    browser: Option<String>,
    device: Option<String>,
    file_path: Option<String>,
    line: Option<u32>,
    message: Option<String>,
    trace: Option<String>,
    flaky: Option<bool>,
    retries: Option<u32>,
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

pub(super) fn read(document: &str, report: &mut Report) -> Result<bool, Limit> {
    let is_declared = document.contains("\"reportFormat\"");
    if !is_declared
        && !(document.contains("\"tests\"")
            && (document.contains("\"tool\"") || document.contains("\"summary\"")))
    {
        return Ok(false);
    }
    let Some(Document { results }) = json::read(document, report)? else {
        return Ok(is_declared || document.contains("\"tool\""));
    };
    let Some(tests) = results.tests else {
        if report.gaps.is_empty() {
            report.gap(crate::GapCode::BrokenReport, "has no `results.tests`");
        }
        return Ok(is_declared);
    };
    report.by_playwright = results.tool.name.eq_ignore_ascii_case("playwright");
    report.hides_flaky = tests
        .iter()
        .all(|test| test.flaky.is_none() && test.retries.is_none());
    let is_whole = report.gaps.is_empty();
    for test in tests
        .into_iter()
        .filter(|test| is_whole || test.status.is_some())
    {
        read_test(test, report);
    }
    if is_whole {
        report.weigh_claim(
            (results.summary.tests.into(), results.summary.failed.into()),
            report.tally(),
        );
    }
    Ok(true)
}

fn status(test: &Test) -> Option<CaseStatus> {
    match test.status.as_deref()?.to_ascii_lowercase().as_str() {
        "passed" => Some(CaseStatus::Passed),
        "failed" => Some(CaseStatus::Failed),
        "skipped" | "pending" | "other" => Some(CaseStatus::Skipped),
        _ => None,
    }
}

fn read_test(mut test: Test, report: &mut Report) {
    let mut case = Case {
        name: std::mem::take(&mut test.name),
        duration_ms: test.duration.and_then(duration_ms),
        ..Case::default()
    };
    case.suite = match test.suite.take() {
        Some(Suite::Path(path)) => path,
        Some(Suite::Joined(path)) => path.split(" > ").map(str::to_owned).collect(),
        // The file's directory may differ between machines.
        None => test
            .file_path
            .iter()
            .filter_map(|path| path.rsplit(['/', '\\']).next())
            .map(str::to_owned)
            .collect(),
    };
    case.suite.retain(|suite| !suite.is_empty());
    case.project = match &case.suite[..] {
        [_, file, ..] if report.by_playwright && playwright::is_test_file(file) => {
            Some(case.suite.remove(0))
        }
        _ => test
            .browser
            .take()
            .or(test.device.take())
            .filter(|project| !project.is_empty()),
    };
    case.status = status(&test).unwrap_or_else(|| {
        report.gap(
            crate::GapCode::BrokenReport,
            format!("gives `{}` no status that CTRF has", case.full_name()),
        );
        CaseStatus::Skipped
    });

    let attempt = |attempt: &Test| {
        let status = status(attempt).unwrap_or_default();
        let (message, trace) = (
            attempt.message.as_deref().unwrap_or_default(),
            attempt.trace.as_deref().unwrap_or_default(),
        );
        let failure = (status == CaseStatus::Failed).then(|| {
            let mut failure = failure::describe(message, trace, None, &case);
            failure.location = failure
                .location
                .or(test.file_path.clone().map(|file| Location {
                    file,
                    line: test.line,
                }));
            failure
        });
        Attempt { failure, status }
    };
    // Some writers list the last attempt among the retries, and some only the earlier ones.
    let retries = test.retry_attempts.as_deref().unwrap_or_default();
    let lists_last = retries.last().and_then(status) == Some(CaseStatus::Passed)
        || test
            .retries
            .is_some_and(|count| retries.len() > count as usize);
    let earlier = retries.len() - usize::from(lists_last);
    let attempts: Vec<Attempt> = retries[..earlier]
        .iter()
        .chain([&test])
        .map(attempt)
        .collect();
    case.failure = attempts
        .iter()
        .rev()
        .find_map(|attempt| attempt.failure.clone());
    if case.status == CaseStatus::Passed
        && test
            .flaky
            .unwrap_or(case.failure.is_some() || test.retries > Some(0))
    {
        case.status = CaseStatus::Flaky;
    }
    case.attempts = if earlier > 0 { attempts } else { Vec::new() };
    for step in test.steps.take().into_iter().flatten() {
        let status = match status(&step) {
            Some(CaseStatus::Passed) => StepStatus::Passed,
            Some(CaseStatus::Failed) => StepStatus::Failed,
            _ => StepStatus::Skipped,
        };
        case.steps.push(Step {
            depth: 0,
            status,
            title: step.name,
        });
    }

    let mut attached = Vec::new();
    let tries = test
        .retry_attempts
        .take()
        .into_iter()
        .flatten()
        .take(earlier)
        .chain([test]);
    for (index, test) in tries.enumerate() {
        let files = test
            .attachments
            .into_iter()
            .flatten()
            .map(|attachment| attachment.into_attached(report.by_playwright));
        let picture = test
            .screenshot
            .as_deref()
            .and_then(json::decode_base64)
            .map(|body| Attached::new("screenshot", Content::Body(body), Role::Diagnostic));
        let logs = [("stdout", test.stdout), ("stderr", test.stderr)]
            .into_iter()
            .filter_map(|(name, lines)| {
                Attached::log(
                    name,
                    lines?
                        .iter()
                        .flat_map(|line| [line.trim_end_matches('\n'), "\n"])
                        .collect::<String>(),
                )
            });
        attached.extend(
            files
                .chain(picture)
                .chain(logs)
                .map(|item| item.of_attempt(index, earlier + 1)),
        );
    }
    report.cases.push(Reported { case, attached });
}
