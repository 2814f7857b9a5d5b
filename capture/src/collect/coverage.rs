//! Merges coverage reports by file and line, under paths that hold on any machine.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use exhibit_evidence::formats::SourceLines;

use super::inventory::NamedReport;
use super::report_paths::{folders, is_absolute, join, normalise, suffixes};
use crate::FileCoverage;

/// For each line's number, whether it ran.
type Lines = BTreeMap<u32, bool>;

/// Merges what each of `reports` says of each source file.
pub(super) fn merge(reports: &[NamedReport], root: &Path) -> Vec<FileCoverage> {
    let mut files = Vec::new();
    for named in reports {
        for source in &named.report.coverage {
            files.push(CoveredFile {
                report_name: &named.name,
                path: normalise(&source.path),
                source,
            });
        }
    }
    let plain_names: HashSet<&str> = files
        .iter()
        .filter(|file| file.is_plain())
        .map(CoveredFile::given_name)
        .collect();

    let mut merged: BTreeMap<String, Lines> = BTreeMap::new();
    for file in &files {
        let lines = merged.entry(file.name(root, &plain_names)).or_default();
        for (line, ran) in &file.source.lines {
            *lines.entry(*line).or_default() |= ran;
        }
    }
    merged
        .into_iter()
        .map(|(name, lines)| as_ranges(name, &lines))
        .collect()
}

/// What one report says of one source file.
struct CoveredFile<'a> {
    report_name: &'a str,
    /// The source's path, normalised.
    path: String,
    source: &'a SourceLines,
}

impl CoveredFile<'_> {
    /// Whether its path owes nothing to the machine that wrote the report.
    fn is_plain(&self) -> bool {
        self.source.directories.is_empty() && !is_absolute(&self.path)
    }

    fn given_name(&self) -> &str {
        self.path.trim_start_matches("./")
    }

    /// The name of the file under `root`, or else the name that another report has for it among
    /// `plain_names`, or else the path as it was given.
    fn name(&self, root: &Path, plain_names: &HashSet<&str>) -> String {
        let full_paths = self.full_paths();
        let mut candidates = full_paths
            .iter()
            .flat_map(|path| candidate_names(path, root));
        let on_disk = if self.is_plain() {
            self.find_near_report(&self.path, root)
        } else {
            candidates
                .clone()
                .find_map(|name| self.find_near_report(name, root))
        };
        if let Some(name) = on_disk {
            return name;
        }
        let known = candidates.find(|name| plain_names.contains(name));
        known.unwrap_or(self.given_name()).to_owned()
    }

    /// Its path under each of the report's source directories, and then by itself.
    fn full_paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        if !is_absolute(&self.path) {
            for directory in &self.source.directories {
                paths.push(format!("{}/{}", normalise(directory), self.path));
            }
        }
        paths.push(self.path.clone());
        paths
    }

    /// The name of the file at `path` from the report's folder, or from the nearest above it.
    fn find_near_report(&self, path: &str, root: &Path) -> Option<String> {
        folders(self.report_name)
            .filter_map(|folder| join(folder, path))
            .find(|name| root.join(name).is_file())
    }
}

/// The ends of `path` that may name its file here. Of an absolute path, the file name alone says too
/// little, unless the file lies right in `root`.
fn candidate_names<'a>(path: &'a str, root: &'a Path) -> impl Iterator<Item = &'a str> + Clone {
    suffixes(path).filter(move |suffix| {
        !is_absolute(path) || suffix.contains('/') || root.join(suffix) == Path::new(path)
    })
}

fn as_ranges(name: String, lines: &Lines) -> FileCoverage {
    let mut covered: Vec<(u32, u32)> = Vec::new();
    let mut uncovered = Vec::new();
    for (&line, &ran) in lines {
        let ranges = if ran { &mut covered } else { &mut uncovered };
        match ranges.last_mut() {
            Some((_, last)) if *last + 1 == line => *last = line,
            _ => ranges.push((line, line)),
        }
    }
    FileCoverage::new(name, covered, uncovered)
}
