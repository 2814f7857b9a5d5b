//! Whether a metric's change is more than its tolerance, and more than chance.

use exhibit_capture::NamePattern;
use exhibit_diff::samples::{
    RankTest, fence, greatest_significant, median, relative_change, samples_to_settle,
};
use exhibit_evidence::Better;
use foldhash::HashMap;

use super::finding::{MetricFinding, MetricVerdict, Uncertainty};
use super::series::Series;
use crate::Result;
use crate::findings::key::stable_key;
use crate::past::MetricName;
use crate::review::Review;

const DEFAULT_TOLERANCE: f64 = 0.05;
/// So that a change of just the tolerance counts, though neither is exact in binary.
const ROUNDING: f64 = 1e-12;
/// Fewer commits than this give no quartiles worth the name.
const MIN_HISTORY: usize = 5;

/// A metric that both sides have.
pub(super) struct Paired<'a> {
    check: &'a str,
    name: MetricName,
    series: Series,
    test: Option<RankTest>,
}

impl<'a> Paired<'a> {
    pub(super) fn new(check: &'a str, name: MetricName, series: Series) -> Self {
        let samples = &series.samples;
        let test = series
            .has_several_samples()
            .then(|| RankTest::of(&samples.base, &samples.head));
        Self {
            check,
            name,
            series,
            test,
        }
    }
}

pub(super) struct Judge<'a> {
    tolerances: Vec<(NamePattern, f64)>,
    histories: HashMap<(&'a str, &'a MetricName), &'a [f64]>,
    /// The greatest p-value that is significant among all the review's tests.
    greatest_significant: Option<f64>,
    /// How many metrics would be tested if all had samples.
    family_size: usize,
}

impl<'a> Judge<'a> {
    pub(super) fn of(review: &'a Review, all: &[Paired]) -> Result<Self> {
        let mut tolerances = Vec::new();
        for entry in &review.selection().compare.metrics {
            tolerances.push((entry.glob.parse()?, entry.tolerance));
        }
        let pasts = review.past.iter().flat_map(|past| &past.metrics);
        let tested = all.iter().filter(|metric| metric.series.needs_test());
        let family = all
            .iter()
            .filter(|metric| !metric.series.is_exact || metric.series.needs_test());
        Ok(Self {
            tolerances,
            histories: pasts
                .map(|past| ((past.check.as_str(), &past.metric), &past.medians[..]))
                .collect(),
            greatest_significant: greatest_significant(
                tested.filter_map(|metric| Some(metric.test?.p)).collect(),
            ),
            family_size: family.count(),
        })
    }

    /// `None` if it is unchanged.
    pub(super) fn finding(&self, metric: &Paired) -> Option<MetricFinding> {
        let Paired {
            check,
            name,
            series,
            test,
        } = metric;
        let medians = series.samples.map(|samples| median(samples));
        let change = relative_change(medians.base, medians.head).abs();
        if change == 0.0 || change + ROUNDING < self.tolerance_of(name) {
            return None;
        }

        let is_lone_timing = !series.is_exact && test.is_none();
        let fence = self.fence_of(check, name).filter(|_| is_lone_timing);
        if fence.is_some_and(|fence| change <= fence) {
            return None;
        }

        let is_significant = test.is_some_and(|test| Some(test.p) <= self.greatest_significant);
        let reason =
            if (series.needs_test() && !is_significant) || (is_lone_timing && fence.is_none()) {
                Some(Uncertainty::FewSamples)
            } else if series.do_runs_overlap() {
                Some(Uncertainty::RunsOverlap)
            } else if series.better.is_none() {
                Some(Uncertainty::NoDirection)
            } else {
                None
            };
        let has_risen = medians.head > medians.base;
        let verdict = match reason {
            Some(_) => MetricVerdict::Inconclusive,
            None if has_risen == (series.better == Some(Better::Higher)) => MetricVerdict::Better,
            None => MetricVerdict::Worse,
        };

        Some(MetricFinding {
            base: medians.base,
            check: (*check).to_owned(),
            exact: series.is_exact,
            fence,
            group: name.group.clone(),
            head: medians.head,
            key: stable_key(&("metric", check, &name.group, &name.name, &name.unit)),
            name: name.name.clone(),
            p: test.map(|test| test.p),
            reason,
            samples: series.samples.map(|samples| samples.len() as u64),
            samples_needed: self
                .samples_needed(metric)
                .filter(|_| reason == Some(Uncertainty::FewSamples)),
            unit: name.unit.clone(),
            verdict,
        })
    }

    fn tolerance_of(&self, metric: &MetricName) -> f64 {
        let mut tolerances = self.tolerances.iter();
        let found = tolerances.find(|(pattern, _)| pattern.matches(&metric.name));
        found.map_or(DEFAULT_TOLERANCE, |(_, tolerance)| *tolerance)
    }

    fn fence_of(&self, check: &str, metric: &MetricName) -> Option<f64> {
        let medians = self.histories.get(&(check, metric))?;
        if medians.len() < MIN_HISTORY {
            return None;
        }
        Some(fence(medians)).filter(|fence| fence.is_finite())
    }

    fn samples_needed(&self, metric: &Paired) -> Option<u32> {
        let separation = metric.test.map_or(1.0, |test| test.separation);
        let samples = &metric.series.samples;
        let present = samples.base.len().min(samples.head.len()) as u32;
        Some(samples_to_settle(separation, self.family_size)?.max(present + 1))
    }
}
