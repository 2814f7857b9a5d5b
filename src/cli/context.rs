//! What every command shares: the store, the remote, progress and signals.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use exhibit_cas::{Event, Options, Remote, Store};
use exhibit_review::Workspace;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(super) struct Context {
    /// Print one JSON value on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// The store's directory [default: $EXHIBIT_STORE, or `exhibit` in your data directory]
    #[arg(long, global = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// `s3://bucket/prefix` or a directory, to share evidence through [default: $EXHIBIT_REMOTE]
    #[arg(long, global = true, value_name = "URL")]
    remote: Option<String>,
    #[arg(skip)]
    pub progress: Arc<Progress>,
}

/// A variable that is set to nothing, as CI sets an absent secret, is not set.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

fn budget(name: &str, default: u64) -> Result<u64> {
    let parse = |text: String| {
        text.trim().parse::<bytesize::ByteSize>().map_err(|_| {
            Failure::invalid(format!(
                "`{name}` is `{text}`, which is not an amount such as `512`, `500MB` or `2 GiB`"
            ))
        })
    };
    Ok(variable(name)
        .map(parse)
        .transpose()?
        .map_or(default, |size| size.as_u64()))
}

impl Context {
    pub(super) fn workspace(&self) -> Result<Workspace> {
        self.workspace_in(Path::new("."))
    }

    pub(super) fn workspace_in(&self, directory: &Path) -> Result<Workspace> {
        let mut options = Options::default();
        options.store_bytes = budget("EXHIBIT_STORE_BYTES", options.store_bytes)?;
        options.cache_bytes = budget("EXHIBIT_CACHE_BYTES", options.cache_bytes)?;
        options.cache_files = budget("EXHIBIT_CACHE_FILES", options.cache_files)?;
        let progress = self.progress.clone();
        options.observer = Arc::new(move |event| progress.observe(event));
        let named = self.store.clone().or_else(|| {
            std::env::var_os("EXHIBIT_STORE")
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        });
        let path = named.or_else(|| {
            Some(
                directories::BaseDirs::new()?
                    .data_local_dir()
                    .join("exhibit"),
            )
        });
        let path = path.ok_or_else(|| {
            Failure::invalid(
                "there is no home directory, so `--store` or `EXHIBIT_STORE` must name the store",
            )
        })?;
        let remote = self
            .remote
            .clone()
            .or_else(|| variable("EXHIBIT_REMOTE"))
            .filter(|url| !url.is_empty())
            .map(|url| Remote::open(&url))
            .transpose()?;
        let workspace = remote.into_iter().fold(
            Workspace::new(Store::open_with(&path, options)?, directory),
            Workspace::with_remote,
        );
        Ok(variable("EXHIBIT_TEAM")
            .iter()
            .fold(workspace, |workspace, team| workspace.with_team(team)))
    }
}

/// A flag that Ctrl-C and its kin set to their number, so that checks can be stopped and kept.
pub(super) fn cancel_on_signals() -> Result<Arc<AtomicUsize>> {
    let flag = Arc::default();
    #[cfg(unix)]
    let signals = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
    #[cfg(not(unix))]
    let signals = [SIGINT, SIGTERM];
    for signal in signals {
        signal_hook::flag::register_usize(signal, Arc::clone(&flag), signal as usize)
            .map_err(|error| Failure::new("io_error", format!("cannot handle signals: {error}")))?;
    }
    Ok(flag)
}

/// Shows how much has been read or stored, once work takes long enough for a person to wonder.
pub(super) struct Progress {
    bar: ProgressBar,
    bytes: AtomicU64,
    started: Instant,
    is_wanted: AtomicBool,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            bar: ProgressBar::hidden(),
            bytes: AtomicU64::new(0),
            started: Instant::now(),
            is_wanted: std::io::stderr().is_terminal().into(),
        }
    }
}

impl Progress {
    fn observe(&self, event: Event) {
        match event {
            Event::Waiting(what) => self
                .bar
                .suspend(|| drop(writeln!(std::io::stderr(), "waiting for {what}"))),
            Event::Progress(bytes) if self.is_wanted.load(Ordering::Relaxed) => {
                let total = self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
                if self.bar.is_hidden() && self.started.elapsed() > Duration::from_millis(500) {
                    self.bar.set_style(
                        ProgressStyle::with_template("{spinner} {bytes} in {elapsed}")
                            .expect("the template is valid"),
                    );
                    self.bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                self.bar.set_position(total);
            }
            _ => {}
        }
    }

    /// Clears it for good, so that it does not mix with output.
    pub(super) fn silence(&self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        self.bar.finish_and_clear();
    }
}
