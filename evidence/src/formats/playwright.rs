//! Playwright's JSON reporter, and what its other reporters share with it.

use serde::Deserialize;

use super::{Attached, Content, Report, Reported, duration_ms, failure, json};
use crate::limits::Limit;
use crate::{Attempt, Case, CaseStatus, Location, Role, Step, StepStatus, content_type};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    config: Option<Config>,
    suites: Option<Vec<Suite>>,
    errors: Vec<Error>,
    stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    config_file: Option<String>,
    root_dir: Option<String>,
    projects: Vec<Project>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Project {
    output_dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    expected: u32,
    skipped: u32,
    unexpected: u32,
    flaky: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Suite {
    title: String,
    specs: Vec<Spec>,
    suites: Vec<Suite>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    title: String,
    tests: Vec<Test>,
    file: Option<String>,
    line: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    annotations: Vec<Annotation>,
    expected_status: Option<String>,
    project_name: Option<String>,
    results: Vec<Try>,
    status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotation {
    r#type: String,
    description: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Try {
    status: Option<String>,
    duration: Option<f64>,
    error: Option<Error>,
    errors: Vec<Error>,
    stdout: Vec<Chunk>,
    stderr: Vec<Chunk>,
    steps: Vec<TryStep>,
    attachments: Vec<Attachment>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    message: Option<String>,
    stack: Option<String>,
    value: Option<String>,
    location: Option<Location>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    text: Option<String>,
    buffer: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TryStep {
    title: String,
    error: Option<serde::de::IgnoredAny>,
    steps: Vec<TryStep>,
}

/// CTRF writes attachments the same way.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Attachment {
    name: String,
    content_type: Option<String>,
    path: Option<String>,
    body: Option<String>,
}

pub(super) fn read(document: &str, report: &mut Report) -> Result<bool, Limit> {
    let Some(parsed) = json::read::<Document>(document, report)? else {
        return Ok(document.contains("\"specs\"") || document.contains("\"forbidOnly\""));
    };
    // Jest's and other configurations have a `rootDir` too.
    let config = parsed.config.unwrap_or_default();
    let is_ours = |suites: &Vec<Suite>| {
        config.root_dir.is_some() || suites.is_empty() || document.contains("\"specs\"")
    };
    if !parsed
        .suites
        .as_ref()
        .map_or(!report.gaps.is_empty(), is_ours)
    {
        return Ok(false);
    }
    report.by_playwright = true;
    report.output_directories = config
        .projects
        .into_iter()
        .filter_map(|project| project.output_dir)
        .collect();
    report.project_directory = config
        .config_file
        .and_then(|file| Some(file.rsplit_once(['/', '\\'])?.0.to_owned()));
    for file in parsed.suites.into_iter().flatten() {
        read_suite(
            Suite {
                title: file.title.replace('\\', "/"),
                ..file
            },
            &[],
            report,
        );
    }
    for error in &parsed.errors {
        report.gap(
            crate::GapCode::RunnerError,
            format!(
                "has an error outside any test: {}",
                describe(error, None, &Case::default()).message
            ),
        );
    }
    let Stats {
        expected,
        skipped,
        unexpected,
        flaky,
    } = parsed.stats;
    report.weigh_claim(
        (
            [expected, skipped, unexpected, flaky]
                .map(u64::from)
                .iter()
                .sum(),
            unexpected.into(),
        ),
        report.tally(),
    );
    Ok(true)
}

fn read_suite(suite: Suite, outer: &[String], report: &mut Report) {
    let path: Vec<String> = outer
        .iter()
        .cloned()
        .chain(Some(suite.title).filter(|title| !title.is_empty()))
        .collect();
    for spec in suite.specs {
        let location = spec.file.map(|file| Location {
            file,
            line: spec.line,
        });
        for test in spec.tests {
            read_test(
                test,
                Case {
                    name: spec.title.clone(),
                    suite: path.clone(),
                    ..Case::default()
                },
                location.as_ref(),
                report,
            );
        }
    }
    suite
        .suites
        .into_iter()
        .for_each(|inner| read_suite(inner, &path, report));
}

fn read_test(test: Test, mut case: Case, location: Option<&Location>, report: &mut Report) {
    let expected = test.expected_status.as_deref().unwrap_or("passed");
    let attempt = |result: &Try| {
        let status = match result.status.as_deref() {
            Some("skipped" | "interrupted") | None => CaseStatus::Skipped,
            Some(status) if status == expected => CaseStatus::Passed,
            Some(_) => CaseStatus::Failed,
        };
        let unexplained = Error {
            message: result
                .status
                .as_ref()
                .map(|status| format!("expected status {expected}, got {status}")),
            ..Error::default()
        };
        let error = result
            .error
            .as_ref()
            .or(result.errors.first())
            .unwrap_or(&unexplained);
        Attempt {
            failure: (status == CaseStatus::Failed).then(|| describe(error, location, &case)),
            status,
        }
    };
    let attempts: Vec<Attempt> = test.results.iter().map(attempt).collect();
    let last = attempts.last().map(|attempt| attempt.status);
    case.status = match (test.status.as_deref(), last) {
        (Some("unexpected"), _) | (Some("expected") | None, Some(CaseStatus::Failed)) => {
            CaseStatus::Failed
        }
        (Some("flaky"), _) => CaseStatus::Flaky,
        (Some("expected"), _) => CaseStatus::Passed,
        (Some("skipped"), _) => CaseStatus::Skipped,
        // The cut came before the verdict.
        (None, _) if !report.gaps.is_empty() => return,
        (_, last) => last.unwrap_or_default(),
    };
    if test
        .results
        .last()
        .is_some_and(|result| result.status.as_deref() == Some("interrupted"))
    {
        report.gap(
            crate::GapCode::InterruptedCase,
            format!("says that `{}` was interrupted", case.full_name()),
        );
    } else if case.status == CaseStatus::Skipped && expected != "skipped" && test.results.is_empty()
    {
        report.gap(
            crate::GapCode::InterruptedCase,
            format!("says that `{}` never started", case.full_name()),
        );
    }
    case.project = test.project_name.filter(|project| !project.is_empty());
    case.note = test
        .annotations
        .into_iter()
        .find(|note| matches!(note.r#type.as_str(), "skip" | "fixme" | "fail"))
        .and_then(|note| note.description);
    case.failure = attempts
        .iter()
        .rev()
        .find_map(|attempt| attempt.failure.clone());
    case.attempts = if attempts.len() > 1 {
        attempts
    } else {
        Vec::new()
    };

    let (mut attached, count) = (Vec::new(), test.results.len());
    for (index, result) in test.results.into_iter().enumerate() {
        let logs = [("stdout", result.stdout), ("stderr", result.stderr)]
            .into_iter()
            .filter_map(|(name, chunks)| {
                let bytes = |chunk: Chunk| {
                    chunk
                        .text
                        .map(String::into_bytes)
                        .or_else(|| json::decode_base64(&chunk.buffer?))
                };
                Attached::log(
                    name,
                    chunks
                        .into_iter()
                        .filter_map(bytes)
                        .flatten()
                        .collect::<Vec<u8>>(),
                )
            });
        let files = result
            .attachments
            .into_iter()
            .map(|attachment| attachment.into_attached(true));
        attached.extend(files.chain(logs).map(|item| item.of_attempt(index, count)));
        case.duration_ms = result.duration.and_then(duration_ms);
        case.steps.clear();
        flatten_steps(result.steps, 0, &mut case.steps);
    }
    report.cases.push(Reported { case, attached });
}

fn flatten_steps(steps: Vec<TryStep>, depth: u32, flat: &mut Vec<Step>) {
    for step in steps {
        flat.push(Step {
            depth,
            status: if step.error.is_some() {
                StepStatus::Failed
            } else {
                StepStatus::Passed
            },
            title: step.title,
        });
        flatten_steps(step.steps, depth + 1, flat);
    }
}

fn describe(error: &Error, test: Option<&Location>, case: &Case) -> Box<crate::Failure> {
    let message = error
        .message
        .as_deref()
        .or(error.value.as_deref())
        .unwrap_or_default();
    let mut failure = failure::describe(
        message,
        error.stack.as_deref().unwrap_or_default(),
        error.location.clone(),
        case,
    );
    failure.location = failure.location.or(test.cloned());
    failure
}

impl Attachment {
    pub(super) fn into_attached(self, by_playwright: bool) -> Attached {
        let role = if by_playwright && is_runners_own(&self.name, self.path.as_deref()) {
            Role::Diagnostic
        } else {
            Role::Attachment
        };
        let body = || {
            self.body
                .as_deref()
                .and_then(json::decode_base64)
                .map_or(Content::Lost, Content::Body)
        };
        let content = self.path.clone().map_or_else(body, Content::Path);
        Attached {
            content_type: self.content_type,
            ..Attached::new(self.name, content, role)
        }
    }
}

/// Playwright copies what a test attaches into `attachments/`, and gives its own files fixed names.
fn is_runners_own(name: &str, path: Option<&str>) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_own_name = matches!(stem, "screenshot" | "video" | "trace")
        || ["test-failed-", "test-finished-", "video-"]
            .iter()
            .any(|start| stem.starts_with(start))
        || ["-expected", "-actual", "-diff", "-previous"]
            .iter()
            .any(|end| stem.ends_with(end));
    let is_copy = |path: &str| path.rsplit(['/', '\\']).nth(1) == Some("attachments");
    name.starts_with('_')
        || stem == "error-context"
        || path.is_some_and(|path| is_own_name && !is_copy(path))
}

/// The JUnit reporter gives only paths, of all attempts together. Names and attempts are read from them.
pub(super) fn attachments_by_path(paths: &[String]) -> Vec<Attached> {
    let retry = |path: &str| {
        path.split(['/', '\\'])
            .filter_map(|part| part.rsplit_once("-retry")?.1.parse::<u8>().ok())
            .next_back()
            .map_or(0, usize::from)
    };
    let count = paths.iter().map(|path| retry(path) + 1).max().unwrap_or(1);
    let attached = |path: &String| {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let name = stem
            .rsplit_once('-')
            .filter(|(_, hash)| hash.len() == 40)
            .map_or(file, |(name, _)| name);
        let role = if is_runners_own(name, Some(path)) {
            Role::Diagnostic
        } else {
            Role::Attachment
        };
        Attached::new(name, Content::Path(path.clone()), role).of_attempt(retry(path), count)
    };
    paths.iter().map(attached).collect()
}

pub(super) fn is_test_file(name: &str) -> bool {
    matches!(
        content_type::extension(name).trim_start_matches(['c', 'm']),
        "js" | "ts" | "jsx" | "tsx"
    )
}
