//! The store's directory, and how it comes to exist.
//!
//! The file `format` is written last and read first. With it, a missing database is damage; without
//! it, nothing was ever acknowledged and setting up can start again.

use std::fs;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use crate::durable::{self, PRIVATE_DIRECTORY, PRIVATE_FILE};
use crate::lock::{self, Mode};
use crate::version::FORMAT_VERSION;
use crate::{Digest, Error, Event, NewFile, Result, db};

const FORMAT_PREFIX: &str = "exhibit store ";

/// The paths in a store.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub root: PathBuf,
}

impl Layout {
    /// Opens the store at `root`, setting it up if there is none.
    pub(crate) fn open(root: &Path, notify: &dyn Fn(Event)) -> Result<Self> {
        let layout = Self {
            root: path::absolute(root).map_err(Error::io("open", root))?,
        };
        if !layout.is_set_up()? {
            layout.set_up(notify)?;
        }
        // Archives and Git drop empty directories. A store that cannot be written does not need them.
        for directory in layout.directories() {
            let _ = durable::create_directories(&directory, PRIVATE_DIRECTORY);
        }
        Ok(layout)
    }

    fn is_set_up(&self) -> Result<bool> {
        let path = self.format();
        let text = match fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(Error::io("read", &path)(error)),
        };
        let version = text.trim_end().strip_prefix(FORMAT_PREFIX);
        match version.and_then(|version| version.parse().ok()) {
            Some(FORMAT_VERSION) => Ok(true),
            Some(version) if version > FORMAT_VERSION => Err(Error::NewerFormat {
                what: format!("the store `{}`", self.root.display()),
                version,
            }),
            _ => Err(Error::NotAStore(self.root.clone())),
        }
    }

    fn set_up(&self, notify: &dyn Fn(Event)) -> Result<()> {
        durable::create_directories(&self.root, PRIVATE_DIRECTORY)?;
        let setup_lock = self.root.join("setup.lock");
        // The lock is the first file that setting up makes, so files without it are somebody else's.
        if self.has_visible_files()? && !setup_lock.exists() {
            return Err(Error::NotAStore(self.root.clone()));
        }
        let _lock = lock::acquire(
            &setup_lock,
            Mode::Exclusive,
            "the store to be set up",
            lock::PATIENCE,
            notify,
        )?;
        // Another process may have done it while this one waited.
        if self.is_set_up()? {
            return Ok(());
        }
        #[cfg(unix)]
        self.make_private()?;
        db::create(&self.database())?;
        durable::sync_directory(&self.root)?;
        self.write_format()
    }

    /// Whether the directory holds more than hidden files and what a new volume comes with.
    fn has_visible_files(&self) -> Result<bool> {
        let entries = fs::read_dir(&self.root).map_err(Error::io("list", &self.root))?;
        Ok(entries.flatten().any(|entry| {
            let name = entry.file_name();
            !name.to_string_lossy().starts_with('.') && name != "lost+found"
        }))
    }

    #[cfg(unix)]
    fn make_private(&self) -> Result<()> {
        match fs::set_permissions(&self.root, fs::Permissions::from_mode(PRIVATE_DIRECTORY)) {
            // Somebody else's directory, such as a mounted volume, keeps the access that they chose.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
            result => result.map_err(Error::io("protect", &self.root)),
        }
    }

    fn write_format(&self) -> Result<()> {
        let path = self.format();
        let mut file = NewFile::create(&path, PRIVATE_FILE)?;
        writeln!(file, "{FORMAT_PREFIX}{FORMAT_VERSION}").map_err(Error::io("write", &path))?;
        file.finish()
    }

    fn directories(&self) -> [PathBuf; 6] {
        [
            self.objects(),
            self.staging(),
            self.leases(),
            self.journals(),
            self.copies(),
            self.fetched(),
        ]
    }

    fn format(&self) -> PathBuf {
        self.root.join("format")
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.root.join("store.db")
    }

    /// Writers share this lock, and collection takes it alone.
    pub(crate) fn lock(&self) -> PathBuf {
        self.root.join("store.lock")
    }

    pub(crate) fn objects(&self) -> PathBuf {
        self.root.join("objects")
    }

    pub(crate) fn object(&self, digest: &Digest) -> PathBuf {
        self.objects().join(object_file_name(digest))
    }

    pub(crate) fn staging(&self) -> PathBuf {
        self.root.join("tmp")
    }

    pub(crate) fn journals(&self) -> PathBuf {
        self.root.join("journals")
    }

    pub(crate) fn indexes(&self) -> PathBuf {
        self.root.join("index")
    }
    pub(crate) fn reserve(&self) -> PathBuf {
        self.root.join("reserve")
    }

    fn leases(&self) -> PathBuf {
        self.root.join("leases")
    }

    /// The name is hashed, so any text will do.
    pub(crate) fn lease(&self, name: &str) -> PathBuf {
        self.leases().join(Digest::of(name.as_bytes()).hex())
    }

    pub(crate) fn cache_lock(&self) -> PathBuf {
        self.root.join("cache.lock")
    }

    pub(crate) fn copies(&self) -> PathBuf {
        self.root.join("cache").join("copies")
    }

    pub(crate) fn fetched(&self) -> PathBuf {
        self.root.join("cache").join("fetched")
    }

    pub(crate) fn fetched_object(&self, digest: &Digest) -> PathBuf {
        self.fetched().join(object_file_name(digest))
    }
}

fn object_file_name(digest: &Digest) -> String {
    format!("{}.zst", digest.hex())
}

/// A regular file in one of the store's directories.
pub(crate) struct ListedFile {
    pub path: PathBuf,
    pub metadata: fs::Metadata,
    /// The object that its name stands for, if any.
    pub digest: Option<Digest>,
}

impl ListedFile {
    fn from_entry(entry: fs::DirEntry) -> Option<Self> {
        let metadata = entry.metadata().ok()?;
        if !metadata.is_file() {
            return None;
        }
        let path = entry.path();
        let digest = digest_named_by(&path);
        Some(Self {
            path,
            metadata,
            digest,
        })
    }
}

/// The files directly in `directory`, following no symlink, not even `directory` itself. Whatever
/// cannot be read is left out.
pub(crate) fn regular_files(directory: &Path) -> impl Iterator<Item = ListedFile> + use<> {
    let entries = list_real_directory(directory).into_iter().flatten();
    entries.filter_map(|entry| ListedFile::from_entry(entry.ok()?))
}

/// Lists `directory`, unless it is a symlink or cannot be read.
fn list_real_directory(directory: &Path) -> Option<fs::ReadDir> {
    if !directory.symlink_metadata().ok()?.is_dir() {
        return None;
    }
    fs::read_dir(directory).ok()
}

fn digest_named_by(path: &Path) -> Option<Digest> {
    path.file_stem()?.to_str()?.parse().ok()
}
