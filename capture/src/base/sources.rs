//! The head's tracked files, which the base must not load. What Git ignores is shared freely.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::{Git, Result};

#[derive(Debug)]
pub(super) struct Sources {
    pub head: PathBuf,
    pub copy: PathBuf,
    /// The tracked files, from the head's top. A submodule is one entry.
    pub files: HashSet<PathBuf>,
    /// The folders that hold any, with the top as an empty path.
    folders: HashSet<PathBuf>,
}

impl Sources {
    pub(super) fn of(head: &Git, copy: &Path) -> Result<Self> {
        let mut files = HashSet::new();
        let mut folders = HashSet::new();
        for path in head.tracked()? {
            let name = path.strip_prefix(head.root()).unwrap_or(&path);
            // A tracked link, as to `node_modules`, does not make what lies behind it tracked.
            if path.is_symlink() {
                continue;
            }
            for folder in name.ancestors().skip(1) {
                if !folders.insert(folder.to_owned()) {
                    break;
                }
            }
            files.insert(name.to_owned());
        }
        Ok(Self {
            head: head.root().to_owned(),
            copy: copy.to_owned(),
            files,
            folders,
        })
    }

    /// The name of `path` from the head's top, if it leads to a tracked file or a folder of such.
    pub(super) fn name_of(&self, path: &Path) -> Option<PathBuf> {
        let resolved = path.canonicalize().ok()?;
        let name = resolved.strip_prefix(&self.head).ok()?;
        let is_tracked =
            self.folders.contains(name) || name.ancestors().any(|part| self.files.contains(part));
        is_tracked.then(|| name.to_owned())
    }

    /// What stands in the copy for `path`, if that is of the head's sources.
    pub(super) fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        Some(self.copy.join(self.name_of(path)?))
    }
}
