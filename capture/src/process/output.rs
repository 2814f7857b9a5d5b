//! A command's output: read on threads of its own, redacted, shown and kept.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use exhibit_cas::Store;

use super::Supervision;
use crate::Result;
use crate::collect::Log;
use crate::privacy::RedactingStream;

const CHUNK_BYTES: usize = 64 * 1024;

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

/// What one read of a pipe gave. It is never empty.
pub(super) struct Chunk {
    stream: Stream,
    bytes: Vec<u8>,
}

/// Sends what comes through `pipe` until it closes, or nobody listens.
///
/// The thread is never joined, since a daemon that the command started may hold the pipe for ever.
pub(super) fn forward(
    mut pipe: impl Read + Send + 'static,
    stream: Stream,
    sender: SyncSender<Chunk>,
) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let bytes = match pipe.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => buffer[..count].to_vec(),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(_) => break,
            };
            if sender.send(Chunk { stream, bytes }).is_err() {
                break;
            }
        }
    });
}

/// Takes the secrets out of both streams, then shows them and writes them to files.
pub(super) struct LogWriter<'a> {
    stdout: StreamLog<'a>,
    stderr: StreamLog<'a>,
    echo: &'a dyn Fn(Stream, &[u8]),
    /// Reported only at the end, since the command must be watched until then.
    first_error: Option<io::Error>,
}

struct StreamLog<'a> {
    redacting: RedactingStream<'a>,
    file: File,
}

impl<'a> LogWriter<'a> {
    pub(super) fn new(store: &Store, supervision: &Supervision<'a>) -> Result<Self> {
        let Supervision { policy, run, .. } = supervision;
        let log_of = |name: &str| -> Result<_> {
            // A journal outlasts a killed recorder, with no policy to say what of it may be kept.
            // A report on `stdout` may hold an attachment that a pattern matches.
            let file = if policy.withholds(name) || (policy.has_patterns() && name == Log::STDOUT) {
                store.scratch_file()?
            } else {
                store.start_journal(run, name)?
            };
            let redacting = RedactingStream::new(&policy.redactor);
            Ok(StreamLog { redacting, file })
        };
        Ok(Self {
            stdout: log_of(Log::STDOUT)?,
            stderr: log_of(Log::STDERR)?,
            echo: supervision.echo,
            first_error: None,
        })
    }

    pub(super) fn write(&mut self, chunk: &Chunk) {
        let clean = self.log_of(chunk.stream).redacting.push(&chunk.bytes);
        self.pass_on(chunk.stream, &clean);
    }

    /// Ends both streams.
    pub(super) fn finish(mut self) -> io::Result<Vec<Log>> {
        for stream in [Stream::Stdout, Stream::Stderr] {
            let held_back = self.log_of(stream).redacting.finish();
            self.pass_on(stream, &held_back);
            (self.echo)(stream, b"");
        }
        if let Some(error) = self.first_error {
            return Err(error);
        }
        Ok(vec![
            Log {
                name: Log::STDOUT,
                file: self.stdout.file,
            },
            Log {
                name: Log::STDERR,
                file: self.stderr.file,
            },
        ])
    }

    fn pass_on(&mut self, stream: Stream, clean: &[u8]) {
        // To the echo, no bytes would mean that the stream has ended.
        if clean.is_empty() {
            return;
        }
        (self.echo)(stream, clean);
        if let Err(error) = self.log_of(stream).file.write_all(clean) {
            self.first_error.get_or_insert(error);
        }
    }

    fn log_of(&mut self, stream: Stream) -> &mut StreamLog<'a> {
        match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        }
    }
}
