//! The event stream of `go test -json`.

mod package;

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::json::Number;
use super::metrics;
use super::reader::{Reader, Start};
use super::report::Report;
use crate::limits::{self, Limit};
use crate::{GapCode, Runner};
use package::Package;

pub(super) const READER: Reader = Reader {
    first_keys: &["Time", "Action", "ImportPath"],
    takes_banner: true,
    ..Reader::of_tests("go", recognises, read)
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(alias = "ImportPath")]
    package: Option<String>,
    test: Option<String>,
    output: Option<String>,
    #[serde(default)]
    elapsed: Number,
    /// The build whose failure kept this package from running.
    failed_build: Option<String>,
}

/// What the events so far have said.
#[derive(Default)]
struct Stream {
    /// In the order that they started.
    packages: Vec<Package>,
    positions: HashMap<String, usize>,
    /// What the compiler said of each build.
    builds: BTreeMap<String, String>,
    /// The lines that are no events. Before Go 1.24, the compiler's were such.
    plain_lines: String,
    /// What each package has printed since it began its benchmarks.
    benchmark_output: BTreeMap<String, String>,
    test_count: usize,
    has_unreadable_event: bool,
}

fn recognises(start: &Start) -> bool {
    start.first_line().contains("\"Action\"") && start.has_any_key(&["Package", "ImportPath"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.runner = Some(Runner::Go);
    report.hides_flaky = true;
    let mut stream = Stream::default();
    for line in document.lines() {
        if line.starts_with('{') {
            match serde_json::from_str(line) {
                Ok(event) => stream.apply(event, report)?,
                Err(_) => stream.has_unreadable_event = true,
            }
        } else if line.starts_with("FAIL\t") && line.ends_with(" failed]") {
            let package = line.split_whitespace().nth(1).unwrap_or_default();
            note_failed_build(package, &stream.plain_lines, report);
            stream.plain_lines.clear();
        } else {
            stream.plain_lines.push_str(line);
            stream.plain_lines.push('\n');
        }
    }

    for (package, output) in &stream.benchmark_output {
        metrics::go::add_results(output, Some(package), report);
    }
    let has_unended_package = stream.packages.iter().any(Package::is_running);
    for package in stream.packages {
        package.finish(report);
    }
    if stream.has_unreadable_event || has_unended_package {
        report.cut_short();
    }
    Ok(())
}

impl Stream {
    fn apply(&mut self, mut event: Event, report: &mut Report) -> Result<(), Limit> {
        let name = event.package.take().unwrap_or_default();
        match event.action.as_str() {
            "build-output" => {
                let output = self.builds.entry(name).or_default();
                output.push_str(&event.output.unwrap_or_default());
            }
            "build-fail" => {
                let output = self.builds.remove(&name).unwrap_or_default();
                // A build is called `pkg [pkg.test]`.
                let package = name.split(' ').next().unwrap_or_default();
                note_failed_build(package, &output, report);
            }
            _ => {
                self.keep_benchmark_output(&name, event.output.as_deref().unwrap_or_default());
                let is_build_told = event.failed_build.is_some() && !report.gaps.is_empty();
                let package = self.package(name);
                let known_tests = package.test_count();
                package.apply(event, is_build_told, report);
                let new_tests = package.test_count().saturating_sub(known_tests);
                self.test_count += new_tests;
            }
        }
        limits::CASES.check(self.test_count)
    }

    /// A result's line may come in several events.
    fn keep_benchmark_output(&mut self, package: &str, output: &str) {
        if let Some(kept) = self.benchmark_output.get_mut(package) {
            kept.push_str(output);
        } else if output.starts_with("goos: ") || output.starts_with("Benchmark") {
            self.benchmark_output
                .insert(package.to_owned(), output.to_owned());
        }
    }
    fn package(&mut self, name: String) -> &mut Package {
        let position = *self.positions.entry(name).or_insert_with_key(|name| {
            self.packages.push(Package::new(name.clone()));
            self.packages.len() - 1
        });
        &mut self.packages[position]
    }
}

fn note_failed_build(package: &str, output: &str, report: &mut Report) {
    // The compiler heads its complaints with the package's name.
    let complaints: Vec<&str> = output
        .lines()
        .filter(|line| !line.starts_with("# "))
        .collect();
    let mut message = format!("says that `{package}` did not build");
    if !complaints.is_empty() {
        message.push_str(&format!(":\n{}", complaints.join("\n")));
    }
    report.gap(GapCode::RunnerError, message);
}
