//! From files to [`Evidence`]: read and store each, merge the reports, then give every file its role.

mod compression;
mod console;
mod copies;
mod coverage;
mod ingest;
mod inventory;
mod locate;
mod measures;
mod merge;
mod originals;
pub(crate) mod plain;
mod report_paths;
mod roles;
mod source_names;
mod tidy;
mod unread;
mod walk;

use std::collections::HashSet;
use std::fs::File;
use std::mem;
use std::path::Path;
use std::time::Instant;

use exhibit_cas::Writer;
use exhibit_evidence::{Metric, fold_repeats, limits};
use rayon::prelude::*;

pub(crate) use ingest::is_report;
pub(crate) use tidy::Tidier;
pub(crate) use walk::{FileStamp, ListedFile, name_of, walk};

use crate::privacy::Policy;
use crate::{Error, Evidence, Gap, Repeats, Result};
use ingest::Ingester;
use inventory::{Inventory, NamedReport};
use originals::Attachment;
use source_names::Roots;

/// What a run left behind, before any of it is read.
#[derive(Default)]
pub(crate) struct CollectedFiles {
    pub files: Vec<ListedFile>,
    pub logs: Vec<Log>,
    /// The names of files that an earlier run left.
    pub stale: HashSet<String>,
    pub gaps: Vec<Gap>,
    pub command_failed: bool,
    /// The sizes of the files that are measured, and not stored.
    pub sizes: Vec<Metric>,
}

/// One stream of a command's output.
pub(crate) struct Log {
    pub name: &'static str,
    pub file: File,
}

impl Log {
    pub(crate) const STDOUT: &str = "stdout";
    pub(crate) const STDERR: &str = "stderr";
}

/// The directories of this machine that a run's paths and messages are made relative to.
#[derive(Clone, Copy)]
pub(crate) struct Places<'a> {
    /// Files are named from here, and none outside it is read.
    pub root: &'a Path,
    pub checkout: Option<&'a Path>,
    /// For a temporary copy, the checkout that it stands beside.
    pub copied_from: Option<&'a Path>,
    pub home: Option<&'a Path>,
}

/// Stores what was `collected`, and says what it shows.
pub(crate) fn collect(
    writer: &Writer,
    policy: &mut Policy,
    places: Places,
    collected: &CollectedFiles,
    repeats: Repeats,
) -> Result<Evidence> {
    let started = Instant::now();
    if policy.has_patterns() {
        copies::forbid_copies(policy, places.root, collected)?;
    }
    let ingester = Ingester {
        writer: Some(writer),
        policy,
    };
    let mut inventory = Inventory::read(&ingester, places.root, collected)?;

    let mut evidence = Evidence {
        gaps: collected.gaps.clone(),
        ..Evidence::default()
    };
    for file in &mut inventory.ingested {
        evidence.gaps.append(&mut file.gaps);
    }
    console::consult(collected, &mut inventory.reports, &mut evidence.gaps)?;
    let mut attachments = take_from_reports(&mut inventory.reports, &mut evidence)?;
    if repeats == Repeats::Retries {
        make_repeats_attempts(&mut evidence, &mut attachments);
    }
    let roots = Roots {
        run: places.root,
        checkout: places.checkout,
    };
    evidence.coverage = coverage::merge(&inventory.reports, roots);

    let tidier = tidier_for(&inventory.reports, policy, places);
    tidy_cases_and_paths(&mut evidence, &tidier);
    measures::take_metrics(
        &mut inventory.reports,
        &collected.sizes,
        &tidier,
        &mut evidence,
    );
    measures::take_lints(&inventory.reports, roots, &tidier, &mut evidence);
    evidence.counts = evidence.cases.iter().collect();

    originals::list(&mut evidence, &inventory, attachments, policy, &tidier);
    limits::ORIGINALS
        .check(evidence.originals.len())
        .map_err(|limit| Error::limit(limit, "the files and attachments"))?;
    evidence.gaps = tidier.tidy_gaps(evidence.gaps);
    evidence.privacy.redacted = policy.redactor.redactions();
    tracing::debug!(
        files = inventory.files.len(),
        reports = evidence.reports.len(),
        cases = evidence.cases.len(),
        originals = evidence.originals.len(),
        withheld = evidence.privacy.withheld.len(),
        gaps = evidence.gaps.len(),
        elapsed = ?started.elapsed(),
        "collected a run's evidence"
    );
    Ok(evidence)
}

/// Moves the cases and gaps of `reports` into `evidence`, and returns what they attach.
fn take_from_reports(
    reports: &mut [NamedReport],
    evidence: &mut Evidence,
) -> Result<Vec<Attachment>> {
    let mut merged = merge::merge(reports, &mut evidence.gaps);
    limits::CASES
        .check(merged.cases.len())
        .map_err(|limit| Error::limit(limit, "the reports together"))?;
    evidence.reports = merged.sources;

    let mut attachments = Vec::new();
    for (position, reported) in merged.cases.iter_mut().enumerate() {
        for item in reported.attached.drain(..) {
            attachments.push(Attachment {
                report: merged.attaching_reports[position],
                case: Some(position),
                item,
            });
        }
    }
    // Collected like this, they stay in the memory that they are in.
    let cases = merged.cases.into_iter().map(|reported| reported.case);
    evidence.cases = cases.collect();
    unread::note_uncovered(reports, &evidence.cases);
    for (position, named) in reports.iter_mut().enumerate() {
        for item in named.report.attached.drain(..) {
            attachments.push(Attachment {
                report: position,
                case: None,
                item,
            });
        }
        for gap in named.report.gaps.drain(..) {
            let message = format!("`{}` {}", named.name, gap.message);
            evidence.gaps.push(Gap::new(&gap.code, message));
        }
    }
    Ok(attachments)
}

fn make_repeats_attempts(evidence: &mut Evidence, attachments: &mut [Attachment]) {
    let folded = fold_repeats(mem::take(&mut evidence.cases), |_| true);
    for attachment in attachments {
        let Some(case) = &mut attachment.case else {
            continue;
        };
        let origin = folded.origins[*case];
        *case = origin.position;
        if let Some(index) = origin.earlier_attempt {
            attachment.item.demote_to_attempt(index);
        }
    }

    // A test stays with the report of its first attempt.
    let mut origins = folded.origins.iter();
    let mut next_position = 0;
    for report in &mut evidence.reports {
        let first_position = next_position;
        for origin in origins.by_ref().take(report.cases.unwrap_or(0)) {
            next_position = next_position.max(origin.position + 1);
        }
        report.cases = Some(next_position - first_position);
        report.shows_flaky = true;
    }
    evidence.cases = folded.cases;
}

/// Shortens this machine's directories, and those of the machines that wrote `reports`.
fn tidier_for<'a>(reports: &[NamedReport], policy: &'a Policy, places: Places) -> Tidier<'a> {
    let mut projects: Vec<&Path> = reports
        .iter()
        .filter_map(|named| named.report.project_directory.as_deref())
        .map(Path::new)
        .collect();
    projects.push(places.root);
    projects.extend(places.checkout);
    projects.extend(places.copied_from);
    Tidier::new(&policy.redactor, &projects, places.home)
}

fn tidy_cases_and_paths(evidence: &mut Evidence, tidier: &Tidier) {
    for report in &mut evidence.reports {
        tidier.tidy_name(&mut report.path);
    }
    for file in &mut evidence.coverage {
        tidier.tidy_name(&mut file.path);
    }
    evidence
        .cases
        .par_iter_mut()
        .for_each(|case| tidier.tidy_case(case));
    // This comes last, since tidying can give two cases one name.
    tidy::number_repeats(&mut evidence.cases);
}
