//! The JSON of Google Benchmark.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::formats::json;
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Metric, Role};

pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["context"],
    ..Reader::of(Role::Metrics, "google-benchmark", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    context: Value,
    benchmarks: Vec<Row>,
}

/// One repetition of a benchmark, or an aggregate of them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    name: String,
    run_name: Option<String>,
    aggregate_name: Option<String>,
    real_time: Option<f64>,
    time_unit: Option<String>,
    error_occurred: bool,
    error_message: String,
    skipped: bool,
}

fn recognises(start: &Start) -> bool {
    start.first_key() == Some("context")
        && start.has_any_key(&["num_cpus", "real_time"])
        && start.has_key("benchmarks")
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    // It writes these bare, as in the variation of a counter that is always 0.
    let document = document
        .replace(": NaN", ": null")
        .replace(": -NaN", ": null")
        .replace(": Infinity", ": null");
    let parsed: Document = json::read(&document, report)?.unwrap_or_default();
    report.machine = Some(format!(
        "{} {}",
        parsed.context["host_name"], parsed.context["num_cpus"]
    ));

    let mut repeated = HashSet::new();
    for row in parsed.benchmarks {
        let name = row.run_name.unwrap_or(row.name);
        let is_sample = match row.aggregate_name.as_deref() {
            None => true,
            // With `--benchmark_report_aggregates_only`, this is all that there is.
            Some(aggregate) => aggregate == "median" && !repeated.contains(&name),
        };
        if row.error_occurred {
            report.failed_benchmark(&name, &row.error_message);
        } else if is_sample && !row.skipped {
            let unit = row.time_unit.unwrap_or_else(|| "ns".into());
            report.add_metric(Metric::new(&name, unit, Vec::from_iter(row.real_time)));
            repeated.insert(name);
        }
    }
    Ok(())
}
