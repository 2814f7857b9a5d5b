//! The files that a check's result depends on.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Store, canonical};
use rayon::prelude::*;

use super::{CONFIG_NAME, Check, Config, Project};
use crate::execution::Output;
use crate::{Result, collect};

/// The files of a project, but for those that its checks write.
pub(super) struct Sources<'a> {
    project: &'a Project,
    outputs: Vec<Output>,
    store: &'a Path,
    files: Vec<PathBuf>,
    tracked: HashSet<PathBuf>,
}

fn files_under(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(start)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
}

impl<'a> Sources<'a> {
    pub(super) fn of(project: &'a Project, config: &Config, store: &'a Store) -> Result<Self> {
        let collected = config.checks.values().flat_map(|check| {
            check
                .collect
                .iter()
                .map(|given| Output::new(given, &project.directory_of(check)))
        });
        let mut sources = Self {
            project,
            outputs: collected.collect::<Result<_>>()?,
            store: store.path(),
            files: Vec::new(),
            tracked: HashSet::new(),
        };
        let (tracked, untracked) = match &project.git {
            Some(git) => (git.tracked()?, git.untracked()?),
            None => (Vec::new(), vec![project.root.clone()]),
        };
        // Git lists a submodule as one entry.
        let untracked: Vec<PathBuf> = untracked
            .iter()
            .flat_map(|path| files_under(path))
            .filter(|path| !sources.is_output(path))
            .collect();
        sources.files = tracked
            .iter()
            .flat_map(|path| files_under(path))
            .chain(untracked)
            .collect();
        Ok(Self {
            tracked: tracked.into_iter().collect(),
            ..sources
        })
    }

    pub(super) fn is_output(&self, path: &Path) -> bool {
        path.starts_with(self.store) || self.outputs.iter().any(|output| output.holds(path))
    }

    pub(super) fn inputs_of(&self, check: &Check) -> Result<Inputs> {
        let (root, directory) = (&self.project.root, self.project.directory_of(check));
        let patterns = check
            .inputs
            .iter()
            .map(|given| Output::new(given, &directory))
            .collect::<Result<Vec<_>>>()?;
        let is_input = |path: &&PathBuf| match &patterns[..] {
            // A check's own declaration is in its fingerprint, and a new mask reruns nothing.
            [] => **path != root.join(CONFIG_NAME),
            patterns => patterns.iter().any(|pattern| pattern.holds(path)),
        };
        let (mut paths, mut unmatched): (Vec<PathBuf>, _) = (
            self.files.iter().filter(is_input).cloned().collect(),
            Vec::new(),
        );
        // A pattern that has nothing but what Git ignores can only mean that.
        for (pattern, given) in patterns
            .iter()
            .zip(&check.inputs)
            .filter(|(pattern, _)| !self.files.iter().any(|path| pattern.holds(path)))
        {
            let count = paths.len();
            paths.extend(files_under(&pattern.start).filter(|path| pattern.holds(path)));
            unmatched.extend((paths.len() == count).then(|| given.clone()));
        }
        let describe = |path: PathBuf| {
            (
                collect::name_of(&path, root),
                self.tracked.contains(&path) && !self.is_output(&path),
                path,
            )
        };
        let mut files: Vec<_> = paths.into_iter().map(describe).collect();
        files.sort();
        files.dedup();
        Ok(Inputs { files, unmatched })
    }
}

pub(super) struct Inputs {
    /// Each one's name, whether it is tracked and no check's output, and its path.
    files: Vec<(String, bool, PathBuf)>,
    /// The patterns that match no file.
    pub unmatched: Vec<String>,
}

/// Digests of the names, contents and modes of some inputs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct State {
    pub all: Digest,
    pub tracked: Digest,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn state(&self) -> State {
        let state = |path: &Path| {
            let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
            #[cfg(unix)]
            let is_program = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
            #[cfg(not(unix))]
            let is_program = !metadata.is_file();
            Some((Digest::of_reader(File::open(path).ok()?).ok()?, is_program))
        };
        let link = |path: &Path| {
            path.read_link()
                .ok()
                .map(|target| target.to_string_lossy().into_owned())
        };
        let all: Vec<_> = self
            .files
            .par_iter()
            .map(|(name, _, path)| (name, state(path), link(path)))
            .collect();
        let tracked: Vec<_> = all
            .iter()
            .zip(&self.files)
            .filter(|(_, (_, is_tracked, _))| *is_tracked)
            .map(|(state, _)| state)
            .collect();
        State {
            all: Digest::of(&canonical::to_vec_presorted(&all)),
            tracked: Digest::of(&canonical::to_vec_presorted(&tracked)),
        }
    }
}
