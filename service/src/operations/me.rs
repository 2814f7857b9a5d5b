//! Who is calling.

use exhibit_capture::Collection;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Result, Scope};

/// Says who the caller is taken to be, and what they may do.
#[derive(JsonSchema)]
pub struct GetMe;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    /// A token's name, or a member's.
    name: Option<String>,
    team_id: String,
    scopes: Vec<Scope>,
    /// The project that lists are limited to.
    pub collection: Option<Collection>,
    /// The team server's address.
    pub url: Option<String>,
}

impl Operation for GetMe {
    const NAME: &str = "get_me";
    const ACCESS: Access = Access::Read;
    type Reply = Me;

    fn perform(self, call: &Call) -> Result<Me> {
        let workspace = call.workspace()?;
        let mut accesses = vec![
            Access::Read,
            Access::Annotate,
            Access::Publish,
            Access::Decide,
        ];
        accesses.retain(|access| call.caller.role.permits(*access));
        Ok(Me {
            name: call.caller.name.clone(),
            team_id: workspace.team().into(),
            scopes: accesses.into_iter().filter_map(Access::scope).collect(),
            collection: workspace.collection()?,
            url: call.server_url()?,
        })
    }
}
