//! Advisory notes.

use exhibit_cas::Id;
use exhibit_review::{Annotation, AnnotationContent};
use schemars::JsonSchema;
use serde::Serialize;

use crate::references::request_id_or_new;
use crate::{Access, Call, Operation, ResolvedFrom, Result, ReviewRef};

/// Adds a note to a review. It approves nothing, and waives no gap.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Annotate {
    pub review: ReviewRef,
    pub content: AnnotationContent,
    /// The finding that it is about.
    pub key: Option<String>,
    pub request_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Annotated {
    pub annotation_id: Id,
    pub annotation: Annotation,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

impl Operation for Annotate {
    const NAME: &str = "annotate";
    const ACCESS: Access = Access::Annotate;
    type Reply = Annotated;

    fn perform(mut self, call: &Call) -> Result<Annotated> {
        let workspace = call.workspace()?;
        let (review, resolved) = self.review.open(&workspace)?;
        call.project()?
            .secrets(&[])?
            .redact(&mut self.content.comment);
        let id = request_id_or_new(self.request_id.as_deref());
        let annotation = workspace.annotate(&review, id, self.content, self.key)?;
        call.share(annotation.review_id)?;
        Ok(Annotated {
            annotation_id: annotation.id,
            annotation,
            resolved,
        })
    }
}
