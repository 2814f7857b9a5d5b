//! Timed diagnostics on stderr.

use exhibit_service::{Failure, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

use crate::context::variable;

/// Starts logging at the level of `--log-level`, or else of `EXHIBIT_LOG`, or else only errors.
/// A server logs lines of JSON, and by default each request too.
pub(crate) fn start(given: Option<LevelFilter>, is_server: bool) -> Result<()> {
    let is_default = given.is_none() && variable("EXHIBIT_LOG").is_none();
    let level = match (given, variable("EXHIBIT_LOG")) {
        (Some(level), _) => level,
        (None, None) => LevelFilter::ERROR,
        (None, Some(text)) => text.trim().parse().map_err(|_| {
            Failure::invalid(format!(
                "`EXHIBIT_LOG` is `{text}`, which is not off, error, warn, info, debug or trace"
            ))
        })?,
    };
    // Only our own crates are heard. Others log whole requests, with evidence and credentials.
    let mut ours = Targets::new().with_target("exhibit", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    if is_server && is_default {
        ours = Targets::new()
            .with_target("exhibit", LevelFilter::WARN)
            .with_target("exhibit_server", LevelFilter::INFO);
    }
    let registry = tracing_subscriber::registry().with(ours);
    if is_server {
        registry.with(lines.json().flatten_event(true)).init();
    } else {
        registry.with(lines.with_timer(Uptime::default())).init();
    }
    Ok(())
}
