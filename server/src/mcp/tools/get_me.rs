//! `get_me`.

use exhibit_service::{Operation, Result, operations};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetMe {}

impl Tool for GetMe {
    const NAME: &str = "get_me";
    const ABOUT: &str = "Your name, team, scopes and collection.";
    const READS_STORE: bool = false;

    fn offers() -> Offers {
        Offers::One(operations::GetMe::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        session.reply_to(operations::GetMe)
    }
}
