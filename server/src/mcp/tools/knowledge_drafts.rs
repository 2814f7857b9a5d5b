//! `manage_knowledge_drafts`.

use exhibit_cas::Id;
use exhibit_review::knowledge::{DraftSummary, RootChoice};
use exhibit_service::operations::{
    CreateDraft, DiffDraft, DiscardDraft, DraftDiff, EditDraft, ListDrafts, PublishDraft,
    SelectRoot,
};
use exhibit_service::{Access, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::mcp::brief::brief;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, required};
use crate::mcp::window::Window;

const MAX_DIFF_BYTES: usize = 7000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct ManageKnowledgeDrafts {
    #[schemars(with = "String")]
    action: DraftAction,
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// A draft. Your own id makes `create` safe to repeat.
    draft_id: Option<String>,
    /// Whose pages it starts with: usually the root.
    base_revision_id: Option<String>,
    /// A page's path.
    path: Option<String>,
    /// The page's bytes.
    upload_id: Option<String>,
    /// The new root.
    revision_id: Option<String>,
    /// The root that it replaces, if there is one.
    expected_revision_id: Option<String>,
    /// An id of your own for the selection.
    root_selection_id: Option<String>,
    /// An id of your own for this attempt.
    operation_id: Option<String>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum DraftAction {
    Create,
    Put,
    Remove,
    Diff,
    List,
    Discard,
    Publish,
    SelectRoot,
}

impl Action for DraftAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::Create => "app draft_id base_revision_id",
            Self::Put => "app draft_id path upload_id operation_id",
            Self::Remove => "app draft_id path operation_id",
            Self::Diff => "app draft_id offset",
            Self::List => "app offset",
            Self::Discard | Self::Publish => "app draft_id",
            Self::SelectRoot => {
                "app revision_id expected_revision_id root_selection_id operation_id"
            }
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::Create => (CreateDraft::ACCESS, "starts a draft"),
            Self::Put => (EditDraft::ACCESS, "makes `upload_id` the page `path`"),
            Self::Remove => (EditDraft::ACCESS, "takes `path` out"),
            Self::Diff => (DiffDraft::ACCESS, "what the draft changes"),
            Self::List => (ListDrafts::ACCESS, "the root and the drafts"),
            Self::Discard => (DiscardDraft::ACCESS, "gives the draft up"),
            Self::Publish => (PublishDraft::ACCESS, "makes it an immutable revision"),
            Self::SelectRoot => (
                SelectRoot::ACCESS,
                "makes `revision_id` what everyone reads; `conflict` if the root has moved",
            ),
        }
    }
}

#[derive(Serialize)]
struct DraftPage {
    root_revision_id: Option<Id>,
    drafts: Vec<DraftSummary>,
    next_offset: Option<usize>,
}

impl Tool for ManageKnowledgeDrafts {
    const NAME: &str = "manage_knowledge_drafts";
    const ABOUT: &str = "Gathers uploads into a knowledge revision.";

    fn offers() -> Offers {
        DraftAction::offers()
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let session = session.in_collection(self.app.as_deref())?;
        let window = Window::new(self.offset, None)?;
        let draft_id = required(self.draft_id, "draft_id");
        match self.action {
            DraftAction::Create => session.reply_to(CreateDraft {
                draft_id: draft_id.ok(),
                base_revision_id: self.base_revision_id,
            }),
            DraftAction::Put => session.reply_to(EditDraft {
                draft_id: draft_id?,
                path: required(self.path, "path")?,
                upload_id: Some(required(self.upload_id, "upload_id")?),
                operation_id: self.operation_id,
            }),
            DraftAction::Remove => session.reply_to(EditDraft {
                draft_id: draft_id?,
                path: required(self.path, "path")?,
                upload_id: None,
                operation_id: self.operation_id,
            }),
            DraftAction::Diff => diff(&session, draft_id?, window),
            DraftAction::List => {
                let listed = session.call(ListDrafts)?;
                let page = window.page_of(listed.drafts, |draft| draft);
                Ok(Reply::new(DraftPage {
                    root_revision_id: listed.root_revision_id,
                    drafts: page.items,
                    next_offset: page.next_offset,
                }))
            }
            DraftAction::Discard => session.reply_to(DiscardDraft {
                draft_id: draft_id?,
            }),
            DraftAction::Publish => session.reply_to(PublishDraft {
                draft_id: draft_id?,
            }),
            DraftAction::SelectRoot => session.reply_to(SelectRoot(RootChoice {
                revision_id: required(self.revision_id, "revision_id")?,
                expected_revision_id: self.expected_revision_id,
                root_selection_id: self.root_selection_id,
                operation_id: self.operation_id,
            })),
        }
    }
}

fn diff(session: &Session, draft_id: String, window: Window) -> Result<Reply> {
    let mut pages = session
        .call(DiffDraft {
            draft_id,
            paging: window.paging(),
        })?
        .pages;
    for page in &mut pages {
        page.diff = brief(&page.diff, MAX_DIFF_BYTES);
    }
    let page = window.fill(pages);
    Ok(Reply::untrusted(DraftDiff {
        pages: page.items,
        next_offset: page.next_offset,
    }))
}
