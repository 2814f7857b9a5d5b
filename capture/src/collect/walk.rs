//! Lists the files of a run, and names them the same on every machine.

use std::fmt::Write;
use std::fs::Metadata;
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::{Gap, Result, limits, text};

/// A file under the root, not yet opened.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub path: PathBuf,
    pub name: String,
}

/// The name of `path` in a run: its way from `root`, with `/`, composed accents, and `%XX` for bytes
/// that are not UTF-8.
pub(crate) fn name_of(path: &Path, root: &Path) -> String {
    let mut name = String::new();
    for part in path.strip_prefix(root).unwrap_or(path).components() {
        let Component::Normal(part) = part else {
            continue;
        };
        if !name.is_empty() {
            name.push('/');
        }
        for chunk in part.as_encoded_bytes().utf8_chunks() {
            name.push_str(chunk.valid());
            chunk.invalid().iter().for_each(|byte| {
                write!(name, "%{byte:02X}").expect("writing to a string does not fail")
            });
        }
    }
    text::compose(&mut name);
    name
}

/// The `wanted` regular files at and under `paths`, in the order of their names. Anything else there is a gap.
pub(crate) fn walk(
    paths: &[PathBuf],
    root: &Path,
    store: &Path,
    wanted: &dyn Fn(&Path) -> bool,
    gaps: &mut Vec<Gap>,
) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for start in paths {
        for entry in WalkDir::new(start).into_iter().filter_entry(|entry| {
            entry.file_name() != ".git" && entry.path().as_os_str() != store.as_os_str()
        }) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || !wanted(entry.path()) => {}
                Ok(entry) if entry.file_type().is_file() => found.push(entry.into_path()),
                Ok(entry) if entry.file_type().is_symlink() => {
                    gaps.push(Gap::of(
                        crate::GapCode::Symlink,
                        format!(
                            "`{}` is a symbolic link, and was not followed",
                            name_of(entry.path(), root)
                        ),
                    ));
                }
                Ok(entry) => gaps.push(not_regular(&name_of(entry.path(), root))),
                Err(error) => gaps.push(unreadable(
                    &name_of(error.path().unwrap_or(start), root),
                    &error.into(),
                )),
            }
            limits::ORIGINALS
                .check(found.len())
                .map_err(|limit| crate::Error::limit(limit, "the files to record"))?;
        }
    }
    let mut found: Vec<Found> = found
        .into_par_iter()
        .map(|path| Found {
            name: name_of(&path, root),
            path,
        })
        .collect();
    found.par_sort_unstable_by(|a, b| {
        (&a.name, a.path.as_os_str()).cmp(&(&b.name, b.path.as_os_str()))
    });
    found.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    gaps.sort_by(|a, b| a.message.cmp(&b.message));
    gaps.dedup();
    Ok(found)
}

pub(super) fn unreadable(name: &str, error: &std::io::Error) -> Gap {
    Gap::of(
        crate::GapCode::UnreadableFile,
        format!("`{name}` cannot be read: {}", error.kind()),
    )
}

pub(super) fn not_regular(name: &str) -> Gap {
    Gap::of(
        crate::GapCode::SpecialFile,
        format!("`{name}` is not a regular file, and was not read"),
    )
}

/// What changes whenever a file is written, even by a tool that keeps its modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(u64, Option<std::time::SystemTime>, (u64, i64, i64));

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode = Default::default();
        Self(metadata.len(), metadata.modified().ok(), inode)
    }
}
