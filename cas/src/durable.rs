//! Files and directories that appear whole or not at all, and are still there after a power cut.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};

use crate::{Error, Result};

const SYNC_THREADS: usize = 8;
const STAGING_PREFIX: &str = ".exhibit-part-";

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
    let sync = |path: &&Path| {
        File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.sync_all())
            .map_err(Error::io("sync", path))
    };
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(SYNC_THREADS).max(1));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(move || share.iter().try_for_each(sync)))
            .collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("syncing does not panic"))
    })
}

/// Has the system start writing part of a file to the disk, so that a later sync finds less to do.
/// It is only a hint, and promises nothing.
pub(crate) fn start_writeback(file: &File, range: std::ops::Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(
        file,
        range.start,
        (range.end - range.start).try_into().ok(),
        rustix::fs::Advice::DontNeed,
    );
    #[cfg(not(target_os = "linux"))]
    let _ = (file, range);
}

/// A long file that goes to the disk while the rest of it is still being made.
pub(crate) struct Eager<'a> {
    pub file: &'a mut File,
    pub written: u64,
    /// How much of it is on its way.
    pub started: u64,
}

impl Write for Eager<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        if self.written - self.started > 4 << 20 {
            start_writeback(
                self.file,
                std::mem::replace(&mut self.started, self.written)..self.written,
            );
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Creates `directory` and its missing parents, durably, with these Unix permissions.
pub(crate) fn create_directories(directory: &Path, mode: u32) -> Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    create_directories(parent(directory), mode)?;
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, mode);
    builder
        .recursive(true)
        .create(directory)
        .map_err(Error::io("create", directory))?;
    sync_directory(parent(directory))
}

fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Refuses a `target` that exists, makes its parent, and clears what killed writers left there.
fn prepare(target: &Path) -> Result<&Path> {
    if target.symlink_metadata().is_ok() {
        return Err(Error::OutputExists(target.into()));
    }
    let parent = parent(target);
    create_directories(parent, 0o777)?;
    remove_abandoned(parent);
    Ok(parent)
}

/// A writer locks what it stages before it writes to it, so what is unlocked and not empty is abandoned.
pub(crate) fn remove_abandoned(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if !entry
            .file_name()
            .to_string_lossy()
            .starts_with(STAGING_PREFIX)
        {
            continue;
        }
        let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else {
            continue;
        };
        let unlocked = || File::open(&path).is_ok_and(|handle| handle.try_lock().is_ok());
        // Failing to tidy up is no reason to fail the write that came across it.
        if metadata.is_dir()
            && fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_some())
            && unlocked()
        {
            let _ = fs::remove_dir_all(&path);
        } else if metadata.is_file() && metadata.len() > 0 && unlocked() {
            let _ = fs::remove_file(&path);
        }
    }
}

fn staging(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(STAGING_PREFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    builder
}

/// A locked temporary file in `directory`, which [`remove_abandoned`] clears if its writer is killed.
pub(crate) fn stage_file(directory: &Path, mode: u32) -> Result<NamedTempFile> {
    let file = staging(mode)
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
        Ok(Self {
            staged: stage_file(prepare(target)?, mode)?,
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
        let staged = staging(0o777)
            .tempdir_in(parent)
            .map_err(Error::io("write in", parent))?;
        let lock = File::open(staged.path())
            .ok()
            .filter(|handle| handle.lock_shared().is_ok());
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
        let entries = walkdir::WalkDir::new(self.path())
            .into_iter()
            .collect::<Result<Vec<_>, _>>();
        let entries = entries.map_err(|error| Error::io("list", self.path())(error.into()))?;
        let (directories, files): (Vec<&Path>, Vec<&Path>) = entries
            .iter()
            .map(walkdir::DirEntry::path)
            .partition(|path| path.is_dir());
        sync_files(&files)?;
        directories.into_iter().try_for_each(sync_directory)?;
        rename_directory(self.path(), &self.target)
            .map_err(|error| rename_error(error, &self.target))?;
        self.staged.disable_cleanup(true);
        sync_directory(parent(&self.target))
    }
}

fn rename_directory(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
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
