//! `pack`, `unpack`, `push` and `pull`.

use std::path::PathBuf;

use exhibit_evidence::text::counted;
use exhibit_service::{Result, operations};

use crate::context::Context;
use crate::output::Reply;

/// Write a run or review, with all its originals, to one `.tar.zst`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit pack 1f0c9a2e e2e.tar.zst")]
pub(crate) struct Pack {
    /// A run, publication, review or knowledge revision
    id: String,
    /// A file that does not exist yet
    file: PathBuf,
}

impl Pack {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let packed = context.call(operations::Pack {
            id: self.id,
            file: self.file,
        })?;
        let mut reply = Reply::of(&packed);
        reply
            .text
            .line(format!("Packed {} into {}", packed.id.short(), packed.file));
        Ok(reply)
    }
}

/// Add what a pack holds to the store, after proving all of it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit unpack e2e.tar.zst")]
pub(crate) struct Unpack {
    /// The pack
    file: PathBuf,
}

impl Unpack {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let unpacked = context.call(operations::Unpack { file: self.file })?;
        let mut reply = Reply::of(&unpacked);
        for key in &unpacked.records {
            reply.text.line(format!("Unpacked {key}"));
        }
        Ok(reply)
    }
}

/// Send a run or review to the remote
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit push 1f0c9a2e --remote s3://evidence/shop")]
pub(crate) struct Push {
    /// A run, publication, review or knowledge revision
    id: String,
}

impl Push {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let pushed = context.call(operations::Push { id: self.id })?;
        let sent = counted(pushed.sent.len(), "record");
        let mut reply = Reply::of(&pushed);
        reply.text.line(format!(
            "The remote has {}; {sent} had to be sent",
            pushed.id.short()
        ));
        if let Some(url) = &pushed.url {
            reply.text.line(url);
        }
        Ok(reply)
    }
}

/// Take a run or review from the remote. Its originals are fetched when they are needed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit pull origin/main --keep")]
pub(crate) struct Pull {
    /// An id, or a Git revision for the runs that stand for it
    #[arg(value_name = "ID|REV")]
    what: String,
    /// Fetch the originals now, and keep them as local ones
    #[arg(long)]
    keep: bool,
}

impl Pull {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let pulled = context.call(operations::Pull {
            what: self.what,
            keep: self.keep,
        })?;
        let noun = if pulled.is_review { "the review " } else { "" };
        let mut reply = Reply::of(&pulled);
        for id in &pulled.ids {
            reply.text.line(format!("Pulled {noun}{id}"));
        }
        Ok(reply)
    }
}
