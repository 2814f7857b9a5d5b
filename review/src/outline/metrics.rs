//! Benchmarks and sizes in the outline.

use exhibit_evidence::text::{clip, grouped};

use super::entry::{Detail, Entry, Tone};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::{Phrase, Wording};
use crate::{MetricFinding, MetricVerdict, Uncertainty};

const MAX_UNIT_BYTES: usize = 40;
const LEAST_SHOWN_P: f64 = 0.001;

/// Units, each a thousand of the one before.
const TIMES: [&str; 4] = ["ns", "µs", "ms", "s"];
const SIZES: [&str; 4] = ["B", "kB", "MB", "GB"];

pub(super) const WORSE: Topic = Topic {
    title: Phrase::TitleWorseMetrics,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(35),
        phrase: Phrase::CountWorseMetrics,
        count: |findings| findings.count_metrics(MetricVerdict::Worse),
    }],
    entries: |material| entries(material, MetricVerdict::Worse),
};

pub(super) const BETTER: Topic = Topic {
    title: Phrase::TitleBetterMetrics,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Beside,
        phrase: Phrase::CountBetterMetrics,
        count: |findings| findings.count_metrics(MetricVerdict::Better),
    }],
    entries: |material| entries(material, MetricVerdict::Better),
};

pub(super) const INCONCLUSIVE: Topic = Topic {
    title: Phrase::TitleInconclusiveMetrics,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Trailing,
        phrase: Phrase::CountInconclusiveMetrics,
        count: |findings| findings.count_metrics(MetricVerdict::Inconclusive),
    }],
    entries: |material| entries(material, MetricVerdict::Inconclusive),
};

fn entries(material: Material<'_>, verdict: MetricVerdict) -> Vec<Entry<'_>> {
    let words = material.words;
    let (tone, label) = match verdict {
        MetricVerdict::Worse => (Tone::Bad, Phrase::LabelWorse),
        MetricVerdict::Better => (Tone::Good, Phrase::LabelBetter),
        MetricVerdict::Inconclusive => (Tone::Plain, Phrase::LabelInconclusive),
    };
    let mut entries = Vec::new();
    for metric in material
        .findings
        .metrics
        .iter()
        .filter(|metric| metric.verdict == verdict)
    {
        let mut entry = Entry::new(
            tone,
            words.say(label),
            describe(metric, words),
            Detail::Metric(metric),
        );
        entry.name = Some(&metric.name);
        entry.check = Some(&metric.check);
        entry.projects.extend(
            metric
                .group
                .as_deref()
                .filter(|group| !metric.name.starts_with(group)),
        );
        entries.push(entry);
    }
    entries
}

fn describe(metric: &MetricFinding, words: &Wording) -> String {
    let mut change = format!(
        "{} → {}",
        amount(metric.base, &metric.unit),
        amount(metric.head, &metric.unit)
    );
    if metric.change().is_finite() {
        change = format!("{change} ({:+.1}%)", metric.change() * 100.0);
    }
    let mut parts = vec![format!("`{change}`")];

    if let Some(p) = metric.p.filter(|_| !metric.exact) {
        let p = if p < LEAST_SHOWN_P {
            format!("< {LEAST_SHOWN_P}")
        } else {
            format!("= {p:.3}")
        };
        let values = [
            ("p", &*p),
            ("base", &*grouped(metric.samples.base)),
            ("head", &*grouped(metric.samples.head)),
        ];
        parts.push(words.fill(Phrase::TestedWith, &values));
    }
    if let Some(fence) = metric.fence {
        parts.push(words.fill(
            Phrase::PastFence,
            &[("percent", &format!("{:.1}", fence * 100.0))],
        ));
    }
    if let Some(reason) = metric.reason {
        parts.push(match (reason, metric.samples_needed) {
            (Uncertainty::FewSamples, Some(needed)) => {
                words.count(Phrase::SamplesNeeded, needed.into())
            }
            (Uncertainty::FewSamples, None) => words.say(Phrase::TooNoisy).to_owned(),
            (Uncertainty::RunsOverlap, _) => words.say(Phrase::RunsOverlap).to_owned(),
            (Uncertainty::NoDirection, _) => words.say(Phrase::NoDirection).to_owned(),
        });
    }
    parts.join(", ")
}

/// `value` in the unit that makes it easiest to read, as `1.25 ms/op` for 1,250,000 `ns/op`.
fn amount(mut value: f64, unit: &str) -> String {
    let unit = clip(unit, MAX_UNIT_BYTES).replace('`', "'");
    let (given, per) = unit.split_at(unit.find('/').unwrap_or(unit.len()));
    let mut scale = match given {
        "us" => "µs",
        "bytes" => "B",
        other => other,
    };
    for ladder in [TIMES, SIZES] {
        let Some(mut step) = ladder.iter().position(|known| *known == scale) else {
            continue;
        };
        while value.abs() >= 1000.0 && step + 1 < ladder.len() {
            value /= 1000.0;
            step += 1;
        }
        while value.abs() < 1.0 && value != 0.0 && step > 0 {
            value *= 1000.0;
            step -= 1;
        }
        scale = ladder[step];
    }
    format!("{} {scale}{per}", rounded(value))
        .trim_end()
        .to_owned()
}

/// To three digits, or to a whole number if that has more.
fn rounded(value: f64) -> String {
    if (100.0..1e15).contains(&value) {
        return grouped(value.round() as u64);
    }
    let scientific = format!("{value:.2e}");
    match scientific.parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-6..1e15).contains(&short.abs()) => short.to_string(),
        _ => scientific,
    }
}
