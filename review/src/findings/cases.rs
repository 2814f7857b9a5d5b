//! Pairs the two sides' tests by identity, and says what became of each.

use std::sync::LazyLock;

use exhibit_capture::{Case, CaseStatus, StepStatus};
use foldhash::{HashMap, HashMapExt};
use regex::Regex;

use super::{CaseChange, CaseFinding, Check, stable_key};
use crate::{Manifest, Sides};

/// What differs between two runs of one failure: addresses, thread and process ids, places in files,
/// ports, temporary folders, UUIDs and times.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"0x[0-9a-fA-F]{8,}|@[0-9a-f]{6,8}\b|\bid='?\d{12,}",
        r"(?i:thread '[^'\n]*' \(\d+\)|ThreadId\(\d+\)|\b(?:thread|goroutine|pid|tid)[ =:#-]*\d+)",
        r"(?:[^\s:'(\[]*/)?(?<file>[^\s:'(\[/]+\.[A-Za-z]{1,5})(?::\d+)+|\bline \d+",
        r"(?:localhost|127\.0\.0\.1|::1\]?):\d+|/(?:tmp|var/folders)/[^\s'\x22]+",
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?|\b(?:after|in|took) \d+(?:\.\d+)? ?m?s\b",
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});

/// One test, as each side has it.
pub(super) struct Pair<'a> {
    pub sides: Sides<Option<&'a Case>>,
    /// Either side's case, for its names.
    pub case: &'a Case,
    repeat: u32,
}

pub(super) struct Paired<'a> {
    pub pairs: Vec<Pair<'a>>,
    /// For each run of each side, the position in `pairs` of each of its cases.
    pub positions: Sides<Vec<Vec<usize>>>,
    pub is_head_incomplete: bool,
}

impl<'a> Paired<'a> {
    pub(super) fn new(check: &Check<'a>, is_head_incomplete: bool) -> Self {
        let capacity = check.runs.base.iter().map(|run| run.cases.len()).sum();
        let (mut pairs, mut known) = (
            Vec::<Pair>::with_capacity(capacity),
            HashMap::with_capacity(capacity),
        );
        let mut place = |runs: &[&'a Manifest],
                         slot: for<'p> fn(&'p mut Pair<'a>) -> &'p mut Option<&'a Case>|
         -> Vec<Vec<usize>> {
            // Each shard numbers its repeats from 0, so a number that an earlier shard took is passed over.
            let mut position_of = |case: &'a Case| {
                let mut repeat = case.repeat;
                loop {
                    let position = *known
                        .entry((&case.project, &case.suite, &case.name, repeat))
                        .or_insert_with(|| {
                            pairs.push(Pair {
                                sides: Sides::default(),
                                case,
                                repeat,
                            });
                            pairs.len() - 1
                        });
                    if slot(&mut pairs[position]).is_none() {
                        *slot(&mut pairs[position]) = Some(case);
                        return position;
                    }
                    repeat = repeat.wrapping_add(1);
                }
            };
            runs.iter()
                .map(|run| run.cases.iter().map(&mut position_of).collect())
                .collect()
        };
        let positions = Sides {
            base: place(&check.runs.base, |pair| &mut pair.sides.base),
            head: place(&check.runs.head, |pair| &mut pair.sides.head),
        };
        Self {
            pairs,
            positions,
            is_head_incomplete,
        }
    }

    pub(super) fn findings(&self, check: &str) -> Vec<CaseFinding> {
        self.pairs
            .iter()
            .filter_map(|pair| pair.finding(check, self.is_head_incomplete))
            .collect()
    }
}

impl Pair<'_> {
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

    fn finding(&self, check: &str, is_head_incomplete: bool) -> Option<CaseFinding> {
        use CaseStatus::{Failed, Flaky, Passed, Skipped};
        let Sides { base, head } = self.sides.map(|case| case.map(|case| case.status));
        let change = match (base, head) {
            (None, _) => CaseChange::Added,
            (_, None) if is_head_incomplete => CaseChange::NotRun,
            (_, None) => CaseChange::Removed,
            (Some(Failed), Some(Failed)) => CaseChange::StillFailing,
            (_, Some(Failed)) => CaseChange::NewlyFailing,
            (Some(Passed | Failed | Flaky), Some(Skipped)) => CaseChange::NewlySkipped,
            (_, Some(Flaky)) => CaseChange::Flaky,
            (Some(Failed), Some(Passed)) => CaseChange::Fixed,
            (Some(Skipped), Some(Passed)) => CaseChange::Unskipped,
            _ => return None,
        };
        let messages = self.sides.map(|case| {
            case.and_then(|case| case.failure.as_ref())
                .map_or("", |failure| &failure.message)
        });
        let reason = |message| INCIDENTAL.replace_all(message, "$file");
        let reason_changed = (change == CaseChange::StillFailing).then(|| {
            messages.base != messages.head && reason(messages.base) != reason(messages.head)
        });
        let failed_step = self.sides.head.and_then(|case| {
            case.steps
                .iter()
                .rfind(|step| step.status == StepStatus::Failed)
        });
        Some(CaseFinding {
            base,
            base_message: (reason_changed == Some(true)).then(|| messages.base.to_owned()),
            change,
            check: check.into(),
            failure: self
                .sides
                .head
                .filter(|_| matches!(head, Some(Failed | Flaky)))
                .and_then(|case| case.failure.clone()),
            head,
            id: self.id(check),
            name: self.case.full_name(),
            project: self.case.project.clone(),
            reason_changed,
            repeat: self.repeat,
            step: failed_step.map(|step| step.title.clone()),
        })
    }
}

impl CaseFinding {
    /// Whether it fails at the head and did not at the base, which a new test may do too.
    pub fn is_new_failure(&self) -> bool {
        self.head == Some(CaseStatus::Failed) && self.base != Some(CaseStatus::Failed)
    }

    pub(super) fn rank(&self) -> (bool, CaseChange, bool) {
        (
            !self.is_new_failure(),
            self.change,
            self.reason_changed == Some(false),
        )
    }
}
