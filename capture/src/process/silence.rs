//! Tells when a command has been quiet for long enough that a person would wonder.

use std::cell::Cell;
use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct Silence {
    started_at: Instant,
    heard_at: Cell<Instant>,
    wait: Cell<Duration>,
}

impl Silence {
    pub(crate) fn new() -> Self {
        Self {
            started_at: Instant::now(),
            heard_at: Cell::new(Instant::now()),
            wait: Cell::new(FIRST_WAIT),
        }
    }

    /// Only whole lines are shown, so only they break the silence.
    pub(crate) fn hear(&self, output: &[u8]) {
        if output.contains(&b'\n') {
            self.heard_at.set(Instant::now());
        }
    }

    /// What to say now, if anything. Each wait is twice the last, up to a minute.
    pub(crate) fn reminder(&self) -> Option<String> {
        if self.heard_at.get().elapsed() < self.wait.get() {
            return None;
        }
        self.heard_at.set(Instant::now());
        self.wait.set(LONGEST_WAIT.min(self.wait.get() * 2));
        let elapsed = Duration::from_secs(self.started_at.elapsed().as_secs());
        Some(format!(
            "still running after {}",
            humantime::format_duration(elapsed)
        ))
    }
}
