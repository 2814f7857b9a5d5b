//! Mocha's JSON reporter.

use std::collections::HashMap;

use serde::Deserialize;

use super::failure;
use super::json::{self, Number};
use super::reader::{Reader, Start};
use super::report::{Report, Reported, Tally};
use crate::limits::Limit;
use crate::{Case, CaseStatus, Runner, text};

pub(super) const READER: Reader = Reader {
    first_keys: &["stats"],
    ..Reader::of_tests("mocha", recognises, read)
};

/// `tests` has each test in its order, and the other lists say how each ended.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    stats: Stats,
    tests: Vec<Test>,
    pending: Vec<Test>,
    /// These include hooks, and tests that failed after they had passed.
    failures: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    tests: Number,
    failures: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    title: String,
    full_title: String,
    file: Option<String>,
    duration: Number,
    current_retry: Number,
    err: Option<Thrown>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Thrown {
    message: Option<serde_json::Value>,
    stack: Option<String>,
}

impl Test {
    fn key(&self) -> (String, Option<String>) {
        (self.full_title.clone(), self.file.clone())
    }

    fn has_error(&self) -> bool {
        let error = self.err.as_ref();
        error.is_some_and(|error| error.message.is_some() || error.stack.is_some())
    }
}

fn recognises(start: &Start) -> bool {
    // Mochawesome starts the same way, and adds its own counts.
    start.has_key("stats")
        && start.has_key("passes")
        && start.has_key("pending")
        && start.has_key("tests")
        && !start.has_key("passPercent")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.runner = Some(Runner::Mocha);
    let Some(parsed) = json::read::<Document>(document, report)? else {
        return Ok(());
    };
    let is_whole = report.gaps.is_empty();
    let mut pending = count_by_key(&parsed.pending);
    let mut listed_failures = HashMap::new();
    for test in parsed.tests {
        let key = test.key();
        let status = if test.has_error() {
            *listed_failures.entry(key).or_default() += 1;
            CaseStatus::Failed
        } else if take_one(&mut pending, &key) {
            CaseStatus::Skipped
        } else if !is_whole && test.err.is_none() {
            continue;
        } else if test.current_retry.count() > 0 {
            CaseStatus::Flaky
        } else {
            CaseStatus::Passed
        };
        report.cases.push(read_test(test, status));
    }
    for test in parsed.failures {
        if !take_one(&mut listed_failures, &test.key()) {
            report.cases.push(read_test(test, CaseStatus::Failed));
        }
    }
    if is_whole {
        let claimed = Tally {
            tests: parsed.stats.tests.count(),
            failures: parsed.stats.failures.count(),
        };
        report.weigh_claim(claimed, report.tally());
    }
    Ok(())
}

type Tallies = HashMap<(String, Option<String>), usize>;

fn count_by_key(tests: &[Test]) -> Tallies {
    let mut counts = Tallies::new();
    for test in tests {
        *counts.entry(test.key()).or_default() += 1;
    }
    counts
}

/// Takes one from the count of `key`, if there is one left.
fn take_one(counts: &mut Tallies, key: &(String, Option<String>)) -> bool {
    match counts.get_mut(key) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    }
}

fn read_test(test: Test, status: CaseStatus) -> Reported {
    // The groups come only as the start of the full title.
    let groups = test
        .full_title
        .strip_suffix(&test.title)
        .unwrap_or_default();
    let mut case = Case {
        suite: Vec::from_iter(text::non_blank(groups)),
        name: test.title,
        file: test.file,
        status,
        duration_ms: test.duration.as_milliseconds(),
        ..Case::default()
    };
    if status == CaseStatus::Failed {
        let error = test.err.unwrap_or_default();
        let message = error.message.as_ref().and_then(|message| message.as_str());
        let stack = error.stack.unwrap_or_default();
        case.failure = Some(failure::describe(
            message.unwrap_or_default(),
            &stack,
            None,
            &case,
        ));
    }
    Reported::bare(case)
}
