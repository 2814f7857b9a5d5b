//! What `vitest bench --outputJson` writes.

use serde::Deserialize;

use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Metric, Role};

pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["files"],
    ..Reader::of(Role::Metrics, "vitest-bench", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    files: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    groups: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Group {
    /// Its file and its `describe`s.
    full_name: String,
    benchmarks: Vec<Benchmark>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Benchmark {
    name: String,
    /// It is empty unless `benchmark.includeSamples` is set.
    samples: Vec<f64>,
    median: Option<f64>,
    mean: Option<f64>,
}

fn recognises(start: &Start) -> bool {
    start.first_key() == Some("files")
        && start.has_key("filepath")
        && start.has_key("groups")
        && start.has_key("benchmarks")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let parsed: Document = json::read(document, report)?.unwrap_or_default();
    for group in parsed.files.into_iter().flat_map(|file| file.groups) {
        for mut benchmark in group.benchmarks {
            if benchmark.samples.is_empty() {
                benchmark
                    .samples
                    .extend(benchmark.median.or(benchmark.mean));
            }
            let mut metric = Metric::new(benchmark.name, "ms", benchmark.samples);
            metric.group = Some(group.full_name.clone());
            report.add_metric(metric);
        }
    }
    Ok(())
}
