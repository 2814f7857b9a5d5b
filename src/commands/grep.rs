//! `grep`.

use exhibit_service::Result;
use exhibit_service::operations::{SearchOriginals, Searched};

use super::options::{Paging, end_list};
use crate::context::Context;
use crate::output::Reply;

/// Search the text originals of a run or review
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit grep 1f0c9a2e 'ECONNREFUSED|timed out' -i")]
pub(crate) struct Grep {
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
        let found = context.call(SearchOriginals {
            within: Searched::Id(self.id),
            pattern: self.pattern,
            is_literal: self.fixed_strings,
            ignore_case: self.ignore_case,
            paging: self.paging.or_limit(200),
        })?;
        let mut reply = Reply::of(&found);
        for found in &found.matches {
            let line = format!("{}:{}: {}", found.path, found.hit.line, found.hit.text);
            match found.side {
                Some(side) => reply
                    .text
                    .line(format!("{side} {} {line}", found.source_id.short())),
                None => reply.text.line(line),
            }
        }
        end_list(
            &mut reply,
            "matches",
            found.matches.len(),
            found.next_offset,
        );
        Ok(reply)
    }
}
