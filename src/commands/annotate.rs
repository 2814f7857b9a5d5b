//! `annotate`.

use exhibit_cas::Id;
use exhibit_review::{AnnotationContent, Basis, Verdict};
use exhibit_service::{Result, ReviewRef, operations};

use crate::context::Context;
use crate::output::Reply;

/// Add an advisory note to a review. It approves nothing, and waives no gap
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit annotate 7b41d0c3 --comment 'The banner hides the first product on mobile'
  exhibit annotate 7b41d0c3 --verdict lgtm")]
pub(crate) struct Annotate {
    /// The review
    review: String,
    /// One line of at most 256 code points
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
    /// `comment`, or `lgtm` with no comment
    #[arg(long, default_value = "comment")]
    verdict: Verdict,
    /// `fresh_review`, or `author` if you wrote the change
    #[arg(long, default_value = "fresh_review")]
    basis: Basis,
    /// The key of the finding that it is about
    #[arg(long)]
    key: Option<String>,
    /// The note's id, which makes the command safe to repeat
    #[arg(long, value_name = "UUID")]
    id: Option<Id>,
}

impl Annotate {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let annotated = context.call(operations::Annotate {
            review: ReviewRef::new(self.review),
            content: AnnotationContent {
                basis: self.basis,
                comment: self.comment.unwrap_or_default(),
                verdict: self.verdict,
            },
            key: self.key,
            request_id: self.id.map(|id| id.to_string()),
        })?;
        let note = &annotated.annotation;
        let mut reply = Reply::of(&annotated);
        reply.text.line(format!(
            "Added the note {} to review {}",
            note.id.short(),
            note.review_id.short()
        ));
        Ok(reply)
    }
}
