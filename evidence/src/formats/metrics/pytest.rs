//! What `pytest --benchmark-json` writes.

use serde::Deserialize;
use serde_json::Value;

use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Metric, Role};

pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["machine_info"],
    ..Reader::of(Role::Metrics, "pytest-benchmark", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    machine_info: Value,
    benchmarks: Vec<Benchmark>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Benchmark {
    name: String,
    /// Its file and class, and then its name.
    fullname: String,
    stats: Statistics,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Statistics {
    /// `--benchmark-save` leaves these out.
    data: Vec<f64>,
    median: Option<f64>,
}

fn recognises(start: &Start) -> bool {
    start.has_key("machine_info") && start.has_key("benchmarks")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let parsed: Document = json::read(document, report)?.unwrap_or_default();
    let machine = &parsed.machine_info;
    report.machine = Some(format!(
        "{} {}",
        machine["node"], machine["cpu"]["brand_raw"]
    ));
    for Benchmark {
        name,
        fullname,
        stats,
    } in parsed.benchmarks
    {
        let mut samples = stats.data;
        if samples.is_empty() {
            samples.extend(stats.median);
        }
        let place = fullname
            .strip_suffix(&name)
            .and_then(|place| place.strip_suffix("::"));
        let mut metric = Metric::new(&name, "s", samples);
        metric.group = place.map(str::to_owned);
        report.add_metric(metric);
    }
    Ok(())
}
