//! `export` and `key`.

use std::path::{Path, PathBuf};

use exhibit_evidence::text::counted;
use exhibit_export::{ExportOptions, SigningKey};
use exhibit_review::{Review, Subject, Workspace};
use serde_json::{Value, json};

use super::compare::read_document;
use super::context::{Context, variable};
use super::output::{Reply, Text};
use crate::failure::Result;
use crate::views;

#[derive(clap::Args)]
pub(super) struct Exporting {
    /// Add a pack of the originals, so that `verify` can compute every finding again
    #[arg(long)]
    originals: bool,
    /// Sign the receipt with this private key [default: the PEM text in $EXHIBIT_SIGNING_KEY]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Where the bundle will be served from, which makes the comment's image links absolute
    #[arg(long, value_name = "URL")]
    media_url: Option<String>,
    /// The most characters that the comment may have [default: 65536]
    #[arg(long, value_name = "N")]
    max_comment_chars: Option<usize>,
}

impl Exporting {
    pub(super) fn options(&self) -> Result<ExportOptions> {
        let pem = self
            .key
            .as_deref()
            .map(read_document)
            .transpose()?
            .or_else(|| variable("EXHIBIT_SIGNING_KEY").map(String::into_bytes));
        let mut options = ExportOptions::default();
        (
            options.originals,
            options.media_url,
            options.max_comment_chars,
        ) = (
            self.originals,
            self.media_url.clone(),
            self.max_comment_chars,
        );
        options.key = pem.map(|pem| SigningKey::from_pem(&pem)).transpose()?;
        options.validate()?;
        Ok(options)
    }
}

/// Exports, and says so in `text` and in the JSON that it returns.
pub(super) fn write(
    workspace: &Workspace,
    review: &Review,
    directory: &Path,
    options: &ExportOptions,
    text: &mut Text,
) -> Result<Value> {
    let files = exhibit_export::export(workspace, review, directory, options)?.files;
    let key_id = options.key.as_ref().map(|key| key.public().id());
    let signed = key_id
        .as_ref()
        .map(|id| format!(", signed by {id}"))
        .unwrap_or_default();
    text.line(format!(
        "Wrote {}{signed}; start with {}",
        counted(files.len(), "file"),
        directory.join("comment.md").display()
    ));
    Ok(
        json!({"id": review.selection().id, "selectionHash": review.hash(), "directory": directory.to_string_lossy(), "files": files, "keyId": key_id}),
    )
}

/// Write a review's bundle: comment, report, media, manifests and receipt
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit export 7b41d0c3 review/ --originals --key ci.key")]
pub(super) struct Export {
    /// The review
    review: String,
    /// A directory that does not exist yet
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    #[command(flatten)]
    exporting: Exporting,
}

impl Export {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (options, workspace, mut text) = (
            self.exporting.options()?,
            context.workspace()?,
            Text::default(),
        );
        let found = workspace.resolve(&self.review, &[Subject::Review])?;
        let json = write(
            &workspace,
            &*workspace.review(found.id)?,
            &self.directory,
            &options,
            &mut text,
        )?;
        Ok(Reply::new(views::resolved(json, &found), text))
    }
}

/// Make keys that sign receipts
#[derive(clap::Subcommand)]
pub(super) enum Key {
    /// Write a new Ed25519 key to FILE, and its public half to FILE.pub
    #[command(after_help = "Example:\n  exhibit key new ci.key")]
    New {
        /// Where to write the private key
        file: PathBuf,
    },
}

impl Key {
    pub(super) fn run(self) -> Result<Reply> {
        let Self::New { file } = self;
        let id = SigningKey::create(&file)?.public().id();
        Ok(Reply::new(
            json!({"keyId": id}),
            Text::of(format!(
                "Wrote the key {id} to {0}, and its public half to {0}.pub",
                file.display()
            )),
        ))
    }
}
