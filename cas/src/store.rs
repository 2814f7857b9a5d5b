//! Opening a store, and reading from it.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use crate::db::{Database, Stored};
use crate::layout::Layout;
use crate::lock::{self, Mode};
use crate::proof_cache::ProofCache;
use crate::source::{FileSource, Identity, Source};
use crate::{
    Digest, Error, Event, IdPrefix, Object, Query, Record, RecordKey, Remote, Result, Tokens,
    reserve,
};

/// The most keys that [`Store::matching`] returns.
const MAX_MATCHES: usize = 10;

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
    /// The most that installed dependencies take, which are kept for copies of a base. 4 GiB by default.
    pub prepared_bytes: u64,
    /// Called from any thread.
    pub observer: Arc<dyn Fn(Event) + Send + Sync>,
    /// For the team servers that records were taken from.
    #[doc(hidden)]
    pub tokens: Tokens,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store_bytes: 10 << 30,
            cache_bytes: 1 << 30,
            cache_files: 512,
            prepared_bytes: 4 << 30,
            observer: Arc::new(|_| {}),
            tokens: Arc::new(|_| Ok(None)),
        }
    }
}

/// A store on this machine. Any number of threads and processes may use one at once.
pub struct Store {
    pub(crate) layout: Layout,
    pub(crate) database: Database,
    pub(crate) options: Options,
    /// The remotes that have been opened, by name.
    remotes: Mutex<HashMap<String, Remote>>,
    proofs: ProofCache,
}

impl Store {
    /// Opens the store in the directory `root` with the default budgets, setting it up if need be.
    pub fn open(root: &Path) -> Result<Self> {
        Self::open_with(root, Options::default())
    }

    /// Opens the store in the directory `root`, setting it up if need be.
    pub fn open_with(root: &Path, options: Options) -> Result<Self> {
        let layout = Layout::open(root, &*options.observer)?;
        let database = match Database::open(layout.database()) {
            // Even reading needs some room, if a killed process left its log.
            Err(Error::DiskFull(_)) if reserve::release(&layout) => {
                Database::open(layout.database())?
            }
            result => result?,
        };
        Ok(Self {
            layout,
            database,
            options,
            remotes: Mutex::default(),
            proofs: ProofCache::new(),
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

    /// The ids of the records that `query` selects, on all its pages, oldest first. It reads no record.
    #[doc(hidden)]
    pub fn ids(&self, query: &Query) -> Result<Vec<String>> {
        self.database.read(|sql| sql.ids(query))
    }
    /// How many records `query` selects, on all its pages.
    pub fn count(&self, query: &Query) -> Result<u64> {
        self.database.read(|sql| sql.count(query))
    }

    /// The keys of up to 10 records of `kind` whose ids start with `prefix`.
    pub fn matching(&self, kind: &str, prefix: &IdPrefix) -> Result<Vec<RecordKey>> {
        let ids = self
            .database
            .read(|sql| sql.ids_starting_with(kind, prefix.as_str(), MAX_MATCHES))?;
        Ok(ids.iter().map(|id| RecordKey::new(kind, id)).collect())
    }

    /// A nameless file on the store's disk, which is gone once it is closed.
    pub fn scratch_file(&self) -> Result<File> {
        let staging = self.layout.staging();
        tempfile::tempfile_in(&staging).map_err(Error::io("write in", &staging))
    }

    #[doc(hidden)]
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether it has left its directory since it was opened. It then takes no more writes.
    #[doc(hidden)]
    pub fn has_moved(&self) -> bool {
        self.database.require_in_place().is_err()
    }

    /// Takes the lock at `path`, telling the observer if it has to wait for `holder`.
    pub(crate) fn lock(&self, path: &Path, mode: Mode, holder: &str) -> Result<File> {
        lock::acquire(path, mode, holder, lock::PATIENCE, &*self.options.observer)
    }

    pub(crate) fn report_progress(&self, bytes: u64) {
        (self.options.observer)(Event::Progress(bytes));
    }

    /// The records `roots` and all that they hold, each after those that it holds.
    pub(crate) fn closure(&self, roots: &[RecordKey]) -> Result<Vec<Record>> {
        let mut seen = BTreeSet::new();
        let mut closure = Vec::new();
        for key in roots {
            self.add_to_closure(key, &mut seen, &mut closure)?;
        }
        Ok(closure)
    }

    fn add_to_closure(
        &self,
        key: &RecordKey,
        seen: &mut BTreeSet<RecordKey>,
        closure: &mut Vec<Record>,
    ) -> Result<()> {
        if !seen.insert(key.clone()) {
            return Ok(());
        }
        let record = self.record(key)?;
        for held in &record.records {
            self.add_to_closure(held, seen, closure)?;
        }
        closure.push(record);
        Ok(())
    }

    /// Opens an object, if the database lists it as local.
    pub(crate) fn open_local(&self, digest: &Digest) -> Result<Option<Object>> {
        let object = match self.database.read(|sql| sql.object(digest))? {
            None => return Ok(None),
            Some(Stored::Inline(stored)) => Object::open(*digest, Arc::new(stored))?,
            Some(Stored::File { .. }) => self.open_local_file(digest)?,
        };
        Ok(Some(object))
    }

    fn open_local_file(&self, digest: &Digest) -> Result<Object> {
        let path = self.layout.object(digest);
        let file = File::open(&path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::Missing(*digest),
            _ => Error::io("open", &path)(error),
        })?;
        let identity = Identity::of_file(&file, &path)?;
        let source = FileSource::whole(file, path, identity.len);
        self.open_source(digest, Arc::new(source), identity)
    }

    /// Opens `source`, building on what this process proved of it for as long as its identity holds.
    pub(crate) fn open_source(
        &self,
        digest: &Digest,
        source: Arc<dyn Source>,
        identity: Identity,
    ) -> Result<Object> {
        let object = match self.proofs.get(digest, identity) {
            Some(proof) => Object::reopen(*digest, source, proof),
            None => Object::open(*digest, source)?,
        };
        if let Some(proof) = object.proof() {
            self.proofs.insert(*digest, identity, proof.clone());
        }
        let observer = self.options.observer.clone();
        Ok(object.with_progress(Arc::new(move |bytes| observer(Event::Progress(bytes)))))
    }

    /// Whether a sound copy of the object is here, going by its bytes now and by nothing remembered.
    pub(crate) fn prove_local(&self, digest: &Digest) -> Result<bool> {
        self.proofs.remove(digest);
        let Some(object) = self.open_local(digest)? else {
            return Ok(false);
        };
        object.verify()?;
        Ok(true)
    }

    /// The remote `name`, which is opened the first time that it is asked for.
    pub(crate) fn remote_named(&self, name: &str) -> Result<Remote> {
        if let Some(remote) = self.remotes().get(name) {
            return Ok(remote.clone());
        }
        let remote = Remote::open_with(name, self.options.tokens.clone())?;
        self.remember_remote(&remote);
        Ok(remote)
    }

    pub(crate) fn remember_remote(&self, remote: &Remote) {
        self.remotes().insert(remote.name().into(), remote.clone());
    }

    fn remotes(&self) -> MutexGuard<'_, HashMap<String, Remote>> {
        self.remotes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.layout.root).finish()
    }
}
