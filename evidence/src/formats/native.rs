//! Our own report, for producers that write no format that we read.
//!
//! It is strict, so that a misspelt field is a gap rather than evidence that silently goes missing.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Attached, Content, Report, Reported, duration_ms, failure, json};
use crate::limits::Limit;
use crate::{Case, CaseStatus, FailureKind, Location, MaskMatch, Role, Step, StepStatus};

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
    cases: Vec<NativeCase>,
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

pub(super) fn read(document: &str, report: &mut Report) -> Result<bool, Limit> {
    // The schema itself mentions the marker.
    if !document.contains("\"exhibit-report\"") || document.contains("\"$defs\"") {
        return Ok(false);
    }
    match json::read::<NativeReport>(document, report)? {
        Some(NativeReport {
            format_version: 1,
            cases,
            errors,
            ..
        }) => {
            errors.iter().for_each(|error| {
                report.gap(
                    crate::GapCode::RunnerError,
                    format!("has an error outside any test: {error}"),
                )
            });
            cases.into_iter().for_each(|case| read_case(case, report));
        }
        Some(other) => report.gap(
            crate::GapCode::BrokenReport,
            format!(
                "has format version {}, and only 1 is read",
                other.format_version
            ),
        ),
        None => {}
    }
    Ok(true)
}

fn read_case(native: NativeCase, report: &mut Report) {
    let mut case = Case {
        name: native.name,
        suite: native.suite,
        project: native.project,
        steps: native.steps,
        ..Case::default()
    };
    let Some(status) = native.status else {
        return report.gap(
            crate::GapCode::BrokenReport,
            format!("gives `{}` no status", case.full_name()),
        );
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
    case.duration_ms = native.duration_ms.and_then(duration_ms);
    if matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky) {
        let location = native.file.map(|file| Location {
            file,
            line: native.line,
        });
        let mut failure =
            failure::describe(&native.message.unwrap_or_default(), "", location, &case);
        failure.kind = native.failure_kind.unwrap_or(failure.kind);
        case.failure = Some(failure);
    } else {
        case.note = native.message;
    }

    let mut reported = std::collections::HashMap::<String, usize>::new();
    case.steps
        .iter()
        .for_each(|step| *reported.entry(step.title.clone()).or_default() += 1);
    for title in native.planned_steps {
        match reported.get_mut(&title) {
            Some(count @ 1..) => *count -= 1,
            _ => case.steps.push(Step {
                depth: 0,
                status: StepStatus::NotReported,
                title,
            }),
        }
    }
    let silent: Vec<&str> = case
        .steps
        .iter()
        .filter(|step| step.status == StepStatus::NotReported)
        .map(|step| step.title.as_str())
        .collect();
    if !silent.is_empty() && case.status != CaseStatus::Skipped {
        report.gap(
            crate::GapCode::StepNotReported,
            format!(
                "plans steps of `{}` that never reported: `{}`",
                case.full_name(),
                silent.join("`, `")
            ),
        );
    }

    let attached = native.attachments.into_iter().map(|native| {
        let content = match (native.path, native.body, native.text) {
            (Some(path), None, None) => Content::Path(path),
            (None, Some(body), None) => {
                json::decode_base64(&body).map_or(Content::Lost, Content::Body)
            }
            (None, None, Some(text)) => Content::Body(text.into_bytes()),
            _ => Content::Lost,
        };
        let role = native
            .role
            .filter(|role| matches!(role, Role::Log | Role::Diagnostic))
            .unwrap_or(Role::Attachment);
        Attached {
            content_type: native.content_type,
            mask_matches: native.mask_matches,
            ..Attached::new(native.name, content, role)
        }
    });
    report.cases.push(Reported {
        case,
        attached: attached.collect(),
    });
}
