//! `knowledge`.

use std::path::PathBuf;

use exhibit_cas::Id;
use exhibit_evidence::text::counted;
use exhibit_service::Result;
use exhibit_service::operations::FreezeKnowledge;

use crate::context::Context;
use crate::output::Reply;

/// Pin what a team knows, for agents to read and reviews to compare
#[derive(clap::Subcommand)]
pub(crate) enum Knowledge {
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
        let frozen = context.call(FreezeKnowledge { directory, id })?;
        let mut reply = Reply::of(&frozen);
        reply.text.line(format!(
            "Froze {} as the revision {}",
            counted(frozen.pages, "page"),
            frozen.id.short()
        ));
        Ok(reply)
    }
}
