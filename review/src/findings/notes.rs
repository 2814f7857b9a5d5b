//! What a reviewer must be told in order to weigh the findings, though no evidence is missing.

use std::collections::BTreeSet;

use exhibit_capture::{CaseStatus, WithheldReason};

use super::check::Check;
use super::model::{CoverageFinding, MaskUse, Note};
use super::pairing::CasePair;
use crate::method::Method;
use crate::publication::Manifest;
use crate::review::Review;
use crate::selection::{ConfigChange, ConfigChangeKind};
use crate::sides::Side;

const FLAKINESS_UNKNOWN: &str = "flakiness_unknown";
const SKIPS_UNKNOWN: &str = "skips_unknown";

/// How many withheld files a note names.
const MAX_WITHHELD_NAMES: usize = 5;
const SHORT_COMMIT_CHARS: usize = 12;

impl Note {
    pub(super) fn new(code: &str, message: String) -> Self {
        Self {
            code: code.into(),
            message,
        }
    }
    /// Whether it only says what a report's format cannot show, and nothing of this change.
    pub fn is_about_format(&self) -> bool {
        matches!(self.code.as_str(), FLAKINESS_UNKNOWN | SKIPS_UNKNOWN)
    }

    /// Whether it says that a test which seems removed may only be skipped.
    pub(crate) fn doubts_removals(&self) -> bool {
        self.code == SKIPS_UNKNOWN
    }
}

/// A review's notes, given what its masks did and how its coverage changed.
pub(super) fn of(
    method: Method,
    review: &Review,
    masks: &[MaskUse],
    coverage: &[CoverageFinding],
) -> Vec<Note> {
    let mut notes = Notes::default();
    for change in &review.selection().config_changes {
        notes.add_config_change(change);
    }
    for (side, publication) in review.publications() {
        let run = publication.manifest();
        notes.add_provenance(method, side, run);
        notes.add_omissions(side, run);
        if side == Side::Head {
            notes.add_missing_baseline(review, &run.check);
            notes.add_format_limits(run);
        }
    }
    for sentence in &review.selection().compare.flows_left_out {
        notes.add("flow_left_out", sentence.clone());
    }
    for mask in masks {
        if mask.images == 0 {
            let message = format!("the mask `{}` matched no image", mask.mask);
            notes.add("mask_unused", message);
        }
    }
    if coverage
        .iter()
        .any(|file| !file.mapped && file.head.is_some())
    {
        let message = "coverage is given as totals, since without the source diff between two \
                       commits its lines cannot be followed";
        notes.add("no_source_diff", message.into());
    }
    notes.list
}

/// Says how a name that comes twice was taken, where that may decide whether a test failed.
pub(super) fn of_repeats(check: &Check, pairs: &[CasePair]) -> Option<Note> {
    let name = check.name;
    if check.is_retried {
        return Some(Note {
            code: "repeats_as_retries".into(),
            message: format!(
                "in `{name}`, a name that comes twice is taken as a retry, and its last result counts"
            ),
        });
    }
    let head_cases = || {
        pairs
            .iter()
            .filter_map(|pair| Some((pair, pair.sides.head?)))
    };
    let repeated: BTreeSet<String> = head_cases()
        .filter(|(pair, _)| pair.repeat > 0)
        .map(|(_, case)| case.full_name())
        .collect();
    let test = head_cases()
        .filter(|(_, case)| case.status == CaseStatus::Failed)
        .map(|(_, case)| case.full_name())
        .find(|test| repeated.contains(test))?;
    Some(Note {
        code: "repeated_names".into(),
        message: format!(
            "`{test}` comes more than once in `{name}`, and each counts as a test; if those are retries, \
             say so with `--repeats retries`"
        ),
    })
}

/// Notes in the order they were added. Shards say the same things, so each message is kept once.
#[derive(Default)]
struct Notes {
    list: Vec<Note>,
    messages: BTreeSet<String>,
}

impl Notes {
    fn add(&mut self, code: &str, message: String) {
        if self.messages.insert(message.clone()) {
            self.list.push(Note {
                code: code.into(),
                message,
            });
        }
    }

    fn add_config_change(&mut self, change: &ConfigChange) {
        let action = match change.change {
            ConfigChangeKind::CheckDropped => "drops the check",
            ConfigChangeKind::CheckChanged => "changes what is run or collected for the check",
            ConfigChangeKind::MaskAdded => "adds the mask",
            ConfigChangeKind::RuleAdded => "adds the rule",
            ConfigChangeKind::ThresholdRaised => "raises the image threshold to",
            ConfigChangeKind::SourceChanged => "changes which files are tests or snapshots, in",
            ConfigChangeKind::QuarantineAdded => "quarantines",
            ConfigChangeKind::FlakesExcused => "turns on",
            ConfigChangeKind::TolerancesChanged => "changes how much metrics may differ to",
        };
        let mut message = format!("this branch {action} `{}`", change.subject);
        if matches!(
            change.change,
            ConfigChangeKind::QuarantineAdded | ConfigChangeKind::FlakesExcused
        ) {
            message.push_str(", which counts only after the merge");
        }
        self.add(&change.change.to_string(), message);
    }

    /// Says where a run was not made at exactly the commit that it stands for.
    fn add_provenance(&mut self, method: Method, side: Side, run: &Manifest) {
        let check = &run.check;
        if run.observed.dirty {
            let message = format!("the {side} is dirty: it had uncommitted changes");
            self.add("dirty", message);
        }
        if let Some(version) = run.observed.baseline {
            self.add(
                "baseline",
                format!("the {side}'s `{check}` is version {version} of its approved baseline"),
            );
        }
        if let Some(commit) = &run.observed.reused_from {
            let commit = short_commit(commit);
            let source = match method {
                Method::One => format!("`{commit}`, which had the same inputs"),
                // That checkout may have had uncommitted changes, so the commit itself may have other inputs.
                Method::Two => {
                    format!("a run with the same inputs, made in a checkout at `{commit}`")
                }
            };
            let message = format!("the {side}'s `{check}` is reused from {source}");
            self.add("reused", message);
        }
        let declared = run.app_context.revision.commit.as_deref();
        if let Some(observed) = run.observed.commit.as_deref()
            && Some(observed) != declared
        {
            let message = format!(
                "the {side}'s `{check}` is declared as `{}`, and ran at `{}`",
                short_commit(declared.unwrap_or("unknown")),
                short_commit(observed)
            );
            self.add("commit_differs", message);
        }
    }

    /// Says what a run left out on purpose.
    fn add_omissions(&mut self, side: Side, run: &Manifest) {
        let check = &run.check;
        if run.partial {
            let message = format!("the {side}'s `{check}` ran only some of its tests");
            self.add("partial", message);
        }
        let withheld: BTreeSet<&str> = run
            .privacy
            .withheld
            .iter()
            .filter(|item| item.reason == WithheldReason::Pattern)
            .map(|item| item.name.as_deref().unwrap_or(&item.path))
            .collect();
        if !withheld.is_empty() {
            let names = list_withheld(&withheld);
            let message = format!("withheld from the {side}'s `{check}`: {names}");
            self.add("withheld", message);
        }
    }

    fn add_missing_baseline(&mut self, review: &Review, check: &str) {
        let base = &review.publications.base;
        if !base.iter().any(|run| run.manifest().check == check) {
            let message = format!("the base has no run of `{check}`, so all of it is new");
            self.add("no_baseline", message);
        }
    }

    /// Says what the formats of a run's reports cannot show.
    fn add_format_limits(&mut self, run: &Manifest) {
        let check = &run.check;
        let reports = &run.test_source.reports;
        if reports.iter().any(|report| !report.shows_flaky) {
            let message = format!("the reports of `{check}` cannot show that a test was flaky");
            self.add(FLAKINESS_UNKNOWN, message);
        }
        if reports.iter().any(|report| !report.shows_skipped) {
            let message = format!(
                "the reports of `{check}` leave skipped tests out, so one that is removed may be skipped"
            );
            self.add(SKIPS_UNKNOWN, message);
        }
    }
}

pub(crate) fn short_commit(commit: &str) -> String {
    commit.chars().take(SHORT_COMMIT_CHARS).collect()
}

fn list_withheld(names: &BTreeSet<&str>) -> String {
    let shown: Vec<String> = names
        .iter()
        .take(MAX_WITHHELD_NAMES)
        .map(|name| format!("`{name}`"))
        .collect();
    let list = shown.join(", ");
    match names.len() - shown.len() {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
