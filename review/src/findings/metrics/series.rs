//! Gathers each metric's samples from all the runs of both sides.

use std::collections::{BTreeMap, BTreeSet};

use exhibit_diff::samples::median;
use exhibit_evidence::{Better, Metric};

use crate::findings::check::Check;
use crate::past::MetricName;
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::{Side, Sides};

/// One metric of one check.
#[derive(Default)]
pub(super) struct Series {
    pub better: Option<Better>,
    pub is_exact: bool,
    pub samples: Sides<Vec<f64>>,
    /// The median of each run that has several samples.
    run_medians: Sides<Vec<f64>>,
}

impl Series {
    fn add(&mut self, side: Side, metric: &Metric) {
        // The base's word holds, so that a change cannot turn its own regression round.
        if self.samples.base.is_empty() {
            self.better = metric.better;
            self.is_exact = metric.exact;
        }
        self.better = self.better.or(metric.better);
        self.samples.get_mut(side).extend(&metric.samples);
        if metric.samples.len() > 1 {
            self.run_medians.get_mut(side).push(median(&metric.samples));
        }
    }

    pub(super) fn is_paired(&self) -> bool {
        !self.samples.base.is_empty() && !self.samples.head.is_empty()
    }

    pub(super) fn has_several_samples(&self) -> bool {
        self.samples.base.len() > 1 && self.samples.head.len() > 1
    }

    /// Whether only a test can tell its sides apart. A count that is meant to be exact may wander too.
    pub(super) fn needs_test(&self) -> bool {
        let first = self.samples.base[0];
        let is_constant = self.samples.items().all(|(_, sample)| *sample == first);
        self.has_several_samples() && (!self.is_exact || (overlap(&self.samples) && !is_constant))
    }

    /// The samples of one run share its machine's mood, so whole runs are the better witnesses.
    pub(super) fn do_runs_overlap(&self) -> bool {
        self.run_medians.base.len() > 1
            && self.run_medians.head.len() > 1
            && overlap(&self.run_medians)
    }
}

fn overlap(values: &Sides<Vec<f64>>) -> bool {
    let least = values.map(|side| side.iter().copied().fold(f64::INFINITY, f64::min));
    let greatest = values.map(|side| side.iter().copied().fold(f64::NEG_INFINITY, f64::max));
    least.base <= greatest.head && least.head <= greatest.base
}

/// The runs of `check` with metrics, and their whole repeats. Where a side ran on the head's machine, only those count.
pub(super) fn measuring_runs<'a>(
    check: &Check<'a>,
    review: &'a Review,
) -> Sides<Vec<&'a Manifest>> {
    let mut runs = Sides::<Vec<&Manifest>>::default();
    for (side, standing) in check.runs.items() {
        let mut tries = review.supplements.repeats_of(standing, side);
        tries.retain(|run| !run.partial);
        tries.push(standing);
        tries.retain(|run| !run.metrics.is_empty());

        let head = check
            .runs
            .head
            .iter()
            .find(|run| run.shard == standing.shard);
        let is_on_its_machine = |run: &&Manifest| {
            head.is_some_and(|head| head.observed.machine == run.observed.machine)
        };
        if tries.iter().any(is_on_its_machine) {
            tries.retain(is_on_its_machine);
        }
        runs.get_mut(side).extend(tries);
    }
    runs
}

pub(super) fn gather(runs: &Sides<Vec<&Manifest>>) -> BTreeMap<MetricName, Series> {
    let mut all = BTreeMap::<_, Series>::new();
    for (side, run) in runs.items() {
        for metric in &run.metrics {
            all.entry(MetricName::of(metric))
                .or_default()
                .add(side, metric);
        }
    }
    add_totals(&mut all);
    all
}

/// A bundler puts a hash in each file's name, so the files that do not pair give way to the sum for their pattern.
fn add_totals(all: &mut BTreeMap<MetricName, Series>) {
    let mut totals = BTreeMap::<String, Sides<Option<f64>>>::new();
    let mut with_lone_files = BTreeSet::new();
    all.retain(|name, series| {
        let Some(pattern) = name.group.as_ref().filter(|_| name.unit == Metric::BYTES) else {
            return true;
        };
        let total = totals.entry(pattern.clone()).or_default();
        for (side, sizes) in series.samples.each() {
            if !sizes.is_empty() {
                *total.get_mut(side).get_or_insert(0.0) += median(sizes);
            }
        }
        if !series.is_paired() {
            with_lone_files.insert(pattern.clone());
        }
        series.is_paired()
    });

    for pattern in with_lone_files {
        for (side, total) in totals[&pattern].each() {
            if let Some(total) = total {
                let metric = Metric::new(&pattern, Metric::BYTES, vec![total.min(f64::MAX)]);
                all.entry(MetricName::of(&metric))
                    .or_default()
                    .add(side, &metric);
            }
        }
    }
}
