//! What `cargo test` prints, with or without its standard error.

mod program;

use super::reader::{Reader, Start};
use super::report::Report;
use crate::limits::{self, Limit};
use crate::{GapCode, Runner, text};
use program::Program;

/// How Cargo's own lines start, of which there may be very many before the first test.
const BUILD_STARTS: [&str; 4] = [
    "   Compiling ",
    "    Finished `test`",
    "    Updating ",
    " Downloading ",
];

pub(super) const READER: Reader = Reader {
    takes_banner: true,
    ..Reader::of_tests("cargo", recognises, read)
};

fn recognises(start: &Start) -> bool {
    start.text.starts_with("running ") && planned_tests(start.first_line()).is_some()
}

/// Whether a log that starts with `head` may be Cargo's. Only reading all of it can tell.
pub(super) fn is_in_log(head: &str) -> bool {
    // nextest prints each failing test's own output, which looks the same.
    if head.contains("Nextest run ID") {
        return false;
    }
    let is_building = text::starts_with_any(head.trim_start_matches(['\r', '\n']), &BUILD_STARTS);
    let is_plan = |line: &str| planned_tests(line).is_some();
    is_building || (head.contains("\nrunning ") && head.lines().skip(1).any(is_plan))
}

/// The count in `running 3 tests`.
fn planned_tests(line: &str) -> Option<u64> {
    count_of_tests(line.strip_prefix("running ")?)
}

fn count_of_tests(words: &str) -> Option<u64> {
    match words.trim_end().split_once(' ')? {
        (count, "test" | "tests") => count.parse::<u32>().ok().map(u64::from),
        _ => None,
    }
}

/// What a line such as `Running tests/api.rs (target/debug/deps/api-1a2b)` calls a test program.
pub(super) fn program_name(line: &str) -> Option<String> {
    let (source, binary) = line.strip_prefix("     Running ")?.split_once(" (")?;
    let Some(source) = source.strip_prefix("unittests ") else {
        return Some(source.replace('\\', "/"));
    };
    // Every crate of a workspace has a `src/lib.rs`.
    let (target, _hash) = text::file_name(binary).rsplit_once('-')?;
    Some(format!("{target}/{}", source.replace('\\', "/")))
}

/// Whether Cargo says with this line that it went on after a failure.
fn lists_failed_targets(line: &str) -> bool {
    line.starts_with("error: ")
        && (line.ends_with(" target failed:") || line.ends_with(" targets failed:"))
}

/// The compiler's first error, down to the empty line that ends it.
fn first_error(log: &str) -> String {
    let from_error = log.lines().skip_while(|line| !line.starts_with("error"));
    let lines: Vec<&str> = from_error.take_while(|line| !line.is_empty()).collect();
    lines.join("\n")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.runner = Some(Runner::Cargo);
    report.hides_flaky = true;
    let document = text::strip_ansi(document);
    let mut next_name = None;
    let mut running: Option<Program> = None;
    for line in document.lines() {
        let is_quoted = running.as_ref().is_some_and(Program::is_quoting_output);
        if !is_quoted && let Some(planned) = planned_tests(line) {
            if let Some(dead) = running.replace(Program::new(next_name.take(), planned)) {
                dead.finish(report);
            }
        } else if !is_quoted && let Some(name) = program_name(line) {
            next_name = Some(name);
        } else if let Some(program) = &mut running {
            program.read_line(line);
            limits::CASES.check(report.cases.len() + program.case_count())?;
            if let Some(ended) = running.take_if(|program| program.has_ended()) {
                ended.finish(report);
            }
        } else if lists_failed_targets(line) {
            report.ends_on_failure = false;
        } else if line.starts_with("error: could not compile") {
            // Cargo says this for each target, and the compiler's first error is enough.
            if !report.has_gap(GapCode::RunnerError) {
                let message = format!(
                    "says that the tests did not build:\n{}",
                    first_error(&document)
                );
                report.gap(GapCode::RunnerError, message);
            }
        }
    }
    if let Some(dead) = running {
        dead.finish(report);
    }

    let has_nothing = report.program_sizes.is_empty() && report.gaps.is_empty();
    if has_nothing || document.contains("Nextest run ID") {
        report.is_something_else = true;
    } else if let Some(overclaim) = &mut report.overclaim {
        // With `--quiet` it names no test that passed, so a run that passed has nothing to compare.
        let has_passed =
            overclaim.gap.known_code() == Some(GapCode::MissingCases) && report.gaps.is_empty();
        report.is_something_else = has_passed && report.cases.is_empty();
        overclaim
            .gap
            .message
            .push_str("; run `cargo test` without `--quiet` and `--nocapture`");
    }
    Ok(())
}
