//! What JMH writes with `-rf json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Metric, Role};

pub(in crate::formats) const READER: Reader = Reader::of(Role::Metrics, "jmh", recognises, read);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Benchmark {
    benchmark: String,
    mode: String,
    threads: Option<u32>,
    params: BTreeMap<String, String>,
    primary_metric: Score,
    secondary_metrics: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Score {
    score: Option<f64>,
    score_unit: String,
    /// For each fork, the score of each iteration. The mode `sample` has histograms instead.
    raw_data: Vec<Vec<f64>>,
}

fn recognises(start: &Start) -> bool {
    start.text.starts_with('[') && start.has("\"primaryMetric\"") && start.has("\"benchmark\"")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let benchmarks: Vec<Benchmark> = json::read(document, report)?.unwrap_or_default();
    for benchmark in benchmarks {
        let mut name = benchmark.benchmark;
        for (parameter, value) in &benchmark.params {
            name.push_str(&format!(" {parameter}={value}"));
        }
        if let Some(threads @ 2..) = benchmark.threads {
            name.push_str(&format!(" threads={threads}"));
        }

        let mut scores = vec![benchmark.primary_metric];
        // Of what the profilers add, only the bytes allocated for each operation are steady. Older names start with a dot.
        for (label, score) in &benchmark.secondary_metrics {
            if label.ends_with("gc.alloc.rate.norm") {
                scores.extend(Score::deserialize(score).ok());
            }
        }
        for score in scores {
            let mut samples = score.raw_data.concat();
            if samples.is_empty() {
                samples.extend(score.score);
            }
            let mut metric = Metric::new(&name, score.score_unit, samples);
            if metric.exact {
                // The harness's own allocations add a fraction of a byte.
                metric.samples = metric.samples.iter().map(|bytes| bytes.round()).collect();
            }
            metric.group = Some(benchmark.mode.clone());
            report.add_metric(metric);
        }
    }
    Ok(())
}
