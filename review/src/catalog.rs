//! What the store has, by id or as a list. Nothing here asks the remote or writes.

use std::sync::Arc;

use exhibit_capture::{Collection, RecordKind, Run, Status};
use exhibit_cas::{Draft, Id, IdPrefix, Objects, Record, Store};

use crate::annotation::Annotation;
use crate::cache::{Cache, Weighed};
use crate::membership::Fence;
use crate::publication::{Manifest, Publication};
use crate::review::{REVIEW_LABEL, ReviewSummary};
use crate::subject::{self, Resolved, Subject};
use crate::{Error, Result, membership};

/// How many bytes of manifests stay parsed.
const CACHED_MANIFEST_BYTES: u64 = 128 << 20;

/// Reads the store's records.
#[derive(Debug)]
pub(crate) struct Catalog {
    store: Arc<Store>,
    pub fence: Fence,
    publications: Cache<Publication>,
}

impl Catalog {
    pub(crate) fn new(store: Arc<Store>, fence: Fence) -> Self {
        Self {
            store,
            fence,
            publications: Cache::new(CACHED_MANIFEST_BYTES),
        }
    }

    /// Finds the one of `subjects` whose id starts with `prefix`.
    pub(crate) fn resolve(
        &self,
        prefix: &IdPrefix,
        subjects: &[Subject],
    ) -> Result<Option<Resolved>> {
        let mut keys = Vec::new();
        for kind in subjects.iter().flat_map(|subject| subject.kinds()) {
            keys.extend(self.store.matching(kind.into_str(), prefix)?);
        }
        subject::resolve_among(prefix, subjects, &keys)
    }

    /// The publication `id` or, if it is a run that has none, what its default one would be.
    pub(crate) fn publication(&self, id: Id) -> Result<Arc<Publication>> {
        if let Some(record) = self.store.find(&RecordKind::Publication.key(id))? {
            return self.published(&record);
        }
        // Only a run with an end can no longer change, and so be cached.
        let Some(end) = self.store.find(&RecordKind::RunEnd.key(id))? else {
            return self.default_publication(id);
        };
        self.publications
            .get_or_make(end.manifest, || self.default_publication(id).map(weigh))
    }

    fn default_publication(&self, run_id: Id) -> Result<Arc<Publication>> {
        let run = Run::load(&self.store, run_id)?;
        self.unless_hidden(Publication::new(Manifest::of(run)))
    }

    /// The publication whose record is `record`.
    pub(crate) fn published(&self, record: &Record) -> Result<Arc<Publication>> {
        self.publications.get_or_make(record.manifest, || {
            let bytes = self.store.read(&record.manifest)?;
            self.unless_hidden(Publication::parse(bytes)?).map(weigh)
        })
    }

    /// Every publication that is loaded passes here, so a review of one that is hidden is hidden too.
    pub(crate) fn unless_hidden(&self, publication: Arc<Publication>) -> Result<Arc<Publication>> {
        self.fence.check(publication.manifest().project_name())?;
        Ok(publication)
    }

    pub(crate) fn publications(
        &self,
        collection: Option<&Collection>,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Arc<Publication>>> {
        let query = membership::query(&self.store, RecordKind::Publication, collection)?;
        let records = self.store.list(&query.page(offset, limit))?;
        records
            .iter()
            .map(|record| self.published(record))
            .collect()
    }

    pub(crate) fn reviews(
        &self,
        collection: Option<&Collection>,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<ReviewSummary>> {
        let query = membership::query(&self.store, RecordKind::Review, collection)?;
        let mut summaries = Vec::new();
        for record in self.store.list(&query.page(offset, limit))? {
            summaries.push(record.summary()?);
        }
        Ok(summaries)
    }

    /// The notes on a review, oldest first.
    pub(crate) fn annotations(&self, review_id: Id) -> Result<Vec<Annotation>> {
        let query = RecordKind::Annotation
            .query()
            .labelled(REVIEW_LABEL, review_id);
        let mut notes = Vec::new();
        for record in self.store.list(&query)? {
            let bytes = self.store.read(&record.manifest)?;
            notes.push(Annotation::parse(&bytes)?);
        }
        notes.sort_by_key(|note| (note.created_at, note.id));
        Ok(notes)
    }

    /// The record to write so that `publication` is published, unless it already is.
    pub(crate) fn missing_draft(&self, publication: &Publication) -> Result<Option<Draft>> {
        let manifest = publication.manifest();
        if manifest.status == Status::Running {
            return Err(Error::Nonterminal(manifest.id));
        }
        let known = self.store.find(&RecordKind::Publication.key(manifest.id))?;
        if known.is_some_and(|record| record.manifest == publication.bytes().digest()) {
            return Ok(None);
        }
        Ok(Some(publication.draft(RecordKind::Publication)))
    }

    /// Refuses a publication from outside that has the id of another run here, which it would hide.
    pub(crate) fn check_hides_no_run(&self, record: &Record) -> Result<()> {
        let key = &record.key;
        if RecordKind::of(key) != Some(RecordKind::Publication) {
            return Ok(());
        }
        if self.store.find(&RecordKind::Run.key(&key.id))?.is_none() {
            return Ok(());
        }
        let ours = self.publication(key.id.parse()?)?;
        if ours.bytes().digest() != record.manifest {
            return Err(Error::conflict(key.clone()));
        }
        Ok(())
    }
}

fn weigh(publication: Arc<Publication>) -> Weighed<Publication> {
    Weighed {
        weight: publication.bytes().size(),
        value: publication,
    }
}
