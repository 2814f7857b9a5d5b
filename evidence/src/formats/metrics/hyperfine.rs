//! What `hyperfine --export-json` writes.

use serde::Deserialize;

use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Metric, Role};

pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["results"],
    ..Reader::of(Role::Metrics, "hyperfine", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    results: Vec<Benchmark>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Benchmark {
    /// The command, or the name that it was given.
    command: String,
    times: Vec<f64>,
    median: Option<f64>,
}

fn recognises(start: &Start) -> bool {
    start.first_key() == Some("results")
        && start.has_key("command")
        && start.has_key("mean")
        && start.has_any_key(&["times", "stddev"])
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let parsed: Document = json::read(document, report)?.unwrap_or_default();
    for mut benchmark in parsed.results {
        if benchmark.times.is_empty() {
            benchmark.times.extend(benchmark.median);
        }
        report.add_metric(Metric::new(benchmark.command, "s", benchmark.times));
    }
    Ok(())
}
