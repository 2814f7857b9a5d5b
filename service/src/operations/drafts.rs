//! From uploads to a revision, and from a revision to the project's root.

use exhibit_cas::{Digest, Id};
use exhibit_review::knowledge::{DraftSummary, PageChange, RootChoice, RootOutcome};
use exhibit_review::page_diff;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Paging, Result};

/// Starts a draft over a revision, or over nothing.
#[derive(JsonSchema)]
pub struct CreateDraft {
    /// Any name, which makes the request safe to repeat.
    pub draft_id: Option<String>,
    pub base_revision_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct CreatedDraft {
    #[serde(flatten)]
    pub draft: DraftSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Operation for CreateDraft {
    const NAME: &str = "create_draft";
    const ACCESS: Access = Access::Curate;
    type Reply = CreatedDraft;

    fn perform(self, call: &Call) -> Result<CreatedDraft> {
        let workspace = call.workspace()?;
        let knowledge = workspace.knowledge_base()?;
        let id = self.draft_id.unwrap_or_else(|| Id::random().to_string());
        let draft = knowledge.create_draft(&id, self.base_revision_id.as_deref())?;
        let mut note = None;
        if let Some(root) = knowledge.root()?
            && draft.base_revision_id != Some(root)
        {
            note = Some(format!(
                "this draft is not over the root `{root}`, so it may lack the root's pages"
            ));
        }
        Ok(CreatedDraft { draft, note })
    }
}

/// Puts an upload at a path of a draft or, without one, removes the page there.
#[derive(JsonSchema)]
pub struct EditDraft {
    pub draft_id: String,
    pub path: String,
    pub upload_id: Option<String>,
    /// Keeps a late retry from undoing a later edit.
    pub operation_id: Option<String>,
}

impl Operation for EditDraft {
    const NAME: &str = "edit_draft";
    const ACCESS: Access = Access::Curate;
    type Reply = DraftSummary;

    fn perform(self, call: &Call) -> Result<DraftSummary> {
        let workspace = call.workspace()?;
        let knowledge = workspace.knowledge_base()?;
        let operation_id = self.operation_id.as_deref();
        match &self.upload_id {
            Some(upload_id) => {
                knowledge.put_page(&self.draft_id, &self.path, upload_id, operation_id)?;
            }
            None => knowledge.remove_page(&self.draft_id, &self.path, operation_id)?,
        }
        Ok(knowledge.draft(&self.draft_id)?)
    }
}

/// Ends a draft without a revision, which frees its uploads.
#[derive(JsonSchema)]
pub struct DiscardDraft {
    pub draft_id: String,
}

impl Operation for DiscardDraft {
    const NAME: &str = "discard_draft";
    const ACCESS: Access = Access::Curate;
    type Reply = DraftSummary;

    fn perform(self, call: &Call) -> Result<DraftSummary> {
        let workspace = call.workspace()?;
        let knowledge = workspace.knowledge_base()?;
        knowledge.discard_draft(&self.draft_id)?;
        Ok(knowledge.draft(&self.draft_id)?)
    }
}

/// Lists the project's drafts in this store, the open ones first.
#[derive(JsonSchema)]
pub struct ListDrafts;

#[derive(Serialize, JsonSchema)]
pub struct Drafts {
    pub root_revision_id: Option<Id>,
    pub drafts: Vec<DraftSummary>,
}

impl Operation for ListDrafts {
    const NAME: &str = "list_drafts";
    const ACCESS: Access = Access::Curate;
    type Reply = Drafts;

    fn perform(self, call: &Call) -> Result<Drafts> {
        let workspace = call.workspace()?;
        let knowledge = workspace.knowledge_base()?;
        Ok(Drafts {
            root_revision_id: knowledge.root()?,
            drafts: knowledge.drafts()?,
        })
    }
}

/// Says how a draft differs from its base.
#[derive(JsonSchema)]
pub struct DiffDraft {
    pub draft_id: String,
    pub paging: Paging,
}

#[derive(Serialize, JsonSchema)]
pub struct DraftDiff {
    pub pages: Vec<PageDiff>,
    pub next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct PageDiff {
    #[serde(flatten)]
    pub page: PageChange,
    pub added: u64,
    pub removed: u64,
    pub diff: String,
}

impl Operation for DiffDraft {
    const NAME: &str = "diff_draft";
    const ACCESS: Access = Access::Curate;
    type Reply = DraftDiff;

    fn perform(self, call: &Call) -> Result<DraftDiff> {
        let workspace = call.workspace()?;
        let changes = workspace.knowledge_base()?.draft_changes(&self.draft_id)?;
        let mut pages = Vec::new();
        for page in changes
            .into_iter()
            .skip(self.paging.offset)
            .take(self.paging.fetched())
        {
            let hashes =
                [&page.base, &page.head].map(|side| side.as_ref().map(|side| side.content_hash));
            let text = page_diff(workspace.store(), hashes)?;
            pages.push(PageDiff {
                page,
                added: text.added,
                removed: text.removed,
                diff: text.preview,
            });
        }
        let next_offset = self.paging.cut(&mut pages);
        Ok(DraftDiff { pages, next_offset })
    }
}

/// Ends a draft, and makes its revision. It selects no root.
#[derive(JsonSchema)]
pub struct PublishDraft {
    pub draft_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct PublishedDraft {
    pub revision_id: Id,
    pub manifest_hash: Digest,
}

impl Operation for PublishDraft {
    const NAME: &str = "publish_draft";
    const ACCESS: Access = Access::Curate;
    type Reply = PublishedDraft;

    fn perform(self, call: &Call) -> Result<PublishedDraft> {
        let revision = call
            .workspace()?
            .knowledge_base()?
            .publish_draft(&self.draft_id)?;
        call.share(revision.id)?;
        Ok(PublishedDraft {
            revision_id: revision.id,
            manifest_hash: revision.manifest_hash,
        })
    }
}

/// Makes a revision the one that the project reads, unless the root has moved.
#[derive(JsonSchema)]
pub struct SelectRoot(pub RootChoice);

impl Operation for SelectRoot {
    const NAME: &str = "select_root";
    const ACCESS: Access = Access::Curate;
    type Reply = RootOutcome;

    fn perform(self, call: &Call) -> Result<RootOutcome> {
        Ok(call.workspace()?.knowledge_base()?.select_root(self.0)?)
    }
}

/// Says how an attempt to select a root ended.
#[derive(JsonSchema)]
pub struct GetRootOperation {
    pub root_selection_id: String,
    /// The last attempt by default.
    pub operation_id: Option<String>,
}

impl Operation for GetRootOperation {
    const NAME: &str = "get_root_operation";
    const ACCESS: Access = Access::Curate;
    type Reply = RootOutcome;

    fn perform(self, call: &Call) -> Result<RootOutcome> {
        let workspace = call.workspace()?;
        let knowledge = workspace.knowledge_base()?;
        Ok(knowledge.root_operation(&self.root_selection_id, self.operation_id.as_deref())?)
    }
}
