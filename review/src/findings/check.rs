//! Groups a review's runs by their check, which is the unit that is compared.

use std::collections::{BTreeMap, BTreeSet};

use exhibit_capture::{Gap, ReportSource, Shard};
use exhibit_evidence::GapCode;

use super::listing::CaseListing;
use super::unread::Unread;
use crate::method::Method;
use crate::publication::Manifest;
use crate::review::Review;
use crate::selection::{ConfigChangeKind, Selection};
use crate::sides::{Side, Sides};

/// One check, with each side's shards of it in order.
pub(super) struct Check<'a> {
    pub name: &'a str,
    pub method: Method,
    pub runs: Sides<Vec<&'a Manifest>>,
    /// The cases of each of `runs`.
    pub listings: Sides<Vec<CaseListing<'a>>>,
    /// Whether repeats of one name are taken as attempts.
    pub is_retried: bool,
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

    runs_by_check
        .into_iter()
        .map(|(name, runs)| Check::new(name, method, runs, review))
        .collect()
}

impl<'a> Check<'a> {
    pub(super) fn new(
        name: &'a str,
        method: Method,
        runs: Sides<Vec<&'a Manifest>>,
        review: &Review,
    ) -> Self {
        let is_dropped = is_dropped(name, review.selection());
        let unread = match method {
            Method::One => Unread::default(),
            Method::Two => Unread::of(&runs),
        };
        let may_lack_cases = head_may_lack_cases(method, &runs) || unread.has_any(Side::Head);
        let retried_checks = &review.selection().compare.retried_checks;
        let mut check = Self {
            name,
            method,
            listings: runs.map(|runs| runs.iter().map(|run| CaseListing::of(run)).collect()),
            is_retried: retried_checks.iter().any(|retried| retried == name),
            is_dropped,
            is_head_incomplete: !is_dropped && may_lack_cases,
            unread,
            runs,
        };
        check.align_listings();
        check
    }

    pub(super) fn reports(&self, side: Side) -> impl Iterator<Item = &'a ReportSource> {
        let runs = self.runs.get(side).iter();
        runs.flat_map(|run| &run.test_source.reports)
    }

    /// Whether the first readers recorded the base and later ones the head, and the method allows for that.
    pub(super) fn has_older_base(&self) -> bool {
        let is_first = self
            .runs
            .map(|runs| runs.iter().any(|run| run.readers_version() == 1));
        self.method > Method::One && is_first.base && !is_first.head
    }

    /// Whether a test that a complete head lacks is taken as removed, with no more asked.
    pub(super) fn trusts_absences(&self) -> bool {
        let has_succeeded = self.runs.head.iter().all(|run| run.exit_code == Some(0));
        self.method == Method::One || self.is_dropped || has_succeeded
    }

    fn align_listings(&mut self) {
        if self.has_older_base() {
            for listing in &mut self.listings.base {
                listing.modernise(&self.runs.head);
            }
        }
        if self.is_retried {
            for listing in self.listings.base.iter_mut().chain(&mut self.listings.head) {
                listing.fold(|_| true);
            }
        }
    }
}

fn is_dropped(check: &str, selection: &Selection) -> bool {
    selection
        .config_changes
        .iter()
        .any(|change| change.change == ConfigChangeKind::CheckDropped && change.subject == check)
}

fn head_may_lack_cases(method: Method, runs: &Sides<Vec<&Manifest>>) -> bool {
    let has_cases = runs.map(|runs| runs.iter().any(|run| !run.cases.is_empty()));
    let is_absent = runs.head.is_empty() || (has_cases.base && !has_cases.head);
    is_absent
        || runs.head.iter().any(|run| may_lack_cases(method, run))
        || !missing_shards(&runs.head).is_empty()
}

/// Whether a run may have had tests that it does not list.
fn may_lack_cases(method: Method, run: &Manifest) -> bool {
    let loses_cases = |gap: &Gap| match gap.known_code() {
        Some(code) if code.loses_cases() => true,
        // A later release's gap may mean anything.
        Some(GapCode::HiddenFailures | GapCode::InterruptedCase) | None => method > Method::One,
        Some(_) => false,
    };
    run.partial || run.status.is_cut_short() || run.gaps.iter().any(loses_cases)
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
