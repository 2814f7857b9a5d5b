//! What is particular to pytest's JUnit XML.

use std::collections::{HashMap, HashSet};

use crate::formats::report::Reported;
use crate::formats::xml::Element;
use crate::{Case, CaseStatus, Step, StepStatus};

const TEARDOWN_ERROR: &str = "failed on teardown";

/// Makes one case of each test that pytest wrote several times, among those from `first` on.
///
/// A failed attempt that is rerun leaves an element with nothing in it, which the header does not count.
/// Where the header `counts_every_element`, an empty one is a real pass of a test that was given twice.
pub(super) fn merge_attempts(cases: &mut Vec<Reported>, first: usize, counts_every_element: bool) {
    if !has_repeats(&cases[first..]) {
        return;
    }
    let mut latest: HashMap<String, usize> = HashMap::new();
    for reported in cases.split_off(first) {
        let name = reported.case.full_name();
        if let Some(&position) = latest.get(&name) {
            let earlier = &mut cases[position];
            if earlier.case.status == CaseStatus::Failed && is_teardown_error(&reported.case) {
                add_teardown_error(earlier, reported);
                continue;
            }
            let is_empty = matches!(earlier.case.status, CaseStatus::Passed | CaseStatus::Flaky);
            if is_empty && (!counts_every_element || reported.case.status == CaseStatus::Failed) {
                mark_last_attempt_failed(&mut earlier.case);
                earlier.add_attempt(reported);
                continue;
            }
        }
        latest.insert(name, cases.len());
        cases.push(reported);
    }
}

fn has_repeats(cases: &[Reported]) -> bool {
    let mut seen = HashSet::with_capacity(cases.len());
    !cases
        .iter()
        .all(|Reported { case, .. }| seen.insert((&case.suite, &case.name)))
}

fn is_teardown_error(case: &Case) -> bool {
    let failure = case.failure.as_ref();
    failure.is_some_and(|failure| failure.message.starts_with(TEARDOWN_ERROR))
}

fn add_teardown_error(test: &mut Reported, teardown: Reported) {
    if let (Some(failure), Some(later)) = (&mut test.case.failure, teardown.case.failure) {
        let headline = later.message.lines().next().unwrap_or_default();
        failure.message.push_str("\n\n");
        failure.message.push_str(headline);
    }
    // The second element repeats the first one's output, and adds to it.
    if !teardown.attached.is_empty() {
        test.attached = teardown.attached;
    }
}

fn mark_last_attempt_failed(case: &mut Case) {
    case.status = CaseStatus::Failed;
    if let Some(last) = case.attempts.last_mut() {
        last.status = CaseStatus::Failed;
    }
}

/// A step for each subtest that failed. The report has a `failure` for each, and no name.
pub(super) fn failed_subtests(case: &Element) -> Vec<Step> {
    let mut steps = Vec::new();
    for failure in case.all("failure") {
        let message = failure.attribute("message").unwrap_or_default();
        let headline = message.lines().next().unwrap_or_default();
        let only_counts_others =
            headline.starts_with("contains ") && headline.contains(" failed subtest");
        if !only_counts_others {
            steps.push(Step {
                depth: 0,
                status: StepStatus::Failed,
                title: format!("subtest: {headline}"),
            });
        }
    }
    steps
}

/// The `summary`, and what the traceback in `body` adds to it: the line that failed and the explanation.
/// The rest is source code, which says nothing of why.
pub(super) fn message(summary: &str, body: &str) -> Option<String> {
    let mut marked = Vec::new();
    for line in body.lines() {
        if line.starts_with("> ") || line.starts_with("E ") {
            marked.push(line.trim_end());
        }
    }
    if marked.is_empty() {
        return None;
    }
    let said: HashSet<&str> = summary.lines().map(str::trim).collect();
    marked.retain(|line| line.starts_with('>') || !said.contains(line[1..].trim()));
    Some(format!("{}\n\n{}", summary.trim(), marked.join("\n")))
}
