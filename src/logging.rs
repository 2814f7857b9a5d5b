//! Timed diagnostics on stderr.

use exhibit_service::{Failure, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

use crate::context::variable;

/// Starts logging at the level of `--log-level`, or else of `EXHIBIT_LOG`, or else only errors.
pub(crate) fn start(given: Option<LevelFilter>) -> Result<()> {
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
    let ours = Targets::new().with_target("exhibit", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(Uptime::default())
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(ours).init();
    Ok(())
}
