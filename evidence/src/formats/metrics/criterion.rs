//! Criterion's `sample.json`, and the messages of `cargo criterion --message-format=json`.

use serde::Deserialize;

use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Metric, Role};

pub(in crate::formats) const SAMPLES: Reader =
    Reader::of(Role::Metrics, "criterion", is_sample, read_sample);

pub(in crate::formats) const MESSAGES: Reader = Reader {
    takes_banner: true,
    ..Reader::of(Role::Metrics, "cargo-criterion", is_messages, read_messages)
};

/// Each sample is the time of some number of iterations.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Benchmark {
    reason: String,
    id: String,
    unit: Option<String>,
    #[serde(alias = "iteration_count")]
    iters: Vec<f64>,
    #[serde(alias = "measured_values")]
    times: Vec<f64>,
}

fn is_sample(start: &Start) -> bool {
    start.has_key("sampling_mode") && start.has_key("iters")
}

fn is_messages(start: &Start) -> bool {
    start.first_key() == Some("reason") && start.has_key("benchmark-complete")
}

fn read_sample(document: &str, report: &mut Report) -> Result<(), Limit> {
    if let Some(benchmark) = json::read(document, report)? {
        add(benchmark, report);
    }
    Ok(())
}

fn read_messages(document: &str, report: &mut Report) -> Result<(), Limit> {
    for line in document.lines().filter(|line| line.starts_with('{')) {
        if let Some(benchmark) = json::read::<Benchmark>(line, report)?
            && benchmark.reason == "benchmark-complete"
        {
            add(benchmark, report);
        }
    }
    Ok(())
}

fn add(benchmark: Benchmark, report: &mut Report) {
    let totals = benchmark.times.iter().zip(&benchmark.iters);
    let samples = totals.map(|(time, iterations)| time / iterations).collect();
    let unit = benchmark.unit.unwrap_or_else(|| "ns".into());
    report.add_metric(Metric::new(benchmark.id, unit, samples));
}
