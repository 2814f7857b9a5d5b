//! Finds and loads things by id: in the store, or else in the remote.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::{Collection, RecordKind};
use exhibit_cas::{Id, IdPrefix, Objects, Record, Store};
use rayon::prelude::*;

use crate::cache::{Cache, Weighed};
use crate::catalog::Catalog;
use crate::fetch::{Fetcher, Originals, fetch_each};
use crate::knowledge::Knowledge;
use crate::publication::Publication;
use crate::review::Review;
use crate::selection::Selection;
use crate::subject::{Resolved, Subject};
use crate::{Error, Result, membership};

/// How many bytes of selections, with the manifests that they name, stay assembled.
const CACHED_REVIEW_BYTES: u64 = 128 << 20;
const CACHED_KNOWLEDGE_BYTES: u64 = 16 << 20;

/// Finds things wherever they are.
#[derive(Debug)]
pub(crate) struct Finder {
    store: Arc<Store>,
    catalog: Arc<Catalog>,
    fetcher: Option<Fetcher>,
    reviews: Cache<Review>,
    revisions: Cache<Knowledge>,
}

impl Finder {
    pub(crate) fn new(store: Arc<Store>, catalog: Arc<Catalog>, fetcher: Option<Fetcher>) -> Self {
        Self {
            store,
            catalog,
            fetcher,
            reviews: Cache::new(CACHED_REVIEW_BYTES),
            revisions: Cache::new(CACHED_KNOWLEDGE_BYTES),
        }
    }

    /// Finds the one of `subjects` whose id starts with `given`, and fetches it if need be.
    pub(crate) fn resolve(&self, given: &str, subjects: &[Subject]) -> Result<Resolved> {
        let prefix: IdPrefix = given.parse()?;
        if let Some(found) = self.catalog.resolve(&prefix, subjects)? {
            return Ok(found);
        }
        if let Some(fetcher) = &self.fetcher
            && let Some(found) = fetcher.resolve(&prefix, subjects, Originals::LeaveRemote)?
        {
            return Ok(found);
        }
        let nouns: Vec<&str> = subjects.iter().map(|subject| subject.noun()).collect();
        let nouns = nouns.join(" or ");
        Err(Error::NotFound(format!("no {nouns} has the id `{given}`")))
    }

    /// The knowledge revision whose id starts with `prefix`.
    pub(crate) fn knowledge(&self, prefix: &str) -> Result<Arc<Knowledge>> {
        let found = self.resolve(prefix, &[Subject::Knowledge])?;
        let record = self.store.record(&RecordKind::Knowledge.key(found.id))?;
        self.knowledge_of(&record)
    }

    fn knowledge_of(&self, record: &Record) -> Result<Arc<Knowledge>> {
        self.revisions.get_or_make(record.manifest, || {
            let revision = Knowledge::parse(self.store.read(&record.manifest)?)?;
            self.catalog.fence.check(revision.project_name())?;
            Ok(Weighed {
                weight: revision.bytes.len() as u64,
                value: Arc::new(revision),
            })
        })
    }

    /// The newest knowledge revision that `collection` sees, of those that were frozen from a folder.
    pub(crate) fn newest_frozen(
        &self,
        collection: Option<&Collection>,
    ) -> Result<Option<Arc<Knowledge>>> {
        let query = membership::query(&self.store, RecordKind::Knowledge, collection)?;
        for record in self.store.list(&query)? {
            let revision = self.knowledge_of(&record)?;
            if !revision.manifest.drafted {
                return Ok(Some(revision));
            }
        }
        Ok(None)
    }

    pub(crate) fn review(&self, id: Id) -> Result<Arc<Review>> {
        let record = self.store.record(&RecordKind::Review.key(id))?;
        self.reviews.get_or_make(record.manifest, || {
            let review = self.prepare(&self.store.read(&record.manifest)?)?;
            Ok(Weighed {
                weight: review.size_bytes(),
                value: Arc::new(review),
            })
        })
    }

    /// Checks a selection against the publications that it names, without publishing it.
    pub(crate) fn prepare(&self, selection: &[u8]) -> Result<Review> {
        self.prepare_with(selection, &*self.store)
    }

    /// As [`prepare`](Self::prepare), for a selection whose own documents are in `objects`.
    pub(crate) fn prepare_with(&self, selection: &[u8], objects: &dyn Objects) -> Result<Review> {
        let parsed = Selection::parse(selection)?;
        self.check_knowledge(&parsed.selection)?;
        let publications = self.load_publications(&parsed.selection)?;
        Review::join(parsed, publications, &|digest| {
            Ok(objects.read(digest).or_else(|_| self.store.read(digest))?)
        })
    }

    fn check_knowledge(&self, selection: &Selection) -> Result<()> {
        for (side, named) in selection.knowledge.each() {
            let Some(named) = named else {
                continue;
            };
            self.fetch_missing(RecordKind::Knowledge, [named.id])?;
            let field = format!("knowledge.{side}.id");
            let record = self.named_record(RecordKind::Knowledge, named.id, &field)?;
            self.knowledge_of(&record)?;
            if record.manifest != named.manifest_hash {
                return Err(Error::InvalidSelection(format!(
                    "`knowledge.{side}.manifestHash` disagrees with the revision `{}`",
                    named.id
                )));
            }
        }
        Ok(())
    }

    /// A selection's publications: those of its runs, and then those of its supplements.
    fn load_publications(&self, selection: &Selection) -> Result<Vec<Arc<Publication>>> {
        let named = selection.named_publications();
        self.fetch_missing(RecordKind::Publication, named.iter().map(|(id, _)| *id))?;
        named
            .par_iter()
            .enumerate()
            .map(|(position, (id, _))| {
                let field = match position.checked_sub(selection.runs.len()) {
                    Some(position) => format!("supplements[{position}].id"),
                    None => format!("runs[{position}].id"),
                };
                let record = self.named_record(RecordKind::Publication, *id, &field)?;
                self.catalog.published(&record)
            })
            .collect()
    }

    /// Fetches each of `ids` that has no record of this `kind` in the store, if the remote has it.
    fn fetch_missing(&self, kind: RecordKind, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        let Some(fetcher) = &self.fetcher else {
            return Ok(());
        };
        let mut missing = BTreeSet::new();
        for id in ids {
            if self.store.find(&kind.key(id))?.is_none() {
                missing.insert(id);
            }
        }
        fetch_each(&Vec::from_iter(missing), |id| {
            let subjects = [Subject::Run, Subject::Knowledge];
            fetcher.resolve(&IdPrefix::from(*id), &subjects, Originals::LeaveRemote)?;
            Ok(())
        })
    }

    /// The record that a selection names in `field`.
    fn named_record(&self, kind: RecordKind, id: Id, field: &str) -> Result<Record> {
        let key = kind.key(id);
        self.store
            .find(&key)?
            .ok_or_else(|| Error::InvalidSelection(format!("`{field}`: {key} is not published")))
    }
}
