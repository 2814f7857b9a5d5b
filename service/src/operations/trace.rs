//! A failure's whole trace, which only its report has.

use exhibit_capture::Role;
use exhibit_cas::Objects;
use exhibit_evidence::formats::Format;
use exhibit_evidence::text;
use exhibit_review::{CaseFinding, Side};
use schemars::JsonSchema;

use crate::{Access, Call, Operation, Result, ReviewRef, memory};

/// A larger report is not read again for one test.
const MAX_REPORT_BYTES: u64 = 64 << 20;

/// Reads what the runner printed when the test `key` failed at the head. The reply is null if no report has more than its message.
#[derive(JsonSchema)]
pub struct ReadTrace {
    pub review: ReviewRef,
    pub key: String,
}

impl Operation for ReadTrace {
    const NAME: &str = "read_trace";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = Option<String>;

    fn perform(self, call: &Call) -> Result<Option<String>> {
        let workspace = call.workspace()?;
        let (review, _) = self.review.open(&workspace)?;
        let findings = workspace.findings(&review)?;
        let Some(case) = findings
            .cases
            .iter()
            .find(|case| case.id == self.key && case.failure.is_some())
        else {
            return Ok(None);
        };
        for (side, publication) in review.publications() {
            let run = publication.manifest();
            if side != Side::Head || run.check != case.check {
                continue;
            }
            for source in &run.test_source.reports {
                let mut reports = run
                    .originals
                    .iter()
                    .filter(|original| matches!(original.role, Role::Report | Role::Log));
                if let Some(report) = reports.find(|original| original.path == source.path)
                    && report.bytes <= MAX_REPORT_BYTES
                    && let Some(format) = Format::named(&source.format)
                    && let Some(trace) =
                        trace_in(&workspace.store().read(&report.content_hash)?, format, case)
                {
                    return Ok(Some(trace));
                }
            }
        }
        Ok(None)
    }
}

/// Recording tidies names and paths, so the test is the one whose name, and then whose message, is most like its finding's.
fn trace_in(report: &[u8], format: Format, wanted: &CaseFinding) -> Option<String> {
    let message = &wanted.failure.as_ref()?.message;
    let report = format.read_with_traces(&text::decode(report)).ok()??;
    let named = report
        .cases
        .iter()
        .map(|reported| &reported.case)
        .filter(|case| {
            let is_own_project = case.project.is_none() || case.project == wanted.project;
            is_own_project && case.failure.is_some() && wanted.name.ends_with(&case.name)
        });
    let candidates: Vec<_> = named.collect();
    let mut exact = candidates
        .iter()
        .filter(|case| case.full_name() == wanted.name);
    let case = match candidates[..] {
        [only] => only,
        _ => exact.nth(wanted.repeat as usize)?,
    };
    let trace = case.failure.as_ref()?.trace.as_deref()?;
    (!message.contains(trace)).then(|| trace.to_owned())
}
