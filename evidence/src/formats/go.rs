//! The event stream of `go test -json`.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::{Attached, Report, Reported, duration_ms, failure};
use crate::limits::{self, Limit};
use crate::{Case, CaseStatus};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(alias = "ImportPath")]
    package: Option<String>,
    test: Option<String>,
    output: Option<String>,
    elapsed: Option<f64>,
}

#[derive(Default)]
struct Package {
    /// Whether it passed, once it has ended.
    passed: Option<bool>,
    output: String,
}

struct Test {
    case: Case,
    ended: bool,
    output: String,
}

pub(super) fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    let (mut packages, mut tests, mut latest) = (
        BTreeMap::<String, Package>::new(),
        Vec::<Test>::new(),
        HashMap::new(),
    );
    let mut is_cut = false;
    // The compiler's complaints come between the events as plain text, and before Go 1.24 so did its verdict.
    for line in document
        .lines()
        .filter(|line| line.starts_with("FAIL\t") && line.ends_with(" failed]"))
    {
        report.gap(
            crate::GapCode::RunnerError,
            format!(
                "has a package whose tests never ran: {}",
                line.replace('\t', " ")
            ),
        );
    }
    for line in document.lines().filter(|line| line.starts_with('{')) {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            is_cut = true;
            continue;
        };
        // A build event names `pkg [pkg.test]`.
        let name = event
            .package
            .as_deref()
            .and_then(|name| name.split(' ').next())
            .unwrap_or_default()
            .to_owned();
        let package = packages.entry(name.clone()).or_default();
        let Some(title) = event.test else {
            package.output += event.output.as_deref().unwrap_or_default();
            match event.action.as_str() {
                "pass" | "skip" => package.passed = package.passed.or(Some(true)),
                "fail" | "build-fail" => package.passed = Some(false),
                _ => {}
            }
            continue;
        };
        let key = (name, title);
        if event.action == "run" || !latest.contains_key(&key) {
            tests.push(Test {
                case: Case {
                    name: key.1.clone(),
                    suite: vec![key.0.clone()],
                    ..Case::default()
                },
                ended: false,
                output: String::new(),
            });
            limits::CASES.check(tests.len())?;
            latest.insert(key.clone(), tests.len() - 1);
        }
        let test = &mut tests[latest[&key]];
        test.output.extend(event.output.filter(|line| {
            !["=== ", "--- "]
                .iter()
                .any(|frame| line.trim_start().starts_with(frame))
        }));
        test.case.status = match event.action.as_str() {
            "pass" | "bench" => CaseStatus::Passed,
            "fail" => CaseStatus::Failed,
            "skip" => CaseStatus::Skipped,
            _ => continue,
        };
        (test.ended, test.case.duration_ms) = (
            true,
            event
                .elapsed
                .and_then(|seconds| duration_ms(seconds * 1000.0)),
        );
    }

    let mut explained = std::collections::HashSet::new();
    for Test {
        mut case,
        ended,
        output,
    } in tests
    {
        // A benchmark has no event for its end, and neither has a test that took its package down.
        case.status = match (ended, packages[&case.suite[0]].passed) {
            (true, _) => case.status,
            (false, Some(true)) => CaseStatus::Passed,
            (false, Some(false)) => CaseStatus::Failed,
            (false, None) => continue,
        };
        if case.status == CaseStatus::Failed {
            case.failure = Some(failure::describe("", &output, None, &case));
            explained.insert(case.suite[0].clone());
        }
        report.cases.push(Reported {
            case,
            attached: Attached::log("stdout", output).into_iter().collect(),
        });
    }
    for (name, package) in packages
        .iter()
        .filter(|(name, package)| package.passed == Some(false) && !explained.contains(*name))
    {
        report.gap(
            crate::GapCode::RunnerError,
            format!(
                "says that `{name}` failed outside any test: {}",
                package.output
            ),
        );
    }
    if is_cut || packages.values().any(|package| package.passed.is_none()) {
        report.cut_short();
    }
    Ok(())
}
