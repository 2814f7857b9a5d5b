//! What `go test -bench` prints.

use std::collections::{BTreeSet, HashMap};

use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{Better, GapCode, Metric, Role};

pub(in crate::formats) const READER: Reader = Reader {
    takes_banner: true,
    ..Reader::of(Role::Metrics, "go-bench", recognises, read)
};

fn recognises(start: &Start) -> bool {
    let mut lines = start.text.lines().filter(|line| !is_setting(line));
    let is_log =
        start.name.ends_with(".txt") || start.name.ends_with(".log") || !start.name.contains('.');
    let has_header = start.text.starts_with("goos: ") || (is_log && start.has("\ngoarch: "));
    (has_header && start.has("\nBenchmark")) || lines.next().is_some_and(is_result)
}

/// Whether it is a line such as `cpu: Apple M4`, or a blank one, of which any number may come first.
fn is_setting(line: &str) -> bool {
    let key = line.split_once(": ").map_or(line.trim(), |(key, _)| key);
    let is_word = key
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    is_word && (key.is_empty() || key.len() < line.trim().len())
}
fn is_result(line: &str) -> bool {
    let fields: Vec<&str> = line.split_whitespace().collect();
    line.starts_with("Benchmark") && values_in(&fields[1..]).is_some()
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    add_results(document, None, report);
    for line in document.lines() {
        if let Some(name) = line.trim_start().strip_prefix("--- FAIL: ") {
            report.failed_benchmark(name, "it failed");
        } else if line.starts_with("FAIL\t") && report.gaps.is_empty() {
            report.gap(
                GapCode::BrokenMetrics,
                format!("says `{}`", line.replace('\t', " ")),
            );
        }
    }
    Ok(())
}

/// Adds the results that `output` has. They are of `package` until it names another.
pub(in crate::formats) fn add_results<'a>(
    output: &'a str,
    mut package: Option<&'a str>,
    report: &mut Report,
) {
    let mut metrics = Vec::new();
    let mut properties = HashMap::<&str, Vec<&str>>::new();
    // What a benchmark prints comes between its name and its results.
    let mut pending_name = None;
    for line in output.lines() {
        let mut fields: Vec<&str> = line.split_whitespace().collect();
        match fields[..] {
            ["pkg:", name] => package = Some(name),
            ["cpu:", ..] => report.machine = Some(line.to_owned()),
            ["Unit", unit, ref rest @ ..] => properties.entry(unit).or_default().extend(rest),
            [name, ..] if line.starts_with("Benchmark") => {
                pending_name = Some(name);
                fields.remove(0);
            }
            _ => {}
        }
        if let Some(values) = values_in(&fields)
            && let Some(name) = pending_name.take()
        {
            for (value, unit) in values {
                let mut metric = Metric::new(name, unit, vec![value]);
                metric.group = package.map(str::to_owned);
                metrics.push(metric);
            }
        }
    }

    drop_processor_count(&mut metrics);
    for mut metric in metrics {
        for property in properties.get(metric.unit.as_str()).into_iter().flatten() {
            match *property {
                "better=higher" => metric.better = Some(Better::Higher),
                "better=lower" => metric.better = Some(Better::Lower),
                "assume=exact" => metric.exact = true,
                _ => {}
            }
        }
        report.add_metric(metric);
    }
}

/// Reads the number of iterations, and then pairs of a value and its unit.
fn values_in<'a>(fields: &[&'a str]) -> Option<Vec<(f64, &'a str)>> {
    let (iterations, rest) = fields.split_first()?;
    iterations.parse::<u64>().ok()?;
    let (pairs, []) = rest.as_chunks::<2>() else {
        return None;
    };
    let values: Vec<_> = pairs
        .iter()
        .map(|[value, unit]| Some((value.parse().ok()?, *unit)))
        .collect::<Option<_>>()?;
    (!values.is_empty()).then_some(values)
}

/// Go ends each name with the machine's number of processors. It stays only if `-cpu` tried several.
fn drop_processor_count(metrics: &mut [Metric]) {
    let count_in = |metric: &Metric| {
        let (_, count) = metric.name.rsplit_once('-')?;
        count.parse::<u32>().ok()
    };
    let counts: BTreeSet<Option<u32>> = metrics.iter().map(count_in).collect();
    if counts.len() != 1 || counts.contains(&None) {
        return;
    }
    for metric in metrics {
        if let Some(dash) = metric.name.rfind('-') {
            metric.name.truncate(dash);
        }
    }
}
