//! Opening a store, and reading from it.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use crate::db::{Database, Stored};
use crate::layout::Layout;
use crate::object::Proof;
use crate::source::{FileSource, Identity, Source};
use crate::{
    CacheUsage, Digest, Error, IdPrefix, Object, Objects, Query, Record, RecordKey, Remote, Result,
};

/// Proofs remembered at once. One is 40 bytes for each 256 KiB of its object.
const REMEMBERED_PROOFS: usize = 256;

/// Something that a person may like to hear of while they wait.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A lock is taken, and this is what the wait is for.
    Waiting(&'a str),
    /// This many more bytes were stored or read.
    Progress(u64),
}

type Observer = Arc<dyn Fn(Event) + Send + Sync>;

/// The budgets of a store, and who hears of its progress.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// New runs are refused once local objects take this much, as stored. 10 GiB by default.
    pub store_bytes: u64,
    /// The most that copies and fetched objects take together. 1 GiB by default.
    pub cache_bytes: u64,
    /// The most copies that are kept. 512 by default.
    pub cache_files: u64,
    /// Called from any thread.
    pub observer: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store_bytes: 10 << 30,
            cache_bytes: 1 << 30,
            cache_files: 512,
            observer: Arc::new(|_| {}),
        }
    }
}

/// How much of its budgets a store has used.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Usage {
    /// Local objects, compressed and counted once.
    pub bytes: u64,
    /// The budget for them.
    pub limit_bytes: u64,
    /// The cache.
    pub cache: CacheUsage,
}

/// A store on this machine. Any number of threads and processes may use one at once.
pub struct Store {
    pub(crate) layout: Layout,
    pub(crate) database: Database,
    pub(crate) options: Options,
    pub(crate) observer: Observer,
    pub(crate) remotes: Mutex<HashMap<String, Remote>>,
    proofs: Mutex<HashMap<Digest, (Identity, Arc<Proof>)>>,
}

impl Store {
    /// Opens the store in the directory `root` with the default budgets, setting it up if need be.
    pub fn open(root: &Path) -> Result<Self> {
        Self::open_with(root, Options::default())
    }

    /// Opens the store in the directory `root`, setting it up if need be.
    pub fn open_with(root: &Path, options: Options) -> Result<Self> {
        let observer = options.observer.clone();
        let layout = Layout::open(root, &*observer)?;
        let database = Database::open(layout.database())?;
        Ok(Self {
            layout,
            database,
            options,
            observer,
            remotes: Mutex::default(),
            proofs: Mutex::default(),
        })
    }

    /// Its directory, as an absolute path.
    pub fn path(&self) -> &Path {
        &self.layout.root
    }

    /// The record `key`, if there is one.
    pub fn find(&self, key: &RecordKey) -> Result<Option<Record>> {
        self.database.read(|sql| sql.record(key))
    }

    /// The record `key`, which must be there.
    pub fn record(&self, key: &RecordKey) -> Result<Record> {
        self.find(key)?.ok_or_else(|| Error::NoRecord(key.clone()))
    }

    /// Whether the objects of the record `key` are fetched from a remote when they are needed.
    pub fn is_remote(&self, key: &RecordKey) -> Result<bool> {
        self.database.read(|sql| sql.is_remote(key))
    }

    /// The records that `query` selects, newest first.
    pub fn list(&self, query: &Query) -> Result<Vec<Record>> {
        self.database.read(|sql| sql.list(query))
    }

    /// How many records `query` selects, on all its pages.
    pub fn count(&self, query: &Query) -> Result<u64> {
        self.database.read(|sql| sql.count(query))
    }

    /// The keys of up to 10 records of `kind` whose ids start with `prefix`.
    pub fn matching(&self, kind: &str, prefix: &IdPrefix) -> Result<Vec<RecordKey>> {
        let ids = self
            .database
            .read(|sql| sql.ids_starting_with(kind, prefix.as_str(), 10))?;
        Ok(ids.iter().map(|id| RecordKey::new(kind, id)).collect())
    }

    /// Refuses with [`Error::Full`] once the budget is used up. Ask before new work starts: what was
    /// admitted is then kept whole, whatever its size.
    pub fn admit(&self) -> Result<()> {
        let (used_bytes, limit_bytes) = (
            self.database.read(|sql| sql.stored_bytes())?,
            self.options.store_bytes,
        );
        if used_bytes >= limit_bytes {
            Err(Error::Full {
                used_bytes,
                limit_bytes,
            })
        } else {
            Ok(())
        }
    }

    /// How much of its budgets it has used.
    pub fn usage(&self) -> Result<Usage> {
        let bytes = self.database.read(|sql| sql.stored_bytes())?;
        Ok(Usage {
            bytes,
            limit_bytes: self.options.store_bytes,
            cache: self.cache_usage(),
        })
    }

    /// A nameless file on the store's disk, which is gone once it is closed.
    pub fn scratch_file(&self) -> Result<File> {
        let staging = self.layout.staging();
        tempfile::tempfile_in(&staging).map_err(Error::io("write in", &staging))
    }

    /// The records `roots` and all that they hold, each after those that it holds.
    pub(crate) fn closure(&self, roots: &[RecordKey]) -> Result<Vec<Record>> {
        fn visit(
            store: &Store,
            key: &RecordKey,
            seen: &mut BTreeSet<RecordKey>,
            order: &mut Vec<Record>,
        ) -> Result<()> {
            if seen.insert(key.clone()) {
                let record = store.record(key)?;
                record
                    .records
                    .iter()
                    .try_for_each(|held| visit(store, held, seen, order))?;
                order.push(record);
            }
            Ok(())
        }
        let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
        roots
            .iter()
            .try_for_each(|key| visit(self, key, &mut seen, &mut order))?;
        Ok(order)
    }

    pub(crate) fn open_local(&self, digest: &Digest) -> Result<Option<Object>> {
        match self.database.read(|sql| sql.object(digest))? {
            None => Ok(None),
            Some(Stored::Inline(stored)) => Object::open(*digest, Arc::new(stored), None).map(Some),
            Some(Stored::File { .. }) => {
                let path = self.layout.object(digest);
                match File::open(&path) {
                    Ok(file) => self
                        .open_file(digest, file, path, |identity| identity)
                        .map(Some),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {
                        Err(Error::Missing(*digest))
                    }
                    Err(error) => Err(Error::io("open", &path)(error)),
                }
            }
        }
    }

    pub(crate) fn open_file(
        &self,
        digest: &Digest,
        file: File,
        path: PathBuf,
        narrow: fn(Identity) -> Identity,
    ) -> Result<Object> {
        let identity = narrow(Identity::of(
            &file.metadata().map_err(Error::io("open", &path))?,
        ));
        self.open_source(
            digest,
            Arc::new(FileSource {
                file: Arc::new(file),
                path,
                span: 0..identity.len,
            }),
            identity,
        )
    }

    /// Opens `source`, building on what this process proved of it for as long as its identity holds.
    pub(crate) fn open_source(
        &self,
        digest: &Digest,
        source: Arc<dyn Source>,
        identity: Identity,
    ) -> Result<Object> {
        let proofs = || self.proofs.lock().unwrap_or_else(PoisonError::into_inner);
        let known = proofs()
            .get(digest)
            .filter(|(seen, _)| *seen == identity)
            .map(|(_, proof)| proof.clone());
        let object = Object::open(*digest, source, known)?;
        if let Some(proof) = object.proof() {
            let mut proofs = proofs();
            if proofs.len() >= REMEMBERED_PROOFS {
                proofs.clear();
            }
            proofs.insert(*digest, (identity, proof));
        }
        let observer = self.observer.clone();
        Ok(object.reporting(Arc::new(move |bytes| observer(Event::Progress(bytes)))))
    }

    /// Whether a sound copy of the object is here, going by its bytes now and by nothing remembered.
    pub(crate) fn prove_local(&self, digest: &Digest) -> Result<bool> {
        self.proofs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(digest);
        self.open_local(digest)?
            .map_or(Ok(false), |object| object.verify().map(|()| true))
    }
}

impl Objects for Store {
    fn open(&self, digest: &Digest) -> Result<Object> {
        self.open_local(digest)?
            .map_or_else(|| self.open_remote(digest, true), Ok)
    }

    fn open_for_ranges(&self, digest: &Digest) -> Result<Object> {
        self.open_local(digest)?
            .map_or_else(|| self.open_remote(digest, false), Ok)
    }

    fn prefetch(&self, digests: &[Digest]) -> Result<()> {
        self.fetch_together(digests)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.layout.root).finish()
    }
}
