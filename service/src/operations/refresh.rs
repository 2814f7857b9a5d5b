//! The task of bringing knowledge pages up to date with a change.

use std::sync::Arc;

use exhibit_capture::Git;
use exhibit_cas::{ErrorCode, Id};
use exhibit_review::knowledge::{AffectedPage, Refresh};
use exhibit_review::{Findings, Sides, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Failure, Operation, Result};

/// So many of the newest reviews are tried for one of the change.
const MAX_REVIEWS: usize = 200;

const UPDATE: &str = "Read each page, and the code at `candidate_commit`. Rewrite what no longer holds, so that the page \
states the application as it is and tells no history. Add a page for new behaviour that none covers.";
const START: &str = "There are no pages yet. Read the code at `candidate_commit`, and write a page for each part of the \
application that states it as it is.";

/// Says what a change touched, and which pages speak of that. It writes nothing, and calls no model.
#[derive(JsonSchema)]
pub struct PrepareRefresh {
    pub base_ref: String,
    pub candidate_ref: String,
    /// The revision to refresh. By default the one that the project reads now.
    pub revision_id: Option<String>,
    /// Says that the caller expects no pages yet, which is a conflict if there are some.
    pub uninitialized: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct RefreshTask {
    #[serde(flatten)]
    pub heading: RefreshHeading,
    /// Those with the most lines first.
    pub changed_files: Vec<ChangedFile>,
    /// The likeliest first.
    pub pages: Vec<AffectedPage>,
}

#[derive(Serialize, JsonSchema)]
pub struct RefreshHeading {
    pub task: &'static str,
    pub base_commit: String,
    pub candidate_commit: String,
    pub revision_id: Option<Id>,
    /// The newest review of the candidate, if there is one.
    pub review_id: Option<Id>,
    pub headline: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub added: u64,
    pub removed: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

impl Operation for PrepareRefresh {
    const NAME: &str = "prepare_refresh";
    const ACCESS: Access = Access::Edit;
    type Reply = RefreshTask;

    fn perform(self, call: &Call) -> Result<RefreshTask> {
        let workspace = call.workspace()?;
        let project = workspace.project()?;
        let Some(git) = project.git() else {
            return Err(Failure::invalid(
                "a refresh reads the Git diff, so it needs a checkout",
            ));
        };
        let base = commit_of(git, &self.base_ref)?;
        let head = commit_of(git, &self.candidate_ref)?;
        let mut edits = git.edits(&base, Some(&head), &|_| false)?;
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.added + edit.removed));
        let (review_id, findings) = review_of(&workspace, &head)?.unzip();

        let knowledge = workspace.knowledge_base()?;
        let revision = match &self.revision_id {
            Some(prefix) => Some(knowledge.revision(prefix)?),
            None => knowledge.current()?,
        };
        let revision_id = revision.as_ref().map(|revision| revision.manifest.id);
        if self.uninitialized
            && let Some(id) = revision_id
        {
            let message = format!("the project has pages already; refresh its revision `{id}`");
            return Err(Failure::new(ErrorCode::Conflict, message));
        }

        let mut pages = Vec::new();
        if let Some(revision) = revision {
            let commits = Sides {
                base: base.as_str(),
                head: head.as_str(),
            };
            let refresh = Refresh::of(git, commits, &edits, findings.as_deref())?;
            pages = refresh.pages_in(workspace.store(), &revision)?;
        }

        let changed_files = edits.into_iter().map(|edit| ChangedFile {
            path: edit.path,
            added: edit.added,
            removed: edit.removed,
            deleted: edit.is_deleted,
        });
        let heading = RefreshHeading {
            task: if revision_id.is_some() { UPDATE } else { START },
            base_commit: base,
            candidate_commit: head,
            revision_id,
            review_id,
            headline: findings.map(|findings| findings.headline()),
        };
        Ok(RefreshTask {
            heading,
            changed_files: changed_files.collect(),
            pages,
        })
    }
}

fn commit_of(git: &Git, revision: &str) -> Result<String> {
    git.commit(revision).ok_or_else(|| {
        Failure::new(
            ErrorCode::NotFound,
            format!("`{revision}` names no commit of this checkout"),
        )
    })
}

fn review_of(workspace: &Workspace, head: &str) -> Result<Option<(Id, Arc<Findings>)>> {
    for summary in workspace.reviews_in(workspace.collection()?.as_ref(), 0, MAX_REVIEWS)? {
        if summary.head_commit.as_deref() == Some(head) {
            let review = workspace.review(summary.id)?;
            return Ok(Some((summary.id, workspace.findings(&review)?)));
        }
    }
    Ok(None)
}
