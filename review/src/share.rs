//! Moves publications and reviews between stores, in packs and through the remote.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use exhibit_capture::RecordKind;
use exhibit_cas::{Id, Outgoing, Pack, Record, RecordKey, Store};

use crate::approval::Keeper;
use crate::catalog::Catalog;
use crate::fetch::{Fetcher, Originals};
use crate::find::Finder;
use crate::foreign::check_pack;
use crate::revision::{Purpose, Revisions};
use crate::subject::{Resolved, Subject};
use crate::{Error, Result, remote_index};

/// What can be shared.
const SHARED: [Subject; 3] = [Subject::Review, Subject::Run, Subject::Knowledge];

/// Packs, unpacks, pushes and pulls.
#[derive(Debug)]
pub(crate) struct Sharer {
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub fetcher: Option<Fetcher>,
    pub finder: Arc<Finder>,
    pub revisions: Arc<Revisions>,
    pub decisions: Arc<Keeper>,
}

impl Sharer {
    pub(crate) fn pack(&self, id: &str, output: &mut dyn Write, name: &Path) -> Result<Resolved> {
        let found = self.finder.resolve(id, &SHARED)?;
        let decisions = self
            .decisions_on(&found)?
            .into_iter()
            .map(|record| record.key);
        self.outgoing(&found, decisions.collect())?
            .pack(output, name)?;
        Ok(found)
    }

    pub(crate) fn unpack(&self, path: &Path) -> Result<Vec<RecordKey>> {
        let pack = Pack::open(path)?;
        check_pack(&pack)?;
        for record in pack.records() {
            self.catalog.check_hides_no_run(record)?;
        }
        self.store.unpack(&pack)?;
        let keys = pack.records().iter().map(|record| record.key.clone());
        Ok(keys.collect())
    }

    pub(crate) fn push(&self, id: &str) -> Result<(Resolved, Vec<RecordKey>)> {
        let remote = &self.require_fetcher()?.remote;
        let found = self.finder.resolve(id, &SHARED)?;
        let outgoing = self.outgoing(&found, Vec::new())?;
        let mut series = HashMap::new();
        for key in outgoing.keys() {
            if RecordKind::of(key) == Some(RecordKind::Publication) {
                let publication = self.catalog.publication(key.id.parse()?)?;
                series.insert(key.clone(), publication.manifest().series());
            }
        }
        let mut sent = outgoing.push_in_series(remote, &series)?;
        sent.extend(self.decisions.send(remote, &self.decisions_on(&found)?)?);

        // The index goes last and is written every time, in case an earlier push stopped short of it.
        for key in outgoing.keys() {
            if RecordKind::of(key) == Some(RecordKind::Publication) {
                // Its record may be one that a full store could not save.
                let publication = self.catalog.publication(key.id.parse()?)?;
                remote_index::add_publication(remote, publication.manifest())?;
            } else {
                remote_index::add(remote, &self.store.record(key)?, &*self.store)?;
            }
        }
        Ok((found, sent))
    }

    /// Takes from the remote what `what` names as an id, or else as a Git revision.
    pub(crate) fn pull(&self, what: &str, originals: Originals) -> Result<Vec<(Subject, Id)>> {
        let fetcher = self.require_fetcher()?;
        if let Ok(prefix) = what.parse()
            && let Some(found) = fetcher.resolve(&prefix, &SHARED, originals)?
        {
            if found.subject == Subject::Review {
                self.decisions.pull(&*self.finder.review(found.id)?)?;
            }
            return Ok(vec![(found.subject, found.id)]);
        }

        let Some(commit) = self.revisions.commit_of(what)? else {
            return Err(Error::NotFound(format!(
                "`{what}` is neither an id in `{}` nor a Git revision",
                fetcher.remote.name()
            )));
        };
        let publications = self
            .revisions
            .runs_at(&commit, Purpose::Head, originals)?
            .chosen;
        if publications.is_empty() {
            return Err(Error::NoRuns(what.into()));
        }
        let pulled = publications
            .iter()
            .map(|publication| (Subject::Run, publication.manifest().id));
        Ok(pulled.collect())
    }

    fn require_fetcher(&self) -> Result<&Fetcher> {
        self.fetcher.as_ref().ok_or(Error::NoRemote)
    }

    fn decisions_on(&self, found: &Resolved) -> Result<Vec<Record>> {
        if found.subject != Subject::Review {
            return Ok(Vec::new());
        }
        self.decisions.records_of(&*self.finder.review(found.id)?)
    }

    /// The records to share for `found`, with those of `roots`. A run's default publication is made on the way.
    fn outgoing(&self, found: &Resolved, mut roots: Vec<RecordKey>) -> Result<Outgoing<'_>> {
        match found.subject {
            Subject::Review => {
                roots.push(RecordKind::Review.key(found.id));
                for note in self.catalog.annotations(found.id)? {
                    roots.push(RecordKind::Annotation.key(note.id));
                }
            }
            Subject::Knowledge => roots.push(RecordKind::Knowledge.key(found.id)),
            Subject::Run | Subject::Reservation => {
                let publication = self.catalog.publication(found.id)?;
                if let Some(draft) = self.catalog.missing_draft(&publication)? {
                    return Ok(self.store.outgoing_draft(draft)?);
                }
                roots.push(RecordKind::Publication.key(found.id));
            }
        }
        Ok(self.store.outgoing(&roots)?)
    }
}
