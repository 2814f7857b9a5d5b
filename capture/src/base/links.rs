//! A workspace's packages are links in `node_modules`. Where the copy borrows the head's, they lead to the head.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use exhibit_evidence::GapCode;

use super::sources::Sources;
use crate::Gap;
use crate::files::link;

pub(super) fn mend(sources: &Sources, variables: &BTreeMap<String, String>) -> Vec<Gap> {
    let mut unmended = Vec::new();
    for manifest in sources
        .files
        .iter()
        .filter(|name| name.ends_with("package.json"))
    {
        let modules = sources.copy.join(manifest).with_file_name("node_modules");
        if mend_folder(&modules, sources).is_err() {
            unmended.extend(first_stray(&modules, sources));
        }
    }
    // Node looks in these too, and they are not the copy's to change.
    let above = sources
        .copy
        .ancestors()
        .skip(1)
        .map(|folder| folder.join("node_modules"));
    let named = variables
        .get("NODE_PATH")
        .into_iter()
        .flat_map(env::split_paths);
    for modules in above.chain(named.filter(|entry| entry.is_absolute())) {
        unmended.extend(first_stray(&modules, sources));
    }

    let Some(name) = unmended.into_iter().min() else {
        return Vec::new();
    };
    let message = format!(
        "the base would load the head's `{}` through a link in `node_modules`; \
         give the check a `setup` that installs, and no `NODE_PATH` into the checkout",
        name.display()
    );
    vec![Gap::of(GapCode::BaseLoadedHead, message)]
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    listing.map(|entry| entry.path())
}

/// Whether `entry` holds more links, as a scope and `.bin` do.
fn is_group(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('@') || name == ".bin"
}

/// The first of the head's sources that an entry of `modules` leads to.
fn first_stray(modules: &Path, sources: &Sources) -> Option<PathBuf> {
    entries(modules).find_map(|entry| {
        if is_group(&entry) {
            entries(&entry).find_map(|inner| sources.name_of(&inner))
        } else {
            sources.name_of(&entry)
        }
    })
}

fn mend_folder(folder: &Path, sources: &Sources) -> io::Result<()> {
    if first_stray(folder, sources).is_none() {
        return Ok(());
    }
    // The head's own folder must stay as it is, so the copy gets one with a link for each entry.
    if folder.is_symlink() {
        let borrowed = folder.canonicalize()?;
        fs::remove_file(folder)?;
        fs::create_dir(folder)?;
        for entry in entries(&borrowed) {
            link(&entry, &folder.join(entry.file_name().unwrap_or_default()))?;
        }
    }
    if !folder.canonicalize()?.starts_with(&sources.copy) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    for entry in entries(folder) {
        if let Some(own) = sources.counterpart(&entry) {
            fs::remove_file(&entry)?;
            link(&own, &entry)?;
        } else if is_group(&entry) {
            mend_folder(&entry, sources)?;
        }
    }
    Ok(())
}
