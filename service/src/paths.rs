//! Which paths a caller may name. A person may name any. An agent reads only inside the project, and
//! writes only outside it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use exhibit_capture::{Error, Project};

use crate::access::Access;
use crate::failure::{Failure, Result};
use crate::service::Call;

/// A little more than the largest selection, so that a longer file is refused by its own limit.
const MAX_DOCUMENT_BYTES: u64 = 17 << 20;

pub(crate) fn unreadable(path: &Path, cause: std::io::Error) -> Error {
    Error::Path {
        path: path.to_owned(),
        cause,
    }
}

/// Reads a key or a selection.
pub fn read_document(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    let mut bytes = Vec::new();
    file.take(MAX_DOCUMENT_BYTES)
        .read_to_end(&mut bytes)
        .map_err(|cause| unreadable(path, cause))?;
    Ok(bytes)
}

/// The real path of what an agent names, which must lie in the project and outside `.git`.
pub(crate) fn inside_project(project: &Project, given: &Path) -> Result<PathBuf> {
    let root = project.root();
    let real = root
        .join(given)
        .canonicalize()
        .map_err(|cause| unreadable(given, cause))?;
    match real.strip_prefix(root) {
        Ok(inside) if inside.iter().all(|part| part != ".git") => Ok(real),
        _ => Err(Error::OutsideRoot {
            path: given.to_owned(),
            root: root.to_owned(),
        }
        .into()),
    }
}

/// Refuses a bundle's directory that exists, or that the caller may not write.
pub(crate) fn check_output_directory(call: &Call, directory: &Path) -> Result<()> {
    call.caller
        .role
        .require(Access::Author, "outputDirectory")?;
    if !call.caller.is_person() && !is_open_to_agents(call, directory)? {
        return Err(Failure::invalid(format!(
            "`outputDirectory` must be an absolute path without `..`, outside the checkout `{}` and the store `{}`",
            call.project()?.root().display(),
            call.workspace()?.store().path().display()
        )));
    }
    if directory.symlink_metadata().is_ok() {
        return Err(exhibit_cas::Error::OutputExists(directory.to_owned()).into());
    }
    Ok(())
}

fn is_open_to_agents(call: &Call, directory: &Path) -> Result<bool> {
    if !directory.is_absolute() || directory.iter().any(|part| part == "..") {
        return Ok(false);
    }
    // The directory does not exist yet, so links are resolved in the part of it that does.
    let Some(existing) = directory
        .ancestors()
        .find_map(|part| part.canonicalize().ok())
    else {
        return Ok(false);
    };
    let store = call.workspace()?.store().path().to_owned();
    let store = store.canonicalize().unwrap_or(store);
    Ok(!existing.starts_with(call.project()?.root()) && !existing.starts_with(store))
}
