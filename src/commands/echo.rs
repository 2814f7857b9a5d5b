//! Shows the output of the commands that we run. They go on, and are kept, when nobody reads any more.

use std::collections::HashMap;
use std::io::{Write, stderr, stdout};
use std::sync::{Arc, Mutex, PoisonError};

use exhibit_capture::{Echo, Stream};

/// An unfinished line is shown anyway once it is this long.
const MAX_LINE_BYTES: usize = 64 * 1024;

/// Passes output on as it comes. With `--json` stdout is ours, so all of it goes to stderr.
pub(super) fn unchanged(as_json: bool) -> Echo {
    Arc::new(move |_, stream, bytes| {
        if stream == Stream::Stdout && !as_json {
            let _ = stdout().write_all(bytes);
            let _ = stdout().flush();
        } else {
            let _ = stderr().write_all(bytes);
        }
    })
}

/// Shows whole lines on stderr, each after its check's name, so that checks side by side stay readable.
pub(super) fn labelled() -> Echo {
    let unfinished = Mutex::new(HashMap::<(String, usize), Vec<u8>>::new());
    Arc::new(move |check, stream, bytes| {
        let mut unfinished = unfinished.lock().unwrap_or_else(PoisonError::into_inner);
        let pending = unfinished
            .entry((check.to_owned(), stream as usize))
            .or_default();
        pending.extend(bytes);

        let has_ended = bytes.is_empty();
        let end = if has_ended || pending.len() > MAX_LINE_BYTES {
            pending.len()
        } else {
            let last_break = pending.iter().rposition(|byte| *byte == b'\n');
            last_break.map_or(0, |position| position + 1)
        };
        let _ = stderr().write_all(&label_lines(check, &pending[..end]));
        pending.drain(..end);
    })
}

fn label_lines(check: &str, lines: &[u8]) -> Vec<u8> {
    let mut labelled = Vec::new();
    for line in lines.split_inclusive(|byte| *byte == b'\n') {
        labelled.extend(check.as_bytes());
        labelled.extend(b" | ");
        labelled.extend(line.strip_suffix(b"\n").unwrap_or(line));
        labelled.push(b'\n');
    }
    labelled
}
