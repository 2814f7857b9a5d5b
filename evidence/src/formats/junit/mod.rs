//! JUnit XML, which has no specification and as many dialects as writers.

mod attachments;
mod case;

use std::collections::HashMap;

use super::playwright;
use super::reader::{Reader, Start};
use super::report::{Report, Tally};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{Case, GapCode};

/// The length of a time such as `20240131235959`.
const TIMESTAMP_DIGITS: usize = 14;

pub(super) const READER: Reader = Reader::of_tests("junit", recognises, read);

fn recognises(start: &Start) -> bool {
    matches!(start.xml_root, Some("testsuites" | "testsuite"))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    xml::read(document, "testcase", report, read_root)
}

fn read_root(root: &Element, report: &mut Report) {
    let [name, schema] = root.attributes(["name", "xsi:noNamespaceSchemaLocation"]);
    let by_nextest = name.as_deref() == Some("nextest-run");
    let by_surefire = schema.is_some_and(|schema| schema.contains("surefire"));
    report.by_playwright = is_playwright(root);
    report.hides_skipped = by_nextest;
    report.hides_flaky = !by_nextest && !by_surefire;
    read_suite(root, &[], None, report);
}

/// Only Playwright puts a project in `hostname`. Anywhere else it names a machine, and identifies nothing.
fn is_playwright(root: &Element) -> bool {
    let [id, name] = root.attributes(["id", "name"]);
    let by_jest_or_vitest = matches!(name.as_deref(), Some("vitest tests" | "jest tests"));
    if by_jest_or_vitest || root.at(&["testsuite"]).is_none() {
        return false;
    }
    let mut has_sign = id.is_some();
    let mut first_hosts = HashMap::new();
    for suite in root.all("testsuite") {
        let [Some(file), Some(host)] = suite.attributes(["name", "hostname"]) else {
            return false;
        };
        if !playwright::is_test_file(&file) {
            return false;
        }
        let is_browser = matches!(host.as_str(), "chromium" | "firefox" | "webkit");
        let first_host = first_hosts.entry(file).or_insert(host.clone());
        let ran_on_two_hosts = *first_host != host;
        if is_browser || ran_on_two_hosts || suite.all("testcase").any(has_nested_title) {
            has_sign = true;
        }
    }
    has_sign
}

fn has_nested_title(case: &Element) -> bool {
    case.attribute("name")
        .is_some_and(|name| name.contains(" › "))
}

/// Reads a suite and those inside it, and returns how many cases and failures they show.
fn read_suite(
    suite: &Element,
    outer_path: &[String],
    outer_project: Option<&str>,
    report: &mut Report,
) -> Tally {
    let [name, host, tests, failures, errors] =
        suite.attributes(["name", "hostname", "tests", "failures", "errors"]);
    let project = match host.as_deref() {
        Some(host) if report.by_playwright && !host.is_empty() => Some(host),
        _ => outer_project,
    };
    let mut path = outer_path.to_vec();
    if suite.name() == "testsuite"
        && let Some(name) = name.as_deref()
        && !matches!(name, "" | "pytest")
    {
        path.push(without_timestamp(name).to_owned());
    }

    let mut shown = Tally::default();
    for child in &suite.children {
        match child.name() {
            "testcase" => shown += case::read(child, &path, project, report),
            "system-out" | "system-err" => read_suite_log(child, &path, report),
            "failure" | "error" => {
                read_suite_error(child, &path, report);
                shown.failures += 1;
            }
            "properties" => {}
            _ => shown += read_suite(child, &path, project, report),
        }
    }
    if suite.closed {
        let claimed = Tally {
            tests: parse_count(tests),
            failures: parse_count(failures) + parse_count(errors),
        };
        report.weigh_claim(claimed, shown);
    }
    shown
}

fn read_suite_log(element: &Element, path: &[String], report: &mut Report) {
    if let Some(mut log) = attachments::log(element) {
        log.name = format!("{}/{}", path.join(" › "), log.name);
        report.attached.push(log);
    }
}

fn read_suite_error(element: &Element, path: &[String], report: &mut Report) {
    let suite = path.join(" › ");
    let message = case::read_failure(element, &Case::default()).message;
    report.gap(
        GapCode::RunnerError,
        format!("has an error outside any test, in `{suite}`: {message}"),
    );
}

fn parse_count(attribute: Option<String>) -> u64 {
    let count: u32 = attribute.unwrap_or_default().trim().parse().unwrap_or(0);
    count.into()
}

/// Python's xmlrunner ends each suite's name with the time of the run.
fn without_timestamp(name: &str) -> &str {
    if let Some((stem, time)) = name.rsplit_once('-')
        && time.len() == TIMESTAMP_DIGITS
        && time.bytes().all(|byte| byte.is_ascii_digit())
    {
        return stem;
    }
    name
}
