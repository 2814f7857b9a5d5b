//! `manage_collections`.

use exhibit_capture::Collection;
use exhibit_review::collections::{CollectionSummary, Storage};
use exhibit_service::operations::{
    CreateCollection, ListCollections, SelectCollection, SetStorage,
};
use exhibit_service::{Access, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, required};
use crate::mcp::window::Window;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct ManageCollections {
    #[schemars(with = "String")]
    action: CollectionAction,
    /// A collection's id or name.
    #[serde(alias = "collection_id")]
    app: Option<String>,
    /// What to call it.
    name: Option<String>,
    /// `owner/name`, if not the checkout's.
    repository: Option<String>,
    /// Where new flows are kept.
    storage: Option<Storage>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum CollectionAction {
    Create,
    List,
    Select,
    SetStorage,
}

impl Action for CollectionAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::Create => "name repository",
            Self::List => "offset",
            Self::Select => "app collection_id name",
            Self::SetStorage => "app collection_id storage",
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::Create => (CreateCollection::ACCESS, "names a project"),
            Self::List => (ListCollections::ACCESS, "all, and the selected one"),
            Self::Select => (SelectCollection::ACCESS, "makes `app` this checkout's"),
            Self::SetStorage => (SetStorage::ACCESS, "sets `storage`, and moves nothing"),
        }
    }
}

#[derive(Serialize)]
struct CollectionPage {
    selected: Option<Collection>,
    collections: Vec<CollectionSummary>,
    next_offset: Option<usize>,
}

impl Tool for ManageCollections {
    const NAME: &str = "manage_collections";
    const ABOUT: &str = "Projects, which own runs, knowledge and flows.";

    fn offers() -> Offers {
        CollectionAction::offers()
    }

    fn call(self, session: &Session) -> Result<Reply> {
        match self.action {
            CollectionAction::Create => session.reply_to(CreateCollection {
                name: self.name,
                repository: self.repository,
            }),
            CollectionAction::List => {
                let listed = session.call(ListCollections)?;
                let page = Window::new(self.offset, None)?
                    .page_of(listed.collections, |collection| collection);
                Ok(Reply::new(CollectionPage {
                    selected: listed.selected,
                    collections: page.items,
                    next_offset: page.next_offset,
                }))
            }
            CollectionAction::Select => session.reply_to(SelectCollection {
                collection: required(self.app.or(self.name), "app")?,
            }),
            CollectionAction::SetStorage => {
                let storage = required(self.storage, "storage")?;
                session
                    .in_collection(self.app.as_deref())?
                    .reply_to(SetStorage { storage })
            }
        }
    }
}
