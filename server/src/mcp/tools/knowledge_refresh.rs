//! `prepare_knowledge_refresh`.

use exhibit_service::operations::{PrepareRefresh, RefreshHeading};
use exhibit_service::{Failure, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::brief::{Brief, fit_briefly};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct PrepareKnowledgeRefresh {
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// The Git revision that the pages state.
    base_ref: String,
    /// The one that they should state.
    candidate_ref: String,
    /// The pages: usually the root.
    revision_id: Option<String>,
    /// Instead, where there are no pages yet.
    uninitialized: Option<bool>,
}

#[derive(Serialize)]
struct Task {
    #[serde(flatten)]
    heading: RefreshHeading,
    changed_files: Vec<Brief>,
    changed_files_omitted: usize,
    pages: Vec<Brief>,
    pages_omitted: usize,
}

impl Tool for PrepareKnowledgeRefresh {
    const NAME: &str = "prepare_knowledge_refresh";
    const ABOUT: &str =
        "What changed between two commits, and the knowledge pages that mention it.";
    const ONLY_READS: bool = true;

    fn offers() -> Offers {
        Offers::One(PrepareRefresh::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let uninitialized = self.uninitialized == Some(true);
        if self.revision_id.is_some() == uninitialized {
            return Err(Failure::invalid(
                "give exactly one of `revision_id` and `uninitialized: true`",
            ));
        }
        let task = session
            .in_collection(self.app.as_deref())?
            .call(PrepareRefresh {
                base_ref: self.base_ref,
                candidate_ref: self.candidate_ref,
                revision_id: self.revision_id,
                uninitialized,
            })?;
        let changed_files = fit_briefly(&task.changed_files, 200, 3000).items;
        let pages = fit_briefly(&task.pages, 200, 5000).items;
        Ok(Reply::untrusted(Task {
            heading: task.heading,
            changed_files_omitted: task.changed_files.len() - changed_files.len(),
            changed_files,
            pages_omitted: task.pages.len() - pages.len(),
            pages,
        }))
    }
}
