//! `cat`, `page` and `diff`. A pipe gets the exact bytes, and a terminal only what is safe to show.

use std::io::{self, BufRead, IsTerminal, Write};

use base64::Engine;
use exhibit_capture::Kind;
use exhibit_evidence::text;
use exhibit_review::{Blob, Content, PageRequest, Resolved, Subject, Verification, Workspace};
use serde_json::json;

use super::context::Context;
use super::output::{Reply, Text, written};
use crate::failure::{Failure, Result};
use crate::views;

#[derive(clap::Args)]
struct Target {
    /// A run, publication or knowledge revision
    run: String,
    /// A blob id, a path, or `manifest`
    blob: String,
}

impl Target {
    fn find(&self, workspace: &Workspace) -> Result<(Resolved, Blob)> {
        let found = workspace.resolve(&self.run, &[Subject::Run, Subject::Knowledge])?;
        let blob = match found.subject {
            Subject::Knowledge => workspace.knowledge(Some(&self.run))?.blob(&self.blob)?,
            _ => workspace.publication(found.id)?.blob(&self.blob)?,
        };
        Ok((found, blob))
    }
}

/// Copies `input` to stdout.
fn print(mut input: impl BufRead) -> Result<()> {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        return written(io::copy(&mut input, &mut stdout).and_then(|_| stdout.flush()));
    }
    written(input.split(b'\n').try_for_each(|line| {
        writeln!(
            stdout,
            "{}",
            text::visible(String::from_utf8_lossy(&line?).trim_end_matches('\r'), true)
        )
    }))
}

/// Print a whole original, after verifying it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exhibit cat 1f0c9a2e stdout\n  exhibit cat 1f0c9a2e screens/cart.png > cart.png"
)]
pub(super) struct Cat {
    #[command(flatten)]
    target: Target,
    /// Print the path of a verified private copy in the cache instead, as `--json` does
    #[arg(long)]
    copy: bool,
}

impl Cat {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let workspace = context.workspace()?;
        let (found, blob) = self.target.find(&workspace)?;
        if self.copy || context.json {
            let path = workspace.copy(&blob)?.to_string_lossy().into_owned();
            let json = json!({"path": path, "contentType": blob.content_type, "contentHash": blob.content_hash, "bytes": blob.bytes});
            return Ok(Reply::new(views::resolved(json, &found), Text::of(path)));
        }
        if io::stdout().is_terminal()
            && !matches!(Kind::of(&blob.content_type), Kind::Text | Kind::Json)
        {
            return Err(Failure::invalid(format!(
                "`{}` is {}, so redirect it to a file or use `--copy`",
                self.target.blob, blob.content_type
            )));
        }
        let object = workspace.open(&blob)?;
        context.progress.silence();
        print(object.reader()).map(|()| Reply::written())
    }
}

/// Print one verified page of an original
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exhibit page 1f0c9a2e stdout --line 4000\n  exhibit page 1f0c9a2e trace.zip --byte-offset 24576 --max-bytes 24576 --json"
)]
pub(super) struct Page {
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
        let (workspace, mut request) = (context.workspace()?, PageRequest::default());
        (
            request.byte_offset,
            request.max_bytes,
            request.text_offset,
            request.line,
        ) = (
            self.byte_offset,
            self.max_bytes,
            self.text_offset,
            self.line,
        );
        request.verify = self.verify;
        let (found, blob) = self.target.find(&workspace)?;
        let page = workspace.page(&blob, &request)?;
        let mut reply = Reply::new(views::resolved(json!(page), &found), Text::default());
        let (slice, flag, decoded) = match &page.content {
            Content::Text(slice) => (slice, "--text-offset", None),
            Content::Binary(slice) => (
                slice,
                "--byte-offset",
                base64::engine::general_purpose::STANDARD
                    .decode(&slice.data)
                    .ok(),
            ),
        };
        if !context.json {
            context.progress.silence();
            print(
                decoded
                    .as_deref()
                    .filter(|_| !io::stdout().is_terminal())
                    .unwrap_or(slice.data.as_bytes()),
            )?;
        }
        slice.next_offset.iter().for_each(|next| {
            reply
                .aside
                .line(format!("there is more; go on with `{flag} {next}`"))
        });
        Ok(reply)
    }
}

/// Print the unified diff of a changed text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit diff 7b41d0c3 0a9f5c1e77d2b683 | less")]
pub(super) struct Diff {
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
        let workspace = context.workspace()?;
        let found = workspace.resolve(&self.review, &[Subject::Review])?;
        let review = workspace.review(found.id)?;
        if context.json || self.offset.is_some() {
            let page = workspace.text_changes(&review, &self.key, self.offset.unwrap_or(0))?;
            print(if context.json {
                &b""[..]
            } else {
                page.data.as_bytes()
            })?;
            return Ok(Reply::new(
                views::resolved(json!({"text": page}), &found),
                Text::default(),
            ));
        }
        let diff = workspace.changes(&review, &self.key)?;
        context.progress.silence();
        print(io::BufReader::new(diff)).map(|()| Reply::written())
    }
}
