//! A project's tests over time.

use exhibit_review::{HistoryQuery, TestHistory};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Paging, Result};

/// Lists the project's tests, with those that fail or flake most first.
#[derive(JsonSchema)]
pub struct QueryHistory {
    pub query: HistoryQuery,
    pub paging: Paging,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestList {
    pub tests: Vec<TestHistory>,
    pub next_offset: Option<usize>,
}

impl Operation for QueryHistory {
    const NAME: &str = "history";
    const ACCESS: Access = Access::Read;
    type Reply = TestList;

    fn perform(self, call: &Call) -> Result<TestList> {
        let workspace = call.workspace()?;
        let mut tests =
            workspace.history(&self.query, self.paging.offset, self.paging.fetched())?;
        let next_offset = self.paging.cut(&mut tests);
        Ok(TestList { tests, next_offset })
    }
}
