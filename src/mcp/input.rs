//! Prepares each line of input, for what the SDK's parser would otherwise lose.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

/// A longer line is passed on in parts, for the SDK to refuse.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// An escaped backslash, a surrogate pair, or half of one.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("the pattern is valid")
});

/// Standard input, line by line, as [`prepare`] leaves it.
pub(super) fn prepared_stdin() -> impl AsyncRead + Send + Unpin {
    let (mut writer, reader) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let (mut stdin, mut line) = (BufReader::new(tokio::io::stdin()), Vec::new());
        while let Ok(1..) = (&mut stdin)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .await
        {
            if writer
                .write_all(&prepare(&std::mem::take(&mut line)))
                .await
                .is_err()
            {
                break;
            }
        }
    });
    reader
}

/// JavaScript sends half an emoji after cutting a string, which would make the whole request
/// unreadable and leave it unanswered. And a selection goes on as text, which keeps a repeated field.
fn prepare(line: &[u8]) -> Vec<u8> {
    #[derive(Deserialize)]
    struct Level<'a> {
        #[serde(borrow, alias = "arguments", alias = "selection")]
        params: &'a RawValue,
    }
    let mut line = ESCAPE
        .replace_all(line, |found: &Captures| {
            if found.get(1).is_some() {
                br"\ufffd".into()
            } else {
                found[0].to_vec()
            }
        })
        .into_owned();
    let inside = |text| {
        serde_json::from_str::<Level>(text)
            .ok()
            .map(|level| level.params.get())
    };
    if let Some(selection) = std::str::from_utf8(&line)
        .ok()
        .and_then(inside)
        .and_then(inside)
        .and_then(inside)
        .filter(|text| text.starts_with('{'))
    {
        let start = selection.as_ptr().addr() - line.as_ptr().addr();
        let (span, quoted) = (
            start..start + selection.len(),
            serde_json::Value::from(selection).to_string(),
        );
        line.splice(span, quoted.into_bytes());
    }
    line
}
