//! Tells which runner wrote a JUnit report, and how that runner writes a test that never ran.

use std::collections::HashMap;

use crate::Runner;
use crate::formats::playwright;
use crate::formats::xml::Element;

/// Why CTest could not start a test. It counts such a test as failed, and writes it as skipped.
const CTEST_OBSTACLES: [&str; 5] = [
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
    "Missing Configuration",
    "Failed to start",
];

/// How many decimals of a second a time in whole milliseconds has.
const MILLISECOND_DECIMALS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub runner: Option<Runner>,
    pub shows_retries: bool,
    /// Whether the runner could have left tests out and still written them as if it had not.
    may_disguise_unrun_tests: bool,
}

impl Dialect {
    pub(super) fn of(root: &Element) -> Self {
        let runner = runner_of(root);
        let schema = root.attribute("xsi:noNamespaceSchemaLocation");
        let by_surefire = schema.is_some_and(|schema| schema.contains("surefire"));
        let may_disguise_unrun_tests = match runner {
            Some(Runner::Playwright) => cases(root).any(has_failed),
            Some(Runner::Vitest) => has_fine_times(root),
            _ => false,
        };
        Self {
            runner,
            shows_retries: by_surefire || matches!(runner, Some(Runner::Nextest | Runner::Pytest)),
            may_disguise_unrun_tests,
        }
    }

    /// Whether `case`, which is written as a pass or a skip, is a test that never had its turn.
    pub(super) fn never_ran(self, case: &Element) -> bool {
        let skip = case.at(&["skipped"]);
        match self.runner {
            Some(Runner::Ctest) => {
                let reason = skip.and_then(|skip| skip.attribute("message"));
                reason.is_some_and(|reason| CTEST_OBSTACLES.contains(&reason.as_str()))
            }
            // A test that is skipped on purpose has the annotation that says so.
            Some(Runner::Playwright) if self.may_disguise_unrun_tests => {
                skip.is_some() && annotation(case, &["skip", "fixme"]).is_none()
            }
            // A test that ran took some nanoseconds.
            Some(Runner::Vitest) if self.may_disguise_unrun_tests => {
                skip.is_none() && case.attribute("time").as_deref() == Some("0")
            }
            _ => false,
        }
    }
}

/// The text of a Playwright annotation of one of these `kinds`.
pub(super) fn annotation(case: &Element, kinds: &[&str]) -> Option<String> {
    for property in case.items_of("properties") {
        let [name, value] = property.attributes(["name", "value"]);
        if name.is_some_and(|name| kinds.contains(&name.as_str())) {
            return Some(value.unwrap_or_default());
        }
    }
    None
}

fn runner_of(root: &Element) -> Option<Runner> {
    let first_suite = root.at(&["testsuite"]).unwrap_or(root);
    let name = root.attribute("name").unwrap_or_default();
    let suite_name = first_suite.attribute("name").unwrap_or_default();
    match (name.as_str(), suite_name.as_str()) {
        ("jest tests", _) => Some(Runner::Jest),
        ("vitest tests", _) => Some(Runner::Vitest),
        ("nextest-run", _) => Some(Runner::Nextest),
        ("Mocha Tests", _) => Some(Runner::Mocha),
        ("pytest tests", _) => Some(Runner::Pytest),
        // A report that merges several runners' may start with either.
        (_, "pytest") if root.all("testsuite").count() <= 1 => Some(Runner::Pytest),
        (_, "rspec") if root.all("testsuite").count() <= 1 => Some(Runner::Rspec),
        _ if suite_name.ends_with(".bats") => Some(Runner::Bats),
        _ if is_playwright(root) => Some(Runner::Playwright),
        _ if is_ctest(first_suite) => Some(Runner::Ctest),
        _ => None,
    }
}

fn cases<'a>(root: &'a Element<'a>) -> impl Iterator<Item = &'a Element<'a>> {
    root.all("testsuite")
        .flat_map(|suite| suite.all("testcase"))
}

fn has_failed(case: &Element) -> bool {
    case.at(&["failure"]).is_some() || case.at(&["error"]).is_some()
}

/// Whether times are finer than milliseconds. Older versions of Vitest round them, often to 0.
fn has_fine_times(root: &Element) -> bool {
    cases(root).any(|case| {
        let time = case.attribute("time").unwrap_or_default();
        let (_, decimals) = time.split_once('.').unwrap_or_default();
        decimals.len() > MILLISECOND_DECIMALS
    })
}

fn is_ctest(suite: &Element) -> bool {
    let Some(case) = suite.at(&["testcase"]) else {
        return false;
    };
    let [name, class, status] = case.attributes(["name", "classname", "status"]);
    name == class
        && matches!(
            status.as_deref(),
            Some("run" | "fail" | "notrun" | "disabled")
        )
}

/// Only Playwright puts a project in `hostname`. Anywhere else it names a machine, and identifies nothing.
fn is_playwright(root: &Element) -> bool {
    if root.at(&["testsuite"]).is_none() {
        return false;
    }
    let mut has_sign = root.attribute("id").is_some();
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
