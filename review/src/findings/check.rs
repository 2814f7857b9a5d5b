//! Groups a review's runs by their check, which is the unit that is compared.

use std::collections::{BTreeMap, BTreeSet};

use exhibit_capture::Shard;
use exhibit_evidence::GapCode;

use super::unread::Unread;
use crate::method::Method;
use crate::publication::Manifest;
use crate::review::Review;
use crate::selection::{ConfigChangeKind, Selection};
use crate::sides::{Side, Sides};

/// One check, with each side's shards of it in order.
pub(super) struct Check<'a> {
    pub name: &'a str,
    pub runs: Sides<Vec<&'a Manifest>>,
    /// Whether the head's `exhibit.toml` no longer declares it.
    pub is_dropped: bool,
    /// Whether a test that the head lacks may only not have run.
    pub is_head_incomplete: bool,
    pub unread: Unread<'a>,
}

/// The checks that either side has a run of, in the order of their names.
pub(super) fn group(method: Method, review: &Review) -> Vec<Check<'_>> {
    let mut runs_by_check = BTreeMap::<&str, Sides<Vec<&Manifest>>>::new();
    for (side, publication) in review.publications() {
        let manifest = publication.manifest();
        let runs = runs_by_check.entry(&manifest.check).or_default();
        runs.get_mut(side).push(manifest);
    }

    let mut checks = Vec::new();
    for (name, runs) in runs_by_check {
        let is_dropped = is_dropped(name, review.selection());
        let unread = match method {
            Method::One => Unread::default(),
            Method::Two => Unread::of(&runs),
        };
        let may_lack_cases = head_may_lack_cases(&runs) || unread.has_any(Side::Head);
        checks.push(Check {
            name,
            is_dropped,
            is_head_incomplete: !is_dropped && may_lack_cases,
            unread,
            runs,
        });
    }
    checks
}

fn is_dropped(check: &str, selection: &Selection) -> bool {
    selection
        .config_changes
        .iter()
        .any(|change| change.change == ConfigChangeKind::CheckDropped && change.subject == check)
}

fn head_may_lack_cases(runs: &Sides<Vec<&Manifest>>) -> bool {
    let has_cases = runs.map(|runs| runs.iter().any(|run| !run.cases.is_empty()));
    let is_absent = runs.head.is_empty() || (has_cases.base && !has_cases.head);
    is_absent
        || runs.head.iter().any(|run| may_lack_cases(run))
        || !missing_shards(&runs.head).is_empty()
}

/// Whether a run may have had tests that it does not list.
fn may_lack_cases(run: &Manifest) -> bool {
    run.partial || run.status.is_cut_short() || run.has_gap(GapCode::loses_cases)
}

/// The shards that one side's `runs` imply, and lack.
pub(super) fn missing_shards(runs: &[&Manifest]) -> BTreeSet<Shard> {
    let present: BTreeSet<Shard> = runs.iter().filter_map(|run| run.shard).collect();
    let totals: BTreeSet<u32> = present.iter().map(|shard| shard.total).collect();
    let mut missing = BTreeSet::new();
    for total in totals {
        for index in 1..=total {
            let shard = Shard { index, total };
            if !present.contains(&shard) {
                missing.insert(shard);
            }
        }
    }
    missing
}
