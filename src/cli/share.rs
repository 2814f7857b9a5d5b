//! `pack`, `unpack`, `push` and `pull`.

use std::path::PathBuf;

use exhibit_cas::NewFile;
use exhibit_evidence::text::counted;
use exhibit_review::Subject;
use serde_json::json;

use super::context::Context;
use super::output::{Reply, Text};
use crate::failure::Result;
use crate::views;

/// Write a run or review, with all its originals, to one `.tar.zst`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit pack 1f0c9a2e e2e.tar.zst")]
pub(super) struct Pack {
    /// A run, publication, review or knowledge revision
    id: String,
    /// A file that does not exist yet
    file: PathBuf,
}

impl Pack {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut file = NewFile::create(&self.file, 0o666)?;
        let found = context.workspace()?.pack(&self.id, &mut file, &self.file)?;
        file.finish()?;
        let text = Text::of(format!(
            "Packed {} into {}",
            found.id.short(),
            self.file.display()
        ));
        Ok(Reply::new(
            views::resolved(
                json!({"id": found.id, "file": self.file.to_string_lossy()}),
                &found,
            ),
            text,
        ))
    }
}

/// Add what a pack holds to the store, after proving all of it
#[derive(clap::Args)]
pub(super) struct Unpack {
    /// The pack
    file: PathBuf,
}

impl Unpack {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        self.file
            .metadata()
            .map_err(|cause| exhibit_capture::Error::Path {
                path: self.file.clone(),
                cause,
            })?;
        let (records, mut text) = (context.workspace()?.unpack(&self.file)?, Text::default());
        records
            .iter()
            .for_each(|key| text.line(format!("Unpacked {key}")));
        let main = records
            .iter()
            .rfind(|key| key.kind != "annotation")
            .map(|key| &key.id);
        Ok(Reply::new(json!({"id": main, "records": records}), text))
    }
}

/// Send a run or review to the remote
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit push 1f0c9a2e --remote s3://evidence/shop")]
pub(super) struct Push {
    /// A run, publication, review or knowledge revision
    id: String,
}

impl Push {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (found, sent) = context.workspace()?.push(&self.id)?;
        let text = Text::of(format!(
            "The remote has {}; {} had to be sent",
            found.id.short(),
            counted(sent.len(), "record")
        ));
        Ok(Reply::new(
            views::resolved(json!({"id": found.id, "sent": sent}), &found),
            text,
        ))
    }
}

/// Take a run or review from the remote. Its originals are fetched when they are needed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit pull origin/main --keep")]
pub(super) struct Pull {
    /// An id, or a Git revision for the runs that stand for it
    #[arg(value_name = "ID|REV")]
    what: String,
    /// Fetch the originals now, and keep them as local ones
    #[arg(long)]
    keep: bool,
}

impl Pull {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (pulled, mut text) = (
            context.workspace()?.pull(&self.what, self.keep)?,
            Text::default(),
        );
        pulled.iter().for_each(|(subject, id)| {
            text.line(format!(
                "Pulled {}{id}",
                if *subject == Subject::Review {
                    "the review "
                } else {
                    ""
                }
            ))
        });
        let ids: Vec<_> = pulled.iter().map(|(_, id)| id).collect();
        Ok(Reply::new(
            json!({"id": ids.first().filter(|_| ids.len() == 1), "ids": ids}),
            text,
        ))
    }
}
