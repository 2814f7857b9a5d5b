//! `export` and `key`.

use std::path::PathBuf;

use exhibit_service::operations::{self, NewKey};
use exhibit_service::{Result, ReviewRef};

use super::options::{Exporting, Trusting};
use crate::context::Context;
use crate::output::Reply;
use crate::summary;

/// Write a review's bundle: comment, report, media, manifests and receipt
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit export 7b41d0c3 review/ --originals --key ci.key")]
pub(crate) struct Export {
    /// The review
    review: String,
    /// A directory that does not exist yet
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    #[command(flatten)]
    exporting: Exporting,
    #[command(flatten)]
    trusting: Trusting,
}

impl Export {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let exported = context.call(operations::Export {
            review: ReviewRef::new(self.review),
            directory: self.directory,
            bundle: self.exporting.into(),
            approvers: self.trusting.approvers,
        })?;
        let mut reply = Reply::of(&exported);
        summary::bundle(&mut reply.text, &exported.bundle);
        Ok(reply)
    }
}

/// Make keys that sign receipts and decisions
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit key new ci.key")]
pub(crate) enum Key {
    /// Write a new Ed25519 key to FILE, and its public half to FILE.pub
    #[command(after_help = "Example:\n  exhibit key new ci.key")]
    New {
        /// Where to write the private key
        file: PathBuf,
    },
}

impl Key {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let Self::New { file } = self;
        let key = context.call(NewKey { file: file.clone() })?;
        let file = file.display();
        let mut reply = Reply::of(&key);
        reply.text.line(format!(
            "Wrote the key {} to {file}, and its public half to {file}.pub",
            key.key_id
        ));
        Ok(reply)
    }
}
