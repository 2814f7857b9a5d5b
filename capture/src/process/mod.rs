//! Runs a command in a process group of its own, and keeps its output without secrets.

mod group;
mod output;
mod silence;
#[cfg(unix)]
mod watchdog;

use std::io;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use exhibit_cas::{RecordKey, Store};

pub use output::{Echo, Stream};
pub(crate) use silence::Silence;

use crate::collect::Log;
use crate::privacy::Policy;
use crate::{Result, Status};
use group::{Group, exit_code_for_signal};
use output::{Chunk, LogWriter};

/// How often a silent command is looked at.
const POLL: Duration = Duration::from_millis(20);

/// How often it is looked at once its output has closed, when it is likely about to exit.
const EXIT_POLL: Duration = Duration::from_millis(2);

/// How long a command has to write its reports after it is asked to stop.
const GRACE: Duration = Duration::from_secs(3);

/// How long output is awaited from what the command left running.
const LINGER: Duration = Duration::from_secs(1);

const CHANNEL_CHUNKS: usize = 16;

/// The pipes and the channel hold no more chunks than this, so later ones are not the command's.
const MAX_CHUNKS_IN_FLIGHT: usize = 256;

// As `timeout` and shells have them.
const EXIT_TIMED_OUT: i32 = 124;
const EXIT_NOT_EXECUTABLE: i32 = 126;
const EXIT_NOT_FOUND: i32 = 127;

/// When to stop a command, and what to do with its output.
pub(crate) struct Supervision<'a> {
    pub timeout: Option<Duration>,
    /// The signal that asks for the command to be stopped, if one has.
    pub cancelling_signal: &'a dyn Fn() -> Option<i32>,
    pub echo: &'a dyn Fn(Stream, &[u8]),
    pub policy: &'a Policy,
    /// The record of the run, whose journals take the output.
    pub run: RecordKey,
}

/// How a command ended, and what it printed.
pub(crate) struct CommandOutcome {
    pub exit_code: i32,
    /// `TimedOut` or `Cancelled`, if it was stopped.
    pub stopped: Option<Status>,
    pub start_error: Option<io::Error>,
    pub logs: Vec<Log>,
}

/// Why and when a command was asked to stop.
struct StopRequest {
    status: Status,
    /// What is reported in place of the command's own.
    exit_code: i32,
    made_at: Instant,
}

/// Runs `command` until it exits or is stopped. The caller has chosen its standard input.
pub(crate) fn execute(
    store: &Store,
    mut command: Command,
    supervision: &Supervision,
) -> Result<CommandOutcome> {
    let log_writer = LogWriter::new(store, supervision)?;
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    match Group::spawn(command) {
        Ok(group) => RunningCommand::new(group, log_writer, supervision).run_to_end(store),
        Err(error) => Ok(not_started(error)),
    }
}

fn not_started(error: io::Error) -> CommandOutcome {
    tracing::debug!(reason = %error.kind(), "a command did not start");
    let exit_code = match error.kind() {
        io::ErrorKind::NotFound => EXIT_NOT_FOUND,
        _ => EXIT_NOT_EXECUTABLE,
    };
    CommandOutcome {
        exit_code,
        stopped: None,
        start_error: Some(error),
        logs: Vec::new(),
    }
}

struct RunningCommand<'a> {
    group: Group,
    chunks: Receiver<Chunk>,
    log_writer: LogWriter<'a>,
    supervision: &'a Supervision<'a>,
    started_at: Instant,
    stop_request: Option<StopRequest>,
}

impl<'a> RunningCommand<'a> {
    fn new(mut group: Group, log_writer: LogWriter<'a>, supervision: &'a Supervision<'a>) -> Self {
        let (sender, chunks) = mpsc::sync_channel(CHANNEL_CHUNKS);
        if let Some(pipe) = group.take_stdout() {
            output::forward(pipe, Stream::Stdout, sender.clone());
        }
        if let Some(pipe) = group.take_stderr() {
            output::forward(pipe, Stream::Stderr, sender);
        }
        Self {
            group,
            chunks,
            log_writer,
            supervision,
            started_at: Instant::now(),
            stop_request: None,
        }
    }

    fn run_to_end(mut self, store: &Store) -> Result<CommandOutcome> {
        let pid = self.group.id();
        tracing::debug!(pid, "a command started");
        let mut exit_code = self.wait_for_exit();
        tracing::debug!(pid, exit_code, elapsed = ?self.started_at.elapsed(), "a command exited");
        self.read_remaining_output();

        // A command that ends by itself may leave a daemon running. One that was stopped may not.
        if let Some(request) = &self.stop_request {
            self.group.kill();
            exit_code = request.exit_code;
        }
        self.group.release();
        let logs = self
            .log_writer
            .finish()
            .map_err(exhibit_cas::Error::io("write in", store.path()))?;
        Ok(CommandOutcome {
            exit_code,
            stopped: self.stop_request.map(|request| request.status),
            start_error: None,
            logs,
        })
    }

    /// Keeps the output until the command itself has exited, and returns its exit code.
    fn wait_for_exit(&mut self) -> i32 {
        loop {
            match self.chunks.recv_timeout(POLL) {
                Ok(chunk) => self.log_writer.write(&chunk),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(EXIT_POLL),
            }
            if let Some(exit_code) = self.group.exit_code() {
                return exit_code;
            }
            self.stop_if_due();
        }
    }

    /// Asks the command to stop once it is late or cancelled, and kills it if it takes too long over that.
    fn stop_if_due(&mut self) {
        if let Some(request) = &self.stop_request {
            if request.made_at.elapsed() > GRACE {
                self.group.kill();
            }
            return;
        }
        if let Some(timeout) = self.supervision.timeout
            && self.started_at.elapsed() >= timeout
        {
            self.ask_to_stop(Status::TimedOut, EXIT_TIMED_OUT);
        } else if let Some(signal) = (self.supervision.cancelling_signal)() {
            self.ask_to_stop(Status::Cancelled, exit_code_for_signal(signal));
        }
    }

    fn ask_to_stop(&mut self, status: Status, exit_code: i32) {
        tracing::debug!(pid = self.group.id(), %status, "asking a command to stop");
        self.stop_request = Some(StopRequest {
            status,
            exit_code,
            made_at: Instant::now(),
        });
        self.group.ask_to_stop();
    }

    /// Keeps all that the command wrote before it exited, however slowly that is echoed, and gives
    /// up on a daemon that holds the pipes open.
    fn read_remaining_output(&mut self) {
        let exited_at = Instant::now();
        let mut chunks_read = 0;
        loop {
            let has_all_of_its_own = match self.chunks.recv_timeout(POLL) {
                Ok(chunk) => {
                    self.log_writer.write(&chunk);
                    chunks_read += 1;
                    chunks_read >= MAX_CHUNKS_IN_FLIGHT
                }
                Err(RecvTimeoutError::Timeout) => true,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if has_all_of_its_own && exited_at.elapsed() > LINGER {
                return;
            }
        }
    }
}
