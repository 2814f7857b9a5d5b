//! JUnit XML, which has no specification and as many dialects as writers.

use std::collections::HashMap;

use super::xml::{self, Element};
use super::{Attached, Content, Report, Reported, duration_ms, failure, playwright};
use crate::limits::Limit;
use crate::{Attempt, Case, CaseStatus, Location, Role};

const FAILURES: [&str; 2] = ["failure", "error"];
const RETRIES: [&str; 4] = ["flakyFailure", "flakyError", "rerunFailure", "rerunError"];

pub(super) fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    xml::read(document, "testcase", report, |roots, report| {
        for root in roots {
            let [name, schema] = root.attributes(["name", "xsi:noNamespaceSchemaLocation"]);
            let by_nextest = name.as_deref() == Some("nextest-run");
            report.by_playwright = is_playwright(root);
            report.hides_skipped = by_nextest;
            report.hides_flaky =
                !by_nextest && !schema.is_some_and(|schema| schema.contains("surefire"));
            read_suite(root, &[], None, report);
        }
    })
}

/// Only Playwright puts a project in `hostname`. Anywhere else it names a machine, and identifies nothing.
fn is_playwright(root: &Element) -> bool {
    let [id, name] = root.attributes(["id", "name"]);
    if matches!(name.as_deref(), Some("vitest tests" | "jest tests")) {
        return false;
    }
    let (mut hosts, mut has_sign) = (HashMap::new(), id.is_some());
    for suite in root.all("testsuite") {
        let [Some(file), Some(host)] = suite.attributes(["name", "hostname"]) else {
            return false;
        };
        if !playwright::is_test_file(&file) {
            return false;
        }
        has_sign |= matches!(host.as_str(), "chromium" | "firefox" | "webkit")
            || suite.all("testcase").any(
                |case| matches!(case.attributes(["name"]), [Some(name)] if name.contains(" › ")),
            )
            || *hosts.entry(file).or_insert(host.clone()) != host;
    }
    has_sign && root.all("testsuite").next().is_some()
}

/// Reads a suite and those inside it, and returns how many cases and failures they show.
fn read_suite(
    suite: &Element,
    outer: &[String],
    project: Option<&str>,
    report: &mut Report,
) -> (u64, u64) {
    let [name, host, tests, failures, errors] =
        suite.attributes(["name", "hostname", "tests", "failures", "errors"]);
    let project = host
        .as_deref()
        .filter(|host| report.by_playwright && !host.is_empty())
        .or(project);
    let mut path = outer.to_vec();
    path.extend(
        name.as_deref()
            .filter(|name| suite.name() == "testsuite" && !matches!(*name, "" | "pytest"))
            .map(without_timestamp),
    );
    let mut shown = (0, 0);
    for child in &suite.children {
        let (cases, failures) = match child.name() {
            "testcase" => read_case(child, &path, project, report),
            "system-out" | "system-err" => {
                report.attached.extend(output(child).map(|log| Attached {
                    name: format!("{}/{}", path.join(" › "), log.name),
                    ..log
                }));
                (0, 0)
            }
            name if FAILURES.contains(&name) => {
                let message = read_failure(child, &Case::default()).message;
                report.gap(
                    crate::GapCode::RunnerError,
                    format!(
                        "has an error outside any test, in `{}`: {message}",
                        path.join(" › ")
                    ),
                );
                (0, 1)
            }
            "properties" => (0, 0),
            _ => read_suite(child, &path, project, report),
        };
        shown = (shown.0 + cases, shown.1 + failures);
    }
    let number = |claim: Option<String>| {
        claim
            .and_then(|claim| claim.trim().parse::<u32>().ok())
            .map_or(0, u64::from)
    };
    if suite.closed {
        report.weigh_claim((number(tests), number(failures) + number(errors)), shown);
    }
    shown
}

/// Python's xmlrunner ends each suite's name with the time of the run.
fn without_timestamp(name: &str) -> String {
    match name.rsplit_once('-') {
        Some((name, time))
            if time.len() == 14 && time.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            name.to_owned()
        }
        _ => name.to_owned(),
    }
}

fn read_case(
    element: &Element,
    path: &[String],
    project: Option<&str>,
    report: &mut Report,
) -> (u64, u64) {
    let [name, class, time, status, result] =
        element.attributes(["name", "classname", "time", "status", "result"]);
    let mut case = Case {
        name: name.unwrap_or_default(),
        suite: path.to_vec(),
        project: project.map(str::to_owned),
        ..Case::default()
    };
    case.duration_ms = time
        .and_then(|time| seconds(&time))
        .and_then(|seconds| duration_ms(seconds * 1000.0));
    case.suite.extend(class.filter(|class| {
        !class.trim().is_empty() && Some(class) != path.last() && *class != case.name
    }));
    if report.by_playwright {
        let title = project
            .and_then(|project| case.name.strip_prefix(&format!("[{project}] ")))
            .unwrap_or(&case.name);
        let mut titles: Vec<String> = title.split(" › ").map(str::to_owned).collect();
        case.name = titles.pop().unwrap_or_default();
        case.suite
            .iter_mut()
            .for_each(|file| *file = file.replace('\\', "/"));
        case.suite.extend(titles);
    }

    let children = |names: &'static [&str]| {
        element
            .children
            .iter()
            .filter(|child| names.contains(&child.name()))
    };
    let marked = |words: &[&str]| {
        [&status, &result]
            .into_iter()
            .flatten()
            .any(|mark| words.iter().any(|word| mark.eq_ignore_ascii_case(word)))
    };
    let (failure, skip) = (children(&FAILURES).next(), children(&["skipped"]).next());
    // Node writes the failure of a test that is marked as to do, and does not fail for it.
    let failure = failure.filter(|_| {
        !skip
            .is_some_and(|skip| matches!(skip.attributes(["type"]), [Some(kind)] if kind == "todo"))
    });
    let retries: Vec<&Element> = children(&RETRIES).collect();
    case.status =
        if failure.is_some() || marked(&["failed", "fail", "failure", "error", "timedout"]) {
            CaseStatus::Failed
        } else if !element.closed {
            // Its failure may have been the next thing written.
            return (0, 0);
        } else if skip.is_some() || marked(&["skipped", "disabled", "notrun", "suppressed"]) {
            CaseStatus::Skipped
        } else if retries.is_empty() {
            CaseStatus::Passed
        } else {
            CaseStatus::Flaky
        };
    case.note = skip
        .and_then(|skip| skip.attributes(["message"])[0].take())
        .filter(|note| !note.is_empty());
    case.failure = failure
        .or(retries.last().copied())
        .map(|failure| read_failure(failure, &case));

    let mut attached = Vec::new();
    if !retries.is_empty() {
        report.hides_flaky = false;
        // A case that never passed leads with its first attempt; a flaky one is itself the last.
        let failed = failure.into_iter().chain(retries.iter().copied());
        case.attempts = failed
            .map(|element| Attempt {
                failure: Some(read_failure(element, &case)),
                status: CaseStatus::Failed,
            })
            .collect();
        case.attempts.extend(failure.is_none().then_some(Attempt {
            failure: None,
            status: CaseStatus::Passed,
        }));
        for (index, retry) in (usize::from(failure.is_some())..).zip(&retries) {
            attached.extend(
                retry
                    .children
                    .iter()
                    .filter_map(output)
                    .map(|log| log.of_attempt(index, usize::MAX)),
            );
        }
    }
    attached.extend(element.children.iter().filter_map(output));
    let paths = attachment_paths(element);
    if report.by_playwright {
        attached.extend(playwright::attachments_by_path(&paths));
    } else {
        let named = |path: String| {
            Attached::new(
                path.rsplit(['/', '\\'])
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
                Content::Path(path),
                Role::Attachment,
            )
        };
        attached.extend(paths.into_iter().map(named));
    }
    let failures = children(&FAILURES)
        .count()
        .max(usize::from(case.status == CaseStatus::Failed))
        + retries.len();
    report.cases.push(Reported { case, attached });
    (1, failures as u64)
}

fn read_failure(element: &Element, case: &Case) -> Box<crate::Failure> {
    let [message, kind, file, line] = element.attributes(["message", "type", "file", "line"]);
    let detail = element
        .at(&["stackTrace"])
        .map_or(&element.text, |trace| &trace.text);
    let summary = message
        .or(kind.filter(|_| detail.trim().is_empty()))
        .unwrap_or_default();
    failure::describe(
        &summary,
        detail,
        file.map(|file| Location {
            file,
            line: line.and_then(|line| line.parse().ok()),
        }),
        case,
    )
}

/// What a `system-out` or `system-err` captured, if that is more than pytest's headings or a list of attachments.
fn output(element: &Element) -> Option<Attached> {
    let name = match element.name() {
        "system-out" => "stdout",
        "system-err" => "stderr",
        _ => return None,
    };
    let is_filler = |line: &str| {
        line.is_empty()
            || line.starts_with("[[ATTACHMENT|")
            || line.trim_matches('-').starts_with(" Captured ")
    };
    Attached::log(name, element.text.as_bytes())
        .filter(|_| !element.text.lines().all(|line| is_filler(line.trim())))
}

/// The paths in `[[ATTACHMENT|path]]` lines and in `attachment` properties.
fn attachment_paths(case: &Element) -> Vec<String> {
    let mut paths = Vec::new();
    for output in case.all("system-out").chain(case.all("system-err")) {
        let marked = output
            .text
            .split("[[ATTACHMENT|")
            .skip(1)
            .filter_map(|rest| Some(rest.lines().next()?.rsplit_once("]]")?.0));
        // Jenkins allows `|{…}` with more about the file after its path.
        paths.extend(marked.map(|path| path.split("|{").next().unwrap_or(path).to_owned()));
    }
    for property in case
        .all("properties")
        .flat_map(|properties| properties.all("property"))
    {
        if let [Some(name), Some(value)] = property.attributes(["name", "value"])
            && name.trim_end_matches(|c: char| c.is_ascii_digit()) == "attachment"
            && !value.contains("://")
        {
            paths.push(value);
        }
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}

/// Reads a number in any locale: the last of `.` and `,` is the decimal mark.
fn seconds(time: &str) -> Option<f64> {
    time.trim().parse().ok().or_else(|| {
        let (whole, fraction) = time.trim().rsplit_once(['.', ','])?;
        format!(
            "{}.{fraction}",
            whole.replace(|c: char| c == '.' || c == ',' || c.is_whitespace(), "")
        )
        .parse()
        .ok()
    })
}
