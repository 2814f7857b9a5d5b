//! The files that a check's result depends on.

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
}

fn files_under(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(start)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    entries.flatten().filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}

impl<'a> Sources<'a> {
    pub(super) fn of(project: &'a Project, config: &Config, store: &'a Store) -> Result<Self> {
        let collected = config
            .checks
            .values()
            .flat_map(|check| check.collect.iter().map(|given| Output::new(given, &project.directory_of(check))));
        let mut sources =
            Self { project, outputs: collected.collect::<Result<_>>()?, store: store.path(), files: Vec::new() };
        let (tracked, untracked) = match &project.git {
            Some(git) => (git.tracked()?, git.untracked()?),
            None => (Vec::new(), vec![project.root.clone()]),
        };
        // Git lists a submodule as one entry.
        let untracked: Vec<PathBuf> =
            untracked.iter().flat_map(|path| files_under(path)).filter(|path| !sources.is_output(path)).collect();
        sources.files = tracked.iter().flat_map(|path| files_under(path)).chain(untracked).collect();
        Ok(sources)
    }

    pub(super) fn is_output(&self, path: &Path) -> bool {
        path.starts_with(self.store) || self.outputs.iter().any(|output| output.holds(path))
    }

    pub(super) fn inputs_of(&self, check: &Check) -> Result<Inputs> {
        let (root, directory) = (&self.project.root, self.project.directory_of(check));
        let patterns = check.inputs.iter().map(|given| Output::new(given, &directory)).collect::<Result<Vec<_>>>()?;
        let is_input = |path: &&PathBuf| match &patterns[..] {
            // A check's own declaration is in its fingerprint, and a new mask reruns nothing.
            [] => **path != root.join(CONFIG_NAME),
            patterns => patterns.iter().any(|pattern| pattern.holds(path)),
        };
        // A file that is named outright counts even if Git ignores it.
        let named = check.inputs.iter().map(|given| directory.join(given)).filter(|path| path.is_file());
        let mut files: Vec<_> = self
            .files
            .iter()
            .filter(is_input)
            .cloned()
            .chain(named)
            .map(|path| (collect::name_of(&path, root), path))
            .collect();
        files.sort();
        files.dedup();
        Ok(Inputs(files))
    }
}

pub(super) struct Inputs(Vec<(String, PathBuf)>);

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The digest of their names, contents and modes as they are now.
    pub(super) fn digest(&self) -> Digest {
        let state = |path: &Path| {
            let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
            #[cfg(unix)]
            let is_program = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
            #[cfg(not(unix))]
            let is_program = !metadata.is_file();
            Some((Digest::of_reader(File::open(path).ok()?).ok()?, is_program))
        };
        let link = |path: &Path| path.read_link().ok().map(|target| target.to_string_lossy().into_owned());
        let states: Vec<_> = self.0.par_iter().map(|(name, path)| (name, state(path), link(path))).collect();
        Digest::of(&canonical::to_vec_presorted(&states))
    }
}
