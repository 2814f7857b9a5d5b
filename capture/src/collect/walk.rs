//! Lists the files of a run, and names them the same on every machine.

use std::fmt::Write;
use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use exhibit_evidence::{GapCode, limits, text};
use rayon::prelude::*;
#[cfg(unix)]
use rustix::fs::OFlags;
use walkdir::{DirEntry, WalkDir};

use crate::{Error, Gap, Result};

/// A file under the root, not yet opened.
#[derive(Clone, Debug)]
pub(crate) struct ListedFile {
    pub path: PathBuf,
    pub name: String,
}

impl ListedFile {
    /// Opens a file that may have become a FIFO or a link since it was listed, without waiting or following.
    pub(crate) fn open(&self) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        options.custom_flags((OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32);
        options.read(true).open(&self.path)
    }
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
            for byte in chunk.invalid() {
                write!(name, "%{byte:02X}").expect("writing to a string does not fail");
            }
        }
    }
    text::compose(&mut name);
    name
}

/// The wanted regular files at and under `starts`, in the order of their names. Anything else there is a gap.
pub(crate) fn walk(
    starts: &[PathBuf],
    root: &Path,
    store: &Path,
    is_wanted: &dyn Fn(&Path) -> bool,
    gaps: &mut Vec<Gap>,
) -> Result<Vec<ListedFile>> {
    let may_enter = |entry: &DirEntry| {
        entry.file_name() != ".git" && entry.path().as_os_str() != store.as_os_str()
    };
    let mut paths = Vec::new();
    for start in starts {
        for entry in WalkDir::new(start).into_iter().filter_entry(may_enter) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let name = name_of(error.path().unwrap_or(start), root);
                    gaps.push(unreadable(&name, &error.into()));
                    continue;
                }
            };
            let file_type = entry.file_type();
            if file_type.is_dir() || !is_wanted(entry.path()) {
                continue;
            }
            if file_type.is_file() {
                paths.push(entry.into_path());
            } else if file_type.is_symlink() {
                gaps.push(not_followed(&name_of(entry.path(), root)));
            } else {
                gaps.push(not_regular(&name_of(entry.path(), root)));
            }
            limits::ORIGINALS
                .check(paths.len())
                .map_err(|limit| Error::limit(limit, "the files to record"))?;
        }
    }
    // The disk lists in any order, and one start may lie inside another.
    gaps.sort_by(|a, b| a.message.cmp(&b.message));
    gaps.dedup();
    Ok(in_order_of_name(paths, root))
}

fn in_order_of_name(paths: Vec<PathBuf>, root: &Path) -> Vec<ListedFile> {
    let mut files: Vec<ListedFile> = paths
        .into_par_iter()
        .map(|path| ListedFile {
            name: name_of(&path, root),
            path,
        })
        .collect();
    // Paths are compared as bytes, which is quicker than by their components.
    files.par_sort_unstable_by(|a, b| {
        (&a.name, a.path.as_os_str()).cmp(&(&b.name, b.path.as_os_str()))
    });
    files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    files
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Gap {
    let message = format!("`{name}` cannot be read: {}", error.kind());
    Gap::of(GapCode::UnreadableFile, message)
}

pub(super) fn not_regular(name: &str) -> Gap {
    let message = format!("`{name}` is not a regular file, and was not read");
    Gap::of(GapCode::SpecialFile, message)
}

fn not_followed(name: &str) -> Gap {
    let message = format!("`{name}` is a symbolic link, and was not followed");
    Gap::of(GapCode::Symlink, message)
}

/// What changes whenever a file is written, even by a tool that keeps its modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileStamp {
    size_bytes: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    inode: u64,
    #[cfg(unix)]
    changed_seconds: i64,
    #[cfg(unix)]
    changed_nanoseconds: i64,
}

impl FileStamp {
    /// The stamp of what lies at `path`, if anything does. A link is not followed.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Self::of(&metadata))
    }

    /// Whether the file last changed before `time`.
    pub(crate) fn is_from_before(&self, time: SystemTime) -> bool {
        // A program can set the time of modification back, but not that of change.
        #[cfg(unix)]
        if let Ok(since_epoch) = time.duration_since(SystemTime::UNIX_EPOCH)
            && self.changed_seconds >= since_epoch.as_secs() as i64
        {
            return false;
        }
        self.modified.is_some_and(|modified| modified < time)
    }

    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            size_bytes: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: metadata.ino(),
            #[cfg(unix)]
            changed_seconds: metadata.ctime(),
            #[cfg(unix)]
            changed_nanoseconds: metadata.ctime_nsec(),
        }
    }
}
