//! How to record a run, and what follows from that before any file is read.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use exhibit_cas::{Id, Timestamp};
use exhibit_evidence::formats::READERS_VERSION;
use serde::Serialize;

use crate::privacy::{Policy, Redactor, Secret};
use crate::{
    Collection, Environment, Error, Evidence, Git, GitFacts, Origin, Repeats, Result, Run, Shard,
    Status, is_commit_id,
};

const MAX_CHECK_NAME_BYTES: usize = 100;

/// Continuous integration sets at least one of these.
const CI_VARIABLES: [&str; 4] = ["CI", "GITHUB_ACTIONS", "JENKINS_URL", "TF_BUILD"];

/// How to record a run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Options {
    /// The check's name. `tests` by default.
    pub check: Option<String>,
    /// The run's id, which makes the request safe to repeat.
    pub id: Option<Id>,
    /// The directory that names are relative to, and outside which nothing is read.
    pub root: Option<PathBuf>,
    /// The commit that was tested, where the files do not lie in its checkout.
    pub commit: Option<String>,
    /// Whether to take no Git facts from the checkout that holds the files.
    pub detached: bool,
    /// How it ended, where the files cannot show that. It never turns a failure into a pass.
    pub status: Option<Status>,
    /// Which part of the check this is.
    pub shard: Option<Shard>,
    /// Whether only some of the check's tests were chosen.
    pub partial: bool,
    /// The environment variables whose values are secret.
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
    /// What it means when a name comes twice.
    #[serde(skip_serializing_if = "Repeats::is_separate")]
    pub repeats: Repeats,
    /// The project that the run joins, in place of its checkout's.
    #[doc(hidden)]
    #[serde(skip)]
    pub collection: Option<Collection>,
    /// Where CI's variables, the values of secrets and the home directory are looked up.
    #[doc(hidden)]
    #[serde(skip)]
    pub environment: Environment,
}

impl Options {
    /// The name of a check that was given none.
    #[doc(hidden)]
    pub const DEFAULT_CHECK: &str = "tests";

    pub(crate) fn validate(&self) -> Result<()> {
        if let Some(name) = &self.check {
            validate_check_name(name).map_err(Error::Invalid)?;
        }
        if self.status == Some(Status::Running) {
            return Err(Error::Invalid(
                "a run cannot be recorded as `running`".into(),
            ));
        }
        for name in &self.redact_env {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(Error::Invalid(
                    "a secret is given by the name of its variable, without `=` or its value"
                        .into(),
                ));
            }
        }
        Ok(())
    }

    /// What may be stored. A secret's value comes from `command_env`, or else from the environment.
    pub(crate) fn policy(&self, command_env: &BTreeMap<String, String>) -> Result<Policy> {
        let mut secrets = Vec::new();
        for variable in &self.redact_env {
            let value = match command_env.get(variable) {
                Some(value) => value.clone(),
                None => {
                    let value = self.environment.raw_variable(variable).unwrap_or_default();
                    value.to_string_lossy().into_owned()
                }
            };
            secrets.push(Secret {
                variable: variable.clone(),
                value,
            });
        }
        Policy::new(Redactor::new(secrets)?, &self.withhold)
    }

    /// The checkout that holds `directory`.
    pub(crate) fn checkout_of(&self, directory: &Path) -> Option<Git> {
        Git::discover_in(directory, &self.environment)
    }

    /// The checkout whose facts a run in `directory` takes. Git's refusal of it matters unless the commit is declared.
    pub(crate) fn tested_checkout(&self, directory: &Path) -> Result<Option<Git>> {
        match Git::find(directory, &self.environment) {
            Err(_) if self.commit.is_some() => Ok(None),
            found => found,
        }
    }

    /// The root that was asked for, or else the checkout or directory `here`, widened to hold `paths`.
    pub(crate) fn root_for(&self, paths: &[PathBuf], here: &Path) -> Result<PathBuf> {
        if let Some(root) = &self.root {
            let root = root.canonicalize().map_err(Error::path(root))?;
            for path in paths {
                if !path.starts_with(&root) || root.is_file() {
                    return Err(Error::OutsideRoot {
                        path: path.clone(),
                        root,
                    });
                }
            }
            return Ok(root);
        }
        let narrowest = match self.checkout_of(here) {
            Some(git) => git.root().to_owned(),
            None => here.to_owned(),
        };
        for folder in narrowest.ancestors() {
            if paths.iter().all(|path| path.starts_with(folder)) {
                return Ok(folder.to_owned());
            }
        }
        Err(Error::OutsideRoot {
            path: paths[0].clone(),
            root: narrowest,
        })
    }

    /// The facts of the `checkout`, and over them the declared commit as the repository `here` knows it.
    pub(crate) fn facts(
        &self,
        checkout: Option<&Git>,
        here: &Path,
        is_output: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Result<GitFacts> {
        let observed = match checkout {
            Some(git) => git.facts(is_output)?,
            None => GitFacts::default(),
        };
        let Some(declared) = &self.commit else {
            return Ok(observed);
        };
        Ok(GitFacts {
            branch: observed.branch,
            dirty: observed.dirty,
            observed_commit: observed.observed_commit,
            ..self.facts_of_declared(declared, here)?
        })
    }

    fn facts_of_declared(&self, revision: &str, here: &Path) -> Result<GitFacts> {
        let git = self.checkout_of(here);
        let commit = match git.as_ref().and_then(|git| git.commit(revision)) {
            Some(commit) => commit,
            None if is_commit_id(revision) => revision.to_ascii_lowercase(),
            None => {
                return Err(Error::Invalid(format!(
                    "`{revision}` is neither a whole commit id nor a revision of this repository"
                )));
            }
        };
        if let Some(git) = git {
            return Ok(git.facts_of(&commit));
        }
        let repository = self.environment.variable("GITHUB_REPOSITORY");
        Ok(GitFacts {
            commit: Some(commit),
            repository: repository.map(str::to_owned),
            ..GitFacts::default()
        })
    }

    /// The project that was named, or else that of the tested `checkout`, or else that of `here`.
    pub(crate) fn collection_for(&self, checkout: Option<&Git>, here: &Path) -> Option<Collection> {
        if self.collection.is_some() {
            return self.collection.clone();
        }
        match checkout {
            Some(git) => git.collection(),
            None => self.checkout_of(here)?.collection(),
        }
    }

    /// A run that starts now, with no command and no evidence yet.
    pub(crate) fn start_run(
        &self,
        id: Id,
        mut git: GitFacts,
        collection: Option<Collection>,
        redactor: &Redactor,
    ) -> Run {
        if let Some(branch) = &mut git.branch {
            redactor.redact_text(branch);
        }
        if let Some(repository) = &mut git.repository {
            redactor.redact_text(repository);
        }
        Run {
            check: self
                .check
                .as_deref()
                .unwrap_or(Self::DEFAULT_CHECK)
                .to_owned(),
            collection: collection.filter(|name| !redactor.finds(name.as_str().as_bytes())),
            command: None,
            copy: None,
            declaration: None,
            ended_at: None,
            evidence: Evidence::default(),
            exit_code: None,
            fingerprint: None,
            format_version: Run::FORMAT_VERSION,
            git,
            id,
            origin: self.origin(),
            partial: self.partial,
            platform: Some(format!("{OS}-{ARCH}")),
            readers: Some(READERS_VERSION),
            rerun_of: None,
            shard: self.shard,
            started_at: Timestamp::now(),
            status: Status::Running,
            tools: BTreeMap::new(),
        }
    }

    fn origin(&self) -> Origin {
        let is_ci = CI_VARIABLES
            .iter()
            .filter_map(|name| self.environment.variable(name))
            .any(|value| value != "0" && value != "false");
        if is_ci { Origin::Ci } else { Origin::Local }
    }
}

pub(crate) fn validate_check_name(name: &str) -> Result<(), String> {
    let is_sound = (1..=MAX_CHECK_NAME_BYTES).contains(&name.len())
        && name.trim() == name
        && !name.contains(|c: char| c.is_control() || c == '@');
    if !is_sound {
        return Err(format!(
            "`{name}` cannot name a check: use 1 to {MAX_CHECK_NAME_BYTES} bytes, without `@` or control characters"
        ));
    }
    Ok(())
}

pub(crate) fn working_directory() -> Result<PathBuf> {
    let here = Path::new(".");
    here.canonicalize().map_err(Error::path(here))
}
