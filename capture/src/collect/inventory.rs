//! Reads all of a run's files: those that were collected, and those that its reports point to.

use std::collections::{HashMap, HashSet};
use std::io::Seek;
use std::path::{Path, PathBuf};

use exhibit_evidence::formats::{Attached, Content, Format, Report};
use rayon::prelude::*;

use super::ingest::{IngestedFile, Ingester, StoreOutcome};
use super::locate::Locator;
use super::walk::ListedFile;
use super::{CollectedFiles, Log};
use crate::Result;

/// A run's files once they are stored, and before they have roles.
pub(super) struct Inventory {
    /// The collected files, then the logs, then the files that reports only point to.
    pub files: Vec<ListedFile>,
    /// What became of each of `files`.
    pub ingested: Vec<IngestedFile>,
    /// The run's own reports, richest format first.
    pub reports: Vec<NamedReport>,
    /// Where the logs start in `files`.
    first_log: usize,
    /// Where the files that are only pointed to start in `files`.
    first_uncollected: usize,
}

/// A report, and where it and its attachments lie.
pub(super) struct NamedReport {
    pub name: String,
    pub format: Format,
    pub report: Report,
    /// Its own position in the inventory's files.
    file: usize,
    /// The position there of each path that it attaches, where that was found.
    attached_files: HashMap<String, usize>,
    /// What became of each attachment that lay inside it.
    bodies: Vec<StoreOutcome>,
}

impl NamedReport {
    /// The position in the inventory's files of what `item` points to.
    pub(super) fn file_of(&self, item: &Attached) -> Option<usize> {
        let Content::Path(path) = &item.content else {
            return None;
        };
        self.attached_files.get(path).copied()
    }

    /// What became of `item`, if it lay inside this report.
    pub(super) fn body_of(&self, item: &Attached) -> Option<StoreOutcome> {
        match item.content {
            Content::Taken(position) => Some(self.bodies[position]),
            _ => None,
        }
    }
}

impl Inventory {
    pub(super) fn read(
        ingester: &Ingester,
        root: &Path,
        collected: &CollectedFiles,
    ) -> Result<Self> {
        let mut files = collected.files.clone();
        let mut ingested = ingest_all(ingester, &files)?;

        let first_log = files.len();
        for log in &collected.logs {
            ingested.push(ingest_log(ingester, log, &ingested)?);
            files.push(ListedFile {
                path: PathBuf::new(),
                name: log.name.to_owned(),
            });
        }

        let first_uncollected = files.len();
        let mut locator = Locator::new(root, &mut files, &collected.stale);
        let mut reports = take_reports(&mut ingested, &mut locator);
        drop_attached_reports(&mut reports);
        reports.sort_by_key(|named| (named.format, named.file));
        ingested.extend(ingest_all(ingester, &files[first_uncollected..])?);

        Ok(Self {
            files,
            ingested,
            reports,
            first_log,
            first_uncollected,
        })
    }

    /// Whether the file at `position` is the command's own output.
    pub(super) fn is_log(&self, position: usize) -> bool {
        (self.first_log..self.first_uncollected).contains(&position)
    }

    /// Whether the file at `position` was collected, rather than only pointed to.
    pub(super) fn was_collected(&self, position: usize) -> bool {
        position < self.first_uncollected
    }
}

fn ingest_all(ingester: &Ingester, files: &[ListedFile]) -> Result<Vec<IngestedFile>> {
    files
        .par_iter()
        .map(|file| ingester.ingest_listed(file))
        .collect()
}

fn ingest_log(ingester: &Ingester, log: &Log, earlier: &[IngestedFile]) -> Result<IngestedFile> {
    let mut file = &log.file;
    file.rewind().map_err(exhibit_cas::Error::from)?;
    let mut ingested = ingester.ingest_open(file, log.name)?;
    // Output is a report only where no file of its format is, which would hold the same cases.
    if let Some(format) = ingested.report_format()
        && earlier
            .iter()
            .any(|file| file.report_format() == Some(format))
    {
        ingested.report = None;
    }
    Ok(ingested)
}

/// Takes the reports out of `ingested`, and finds the files that they attach.
fn take_reports(ingested: &mut [IngestedFile], locator: &mut Locator) -> Vec<NamedReport> {
    let mut reports = Vec::new();
    for (position, file) in ingested.iter_mut().enumerate() {
        let Some(parsed) = file.report.take() else {
            continue;
        };
        let name = locator.name_at(position).to_owned();
        let attached_files = locator.locate_attachments(&name, &parsed.report);
        reports.push(NamedReport {
            name,
            format: parsed.format,
            report: parsed.report,
            file: position,
            attached_files,
            bodies: parsed.bodies,
        });
    }
    reports
}

/// A report that a test attaches is that test's output, and says nothing of this run.
fn drop_attached_reports(reports: &mut Vec<NamedReport>) {
    let mut attached_by_another = HashSet::new();
    for named in reports.iter() {
        for &position in named.attached_files.values() {
            if position != named.file {
                attached_by_another.insert(position);
            }
        }
    }
    reports.retain(|named| !attached_by_another.contains(&named.file));
}
