//! `manage_flows` and `get_flow_source`.

use exhibit_cas::Id;
use exhibit_review::collections::Storage;
use exhibit_review::flows::{FlowEdit, FlowSummary};
use exhibit_service::operations::{CreateFlow, ListFlows, MoveFlow, ReadFlow, SaveFlow};
use exhibit_service::{Access, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, parsed, required};
use crate::mcp::window::Window;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct ManageFlows {
    #[schemars(with = "String")]
    action: FlowAction,
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// A flow's id or slug.
    flow_id: Option<String>,
    /// What to call it. A new name keeps the slug.
    name: Option<String>,
    /// A check's keys as TOML, and an optional `[files]` table.
    source: Option<String>,
    /// Whether it stays out of plans.
    retired: Option<bool>,
    /// The version that you edited.
    base_version: Option<u64>,
    /// Instead, in the repository: its `source_hash`.
    base_hash: Option<String>,
    /// Where to move it.
    to: Option<Storage>,
    /// From `move_preview`.
    transfer_id: Option<String>,
    /// Your own id makes `create` safe to repeat.
    request_id: Option<String>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum FlowAction {
    Create,
    List,
    Save,
    MovePreview,
    MoveStage,
    MoveCommit,
    MoveInspect,
    MoveCancel,
}

impl Action for FlowAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::Create => "app name source request_id",
            Self::List => "app offset",
            Self::Save => "app flow_id source name retired base_version base_hash",
            Self::MovePreview => "app flow_id to",
            Self::MoveStage | Self::MoveCommit | Self::MoveInspect | Self::MoveCancel => {
                "app transfer_id"
            }
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::Create => (CreateFlow::ACCESS, "from `name` and `source`"),
            Self::List => (ListFlows::ACCESS, "all, and which are trusted"),
            Self::Save => (SaveFlow::ACCESS, "the next version, or `conflict`"),
            Self::MovePreview => (MoveFlow::ACCESS, "what moving `flow_id` would do"),
            Self::MoveStage => (MoveFlow::ACCESS, "writes the copy"),
            Self::MoveCommit => (MoveFlow::ACCESS, "lets the copy rule"),
            Self::MoveInspect => (MoveFlow::ACCESS, "its state and next step"),
            Self::MoveCancel => (MoveFlow::ACCESS, "undoes the stage"),
        }
    }
}

#[derive(Serialize)]
struct FlowPage {
    flows: Vec<FlowSummary>,
    next_offset: Option<usize>,
}

/// A flow that was saved, with what stands between it and a run.
#[derive(Serialize)]
struct Saved {
    #[serde(flatten)]
    flow: FlowSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

fn saved(flow: FlowSummary) -> Reply {
    let mut note = None;
    if !flow.trusted && !flow.retired {
        note = Some(format!(
            "it runs once a person has run `exhibit flows trust {}`",
            flow.slug
        ));
    }
    Reply::new(Saved { flow, note })
}

impl Tool for ManageFlows {
    const NAME: &str = "manage_flows";
    const ABOUT: &str = "Checks that need no commit, to probe a change on both sides. Load the skill `flow-authoring` first.";
    const FOR_REVIEWERS: bool = false;

    fn offers() -> Offers {
        FlowAction::offers()
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let session = session.in_collection(self.app.as_deref())?;
        let transfer_id = || {
            parsed::<Id>(
                required(self.transfer_id.as_deref(), "transfer_id")?,
                "transfer_id",
            )
        };
        match self.action {
            FlowAction::Create => Ok(saved(session.call(CreateFlow {
                name: required(self.name, "name")?,
                source: required(self.source, "source")?,
                request_id: self.request_id,
            })?)),
            FlowAction::List => {
                let page = Window::new(self.offset, None)?
                    .page_of(session.call(ListFlows)?.flows, |flow| flow);
                Ok(Reply::untrusted(FlowPage {
                    flows: page.items,
                    next_offset: page.next_offset,
                }))
            }
            FlowAction::Save => {
                let mut edit = FlowEdit {
                    source: self.source,
                    name: self.name,
                    retired: self.retired,
                    base_version: self.base_version,
                    base_hash: None,
                };
                if let Some(hash) = &self.base_hash {
                    edit.base_hash = Some(parsed(hash, "base_hash")?);
                }
                let flow = required(self.flow_id, "flow_id")?;
                Ok(saved(session.call(SaveFlow { flow, edit })?))
            }
            FlowAction::MovePreview => session.reply_to(MoveFlow::Preview {
                flow: required(self.flow_id, "flow_id")?,
                to: required(self.to, "to")?,
            }),
            FlowAction::MoveStage => session.reply_to(MoveFlow::Stage(transfer_id()?)),
            FlowAction::MoveCommit => session.reply_to(MoveFlow::Commit(transfer_id()?)),
            FlowAction::MoveInspect => session.reply_to(MoveFlow::Inspect(transfer_id()?)),
            FlowAction::MoveCancel => session.reply_to(MoveFlow::Cancel(transfer_id()?)),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetFlowSource {
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// Its id or slug.
    flow_id: String,
    /// By default the newest.
    version: Option<u64>,
}

impl Tool for GetFlowSource {
    const NAME: &str = "get_flow_source";
    const ABOUT: &str = "A flow's exact source.";
    const MAX_RESULT_CHARS: Option<usize> = Some(140_000);
    const FOR_REVIEWERS: bool = false;

    fn offers() -> Offers {
        Offers::One(ReadFlow::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let flow = session.in_collection(self.app.as_deref())?.call(ReadFlow {
            flow: self.flow_id,
            version: self.version,
        })?;
        Ok(Reply::untrusted(flow))
    }
}
