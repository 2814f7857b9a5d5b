//! Blocking calls to object storage, with bounded waits and errors that tell absence from failure.

use std::fs::File;
use std::ops::Range;
use std::path::{self, PathBuf};
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

use futures::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{
    Error as RequestError, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion,
    WriteMultipart,
};
use tokio::runtime::{self, Runtime};

use super::directory::{Directory, IfExists};
use super::failure;
#[cfg(feature = "s3")]
use super::s3;
use crate::{Cancellation, Error, Result, Timestamp};

/// S3 allows 10,000 parts, which makes 156 GiB a record.
const PART_BYTES: usize = 16 << 20;
const PARTS_IN_MEMORY: usize = 2;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// How often a request in flight looks whether it was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(50);

/// Runs every request. It is never dropped, which tokio forbids inside another runtime.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("the system can start a thread")
});

pub(super) struct Bucket {
    pub name: String,
    backend: Arc<dyn ObjectStore>,
    root: Key,
    /// Set if the remote is a directory, and not on S3.
    directory: Option<Directory>,
}

pub(super) struct FileFacts {
    pub size_bytes: u64,
    pub written_ms: i64,
    e_tag: Option<String>,
}

impl From<ObjectMeta> for FileFacts {
    fn from(meta: ObjectMeta) -> Self {
        Self {
            size_bytes: meta.size,
            written_ms: meta.last_modified.timestamp_millis(),
            e_tag: meta.e_tag,
        }
    }
}

impl Bucket {
    pub(super) fn open(location: &str) -> Result<Self> {
        match location.strip_prefix("s3://") {
            Some(address) => Self::open_s3(location, address),
            None => Self::open_directory(location),
        }
    }

    /// Opens `location`, of which `address` is the bucket and the prefix.
    #[cfg(feature = "s3")]
    fn open_s3(location: &str, address: &str) -> Result<Self> {
        let (bucket, prefix) = address.split_once('/').unwrap_or((address, ""));
        if !s3::is_bucket_name(bucket) {
            // The text may hold a password, so it is not repeated.
            return Err(unusable("s3://…", "it does not start with a bucket's name"));
        }
        let backend = s3::configure(bucket, location)?
            .build()
            .map_err(|error| unusable(location, error))?;
        let root = Key::parse(prefix).map_err(|error| unusable(location, error))?;
        Ok(Self {
            name: location.trim_end_matches('/').into(),
            backend: Arc::new(backend),
            root,
            directory: None,
        })
    }

    #[cfg(not(feature = "s3"))]
    fn open_s3(_: &str, _: &str) -> Result<Self> {
        Err(built_without_network("s3://…"))
    }

    fn open_directory(location: &str) -> Result<Self> {
        let path = location.strip_prefix("file://").unwrap_or(location);
        if let Some((scheme, _)) = path.split_once("://") {
            return Err(unusable(
                &format!("{scheme}://…"),
                "only `s3://`, `https://` and directories are supported",
            ));
        }
        let directory = resolve(path).map_err(|error| unusable(location, error))?;
        let root =
            Key::from_absolute_path(&directory).map_err(|error| unusable(location, error))?;
        Ok(Self {
            name: directory.to_string_lossy().into(),
            backend: Arc::new(LocalFileSystem::new()),
            root,
            directory: Some(Directory { root: directory }),
        })
    }

    pub(super) fn within(&self, folder: &str) -> Self {
        Self {
            name: format!("{}/{folder}", self.name),
            backend: self.backend.clone(),
            root: self.root.clone().join(folder),
            directory: self.directory.clone(),
        }
    }
    /// The key of `parts`, under the remote's root and the version of its format.
    pub(super) fn key(&self, parts: &[&str]) -> Key {
        let mut key = self.root.clone().join("v1");
        for part in parts {
            key = key.join(*part);
        }
        key
    }

    /// Makes the remote's directory, if it is one.
    pub(super) fn prepare(&self) -> Result<()> {
        if let Some(directory) = &self.directory {
            directory.prepare()?;
        }
        Ok(())
    }

    pub(super) fn facts(&self, key: &Key) -> Result<Option<FileFacts>> {
        let reply = request("head", key, self.backend.head(key));
        self.unless_absent(reply.map(FileFacts::from))
    }

    /// Makes a file last as long under an age rule as one written now, and says whether it could.
    pub(super) fn renew(&self, key: &Key, facts: &FileFacts) -> bool {
        match &self.directory {
            Some(directory) => directory.touch(key),
            // S3 rounds each expiry up to midnight UTC, so the files of one day go together.
            None => facts.written_ms / DAY_MS >= Timestamp::now().unix_ms() / DAY_MS,
        }
    }

    /// Reads a whole file of at most `max_bytes`. A longer one reads as empty, which is never valid.
    pub(super) fn get(&self, key: &Key, max_bytes: u64) -> Result<Option<(Vec<u8>, FileFacts)>> {
        let reply = request("get", key, async {
            let file = self.backend.get(key).await?;
            let facts = FileFacts::from(file.meta.clone());
            if facts.size_bytes > max_bytes {
                return Ok((Vec::new(), facts));
            }
            Ok((file.bytes().await?.into(), facts))
        });
        self.unless_absent(reply)
    }

    /// Reads as much of `range` as the file has.
    pub(super) fn get_range(&self, key: &Key, range: Range<u64>) -> Result<Option<Vec<u8>>> {
        let start = range.start;
        let reply = request("get range", key, self.backend.get_range(key, range));
        // A range that starts past the end is refused. S3 says so, and a directory only fails.
        if let Err(error) = &reply
            && (self.directory.is_some() || failure::is_unsatisfiable_range(error))
            && self
                .facts(key)?
                .is_some_and(|facts| facts.size_bytes <= start)
        {
            return Ok(Some(Vec::new()));
        }
        self.unless_absent(reply.map(Vec::from))
    }

    pub(super) fn put(&self, key: &Key, bytes: Vec<u8>) -> Result<()> {
        if self.directory.is_some() {
            return self.upload(key, |output| Ok(output.write_all(&bytes)?));
        }
        let put = self.backend.put(key, bytes.into());
        request("put", key, put).map_err(|error| self.explain(&error))?;
        Ok(())
    }

    /// Writes `key` only if it is free, and says whether it was.
    pub(super) fn put_new(&self, key: &Key, bytes: Vec<u8>) -> Result<bool> {
        if let Some(directory) = &self.directory {
            return directory.put(key, IfExists::Keep, |output| Ok(output.write_all(&bytes)?));
        }
        self.put_on_condition(key, bytes, PutMode::Create)
    }

    /// Writes over the file that had these `facts`, unless another has, and says whether it did.
    /// A directory cannot tell, so its writers take [`lock_directory`](Self::lock_directory) first.
    pub(super) fn put_if_unchanged(
        &self,
        key: &Key,
        bytes: Vec<u8>,
        facts: &FileFacts,
    ) -> Result<bool> {
        if self.directory.is_some() {
            self.put(key, bytes)?;
            return Ok(true);
        }
        let version = UpdateVersion {
            e_tag: facts.e_tag.clone(),
            version: None,
        };
        self.put_on_condition(key, bytes, PutMode::Update(version))
    }

    /// Waits for its turn among those who change a file of a directory. S3 needs none.
    pub(super) fn lock_directory(&self) -> Result<Option<File>> {
        match &self.directory {
            Some(directory) => Ok(Some(directory.lock()?)),
            None => Ok(None),
        }
    }

    fn put_on_condition(&self, key: &Key, bytes: Vec<u8>, condition: PutMode) -> Result<bool> {
        let put = self.backend.put_opts(key, bytes.into(), condition.into());
        match request("conditional put", key, put) {
            Ok(_) => Ok(true),
            Err(RequestError::AlreadyExists { .. } | RequestError::Precondition { .. }) => {
                Ok(false)
            }
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// The parts of each key under `prefix`, without the prefix, from all pages of the listing.
    pub(super) fn list(&self, prefix: &Key) -> Result<Vec<Vec<String>>> {
        self.require_directory()?;
        let listing = self.backend.list(Some(prefix)).try_collect();
        let files: Vec<ObjectMeta> =
            request("list", prefix, listing).map_err(|error| self.explain(&error))?;
        let mut keys: Vec<Vec<String>> = Vec::new();
        for file in &files {
            if let Some(parts) = file.location.prefix_match(prefix) {
                keys.push(parts.map(|part| part.as_ref().to_owned()).collect());
            }
        }
        keys.sort();
        Ok(keys)
    }

    /// Uploads what `write` writes. The file appears whole or not at all.
    pub(super) fn upload(
        &self,
        key: &Key,
        write: impl FnOnce(&mut dyn io::Write) -> Result<()>,
    ) -> Result<()> {
        if let Some(directory) = &self.directory {
            directory.put(key, IfExists::Replace, write)?;
            return Ok(());
        }
        let mut upload = Upload {
            bucket: self,
            key,
            gathered: Vec::new(),
            parts: None,
        };
        match write(&mut upload) {
            Ok(()) => upload.finish(),
            // What cannot be aborted is left to the bucket's rule for incomplete uploads.
            Err(error @ Error::RemoteUnreachable { .. }) => Err(error),
            Err(error) => {
                upload.abort();
                Err(error)
            }
        }
    }

    /// Gives `None` for a file that is not there, in a remote that is.
    fn unless_absent<T>(&self, reply: object_store::Result<T>) -> Result<Option<T>> {
        match reply {
            Ok(value) => Ok(Some(value)),
            Err(RequestError::NotFound { .. }) => {
                self.require_directory()?;
                Ok(None)
            }
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// A share that is not mounted must not read as a remote with nothing in it.
    fn require_directory(&self) -> Result<()> {
        match &self.directory {
            Some(directory) if !directory.root.is_dir() => Err(Error::RemoteUnreachable {
                remote: self.name.clone(),
                reason: "there is no such directory".into(),
            }),
            _ => Ok(()),
        }
    }

    fn explain(&self, error: &RequestError) -> Error {
        failure::explain(&self.name, error)
    }
}

/// Waits for one request about `key`.
fn request<T>(
    operation: &'static str,
    key: &Key,
    future: impl Future<Output = object_store::Result<T>>,
) -> object_store::Result<T> {
    if rayon::current_thread_index().is_some() {
        tracing::warn!(operation, "a request holds up a thread of rayon's pool");
    }
    let start = Instant::now();
    let reply = wait_for(future).unwrap_or_else(|cancelled| {
        Err(RequestError::Generic {
            store: "remote",
            source: cancelled.into(),
        })
    });
    // An error's text can quote the endpoint or the server's reply, so only its kind is logged.
    let outcome = match &reply {
        Ok(_) => "ok",
        Err(RequestError::NotFound { .. }) => "not found",
        Err(_) => "failed",
    };
    tracing::debug!(operation, %key, outcome, elapsed = ?start.elapsed(), "remote request");
    reply
}

/// Runs `future` to its end, unless the present request is cancelled.
pub(super) fn wait_for<T>(future: impl Future<Output = T>) -> Result<T> {
    RUNTIME.block_on(async {
        let mut future = pin!(future);
        loop {
            if let Ok(reply) = tokio::time::timeout(CANCEL_POLL, &mut future).await {
                return Ok(reply);
            }
            Cancellation::current().check()?;
        }
    })
}

/// The absolute form of `path`, with symlinks resolved in as much of it as exists.
fn resolve(path: &str) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path::absolute(path)?.components() {
        resolved.push(component);
        if let Ok(canonical) = resolved.canonicalize() {
            resolved = canonical;
        }
    }
    Ok(resolved)
}

#[cfg(not(feature = "s3"))]
pub(super) fn built_without_network(remote: &str) -> Error {
    unusable(remote, "`exhibit-cas` was built without its feature `s3`")
}

fn unusable(remote: &str, reason: impl fmt::Display) -> Error {
    Error::RemoteConfig {
        remote: remote.into(),
        reason: reason.to_string(),
    }
}

/// Gathers a small file for one request, and sends a larger one in parts.
struct Upload<'a> {
    bucket: &'a Bucket,
    key: &'a Key,
    /// What was written while it all fitted in one part.
    gathered: Vec<u8>,
    /// Set once it no longer does.
    parts: Option<WriteMultipart>,
}

impl Upload<'_> {
    fn write_in_parts(&mut self, bytes: &[u8]) -> object_store::Result<()> {
        let parts = match &mut self.parts {
            Some(parts) => parts,
            None => {
                let start = self.bucket.backend.put_multipart(self.key);
                let upload = request("start upload", self.key, start)?;
                self.parts
                    .insert(WriteMultipart::new_with_chunk_size(upload, PART_BYTES))
            }
        };
        // Writing spawns a task for each full part, so it too must happen inside the runtime.
        RUNTIME.block_on(async {
            parts.write(&mem::take(&mut self.gathered));
            parts.write(bytes);
            parts.wait_for_capacity(PARTS_IN_MEMORY).await
        })
    }

    fn finish(self) -> Result<()> {
        let Some(parts) = self.parts else {
            return self.bucket.put(self.key, self.gathered);
        };
        request("finish upload", self.key, parts.finish())
            .map_err(|error| self.bucket.explain(&error))?;
        Ok(())
    }

    fn abort(self) {
        if let Some(parts) = self.parts {
            let _ = request("abort upload", self.key, parts.abort());
        }
    }
}

impl io::Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.parts.is_none() && self.gathered.len() + bytes.len() <= PART_BYTES {
            self.gathered.extend(bytes);
        } else {
            self.write_in_parts(bytes)
                .map_err(|error| io::Error::other(self.bucket.explain(&error)))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
