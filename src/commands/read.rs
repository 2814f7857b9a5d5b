//! `cat`, `page` and `diff`. A pipe gets the exact bytes, and a terminal only what is safe to show.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_evidence::text::visible;
use exhibit_review::{Content, Verification};
use exhibit_service::operations::{CopyOriginal, OpenDiff, OpenOriginal, ReadDiff, ReadPage};
use exhibit_service::{Failure, OriginalRef, Result, ReviewRef};

use crate::context::Context;
use crate::output::{Reply, check_written};

#[derive(clap::Args)]
struct Target {
    /// A run, publication or knowledge revision
    run: String,
    /// A blob id, a path, or `manifest`
    blob: String,
}

impl Target {
    fn original(&self) -> OriginalRef {
        OriginalRef::Stored {
            id: self.run.clone(),
            name: self.blob.clone(),
        }
    }
}

fn print(context: &Context, input: impl BufRead) -> Result<()> {
    context.progress.silence();
    check_written(copy_to_stdout(input))
}

fn copy_to_stdout(mut input: impl BufRead) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        io::copy(&mut input, &mut stdout)?;
        return stdout.flush();
    }
    for line in input.split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        writeln!(stdout, "{}", visible(line.trim_end_matches('\r'), true))?;
    }
    Ok(())
}

/// Print a whole original, after verifying it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exhibit cat 1f0c9a2e stdout\n  exhibit cat 1f0c9a2e screens/cart.png > cart.png"
)]
pub(crate) struct Cat {
    #[command(flatten)]
    target: Target,
    /// Print the path of a verified private copy in the cache instead, as `--json` does
    #[arg(long)]
    copy: bool,
}

impl Cat {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let original = self.target.original();
        if self.copy || context.json {
            let copied = context.call(CopyOriginal { original })?;
            let mut reply = Reply::of(&copied);
            reply.text.line(&copied.path);
            return Ok(reply);
        }

        let opened = context.call(OpenOriginal {
            original,
            max_bytes: None,
        })?;
        if io::stdout().is_terminal() && !opened.facts.is_text() {
            return Err(Failure::invalid(format!(
                "`{}` is {}, so redirect it to a file or use `--copy`",
                self.target.blob, opened.facts.content_type
            )));
        }
        print(context, opened.object.reader())?;
        Ok(Reply::written())
    }
}

/// Print one verified page of an original
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exhibit page 1f0c9a2e stdout --line 4000\n  exhibit page 1f0c9a2e trace.zip --byte-offset 24576 --max-bytes 24576 --json"
)]
pub(crate) struct Page {
    #[command(flatten)]
    target: Target,
    /// Give bytes, from this offset
    #[arg(long, value_name = "N")]
    byte_offset: Option<u64>,
    /// Give bytes, this many at most: 1 to 24576 [default: 6144]
    #[arg(long, value_name = "N")]
    max_bytes: Option<u64>,
    /// Start text at this offset, in UTF-16 units
    #[arg(long, value_name = "N")]
    text_offset: Option<u64>,
    /// Start text at this line, counting from 1
    #[arg(long, value_name = "N")]
    line: Option<u64>,
    /// Hash the `full` original first, or for bytes only the page's `range`
    #[arg(long, value_name = "full|range", default_value = "full")]
    verify: Verification,
}

impl Page {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let read = context.call(ReadPage {
            original: self.target.original(),
            byte_offset: self.byte_offset,
            max_bytes: self.max_bytes,
            text_offset: self.text_offset,
            line: self.line,
            verify: self.verify,
        })?;
        let mut reply = Reply::of(&read);
        if context.json {
            return Ok(reply);
        }

        let (slice, flag) = match &read.page.content {
            Content::Text(slice) => (slice, "--text-offset"),
            Content::Binary(slice) => (slice, "--byte-offset"),
        };
        if matches!(read.page.content, Content::Binary(_)) && !io::stdout().is_terminal() {
            let bytes = STANDARD
                .decode(&slice.data)
                .expect("a binary page is base64");
            print(context, &bytes[..])?;
        } else {
            print(context, slice.data.as_bytes())?;
        }
        if let Some(next) = slice.next_offset {
            reply
                .aside
                .line(format!("there is more; go on with `{flag} {next}`"));
        }
        Ok(reply)
    }
}

/// Print the unified diff of a changed text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit diff 7b41d0c3 0a9f5c1e77d2b683 | less")]
pub(crate) struct Diff {
    /// A review
    review: String,
    /// A finding's key, as `show --full` lists them
    key: String,
    /// Give one page from this offset, as `--json` does
    #[arg(long, value_name = "N")]
    offset: Option<u64>,
}

impl Diff {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let review = ReviewRef::new(self.review);
        if !context.json && self.offset.is_none() {
            let diff = context.call(OpenDiff {
                review,
                key: self.key,
            })?;
            print(context, BufReader::new(diff.file))?;
            return Ok(Reply::written());
        }

        let page = context.call(ReadDiff {
            review,
            key: self.key,
            offset: self.offset.unwrap_or(0),
        })?;
        if !context.json {
            print(context, page.text.data.as_bytes())?;
        }
        Ok(Reply::of(&page))
    }
}
