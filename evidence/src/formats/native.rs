//! Our own report, for producers that write no format that we read.
//!
//! It is strict, so that a misspelt field is a gap rather than evidence that silently goes missing.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::{Reader, Start};
use super::report::{Attached, Content, Report, Reported, duration_ms};
use super::{failure, json};
use crate::limits::Limit;
use crate::{
    Better, Case, CaseStatus, FailureKind, GapCode, Location, MaskMatch, Metric, Role, Step,
    StepStatus,
};

/// A test report that `exhibit` reads.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "some fields are only there to be checked")]
pub struct NativeReport {
    /// Where editors find this schema.
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Write it first, so that a report that is cut short is still recognised.
    format: Marker,
    #[schemars(range(min = 1, max = 1))]
    format_version: u32,
    #[serde(default)]
    cases: Vec<NativeCase>,
    /// What it measured.
    #[serde(default)]
    metrics: Vec<NativeMetric>,
    /// What went wrong outside any case. Each is a gap.
    #[serde(default)]
    errors: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
enum Marker {
    #[serde(rename = "exhibit-report")]
    Report,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NativeCase {
    #[serde(default)]
    #[schemars(!default)]
    name: String,
    /// Outermost first.
    #[serde(default)]
    suite: Vec<String>,
    /// The browser, device or configuration.
    project: Option<String>,
    #[schemars(required)]
    status: Option<CaseStatus>,
    duration_ms: Option<f64>,
    /// Why it failed, or was skipped.
    message: Option<String>,
    failure_kind: Option<FailureKind>,
    /// The source file at which it failed.
    file: Option<String>,
    line: Option<u32>,
    /// The titles of the steps that it meant to take. Each that `steps` lacks is a gap.
    #[serde(default)]
    planned_steps: Vec<String>,
    #[serde(default)]
    steps: Vec<Step>,
    #[serde(default)]
    attachments: Vec<NativeAttachment>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NativeMetric {
    name: String,
    unit: String,
    /// By default a rate is better higher, and a time or a size lower.
    better: Option<Better>,
    /// At least one.
    samples: Vec<f64>,
    /// Whether the same code always gives the same value. By default only a size, allocations and instructions do.
    exact: Option<bool>,
}
/// Give one of `path`, `body` and `text`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NativeAttachment {
    /// The same on both sides, for the two to be compared.
    #[serde(default)]
    #[schemars(!default)]
    name: String,
    content_type: Option<String>,
    /// Relative to the report, and under the run's root.
    path: Option<String>,
    /// The bytes, in base64.
    body: Option<String>,
    text: Option<String>,
    /// `attachment` by default. A `log` or `diagnostic` is kept and not compared.
    role: Option<Role>,
    /// For an image, what each mask's selector matched.
    mask_matches: Option<Vec<MaskMatch>>,
}

pub(super) const READER: Reader = Reader::of_tests("exhibit", recognises, read);

fn recognises(start: &Start) -> bool {
    start.has_key("exhibit-report") || matches!(start.first_key(), Some("cases" | "metrics"))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    // The schema itself mentions the marker.
    if !document.contains("\"exhibit-report\"") || document.contains("\"$defs\"") {
        report.is_something_else = true;
        return Ok(());
    }
    if let Some(native) = json::read(document, report)? {
        read_report(native, report);
    }
    Ok(())
}

fn read_report(native: NativeReport, report: &mut Report) {
    let version = native.format_version;
    if version != 1 {
        report.gap(
            GapCode::BrokenReport,
            format!("has format version {version}, and only 1 is read"),
        );
        return;
    }
    for error in &native.errors {
        report.error_outside_tests("", error);
    }
    for given in native.metrics {
        let mut metric = Metric::new(given.name, given.unit, given.samples);
        metric.better = given.better.or(metric.better);
        metric.exact = given.exact.unwrap_or(metric.exact);
        report.add_metric(metric);
    }
    for case in native.cases {
        read_case(case, report);
    }
}

fn read_case(native: NativeCase, report: &mut Report) {
    let mut case = Case {
        name: native.name,
        suite: native.suite,
        project: native.project,
        steps: native.steps,
        duration_ms: native.duration_ms.and_then(duration_ms),
        ..Case::default()
    };
    let Some(status) = native.status else {
        report.gap(
            GapCode::BrokenReport,
            format!("gives `{}` no status", case.full_name()),
        );
        return;
    };
    let has_failed_step = case
        .steps
        .iter()
        .any(|step| step.status == StepStatus::Failed);
    case.status = if status == CaseStatus::Passed && has_failed_step {
        CaseStatus::Failed
    } else {
        status
    };

    if matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky) {
        let message = native.message.unwrap_or_default();
        let location = native.file.map(|file| Location {
            file,
            line: native.line,
        });
        let mut failure = failure::describe(&message, "", location, &case);
        if let Some(kind) = native.failure_kind {
            failure.kind = kind;
        }
        case.failure = Some(failure);
    } else {
        case.note = native.message;
    }

    add_unreported_steps(&mut case.steps, native.planned_steps);
    if case.status != CaseStatus::Skipped {
        note_unreported_steps(&case, report);
    }

    let attached = native
        .attachments
        .into_iter()
        .map(read_attachment)
        .collect();
    report.cases.push(Reported { case, attached });
}

/// Adds each planned step that `steps` lacks. A title that is planned twice must be reported twice.
fn add_unreported_steps(steps: &mut Vec<Step>, planned: Vec<String>) {
    let mut unmatched: HashMap<String, usize> = HashMap::new();
    for step in steps.iter() {
        *unmatched.entry(step.title.clone()).or_default() += 1;
    }
    for title in planned {
        match unmatched.get_mut(&title) {
            Some(count) if *count > 0 => *count -= 1,
            _ => steps.push(Step {
                depth: 0,
                status: StepStatus::NotReported,
                title,
            }),
        }
    }
}

fn note_unreported_steps(case: &Case, report: &mut Report) {
    let titles: Vec<&str> = case
        .steps
        .iter()
        .filter(|step| step.status == StepStatus::NotReported)
        .map(|step| step.title.as_str())
        .collect();
    if titles.is_empty() {
        return;
    }
    let name = case.full_name();
    let titles = titles.join("`, `");
    report.gap(
        GapCode::StepNotReported,
        format!("plans steps of `{name}` that never reported: `{titles}`"),
    );
}

fn read_attachment(native: NativeAttachment) -> Attached {
    let content = match (native.path, native.body, native.text) {
        (Some(path), None, None) => Content::Path(path),
        (None, Some(body), None) => json::base64_content(&body),
        (None, None, Some(text)) => Content::Body(text.into_bytes()),
        _ => Content::Lost,
    };
    let role = match native.role {
        Some(role @ (Role::Log | Role::Diagnostic)) => role,
        _ => Role::Attachment,
    };
    Attached {
        content_type: native.content_type,
        mask_matches: native.mask_matches,
        ..Attached::new(native.name, content, role)
    }
}
