//! Gathers a run's metrics and lints from its reports.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem;

use exhibit_cas::Digest;
use exhibit_evidence::{Lint, Metric};

use super::inventory::NamedReport;
use super::source_names::{self, Mention, Roots};
use super::tidy::Tidier;
use crate::Evidence;

/// Moves the metrics of `reports` into `evidence`, with the `sizes` of files.
pub(super) fn take_metrics(
    reports: &mut [NamedReport],
    sizes: &[Metric],
    tidier: &Tidier,
    evidence: &mut Evidence,
) {
    let mut all = sizes.to_vec();
    let mut machines = BTreeSet::from([gethostname::gethostname().to_string_lossy().into_owned()]);
    for named in reports {
        machines.extend(named.report.machine.take());
        for mut metric in mem::take(&mut named.report.metrics) {
            if metric.name.is_empty() && named.format.name() == "criterion" {
                let Some(name) = criterion_name(&named.name) else {
                    continue;
                };
                metric.name = name.to_owned();
            }
            all.push(metric);
        }
    }

    let mut merged = BTreeMap::<_, Metric>::new();
    for mut metric in all {
        for text in [&mut metric.name, &mut metric.unit]
            .into_iter()
            .chain(&mut metric.group)
        {
            tidier.tidy_name(text);
        }
        let samples = mem::take(&mut metric.samples);
        let key = (
            metric.group.clone(),
            metric.name.clone(),
            metric.unit.clone(),
        );
        merged.entry(key).or_insert(metric).samples.extend(samples);
    }
    for mut metric in merged.into_values() {
        metric.thin();
        evidence.metrics.push(metric);
    }
    if evidence.metrics.iter().any(|metric| !metric.exact) {
        let description = Vec::from_iter(machines).join("\n");
        evidence.machine = Some(Digest::of(description.as_bytes()).short());
    }
}

/// Criterion keeps this run of `sort/100` in `criterion/sort/100/new`, and earlier ones beside that.
fn criterion_name(report_name: &str) -> Option<&str> {
    let folder = report_name.strip_suffix("/new/sample.json")?;
    Some(
        folder
            .split_once("criterion/")
            .map_or(folder, |(_, name)| name),
    )
}

/// Moves the lints of `reports` into `evidence`, in the order of their places.
pub(super) fn take_lints(
    reports: &[NamedReport],
    roots: Roots,
    tidier: &Tidier,
    evidence: &mut Evidence,
) {
    let mentions = reports.iter().flat_map(|named| {
        named
            .report
            .lints
            .iter()
            .map(move |lint| mention(named, lint))
    });
    let names = source_names::resolve(mentions, roots);

    let mut linters = BTreeSet::new();
    let mut known = HashSet::new();
    for named in reports {
        let mut lints = Vec::new();
        for reported in &named.report.lints {
            let mut lint = reported.clone();
            lint.path.clone_from(&names[&mention(named, reported)]);
            tidier.tidy_lint(&mut lint);
            // One report may have a lint twice on a line. A second report that has it only repeats it.
            if !known.contains(&lint) {
                lints.push(lint);
            }
        }
        known.extend(lints.iter().cloned());
        evidence.lints.extend(lints);
        for mut tool in named.report.linters.iter().cloned() {
            tidier.tidy_name(&mut tool);
            linters.insert(tool);
        }
        evidence
            .exit_codes_of_lints
            .extend(named.report.exit_code_of_lints);
    }
    evidence.linters = Vec::from_iter(linters);
    evidence
        .lints
        .sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
}

fn mention<'a>(named: &'a NamedReport, lint: &'a Lint) -> Mention<'a> {
    Mention {
        report_name: &named.name,
        path: &lint.path,
        directories: &[],
    }
}
