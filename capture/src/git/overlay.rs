//! Gives some files of a temporary copy the content that they have elsewhere.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Git;
use crate::files::copy_file;
use crate::{Error, Gap, Result};

/// So many paths go on one command line.
const PATHS_A_COMMAND: usize = 100;

/// The paths at which a copy is to differ from its commit. Where the origin lacks one, so will the copy.
#[doc(hidden)]
#[derive(Default)]
pub struct Overlay {
    /// Those to take from the checkout, as it is on the disk.
    pub from_checkout: Vec<String>,
    /// A commit, and those to take from it afterwards.
    pub from_commit: Option<(String, Vec<String>)>,
}

impl Git {
    /// Lays `overlay` over `copy`, which was made of this repository.
    pub(crate) fn lay_over(
        &self,
        copy: &Self,
        overlay: &Overlay,
        gaps: &mut Vec<Gap>,
    ) -> Result<()> {
        copy.remove_all(&overlay.from_checkout)?;
        for path in &overlay.from_checkout {
            let from = self.root.join(path);
            if let Some(to) = copy.place_of(path) {
                copy_if_file(&from, &to).map_err(Error::path(&from))?;
            }
        }

        let Some((commit, paths)) = &overlay.from_commit else {
            return Ok(());
        };
        copy.remove_all(paths)?;
        self.fetch_absent_objects(commit)?;
        let at_commit: HashSet<String> = self.files_at(Some(commit))?.into_iter().collect();
        let present: Vec<&str> = paths
            .iter()
            .filter(|path| at_commit.contains(*path))
            .map(String::as_str)
            .collect();
        for chunk in present.chunks(PATHS_A_COMMAND) {
            let checkout = ["--literal-pathspecs", "checkout", "--quiet", commit, "--"];
            copy.run(&[&checkout, chunk].concat())?;
        }
        copy.fill_large_files(&self.as_source()?, gaps)
    }

    fn remove_all(&self, paths: &[String]) -> Result<()> {
        for path in paths.iter().filter_map(|path| self.place_of(path)) {
            // A folder here is a submodule, which stays.
            if path
                .symlink_metadata()
                .is_ok_and(|metadata| !metadata.is_dir())
            {
                fs::remove_file(&path).map_err(Error::path(&path))?;
            }
        }
        Ok(())
    }

    /// Where `path` lies, unless a link on the way there could lead out of this checkout.
    fn place_of(&self, path: &str) -> Option<PathBuf> {
        let mut folders = Path::new(path).ancestors().skip(1);
        if folders.any(|folder| self.root.join(folder).is_symlink()) {
            return None;
        }
        Some(self.root.join(path))
    }
}

/// Copies a file or a link. A folder that stands in its way has lost its files already.
fn copy_if_file(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_symlink() && !from.is_file() {
        return Ok(());
    }
    if to.is_dir() {
        fs::remove_dir_all(to)?;
    }
    copy_file(from, to)
}
