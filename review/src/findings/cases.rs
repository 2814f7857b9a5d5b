//! Says what became of each test.

use std::sync::LazyLock;

use exhibit_capture::{Case, CaseStatus, ReportSource, StepStatus};
use exhibit_evidence::{Runner, text};
use regex::Regex;

use super::check::Check;
use super::model::{CaseChange, CaseFinding};
use super::pairing::CasePair;
use crate::method::Method;
use crate::sides::{Side, Sides};

/// What differs between the messages of two runs of one failure.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        // Addresses and object ids.
        r"0x[0-9a-fA-F]{8,}|@[0-9a-f]{6,8}\b|\bid='?\d{12,}",
        // Thread and process ids.
        r"(?i:thread '[^'\n]*' \(\d+\)|ThreadId\(\d+\)|\b(?:thread|goroutine|pid|tid)[ =:#-]*\d+)",
        // Places in files. The file's own name is captured, and stays.
        r"(?:[^\s:'(\[]*/)?(?<file>[^\s:'(\[/]+\.[A-Za-z]{1,5})(?::\d+)+|\bline \d+",
        // Ports and temporary folders.
        r"(?:localhost|127\.0\.0\.1|::1\]?):\d+|/(?:tmp|var/folders)/[^\s'\x22]+",
        // UUIDs.
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        // Times and durations.
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?|\b(?:after|in|took) \d+(?:\.\d+)? ?m?s\b",
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});

/// The folders of a path from the root of a disk, which differ between machines.
static FOLDERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:~|[A-Z]:|\B)(?:[/\\][\w.@+-]+)+[/\\](?<file>[\w-]+(?:\.[A-Za-z]{1,5})+)")
        .expect("the pattern is valid")
});

impl CasePair<'_> {
    pub(super) fn finding(&self, check: &Check) -> Option<CaseFinding> {
        let statuses = self.sides.map(|case| case.map(|case| case.status));
        let change = match change_between(statuses, self.is_unrun) {
            None if self.is_moved => CaseChange::Moved,
            change => change?,
        };
        let mut finding = CaseFinding {
            base: statuses.base,
            base_message: None,
            change,
            check: check.name.into(),
            expected_failure: false,
            failure: None,
            file: self.telling_file.map(str::to_owned),
            from: None,
            from_file: self.former_file().map(str::to_owned),
            head: statuses.head,
            id: self.id(check.name),
            more_failed_subtests: 0,
            name: self.case.full_name(),
            project: self.case.project.clone(),
            reason: None,
            reason_changed: None,
            repeat: self.repeat,
            step: self.sides.head.and_then(last_failed_step),
        };
        if let Some(head) = self.sides.head
            && matches!(head.status, CaseStatus::Failed | CaseStatus::Flaky)
        {
            finding.failure = head.failure.clone();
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
        if change == CaseChange::StillFailing && self.is_moved {
            let messages = self.sides.map(|case| failure_message(*case));
            if self.is_same_reason_elsewhere(messages) {
                finding.reason_changed = Some(false);
            } else {
                finding.change = CaseChange::NewlyFailing;
                finding.base_message = Some(messages.base.to_owned());
            }
        } else if change == CaseChange::StillFailing {
            let messages = self.sides.map(|case| failure_message(*case));
            finding.more_failed_subtests = self.more_failed_subtests();
            let reason_changed =
                finding.more_failed_subtests > 0 || !is_same_reason(messages, check);
            finding.reason_changed = Some(reason_changed);
            if reason_changed {
                finding.base_message = Some(messages.base.to_owned());
            }
        }
        Some(finding)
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

pub(super) fn failure_message(case: Option<&Case>) -> &str {
    match case.and_then(|case| case.failure.as_ref()) {
        Some(failure) => &failure.message,
        None => "",
    }
}

/// pytest starts with an excerpt of a long message, and where that is cut depends on the length of the checkout's path.
fn without_excerpt(message: &str) -> &str {
    match message.split_once("full report in element text]") {
        Some((_, report)) if !report.trim().is_empty() => report,
        _ => message,
    }
}

/// Whether two failures' messages differ in nothing but what is incidental.
fn is_same_reason(messages: Sides<&str>, check: &Check) -> bool {
    if messages.base == messages.head {
        return true;
    }
    let essences = messages.map(|message| match check.method {
        Method::One => INCIDENTAL.replace_all(message, "$file").into_owned(),
        Method::Two => {
            let essence = INCIDENTAL.replace_all(without_excerpt(message), "$file");
            FOLDERS.replace_all(&essence, "$file").into_owned()
        }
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
    /// Whether it fails at the head and did not at the base, which a new test may do too.
    pub fn is_new_failure(&self) -> bool {
        let has_failed_before =
            self.base == Some(CaseStatus::Failed) && self.more_failed_subtests == 0;
        // A moved test that fails for another reason may as well be another test.
        self.change == CaseChange::NewlyFailing
            || (self.head == Some(CaseStatus::Failed) && !has_failed_before)
    }

    /// Whether it fails on both sides, and for the same reason.
    pub(super) fn fails_as_before(&self) -> bool {
        self.reason_changed == Some(false)
    }

    pub(super) fn rank(&self) -> Rank {
        Rank {
            is_no_new_failure: !self.is_new_failure(),
            change: self.change,
            fails_as_before: self.fails_as_before(),
        }
    }
}
