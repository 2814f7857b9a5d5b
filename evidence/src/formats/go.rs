//! The event stream of `go test -json`.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::failure;
use super::reader::{Reader, Start};
use super::report::{Attached, Report, Reported, seconds_to_ms};
use crate::limits::{self, Limit};
use crate::{Case, CaseStatus, GapCode, text};

/// How the lines start that `go test` prints around a test's own output.
const FRAME_STARTS: [&str; 2] = ["=== ", "--- "];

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

impl Event {
    fn package_name(&self) -> &str {
        let package = self.package.as_deref().unwrap_or_default();
        // A build event names `pkg [pkg.test]`.
        package.split(' ').next().unwrap_or(package)
    }
}

#[derive(Default)]
struct Package {
    /// Passed or failed, once it has ended.
    status: Option<CaseStatus>,
    output: String,
}

impl Package {
    fn apply(&mut self, event: &Event) {
        if let Some(output) = &event.output {
            self.output.push_str(output);
        }
        match event.action.as_str() {
            "pass" | "skip" if self.status.is_none() => self.status = Some(CaseStatus::Passed),
            "fail" | "build-fail" => self.status = Some(CaseStatus::Failed),
            _ => {}
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TestId {
    package: String,
    name: String,
}

/// One run of a test.
struct Test {
    id: TestId,
    /// How it ended, once it has.
    status: Option<CaseStatus>,
    duration_ms: Option<u64>,
    output: String,
}

impl Test {
    fn new(id: TestId) -> Self {
        Self {
            id,
            status: None,
            duration_ms: None,
            output: String::new(),
        }
    }

    fn apply(&mut self, event: &Event) {
        if let Some(line) = &event.output
            && !text::starts_with_any(line.trim_start(), &FRAME_STARTS)
        {
            self.output.push_str(line);
        }
        let status = match event.action.as_str() {
            "pass" | "bench" => CaseStatus::Passed,
            "fail" => CaseStatus::Failed,
            "skip" => CaseStatus::Skipped,
            _ => return,
        };
        self.status = Some(status);
        self.duration_ms = event.elapsed.and_then(seconds_to_ms);
    }

    fn into_reported(self, status: CaseStatus) -> Reported {
        let mut case = Case {
            name: self.id.name,
            suite: vec![self.id.package],
            status,
            duration_ms: self.duration_ms,
            ..Case::default()
        };
        if status == CaseStatus::Failed {
            case.failure = Some(failure::describe("", &self.output, None, &case));
        }
        let attached = match Attached::log("stdout", self.output) {
            Some(log) => vec![log],
            None => Vec::new(),
        };
        Reported { case, attached }
    }
}

/// What the events so far have said.
#[derive(Default)]
struct Stream {
    packages: BTreeMap<String, Package>,
    tests: Vec<Test>,
    /// Where in `tests` the latest run of each test is. `-count` runs a test several times.
    latest: HashMap<TestId, usize>,
    has_unreadable_event: bool,
}

impl Stream {
    fn apply(&mut self, mut event: Event) -> Result<(), Limit> {
        let package_name = event.package_name().to_owned();
        let package = self.packages.entry(package_name.clone()).or_default();
        let Some(name) = event.test.take() else {
            package.apply(&event);
            return Ok(());
        };
        let id = TestId {
            package: package_name,
            name,
        };
        let index = match self.latest.get(&id) {
            Some(&index) if event.action != "run" => index,
            _ => self.start_test(id)?,
        };
        self.tests[index].apply(&event);
        Ok(())
    }

    fn start_test(&mut self, id: TestId) -> Result<usize, Limit> {
        let index = self.tests.len();
        self.latest.insert(id.clone(), index);
        self.tests.push(Test::new(id));
        limits::CASES.check(self.tests.len())?;
        Ok(index)
    }

    fn finish(self, report: &mut Report) {
        let mut with_failed_test = HashSet::new();
        for test in self.tests {
            // A benchmark has no event for its end, and neither has a test that took its package down.
            let Some(status) = test.status.or(self.packages[&test.id.package].status) else {
                continue;
            };
            if status == CaseStatus::Failed {
                with_failed_test.insert(test.id.package.clone());
            }
            report.cases.push(test.into_reported(status));
        }
        for (name, package) in &self.packages {
            if package.status == Some(CaseStatus::Failed) && !with_failed_test.contains(name) {
                let output = &package.output;
                report.gap(
                    GapCode::RunnerError,
                    format!("says that `{name}` failed outside any test: {output}"),
                );
            }
        }
        let has_unended_package = self
            .packages
            .values()
            .any(|package| package.status.is_none());
        if self.has_unreadable_event || has_unended_package {
            report.cut_short();
        }
    }
}

pub(super) const READER: Reader = Reader {
    takes_banner: true,
    ..Reader::of_tests("go", recognises, read)
};

fn recognises(start: &Start) -> bool {
    start.first_line().contains("\"Action\"") && start.has_any_key(&["Package", "ImportPath"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    let mut stream = Stream::default();
    for line in document.lines() {
        if line.starts_with('{') {
            match serde_json::from_str(line) {
                Ok(event) => stream.apply(event)?,
                Err(_) => stream.has_unreadable_event = true,
            }
        } else if line.starts_with("FAIL\t") && line.ends_with(" failed]") {
            // The compiler's complaints come between the events as plain text, and before Go 1.24 so
            // did its verdict.
            let verdict = line.replace('\t', " ");
            report.gap(
                GapCode::RunnerError,
                format!("has a package whose tests never ran: {verdict}"),
            );
        }
    }
    stream.finish(report);
    Ok(())
}
