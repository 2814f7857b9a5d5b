//! Blocking calls to object storage, with bounded waits and errors that tell absence from failure.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::TryStreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, ClientConfigKey, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    WriteMultipart,
};

use crate::{Error, Result, durable};

/// S3 allows 10,000 parts, which makes 156 GiB a record. Two parts are in memory at a time.
const PART_BYTES: usize = 16 << 20;

pub(super) struct Bucket {
    pub name: String,
    backend: Arc<dyn ObjectStore>,
    root: Key,
    directory: Option<PathBuf>,
}

/// Runs one request. The runtime is never dropped, which tokio forbids inside another runtime.
fn wait<T>(request: impl Future<Output = T>) -> T {
    static RUNTIME: OnceLock<tokio::runtime::Runtime> = OnceLock::new();
    let start = || {
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
    };
    RUNTIME
        .get_or_init(|| start().expect("the system can start a thread"))
        .block_on(request)
}

impl Bucket {
    pub(super) fn open(location: &str) -> Result<Self> {
        let refuse = |reason: &dyn std::fmt::Display| Error::RemoteConfig {
            remote: location.into(),
            reason: reason.to_string(),
        };
        if let Some(rest) = location.strip_prefix("s3://") {
            let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
            if bucket.is_empty()
                || !bucket
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
            {
                // The text may hold a password, so it is not repeated.
                return Err(Error::RemoteConfig {
                    remote: "s3://…".into(),
                    reason: "it does not start with a bucket's name".into(),
                });
            }
            let backend = s3(bucket, location)?
                .build()
                .map_err(|error| refuse(&error))?;
            let root = Key::parse(prefix).map_err(|error| refuse(&error))?;
            return Ok(Self {
                name: location.trim_end_matches('/').into(),
                backend: Arc::new(backend),
                root,
                directory: None,
            });
        }
        let path = location.strip_prefix("file://").unwrap_or(location);
        if let Some((scheme, _)) = path.split_once("://") {
            return Err(Error::RemoteConfig {
                remote: format!("{scheme}://…"),
                reason: "only `s3://` and directories are supported".into(),
            });
        }
        let mut directory = PathBuf::new();
        for component in std::path::absolute(path)
            .map_err(|error| refuse(&error))?
            .components()
        {
            directory.push(component);
            directory = directory.canonicalize().unwrap_or(directory);
        }
        let root = Key::from_absolute_path(&directory).map_err(|error| refuse(&error))?;
        let backend = Arc::new(LocalFileSystem::new().with_fsync(true));
        Ok(Self {
            name: directory.to_string_lossy().into(),
            backend,
            root,
            directory: Some(directory),
        })
    }

    pub(super) fn key<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> Key {
        parts
            .into_iter()
            .fold(self.root.clone().join("v1"), Key::join)
    }

    /// Makes the remote's directory, if it is one.
    pub(super) fn prepare(&self) -> Result<()> {
        self.directory
            .iter()
            .try_for_each(|directory| durable::create_directories(directory, 0o777))
    }

    pub(super) fn size(&self, key: &Key) -> Result<Option<u64>> {
        self.unless_absent(wait(self.backend.head(key)).map(|meta| meta.size))
    }

    /// Reads a whole file of at most `max_bytes`. A longer one reads as empty, which is never valid.
    pub(super) fn get(&self, key: &Key, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        self.unless_absent(wait(async {
            let reply = self.backend.get(key).await?;
            Ok(if reply.meta.size > max_bytes {
                Vec::new()
            } else {
                reply.bytes().await?.into()
            })
        }))
    }

    /// Reads as much of `range` as the file has.
    pub(super) fn get_range(&self, key: &Key, range: Range<u64>) -> Result<Option<Vec<u8>>> {
        let start = range.start;
        self.unless_absent(wait(self.backend.get_range(key, range)).map(Vec::from))
            .or_else(|error| {
                let unsatisfiable = self.directory.is_some() || error.to_string().contains("416 ");
                if unsatisfiable && self.size(key)?.is_some_and(|size| size <= start) {
                    Ok(Some(Vec::new()))
                } else {
                    Err(error)
                }
            })
    }

    pub(super) fn put(&self, key: &Key, bytes: Vec<u8>) -> Result<()> {
        wait(self.backend.put(key, bytes.into()))
            .map(drop)
            .map_err(|error| self.explain(&error))
    }

    /// Writes `key` only if it is free, and says whether it was.
    pub(super) fn put_new(&self, key: &Key, bytes: Vec<u8>) -> Result<bool> {
        match wait(
            self.backend
                .put_opts(key, bytes.into(), PutMode::Create.into()),
        ) {
            Ok(_) => Ok(true),
            Err(
                object_store::Error::AlreadyExists { .. }
                | object_store::Error::Precondition { .. },
            ) => Ok(false),
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// The parts of each key under `prefix`, without the prefix, from all pages of the listing.
    pub(super) fn list(&self, prefix: &Key) -> Result<Vec<Vec<String>>> {
        self.require_directory()?;
        let files: Vec<_> = wait(self.backend.list(Some(prefix)).try_collect())
            .map_err(|error| self.explain(&error))?;
        let rest = |file: &object_store::ObjectMeta| {
            Some(
                file.location
                    .prefix_match(prefix)?
                    .map(|part| part.as_ref().to_owned())
                    .collect(),
            )
        };
        let mut keys: Vec<Vec<String>> = files.iter().filter_map(rest).collect();
        keys.sort();
        Ok(keys)
    }

    /// Uploads what `write` writes. The file appears whole or not at all.
    pub(super) fn upload(
        &self,
        key: &Key,
        write: impl FnOnce(&mut dyn io::Write) -> Result<()>,
    ) -> Result<()> {
        let mut upload = Upload {
            bucket: self,
            key,
            small: Vec::new(),
            parts: None,
        };
        match (write(&mut upload), upload.parts) {
            (Ok(()), None) => self.put(key, upload.small),
            (Ok(()), Some(parts)) => wait(parts.finish())
                .map(drop)
                .map_err(|error| self.explain(&error)),
            (Err(error), parts) => {
                // What cannot be aborted is left to the bucket's rule for incomplete uploads.
                if let (Some(parts), false) =
                    (parts, matches!(error, Error::RemoteUnreachable { .. }))
                {
                    let _ = wait(parts.abort());
                }
                Err(error)
            }
        }
    }

    fn unless_absent<T>(&self, result: object_store::Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error @ object_store::Error::NotFound { .. })
                if !error.to_string().contains("NoSuchBucket") =>
            {
                self.require_directory().map(|()| None)
            }
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// A share that is not mounted must not read as a remote with nothing in it.
    fn require_directory(&self) -> Result<()> {
        match &self.directory {
            Some(directory) if !directory.is_dir() => Err(Error::RemoteUnreachable {
                remote: self.name.clone(),
                reason: "there is no such directory".into(),
            }),
            _ => Ok(()),
        }
    }

    fn explain(&self, error: &object_store::Error) -> Error {
        let (remote, mut reason) = (self.name.clone(), error.to_string());
        let innermost = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
            error.source()
        })
        .last();
        if let Some(cause) = innermost
            .map(ToString::to_string)
            .filter(|cause| !reason.contains(cause))
        {
            reason = format!("{reason}: {cause}");
        }
        // Listings report a refusal as a generic error, so the status has to be read from the text.
        let denied = matches!(
            error,
            object_store::Error::PermissionDenied { .. }
                | object_store::Error::Unauthenticated { .. }
        ) || ["403 Forbidden", "401 Unauthorized", "Permission denied"]
            .iter()
            .any(|status| reason.contains(status));
        let reason = reason
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(600)
            .collect();
        if denied {
            Error::RemoteDenied { remote, reason }
        } else {
            Error::RemoteUnreachable { remote, reason }
        }
    }
}

fn s3(bucket: &str, location: &str) -> Result<AmazonS3Builder> {
    use AmazonS3ConfigKey as Setting;
    // CI gives a fork's secrets as empty variables, which must count as unset.
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let settings = variables.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty());
    let defaults = AmazonS3Builder::new()
        .with_config(Setting::Client(ClientConfigKey::ConnectTimeout), "5s")
        .with_config(Setting::Client(ClientConfigKey::Timeout), "5m")
        .with_config(Setting::Client(ClientConfigKey::ReadTimeout), "30s");
    let builder = settings.fold(defaults, |builder, (name, value)| {
        match name.to_ascii_lowercase().parse() {
            Ok(setting) => builder.with_config(setting, value),
            Err(_) => builder,
        }
    });

    // These are the cases in which `object_store` stops short of the instance metadata address.
    let has = |setting| builder.get_config_value(&setting).is_some();
    let has_credentials = has(Setting::AccessKeyId)
        || has(Setting::SecretAccessKey)
        || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn))
        || has(Setting::ContainerCredentialsRelativeUri)
        || (has(Setting::ContainerCredentialsFullUri)
            && has(Setting::ContainerAuthorizationTokenFile))
        || builder
            .get_config_value(&Setting::SkipSignature)
            .is_some_and(|value| value == "true");
    if !has_credentials
        && std::env::var_os("EXHIBIT_INSTANCE_CREDENTIALS").is_none_or(|value| value != "1")
    {
        return Err(Error::RemoteCredentials(location.into()));
    }
    let plain_http = [Setting::Endpoint, Setting::S3Endpoint]
        .iter()
        .any(|setting| {
            builder
                .get_config_value(setting)
                .is_some_and(|endpoint| endpoint.starts_with("http://"))
        });
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(200),
        max_backoff: Duration::from_secs(2),
        base: 2.0,
    };
    let retry = RetryConfig {
        backoff,
        max_retries: 4,
        retry_timeout: Duration::from_secs(20),
    };
    Ok(builder
        .with_bucket_name(bucket)
        .with_allow_http(plain_http)
        .with_retry(retry))
}

/// Gathers a small file for one request, and sends a larger one in parts.
struct Upload<'a> {
    bucket: &'a Bucket,
    key: &'a Key,
    small: Vec<u8>,
    parts: Option<WriteMultipart>,
}

impl io::Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.parts.is_none() && self.small.len() + bytes.len() <= PART_BYTES {
            self.small.extend(bytes);
            return Ok(bytes.len());
        }
        let sent = wait(async {
            let parts = match &mut self.parts {
                Some(parts) => parts,
                none => none.insert(WriteMultipart::new_with_chunk_size(
                    self.bucket.backend.put_multipart(self.key).await?,
                    PART_BYTES,
                )),
            };
            parts.write(&std::mem::take(&mut self.small));
            parts.write(bytes);
            parts.wait_for_capacity(2).await
        });
        sent.map(|()| bytes.len())
            .map_err(|error| io::Error::other(self.bucket.explain(&error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
