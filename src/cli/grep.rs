//! `grep`.

use exhibit_review::{Search, Subject};

use super::context::Context;
use super::list::Paging;
use super::output::Reply;
use crate::failure::Result;
use crate::views;

/// Search the text originals of a run or review
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit grep 1f0c9a2e 'ECONNREFUSED|timed out' -i")]
pub(super) struct Grep {
    /// A run, publication or review
    id: String,
    /// A regular expression. Each line that matches is one hit
    pattern: String,
    /// Take the pattern as plain text
    #[arg(long, short = 'F')]
    fixed_strings: bool,
    /// Ignore case
    #[arg(long, short)]
    ignore_case: bool,
    #[command(flatten)]
    paging: Paging,
}

impl Grep {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let search = Search::new(&self.pattern, self.fixed_strings, self.ignore_case)?;
        let (workspace, limit) = (context.workspace()?, self.paging.limit(200));
        let found = workspace.resolve(&self.id, &[Subject::Review, Subject::Run])?;
        let sources = match found.subject {
            Subject::Review => workspace
                .review(found.id)?
                .publications()
                .map(|(side, publication)| (Some(side), publication.clone()))
                .collect(),
            _ => vec![(None, workspace.publication(found.id)?)],
        };
        let matches = workspace.search(&sources, &search, self.paging.offset(), limit + 1)?;
        let mut reply = self.paging.reply("matches", matches, limit, |found| {
            let source = found
                .side
                .map(|side| format!("{side} {} ", found.source_id.short()))
                .unwrap_or_default();
            [format!(
                "{source}{}:{}: {}",
                found.path, found.hit.line, found.hit.text
            )]
        });
        Ok(Reply {
            json: reply.json.take().map(|json| views::resolved(json, &found)),
            ..reply
        })
    }
}
