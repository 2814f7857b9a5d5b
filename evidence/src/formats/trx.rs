//! Visual Studio's TRX, as `dotnet test` writes it.

use std::collections::HashMap;

use super::xml::{self, Element};
use super::{Attached, Content, Report, Reported, duration_ms, failure};
use crate::limits::Limit;
use crate::{Case, CaseStatus, Role, Step, StepStatus};

pub(super) fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    xml::read(document, "UnitTestResult", report, |runs, report| {
        runs.iter().for_each(|run| read_run(run, report))
    })
}

fn read_run(run: &Element, report: &mut Report) {
    let class = |test: &Element| match (
        test.attributes(["id"]),
        test.at(&["TestMethod"])?.attributes(["className"]),
    ) {
        // Older writers follow the class with its assembly and version.
        ([Some(id)], [Some(class)]) => Some((id, class.split(',').next()?.to_owned())),
        _ => None,
    };
    let classes: HashMap<String, String> = run
        .all("TestDefinitions")
        .flat_map(|tests| &tests.children)
        .filter_map(class)
        .collect();
    let deployment = run
        .at(&["TestSettings", "Deployment"])
        .and_then(|deployment| deployment.attributes(["runDeploymentRoot"])[0].take());
    let before = report.tally();
    for result in run.all("Results").flat_map(|results| &results.children) {
        let reported = read_result(result, &classes, deployment.as_deref().unwrap_or("."));
        report.cases.push(reported);
    }
    let (cases, failed) = (report.tally().0 - before.0, report.tally().1 - before.1);

    let Some(summary) = run.at(&["ResultSummary"]) else {
        return;
    };
    let outcome = summary.attributes(["outcome"])[0]
        .take()
        .unwrap_or_default();
    if matches!(outcome.as_str(), "Aborted" | "Timeout")
        || (failed == 0 && matches!(outcome.as_str(), "Failed" | "Error"))
    {
        let reason = summary
            .at(&["RunInfos", "RunInfo", "Text"])
            .map_or("", |text| &text.text);
        report.gap(
            crate::GapCode::RunnerError,
            format!("gives the run the outcome `{outcome}`. {reason}"),
        );
    }
    // The rows of a data-driven test are counted in the header, and listed inside one result.
    let has_rows = run
        .all("Results")
        .flat_map(|results| &results.children)
        .any(|result| result.at(&["InnerResults"]).is_some());
    if let Some(counters) = summary.at(&["Counters"]) {
        let [total, failures, errors] =
            counters
                .attributes(["total", "failed", "error"])
                .map(|count| {
                    count
                        .and_then(|count| count.parse::<u32>().ok())
                        .map_or(0, u64::from)
                });
        report.weigh_claim(
            if has_rows {
                (0, (failures + errors).min(1))
            } else {
                (total, failures + errors)
            },
            (cases, failed),
        );
    }
}

fn status(outcome: Option<&str>) -> CaseStatus {
    match outcome {
        Some("Passed") => CaseStatus::Passed,
        Some("Failed" | "Error" | "Timeout" | "Aborted") => CaseStatus::Failed,
        _ => CaseStatus::Skipped,
    }
}

fn read_result(result: &Element, classes: &HashMap<String, String>, deployment: &str) -> Reported {
    let [name, id, outcome, duration, directory] = result.attributes([
        "testName",
        "testId",
        "outcome",
        "duration",
        "relativeResultsDirectory",
    ]);
    let (name, class) = (name.unwrap_or_default(), id.and_then(|id| classes.get(&id)));
    let mut case = Case {
        name: class
            .and_then(|class| name.strip_prefix(class.as_str())?.strip_prefix('.'))
            .unwrap_or(&name)
            .to_owned(),
        suite: class.into_iter().cloned().collect(),
        status: status(outcome.as_deref()),
        ..Case::default()
    };
    let seconds = duration.and_then(|duration| {
        duration.split(':').try_fold(0.0, |sum, part| {
            Some(sum * 60.0 + part.parse::<f64>().ok()?)
        })
    });
    case.duration_ms = seconds.and_then(|seconds| duration_ms(seconds * 1000.0));

    let mut culprit = result;
    for row in result.all("InnerResults").flat_map(|rows| &rows.children) {
        let [title, outcome] = row.attributes(["testName", "outcome"]);
        let status = match status(outcome.as_deref()) {
            CaseStatus::Failed => {
                (case.status, culprit) = (CaseStatus::Failed, row);
                StepStatus::Failed
            }
            CaseStatus::Skipped => StepStatus::Skipped,
            _ => StepStatus::Passed,
        };
        case.steps.push(Step {
            depth: 0,
            status,
            title: title.unwrap_or_default(),
        });
    }
    let error = |part| {
        culprit
            .at(&["Output", "ErrorInfo", part])
            .map_or("", |element| &element.text)
    };
    match case.status {
        CaseStatus::Failed => {
            case.failure = Some(failure::describe(
                error("Message"),
                error("StackTrace"),
                None,
                &case,
            ))
        }
        _ => case.note = Some(error("Message").trim().to_owned()).filter(|note| !note.is_empty()),
    }

    let logs = [("stdout", "StdOut"), ("stderr", "StdErr")]
        .into_iter()
        .filter_map(|(name, part)| {
            Attached::log(name, result.at(&["Output", part])?.text.as_bytes())
        });
    let files = result
        .all("ResultFiles")
        .flat_map(|files| &files.children)
        .filter_map(|file| {
            let path = file.attributes(["path"])[0].take()?;
            let name = path.rsplit(['/', '\\']).next()?.to_owned();
            let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
            let path = if is_absolute {
                path
            } else {
                format!(
                    "{deployment}/In/{}/{path}",
                    directory.as_deref().unwrap_or(".")
                )
            };
            Some(Attached::new(name, Content::Path(path), Role::Attachment))
        });
    Reported {
        case,
        attached: logs.chain(files).collect(),
    }
}
