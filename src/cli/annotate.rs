//! `annotate`.

use exhibit_cas::Id;
use exhibit_review::{AnnotationContent, Basis, Subject, Verdict};
use serde_json::json;

use super::context::Context;
use super::output::{Reply, Text};
use crate::failure::Result;
use crate::views;

/// Add an advisory note to a review. It approves nothing, and waives no gap
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit annotate 7b41d0c3 --comment 'The banner hides the first product on mobile'
  exhibit annotate 7b41d0c3 --verdict lgtm")]
pub(super) struct Annotate {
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
        let workspace = context.workspace()?;
        let found = workspace.resolve(&self.review, &[Subject::Review])?;
        let content = AnnotationContent {
            basis: self.basis,
            comment: self.comment.unwrap_or_default(),
            verdict: self.verdict,
        };
        let note = workspace.annotate(
            &*workspace.review(found.id)?,
            self.id.unwrap_or_else(Id::random),
            content,
            self.key,
        )?;
        let text = Text::of(format!(
            "Added the note {} to review {}",
            note.id.short(),
            found.id.short()
        ));
        Ok(Reply::new(
            views::resolved(json!({"annotationId": note.id, "annotation": note}), &found),
            text,
        ))
    }
}
