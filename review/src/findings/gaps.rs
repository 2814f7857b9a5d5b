//! What a review lacks.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::{Gap, Shard, Status};
use exhibit_evidence::GapCode;
use exhibit_evidence::text::counted;

use super::check::{Check, missing_shards};
use super::model::{CaseChange, CaseFinding, FileFinding, ReviewGap};
use crate::publication::{Manifest, Publication};
use crate::review::Review;
use crate::selection::Selection;
use crate::sides::Side;

/// How many of a check's missing shards each get a gap.
const MAX_MISSING_SHARDS: usize = 100;

impl ReviewGap {
    pub(super) fn new(side: Side, check: Option<&str>, gap: Gap) -> Self {
        Self {
            check: check.map(str::to_owned),
            code: gap.code,
            message: gap.message,
            side,
        }
    }
}

/// The sides that have no runs, and the expected checks that a side has no run of.
pub(super) fn of_sides(review: &Review) -> Vec<ReviewGap> {
    let expected: BTreeSet<&String> = review.selection().expected_checks.iter().collect();
    let mut gaps = Vec::new();
    for (side, publications) in review.publications.each() {
        if publications.is_empty() {
            let gap = Gap::of(GapCode::MissingSide, format!("the {side} has no runs"));
            gaps.push(ReviewGap::new(side, None, gap));
        }
        for name in &expected {
            if !has_run_of(publications, name) {
                gaps.push(ReviewGap::new(side, Some(name), missing_check(side, name)));
            }
        }
    }
    gaps
}

/// Whether there is a run of `name`, which is a check or one shard of it.
fn has_run_of(publications: &[Arc<Publication>], name: &str) -> bool {
    publications
        .iter()
        .map(|publication| publication.manifest())
        .any(|run| run.check == name || Shard::key(&run.check, run.shard) == name)
}

fn missing_check(side: Side, name: &str) -> Gap {
    let message = format!("the {side} has no run of the check `{name}`");
    Gap::of(GapCode::MissingCheck, message)
}

/// The gaps of a check whose tests have the findings `cases`, and whose head has these `doubts`.
pub(super) fn of_check(
    check: &Check,
    selection: &Selection,
    cases: &[CaseFinding],
    doubts: Vec<Gap>,
) -> Vec<ReviewGap> {
    let mut gaps = Vec::new();
    let mut add = |side: Side, found: Vec<Gap>| {
        for gap in found {
            gaps.push(ReviewGap::new(side, Some(check.name), gap));
        }
    };
    for (side, runs) in check.runs.each() {
        for run in runs {
            add(side, of_run(run));
        }
        add(side, of_shards(runs));
    }
    add(Side::Head, doubts);
    add(Side::Head, of_head(check, selection, cases));
    add(Side::Base, of_base(check, cases));
    gaps
}

/// The gaps that the runs of `check` have themselves.
pub(super) fn of_runs(check: &Check) -> Vec<ReviewGap> {
    let mut gaps = Vec::new();
    for (side, run) in check.runs.items() {
        let own = of_run(run).into_iter();
        gaps.extend(own.map(|gap| ReviewGap::new(side, Some(check.name), gap)));
    }
    gaps
}

fn of_run(run: &Manifest) -> Vec<Gap> {
    let prefix = match run.shard {
        Some(shard) => format!("shard {shard}: "),
        None => String::new(),
    };
    let mut gaps = Vec::new();
    for own in &run.gaps {
        gaps.push(Gap::new(&own.code, format!("{prefix}{}", own.message)));
    }

    // Our recorder gives each of these a gap. A manifest from elsewhere might not.
    let status = run.status;
    let has_cause = run.counts.failed > 0 || run.has_complaints();
    let is_explained = status == Status::Passed || (status == Status::Failed && has_cause);
    if !is_explained && gaps.is_empty() {
        let message = format!("{prefix}the run ended as {status}, and no test says why");
        gaps.push(Gap::of(GapCode::UnexplainedFailure, message));
    }
    gaps
}

/// What is wrong with how one side's `runs` split their check.
fn of_shards(runs: &[&Manifest]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for shard in missing_shards(runs).iter().take(MAX_MISSING_SHARDS) {
        let message = format!("shard {shard} has no run");
        gaps.push(Gap::of(GapCode::MissingShard, message));
    }
    let totals: BTreeSet<Option<u32>> = runs
        .iter()
        .map(|run| run.shard.map(|shard| shard.total))
        .collect();
    if totals.len() > 1 {
        let message = "its runs split the check in different ways, so tests may count twice";
        gaps.push(Gap::of(GapCode::MixedShards, message));
    }
    gaps
}

/// What the base shows that the head lacks.
fn of_head(check: &Check, selection: &Selection, cases: &[CaseFinding]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if check.runs.head.is_empty() {
        // An expected check already has this gap, from `of_sides`.
        let is_expected = selection
            .expected_checks
            .iter()
            .any(|name| name == check.name);
        if !check.is_dropped && !is_expected {
            gaps.push(missing_check(Side::Head, check.name));
        }
        return gaps;
    }

    let not_run = cases
        .iter()
        .filter(|case| case.change == CaseChange::NotRun)
        .count();
    if not_run > 0 {
        let tests = counted(not_run, "test");
        let message = format!("{tests} of the base did not run at the head");
        gaps.push(Gap::of(GapCode::NotRun, message));
    }

    let has_coverage = check
        .runs
        .map(|runs| runs.iter().any(|run| !run.coverage.is_empty()));
    if has_coverage.base && !has_coverage.head {
        let message = "the base has coverage, and the head has none";
        gaps.push(Gap::of(GapCode::MissingCoverage, message));
    }
    gaps
}

/// What the head shows that the base lacks.
fn of_base(check: &Check, cases: &[CaseFinding]) -> Vec<Gap> {
    let runs = &check.runs.base;
    let is_silently_empty = runs
        .iter()
        .all(|run| run.cases.is_empty() && run.gaps.is_empty());
    // Where an older release only did not know the reports, a note says so.
    if runs.is_empty() || cases.is_empty() || !is_silently_empty || check.unread.has_any(Side::Base)
    {
        return Vec::new();
    }
    let message = "the run holds no tests, so each of the head's looks new";
    vec![Gap::of(GapCode::EmptyRun, message)]
}

/// The gap of an image whose pixels could not be compared.
pub(super) fn of_file(file: &FileFinding) -> Option<ReviewGap> {
    let uncompared = file.uncompared.as_ref()?;
    let message = format!(
        "the image `{}` {}, so its pixels were not compared",
        file.name, uncompared.reason
    );
    let gap = Gap::new(&uncompared.code, message);
    Some(ReviewGap::new(uncompared.side, Some(&file.check), gap))
}
