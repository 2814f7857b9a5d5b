//! Merges coverage reports by file and line, under paths that hold on any machine.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::locate::{folders, is_absolute, join, normalise, suffixes};
use crate::FileCoverage;
use crate::formats::SourceLines;

/// Merges what each report, by its name, says of each file.
pub(super) fn merge(files: &[(&str, SourceLines)], root: &Path) -> Vec<FileCoverage> {
    let given: Vec<String> = files
        .iter()
        .map(|(_, file)| normalise(&file.path))
        .collect();
    let plain = files
        .iter()
        .zip(&given)
        .filter(|((_, file), path)| file.directories.is_empty() && !is_absolute(path));
    let plain: HashSet<&str> = plain
        .map(|(_, path)| path.trim_start_matches("./"))
        .collect();
    let mut merged: BTreeMap<String, BTreeMap<u32, bool>> = BTreeMap::new();
    for ((report, file), path) in files.iter().zip(&given) {
        let joined = file
            .directories
            .iter()
            .filter(|_| !is_absolute(path))
            .map(|directory| format!("{}/{path}", normalise(directory)));
        let wholes: Vec<String> = joined.chain([path.clone()]).collect();
        let ends = || {
            wholes.iter().flat_map(|whole| {
                suffixes(whole).filter(move |end| {
                    !is_absolute(whole) || end.contains('/') || root.join(end) == Path::new(whole)
                })
            })
        };
        let on_disk = |end: &str| {
            folders(report)
                .filter_map(|folder| join(folder, end))
                .find(|name| root.join(name).is_file())
        };
        let relative = if is_absolute(path) || !file.directories.is_empty() {
            ends().find_map(on_disk)
        } else {
            on_disk(path)
        };
        let name = relative.or_else(|| ends().find(|end| plain.contains(end)).map(str::to_owned));
        let lines = merged
            .entry(name.unwrap_or_else(|| path.trim_start_matches("./").to_owned()))
            .or_default();
        file.lines
            .iter()
            .for_each(|(line, ran)| *lines.entry(*line).or_default() |= ran);
    }
    merged
        .into_iter()
        .map(|(path, lines)| FileCoverage::new(path, ranges(&lines, true), ranges(&lines, false)))
        .collect()
}

fn ranges(lines: &BTreeMap<u32, bool>, ran: bool) -> Vec<(u32, u32)> {
    let mut ranges: Vec<(u32, u32)> = Vec::new();
    for (line, _) in lines.iter().filter(|(_, state)| **state == ran) {
        match ranges.last_mut() {
            Some((_, last)) if *last + 1 == *line => *last = *line,
            _ => ranges.push((*line, *line)),
        }
    }
    ranges
}
