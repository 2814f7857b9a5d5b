//! A temporary copy of the base, and all that keeps its checks from testing the head instead.

mod directory;
mod imports;
mod installed;
mod links;
mod servers;
mod sources;
mod strays;

use std::collections::BTreeMap;
use std::path::Path;

use tempfile::TempDir;

pub use directory::CopyDirectory;
pub(crate) use installed::Installation;

use crate::collect::CollectedFiles;
use crate::{Environment, Evidence, Gap, Git, Overlay, Result};
use sources::Sources;

#[derive(Debug)]
pub(crate) struct BaseCopy {
    pub git: Git,
    sources: Sources,
    /// What Git could not put in the copy.
    gaps: Vec<Gap>,
    /// Holds the module that redirects Python's imports, if the project has any Python.
    python_hook: Option<TempDir>,
}

impl BaseCopy {
    /// Checks `commit` of the repository `head` out in the empty `directory`.
    pub(crate) fn new(
        head: &Git,
        commit: &str,
        overlay: Option<&Overlay>,
        directory: &Path,
    ) -> Result<Self> {
        let mut gaps = Vec::new();
        let git = head.copy(commit, directory, &mut gaps)?;
        if let Some(overlay) = overlay {
            head.lay_over(&git, overlay, &mut gaps)?;
        }
        let sources = Sources::of(head, git.root())?;
        Ok(Self {
            python_hook: imports::write_python_hook(&sources)?,
            git,
            sources,
            gaps,
        })
    }

    /// The top of the checkout that it stands beside.
    pub(crate) fn head(&self) -> &Path {
        &self.sources.head
    }

    /// A check's `declared` variables, and those that make it use the copy's own code.
    pub(crate) fn variables(
        &self,
        declared: &BTreeMap<String, String>,
        inherited: &Environment,
    ) -> BTreeMap<String, String> {
        let hook = self.python_hook.as_ref().map(TempDir::path);
        imports::redirect(&self.sources, hook, declared, inherited)
    }

    /// Points the copy's installed packages at its own workspaces. Call it once they are installed.
    pub(crate) fn mend_links(&self, variables: &BTreeMap<String, String>) -> Vec<Gap> {
        links::mend(&self.sources, variables)
    }

    /// The Python hook runs in the tests' process, and is measured with them.
    pub(crate) fn remove_own_coverage(&self, evidence: &mut Evidence) {
        if let Some(name) = self
            .python_hook
            .as_ref()
            .and_then(|hook| hook.path().file_name())
        {
            let name = name.to_string_lossy();
            evidence.coverage.retain(|file| !file.path.contains(&*name));
        }
    }

    /// Why a run in `directory` of the copy may not be one of the base.
    pub(crate) fn doubts(
        &self,
        directory: &Path,
        collected: &CollectedFiles,
        evidence: &Evidence,
    ) -> Vec<Gap> {
        let mut gaps = self.gaps.clone();
        gaps.extend(strays::find(&self.sources, directory, collected, evidence));
        gaps.extend(servers::find(directory, collected, evidence));
        gaps
    }
}
