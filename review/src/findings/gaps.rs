//! What a review lacks, and what else a reviewer must be told.

use std::collections::BTreeSet;

use exhibit_capture::{Shard, Status, WithheldReason};
use exhibit_evidence::text::counted;

use super::{
    CaseChange, CaseFinding, Check, CoverageFinding, FileFinding, MaskUse, Note, ReviewGap,
};
use crate::{ConfigChangeKind, Manifest, Review, Selection, Side};

/// A run with one of these gaps may have had tests that it does not list.
const LOSES_CASES: [&str; 9] = [
    "truncated_report",
    "broken_report",
    "missing_cases",
    "runner_error",
    "withheld_report",
    "limit_exceeded",
    "empty_run",
    "nothing_collected",
    "unexplained_failure",
];

fn gap(side: Side, check: Option<&str>, code: &str, message: String) -> ReviewGap {
    ReviewGap {
        check: check.map(str::to_owned),
        code: code.into(),
        message,
        side,
    }
}

fn is_dropped(check: &str, selection: &Selection) -> bool {
    selection
        .config_changes
        .iter()
        .any(|change| change.change == ConfigChangeKind::CheckDropped && change.subject == check)
}

fn missing_shards(runs: &[&Manifest]) -> BTreeSet<Shard> {
    let totals: BTreeSet<u32> = runs
        .iter()
        .filter_map(|run| Some(run.shard?.total))
        .collect();
    let present: BTreeSet<Shard> = runs.iter().filter_map(|run| run.shard).collect();
    totals
        .into_iter()
        .flat_map(|total| (1..=total).map(move |index| Shard { index, total }))
        .filter(|shard| !present.contains(shard))
        .collect()
}

/// Whether a test that the head lacks may only not have run.
pub(super) fn is_head_incomplete(check: &Check, selection: &Selection) -> bool {
    let head = &check.runs.head;
    let is_short = |run: &&Manifest| {
        run.partial
            || run.status.is_cut_short()
            || run
                .gaps
                .iter()
                .any(|gap| LOSES_CASES.contains(&gap.code.as_str()))
    };
    let has_cases = check
        .runs
        .map(|runs| runs.iter().any(|run| !run.cases.is_empty()));
    let is_absent = head.is_empty() || (has_cases.base && !has_cases.head);
    !is_dropped(check.name, selection)
        && (is_absent || head.iter().any(is_short) || !missing_shards(head).is_empty())
}

pub(super) fn of_sides(review: &Review) -> Vec<ReviewGap> {
    let mut gaps = Vec::new();
    for (side, publications) in review.publications.each() {
        if publications.is_empty() {
            gaps.push(gap(
                side,
                None,
                "missing_side",
                format!("the {side} has no runs"),
            ));
        }
        let has = |name: &&String| {
            publications
                .iter()
                .map(|publication| publication.manifest())
                .any(|run| run.check == **name || Shard::key(&run.check, run.shard) == **name)
        };
        for name in review
            .selection()
            .expected_checks
            .iter()
            .filter(|name| !has(name))
            .collect::<BTreeSet<_>>()
        {
            gaps.push(gap(
                side,
                Some(name),
                "missing_check",
                format!("the {side} has no run of the check `{name}`"),
            ));
        }
    }
    gaps
}

pub(super) fn of_check(
    check: &Check,
    selection: &Selection,
    cases: &[CaseFinding],
) -> Vec<ReviewGap> {
    let (mut gaps, name) = (Vec::new(), check.name);
    let mut add =
        |side, code: &str, message: String| gaps.push(gap(side, Some(name), code, message));
    for (side, runs) in check.runs.each() {
        for run in runs {
            let shard = run
                .shard
                .map(|shard| format!("shard {shard}: "))
                .unwrap_or_default();
            run.gaps
                .iter()
                .for_each(|own| add(side, &own.code, format!("{shard}{}", own.message)));
            // Our recorder gives each of these a gap. A manifest from elsewhere might not.
            let is_explained = run.status == Status::Passed
                || (run.status == Status::Failed && run.counts.failed > 0);
            if !is_explained && run.gaps.is_empty() {
                add(
                    side,
                    "unexplained_failure",
                    format!(
                        "{shard}the run ended as {}, and no test says why",
                        run.status
                    ),
                );
            }
        }
        missing_shards(runs)
            .iter()
            .take(100)
            .for_each(|shard| add(side, "missing_shard", format!("shard {shard} has no run")));
        if runs
            .iter()
            .map(|run| run.shard.map(|shard| shard.total))
            .collect::<BTreeSet<_>>()
            .len()
            > 1
        {
            add(
                side,
                "mixed_shards",
                "its runs split the check in different ways, so tests may count twice".into(),
            );
        }
    }
    let not_run = cases
        .iter()
        .filter(|case| case.change == CaseChange::NotRun)
        .count();
    let covers = check
        .runs
        .map(|runs| runs.iter().any(|run| !run.coverage.is_empty()));
    if check.runs.head.is_empty() {
        if !is_dropped(name, selection)
            && !selection
                .expected_checks
                .iter()
                .any(|expected| expected == name)
        {
            add(
                Side::Head,
                "missing_check",
                format!("the head has no run of the check `{name}`"),
            );
        }
    } else if not_run > 0 {
        add(
            Side::Head,
            "not_run",
            format!(
                "{} of the base did not run at the head",
                counted(not_run, "test")
            ),
        );
    }
    if covers.base && !covers.head && !check.runs.head.is_empty() {
        add(
            Side::Head,
            "missing_coverage",
            "the base has coverage, and the head has none".into(),
        );
    }
    if check
        .runs
        .base
        .iter()
        .all(|run| run.cases.is_empty() && run.gaps.is_empty())
        && !check.runs.base.is_empty()
        && !cases.is_empty()
    {
        add(
            Side::Base,
            "empty_run",
            "the run holds no tests, so each of the head's looks new".into(),
        );
    }
    gaps
}

pub(super) fn of_file(file: &FileFinding) -> Option<ReviewGap> {
    let why = file.uncompared.as_ref()?;
    Some(gap(
        why.side,
        Some(&file.check),
        &why.code,
        format!(
            "the image `{}` {}, so its pixels were not compared",
            file.name, why.reason
        ),
    ))
}

pub(super) fn notes(review: &Review, masks: &[MaskUse], coverage: &[CoverageFinding]) -> Vec<Note> {
    let (mut notes, mut seen) = (Vec::new(), BTreeSet::new());
    let mut add = |code: &str, message: String| {
        notes.extend(seen.insert(message.clone()).then(|| Note {
            code: code.into(),
            message,
        }))
    };
    let short = |commit: &str| commit.chars().take(12).collect::<String>();
    for change in &review.selection().config_changes {
        let what = match change.change {
            ConfigChangeKind::CheckDropped => "drops the check",
            ConfigChangeKind::CheckChanged => "changes what is run or collected for the check",
            ConfigChangeKind::MaskAdded => "adds the mask",
            ConfigChangeKind::RuleAdded => "adds the rule",
            ConfigChangeKind::ThresholdRaised => "raises the image threshold to",
        };
        add(
            &change.change.to_string(),
            format!("this branch {what} `{}`", change.subject),
        );
    }
    for (side, run) in review
        .publications()
        .map(|(side, publication)| (side, publication.manifest()))
    {
        let (check, observed, declared) =
            (&run.check, &run.observed, &run.app_context.revision.commit);
        if observed.dirty {
            add(
                "dirty",
                format!("the {side} is dirty: it had uncommitted changes"),
            );
        }
        if let Some(commit) = &observed.reused_from {
            add(
                "reused",
                format!(
                    "the {side}'s `{check}` is reused from `{}`, which had the same inputs",
                    short(commit)
                ),
            );
        }
        if let Some(seen) = observed
            .commit
            .as_ref()
            .filter(|seen| Some(*seen) != declared.as_ref())
        {
            add(
                "commit_differs",
                format!(
                    "the {side}'s `{check}` is declared as `{}`, and ran at `{}`",
                    short(declared.as_deref().unwrap_or("unknown")),
                    short(seen)
                ),
            );
        }
        if run.partial {
            add(
                "partial",
                format!("the {side}'s `{check}` ran only some of its tests"),
            );
        }
        let withheld: BTreeSet<&str> = run
            .privacy
            .withheld
            .iter()
            .filter(|item| item.reason == WithheldReason::Pattern)
            .map(|item| item.name.as_deref().unwrap_or(&item.path))
            .collect();
        if !withheld.is_empty() {
            let more = if withheld.len() > 5 {
                format!(" and {} more", withheld.len() - 5)
            } else {
                String::new()
            };
            let names: Vec<String> = withheld
                .iter()
                .take(5)
                .map(|name| format!("`{name}`"))
                .collect();
            add(
                "withheld",
                format!(
                    "withheld from the {side}'s `{check}`: {}{more}",
                    names.join(", ")
                ),
            );
        }
        if side == Side::Head {
            if review
                .publications
                .base
                .iter()
                .all(|base| base.manifest().check != *check)
            {
                add(
                    "no_baseline",
                    format!("the base has no run of `{check}`, so all of it is new"),
                );
            }
            if run
                .test_source
                .reports
                .iter()
                .any(|report| !report.shows_flaky)
            {
                add(
                    "flakiness_unknown",
                    format!("the reports of `{check}` cannot show that a test was flaky"),
                );
            }
            if run
                .test_source
                .reports
                .iter()
                .any(|report| !report.shows_skipped)
            {
                add(
                    "skips_unknown",
                    format!(
                        "the reports of `{check}` leave skipped tests out, so one that is removed may be skipped"
                    ),
                );
            }
        }
    }
    masks
        .iter()
        .filter(|mask| mask.images == 0)
        .for_each(|mask| {
            add(
                "mask_unused",
                format!("the mask `{}` matched no image", mask.mask),
            )
        });
    if coverage
        .iter()
        .any(|file| !file.mapped && file.head.is_some())
    {
        add("no_source_diff", "coverage is given as totals, since without the source diff between two commits its lines cannot be followed".into());
    }
    notes
}

impl Note {
    /// Whether it only says what a report's format cannot show, and nothing of this change.
    pub fn is_about_format(&self) -> bool {
        matches!(self.code.as_str(), "flakiness_unknown" | "skips_unknown")
    }
}
