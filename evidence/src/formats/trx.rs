//! Visual Studio's TRX, as `dotnet test` writes it.

use std::collections::HashMap;

use super::failure;
use super::reader::{Reader, Start};
use super::report::{Attached, Content, Report, Reported, Tally, parse_count, seconds_to_ms};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{Case, CaseStatus, GapCode, Role, text};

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

    let first_case = report.cases.len();
    for result in run.items_of("Results") {
        read_test(result, &classes, deployment, report);
    }

    let Some(summary) = run.at(&["ResultSummary"]) else {
        return;
    };
    let shown = Tally::of(&report.cases[first_case..]);
    if let Some(reason) = reason_for_abort(summary, shown) {
        let outcome = summary.attribute("outcome").unwrap_or_default();
        report.gap(
            GapCode::RunnerError,
            format!("gives the run the outcome `{outcome}`. {reason}"),
        );
        for Reported { case, .. } in &mut report.cases[first_case..] {
            // A test that is skipped on purpose has a reason.
            case.placeholder = case.status == CaseStatus::Skipped && case.note.is_none();
        }
    }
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

/// What went wrong with the whole run, unless its failing tests explain its outcome.
fn reason_for_abort<'a>(summary: &'a Element<'a>, shown: Tally) -> Option<&'a str> {
    let error = summary.items_of("RunInfos").find(|info| is_own_error(info));
    let is_aborted = match summary.attribute("outcome")?.as_str() {
        "Aborted" | "Timeout" => true,
        "Failed" | "Error" => shown.failures == 0 || error.is_some(),
        _ => false,
    };
    if !is_aborted {
        return None;
    }
    let info = error.or(summary.at(&["RunInfos", "RunInfo"]));
    Some(info.map_or("", |info| info.text_at(&["Text"])))
}

/// Whether a message of the run is an error, and more than an echo of a failing test. A crash is told
/// in the machine's language, so it is the echoes that are known by their words.
fn is_own_error(info: &Element) -> bool {
    let message = info.text_at(&["Text"]);
    let by_xunit = message.contains("[xUnit.net") && !message.contains("Catastrophic");
    // The testing platform exits with 2 when a test has failed.
    let by_platform = message.contains("testingplatform/exitcodes") && message.contains("'2'");
    info.attribute("outcome").as_deref() == Some("Error") && !by_xunit && !by_platform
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

fn parse_status(outcome: &str) -> Option<CaseStatus> {
    match outcome {
        "Passed" | "PassedButRunAborted" | "Warning" => Some(CaseStatus::Passed),
        "Failed" | "Error" | "Timeout" | "Aborted" => Some(CaseStatus::Failed),
        "NotExecuted" | "NotRunnable" | "Inconclusive" | "Pending" | "InProgress" | "Completed"
        | "Disconnected" => Some(CaseStatus::Skipped),
        _ => None,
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

/// Reads a test. One that is driven by data gives a case for each row.
fn read_test(
    result: &Element,
    classes: &HashMap<String, String>,
    deployment: &str,
    report: &mut Report,
) {
    let class = result.attribute("testId").and_then(|id| classes.get(&id));
    let whole = read_result(result, class, deployment, report);
    let first_row = report.cases.len();
    for row in result.items_of("InnerResults") {
        let mut reported = read_result(row, class, deployment, report);
        if reported.case.name.is_empty() {
            reported.case.name.clone_from(&whole.case.name);
        }
        report.cases.push(reported);
    }
    let rows = Tally::of(&report.cases[first_row..]);
    let fails_by_itself = whole.case.status == CaseStatus::Failed && rows.failures == 0;
    if rows.tests == 0 || fails_by_itself {
        report.cases.push(whole);
    } else {
        report.cases[first_row].attached.extend(whole.attached);
    }
}

fn read_result(
    result: &Element,
    class: Option<&String>,
    deployment: &str,
    report: &mut Report,
) -> Reported {
    let [name, outcome, duration, directory] = result.attributes([
        "testName",
        "outcome",
        "duration",
        "relativeResultsDirectory",
    ]);
    let mut case = Case {
        name: name.unwrap_or_default(),
        duration_ms: duration.as_deref().and_then(parse_duration_ms),
        ..Case::default()
    };
    if let Some(class) = class {
        case.name = text::without_class(&case.name, class).to_owned();
        case.suite = vec![class.clone()];
    }
    // The schema's default is `Error`, and writers leave a default out.
    let outcome = outcome.as_deref().unwrap_or("Error");
    match parse_status(outcome) {
        Some(status) => case.status = status,
        None => report.unknown_result(&case, outcome),
    }

    let message = result.text_at(&["Output", "ErrorInfo", "Message"]);
    if case.status == CaseStatus::Failed {
        let trace = result.text_at(&["Output", "ErrorInfo", "StackTrace"]);
        case.failure = Some(failure::describe(message, trace, None, &case));
    } else {
        case.note = text::non_blank(message);
    }

    let attached = read_attached(result, deployment, directory.as_deref().unwrap_or("."));
    Reported { case, attached }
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
