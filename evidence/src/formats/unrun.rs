//! Tests that never ran, in whatever format a runner tells of them.

use super::playwright;
use super::report::Report;
use crate::{Case, CaseStatus, GapCode, Runner, text};

/// How many tests a gap names.
const NAMED_TESTS: usize = 3;

/// What runners call the failing case that they write for a class or file whose tests could not start.
const STAND_IN_NAMES: [&str; 6] = [
    "initializationError",
    "classMethod",
    "setup_file failed",
    "setup_suite",
    "[build failed]",
    "[setup failed]",
];

/// After one of these fails, Mocha leaves out the rest of its suite.
const MOCHA_HOOKS: [&str; 3] = [
    "\"before all\" hook",
    "\"before each\" hook",
    "\"after each\" hook",
];

/// Adds a gap for all that kept tests of `report` from running.
pub(super) fn note(report: &mut Report) {
    let mut errors = Vec::new();
    for reported in &mut report.cases {
        let case = &mut reported.case;
        if case.stands_for_unrun_tests(report.runner) {
            case.placeholder = true;
            errors.push((case.full_name(), message_of(case).to_owned()));
        }
    }
    // Jest writes one such error as two cases.
    errors.dedup();
    for (place, message) in errors {
        report.error_outside_tests(&place, &message);
    }
    note_never_ran(report);

    if report.runner.is_some_and(Runner::stops_without_a_word)
        && let Some(last) = report.cases.last()
    {
        report.ends_on_failure = last.case.status == CaseStatus::Failed;
    }
}

fn note_never_ran(report: &mut Report) {
    let names = &report.never_ran;
    if names.is_empty() {
        return;
    }
    let shown = &names[..names.len().min(NAMED_TESTS)];
    let mut message = format!(
        "shows that {} did not run to the end: `{}`",
        text::counted(names.len(), "test"),
        shown.join("`, `")
    );
    if names.len() > shown.len() {
        message.push_str(" and more");
    }
    let code = if report.is_by(Runner::Playwright) {
        GapCode::InterruptedCase
    } else {
        GapCode::StoppedEarly
    };
    report.gap(code, message);
}

/// All that Node says of a file whose process failed, in TAP and in JUnit.
fn is_node_verdict(line: &str) -> bool {
    line == "test failed" || line.starts_with("[Error: test failed]")
}

fn message_of(case: &Case) -> &str {
    case.failure.as_ref().map_or("", |failure| &failure.message)
}

impl Case {
    /// Whether it is no test, but a runner's way to say that a file, class or hook failed before its
    /// tests could run. Findings ask this of runs that the first readers recorded.
    #[doc(hidden)]
    pub fn stands_for_unrun_tests(&self, runner: Option<Runner>) -> bool {
        if self.status != CaseStatus::Failed {
            return false;
        }
        let name = self.name.as_str();
        let message = message_of(self);
        let group = self.suite.last().map_or("", String::as_str);

        let by_pytest = message.lines().next() == Some("collection failure")
            || (group == "pytest" && name == "internal");
        let by_unittest = group.contains("unittest.loader._FailedTest")
            || text::starts_with_any(name, &["setUpClass", "setUpModule"]);
        let by_jest = group == "Test suite failed to run";
        let by_vitest = runner == Some(Runner::Vitest) && name == group;
        let by_node =
            playwright::is_test_file(name) && message.lines().next().is_some_and(is_node_verdict);
        // Surefire and bats leave such a case without a name.
        let is_nameless = name.is_empty() && !group.is_empty();
        by_pytest
            || by_unittest
            || by_jest
            || by_vitest
            || by_node
            || is_nameless
            || STAND_IN_NAMES.contains(&name)
            || text::contains_any(name, &MOCHA_HOOKS)
    }
}
