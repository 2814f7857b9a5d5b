//! Reading reviews.

use std::sync::Arc;

use exhibit_capture::{Counts, Status};
use exhibit_cas::{Digest, Id};
use exhibit_review::{
    Annotation, Findings, MaskUse, Note, Review, ReviewGap, ReviewSummary, Side, Sides,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Paging, ResolvedFrom, Result, ReviewRef};

/// A review's identity and verdict, without its lists.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewHeading {
    pub id: Id,
    pub selection_hash: Digest,
    /// Whether there are no gaps. It says nothing of passing.
    pub ready: bool,
    pub headline: String,
    pub counts: Sides<Counts>,
    changes: ChangeCounts,
    /// Its page on the team server, where one is known. The page is there once the review is pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// How many findings there are of each kind.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChangeCounts {
    new_failures: usize,
    cases: usize,
    expectations: usize,
    files: usize,
    coverage: usize,
    knowledge: usize,
    metrics: usize,
    lints: usize,
}

/// A review's verdict, with what a reader needs in order to weigh it.
#[derive(Serialize, JsonSchema)]
pub struct ReviewVerdict {
    #[serde(flatten)]
    pub heading: ReviewHeading,
    gaps: Vec<ReviewGap>,
    notes: Vec<Note>,
    masks: Vec<MaskUse>,
    #[serde(skip)]
    pub review: Arc<Review>,
    #[serde(skip)]
    pub findings: Arc<Findings>,
}

impl ReviewVerdict {
    pub(super) fn new(review: Arc<Review>, findings: Arc<Findings>, url: Option<String>) -> Self {
        let changes = ChangeCounts {
            new_failures: findings
                .cases
                .iter()
                .filter(|case| case.is_new_failure())
                .count(),
            cases: findings.cases.len(),
            expectations: findings.expectations.len(),
            files: findings.files.len(),
            coverage: findings.coverage.len(),
            knowledge: findings.knowledge.len(),
            metrics: findings.metrics.len(),
            lints: findings.lints.len(),
        };
        let heading = ReviewHeading {
            id: review.selection().id,
            selection_hash: review.hash(),
            ready: findings.ready,
            headline: findings.headline(),
            counts: findings.counts,
            changes,
            url,
        };
        Self {
            heading,
            gaps: findings.gaps.clone(),
            notes: findings.notes.clone(),
            masks: findings.masks.clone(),
            review,
            findings,
        }
    }

    /// The publications that it is of.
    pub fn sources(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        for (side, publication) in self.review.publications() {
            let run = publication.manifest();
            sources.push(Source {
                side,
                source_id: run.id,
                key: publication.descriptor().check.key,
                status: run.status,
                commit: run.app_context.revision.commit.clone(),
                dirty: run.observed.dirty,
            });
        }
        sources
    }
}

/// One of a review's publications.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    side: Side,
    source_id: Id,
    /// The check's name, with its shard.
    key: String,
    status: Status,
    commit: Option<String>,
    dirty: bool,
}

/// Opens a review, with its findings and notes.
#[derive(JsonSchema)]
pub struct GetReview {
    pub review: ReviewRef,
}

#[derive(Serialize, JsonSchema)]
pub struct ReviewDetails {
    #[serde(flatten)]
    pub verdict: ReviewVerdict,
    title: String,
    sources: Vec<Source>,
    /// Oldest first.
    pub annotations: Vec<Annotation>,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

impl Operation for GetReview {
    const NAME: &str = "get_review";
    const ACCESS: Access = Access::Read;
    type Reply = ReviewDetails;

    fn perform(self, call: &Call) -> Result<ReviewDetails> {
        let workspace = call.workspace()?;
        let (review, resolved) = self.review.open(&workspace)?;
        let findings = workspace.findings(&review)?;
        let annotations = workspace.annotations(review.selection().id)?;
        let title = review.selection().title.clone();
        let url = call.review_url(review.selection().id)?;
        let verdict = ReviewVerdict::new(review, findings, url);
        Ok(ReviewDetails {
            sources: verdict.sources(),
            verdict,
            title,
            annotations,
            resolved,
        })
    }
}

/// Lists reviews, newest first.
#[derive(JsonSchema)]
pub struct ListReviews {
    pub paging: Paging,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewList {
    pub reviews: Vec<ReviewSummary>,
    pub next_offset: Option<usize>,
}

impl Operation for ListReviews {
    const NAME: &str = "list_reviews";
    const ACCESS: Access = Access::Read;
    type Reply = ReviewList;

    fn perform(self, call: &Call) -> Result<ReviewList> {
        let collection = call.listed_collection()?;
        call.service.catch_up()?;
        let mut reviews = call.workspace()?.reviews_in(
            collection.as_ref(),
            self.paging.offset,
            self.paging.fetched(),
        )?;
        let next_offset = self.paging.cut(&mut reviews);
        Ok(ReviewList {
            reviews,
            next_offset,
        })
    }
}
