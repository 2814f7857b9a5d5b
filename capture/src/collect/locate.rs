//! Finds under the root what a report names, on whatever machine it was written.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use exhibit_evidence::formats::{Content, Report};

use super::report_paths::{folders, is_absolute, join, normalise, suffixes};
use super::walk::{ListedFile, name_of};

pub(super) struct Locator<'a> {
    root: &'a Path,
    /// The run's files. One that is found and was not listed is added.
    files: &'a mut Vec<ListedFile>,
    /// The position in `files` of each name. It is filled only once a report attaches a path.
    positions: foldhash::HashMap<String, usize>,
    /// Files left by an earlier run, which no report of this one can mean.
    stale: &'a HashSet<String>,
}

impl<'a> Locator<'a> {
    pub(super) fn new(
        root: &'a Path,
        files: &'a mut Vec<ListedFile>,
        stale: &'a HashSet<String>,
    ) -> Self {
        Self {
            root,
            files,
            positions: foldhash::HashMap::default(),
            stale,
        }
    }

    pub(super) fn name_at(&self, position: usize) -> &str {
        &self.files[position].name
    }

    /// The position in `files` of each path that `report` attaches, where it is found.
    pub(super) fn locate_attachments(
        &mut self,
        report_name: &str,
        report: &Report,
    ) -> HashMap<String, usize> {
        let paths = attached_paths(report);
        if self.positions.is_empty() && !paths.is_empty() {
            self.positions.reserve(self.files.len());
            for (position, file) in self.files.iter().enumerate() {
                self.positions.insert(file.name.clone(), position);
            }
        }
        let mut uses_of_name: HashMap<&str, usize> = HashMap::new();
        for path in &paths {
            *uses_of_name.entry(file_name(path)).or_default() += 1;
        }
        let mut located = HashMap::new();
        for path in paths {
            if let Some(position) = self.locate(report_name, path, uses_of_name[file_name(path)]) {
                located.insert(path.to_owned(), position);
            }
        }
        located
    }

    /// The longest end of the path wins. Its file name alone is enough only if its report uses that
    /// name once, since every failed test has a `test-failed-1.png`.
    fn locate(&mut self, report_name: &str, given: &str, uses_of_name: usize) -> Option<usize> {
        let path = normalise(given);
        if let Ok(inside) = Path::new(given).strip_prefix(self.root) {
            // `name_of` drops each `..`, and so would name another file.
            if path.contains("/../") {
                return None;
            }
            let name = join("", &name_of(inside, Path::new("")))?;
            return self.find_or_add(&name);
        }
        // A path that leads to a file outside the root means that file, not a namesake inside.
        let is_from_another_machine = is_absolute(&path) && !Path::new(given).exists();
        let file_name_is_enough = uses_of_name == 1 && is_from_another_machine;
        for suffix in suffixes(&path) {
            let is_only_file_name = suffix != path && !suffix.contains('/');
            if is_only_file_name && !file_name_is_enough {
                continue;
            }
            for folder in folders(report_name) {
                if let Some(name) = join(folder, suffix)
                    && let Some(position) = self.find_or_add(&name)
                {
                    return Some(position);
                }
            }
        }
        None
    }

    /// The position of the file `name`, which is added if it lies under the root and was not listed.
    fn find_or_add(&mut self, name: &str) -> Option<usize> {
        if let Some(position) = self.positions.get(name) {
            return Some(*position);
        }
        let path = self.root.join(name).canonicalize().ok()?;
        if !path.starts_with(self.root) || !path.is_file() {
            return None;
        }
        // Through a link, the file has another name, which may be listed.
        let name = name_of(&path, self.root);
        if self.stale.contains(&name) || name.split('/').any(|part| part == ".git") {
            return None;
        }
        if let Some(position) = self.positions.get(&name) {
            return Some(*position);
        }
        let position = self.files.len();
        self.positions.insert(name.clone(), position);
        self.files.push(ListedFile { path, name });
        Some(position)
    }
}

/// Each path that `report` or one of its cases attaches, once and in order.
fn attached_paths(report: &Report) -> Vec<&str> {
    let of_cases = report.cases.iter().flat_map(|reported| &reported.attached);
    let mut paths = Vec::new();
    for item in of_cases.chain(&report.attached) {
        if let Content::Path(path) = &item.content {
            paths.push(path.as_str());
        }
    }
    paths.sort_unstable();
    paths.dedup();
    paths
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}
