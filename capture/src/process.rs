//! Runs a command in a process group of its own, and keeps its output without secrets.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use exhibit_cas::Store;

use crate::privacy::Redactor;
use crate::{Result, Status};

const POLL: Duration = Duration::from_millis(20);

/// How long a command has to write its reports after it is asked to stop.
const GRACE: Duration = Duration::from_secs(3);

/// How long output is awaited from what the command left running.
const LINGER: Duration = Duration::from_secs(1);

/// One of a command's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Is shown a check's output as it comes, once secrets are out. It gets the check's name first,
/// and no bytes at the end of each stream.
pub type Echo = Arc<dyn Fn(&str, Stream, &[u8]) + Send + Sync>;

pub(crate) struct Watch<'a> {
    pub timeout: Option<Duration>,
    /// The signal that asks for the command to be stopped, if one has.
    pub cancelled: &'a dyn Fn() -> Option<i32>,
    pub echo: &'a dyn Fn(Stream, &[u8]),
    pub redactor: &'a Redactor,
}

pub(crate) struct Outcome {
    pub exit_code: i32,
    pub stopped: Option<Status>,
    pub start_error: Option<io::Error>,
    pub logs: Vec<(&'static str, File)>,
}

pub(crate) fn execute(
    store: &Store,
    mut command: Command,
    pass_stdin: bool,
    watch: &Watch,
) -> Result<Outcome> {
    let mut logs = [store.scratch_file()?, store.scratch_file()?];
    // Outside the terminal's foreground group, a read from it would stop the command for good.
    let stdin = if pass_stdin && !io::stdin().is_terminal() {
        Stdio::inherit()
    } else {
        Stdio::null()
    };
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = match command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
    {
        Ok(child) => child,
        Err(error) => {
            let exit_code = if error.kind() == io::ErrorKind::NotFound {
                127
            } else {
                126
            };
            return Ok(Outcome {
                exit_code,
                stopped: None,
                start_error: Some(error),
                logs: Vec::new(),
            });
        }
    };
    let (sender, chunks) = mpsc::sync_channel(16);
    child
        .stdout
        .take()
        .into_iter()
        .for_each(|pipe| pump(pipe, Stream::Stdout, sender.clone()));
    child
        .stderr
        .take()
        .into_iter()
        .for_each(|pipe| pump(pipe, Stream::Stderr, sender.clone()));
    drop(sender);

    let (mut redacting, mut write_error) =
        ([watch.redactor.stream(), watch.redactor.stream()], None);
    let mut keep = |stream: Stream, bytes: &[u8]| {
        let clean = redacting[stream as usize].push(bytes);
        Some(&clean[..])
            .filter(|clean| !clean.is_empty())
            .into_iter()
            .chain(bytes.is_empty().then_some(bytes))
            .for_each(|part| (watch.echo)(stream, part));
        write_error = write_error
            .take()
            .or(logs[stream as usize].write_all(&clean).err());
    };
    let started = Instant::now();
    let (mut stopping, mut exited) = (
        None::<(Status, i32, Instant)>,
        None::<(ExitStatus, Instant)>,
    );
    // The pipe and the channel hold no more chunks than this, so later ones are not the command's.
    let mut owed_chunks = 256_u32;
    loop {
        let received = chunks.recv_timeout(POLL);
        match &received {
            Ok((stream, bytes)) => keep(*stream, bytes),
            Err(RecvTimeoutError::Disconnected) if exited.is_none() => {
                std::thread::sleep(POLL / 10)
            }
            Err(_) => {}
        }
        exited = exited.or_else(|| {
            child
                .try_wait()
                .ok()
                .flatten()
                .map(|status| (status, Instant::now()))
        });
        if let Some((_, since)) = exited {
            owed_chunks = owed_chunks.saturating_sub(received.is_ok().into());
            if received == Err(RecvTimeoutError::Disconnected)
                || (since.elapsed() > LINGER && (received.is_err() || owed_chunks == 0))
            {
                break;
            }
        } else if let Some((.., since)) = stopping {
            if since.elapsed() > GRACE {
                signal(&mut child, true);
            }
        } else {
            let late = watch
                .timeout
                .filter(|timeout| started.elapsed() >= *timeout)
                .map(|_| (Status::TimedOut, 124));
            let stop = late
                .or_else(|| (watch.cancelled)().map(|signal| (Status::Cancelled, 128 + signal)));
            stopping = stop
                .map(|(status, code)| (status, code, Instant::now()))
                .inspect(|_| signal(&mut child, false));
        }
    }
    if stopping.is_some() {
        signal(&mut child, true);
    }
    [Stream::Stdout, Stream::Stderr]
        .into_iter()
        .for_each(|stream| keep(stream, b""));
    write_error.map_or(Ok(()), |error| {
        Err(exhibit_cas::Error::io("write in", store.path())(error))
    })?;
    let exit_code = stopping
        .map(|(_, code, _)| code)
        .or(exited.map(|(status, _)| exit_code(status)))
        .unwrap_or(1);
    Ok(Outcome {
        exit_code,
        stopped: stopping.map(|(status, ..)| status),
        start_error: None,
        logs: ["stdout", "stderr"].into_iter().zip(logs).collect(),
    })
}

/// The thread is never joined, since a daemon that the command started may hold the pipe for ever.
fn pump(
    mut pipe: impl Read + Send + 'static,
    stream: Stream,
    sender: mpsc::SyncSender<(Stream, Vec<u8>)>,
) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            match pipe.read(&mut buffer) {
                Ok(count @ 1..) if sender.send((stream, buffer[..count].to_vec())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    });
}

/// Asks the command and all that it started to stop, or makes them. That they are gone is no failure.
#[cfg(unix)]
fn signal(child: &mut Child, force: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let _ = kill_process_group(
        Pid::from_child(child),
        if force { Signal::KILL } else { Signal::TERM },
    );
}

#[cfg(not(unix))]
fn signal(child: &mut Child, _force: bool) {
    let _ = Command::new("taskkill")
        .args(["/T", "/F", "/PID", &child.id().to_string()])
        .output();
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
