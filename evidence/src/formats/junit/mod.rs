//! JUnit XML, which has no specification and as many dialects as writers.

mod attachments;
mod case;
mod dialect;
mod pytest;

use super::reader::{Reader, Start};
use super::report::{Report, Tally, parse_count};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{Case, Runner};
use dialect::Dialect;

/// The length of a time such as `20240131235959`.
const TIMESTAMP_DIGITS: usize = 14;

pub(super) const READER: Reader = Reader::of_tests("junit", recognises, read);

/// What a case takes from the suites around it.
#[derive(Clone)]
struct Scope {
    dialect: Dialect,
    path: Vec<String>,
    project: Option<String>,
    /// Whether the innermost header says outright that nothing failed.
    claims_no_failure: bool,
}

fn recognises(start: &Start) -> bool {
    matches!(start.xml_root, Some("testsuites" | "testsuite"))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    xml::read(document, "testcase", report, read_root)
}

fn read_root(root: &Element, report: &mut Report) {
    let dialect = Dialect::of(root);
    report.runner = dialect.runner;
    report.hides_skipped = report.is_by(Runner::Nextest);
    report.hides_flaky = !dialect.shows_retries;
    report.hides_load_errors = report.is_by(Runner::Jest);
    let scope = Scope {
        dialect,
        path: Vec::new(),
        project: None,
        claims_no_failure: false,
    };
    read_suite(root, &scope, report);
}

/// Reads a suite and those inside it, and returns how many cases and failures they show.
fn read_suite(suite: &Element, outer: &Scope, report: &mut Report) -> Tally {
    let [tests, failures, errors] = suite.attributes(["tests", "failures", "errors"]);
    let states_failures = failures.is_some();
    let mut claimed = Tally {
        tests: parse_count(tests),
        failures: parse_count(failures) + parse_count(errors),
    };
    let mut scope = outer.enter(suite);
    scope.claims_no_failure = states_failures && claimed.failures == 0;

    let first_case = report.cases.len();
    let mut shown = Tally::default();
    for child in &suite.children {
        match child.name() {
            "testcase" => shown += case::read(child, &scope, report),
            "system-out" | "system-err" => read_suite_log(child, &scope.path, report),
            "failure" | "error" => {
                let failure = case::read_failure(child, &Case::default(), &scope);
                report.error_outside_tests(&scope.path.join(" › "), &failure.message);
                shown.failures += 1;
            }
            "properties" => {}
            _ => shown += read_suite(child, &scope, report),
        }
    }

    if scope.is_by(Runner::Pytest) {
        if suite.at(&["testcase"]).is_some() && suite.at(&["testsuite"]).is_none() {
            let counts_every_element = claimed.tests == shown.tests;
            pytest::merge_attempts(&mut report.cases, first_case, counts_every_element);
        }
        // It counts subtests, which have no element. A header that merges its files counts them again.
        if shown.tests > 0 {
            shown.tests = shown.tests.max(claimed.tests);
        }
    }
    if scope.is_by(Runner::Jest)
        && let ([.., previous], [first, ..]) = report.cases.split_at_mut(first_case)
    {
        first.case.starts_file = previous.case.suite.first() == first.case.suite.first();
    }
    if scope.is_by(Runner::Vitest) && suite.name() == "testsuite" && shown.tests == 0 {
        // After `--bail`, it lists a file that it never opened as empty.
        report.ends_on_failure = true;
    }
    if !suite.closed {
        claimed = Tally::default();
    }
    report.weigh_claim(claimed, shown);
    shown
}

impl Scope {
    fn is_by(&self, runner: Runner) -> bool {
        self.dialect.runner == Some(runner)
    }

    fn enter(&self, suite: &Element) -> Self {
        let mut scope = self.clone();
        let [name, host] = suite.attributes(["name", "hostname"]);
        if self.is_by(Runner::Playwright) && host.as_ref().is_some_and(|host| !host.is_empty()) {
            scope.project = host;
        }
        if suite.name() == "testsuite" {
            match name.as_deref() {
                None | Some("") => {}
                Some("pytest") => scope.dialect.runner = Some(Runner::Pytest),
                Some(name) => scope.path.push(without_timestamp(name).to_owned()),
            }
        }
        scope
    }
}

fn read_suite_log(element: &Element, path: &[String], report: &mut Report) {
    if let Some(mut log) = attachments::log(element) {
        log.name = format!("{}/{}", path.join(" › "), log.name);
        report.attached.push(log);
    }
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
