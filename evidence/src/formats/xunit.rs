//! The XML of xUnit.net.

use super::failure;
use super::reader::{Reader, Start};
use super::report::{Attached, Report, Reported, Tally, parse_count, parse_seconds};
use super::xml::{self, Element};
use crate::limits::Limit;
use crate::{Case, CaseStatus, text};

pub(super) const READER: Reader = Reader::of_tests("xunit", recognises, read);

fn recognises(start: &Start) -> bool {
    if !matches!(start.xml_root, Some("assemblies" | "assembly")) {
        return false;
    }
    // Manifests and build files have roots of these names too.
    let was_cut_early = !start.has_any(&["</", "/>"]);
    was_cut_early || start.has_any(&["test-framework=", "run-date=", "<collection ", "<test "])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.hides_flaky = true;
    xml::read(document, "test", report, read_root)
}

fn read_root(root: &Element, report: &mut Report) {
    let first_case = report.cases.len();
    read_group(root, report);
    // Collections count their own tests, so only a failure outside them is left to find.
    let mut claimed = Tally::default();
    for assembly in root.all("assembly").chain([root]) {
        claimed.failures += parse_count(assembly.attribute("failed"));
    }
    report.weigh_claim(claimed, Tally::of(&report.cases[first_case..]));
}

/// Reads all the assemblies, one of them, a collection or a class.
fn read_group(group: &Element, report: &mut Report) {
    let first_case = report.cases.len();
    for child in &group.children {
        match child.name() {
            "test" => read_test(child, report),
            "errors" => read_errors(child, report),
            _ => read_group(child, report),
        }
    }
    if matches!(group.name(), "collection" | "class") && group.closed {
        let [tests, failures] = group.attributes(["total", "failed"]).map(parse_count);
        let shown = Tally::of(&report.cases[first_case..]);
        report.weigh_claim(Tally { tests, failures }, shown);
    }
}

/// Reads what failed in a fixture's clean-up, or in the runner itself.
fn read_errors(errors: &Element, report: &mut Report) {
    for error in &errors.children {
        let name = error.attribute("name").unwrap_or_default();
        report.error_outside_tests(&name, error.text_at(&["failure", "message"]));
    }
}

fn read_test(test: &Element, report: &mut Report) {
    let [name, class, result, time] = test.attributes(["name", "type", "result", "time"]);
    let mut case = Case {
        name: name.unwrap_or_default(),
        duration_ms: parse_seconds(time.as_deref()),
        ..Case::default()
    };
    if let Some(class) = class {
        case.name = text::without_class(&case.name, &class).to_owned();
        case.suite = vec![class];
    }
    match result.as_deref().unwrap_or_default() {
        "Pass" => case.status = CaseStatus::Passed,
        // `NotRun` is a test that runs only when it is asked for by name.
        "Skip" | "NotRun" => {
            let reason = test.at(&["reason", "message"]).or(test.at(&["reason"]));
            case.note = reason.and_then(|reason| text::non_blank(&reason.text));
        }
        "Fail" => {
            let message = test.text_at(&["failure", "message"]);
            let trace = test.text_at(&["failure", "stack-trace"]);
            case.status = CaseStatus::Failed;
            case.failure = Some(failure::with_trace(message, trace, &case));
        }
        unknown => report.unknown_result(&case, unknown),
    }
    let attached = Vec::from_iter(Attached::log("stdout", test.text_at(&["output"])));
    report.cases.push(Reported { case, attached });
}
