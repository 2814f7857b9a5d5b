//! `show`.

use exhibit_service::operations::{self, Shown};
use exhibit_service::{Result, ReviewRef};

use crate::context::Context;
use crate::output::Reply;
use crate::summary::{self, Length};
use crate::text::DIM;

/// Show a run, publication, review or knowledge revision
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit show 1f0c9a2e --full --json")]
pub(crate) struct Show {
    /// Its id, or the first 8 characters or more
    id: String,
    /// Leave nothing out
    #[arg(long)]
    full: bool,
}

impl Show {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let shown = context.call(operations::Show {
            id: self.id,
            full: self.full,
        })?;
        let length = if self.full {
            Length::Full
        } else {
            Length::Short
        };
        let mut reply = Reply::of(&shown);
        let text = &mut reply.text;
        match shown {
            Shown::Review(review) => {
                summary::review(text, &review.details.verdict, length);
                if !context.json {
                    let review = ReviewRef::new(review.details.verdict.heading.id.to_string());
                    summary::standings(
                        text,
                        &context.call(operations::GetApprovals { review })?.approvals,
                        length,
                    );
                }
                for note in review.details.annotations {
                    text.item(
                        DIM,
                        format!("{} note", note.content.verdict),
                        note.content.comment,
                    );
                }
            }
            Shown::Run(shown) => summary::run(text, shown.run.publication.manifest(), length),
            Shown::Knowledge(revision) => {
                let pages = revision.manifest.pages.into_iter();
                text.table(pages.map(|page| [page.path, page.title]));
            }
        }
        Ok(reply)
    }
}
