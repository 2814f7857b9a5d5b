//! Declared checks: what needs to run, and running it.

mod apply;
mod config;
mod init;
mod inputs;
mod plan;

use std::path::{Path, PathBuf};

pub use apply::{Admission, Application, ApplyOptions};
pub use config::{Check, CommandLine, Config, Problem};
pub use plan::{Decision, Plan, PlannedCheck};

use crate::{Error, Git, Result};

const CONFIG_NAME: &str = "exhibit.toml";

/// A directory with checks to run, which is usually a Git checkout.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    git: Option<Git>,
    /// Set for a temporary copy of a commit.
    copy_of: Option<Box<(Project, Config)>>,
}

impl Project {
    /// The checkout that holds `directory` or, outside any, the directory itself.
    pub fn open(directory: &Path) -> Result<Self> {
        let directory = directory.canonicalize().map_err(Error::path(directory))?;
        let git = Git::discover(&directory);
        Ok(Self {
            root: git.as_ref().map_or(directory, |git| git.root().to_owned()),
            git,
            copy_of: None,
        })
    }

    /// Its top directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its checkout.
    pub fn git(&self) -> Option<&Git> {
        self.git.as_ref()
    }

    /// Its `exhibit.toml` as it is now. Without the file, nothing is declared.
    pub fn config(&self) -> Result<Config> {
        if let Some(copy_of) = &self.copy_of {
            return Ok(copy_of.1.clone());
        }
        let path = self.root.join(CONFIG_NAME);
        match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Config::default()),
            read => Config::parse(&read.map_err(Error::path(&path))?),
        }
    }

    /// Its `exhibit.toml` at `commit`, if it had one there.
    pub fn config_at(&self, commit: &str) -> Option<Result<Config>> {
        Some(Config::parse(
            &self.git.as_ref()?.read(commit, CONFIG_NAME)?,
        ))
    }

    /// Checks `commit` out in the empty `directory`, as a project that declares `config`. Each check
    /// runs its `setup` there first.
    pub fn copy(&self, commit: &str, directory: &Path, config: Config) -> Result<Self> {
        let git = self
            .git
            .as_ref()
            .ok_or_else(|| Error::Git("the project is not a Git checkout".into()))?
            .copy(commit, directory)?;
        Ok(Self {
            root: git.root().to_owned(),
            git: Some(git),
            copy_of: Some(Box::new((self.clone(), config))),
        })
    }

    /// What tells this project's evidence from another's in one store.
    fn key(&self) -> String {
        match &self.copy_of {
            Some(copy_of) => copy_of.0.key(),
            None => self
                .git
                .as_ref()
                .and_then(Git::repository)
                .unwrap_or_else(|| self.root.to_string_lossy().into_owned()),
        }
    }

    fn directory_of(&self, check: &Check) -> PathBuf {
        self.root
            .join(check.directory.as_deref().unwrap_or_default())
    }
}
