//! The files that a check's result depends on.

use std::path::{Path, PathBuf};

use exhibit_cas::Store;
use foldhash::HashSet;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::input_digests::{InputFile, Inputs, Stamp, Tracking};
use super::{APPROVALS_NAME, CONFIG_NAME, Check, Config, FLOWS_FOLDER, Project};
use crate::collect::name_of;
use crate::pattern::{PathPattern, any_matches};
use crate::threads::side_by_side;
use crate::{Git, Result};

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
    files: Vec<InputFile>,
}

impl<'a> ProjectFiles<'a> {
    pub(super) fn list(project: &'a Project, config: &Config, store: &'a Store) -> Result<Self> {
        let mut listing = Self {
            project,
            outputs: Outputs::of(project, config, store)?,
            files: Vec::new(),
        };
        let Some(git) = &project.git else {
            listing.add_untracked(&project.root);
            return Ok(listing);
        };
        let (tracked, untracked) = side_by_side(|| listing.tracked_files(git), || git.untracked());
        listing.files = tracked?;
        for entry in untracked? {
            listing.add_untracked(&entry);
        }
        Ok(listing)
    }

    fn tracked_files(&self, git: &Git) -> Result<Vec<InputFile>> {
        let entries = git.tracked()?.into_par_iter();
        Ok(entries
            .flat_map_iter(|entry| self.files_at(entry))
            .collect())
    }

    /// What lies on the disk at one entry of Git's index.
    fn files_at(&self, entry: PathBuf) -> Vec<InputFile> {
        let Ok(metadata) = entry.symlink_metadata() else {
            return Vec::new();
        };
        // Git lists a submodule as one entry.
        if metadata.is_dir() {
            return files_under(&entry)
                .map(|path| self.untracked(path))
                .collect();
        }
        let tracking = if self.outputs.contain(&entry) {
            Tracking::Output
        } else {
            Tracking::Source
        };
        vec![InputFile {
            name: name_of(&entry, &self.project.root),
            tracking,
            listed_stamp: Stamp::of(&entry, &metadata),
            path: entry,
        }]
    }

    fn add_untracked(&mut self, start: &Path) {
        for path in files_under(start) {
            if !self.outputs.contain(&path) {
                self.files.push(self.untracked(path));
            }
        }
    }

    fn untracked(&self, path: PathBuf) -> InputFile {
        InputFile {
            name: name_of(&path, &self.project.root),
            tracking: Tracking::Untracked,
            listed_stamp: Stamp::at(&path),
            path,
        }
    }

    pub(super) fn inputs_of(&self, name: &str, check: &Check) -> Result<Inputs> {
        let patterns = PathPattern::all(&check.inputs, &self.project.directory_of(check))?;
        let mut files = self.listed_inputs(&patterns);
        let mut unmatched = Vec::new();
        for pattern in &patterns {
            if self.files.iter().any(|file| pattern.matches(&file.path)) {
                continue;
            }
            // A pattern that has nothing but what Git ignores can only mean that.
            let ignored: Vec<InputFile> = files_under(&pattern.start)
                .filter(|path| pattern.matches(path))
                .map(|path| self.untracked(path))
                .collect();
            if ignored.is_empty() {
                unmatched.push(pattern.given.clone());
            }
            files.extend(ignored);
        }
        for path in self.copied_files(check)? {
            files.push(self.untracked(path));
        }
        files.sort_by(|a, b| a.order().cmp(&b.order()));
        files.dedup_by(|a, b| a.order() == b.order());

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
            let mut tracked = HashSet::default();
            for file in &self.files {
                if file.tracking != Tracking::Untracked && pattern.matches(&file.path) {
                    tracked.insert(&file.path);
                }
            }
            for path in files_under(&pattern.start) {
                let is_inside =
                    path.starts_with(&self.project.root) && !path.starts_with(self.outputs.store);
                if is_inside && pattern.matches(&path) && !tracked.contains(&path) {
                    copied.push(path);
                }
            }
        }
        Ok(copied)
    }

    /// The files that match `patterns` or, without any, all but `exhibit.toml`.
    fn listed_inputs(&self, patterns: &[PathPattern]) -> Vec<InputFile> {
        let is_input = |file: &&InputFile| {
            // Approving what a run showed must not void that run. A flow's source is in its own
            // fingerprint, and moving it reruns nothing.
            if file.name == APPROVALS_NAME || file.name.split('/').next() == Some(FLOWS_FOLDER) {
                return false;
            }
            if patterns.is_empty() {
                // A check's own declaration is in its fingerprint, and a new mask reruns nothing.
                return file.name != CONFIG_NAME;
            }
            any_matches(patterns, &file.path)
        };
        self.files.par_iter().filter(is_input).cloned().collect()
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
