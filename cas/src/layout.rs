//! The store's directory, and how it comes to exist.
//!
//! The file `format` is written last and read first. With it, a missing database is damage; without
//! it, nothing was ever acknowledged and setting up can start again.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::lock::{self, Mode};
use crate::{Digest, Error, Event, NewFile, Result, db, durable};

pub(crate) const FORMAT_VERSION: u64 = 1;
const FORMAT_PREFIX: &str = "exhibit store ";
const PRIVATE: u32 = 0o700;
const SETUP_LOCK: &str = "setup.lock";

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub root: PathBuf,
}

impl Layout {
    /// Opens the store at `root`, setting it up if there is none.
    pub(crate) fn open(root: &Path, notify: &dyn Fn(Event)) -> Result<Self> {
        let layout = Self {
            root: std::path::absolute(root).map_err(Error::io("open", root))?,
        };
        if !layout.is_set_up()? {
            layout.set_up(notify)?;
        }
        // Archives and Git drop empty directories. A store that cannot be written does not need them.
        for directory in layout.directories() {
            let _ = durable::create_directories(&directory, PRIVATE);
        }
        Ok(layout)
    }

    fn is_set_up(&self) -> Result<bool> {
        let path = self.root.join("format");
        let text = match fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(Error::io("read", &path)(error)),
        };
        match text
            .trim_end()
            .strip_prefix(FORMAT_PREFIX)
            .and_then(|version| version.parse().ok())
        {
            Some(FORMAT_VERSION) => Ok(true),
            Some(version) if version > FORMAT_VERSION => Err(Error::NewerFormat {
                what: format!("the store `{}`", self.root.display()),
                version,
            }),
            _ => Err(Error::NotAStore(self.root.clone())),
        }
    }

    fn set_up(&self, notify: &dyn Fn(Event)) -> Result<()> {
        durable::create_directories(&self.root, PRIVATE)?;
        let setup_lock = self.root.join(SETUP_LOCK);
        let in_use = fs::read_dir(&self.root)
            .map_err(Error::io("list", &self.root))?
            .flatten()
            .any(|entry| {
                let name = entry.file_name();
                !name.to_string_lossy().starts_with('.') && name != "lost+found"
            });
        // The lock is the first file that setting up makes, so files without it are somebody else's.
        if in_use && !setup_lock.exists() {
            return Err(Error::NotAStore(self.root.clone()));
        }
        let _lock = lock::acquire(
            &setup_lock,
            Mode::Exclusive,
            "the store to be set up",
            lock::PATIENCE,
            notify,
        )?;
        if self.is_set_up()? {
            return Ok(());
        }
        #[cfg(unix)]
        match fs::set_permissions(
            &self.root,
            std::os::unix::fs::PermissionsExt::from_mode(PRIVATE),
        ) {
            // Somebody else's directory, such as a mounted volume, keeps the access that they chose.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            result => result.map_err(Error::io("protect", &self.root))?,
        }
        db::create(&self.database())?;
        durable::sync_directory(&self.root)?;
        let path = self.root.join("format");
        let mut format = NewFile::create(&path, 0o600)?;
        writeln!(format, "{FORMAT_PREFIX}{FORMAT_VERSION}").map_err(Error::io("write", &path))?;
        format.finish()
    }

    fn directories(&self) -> [PathBuf; 5] {
        [
            self.objects(),
            self.staging(),
            self.leases(),
            self.copies(),
            self.fetched(),
        ]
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
        self.objects().join(format!("{}.zst", digest.hex()))
    }

    pub(crate) fn staging(&self) -> PathBuf {
        self.root.join("tmp")
    }

    pub(crate) fn leases(&self) -> PathBuf {
        self.root.join("leases")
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
}
