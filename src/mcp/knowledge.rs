//! `search_kb` and `get_kb_page`.

use std::sync::Arc;

use exhibit_review::PageRequest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Server;
use super::reply::{Reply, Window, brief};
use super::tools::Call;
use crate::failure::Result;
use crate::views::merged;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchKb {
    /// Words that a page must all have, in any case. Without any, every page is listed.
    query: Option<String>,
    /// The revision. By default the newest; pass it on, so that later calls read the same one.
    revision_id: Option<String>,
    /// How many to list: 20 by default, 50 at most.
    limit: Option<u32>,
    /// Where to go on, from `next_offset`.
    offset: Option<u32>,
}

impl Call for SearchKb {
    const NAME: &str = "search_kb";
    const ABOUT: &str =
        "Searches one pinned revision of the team's knowledge pages, best match first.";

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (window, revision) = (
            Window::new(self.offset, self.limit)?,
            server.workspace.knowledge(self.revision_id.as_deref())?,
        );
        let found = server
            .workspace
            .search_knowledge(&revision, self.query.as_deref().unwrap_or_default())?;
        let (results, next) = window.of(found, |(page, line, text)| json!({"path": page.path, "title": brief(&page.title, 200), "line": line, "excerpt": brief(&text, 240)}));
        Ok(Reply::untrusted(
            json!({"revision_id": revision.manifest.id, "results": results, "next_offset": next}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetKbPage {
    /// The page's path, as search_kb gives it.
    path: String,
    /// The revision. By default the newest.
    revision_id: Option<String>,
    /// Where to go on, from `nextOffset`.
    offset: Option<u64>,
}

impl Call for GetKbPage {
    const NAME: &str = "get_kb_page";
    const ABOUT: &str =
        "Reads a page of one pinned knowledge revision, verified and in bounded parts.";

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (revision, mut request) = (
            server.workspace.knowledge(self.revision_id.as_deref())?,
            PageRequest::default(),
        );
        request.text_offset = self.offset;
        let page = server
            .workspace
            .page(&revision.blob(&self.path)?, &request)?;
        Ok(Reply::untrusted(merged(
            json!(page),
            json!({"revision_id": revision.manifest.id, "path": brief(&self.path, 200)}),
        )))
    }
}
