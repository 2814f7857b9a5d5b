//! The files that a check's result depends on.

use std::collections::HashSet;
use std::fs::{File, Metadata};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Store, canonical};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use super::{APPROVALS_NAME, CONFIG_NAME, Check, Config, FLOWS_FOLDER, Project};
use crate::Result;
use crate::collect::name_of;
use crate::pattern::{PathPattern, any_matches};

/// The files of a project, but for those that its checks write.
pub(super) struct ProjectFiles<'a> {
    project: &'a Project,
    /// What any check collects.
    outputs: Vec<PathPattern>,
    store: &'a Path,
    files: Vec<PathBuf>,
    tracked: HashSet<PathBuf>,
}

impl<'a> ProjectFiles<'a> {
    pub(super) fn list(project: &'a Project, config: &Config, store: &'a Store) -> Result<Self> {
        project.require_access()?;
        let mut outputs = Vec::new();
        for check in config.checks.values() {
            let directory = project.directory_of(check);
            outputs.extend(PathPattern::all(&check.collect, &directory)?);
        }
        let mut listing = Self {
            project,
            outputs,
            store: store.path(),
            files: Vec::new(),
            tracked: HashSet::new(),
        };
        let Some(git) = &project.git else {
            listing.add_untracked(&project.root);
            return Ok(listing);
        };
        // Git lists a submodule as one entry, so each entry is walked.
        for entry in git.tracked()? {
            listing.files.extend(files_under(&entry));
            listing.tracked.insert(entry);
        }
        for entry in git.untracked()? {
            listing.add_untracked(&entry);
        }
        Ok(listing)
    }

    fn add_untracked(&mut self, start: &Path) {
        for path in files_under(start) {
            if !self.is_output(&path) {
                self.files.push(path);
            }
        }
    }

    pub(super) fn is_output(&self, path: &Path) -> bool {
        path.starts_with(self.store) || any_matches(&self.outputs, path)
    }

    pub(super) fn inputs_of(&self, check: &Check) -> Result<Inputs> {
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
        let mut files: Vec<InputFile> = paths.into_iter().map(|path| self.describe(path)).collect();
        files.sort();
        files.dedup();
        Ok(Inputs { files, unmatched })
    }

    /// The files that `check` has a copy of the base take from the checkout. Git gives it the tracked ones.
    pub(super) fn copied_files(&self, check: &Check) -> Result<Vec<PathBuf>> {
        let mut copied = Vec::new();
        for pattern in PathPattern::all(&check.copy, &self.project.directory_of(check))? {
            for path in files_under(&pattern.start) {
                let is_inside =
                    path.starts_with(&self.project.root) && !path.starts_with(self.store);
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
            .iter()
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
            is_tracked_source: self.tracked.contains(&path) && !self.is_output(&path),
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

/// The input files of one check.
pub(super) struct Inputs {
    files: Vec<InputFile>,
    /// The patterns that match no file.
    pub unmatched: Vec<String>,
}

/// Inputs are hashed in the order that these fields sort them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InputFile {
    name: String,
    /// Whether it is tracked, and no check's output.
    is_tracked_source: bool,
    path: PathBuf,
}

/// Digests of the names, contents and modes of some inputs, at one time.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct InputDigests {
    pub all: Digest,
    pub tracked: Digest,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Reads every file as it is now.
    pub(super) fn hash(&self) -> InputDigests {
        let all: Vec<HashedFile> = self.files.par_iter().map(HashedFile::read).collect();
        let mut tracked = Vec::new();
        for (file, hashed) in self.files.iter().zip(&all) {
            if file.is_tracked_source {
                tracked.push(hashed);
            }
        }
        InputDigests {
            all: Digest::of(&canonical::to_vec_presorted(&all)),
            tracked: Digest::of(&canonical::to_vec_presorted(&tracked)),
        }
    }
}

/// A file's name, its content if it can be read, and its target if it is a link. Fingerprints hash
/// this as an array, so it is frozen.
#[derive(Serialize)]
struct HashedFile<'a>(&'a str, Option<HashedContent>, Option<String>);

/// The digest of a file's bytes, and whether it is executable.
#[derive(Serialize)]
struct HashedContent(Digest, bool);

impl<'a> HashedFile<'a> {
    fn read(file: &'a InputFile) -> Self {
        let content = HashedContent::read(&file.path);
        let link_target = match file.path.read_link() {
            Ok(target) => Some(target.to_string_lossy().into_owned()),
            Err(_) => None,
        };
        Self(&file.name, content, link_target)
    }
}

impl HashedContent {
    fn read(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        let digest = Digest::of_reader(file).ok()?;
        Some(Self(digest, is_executable(&metadata)))
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    const OWNER_MAY_EXECUTE: u32 = 0o100;
    metadata.mode() & OWNER_MAY_EXECUTE != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
