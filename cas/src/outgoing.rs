//! Records on their way out of a store, into a pack or to a remote.

use crate::{Digest, Document, Draft, Object, Objects, Record, RecordKey, Result, Store};

/// Some records with all that they hold, each after those that it holds.
pub struct Outgoing<'a> {
    pub(crate) store: &'a Store,
    pub(crate) records: Vec<Record>,
    /// The objects of a record that the store does not have.
    unsaved: Vec<Object>,
}

#[doc(hidden)]
impl Store {
    pub fn outgoing(&self, roots: &[RecordKey]) -> Result<Outgoing<'_>> {
        Ok(Outgoing {
            store: self,
            records: self.closure(roots)?,
            unsaved: Vec::new(),
        })
    }

    /// Commits `draft` first. A store that cannot be written still gives it, so that its evidence can be rescued.
    pub fn outgoing_draft(&self, draft: Draft) -> Result<Outgoing<'_>> {
        match self.commit(draft.clone()) {
            Ok(record) => self.outgoing(&[record.key]),
            Err(error) if error.is_unwritable() => self.outgoing_unsaved(draft),
            Err(error) => Err(error),
        }
    }

    /// Gives `draft` without committing it.
    pub fn outgoing_unsaved(&self, draft: Draft) -> Result<Outgoing<'_>> {
        let mut outgoing = self.outgoing(&Vec::from_iter(draft.record.records.clone()))?;
        outgoing.unsaved = vec![
            draft.manifest.open_as_stored(),
            Document::plain(draft.object_list()).open_as_stored(),
        ];
        outgoing.records.push(draft.record);
        Ok(outgoing)
    }
}

impl Outgoing<'_> {
    /// Those of its records, in order.
    pub fn keys(&self) -> impl Iterator<Item = &RecordKey> {
        self.records.iter().map(|record| &record.key)
    }
}

impl Objects for Outgoing<'_> {
    fn open(&self, digest: &Digest) -> Result<Object> {
        match self
            .unsaved
            .iter()
            .find(|object| object.digest() == *digest)
        {
            Some(object) => Ok(object.clone()),
            None => self.store.open(digest),
        }
    }

    fn prefetch(&self, digests: &[Digest]) -> Result<()> {
        self.store.prefetch(digests)
    }
}
