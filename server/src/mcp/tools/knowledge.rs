//! `search_kb` and `get_kb_page`.

use exhibit_cas::Id;
use exhibit_review::Page;
use exhibit_service::operations::{ReadKnowledge, SearchKnowledge};
use exhibit_service::{Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::brief::brief;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};
use crate::mcp::window::Window;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct SearchKb {
    /// Words that a page must all have. None lists all.
    query: Option<String>,
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// By default the project's root. Pass it on to later calls.
    revision_id: Option<String>,
    /// Up to 50; default 20.
    limit: Option<u32>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Serialize)]
struct Results {
    revision_id: Id,
    results: Vec<Hit>,
    next_offset: Option<usize>,
}

#[derive(Serialize)]
struct Hit {
    path: String,
    title: String,
    heading: Option<String>,
    line: usize,
    excerpt: String,
}

impl Tool for SearchKb {
    const NAME: &str = "search_kb";
    const ABOUT: &str = "Searches the knowledge pages, best match first.";

    fn offers() -> Offers {
        Offers::One(SearchKnowledge::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, self.limit)?;
        let found = session
            .in_collection(self.app.as_deref())?
            .call(SearchKnowledge {
                revision: self.revision_id,
                query: self.query.unwrap_or_default(),
                paging: window.paging(),
            })?;
        let page = window.fill(found.hits.into_iter().map(|hit| Hit {
            title: brief(&hit.title, 200),
            heading: hit.heading.map(|heading| brief(&heading, 200)),
            line: hit.line,
            excerpt: brief(&hit.text, 240),
            path: hit.path,
        }));
        Ok(Reply::untrusted(Results {
            revision_id: found.revision_id,
            results: page.items,
            next_offset: page.next_offset,
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetKbPage {
    /// As search_kb gives it.
    path: String,
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// By default the project's root.
    revision_id: Option<String>,
    /// From `nextOffset`.
    offset: Option<u64>,
}

#[derive(Serialize)]
struct PageText {
    revision_id: Id,
    path: String,
    #[serde(flatten)]
    page: Page,
}

impl Tool for GetKbPage {
    const NAME: &str = "get_kb_page";
    const ABOUT: &str = "Reads a knowledge page, verified and in bounded parts.";

    fn offers() -> Offers {
        Offers::One(ReadKnowledge::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let path = brief(&self.path, 200);
        let text = session
            .in_collection(self.app.as_deref())?
            .call(ReadKnowledge {
                revision: self.revision_id,
                path: self.path,
                text_offset: self.offset,
            })?;
        Ok(Reply::untrusted(PageText {
            revision_id: text.revision_id,
            path,
            page: text.page,
        }))
    }
}
