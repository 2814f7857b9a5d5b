//! Visual Studio's TRX, as `dotnet test` writes it.

use std::collections::HashMap;

use super::failure;
use super::reader::{Reader, Start};
use super::report::{Attached, Content, Report, Reported, Tally, seconds_to_ms};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{Case, CaseStatus, GapCode, Role, Step, StepStatus, text};

pub(super) const READER: Reader = Reader::of_tests("trx", recognises, read);

fn recognises(start: &Start) -> bool {
    start.xml_root == Some("TestRun")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    xml::read(document, "UnitTestResult", report, read_run)
}

fn read_run(run: &Element, report: &mut Report) {
    let classes = classes_by_test_id(run);
    let deployment = run
        .at(&["TestSettings", "Deployment"])
        .and_then(|deployment| deployment.attribute("runDeploymentRoot"));
    let deployment = deployment.as_deref().unwrap_or(".");

    let mut shown = Tally::default();
    for result in run.items_of("Results") {
        let reported = read_result(result, &classes, deployment);
        shown.tests += 1;
        if reported.case.status == CaseStatus::Failed {
            shown.failures += 1;
        }
        report.cases.push(reported);
    }

    let Some(summary) = run.at(&["ResultSummary"]) else {
        return;
    };
    note_outcome(summary, shown, report);
    if let Some(counters) = summary.at(&["Counters"]) {
        report.weigh_claim(read_claim(run, counters), shown);
    }
}

fn classes_by_test_id(run: &Element) -> HashMap<String, String> {
    let mut classes = HashMap::new();
    for test in run.items_of("TestDefinitions") {
        let id = test.attribute("id");
        let class = test
            .at(&["TestMethod"])
            .and_then(|method| method.attribute("className"));
        if let (Some(id), Some(class)) = (id, class) {
            // Older writers follow the class with its assembly and version.
            let class = class.split(',').next().unwrap_or_default();
            classes.insert(id, class.to_owned());
        }
    }
    classes
}

/// Notes an outcome of the whole run that its cases do not explain.
fn note_outcome(summary: &Element, shown: Tally, report: &mut Report) {
    let outcome = summary.attribute("outcome").unwrap_or_default();
    let is_unexplained = match outcome.as_str() {
        "Aborted" | "Timeout" => true,
        "Failed" | "Error" => shown.failures == 0,
        _ => false,
    };
    if is_unexplained {
        let reason = summary.text_at(&["RunInfos", "RunInfo", "Text"]);
        report.gap(
            GapCode::RunnerError,
            format!("gives the run the outcome `{outcome}`. {reason}"),
        );
    }
}

fn read_claim(run: &Element, counters: &Element) -> Tally {
    let [total, failed, errors] = counters
        .attributes(["total", "failed", "error"])
        .map(parse_count);
    let failures = failed + errors;
    // The rows of a data-driven test are counted in the header, and listed inside one result.
    let has_rows = run
        .items_of("Results")
        .any(|result| result.at(&["InnerResults"]).is_some());
    if has_rows {
        Tally {
            tests: 0,
            failures: failures.min(1),
        }
    } else {
        Tally {
            tests: total,
            failures,
        }
    }
}

fn parse_count(attribute: Option<String>) -> u64 {
    let count: u32 = attribute.unwrap_or_default().parse().unwrap_or(0);
    count.into()
}

fn parse_status(outcome: Option<&str>) -> CaseStatus {
    match outcome {
        Some("Passed") => CaseStatus::Passed,
        Some("Failed" | "Error" | "Timeout" | "Aborted") => CaseStatus::Failed,
        _ => CaseStatus::Skipped,
    }
}

/// Reads `hours:minutes:seconds`.
fn parse_duration_ms(duration: &str) -> Option<u64> {
    let mut seconds = 0.0;
    for part in duration.split(':') {
        seconds = seconds * 60.0 + part.parse::<f64>().ok()?;
    }
    seconds_to_ms(seconds)
}

fn read_result(result: &Element, classes: &HashMap<String, String>, deployment: &str) -> Reported {
    let [name, id, outcome, duration, directory] = result.attributes([
        "testName",
        "testId",
        "outcome",
        "duration",
        "relativeResultsDirectory",
    ]);
    let mut case = Case {
        name: name.unwrap_or_default(),
        status: parse_status(outcome.as_deref()),
        duration_ms: duration.as_deref().and_then(parse_duration_ms),
        ..Case::default()
    };
    if let Some(class) = id.and_then(|id| classes.get(&id)) {
        case.name = without_class(&case.name, class).to_owned();
        case.suite = vec![class.clone()];
    }

    // The error that counts is that of the last row to fail, if any did.
    let mut culprit = result;
    for row in result.items_of("InnerResults") {
        let step = read_row(row);
        if step.status == StepStatus::Failed {
            case.status = CaseStatus::Failed;
            culprit = row;
        }
        case.steps.push(step);
    }
    let message = culprit.text_at(&["Output", "ErrorInfo", "Message"]);
    if case.status == CaseStatus::Failed {
        let trace = culprit.text_at(&["Output", "ErrorInfo", "StackTrace"]);
        case.failure = Some(failure::describe(message, trace, None, &case));
    } else if !text::is_blank(message) {
        case.note = Some(message.trim().to_owned());
    }

    let attached = read_attached(result, deployment, directory.as_deref().unwrap_or("."));
    Reported { case, attached }
}

fn without_class<'a>(name: &'a str, class: &str) -> &'a str {
    let method = name
        .strip_prefix(class)
        .and_then(|rest| rest.strip_prefix('.'));
    method.unwrap_or(name)
}

/// A row of a data-driven test, as a step.
fn read_row(row: &Element) -> Step {
    let [title, outcome] = row.attributes(["testName", "outcome"]);
    let status = match parse_status(outcome.as_deref()) {
        CaseStatus::Failed => StepStatus::Failed,
        CaseStatus::Skipped => StepStatus::Skipped,
        CaseStatus::Passed | CaseStatus::Flaky => StepStatus::Passed,
    };
    Step {
        depth: 0,
        status,
        title: title.unwrap_or_default(),
    }
}

fn read_attached(result: &Element, deployment: &str, directory: &str) -> Vec<Attached> {
    let mut attached = Vec::new();
    for (name, tag) in [("stdout", "StdOut"), ("stderr", "StdErr")] {
        if let Some(log) = Attached::log(name, result.text_at(&["Output", tag])) {
            attached.push(log);
        }
    }
    for file in result.items_of("ResultFiles") {
        let Some(mut path) = file.attribute("path") else {
            continue;
        };
        let name = text::file_name(&path).to_owned();
        let has_drive_letter = path.get(1..2) == Some(":");
        if !path.starts_with('/') && !has_drive_letter {
            path = format!("{deployment}/In/{directory}/{path}");
        }
        attached.push(Attached::new(name, Content::Path(path), Role::Attachment));
    }
    attached
}
