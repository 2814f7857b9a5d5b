//! What every command shares: its options and variables, and the service that they set up.

use std::io;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use bytesize::ByteSize;
use exhibit_capture::Echo;
use exhibit_cas::{ErrorCode, Id, Options, Remote, Store};
use exhibit_service::{Caller, Failure, Operation, Result, Role, Service};
use signal_hook::consts::{SIGINT, SIGTERM};
use tracing::level_filters::LevelFilter;

use crate::credentials;
use crate::progress::Progress;

#[cfg(unix)]
const STOP_SIGNALS: &[i32] = &[SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
#[cfg(not(unix))]
const STOP_SIGNALS: &[i32] = &[SIGINT, SIGTERM];

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Context {
    /// Print one JSON value on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// The store's directory [default: $EXHIBIT_STORE, or `exhibit` in your data directory]
    #[arg(long, global = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// `s3://bucket/prefix`, a team server or a directory, to share evidence through [default: $EXHIBIT_REMOTE]
    #[arg(long, global = true, value_name = "URL")]
    remote: Option<String>,
    /// The project to record into and to list. `.` is the checkout's own [default: $EXHIBIT_COLLECTION]
    #[arg(long, global = true, value_name = "NAME")]
    collection: Option<String>,
    /// Write timed diagnostics to stderr: off, error, warn, info, debug or trace [default: $EXHIBIT_LOG, or error]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub log_level: Option<LevelFilter>,
    #[arg(skip)]
    pub progress: Arc<Progress>,
}

impl Context {
    /// Performs `request` in the working directory, as the person at the shell.
    pub(crate) fn call<O: Operation>(&self, request: O) -> Result<O::Reply> {
        self.service(Path::new(".")).call(&person(), request)
    }

    /// As [`call`](Self::call), for a request that runs commands. Their output goes to `echo`, and
    /// Ctrl-C stops them and keeps what they wrote.
    pub(crate) fn call_with_output<O: Operation>(
        &self,
        request: O,
        echo: Echo,
    ) -> Result<O::Reply> {
        let mut caller = person();
        caller.echo = Some(echo);
        for signal in STOP_SIGNALS {
            signal_hook::flag::register_usize(*signal, caller.cancel.clone(), *signal as usize)
                .map_err(|error| {
                    Failure::new(
                        ErrorCode::IoError,
                        format!("cannot handle signals: {error}"),
                    )
                })?;
        }
        self.progress.silence();
        self.service(Path::new(".")).call(&caller, request)
    }

    pub(crate) fn service(&self, directory: &Path) -> Service {
        let context = self.clone();
        let mut service = Service::new(directory, move || context.open_store());
        let (context, directory) = (self.clone(), directory.to_owned());
        service.worker = Some(Arc::new(move |job| context.worker_command(&directory, job)));
        service.team = variable("EXHIBIT_TEAM");
        service.collection = self
            .collection
            .clone()
            .or_else(|| variable("EXHIBIT_COLLECTION"));
        service
    }

    /// The command that performs `job` in `directory`, with these options.
    fn worker_command(&self, directory: &Path, job: Id) -> io::Result<Command> {
        let store = self.store_path().map_err(io::Error::other)?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .current_dir(directory)
            .arg("job")
            .arg(job.to_string());
        command.arg("--store").arg(path::absolute(store)?);
        if let Some(remote) = self.remote_name() {
            let is_directory = !remote.is_empty() && !remote.contains("://");
            command.arg("--remote").arg(if is_directory {
                path::absolute(remote)?
            } else {
                remote.into()
            });
        }
        if let Some(collection) = &self.collection {
            command.arg("--collection").arg(collection);
        }
        Ok(command)
    }

    fn open_store(&self) -> Result<(Store, Option<Remote>)> {
        let mut options = Options::default();
        options.store_bytes = budget("EXHIBIT_STORE_BYTES", options.store_bytes)?;
        options.cache_bytes = budget("EXHIBIT_CACHE_BYTES", options.cache_bytes)?;
        options.cache_files = budget("EXHIBIT_CACHE_FILES", options.cache_files)?;
        options.prepared_bytes = budget("EXHIBIT_PREPARED_BYTES", options.prepared_bytes)?;
        let progress = self.progress.clone();
        options.observer = Arc::new(move |event| progress.observe(event));

        let path = self.store_path()?;
        let name = self.remote_name();
        options.tokens = credentials::tokens(name.as_deref());
        let remote = match name {
            Some(url) if !url.is_empty() => Some(Remote::open_with(&url, options.tokens.clone())?),
            _ => None,
        };
        Ok((Store::open_with(&path, options)?, remote))
    }

    /// An empty one is none, even if the variable names one.
    pub(crate) fn remote_name(&self) -> Option<String> {
        self.remote.clone().or_else(|| variable("EXHIBIT_REMOTE"))
    }

    pub(crate) fn with_remote(&self, remote: String) -> Self {
        Self {
            remote: Some(remote),
            ..self.clone()
        }
    }

    pub(crate) fn store_path(&self) -> Result<PathBuf> {
        if let Some(path) = &self.store {
            return Ok(path.clone());
        }
        if let Some(path) = std::env::var_os("EXHIBIT_STORE")
            && !path.is_empty()
        {
            return Ok(path.into());
        }
        match directories::BaseDirs::new() {
            Some(home) => Ok(home.data_local_dir().join("exhibit")),
            None => Err(Failure::invalid(
                "there is no home directory, so `--store` or `EXHIBIT_STORE` must name the store",
            )),
        }
    }
}

pub(crate) fn person() -> Caller {
    let mut caller = Caller::new(Role::Person);
    caller.signing_key = variable("EXHIBIT_SIGNING_KEY");
    caller.name = variable("USER").or_else(|| variable("USERNAME"));
    caller
}

/// A variable that is set to nothing, as CI sets an absent secret, is not set.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

fn budget(name: &str, default: u64) -> Result<u64> {
    let Some(text) = variable(name) else {
        return Ok(default);
    };
    match text.trim().parse::<ByteSize>() {
        Ok(size) => Ok(size.as_u64()),
        Err(_) => Err(Failure::invalid(format!(
            "`{name}` is `{text}`, which is not an amount such as `512`, `500MB` or `2 GiB`"
        ))),
    }
}
