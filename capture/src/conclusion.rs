//! Decides how a run ended.

use exhibit_evidence::GapCode;

use crate::{Evidence, Gap, Role, Status};

/// What is known of a run's end apart from its evidence.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    /// The status that the caller gave, or that stopping the command did.
    pub declared: Option<Status>,
    /// `None` if no command ran.
    pub exit_code: Option<i32>,
}

impl Ending {
    pub(crate) fn without_command(declared: Option<Status>) -> Self {
        Self {
            declared,
            exit_code: None,
        }
    }
}

/// Decides a run's status, and adds a gap for whatever its evidence does not account for.
pub(crate) fn conclude(evidence: &mut Evidence, ending: Ending) -> Status {
    if let Some(status) = ending.declared
        && status.is_cut_short()
    {
        // Each of these statuses has a gap code of the same name.
        let message = format!("the run was cut short ({status}), so later tests did not run");
        evidence.gaps.push(Gap::new(&status.to_string(), message));
        return status;
    }

    let counts = evidence.counts;
    let may_hide_failure = evidence
        .gaps
        .iter()
        .filter_map(Gap::known_code)
        .any(GapCode::may_hide_failure);
    let outer_failure = failure_outside_reports(ending);
    if let Some(failure) = &outer_failure
        && counts.failed == 0
        && !is_for_lints(evidence, ending)
    {
        let message = format!("{failure}, and no test is reported as failing");
        evidence
            .gaps
            .push(Gap::of(GapCode::UnexplainedFailure, message));
    }
    let is_unread = |gap: &Gap| gap.known_code() == Some(GapCode::UnreadReport);
    let is_empty = is_empty(evidence, ending) && !evidence.gaps.iter().any(is_unread);
    if is_empty {
        evidence
            .gaps
            .push(Gap::of(GapCode::EmptyRun, "the run holds no tests"));
    }

    if outer_failure.is_some() || may_hide_failure || counts.failed > 0 {
        return Status::Failed;
    }
    if is_empty {
        return Status::Skipped;
    }
    let all_skipped = counts.total > 0 && counts.skipped == counts.total;
    if all_skipped || ending.declared == Some(Status::Skipped) {
        evidence
            .gaps
            .push(Gap::of(GapCode::NothingRan, "no test ran"));
        return Status::Skipped;
    }
    Status::Passed
}

/// In words, the failure that the exit code or the caller tells of.
fn failure_outside_reports(ending: Ending) -> Option<String> {
    if let Some(code) = ending.exit_code
        && code != 0
    {
        return Some(format!("the command exited with {code}"));
    }
    if ending.declared == Some(Status::Failed) {
        return Some("the run failed".to_owned());
    }
    None
}

/// Whether the command failed as a linter does that has complaints, and not as one that crashed.
fn is_for_lints(evidence: &Evidence, ending: Ending) -> bool {
    let is_their_code = ending
        .exit_code
        .is_none_or(|code| code == 1 || evidence.exit_codes_of_lints.contains(&code));
    is_their_code && evidence.lints.iter().any(|lint| !lint.suppressed)
}
/// Whether the run shows nothing. Where no report promises tests, a command or a file is enough.
fn is_empty(evidence: &Evidence, ending: Ending) -> bool {
    if evidence.counts.total > 0 || !evidence.metrics.is_empty() {
        return false;
    }
    if !evidence.reports.is_empty() {
        return true;
    }
    let has_files = evidence
        .originals
        .iter()
        .any(|original| !matches!(original.role, Role::Log | Role::Report));
    !has_files && ending.exit_code.is_none()
}
