//! Flows: checks that bring their own files, and join those of `exhibit.toml`.

#![allow(missing_docs, reason = "every item is internal")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use exhibit_cas::{Digest, Id, Store, canonical};

use super::{Check, Config};
use crate::{Error, Result};

/// The folder at the Git root that has the flows which the repository keeps.
pub const FLOWS_FOLDER: &str = "exhibit.flows";
pub const MAX_FLOW_BYTES: usize = 64 * 1024;
pub(super) const FILES_VARIABLE: &str = "EXHIBIT_FLOW_DIR";

/// One version of a flow, as it runs.
#[derive(Debug)]
pub struct Flow {
    pub id: Id,
    /// The name of its check.
    pub slug: String,
    pub name: String,
    /// Its source has none if it was edited by hand in the repository.
    pub version: Option<u64>,
    /// Changes whenever it is saved or moved, even with the same source.
    pub pin: u64,
    pub source: String,
    pub declaration: FlowDeclaration,
}

/// What a flow's source says.
#[derive(Debug)]
pub struct FlowDeclaration {
    check: Check,
    files: BTreeMap<String, String>,
}

/// The flows of a project, as far as they may run.
#[derive(Debug, Default)]
pub struct Flows {
    pub runnable: Vec<Arc<Flow>>,
    /// For the slug of each that may not, why not.
    pub left_out: BTreeMap<String, String>,
    /// What stops any plan.
    pub clash: Option<String>,
}

impl FlowDeclaration {
    pub fn parse(source: &str) -> Result<Self> {
        let refuse = |reason: &str| {
            Error::Invalid(format!("the flow's source is refused: {}", reason.trim()))
        };
        if source.len() > MAX_FLOW_BYTES {
            return Err(Error::Limit {
                name: "flow_bytes",
                limit: MAX_FLOW_BYTES as u64,
                what: "the flow's source".into(),
            });
        }
        let mut table: toml::Table = toml::from_str(source.trim_start_matches('\u{feff}'))
            .map_err(|error| refuse(&error.to_string()))?;
        let mut files = BTreeMap::<String, String>::new();
        if let Some(given) = table.remove("files") {
            files = given
                .try_into()
                .map_err(|_| refuse("`files` must be a table of paths and their texts"))?;
        }
        for path in files.keys() {
            let leaves = path.contains(['\\', ':', '\0'])
                || path.split('/').any(|part| matches!(part, "" | "." | ".."));
            if leaves
                || files
                    .keys()
                    .any(|other| other.starts_with(&format!("{path}/")))
            {
                return Err(refuse(&format!(
                    "`{path}` cannot name a file inside `${FILES_VARIABLE}`"
                )));
            }
        }
        let check: Check = table
            .try_into()
            .map_err(|error: toml::de::Error| refuse(error.message()))?;
        if check.command.is_none() {
            return Err(refuse("it has no `command`"));
        }
        check.validate().map_err(|reason| refuse(&reason))?;
        Ok(Self { check, files })
    }
}

impl Flow {
    /// All that a run of it depends on, apart from its check's keys.
    pub(super) fn files_digest(&self) -> Digest {
        canonical::digest(&self.declaration.files)
    }

    /// Writes its files to a folder that is the same for every run, so that no output differs by its path.
    pub(super) fn lay_out(&self, store: &Store) -> Result<PathBuf> {
        let folder =
            std::path::absolute(store.path().join("flows").join(self.files_digest().short()))
                .map_err(Error::path(store.path()))?;
        fs::create_dir_all(&folder).map_err(Error::path(&folder))?;
        for (name, text) in &self.declaration.files {
            let path = folder.join(name);
            if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
                replace_file(&path, text).map_err(exhibit_cas::Error::io("write", &path))?;
            }
        }
        Ok(folder)
    }
}

/// Another process may be reading the file, and never sees half of it.
pub fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(text.as_bytes())?;
    staged.as_file().sync_all()?;
    staged.persist(path)?;
    Ok(())
}

impl Flows {
    /// The names that a check of `exhibit.toml` may need.
    pub(super) fn slugs(&self) -> BTreeSet<&str> {
        let runnable = self.runnable.iter().map(|flow| flow.slug.as_str());
        runnable
            .chain(self.left_out.keys().map(String::as_str))
            .collect()
    }

    /// Adds their checks to `config`. A clash is left for a plan to report, since much else needs no plan.
    pub(super) fn join(&self, config: &mut Config) {
        config.clash.clone_from(&self.clash);
        for flow in &self.runnable {
            if config.checks.contains_key(&flow.slug) {
                config.clash = Some(format!(
                    "the flow `{}` ({}) and the check `{}` of `exhibit.toml` have one name; rename the check, or retire the flow",
                    flow.name, flow.id, flow.slug
                ));
                continue;
            }
            let mut check = flow.declaration.check.clone();
            check.flow = Some(flow.clone());
            config.checks.insert(flow.slug.clone(), check);
        }
        if let Some(flow) = self
            .runnable
            .iter()
            .find(|flow| needs_itself(config, &flow.slug))
        {
            config.clash = Some(format!(
                "the flow `{}` ({}) needs itself, through a cycle",
                flow.name, flow.id
            ));
        }
    }

    /// What a plan with these flows pins.
    pub fn storage_fingerprint(&self) -> Digest {
        let pins: Vec<_> = self
            .runnable
            .iter()
            .map(|flow| (flow.id, flow.pin, &flow.source))
            .collect();
        canonical::digest(&pins)
    }

    /// A sentence for each that is left out.
    pub fn notes(&self) -> Vec<String> {
        self.left_out
            .iter()
            .map(|(slug, reason)| format!("the flow `{slug}` is left out: {reason}"))
            .collect()
    }
}

fn needs_itself(config: &Config, name: &str) -> bool {
    super::config_reader::reaches_itself(name, |check| {
        config.checks.get(check).map(|check| &check.needs[..])
    })
}
