//! Checks that bring their own files, and need no commit.

use exhibit_cas::Id;
use exhibit_review::Workspace;
use exhibit_review::collections::Storage;
use exhibit_review::flows::{FlowEdit, FlowSummary, TransferView};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Result};

/// Takes the remote's newer versions before a plan is made. A remote that is away stops no check.
pub(super) fn pull_flows(workspace: &Workspace) -> Option<String> {
    workspace.remote()?;
    let error = workspace.flow_base().ok()?.pull().err()?;
    tracing::warn!(%error, "the remote's flows could not be read");
    Some(format!("only this store's flows are known: {error}"))
}

/// Creates a flow, where its collection keeps new ones.
#[derive(JsonSchema)]
pub struct CreateFlow {
    pub name: String,
    pub source: String,
    /// Any id, which makes the request safe to repeat.
    pub request_id: Option<String>,
}

impl Operation for CreateFlow {
    const NAME: &str = "create_flow";
    const ACCESS: Access = Access::Publish;
    type Reply = FlowSummary;

    fn perform(self, call: &Call) -> Result<FlowSummary> {
        let workspace = call.workspace()?;
        let collection = workspace
            .collections()
            .find(workspace.own_collection()?.as_str())?;
        let storage = collection
            .map(|collection| collection.storage)
            .unwrap_or_default();
        if storage == Storage::Repository {
            call.caller
                .role
                .require(Access::Author, "storage = repository")?;
        }
        let request_id = self.request_id.as_deref();
        Ok(workspace.flow_base()?.create(
            &self.name,
            &self.source,
            storage,
            request_id,
            call.caller.trusts_flows,
        )?)
    }
}

/// Lists the project's flows.
#[derive(JsonSchema)]
pub struct ListFlows;

#[derive(Serialize, JsonSchema)]
pub struct FlowList {
    pub flows: Vec<FlowSummary>,
}

impl Operation for ListFlows {
    const NAME: &str = "list_flows";
    const ACCESS: Access = Access::Read;
    type Reply = FlowList;

    fn perform(self, call: &Call) -> Result<FlowList> {
        let workspace = call.workspace()?;
        let flows = workspace.flow_base()?;
        flows.pull()?;
        Ok(FlowList {
            flows: flows.list()?,
        })
    }
}

/// Gives a flow's source.
#[derive(JsonSchema)]
pub struct ReadFlow {
    /// Its id or slug.
    pub flow: String,
    /// As it is now by default.
    pub version: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct FlowSource {
    #[serde(flatten)]
    pub flow: FlowSummary,
    pub source: String,
}

impl From<FlowSummary> for FlowSource {
    fn from(flow: FlowSummary) -> Self {
        Self {
            source: flow.source.clone(),
            flow,
        }
    }
}

impl Operation for ReadFlow {
    const NAME: &str = "read_flow";
    const ACCESS: Access = Access::Read;
    type Reply = FlowSource;

    fn perform(self, call: &Call) -> Result<FlowSource> {
        let workspace = call.workspace()?;
        let flows = workspace.flow_base()?;
        flows.pull()?;
        Ok(flows.read(&self.flow, self.version)?.into())
    }
}

/// Saves a flow's next version, unless somebody else has.
#[derive(JsonSchema)]
pub struct SaveFlow {
    /// Its id or slug.
    pub flow: String,
    pub edit: FlowEdit,
}

impl Operation for SaveFlow {
    const NAME: &str = "save_flow";
    const ACCESS: Access = Access::Publish;
    type Reply = FlowSummary;

    fn perform(self, call: &Call) -> Result<FlowSummary> {
        Ok(call
            .workspace()?
            .flow_base()?
            .save(&self.flow, self.edit, call.caller.trusts_flows)?)
    }
}

/// Lets one version of a flow run on this machine.
#[derive(JsonSchema)]
pub struct TrustFlow {
    /// Its id or slug.
    pub flow: String,
    /// By default the newest that this store has, which is the one that was last shown.
    pub version: Option<u64>,
}

impl Operation for TrustFlow {
    const NAME: &str = "trust_flow";
    const ACCESS: Access = Access::Person;
    type Reply = FlowSource;

    fn perform(self, call: &Call) -> Result<FlowSource> {
        let workspace = call.workspace()?;
        let flows = workspace.flow_base()?;
        if self.version.is_some() || flows.read(&self.flow, None).is_err() {
            flows.pull()?;
        }
        Ok(flows.trust(&self.flow, self.version)?.into())
    }
}

/// One step of a flow's move between the knowledge base and the repository.
#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
pub enum MoveFlow {
    Preview { flow: String, to: Storage },
    Stage(Id),
    Commit(Id),
    Inspect(Id),
    Cancel(Id),
}

impl Operation for MoveFlow {
    const NAME: &str = "move_flow";
    const ACCESS: Access = Access::Author;
    type Reply = TransferView;

    fn perform(self, call: &Call) -> Result<TransferView> {
        let workspace = call.workspace()?;
        let flows = workspace.flow_base()?;
        let transfer = match self {
            Self::Preview { flow, to } => flows.preview_move(&flow, to),
            Self::Stage(id) => flows.stage_move(id),
            Self::Commit(id) => flows.commit_move(id),
            Self::Inspect(id) => flows.inspect_move(id),
            Self::Cancel(id) => flows.cancel_move(id),
        };
        Ok(transfer?)
    }
}
