//! The XML of NUnit 3 and later, and that of NUnit 2, which Pester and Unity write too.

use super::failure;
use super::reader::{Reader, Start};
use super::report::{Attached, Content, Report, Reported, Tally, parse_count, parse_seconds};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{Case, CaseStatus, GapCode, Role, text};

pub(super) const READER: Reader = Reader::of_tests("nunit", recognises, read);

fn recognises(start: &Start) -> bool {
    match start.xml_root {
        Some("test-run" | "test-results") => true,
        Some("test-suite") => start.has_any(&["testcasecount=", "executed="]),
        _ => false,
    }
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    xml::read(document, "test-case", report, read_run)
}

fn read_run(run: &Element, report: &mut Report) {
    let first_case = report.cases.len();
    read_suite(run, "", report);
    if run.closed {
        let [tests, failed, failures, errors] = run
            .attributes(["total", "failed", "failures", "errors"])
            .map(parse_count);
        let claimed = Tally {
            tests,
            failures: failed + failures + errors,
        };
        report.weigh_claim(claimed, Tally::of(&report.cases[first_case..]));
    }
}

/// Reads a suite inside the class `fixture`, and returns whether it showed any failure.
fn read_suite(suite: &Element, fixture: &str, report: &mut Report) -> bool {
    let [kind, name, full_name, result, label, site] =
        suite.attributes(["type", "name", "fullname", "result", "label", "site"]);
    let name = name.unwrap_or_default();
    let fixture = match kind.as_deref() {
        Some("TestFixture") => full_name.as_deref().unwrap_or(&name),
        _ => fixture,
    };

    let mut shows_failure = false;
    // NUnit 2 wraps what a suite holds in `results`.
    for child in suite.children.iter().chain(suite.items_of("results")) {
        match child.name() {
            "test-suite" => shows_failure |= read_suite(child, fixture, report),
            "test-case" => shows_failure |= read_case(child, fixture, report),
            _ => {}
        }
    }

    let message = suite.text_at(&["failure", "message"]);
    if label.as_deref() == Some("Cancelled") && suite.name() == "test-run" {
        report.gap(GapCode::StoppedEarly, "says that the run was cancelled");
    }
    let has_failed = result.as_deref().and_then(parse_status) == Some(CaseStatus::Failed);
    let has_own_failure = !shows_failure || site.as_deref() == Some("TearDown");
    if has_failed && has_own_failure && suite.closed {
        report.error_outside_tests(text::file_name(&name), message);
    }
    shows_failure || has_failed
}

fn parse_status(result: &str) -> Option<CaseStatus> {
    match result {
        "Passed" | "Success" | "Warning" => Some(CaseStatus::Passed),
        "Failed" | "Failure" | "Error" | "NotRunnable" | "Cancelled" => Some(CaseStatus::Failed),
        "Skipped" | "Ignored" | "Inconclusive" => Some(CaseStatus::Skipped),
        _ => None,
    }
}

/// Before NUnit 2.5 there was no `result`.
fn result_of(element: &Element) -> String {
    let [result, executed, success] = element.attributes(["result", "executed", "success"]);
    let is = |flag: &Option<String>, word| {
        flag.as_ref()
            .is_some_and(|flag| flag.eq_ignore_ascii_case(word))
    };
    match result {
        Some(result) => result,
        None if is(&executed, "false") => "Skipped".into(),
        None if is(&success, "false") => "Failure".into(),
        None if is(&success, "true") => "Success".into(),
        None => String::new(),
    }
}

/// Reads a case, and returns whether it failed.
fn read_case(element: &Element, fixture: &str, report: &mut Report) -> bool {
    let [name, full_name, duration, time] =
        element.attributes(["name", "fullname", "duration", "time"]);
    let mut case = identify(&name.unwrap_or_default(), full_name.as_deref(), fixture);
    case.duration_ms = parse_seconds(duration.or(time).as_deref());
    let result = result_of(element);
    match parse_status(&result) {
        Some(status) => case.status = status,
        None => report.unknown_result(&case, &result),
    }

    let reason = element.text_at(&["reason", "message"]);
    let has_failed = case.status == CaseStatus::Failed;
    if has_failed {
        let message = element
            .at(&["failure", "message"])
            .map_or(reason, |message| &message.text);
        let trace = element.text_at(&["failure", "stack-trace"]);
        case.failure = Some(failure::with_trace(message, trace, &case));
    } else {
        case.note = text::non_blank(reason);
    }

    let mut attached = Vec::from_iter(Attached::log("stdout", element.text_at(&["output"])));
    for attachment in element.items_of("attachments") {
        let path = attachment.text_at(&["filePath"]).trim();
        let content = Content::Path(path.to_owned());
        attached.push(Attached::new(
            text::file_name(path),
            content,
            Role::Attachment,
        ));
    }
    report.cases.push(Reported { case, attached });
    has_failed
}

/// Splits a test's full name into its class and its own name. Only NUnit 3 gives both names.
fn identify(name: &str, full_name: Option<&str>, fixture: &str) -> Case {
    let whole = full_name.unwrap_or(name);
    let mut class = whole
        .strip_suffix(name)
        .and_then(|start| start.strip_suffix('.'));
    if class.is_none()
        && !fixture.is_empty()
        && let Some(at) = whole.find(&format!("{fixture}."))
    {
        class = Some(&whole[..at + fixture.len()]);
    }
    let class = class.unwrap_or(fixture);
    Case {
        name: text::without_class(whole, class).to_owned(),
        suite: Vec::from_iter(text::non_blank(class)),
        ..Case::default()
    }
}
