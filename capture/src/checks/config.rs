//! `exhibit.toml`. It comes from the pull request, so it names no remote, key or store.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use exhibit_cas::{Digest, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Flow, Quarantine, SourcePatterns};
use crate::{Comparison, Problem, Repeats, pattern};

/// The checks of a project, and how their evidence is compared.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The checks, by name.
    pub checks: BTreeMap<String, Check>,
    /// Masks, rules and the threshold.
    pub compare: Comparison,
    /// Which of the project's files are tests and snapshots.
    pub source: SourcePatterns,
    /// The tests whose failures fail no gate for a time.
    #[doc(hidden)]
    pub quarantine: Vec<Quarantine>,
    /// What is allowed, and is probably a mistake.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// Why its flows allow no plan.
    #[serde(skip)]
    pub(super) clash: Option<String>,
}

/// A named thing to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// What to run. Required.
    pub command: Option<CommandLine>,
    /// Where to run it, from the project's root.
    pub directory: Option<String>,
    /// Paths or patterns, from its directory, of the reports and files that it writes.
    pub collect: Vec<String>,
    /// Paths or patterns, from its directory, of the files that its result depends on. By default,
    /// every file of the project that Git does not ignore.
    pub inputs: Vec<String>,
    /// Paths or patterns, from its directory, of the files whose sizes are metrics. They are not stored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<String>,
    /// The checks that must pass first.
    pub needs: Vec<String>,
    /// When to stop it, such as `10m`.
    pub timeout: Option<String>,
    /// What installs its dependencies in the temporary copy of the base.
    pub setup: Option<CommandLine>,
    /// Paths or patterns, from its directory, of ignored files that the copy of the base needs too, such
    /// as `.env`. They are never recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copy: Vec<String>,
    /// Variables to set for it.
    pub env: BTreeMap<String, String>,
    /// The environment variables whose values are secret.
    #[serde(alias = "redact-env")]
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
    /// What it means when a name comes twice in its reports.
    #[serde(skip_serializing_if = "Repeats::is_separate")]
    pub repeats: Repeats,
    /// Whether a review also runs each side's changed tests on the other side's code.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cross: bool,
    /// How many times a review may run it again, to confirm a new failure or a changed file.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(range(max = Check::MAX_CONFIRM))]
    pub confirm: u32,
    /// The flow that declares it, if `exhibit.toml` does not.
    #[doc(hidden)]
    #[serde(skip)]
    pub flow: Option<Arc<Flow>>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// A command.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a command: a string for the shell, or a list of a program and its arguments"
)]
#[non_exhaustive]
pub enum CommandLine {
    /// A line for the shell.
    Shell(String),
    /// A program and its arguments.
    Words(Vec<String>),
}

impl CommandLine {
    pub(crate) fn words(&self) -> Vec<OsString> {
        match self {
            Self::Shell(line) if line.trim().is_empty() => Vec::new(),
            Self::Shell(line) if cfg!(windows) => vec!["cmd".into(), "/C".into(), line.into()],
            Self::Shell(line) => vec!["sh".into(), "-c".into(), line.into()],
            Self::Words(words) => words.iter().map(OsString::from).collect(),
        }
    }
}

impl Check {
    /// The most that `confirm` may be.
    #[doc(hidden)]
    pub const MAX_CONFIRM: u32 = 20;
    /// A digest of what it runs and collects. A run stands for it only if it has the same.
    #[doc(hidden)]
    pub fn declaration(&self) -> Digest {
        let keys = canonical::digest(&(
            &self.command,
            &self.directory,
            &self.collect,
            &self.env,
            &self.sizes,
        ));
        match &self.flow {
            Some(flow) => canonical::digest(&(keys, flow.files_digest())),
            None => keys,
        }
    }

    /// A digest of how it has a copy of the base prepared.
    #[doc(hidden)]
    pub fn preparation(&self) -> Digest {
        canonical::digest(&(&self.setup, &self.copy))
    }

    /// Whether `words` are those of its command.
    #[doc(hidden)]
    pub fn has_command(&self, words: &[String]) -> bool {
        let own = self
            .command
            .as_ref()
            .map(CommandLine::words)
            .unwrap_or_default();
        own.iter().eq(words.iter().map(String::as_str))
    }

    /// The folder that its runner starts in, unless that is the project's top: by its `directory`, and a plain `cd`.
    #[doc(hidden)]
    pub fn working_folder(&self) -> Option<String> {
        let mut parts: Vec<&str> = self.directory.as_deref().into_iter().collect();
        if let Some(CommandLine::Shell(script)) = &self.command {
            let mut commands = script.split(['&', ';', '\n']);
            parts.extend(commands.find_map(|command| command.trim().strip_prefix("cd ")));
        }
        let folders = parts
            .iter()
            .flat_map(|part| part.trim_matches(['\'', '"', ' ']).split('/'));
        let folders: Vec<&str> = folders
            .filter(|folder| !matches!(*folder, "" | "."))
            .collect();
        (!folders.is_empty()).then(|| folders.join("/"))
    }

    pub(crate) fn time_allowed(&self) -> Result<Option<Duration>, String> {
        let Some(text) = &self.timeout else {
            return Ok(None);
        };
        match humantime::parse_duration(text) {
            Ok(duration) => Ok(Some(duration)),
            Err(_) => Err(format!("`{text}` is not a time such as `90s` or `10m`")),
        }
    }

    /// What is wrong with the values that are set.
    pub(super) fn validate(&self) -> Result<(), String> {
        let is_empty = |command: &CommandLine| command.words().is_empty();
        if self.command.as_ref().is_some_and(is_empty) || self.setup.as_ref().is_some_and(is_empty)
        {
            return Err("the command is empty".into());
        }
        self.time_allowed()?;
        if self.confirm > Self::MAX_CONFIRM {
            return Err(format!("it may be at most {}", Self::MAX_CONFIRM));
        }
        pattern::for_paths(&self.collect)?;
        pattern::for_paths(&self.inputs)?;
        pattern::for_paths(&self.copy)?;
        pattern::for_paths(&self.sizes)?;
        pattern::for_names(&self.withhold)?;
        if let Some(path) = self.path_outside_project() {
            return Err(format!("`{path}` is not a path inside the project"));
        }
        Ok(())
    }

    fn path_outside_project(&self) -> Option<&str> {
        let directory = self.directory.as_deref().unwrap_or_default();
        if is_absolute(directory) {
            return Some(directory);
        }
        for path in self
            .collect
            .iter()
            .chain(&self.inputs)
            .chain(&self.copy)
            .chain(&self.sizes)
        {
            if is_absolute(path) {
                return Some(path);
            }
        }
        // The other paths start from the directory, so they may climb and still be inside.
        if directory.split(['/', '\\']).any(|part| part == "..") {
            return Some(directory);
        }
        None
    }
}

/// Whether `path` is absolute on any system.
fn is_absolute(path: &str) -> bool {
    let has_drive = path.get(1..2) == Some(":");
    has_drive || path.starts_with(['/', '\\'])
}
