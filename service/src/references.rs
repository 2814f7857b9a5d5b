//! How requests name reviews, originals and themselves.

use std::sync::Arc;

use exhibit_cas::{Digest, Id};
use exhibit_review::{Blob, Error, Publication, Resolved, Review, Subject, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use crate::failure::Result;

/// Says so in a reply if an id was given by its start.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct ResolvedFrom {
    /// What was typed, if that was less than the whole id.
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_from: Option<String>,
}

impl From<Resolved> for ResolvedFrom {
    fn from(found: Resolved) -> Self {
        Self {
            resolved_from: found.from,
        }
    }
}

/// A review, and what the caller takes it to be.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ReviewRef {
    /// Its id, or the start of it.
    pub id: String,
    /// Refuse unless it has this selection hash.
    pub selection_hash: Option<String>,
    /// Refuse unless it is of this repository.
    pub repository: Option<String>,
    /// Refuse unless its head is this commit.
    pub head_commit: Option<String>,
}

impl ReviewRef {
    pub fn new(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub(crate) fn open(&self, workspace: &Workspace) -> Result<(Arc<Review>, ResolvedFrom)> {
        let found = workspace.resolve(&self.id, &[Subject::Review])?;
        let review = workspace.review(found.id)?;
        if let Some(hash) = &self.selection_hash
            && hash.parse::<Digest>().ok() != Some(review.hash())
        {
            return Err(Error::SelectionMismatch(found.id).into());
        }
        if let Some(commit) = &self.head_commit {
            review.expect_head(commit)?;
        }
        let actual = &review.selection().repository;
        if let Some(expected) = &self.repository
            && expected != actual
        {
            let message = format!("the review is of the repository `{actual}`, not `{expected}`");
            return Err(Error::Stale(message).into());
        }
        Ok((review, found.into()))
    }
}

/// An original. Its `name` is a blob id, a path, or `manifest` for its source's manifest.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub enum OriginalRef {
    /// Of a run, publication or knowledge revision.
    Stored { id: String, name: String },
    /// Of one of a review's sources.
    InReview {
        review: ReviewRef,
        source: String,
        name: String,
    },
}

impl OriginalRef {
    pub(crate) fn find(&self, workspace: &Workspace) -> Result<(Blob, ResolvedFrom)> {
        match self {
            Self::Stored { id, name } => {
                let found = workspace.resolve(id, &[Subject::Run, Subject::Knowledge])?;
                let blob = if found.subject == Subject::Knowledge {
                    workspace.knowledge(Some(id))?.blob(name)?
                } else {
                    workspace.publication(found.id)?.blob(name)?
                };
                Ok((blob, found.into()))
            }
            Self::InReview {
                review,
                source,
                name,
            } => {
                let (review, resolved) = review.open(workspace)?;
                Ok((review.blob(source, name)?, resolved))
            }
        }
    }
}

/// The run or publication whose id starts with `prefix`.
pub(crate) fn open_run(
    workspace: &Workspace,
    prefix: &str,
) -> Result<(Arc<Publication>, ResolvedFrom)> {
    let found = workspace.resolve(prefix, &[Subject::Run])?;
    Ok((workspace.publication(found.id)?, found.into()))
}

/// A request's id: the UUID that was given, or the one that any other text always leads to.
pub(crate) fn request_id(text: &str) -> Id {
    text.parse()
        .unwrap_or_else(|_| Id::derived(&["request", text]))
}

/// The id for a write. Without one from its caller, the write is not safe to repeat.
pub(crate) fn request_id_or_new(text: Option<&str>) -> Id {
    text.map(request_id).unwrap_or_else(Id::random)
}
