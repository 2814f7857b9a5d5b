//! Which benchmarks and sizes changed.

mod finding;
mod judge;
mod series;

use std::collections::BTreeSet;

use exhibit_capture::Gap;
use exhibit_diff::samples::relative_change;
use exhibit_evidence::GapCode;
use exhibit_evidence::text::counted;

pub use finding::{MetricFinding, MetricVerdict, Uncertainty};

use super::check::Check;
use super::model::{Findings, Note, ReviewGap};
use crate::Result;
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::{Side, Sides};
use judge::{Judge, Paired};

/// Two sides that started further apart than this were not timed under the same load.
const MAX_HOURS_APART: u64 = 1;
const MS_PER_HOUR: u64 = 3_600_000;

impl Findings {
    /// The correction for many tests spans the review, so all `checks` are judged at once.
    pub(super) fn add_metrics(&mut self, checks: &[Check], review: &Review) -> Result<()> {
        let mut paired = Vec::new();
        for check in checks.iter().filter(|check| !check.runs.head.is_empty()) {
            let runs = series::measuring_runs(check, review);
            let mut lost = BTreeSet::new();
            for (name, series) in series::gather(&runs) {
                if series.is_paired() {
                    paired.push(Paired::new(check.name, name, series));
                } else if series.samples.head.is_empty() {
                    lost.insert(name.name);
                }
            }
            self.add_lost_metrics(check, &lost);
        }

        let judge = Judge::of(review, &paired)?;
        self.metrics = paired
            .iter()
            .filter_map(|metric| judge.finding(metric))
            .collect();
        self.unchanged_metrics = (paired.len() - self.metrics.len()) as u64;
        self.metrics.sort_by(|a, b| {
            a.verdict
                .cmp(&b.verdict)
                .then(b.change().abs().total_cmp(&a.change().abs()))
        });

        for check in checks {
            if self
                .metrics
                .iter()
                .any(|metric| metric.check == check.name && !metric.exact)
            {
                self.notes.extend(conditions(
                    check.name,
                    &series::measuring_runs(check, review),
                ));
            }
        }
        self.notes.extend(samples_note(&self.metrics));
        Ok(())
    }

    /// Says that the head lacks the metrics which have these `names`.
    fn add_lost_metrics(&mut self, check: &Check, names: &BTreeSet<String>) {
        let Some(first) = names.first() else {
            return;
        };
        if check.unread.has_any(Side::Head) {
            return;
        }
        if check.runs.head.iter().all(|run| run.metrics.is_empty()) {
            let gap = Gap::of(
                GapCode::MissingMetrics,
                "the base has metrics, and the head has none",
            );
            self.gaps
                .push(ReviewGap::new(Side::Head, Some(check.name), gap));
            return;
        }
        let mut message = format!("the head's `{}` no longer measures `{first}`", check.name);
        if names.len() > 1 {
            message = format!("{message} and {}", counted(names.len() - 1, "other"));
        }
        self.notes.push(Note::new("metrics_removed", message));
    }

    /// How many metrics have this `verdict`.
    pub(crate) fn count_metrics(&self, verdict: MetricVerdict) -> usize {
        self.metrics
            .iter()
            .filter(|metric| metric.verdict == verdict)
            .count()
    }
}

impl MetricFinding {
    /// By what fraction of the base's value it changed. Any change from 0 is infinite.
    pub fn change(&self) -> f64 {
        relative_change(self.base, self.head)
    }
}

/// Says so if the two sides of `check` were not timed alike.
fn conditions(check: &str, runs: &Sides<Vec<&Manifest>>) -> Option<Note> {
    const CURE: &str = "`exhibit review --confirm 3` times both here, in turn";

    let machines = runs.map(|runs| {
        runs.iter()
            .map(|run| &run.observed.machine)
            .collect::<BTreeSet<_>>()
    });
    if machines.base != machines.head {
        let message = format!(
            "the two sides of `{check}` ran on different machines, which may explain their timings; {CURE}"
        );
        return Some(Note::new("machines_differ", message));
    }
    let newest = runs.map(|runs| runs.iter().map(|run| run.started_at.unix_ms()).max());
    let hours = newest.base?.abs_diff(newest.head?) / MS_PER_HOUR;
    if hours < MAX_HOURS_APART {
        return None;
    }
    let message = format!(
        "the two sides of `{check}` ran {} apart, which may explain their timings; {CURE}",
        counted(hours, "hour")
    );
    Some(Note::new("times_differ", message))
}

fn samples_note(metrics: &[MetricFinding]) -> Option<Note> {
    let needs: Vec<u32> = metrics
        .iter()
        .filter_map(|metric| metric.samples_needed)
        .collect();
    let message = format!(
        "{} a side would settle {}",
        counted(*needs.iter().max()?, "sample"),
        counted(needs.len(), "inconclusive metric")
    );
    Some(Note::new("more_samples", message))
}
