//! The files that a check's result depends on.

use std::path::{Path, PathBuf};

use exhibit_cas::Store;
use foldhash::HashSet;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::input_digests::{InputFile, Inputs};
use super::{APPROVALS_NAME, CONFIG_NAME, Check, Config, FLOWS_FOLDER, Project};
use crate::Result;
use crate::collect::name_of;
use crate::pattern::{PathPattern, any_matches};

/// What a project's checks write, and the store.
pub(super) struct Outputs<'a> {
    collected: Vec<PathPattern>,
    store: &'a Path,
}

impl<'a> Outputs<'a> {
    pub(super) fn of(project: &Project, config: &Config, store: &'a Store) -> Result<Self> {
        project.require_access()?;
        let mut collected = Vec::new();
        for check in config.checks.values() {
            let directory = project.directory_of(check);
            collected.extend(PathPattern::all(&check.collect, &directory)?);
        }
        Ok(Self {
            collected,
            store: store.path(),
        })
    }

    pub(super) fn contain(&self, path: &Path) -> bool {
        path.starts_with(self.store) || any_matches(&self.collected, path)
    }
}

/// The files of a project, but for those that its checks write.
pub(super) struct ProjectFiles<'a> {
    project: &'a Project,
    pub outputs: Outputs<'a>,
    files: Vec<PathBuf>,
    tracked: HashSet<PathBuf>,
}

impl<'a> ProjectFiles<'a> {
    pub(super) fn list(project: &'a Project, config: &Config, store: &'a Store) -> Result<Self> {
        let mut listing = Self {
            project,
            outputs: Outputs::of(project, config, store)?,
            files: Vec::new(),
            tracked: HashSet::default(),
        };
        let Some(git) = &project.git else {
            listing.add_untracked(&project.root);
            return Ok(listing);
        };
        let (tracked, untracked) = rayon::join(|| git.tracked(), || git.untracked());
        let tracked = tracked?;
        // Git lists a submodule as one entry, so each entry is walked.
        listing.files = tracked
            .par_iter()
            .flat_map_iter(|entry| files_under(entry))
            .collect();
        listing.tracked.extend(tracked);
        for entry in untracked? {
            listing.add_untracked(&entry);
        }
        Ok(listing)
    }

    fn add_untracked(&mut self, start: &Path) {
        for path in files_under(start) {
            if !self.outputs.contain(&path) {
                self.files.push(path);
            }
        }
    }

    pub(super) fn inputs_of(&self, name: &str, check: &Check) -> Result<Inputs> {
        let patterns = PathPattern::all(&check.inputs, &self.project.directory_of(check))?;
        let mut paths = self.listed_inputs(&patterns);
        let mut unmatched = Vec::new();
        for pattern in &patterns {
            if self.files.iter().any(|path| pattern.matches(path)) {
                continue;
            }
            // A pattern that has nothing but what Git ignores can only mean that.
            let ignored: Vec<PathBuf> = files_under(&pattern.start)
                .filter(|path| pattern.matches(path))
                .collect();
            if ignored.is_empty() {
                unmatched.push(pattern.given.clone());
            }
            paths.extend(ignored);
        }
        paths.extend(self.copied_files(check)?);
        let mut files: Vec<InputFile> = paths
            .into_par_iter()
            .map(|path| self.describe(path))
            .collect();
        files.sort();
        files.dedup();

        // A copy's files are new each time.
        let index_name = match self.project.copy_of {
            Some(_) => None,
            None => Some(format!(
                "inputs of {name} in {}",
                self.project.root.display()
            )),
        };
        Ok(Inputs {
            files,
            unmatched,
            index_name,
        })
    }

    /// The files that `check` has a copy of the base take from the checkout. Git gives it the tracked ones.
    pub(super) fn copied_files(&self, check: &Check) -> Result<Vec<PathBuf>> {
        let mut copied = Vec::new();
        for pattern in PathPattern::all(&check.copy, &self.project.directory_of(check))? {
            for path in files_under(&pattern.start) {
                let is_inside =
                    path.starts_with(&self.project.root) && !path.starts_with(self.outputs.store);
                if is_inside && pattern.matches(&path) && !self.tracked.contains(&path) {
                    copied.push(path);
                }
            }
        }
        Ok(copied)
    }

    /// The files that match `patterns` or, without any, all but `exhibit.toml`.
    fn listed_inputs(&self, patterns: &[PathPattern]) -> Vec<PathBuf> {
        // Approving what a run showed must not void that run.
        let approvals = self.project.root.join(APPROVALS_NAME);
        // A flow's source is in its own fingerprint, and moving it reruns nothing.
        let flows = self.project.root.join(FLOWS_FOLDER);
        let files = self
            .files
            .par_iter()
            .filter(|path| **path != approvals && !path.starts_with(&flows));
        if patterns.is_empty() {
            // A check's own declaration is in its fingerprint, and a new mask reruns nothing.
            let config = self.project.root.join(CONFIG_NAME);
            files.filter(|path| **path != config).cloned().collect()
        } else {
            files
                .filter(|path| any_matches(patterns, path))
                .cloned()
                .collect()
        }
    }

    fn describe(&self, path: PathBuf) -> InputFile {
        InputFile {
            name: name_of(&path, &self.project.root),
            is_tracked_source: self.tracked.contains(&path) && !self.outputs.contain(&path),
            path,
        }
    }
}

/// All but the folders at and under `start`. No link is followed.
fn files_under(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(start)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .filter_map(Result::ok)
        .filter(|entry| !entry.file_type().is_dir())
        .map(DirEntry::into_path)
}
