//! Says what became of each test.

use exhibit_capture::{Case, CaseStatus, ReportSource, StepStatus};
use exhibit_evidence::{Runner, text};

use super::check::Check;
use super::model::{CaseChange, CaseFinding, Excuse, Tries};
use super::pairing::CasePair;
use crate::method::Method;
use crate::reason::{self, FIRST_INCIDENTAL, INCIDENTAL, without_excerpt};
use crate::sides::{Side, Sides};

impl CasePair<'_> {
    pub(super) fn finding(&self, check: &Check) -> Option<CaseFinding> {
        let statuses = Sides {
            base: self.status(Side::Base),
            head: self.status(Side::Head),
        };
        let change = match change_between(statuses, self.is_unrun) {
            None if self.is_moved => CaseChange::Moved,
            change => change?,
        };
        let mut finding = CaseFinding {
            attachments: Vec::new(),
            base: statuses.base,
            base_message: None,
            change,
            check: check.name.into(),
            excused: None,
            expected_failure: false,
            failing_since: None,
            failure: None,
            file: self.telling_file.map(str::to_owned),
            from: None,
            from_file: self.former_file().map(str::to_owned),
            head: statuses.head,
            history: None,
            id: self.id(check.name),
            known_flake: false,
            may_be_new: false,
            more_failed_subtests: 0,
            name: self.case.full_name(),
            passed_alone: self
                .repeated_at(Side::Head)
                .is_some_and(|head| head.has_passed_alone),
            project: self.case.project.clone(),
            quarantine: None,
            reason: None,
            reason_changed: None,
            repeat: self.repeat,
            step: self.sides.head.and_then(last_failed_step),
            tries: self.tries(),
        };
        if matches!(statuses.head, Some(CaseStatus::Failed | CaseStatus::Flaky)) {
            finding.failure = self.failure(Side::Head).cloned().map(Box::new);
        }
        if let Some(base) = self.sides.base
            && base.full_name() != finding.name
        {
            finding.from = Some(base.full_name());
        }
        if let Some(head) = self.sides.head
            && head.status == CaseStatus::Skipped
            && check.method > Method::One
        {
            finding.reason.clone_from(&head.note);
            finding.expected_failure = head.expected_failure;
        }
        if change == CaseChange::StillFailing {
            self.compare_reasons(check, &mut finding);
        }
        Some(finding)
    }

    /// Says in the `finding` of a test that fails on both sides whether it does so for one reason.
    fn compare_reasons(&self, check: &Check, finding: &mut CaseFinding) {
        let message_at = |side| self.failure(side).map_or("", |failure| &failure.message);
        let messages = Sides {
            base: message_at(Side::Base),
            head: message_at(Side::Head),
        };
        if self.is_moved && !self.is_same_reason_elsewhere(messages) {
            finding.change = CaseChange::NewlyFailing;
            finding.base_message = Some(messages.base.to_owned());
            return;
        }
        finding.more_failed_subtests = self.more_failed_subtests();
        let is_same = self.is_moved || is_same_reason(messages, check);
        let reason_changed = finding.more_failed_subtests > 0 || !is_same;
        finding.reason_changed = Some(reason_changed);
        if reason_changed {
            finding.base_message = Some(messages.base.to_owned());
        }
    }

    fn tries(&self) -> Option<Sides<Tries>> {
        let repeated = self.repeated.as_ref()?;
        Some(repeated.map(|side| side.as_ref().map(|side| side.tries).unwrap_or_default()))
    }

    fn former_file(&self) -> Option<&str> {
        let from = self.files.base?.path_at(Side::Base);
        (self.is_moved && from != self.files.head?.path).then_some(from)
    }

    /// Whether a moved test's two `messages` differ in nothing but what is incidental, and where it is.
    fn is_same_reason_elsewhere(&self, messages: Sides<&str>) -> bool {
        let [base, head] = messages.each().map(|(side, message)| {
            let path = self.files.get(side).map_or("", |file| file.path_at(side));
            let module = text::file_name(path).split('.').next().unwrap_or_default();
            let essence = INCIDENTAL.replace_all(without_excerpt(message), "");
            let words = essence.split(|c: char| c.is_whitespace() || c == '.');
            words
                .filter(|word| !word.is_empty() && word.trim_start_matches('<') != module)
                .collect::<Vec<_>>()
                .join(" ")
        });
        base == head
    }

    /// pytest's subtests have no names in its report, so they can only be counted.
    fn more_failed_subtests(&self) -> usize {
        let runners = self
            .reports
            .map(|report| report.and_then(ReportSource::known_runner));
        if runners.base != Some(Runner::Pytest) || runners.head != Some(Runner::Pytest) {
            return 0;
        }
        let failures = self
            .sides
            .map(|case| case.map_or(0, |case| case.steps.len().max(1)));
        failures.head.saturating_sub(failures.base)
    }
}

/// What became of a test, unless there is nothing to say of it.
fn change_between(statuses: Sides<Option<CaseStatus>>, is_unrun: bool) -> Option<CaseChange> {
    use CaseStatus::{Failed, Flaky, Passed, Skipped};

    let Some(base) = statuses.base else {
        return Some(CaseChange::Added);
    };
    let Some(head) = statuses.head else {
        if is_unrun {
            return Some(CaseChange::NotRun);
        }
        return Some(CaseChange::Removed);
    };
    match (base, head) {
        (Failed, Failed) => Some(CaseChange::StillFailing),
        (_, Failed) => Some(CaseChange::NewlyFailing),
        (Passed | Failed | Flaky, Skipped) => Some(CaseChange::NewlySkipped),
        (_, Flaky) => Some(CaseChange::Flaky),
        (Failed, Passed) => Some(CaseChange::Fixed),
        (Skipped, Passed) => Some(CaseChange::Unskipped),
        _ => None,
    }
}

fn last_failed_step(case: &Case) -> Option<String> {
    let mut steps = case.steps.iter();
    let step = steps.rfind(|step| step.status == StepStatus::Failed)?;
    Some(step.title.clone())
}

/// Whether two failures' messages differ in nothing but what is incidental.
fn is_same_reason(messages: Sides<&str>, check: &Check) -> bool {
    if messages.base == messages.head {
        return true;
    }
    let essences = messages.map(|message| match check.method {
        Method::One => FIRST_INCIDENTAL.replace_all(message, "$file").into_owned(),
        Method::Two => reason::essence(message),
    });
    if check.has_older_base() {
        // The first readers kept less of a message, or another part of it.
        let headlines = essences.map(|essence| essence.lines().next().unwrap_or_default().trim());
        return essences.base.contains(headlines.head) || essences.head.contains(headlines.base);
    }
    essences.base == essences.head
}

/// How soon a reviewer needs a test's finding. The lowest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Rank {
    is_no_new_failure: bool,
    change: CaseChange,
    fails_as_before: bool,
}

impl CaseFinding {
    /// Whether it fails at the head and did not at the base, which a new test may do too, and is not excused.
    pub fn is_new_failure(&self) -> bool {
        self.fails_anew() && self.excused.is_none()
    }

    /// The same, excused or not.
    pub(crate) fn fails_anew(&self) -> bool {
        let has_failed_before = self.base == Some(CaseStatus::Failed)
            && self.more_failed_subtests == 0
            && !self.may_be_new;
        // A moved test that fails for another reason may as well be another test.
        self.change == CaseChange::NewlyFailing
            || (self.head == Some(CaseStatus::Failed) && !has_failed_before)
    }

    /// Whether it both failed and passed at the head, and the base does not know it to.
    pub(crate) fn is_new_flake(&self) -> bool {
        self.head == Some(CaseStatus::Flaky) && !self.known_flake && self.excused.is_none()
    }

    pub(crate) fn is_quarantined(&self) -> bool {
        self.excused == Some(Excuse::Quarantined)
    }

    /// Whether it fails on both sides, and for the same reason.
    pub(super) fn fails_as_before(&self) -> bool {
        self.reason_changed == Some(false) && !self.may_be_new
    }

    pub(super) fn rank(&self) -> Rank {
        Rank {
            is_no_new_failure: !self.is_new_failure(),
            change: self.change,
            fails_as_before: self.fails_as_before(),
        }
    }
}
