//! Naming projects, and choosing one.

use exhibit_capture::Collection;
use exhibit_cas::ErrorCode;
use exhibit_review::collections::{CollectionSummary, Storage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Failure, Operation, Result};

/// Gives a project a name. Creating it again changes nothing.
#[derive(JsonSchema)]
pub struct CreateCollection {
    pub name: Option<String>,
    /// Its id, as `owner/name`. By default the checkout's project or, outside any, the name.
    pub repository: Option<String>,
}

impl Operation for CreateCollection {
    const NAME: &str = "create_collection";
    const ACCESS: Access = Access::Publish;
    type Reply = CollectionSummary;

    fn perform(self, call: &Call) -> Result<CollectionSummary> {
        let workspace = call.workspace()?;
        let id: Collection = match (self.repository, workspace.collection()?, &self.name) {
            (Some(repository), ..) => repository.parse()?,
            (None, None, Some(name)) => name.parse()?,
            (None, ..) => workspace.own_collection()?,
        };
        call.service.require_reach(id.as_str())?;
        Ok(workspace.collections().create(&id, self.name.as_deref())?)
    }
}

/// Lists the collections that were created, and the present one.
#[derive(JsonSchema)]
pub struct ListCollections;

#[derive(Serialize, JsonSchema)]
pub struct CollectionList {
    pub selected: Option<Collection>,
    pub collections: Vec<CollectionSummary>,
}

impl Operation for ListCollections {
    const NAME: &str = "list_collections";
    const ACCESS: Access = Access::Curate;
    type Reply = CollectionList;

    fn perform(self, call: &Call) -> Result<CollectionList> {
        let workspace = call.workspace()?;
        let selected = workspace.collection()?;
        let mut collections = workspace.collections().list()?;
        collections.retain(|known| call.service.reaches(known.collection_id.as_str()));
        if let Some(id) = &selected
            && collections.iter().all(|known| known.collection_id != *id)
        {
            collections.insert(0, CollectionSummary::implied(id.clone()));
        }
        Ok(CollectionList {
            selected,
            collections,
        })
    }
}

/// Has all that is done in this checkout, with this store, belong to a collection.
#[derive(JsonSchema)]
pub struct SelectCollection {
    /// Its id or name. `.` is the checkout's own.
    pub collection: String,
}

impl Operation for SelectCollection {
    const NAME: &str = "select_collection";
    const ACCESS: Access = Access::Author;
    type Reply = CollectionSummary;

    fn perform(self, call: &Call) -> Result<CollectionSummary> {
        let workspace = call.workspace()?;
        let project = call.project()?;
        let own = project.collection();
        let given = match &own {
            Some(own) if self.collection == "." => own.as_str(),
            _ => &self.collection,
        };
        let chosen = match (workspace.collections().find(given)?, &own) {
            (Some(created), _) => created,
            (None, Some(own)) if own.as_str().eq_ignore_ascii_case(given) => {
                CollectionSummary::implied(own.clone())
            }
            (None, _) => {
                let message =
                    format!("no collection has the id or name `{given}`; create it first");
                return Err(Failure::new(ErrorCode::NotFound, message));
            }
        };
        workspace
            .collections()
            .choose(project.root(), &chosen.collection_id)?;
        call.close_workspace();
        Ok(chosen)
    }
}

/// Says where the project's new flows are kept. It moves none.
#[derive(JsonSchema)]
pub struct SetStorage {
    pub storage: Storage,
}

impl Operation for SetStorage {
    const NAME: &str = "set_storage";
    const ACCESS: Access = Access::Publish;
    type Reply = CollectionSummary;

    fn perform(self, call: &Call) -> Result<CollectionSummary> {
        let workspace = call.workspace()?;
        Ok(workspace
            .collections()
            .set_storage(&workspace.own_collection()?, self.storage)?)
    }
}
