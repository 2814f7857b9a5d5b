//! `knowledge`.

use std::path::PathBuf;

use exhibit_cas::Id;
use exhibit_evidence::text::counted;
use serde_json::json;

use super::context::Context;
use super::output::{Reply, Text};
use crate::failure::Result;

/// Pin what a team knows, for agents to read and reviews to compare
#[derive(clap::Subcommand)]
pub(super) enum Knowledge {
    /// Freeze a folder of Markdown pages as a revision
    #[command(after_help = "Example:\n  exhibit knowledge freeze docs/")]
    Freeze {
        /// The folder
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        /// The revision's id, which makes the command safe to repeat
        #[arg(long, value_name = "UUID")]
        id: Option<Id>,
    },
}

impl Knowledge {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let Self::Freeze { directory, id } = self;
        let revision = context
            .workspace()?
            .freeze_knowledge(&directory, id.unwrap_or_else(Id::random))?;
        let (named, pages) = (revision.reference(), revision.manifest.pages.len());
        let text = Text::of(format!(
            "Froze {} as the revision {}",
            counted(pages, "page"),
            named.id.short()
        ));
        Ok(Reply::new(
            json!({"id": named.id, "manifestHash": named.manifest_hash, "pages": pages}),
            text,
        ))
    }
}
