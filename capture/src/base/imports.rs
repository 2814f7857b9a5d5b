//! Points the variables that say where code is loaded from at the copy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Serialize;
use tempfile::TempDir;

use super::sources::Sources;
use crate::collect::name_of;
use crate::{Environment, Result};

/// Each is a list of the places that a language loads code from.
const IMPORT_PATHS: [&str; 7] = [
    "PYTHONPATH",
    "NODE_PATH",
    "RUBYLIB",
    "PERL5LIB",
    "CLASSPATH",
    "GOWORK",
    "BUNDLE_GEMFILE",
];

/// Cargo takes a build for fresh by its files' times. With one folder, the head would run the base's.
const CARGO_TARGET: &str = "CARGO_TARGET_DIR";

/// Tells a command where the checkout is, so that it can use what is installed there.
const CHECKOUT: &str = "EXHIBIT_CHECKOUT";

const PYTHON_HOOK: &str = include_str!("sitecustomize.py");

/// What the Python hook reads.
#[derive(Serialize)]
struct PythonSources {
    head: String,
    copy: String,
    files: Vec<String>,
}

/// An editable install names the head in the environment's own files, which only Python can override.
pub(super) fn write_python_hook(sources: &Sources) -> Result<Option<TempDir>> {
    let python_files = sources
        .files
        .iter()
        .filter(|name| name.extension().is_some_and(|extension| extension == "py"));
    let listing = PythonSources {
        head: sources.head.to_string_lossy().into_owned(),
        copy: sources.copy.to_string_lossy().into_owned(),
        files: python_files
            .map(|name| name_of(name, Path::new("")))
            .collect(),
    };
    if listing.files.is_empty() {
        return Ok(None);
    }
    let write = || {
        let folder = tempfile::Builder::new()
            .prefix("exhibit-python-")
            .tempdir()?;
        fs::write(folder.path().join("sitecustomize.py"), PYTHON_HOOK)?;
        fs::write(
            folder.path().join("sources.json"),
            serde_json::to_vec(&listing)?,
        )?;
        Ok(folder)
    };
    let folder = write().map_err(exhibit_cas::Error::io("write in", &env::temp_dir()))?;
    Ok(Some(folder))
}

pub(super) fn redirect(
    sources: &Sources,
    python_hook: Option<&Path>,
    declared: &BTreeMap<String, String>,
    inherited: &Environment,
) -> BTreeMap<String, String> {
    let value_of = |name: &str| {
        declared
            .get(name)
            .map(String::as_str)
            .or(inherited.variable(name))
    };
    let mut variables = declared.clone();
    let mut set = |name: &str, entries: Vec<PathBuf>| {
        if let Ok(value) = env::join_paths(entries) {
            variables.insert(name.to_owned(), value.to_string_lossy().into_owned());
        }
    };

    for name in IMPORT_PATHS {
        let mut entries = Vec::new();
        if name == "PYTHONPATH" {
            entries.extend(python_hook.map(Path::to_owned));
        }
        for entry in value_of(name).into_iter().flat_map(env::split_paths) {
            // A relative entry starts from the copy already.
            match sources.counterpart(&entry) {
                Some(counterpart) if entry.is_absolute() => entries.push(counterpart),
                _ => entries.push(entry),
            }
        }
        if !entries.is_empty() {
            set(name, entries);
        }
    }
    if let Some(target) = value_of(CARGO_TARGET).map(Path::new)
        && target.is_absolute()
    {
        let inside = target
            .strip_prefix(&sources.head)
            .unwrap_or(Path::new("target"));
        set(CARGO_TARGET, vec![sources.copy.join(inside)]);
    }
    variables.insert(
        CHECKOUT.to_owned(),
        sources.head.to_string_lossy().into_owned(),
    );
    variables
}
