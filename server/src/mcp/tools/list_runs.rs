//! `list_runs`.

use exhibit_capture::{Origin, RunSummary, Status};
use exhibit_cas::Id;
use exhibit_service::{Operation, Result, operations};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::brief::Brief;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};
use crate::mcp::window::Window;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct ListRuns {
    /// Up to 50; default 20.
    limit: Option<u32>,
    /// From `next_offset`.
    offset: Option<u32>,
    /// Only those that failed or timed out.
    failed_only: Option<bool>,
    /// Only those with this status.
    status: Option<Status>,
    /// Only those of this check.
    check: Option<String>,
    /// Only those of this Git revision.
    commit: Option<String>,
    /// Only those made there.
    origin: Option<Origin>,
    /// List publications, other machines' too.
    published: Option<bool>,
}

#[derive(Serialize)]
struct Runs {
    runs: Vec<Brief>,
    next_offset: Option<usize>,
}

#[derive(Serialize)]
struct RunView<'a> {
    #[serde(flatten)]
    summary: &'a RunSummary,
    run_id: Id,
    /// Takes the place of the summary's own, so that it is there only when true.
    partial: Option<bool>,
}

impl ListRuns {
    pub(super) fn recent(offset: Option<u32>, limit: Option<u32>) -> Self {
        Self {
            offset,
            limit,
            ..Self::default()
        }
    }
}

impl Tool for ListRuns {
    const NAME: &str = "list_runs";
    const ABOUT: &str = "The project's test runs, newest first.";

    fn offers() -> Offers {
        Offers::One(operations::ListRuns::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, self.limit)?;
        let list = session.call(operations::ListRuns {
            failed: self.failed_only == Some(true),
            status: self.status,
            check: self.check,
            commit: self.commit,
            origin: self.origin,
            covered: false,
            published: self.published == Some(true),
            paging: window.paging(),
        })?;
        let page = window.fill(list.runs.iter().map(view));
        Ok(Reply::new(Runs {
            runs: page.items,
            next_offset: page.next_offset,
        }))
    }
}

fn view(summary: &RunSummary) -> Brief {
    let view = RunView {
        summary,
        run_id: summary.run_id,
        partial: summary.partial.then_some(true),
    };
    Brief::of(&view, 100)
}
