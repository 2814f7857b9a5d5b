//! Finds under the root what a report names, on whatever machine it was written.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::walk::{self, Found};
use crate::formats::{Content, Report};
use crate::text;

pub(super) struct Locator<'a> {
    root: &'a Path,
    pub files: Vec<Found>,
    positions: foldhash::HashMap<String, usize>,
    /// Files left by an earlier run, which no report of this one can mean.
    stale: &'a HashSet<String>,
}

/// A path as a report gives it, with `/` and composed accents.
pub(super) fn normalise(path: &str) -> String {
    let path = path.trim();
    let decoded = path
        .strip_prefix("file://")
        .map(|url| percent_encoding::percent_decode_str(url).decode_utf8_lossy());
    let mut path = decoded.as_deref().unwrap_or(path).replace('\\', "/");
    text::compose(&mut path);
    path
}

pub(super) fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
}

/// `folder/path` without `.` and `..`, unless that leads above the root.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The folders that hold `name`, innermost first, down to the root's empty name.
pub(super) fn folders(name: &str) -> impl Iterator<Item = &str> + Clone {
    name.rmatch_indices('/')
        .map(|(at, _)| &name[..at])
        .chain([""])
}

/// `path`, then what is left as each of its leading folders goes.
pub(super) fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    [path]
        .into_iter()
        .chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]))
        .filter(|rest| !rest.is_empty() && !is_absolute(rest))
}

impl<'a> Locator<'a> {
    pub(super) fn new(root: &'a Path, files: Vec<Found>, stale: &'a HashSet<String>) -> Self {
        Self {
            root,
            files,
            positions: Default::default(),
            stale,
        }
    }

    /// The position in `files` of each path that the report called `name` attaches, where it is found.
    pub(super) fn attachments(&mut self, name: &str, report: &Report) -> HashMap<String, usize> {
        let attached = report
            .cases
            .iter()
            .flat_map(|reported| &reported.attached)
            .chain(&report.attached);
        let mut paths: Vec<&String> = attached
            .filter_map(|item| {
                if let Content::Path(path) = &item.content {
                    Some(path)
                } else {
                    None
                }
            })
            .collect();
        paths.sort_unstable();
        paths.dedup();
        if self.positions.is_empty() && !paths.is_empty() {
            self.positions = self
                .files
                .iter()
                .enumerate()
                .map(|(position, file)| (file.name.clone(), position))
                .collect();
        }
        let file_name = |path: &str| {
            path.rsplit(['/', '\\'])
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let mut uses: HashMap<String, usize> = HashMap::new();
        paths
            .iter()
            .for_each(|path| *uses.entry(file_name(path)).or_default() += 1);
        paths
            .into_iter()
            .filter_map(|path| {
                Some((
                    path.clone(),
                    self.find(name, path, uses[&file_name(path)] == 1)?,
                ))
            })
            .collect()
    }

    /// The longest end of the path wins. Its last part alone is enough only if `is_unique` in its
    /// report, since every failed test has a `test-failed-1.png`.
    fn find(&mut self, report: &str, given: &str, is_unique: bool) -> Option<usize> {
        let path = normalise(given);
        if let Ok(inside) = Path::new(given).strip_prefix(self.root) {
            return self.admit(
                &join("", &walk::name_of(inside, Path::new("")))
                    .filter(|_| !path.contains("/../"))?,
            );
        }
        // A path that leads to a file outside the root means that file, not a namesake inside.
        let means_another = !is_absolute(&path) || Path::new(given).exists();
        let mut ends = suffixes(&path)
            .filter(|end| *end == path || end.contains('/') || (is_unique && !means_another));
        ends.find_map(|end| folders(report).find_map(|folder| self.admit(&join(folder, end)?)))
    }

    /// The position of the file `name`, which is added if it lies under the root and was not listed.
    fn admit(&mut self, name: &str) -> Option<usize> {
        if let Some(position) = self.positions.get(name) {
            return Some(*position);
        }
        let path = self.root.join(name).canonicalize().ok()?;
        let name = walk::name_of(&path, self.root);
        if !path.starts_with(self.root)
            || !path.is_file()
            || self.stale.contains(&name)
            || name.split('/').any(|part| part == ".git")
        {
            return None;
        }
        Some(*self.positions.entry(name.clone()).or_insert_with(|| {
            self.files.push(Found { path, name });
            self.files.len() - 1
        }))
    }
}
