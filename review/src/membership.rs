//! Which project a shared record is of. It follows from manifests, so the index can be built again.

use exhibit_capture::{Collection, RecordKind};
use exhibit_cas::{Query, Record, Store};
use serde::Deserialize;

use crate::publication::UNKNOWN;
use crate::{Error, Result};

/// The one collection that a workspace is confined to, if it is.
#[derive(Debug)]
pub(crate) struct Fence(pub Option<Collection>);

impl Fence {
    /// Whether it lets a record of `project` be seen. One of no project is seen everywhere.
    pub(crate) fn shows(&self, project: &str) -> bool {
        project == UNKNOWN || self.owns(project)
    }

    pub(crate) fn owns(&self, project: &str) -> bool {
        self.0
            .as_ref()
            .is_none_or(|own| project.parse().is_ok_and(|other: Collection| other == *own))
    }

    /// Refuses a write to `project`, unless it is the own one. A record of no project would show in every other.
    pub(crate) fn require_own(&self, project: &str) -> Result<()> {
        match &self.0 {
            Some(own) if !self.owns(project) => Err(Error::NotAllowed(format!(
                "this token writes only in the collection `{own}`, and that is not of it"
            ))),
            _ => Ok(()),
        }
    }

    /// Hides a record of `project`, unless it may be seen. The error has no id, which a review's could give away.
    pub(crate) fn check(&self, project: &str) -> Result<()> {
        if self.shows(project) {
            return Ok(());
        }
        Err(Error::NotFound(
            "nothing in this collection has that id".into(),
        ))
    }
}

/// What a publication's or a knowledge revision's manifest says of its project.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Membership {
    collection: Option<Collection>,
    app_context: Option<Labels>,
}

#[derive(Deserialize)]
struct Labels {
    repository: String,
}

/// Selects the publications, reviews or knowledge revisions that `collection` sees. Without a
/// collection, it selects all.
pub(crate) fn query(
    store: &Store,
    kind: RecordKind,
    collection: Option<&Collection>,
) -> Result<Query> {
    let Some(collection) = collection else {
        return Ok(kind.query());
    };
    let owner = |record: &Record| Ok(collection_of(store, record)?.map(String::from));
    Ok(store.limit_to_scope(kind.query(), collection.as_str(), &owner)?)
}

fn collection_of(store: &Store, record: &Record) -> exhibit_cas::Result<Option<Collection>> {
    if RecordKind::of(&record.key) == Some(RecordKind::Review) {
        return collection_of_review(store, record);
    }
    let membership: Membership = record.parse_manifest(store)?;
    if membership.collection.is_some() {
        return Ok(membership.collection);
    }
    match membership.app_context {
        Some(labels) if labels.repository != UNKNOWN => Ok(labels.repository.parse().ok()),
        _ => Ok(None),
    }
}

#[derive(Deserialize)]
struct ReviewRuns {
    runs: Vec<RunId>,
}

#[derive(Deserialize)]
struct RunId {
    id: String,
}

/// A review is of its head's project, or failing that of its base's. The head's runs come last.
fn collection_of_review(store: &Store, record: &Record) -> exhibit_cas::Result<Option<Collection>> {
    let selection: ReviewRuns = record.parse_manifest(store)?;
    for run in selection.runs.iter().rev() {
        let publication = store.record(&RecordKind::Publication.key(&run.id))?;
        if let Some(collection) = collection_of(store, &publication)? {
            return Ok(Some(collection));
        }
    }
    Ok(None)
}
