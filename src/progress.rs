//! Shows how much has been read or stored, once work takes long enough for a person to wonder.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use exhibit_cas::Event;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);

pub(crate) struct Progress {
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
            is_wanted: AtomicBool::new(std::io::stderr().is_terminal()),
        }
    }
}

impl Progress {
    pub(crate) fn observe(&self, event: Event) {
        match event {
            Event::Waiting(what) => self.bar.suspend(|| {
                let _ = writeln!(std::io::stderr(), "waiting for {what}");
            }),
            Event::Progress(bytes) => self.advance(bytes),
            _ => {}
        }
    }

    fn advance(&self, bytes: u64) {
        if !self.is_wanted.load(Ordering::Relaxed) {
            return;
        }
        let total = self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if self.bar.is_hidden() && self.started.elapsed() > QUIET_FOR {
            let style = ProgressStyle::with_template("{spinner} {bytes} in {elapsed}");
            self.bar.set_style(style.expect("the template is valid"));
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(total);
    }

    /// Clears it for good, so that it does not mix with output.
    pub(crate) fn silence(&self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        self.bar.finish_and_clear();
    }
}
