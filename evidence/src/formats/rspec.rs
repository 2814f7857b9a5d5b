//! RSpec's JSON formatter.

use serde::Deserialize;

use super::failure;
use super::json::{self, Number};
use super::reader::{Reader, Start};
use super::report::{Report, Reported, Tally};
use crate::limits::Limit;
use crate::{Case, CaseStatus, Location, Runner, text};

pub(super) const READER: Reader = Reader {
    first_keys: &["version", "examples"],
    ..Reader::of_tests("rspec", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    messages: Vec<String>,
    examples: Vec<Example>,
    summary: Summary,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    example_count: Number,
    failure_count: Number,
    errors_outside_of_examples_count: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Example {
    description: String,
    full_description: String,
    status: Option<String>,
    file_path: Option<String>,
    line_number: Number,
    run_time: Number,
    pending_message: Option<String>,
    exception: Option<Exception>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exception {
    message: String,
    backtrace: Option<Vec<String>>,
}

fn recognises(start: &Start) -> bool {
    start.has_key("examples") && start.has_any_key(&["full_description", "example_count"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.runner = Some(Runner::Rspec);
    report.hides_flaky = true;
    let Some(parsed) = json::read::<Document>(document, report)? else {
        return Ok(());
    };
    for example in parsed.examples {
        read_example(example, report);
    }
    if parsed.summary.errors_outside_of_examples_count.count() > 0 {
        let mut messages = parsed.messages.iter();
        let error = messages.find(|message| message.contains("error occurred"));
        report.error_outside_tests("", error.map_or("", String::as_str));
    }
    let claimed = Tally {
        tests: parsed.summary.example_count.count(),
        failures: parsed.summary.failure_count.count(),
    };
    let mut shown = report.tally();
    shown.tests += report.never_ran.len() as u64;
    report.weigh_claim(claimed, shown);
    Ok(())
}

fn read_example(example: Example, report: &mut Report) {
    // The groups come only as the start of the full description.
    let groups = example.full_description.strip_suffix(&example.description);
    let file = example
        .file_path
        .map(|path| path.trim_start_matches("./").to_owned());
    let mut case = Case {
        suite: Vec::from_iter(groups.and_then(text::non_blank)),
        name: example.description,
        file,
        duration_ms: example.run_time.seconds_as_milliseconds(),
        ..Case::default()
    };
    match example.status.as_deref().unwrap_or_default() {
        "passed" => case.status = CaseStatus::Passed,
        "pending" => {
            case.note = example.pending_message;
            case.expected_failure = example.exception.is_some();
        }
        "failed" => {
            let exception = example.exception.unwrap_or_default();
            let trace = exception.backtrace.unwrap_or_default().join("\n");
            let mut failure = failure::with_trace(&exception.message, &trace, &case);
            if failure.location.is_none() {
                let line = example.line_number.whole();
                failure.location = case.file.clone().map(|file| Location { file, line });
            }
            case.status = CaseStatus::Failed;
            case.failure = Some(failure);
        }
        // An example that calls `exit` is left without one.
        "" => {
            report.never_ran.push(case.full_name());
            return;
        }
        unknown => report.unknown_result(&case, unknown),
    }
    report.cases.push(Reported::bare(case));
}
