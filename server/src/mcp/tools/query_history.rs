//! `query_history`.

use exhibit_review::HistoryQuery;
use exhibit_service::{Operation, Result, operations};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::brief::Brief;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};
use crate::mcp::window::Window;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct QueryHistory {
    /// A part of a test's name. Adds each match's outcomes by commit.
    test: Option<String>,
    /// Only the tests of this check.
    check: Option<String>,
    /// Only flaky tests, the flakiest first.
    flaky: Option<bool>,
    /// The slowest first.
    slow: Option<bool>,
    /// Up to 50; default 20.
    limit: Option<u32>,
    /// From `nextOffset`.
    offset: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tests {
    tests: Vec<Brief>,
    next_offset: Option<usize>,
}

impl Tool for QueryHistory {
    const NAME: &str = "query_history";
    const ABOUT: &str = "The project's tests over time: failures, flakes, durations, and since which commit one fails.";

    fn offers() -> Offers {
        Offers::One(operations::QueryHistory::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, self.limit)?;
        let history = session.call(operations::QueryHistory {
            query: HistoryQuery {
                test: self.test,
                check: self.check,
                flaky: self.flaky.unwrap_or_default(),
                slow: self.slow.unwrap_or_default(),
            },
            paging: window.paging(),
        })?;
        let page = window.fill(history.tests.iter().map(|test| Brief::of(test, 200)));
        Ok(Reply::untrusted(Tests {
            tests: page.items,
            next_offset: page.next_offset,
        }))
    }
}
