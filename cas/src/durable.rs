//! Files and directories that appear whole or not at all, and are still there after a power cut.

use std::fs::{self, File};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

#[cfg(any(target_os = "linux", target_os = "macos"))]
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};
use tempfile::{NamedTempFile, TempDir};
use walkdir::WalkDir;

use crate::{Error, Result};

/// Unix permissions for the owner alone.
pub(crate) const PRIVATE_FILE: u32 = 0o600;
pub(crate) const PRIVATE_DIRECTORY: u32 = 0o700;

/// Unix permissions that leave the choice to the umask.
pub(crate) const ORDINARY_FILE: u32 = 0o666;
pub(crate) const ORDINARY_DIRECTORY: u32 = 0o777;

const SYNC_THREADS: usize = 8;
const STAGING_PREFIX: &str = ".exhibit-part-";

/// No writer takes so long to lock what it has just made.
const LOCKING_TIME: Duration = Duration::from_secs(60);

/// Makes the entries of `directory` durable.
pub(crate) fn sync_directory(directory: &Path) -> Result<()> {
    // Windows cannot open a directory as a file, and journals renames itself.
    if cfg!(unix) {
        File::open(directory)
            .and_then(|handle| handle.sync_all())
            .map_err(Error::io("sync", directory))?;
    }
    Ok(())
}

/// Makes the contents of `files` durable. Syncs mostly wait, and a disk takes many at once.
pub(crate) fn sync_files(files: &[&Path]) -> Result<()> {
    let files_per_thread = files.len().div_ceil(SYNC_THREADS).max(1);
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for share in files.chunks(files_per_thread) {
            workers.push(scope.spawn(move || sync_in_turn(share)));
        }
        for worker in workers {
            worker.join().expect("syncing does not panic")?;
        }
        Ok(())
    })
}

fn sync_in_turn(files: &[&Path]) -> Result<()> {
    for path in files {
        File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.sync_all())
            .map_err(Error::io("sync", path))?;
    }
    Ok(())
}

/// Creates `directory` and its missing parents, durably, with these Unix permissions.
pub(crate) fn create_directories(directory: &Path, mode: u32) -> Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    create_directories(parent(directory), mode)?;
    let mut builder = fs::DirBuilder::new();
    // A recursive builder does not mind if another process has just made the directory.
    builder.recursive(true);
    #[cfg(unix)]
    builder.mode(mode);
    builder
        .create(directory)
        .map_err(Error::io("create", directory))?;
    sync_directory(parent(directory))
}

/// The directory that holds `path`, which is `.` for a bare name.
fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

/// Refuses a `target` that exists, makes its parent, and clears what killed writers left there.
/// Returns that parent.
fn prepare(target: &Path) -> Result<&Path> {
    let parent = parent(target);
    remove_abandoned(parent);
    if target.symlink_metadata().is_ok() {
        return Err(Error::OutputExists(target.into()));
    }
    create_directories(parent, ORDINARY_DIRECTORY)?;
    Ok(parent)
}

/// Removes what killed writers staged in `directory`.
///
/// Failing to tidy up is no reason to fail the write that came across it, so errors are ignored.
pub(crate) fn remove_abandoned(directory: &Path) {
    let Ok(entries) = fs::read_dir(directory) else {
        return;
    };
    for entry in entries.flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(STAGING_PREFIX)
        {
            let _ = remove_if_abandoned(&entry);
        }
    }
}

/// A writer locks what it stages before it writes to it. So what is unlocked is abandoned, unless it is new and empty.
fn remove_if_abandoned(entry: &fs::DirEntry) -> io::Result<()> {
    let path = entry.path();
    let metadata = entry.metadata()?;
    let is_old = metadata
        .modified()?
        .elapsed()
        .is_ok_and(|age| age > LOCKING_TIME);
    if metadata.is_dir() {
        let has_entries = fs::read_dir(&path)?.next().is_some();
        if (has_entries || is_old) && is_unlocked(&path) {
            fs::remove_dir_all(&path)?;
        }
    } else if metadata.is_file() && (metadata.len() > 0 || is_old) && is_unlocked(&path) {
        fs::remove_file(&path)?;
    }
    Ok(())
}

fn is_unlocked(path: &Path) -> bool {
    File::open(path).is_ok_and(|handle| handle.try_lock().is_ok())
}

/// Takes a shared lock on `directory`, where the system allows one.
fn lock_directory(directory: &Path) -> Option<File> {
    let handle = File::open(directory).ok()?;
    handle.lock_shared().ok()?;
    Some(handle)
}

fn staging_builder(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(STAGING_PREFIX);
    #[cfg(unix)]
    builder.permissions(fs::Permissions::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    builder
}

/// A locked temporary file in `directory`, which [`remove_abandoned`] clears if its writer is killed.
pub(crate) fn stage_file(directory: &Path, mode: u32) -> Result<NamedTempFile> {
    let file = staging_builder(mode)
        .tempfile_in(directory)
        .map_err(Error::io("write in", directory))?;
    // Where locks are not supported, nothing is ever taken for abandoned either.
    let _ = file.as_file().lock_shared();
    Ok(file)
}

/// A file that appears when it is finished, and never in place of another.
#[derive(Debug)]
pub struct NewFile {
    staged: NamedTempFile,
    target: PathBuf,
}

impl NewFile {
    /// Starts the file `target`, with these Unix permissions.
    pub fn create(target: &Path, mode: u32) -> Result<Self> {
        let parent = prepare(target)?;
        Ok(Self {
            staged: stage_file(parent, mode)?,
            target: target.into(),
        })
    }

    /// Makes the file durable and gives it its name.
    pub fn finish(self) -> Result<()> {
        self.staged
            .as_file()
            .sync_all()
            .map_err(Error::io("sync", &self.target))?;
        self.staged
            .persist_noclobber(&self.target)
            .map_err(|failure| rename_error(failure.error, &self.target))?;
        sync_directory(parent(&self.target))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.staged.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A directory that appears when it is finished, and never in place of another.
#[derive(Debug)]
pub struct NewDirectory {
    staged: TempDir,
    target: PathBuf,
    _lock: Option<File>,
}

impl NewDirectory {
    /// Starts the directory `target`.
    pub fn create(target: &Path) -> Result<Self> {
        let parent = prepare(target)?;
        let staged = staging_builder(ORDINARY_DIRECTORY)
            .tempdir_in(parent)
            .map_err(Error::io("write in", parent))?;
        let lock = lock_directory(staged.path());
        Ok(Self {
            staged,
            target: target.into(),
            _lock: lock,
        })
    }

    /// Where to write its files until it is finished.
    pub fn path(&self) -> &Path {
        self.staged.path()
    }

    /// Makes everything in it durable and gives it its name.
    pub fn finish(mut self) -> Result<()> {
        sync_tree(self.path())?;
        rename_directory(self.path(), &self.target)
            .map_err(|error| rename_error(error, &self.target))?;
        self.staged.disable_cleanup(true);
        sync_directory(parent(&self.target))
    }
}

/// Makes everything under `root` durable: first the files, then the directories that name them.
fn sync_tree(root: &Path) -> Result<()> {
    let entries: Vec<walkdir::DirEntry> = WalkDir::new(root)
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| Error::io("list", root)(error.into()))?;
    let (directories, files): (Vec<&Path>, Vec<&Path>) = entries
        .iter()
        .map(walkdir::DirEntry::path)
        .partition(|path| path.is_dir());
    sync_files(&files)?;
    for directory in directories {
        sync_directory(directory)?;
    }
    Ok(())
}

/// Renames a directory, unless `to` exists.
fn rename_directory(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // This kernel or file system does not know the flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
        result => return Ok(result?),
    }
    // A plain rename can replace nothing but an empty directory that appeared since this look.
    match to.symlink_metadata() {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    }
}

fn rename_error(error: io::Error, target: &Path) -> Error {
    match error.kind() {
        io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty => {
            Error::OutputExists(target.into())
        }
        _ => Error::io("create", target)(error),
    }
}
