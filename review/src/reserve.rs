//! Publishes a run under its author's own labels. Reserving, publishing and reading back are
//! separate facts.

use std::sync::Arc;

use exhibit_capture::{RecordKind, Run, Status};
use exhibit_cas::{Digest, Id, Objects, Store};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::find::Finder;
use crate::publication::{AppContext, Manifest, Publication};
use crate::subject::Subject;
use crate::{Error, Result};

const MAX_LABEL_BYTES: usize = 1000;

/// What was seen of a run. Callers pass it back unread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expected {
    run_id: Id,
    status: Status,
    digest: Digest,
}

/// A request to publish a run under an author's own labels.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Reservation {
    /// A new UUID for the publication.
    pub id: Id,
    /// What to call it.
    pub title: String,
    /// The run's id.
    pub run_id: String,
    /// What was seen of the run.
    pub expected: Expected,
    /// What the author declares was tested.
    pub app_context: AppContext,
}

/// How far a publication has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PublicationState {
    /// Its manifest is fixed and its originals are held.
    Reserved,
    /// A selection may name it.
    Published,
}

impl Expected {
    fn of(run_id: Id, manifest: &Manifest) -> Self {
        Self {
            run_id,
            status: manifest.status,
            digest: manifest.to_document().digest(),
        }
    }
}

impl Reservation {
    fn check_labels(&self) -> Result<()> {
        let context = &self.app_context;
        check_label("title", &self.title)?;
        check_label("appContext.app", &context.app)?;
        check_label("appContext.repository", &context.repository)?;
        if let Some(commit) = &context.revision.commit {
            check_label("appContext.revision", commit)?;
        }
        if let Some(tree) = &context.revision.tree {
            check_label("appContext.revision", tree)?;
        }
        Ok(())
    }
}

fn check_label(field: &str, label: &str) -> Result<()> {
    if label.is_empty() || label.len() > MAX_LABEL_BYTES {
        return Err(Error::Invalid(format!(
            "`{field}` must have 1 to 1,000 bytes"
        )));
    }
    Ok(())
}

/// Reserves publications, and publishes what was reserved.
#[derive(Debug)]
pub(crate) struct Reservations {
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub finder: Arc<Finder>,
}

impl Reservations {
    /// What a reservation of a run must expect.
    pub(crate) fn expected(&self, run_id: Id) -> Result<Expected> {
        let manifest = self.manifest_of_ended(run_id)?;
        Ok(Expected::of(run_id, &manifest))
    }

    fn manifest_of_ended(&self, run_id: Id) -> Result<Manifest> {
        let manifest = Manifest::of(Run::load(&self.store, run_id)?);
        self.catalog.fence.check(manifest.project_name())?;
        if manifest.status == Status::Running {
            return Err(Error::Nonterminal(run_id));
        }
        Ok(manifest)
    }

    pub(crate) fn reserve(&self, request: &Reservation) -> Result<Arc<Publication>> {
        let run_id = self.finder.resolve(&request.run_id, &[Subject::Run])?.id;
        let mut manifest = self.manifest_of_ended(run_id)?;
        if Expected::of(run_id, &manifest) != request.expected {
            return Err(Error::SourceChanged(run_id));
        }
        request.check_labels()?;

        manifest.id = request.id;
        manifest.title = request.title.clone();
        manifest.app_context = request.app_context.clone();
        self.catalog.fence.require_own(manifest.project_name())?;
        let publication = Publication::new(manifest);
        self.check_id_is_free(&publication, run_id)?;
        self.store
            .commit(publication.draft(RecordKind::Reservation))?;
        Ok(publication)
    }

    /// Refuses a publication of `run_id` whose own id is that of another run or publication.
    fn check_id_is_free(&self, publication: &Publication, run_id: Id) -> Result<()> {
        let id = publication.manifest().id;
        let key = RecordKind::Publication.key(id);
        if id != run_id && self.store.find(&RecordKind::Run.key(id))?.is_some() {
            return Err(Error::conflict(key));
        }
        if let Some(published) = self.store.find(&key)?
            && published.manifest != publication.bytes().digest()
        {
            return Err(Error::conflict(key));
        }
        Ok(())
    }

    /// Publishes the reservation `id`, after verifying every original.
    pub(crate) fn publish(&self, id: Id, manifest_hash: Digest) -> Result<Arc<Publication>> {
        let Some((_, publication)) = self.state(id)? else {
            return Err(Error::NotFound(format!("no reservation has the id `{id}`")));
        };
        let actual = publication.bytes().digest();
        if actual != manifest_hash {
            return Err(Error::ManifestMismatch { id, actual });
        }
        let originals = &publication.manifest().originals;
        let digests: Vec<Digest> = originals
            .iter()
            .map(|original| original.content_hash)
            .collect();
        let verify = |digest: &Digest| self.store.open(digest)?.verify();
        if self.store.prefetch_all(&digests)? {
            digests.par_iter().try_for_each(verify)?;
        } else {
            for digest in &digests {
                verify(digest)?;
            }
        }
        self.store
            .commit(publication.draft(RecordKind::Publication))?;
        Ok(publication)
    }

    pub(crate) fn state(&self, id: Id) -> Result<Option<(PublicationState, Arc<Publication>)>> {
        for (kind, state) in [
            (RecordKind::Publication, PublicationState::Published),
            (RecordKind::Reservation, PublicationState::Reserved),
        ] {
            if let Some(record) = self.store.find(&kind.key(id))? {
                let publication = Publication::parse(self.store.read(&record.manifest)?)?;
                return Ok(Some((state, self.catalog.unless_hidden(publication)?)));
            }
        }
        Ok(None)
    }
}
