//! Declared checks: what needs to run, and running it.

mod apply;
mod config;
mod config_reader;
mod fingerprint;
mod flow;
mod init;
mod input_digests;
mod inputs;
mod narrowing;
mod plan;
mod planner;
mod quarantine;
mod secrets;
mod source;
mod taint;
mod task;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use exhibit_cas::Store;

pub use apply::{Admission, ApplyOptions, Rerun};
pub use config::{Check, CommandLine, Config};
pub use flow::{FLOWS_FOLDER, Flow, FlowDeclaration, Flows, MAX_FLOW_BYTES, replace_file};
pub use plan::{Application, Decision, Plan, PlannedCheck};
pub use quarantine::Quarantine;
pub use secrets::Secrets;
pub use source::{SourceKind, SourcePatterns, is_code};
pub use taint::Taints;

use crate::base::BaseCopy;
use crate::files::copy_file;
use crate::git::Overlay;
use crate::{Collection, Environment, Error, FileEdit, Git, GitFacts, Result};
use inputs::{Outputs, ProjectFiles};

const CONFIG_NAME: &str = "exhibit.toml";
/// The file at the Git root that has a branch's own approvals.
pub const APPROVALS_NAME: &str = "exhibit.approved.jsonl";
/// These say how a change is reviewed, and are no part of what is tested.
pub const OWN_FILES: [&str; 2] = [CONFIG_NAME, APPROVALS_NAME];

/// A directory with checks to run, which is usually a Git checkout.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    git: Option<Git>,
    /// Why Git will not work in the checkout that it is in.
    refusal: Option<String>,
    environment: Environment,
    /// The project that its runs join, if that is not its checkout's own.
    named_collection: Option<Collection>,
    /// Its checkout's own, once that has been asked. Finding it may walk all of history.
    own_collection: Arc<OnceLock<Option<Collection>>>,
    flows: Arc<Flows>,
    /// Set for a temporary copy of a commit.
    copy_of: Option<Box<CopySource>>,
}

/// What a temporary copy takes from the project that it was made of.
#[derive(Clone, Debug)]
struct CopySource {
    project: Project,
    /// What the copy declares, in place of its own `exhibit.toml`.
    config: Config,
    copy: Arc<BaseCopy>,
    /// Whether some of its files are not those of its commit.
    is_mixed: bool,
}

impl Project {
    /// The checkout that holds `directory` or, outside any, the directory itself.
    pub fn open(directory: &Path) -> Result<Self> {
        Self::open_in(directory, &Environment::default())
    }

    /// As [`Project::open`], with variables looked up in `environment`.
    #[doc(hidden)]
    pub fn open_in(directory: &Path, environment: &Environment) -> Result<Self> {
        let directory = directory.canonicalize().map_err(Error::path(directory))?;
        // Much needs no Git, so its refusal waits until something does.
        let (git, refusal) = match Git::find(&directory, environment) {
            Ok(git) => (git, None),
            Err(error) => (None, Some(error.to_string())),
        };
        let root = match &git {
            Some(git) => git.root().to_owned(),
            None => directory,
        };
        Ok(Self {
            git,
            refusal,
            ..Self::without_checkout(root, environment)
        })
    }

    /// The directory `root` itself, whatever checkout holds it. It never starts Git.
    #[doc(hidden)]
    pub fn without_checkout(root: PathBuf, environment: &Environment) -> Self {
        Self {
            root,
            git: None,
            refusal: None,
            environment: environment.clone(),
            named_collection: None,
            own_collection: Arc::default(),
            flows: Arc::default(),
            copy_of: None,
        }
    }

    /// Has its runs join the project `collection`.
    #[doc(hidden)]
    pub fn with_collection(mut self, collection: Option<Collection>) -> Self {
        self.named_collection = collection;
        self
    }

    /// Has `flows` join its checks, at every commit.
    #[doc(hidden)]
    pub fn with_flows(mut self, flows: Flows) -> Self {
        self.flows = Arc::new(flows);
        self
    }

    #[doc(hidden)]
    pub fn flows(&self) -> &Flows {
        &self.flows
    }

    /// The project that its runs join.
    #[doc(hidden)]
    pub fn collection(&self) -> Option<Collection> {
        if self.named_collection.is_some() {
            return self.named_collection.clone();
        }
        self.own_collection
            .get_or_init(|| self.git()?.collection())
            .clone()
    }

    /// Its top directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its checkout.
    pub fn git(&self) -> Option<&Git> {
        self.git.as_ref()
    }

    /// Fails with Git's own error if it lies in a checkout that Git refuses, as it does another user's.
    #[doc(hidden)]
    pub fn require_access(&self) -> Result<()> {
        match &self.refusal {
            Some(reason) => Err(Error::Git(reason.clone())),
            None => Ok(()),
        }
    }

    /// Its `exhibit.toml` as it is now. Without the file, nothing is declared.
    pub fn config(&self) -> Result<Config> {
        if let Some(source) = &self.copy_of {
            return Ok(source.config.clone());
        }
        let path = self.root.join(CONFIG_NAME);
        match fs::read(&path) {
            Ok(bytes) => self.config_of(&bytes),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => self.config_of(b""),
            Err(cause) => Err(Error::Path { path, cause }),
        }
    }

    fn config_of(&self, bytes: &[u8]) -> Result<Config> {
        let slugs = self.flows.slugs();
        let mut config = Config::parse_beside(bytes, &|name| slugs.contains(name))?;
        self.flows.join(&mut config);
        Ok(config)
    }

    /// The secrets of all its checks, and those in the `named` variables.
    #[doc(hidden)]
    pub fn secrets(&self, named: &[String]) -> Result<Secrets> {
        // Whatever needs the checks themselves reports a file that does not parse.
        // A check may need a flow that is not known here.
        let despite_needs =
            || Config::parse_beside(&fs::read(self.root.join(CONFIG_NAME)).ok()?, &|_| true).ok();
        let config = self
            .config()
            .ok()
            .or_else(despite_needs)
            .unwrap_or_default();
        Secrets::new(named, &config, &self.environment)
    }

    /// Its `exhibit.toml` at `commit`, if it had one there.
    pub fn config_at(&self, commit: &str) -> Option<Result<Config>> {
        let bytes = self.git()?.read(commit, CONFIG_NAME)?;
        Some(self.config_of(&bytes))
    }

    /// Checks `commit` out in the empty `directory`, as a project that declares `config`. Each check
    /// runs its `setup` there first.
    pub fn copy(&self, commit: &str, directory: &Path, config: Config) -> Result<Self> {
        self.copy_with(commit, None, directory, config)
    }

    /// As [`Project::copy`]. With an `overlay`, its runs are partial and dirty, and stand for no commit.
    #[doc(hidden)]
    pub fn copy_with(
        &self,
        commit: &str,
        overlay: Option<&Overlay>,
        directory: &Path,
        config: Config,
    ) -> Result<Self> {
        let Some(git) = &self.git else {
            return Err(Error::Git("the project is not a Git checkout".into()));
        };
        let copy = Arc::new(BaseCopy::new(git, commit, overlay, directory)?);
        Ok(Self {
            root: copy.git.root().to_owned(),
            git: Some(copy.git.clone()),
            refusal: None,
            environment: self.environment.clone(),
            named_collection: self.collection(),
            own_collection: Arc::default(),
            flows: self.flows.clone(),
            copy_of: Some(Box::new(CopySource {
                project: self.clone(),
                config,
                copy,
                is_mixed: overlay.is_some(),
            })),
        })
    }

    /// Gives a copy the files that its checks name under `copy`.
    #[doc(hidden)]
    pub fn take_ignored_files(&self, store: &Store) -> Result<()> {
        let Some(CopySource {
            project, config, ..
        }) = self.copy_of.as_deref()
        else {
            return Ok(());
        };
        let files = ProjectFiles::list(project, config, store)?;
        for check in config.checks.values() {
            for from in files.copied_files(check)? {
                let to = self
                    .root
                    .join(from.strip_prefix(&project.root).unwrap_or(&from));
                copy_file(&from, &to).map_err(Error::path(&from))?;
            }
        }
        Ok(())
    }

    /// The files that differ between `commit` and the disk. What its checks collect is none of them.
    #[doc(hidden)]
    pub fn edits_since(&self, store: &Store, commit: &str) -> Result<Vec<FileEdit>> {
        let Some(git) = &self.git else {
            return Ok(Vec::new());
        };
        let outputs = Outputs::of(self, &self.config()?, store)?;
        git.edits(commit, None, &|path| outputs.contain(path))
    }

    /// The facts of its checkout now. What its checks collect does not make it dirty.
    pub fn facts(&self, store: &Store) -> Result<GitFacts> {
        self.facts_with(&Outputs::of(self, &self.config()?, store)?)
    }

    fn facts_with(&self, outputs: &Outputs) -> Result<GitFacts> {
        let mut facts = match &self.git {
            // A first `exhibit.toml` is no change to what is tested.
            Some(git) => {
                git.facts(&|path| outputs.contain(path) || *path == self.root.join(CONFIG_NAME))?
            }
            None => GitFacts::default(),
        };
        if let Some(source) = &self.copy_of {
            // A copy has no remote, and is on no branch whatever CI says.
            facts.branch = None;
            // But for an overlay it is exactly the commit, whatever its files were given or made to look like.
            facts.dirty = source.is_mixed;
            facts.repository = source.project.git().and_then(Git::repository);
        }
        Ok(facts)
    }

    /// What tells this project's evidence from another's in one store.
    fn key(&self) -> String {
        if let Some(source) = &self.copy_of {
            return source.project.key();
        }
        if let Some(collection) = &self.named_collection {
            return collection.to_string();
        }
        match self.git().and_then(Git::repository) {
            Some(repository) => repository,
            None => self.root.to_string_lossy().into_owned(),
        }
    }

    fn directory_of(&self, check: &Check) -> PathBuf {
        self.root
            .join(check.directory.as_deref().unwrap_or_default())
    }
}
