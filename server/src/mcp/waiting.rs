//! Lets a call wait for work that is under way, and tells the host meanwhile what is running.

use std::thread;
use std::time::{Duration, Instant};

use exhibit_capture::Status;
use exhibit_cas::Cancellation;
use exhibit_service::operations::ListRuns;
use exhibit_service::{Failure, Result};

use super::session::Session;

/// Hosts give up on a call after a minute.
pub(super) const MAX_WAIT_SECONDS: u32 = 50;
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn patience(wait_seconds: Option<u32>) -> Result<Duration> {
    match wait_seconds.unwrap_or(0) {
        seconds @ 0..=MAX_WAIT_SECONDS => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Failure::invalid(format!(
            "`wait_seconds` may be at most {MAX_WAIT_SECONDS}; to wait longer, call again"
        ))),
    }
}

/// Looks until what it sees `has_ended` or its `patience` has, and returns what it saw last.
pub(super) fn wait_for<T>(
    session: &Session,
    patience: Duration,
    look: impl Fn() -> Result<T>,
    has_ended: impl Fn(&T) -> bool,
) -> Result<T> {
    let started = Instant::now();
    let mut next_progress = Duration::ZERO;
    loop {
        let seen = look()?;
        if has_ended(&seen) || started.elapsed() >= patience {
            return Ok(seen);
        }
        if let Some(progress) = &session.progress
            && started.elapsed() >= next_progress
        {
            progress(what_is_running(session)?);
            next_progress = started.elapsed() + PROGRESS_INTERVAL;
        }
        thread::sleep(POLL_INTERVAL);
        Cancellation::current().check()?;
    }
}

fn what_is_running(session: &Session) -> Result<String> {
    let request = ListRuns {
        status: Some(Status::Running),
        ..ListRuns::default()
    };
    let checks: Vec<String> = session
        .call(request)?
        .runs
        .into_iter()
        .map(|run| run.check)
        .collect();
    if checks.is_empty() {
        return Ok("working".to_owned());
    }
    Ok(format!("running {}", checks.join(", ")))
}
