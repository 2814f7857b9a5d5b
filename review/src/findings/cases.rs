//! Pairs the two sides' tests by identity, and says what became of each.

use std::sync::LazyLock;

use exhibit_capture::{Case, CaseStatus, StepStatus};
use foldhash::{HashMap, HashMapExt};
use regex::Regex;

use super::check::Check;
use super::key::stable_key;
use super::model::{CaseChange, CaseFinding};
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

/// What makes a test the same one on both sides.
#[derive(PartialEq, Eq, Hash)]
struct Identity<'a> {
    project: &'a Option<String>,
    suite: &'a [String],
    name: &'a str,
    repeat: u32,
}

/// One test, as each side has it.
pub(super) struct CasePair<'a> {
    pub sides: Sides<Option<&'a Case>>,
    /// Either side's case, for its names.
    pub case: &'a Case,
    repeat: u32,
}

/// The tests of one check.
pub(super) struct PairedCases<'a> {
    pub pairs: Vec<CasePair<'a>>,
    /// For each run of each side, the position in `pairs` of each of its cases.
    pub positions: Sides<Vec<Vec<usize>>>,
}

impl<'a> PairedCases<'a> {
    pub(super) fn new(check: &Check<'a>) -> Self {
        let capacity = check.runs.base.iter().map(|run| run.cases.len()).sum();
        let mut pairing = Pairing {
            pairs: Vec::with_capacity(capacity),
            positions: HashMap::with_capacity(capacity),
        };
        let mut positions = Sides::<Vec<_>>::default();
        for (side, run) in check.runs.items() {
            let mut of_run = Vec::with_capacity(run.cases.len());
            for case in &run.cases {
                of_run.push(pairing.place(side, case));
            }
            positions.get_mut(side).push(of_run);
        }
        Self {
            pairs: pairing.pairs,
            positions,
        }
    }

    pub(super) fn findings(&self, check: &Check) -> Vec<CaseFinding> {
        self.pairs
            .iter()
            .filter_map(|pair| pair.finding(check))
            .collect()
    }
}

/// The pairs so far, and the position of each among them.
struct Pairing<'a> {
    pairs: Vec<CasePair<'a>>,
    positions: HashMap<Identity<'a>, usize>,
}

impl<'a> Pairing<'a> {
    /// Makes `case` one side of a pair, and returns that pair's position.
    fn place(&mut self, side: Side, case: &'a Case) -> usize {
        // Each shard numbers its repeats from 0, so a number that an earlier shard took is passed over.
        let mut repeat = case.repeat;
        loop {
            let position = self.find_or_add(case, repeat);
            let slot = self.pairs[position].sides.get_mut(side);
            if slot.is_none() {
                *slot = Some(case);
                return position;
            }
            repeat = repeat.wrapping_add(1);
        }
    }

    fn find_or_add(&mut self, case: &'a Case, repeat: u32) -> usize {
        let identity = Identity {
            project: &case.project,
            suite: &case.suite,
            name: &case.name,
            repeat,
        };
        let next_position = self.pairs.len();
        let position = *self.positions.entry(identity).or_insert(next_position);
        if position == next_position {
            self.pairs.push(CasePair {
                sides: Sides::default(),
                case,
                repeat,
            });
        }
        position
    }
}

impl CasePair<'_> {
    pub(super) fn id(&self, check: &str) -> String {
        stable_key(&(
            "case",
            check,
            &self.case.project,
            &self.case.suite,
            &self.case.name,
            self.repeat,
        ))
    }

    fn finding(&self, check: &Check) -> Option<CaseFinding> {
        let statuses = self.sides.map(|case| case.map(|case| case.status));
        let change = change_between(statuses, check)?;
        let mut finding = CaseFinding {
            base: statuses.base,
            base_message: None,
            change,
            check: check.name.into(),
            failure: None,
            head: statuses.head,
            id: self.id(check.name),
            name: self.case.full_name(),
            project: self.case.project.clone(),
            reason_changed: None,
            repeat: self.repeat,
            step: self.sides.head.and_then(last_failed_step),
        };
        if let Some(head) = self.sides.head
            && matches!(head.status, CaseStatus::Failed | CaseStatus::Flaky)
        {
            finding.failure = head.failure.clone();
        }
        if change == CaseChange::StillFailing {
            let messages = self.sides.map(|case| failure_message(*case));
            let reason_changed = !is_same_reason(messages.base, messages.head);
            finding.reason_changed = Some(reason_changed);
            if reason_changed {
                finding.base_message = Some(messages.base.to_owned());
            }
        }
        Some(finding)
    }
}

/// What became of a test of `check`, unless there is nothing to say of it.
fn change_between(statuses: Sides<Option<CaseStatus>>, check: &Check) -> Option<CaseChange> {
    use CaseStatus::{Failed, Flaky, Passed, Skipped};

    let Some(base) = statuses.base else {
        return Some(CaseChange::Added);
    };
    let Some(head) = statuses.head else {
        if check.is_head_incomplete {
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

fn failure_message(case: Option<&Case>) -> &str {
    match case.and_then(|case| case.failure.as_ref()) {
        Some(failure) => &failure.message,
        None => "",
    }
}

/// Whether two failures' messages differ in nothing but what is incidental.
fn is_same_reason(base: &str, head: &str) -> bool {
    base == head || INCIDENTAL.replace_all(base, "$file") == INCIDENTAL.replace_all(head, "$file")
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
        self.head == Some(CaseStatus::Failed) && self.base != Some(CaseStatus::Failed)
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
