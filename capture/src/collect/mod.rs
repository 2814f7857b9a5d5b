//! From files to [`Evidence`]: read and store each, merge the reports, then give every file its role.

mod coverage;
mod ingest;
mod locate;
mod merge;
mod originals;
mod roles;
mod tidy;
mod walk;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Seek;
use std::path::Path;

use exhibit_cas::{Digest, Writer};
use rayon::prelude::*;

pub(crate) use ingest::is_report;
pub(crate) use tidy::Tidier;
pub(crate) use walk::{Found, Stamp, name_of, walk};

use crate::formats::{Attached, Content, Format};
use crate::privacy::Policy;
use crate::{Evidence, Gap, Result, Role, WithheldReason, content_type, limits};
use ingest::{Ingested, Ingester, Kept};
use locate::Locator;
use merge::Source;
use originals::Originals;
use roles::Folders;

/// What there is to collect.
#[derive(Default)]
pub(crate) struct Harvest {
    pub files: Vec<Found>,
    /// The command's output, by name.
    pub logs: Vec<(&'static str, File)>,
    /// The names of files that an earlier run left.
    pub stale: HashSet<String>,
    pub gaps: Vec<Gap>,
}

/// A run's files once they are stored, and before they have roles.
struct Stock {
    files: Vec<Found>,
    ingested: Vec<Ingested>,
    /// How many of `files` were collected, rather than only pointed to.
    collected: usize,
    sources: Vec<Source>,
    /// For each source, the position in `files` of each path that it attaches.
    located: Vec<HashMap<String, usize>>,
}

/// Stores the `harvest` under `root`. Paths in messages are made relative to that and to `checkout`.
pub(crate) fn collect(
    writer: &Writer,
    policy: &mut Policy,
    root: &Path,
    checkout: Option<&Path>,
    harvest: &Harvest,
) -> Result<Evidence> {
    if policy.has_patterns() {
        forbid_copies(policy, root, harvest)?;
    }
    let mut stock = Stock::take(
        &Ingester {
            writer: Some(writer),
            policy,
        },
        root,
        harvest,
    )?;
    let mut evidence = Evidence {
        gaps: harvest.gaps.clone(),
        ..Evidence::default()
    };
    evidence.gaps.extend(
        stock
            .ingested
            .iter_mut()
            .flat_map(|file| file.gaps.drain(..)),
    );

    let projects = stock
        .sources
        .iter()
        .filter_map(|source| source.report.project_directory.as_deref().map(Path::new));
    let tidier = Tidier::new(&policy.redactor, projects.chain([root]).chain(checkout));
    let (merged, reports) = merge::merge(&mut stock.sources, &mut evidence.gaps);
    limits::CASES
        .check(merged.len())
        .map_err(|limit| crate::Error::limit(limit, "the reports together"))?;
    let (mut attached, mut covered) = (Vec::new(), Vec::new());
    evidence.cases.reserve_exact(merged.len());
    for (position, merge::Merged { reported, source }) in merged.into_iter().enumerate() {
        evidence.cases.push(reported.case);
        attached.extend(
            reported
                .attached
                .into_iter()
                .map(|item| (source, Some(position), item)),
        );
    }
    for (position, Source { name, report, .. }) in stock.sources.iter_mut().enumerate() {
        attached.extend(report.attached.drain(..).map(|item| (position, None, item)));
        covered.extend(report.coverage.drain(..).map(|file| (name.as_str(), file)));
        evidence.gaps.extend(
            report
                .gaps
                .drain(..)
                .map(|gap| Gap::new(&gap.code, format!("`{name}` {}", gap.message))),
        );
    }
    evidence.coverage = coverage::merge(&covered, root);
    evidence.reports = reports;
    let paths = evidence.reports.iter_mut().map(|report| &mut report.path);
    paths
        .chain(evidence.coverage.iter_mut().map(|file| &mut file.path))
        .for_each(|path| tidier.name(path));
    evidence
        .cases
        .par_iter_mut()
        .for_each(|case| tidier.case(case));
    tidy::number_repeats(&mut evidence.cases);
    evidence.counts = evidence.cases.iter().collect();

    let originals = Originals {
        evidence: &mut evidence,
        tidier: &tidier,
        blob_ids: Default::default(),
    };
    stock.list(originals, attached, writer, policy)?;
    limits::ORIGINALS
        .check(evidence.originals.len())
        .map_err(|limit| crate::Error::limit(limit, "the files and attachments"))?;
    evidence.gaps = tidier.gaps(std::mem::take(&mut evidence.gaps));
    evidence.privacy.redacted = policy.redactor.record();
    // Freeing a large run takes a while, and nothing waits for it.
    rayon::spawn(move || drop(stock));
    Ok(evidence)
}

/// Reads the reports once without storing anything, to learn the content of what is withheld by name.
fn forbid_copies(policy: &mut Policy, root: &Path, harvest: &Harvest) -> Result<()> {
    let stock = Stock::take(
        &Ingester {
            writer: None,
            policy,
        },
        root,
        harvest,
    )?;
    let mut files: Vec<&Found> = stock
        .files
        .iter()
        .filter(|file| policy.withholds(&file.name))
        .collect();
    let mut contents = Vec::new();
    for (source, located) in stock.sources.iter().zip(&stock.located) {
        for item in source
            .report
            .cases
            .iter()
            .flat_map(|reported| &reported.attached)
            .filter(|item| policy.withholds(&item.name))
        {
            match &item.content {
                Content::Body(body) => contents.push((Digest::of(body), body.len() as u64)),
                Content::Path(path) => {
                    files.extend(located.get(path).map(|position| &stock.files[*position]))
                }
                Content::Lost => {}
            }
        }
    }
    let content = |file: std::io::Result<File>| {
        file.and_then(|file| Ok((Digest::of_reader(&file)?, file.metadata()?.len())))
            .ok()
    };
    contents.par_extend(
        files
            .par_iter()
            .filter_map(|file| content(ingest::open(file))),
    );
    contents
        .into_iter()
        .for_each(|content| policy.forbid(content));
    Ok(())
}

impl Stock {
    fn take(ingester: &Ingester, root: &Path, harvest: &Harvest) -> Result<Self> {
        let mut ingested: Vec<Ingested> = harvest
            .files
            .par_iter()
            .map(|file| ingester.path(file))
            .collect::<Result<_>>()?;
        let mut files = harvest.files.clone();
        for (name, log) in &harvest.logs {
            let mut log: &File = log;
            log.rewind().map_err(exhibit_cas::Error::from)?;
            let mut read = ingester.file(log, name)?;
            // Output is a report only where no file of its format is, which would hold the same cases.
            let has_file = |format: Format| {
                ingested
                    .iter()
                    .flat_map(|file| &file.report)
                    .any(|report| report.0 == format)
            };
            read.report = read.report.filter(|report| !has_file(report.0));
            ingested.push(read);
            files.push(Found {
                path: Default::default(),
                name: (*name).to_owned(),
            });
        }
        let collected = files.len();
        let mut locator = Locator::new(root, files, &harvest.stale);
        let mut reports = Vec::new();
        for (position, file) in ingested.iter_mut().enumerate() {
            let Some((format, report)) = file.report.take().map(|report| *report) else {
                continue;
            };
            let name = locator.files[position].name.clone();
            reports.push((
                position,
                locator.attachments(&name, &report),
                Source {
                    name,
                    format,
                    report,
                },
            ));
        }
        // A report that a test attaches is that test's output, and says nothing of this run.
        let attached: HashSet<usize> = reports
            .iter()
            .flat_map(|(own, located, _)| located.values().filter(move |at| *at != own))
            .copied()
            .collect();
        reports.retain(|(position, ..)| !attached.contains(position));
        reports.sort_by_key(|(position, _, source)| (source.format, *position));
        let files = locator.files;
        ingested.extend(
            files[collected..]
                .par_iter()
                .map(|file| ingester.path(file))
                .collect::<Result<Vec<_>>>()?,
        );
        let (located, sources) = reports
            .into_iter()
            .map(|(_, located, source)| (located, source))
            .unzip();
        Ok(Self {
            files,
            ingested,
            collected,
            sources,
            located,
        })
    }

    /// Lists what cases `attached`, each with its source and case, and then every other file.
    fn list(
        &self,
        mut originals: Originals,
        attached: Vec<(usize, Option<usize>, Attached)>,
        writer: &Writer,
        policy: &Policy,
    ) -> Result<()> {
        let keep_body = |(_, _, item): &(usize, Option<usize>, Attached)| match &item.content {
            Content::Body(_) if policy.withholds(&item.name) => {
                Ok(Some(Kept::Withheld(WithheldReason::Pattern)))
            }
            Content::Body(body) => {
                ingest::keep_bytes(writer, policy, body, content_type::sniff(&item.name, body))
                    .map(Some)
            }
            _ => Ok(None),
        };
        let bodies: Vec<Option<Kept>> =
            attached.par_iter().map(keep_body).collect::<Result<_>>()?;
        let pages = self
            .files
            .iter()
            .zip(&self.ingested)
            .filter(|(_, read)| read.is_html_report);
        let folders = Folders::of(
            &self.files,
            &self.sources,
            pages.map(|(file, _)| file.name.as_str()),
        );
        let (mut claimed, mut uses) = (vec![false; self.files.len()], HashMap::<_, u32>::new());

        for ((source, case, mut item), body) in attached.into_iter().zip(bodies) {
            let count = uses
                .entry((
                    case,
                    item.attempt,
                    item.role.makes_findings(),
                    item.name.clone(),
                ))
                .or_default();
            *count += 1;
            if *count > 1 {
                item.name = format!("{} ({count})", item.name);
            }
            let owner = case
                .map(|case| &originals.evidence.cases[case])
                .map(crate::Case::label)
                .unwrap_or_default();
            let position = if let Content::Path(path) = &item.content {
                self.located[source].get(path).copied()
            } else {
                None
            };
            if let Some(kept) = body {
                let attempt = item
                    .attempt
                    .map(|attempt| format!("attempt {attempt}/"))
                    .unwrap_or_default();
                originals.add_attached(
                    format!(
                        "{}#{owner}/{attempt}{}",
                        self.sources[source].name, item.name
                    ),
                    kept,
                    case,
                    item,
                );
            } else if let Some(position) = position {
                let name = &self.files[position].name;
                if position >= self.collected || !folders.is_committed(name, &item.name) {
                    claimed[position] = true;
                    self.ingested[position]
                        .kept
                        .into_iter()
                        .zip([item])
                        .for_each(|(kept, item)| {
                            originals.add_attached(name.clone(), kept, case, item)
                        });
                }
            } else if policy.withholds(&item.name) {
                originals.add_attached(
                    format!("{}#{owner}/{}", self.sources[source].name, item.name),
                    Kept::Withheld(WithheldReason::Pattern),
                    case,
                    item,
                );
            } else {
                let place = if let Content::Path(path) = &item.content {
                    format!("is not under the root: `{path}`")
                } else {
                    "has no readable content".into()
                };
                originals.evidence.gaps.push(Gap::of(
                    crate::GapCode::MissingAttachment,
                    format!("the attachment `{}` of `{owner}` {place}", item.name),
                ));
            }
        }

        let reports: HashMap<&str, Role> = self
            .sources
            .iter()
            .map(|source| (source.name.as_str(), source.format.role()))
            .collect();
        for (position, (file, read)) in self
            .files
            .iter()
            .zip(&self.ingested)
            .enumerate()
            .filter(|(position, _)| !claimed[*position])
        {
            let role = match reports.get(file.name.as_str()) {
                _ if file.path.as_os_str().is_empty() => Role::Log,
                Some(role) => *role,
                None if read.is_html_report => Role::Report,
                None if position >= self.collected => Role::Diagnostic,
                None => folders.role(&file.name),
            };
            read.kept
                .into_iter()
                .for_each(|kept| originals.add_file(file.name.clone(), role, kept));
        }
        Ok(())
    }
}
