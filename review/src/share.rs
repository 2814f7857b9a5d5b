//! Moves publications and reviews between stores, in packs and through the remote.
//!
//! A record from outside is taken only if it is exactly the one that its manifest leads to. Runs and
//! findings never are: findings are computed again wherever they are needed.

use std::io::Write;
use std::path::Path;

use exhibit_capture::Run;
use exhibit_cas::{Draft, Id, Objects, Pack, Record, RecordKey};

use crate::{
    Annotation, Error, Knowledge, Publication, Resolved, Result, Review, Selection, Subject,
    Workspace,
};
use crate::{annotation, knowledge, publication, review, revision};

const SHARED: [Subject; 3] = [Subject::Review, Subject::Run, Subject::Knowledge];

fn check_record(record: &Record, objects: &dyn Objects) -> Result<()> {
    let bytes = objects.read(&record.manifest)?;
    let derived: Option<Draft> = match record.key.kind.as_str() {
        publication::KIND => Some(Publication::parse(bytes)?.draft(publication::KIND)?),
        review::KIND => Some(
            Selection::parse(&bytes).map(|(selection, text)| review::draft(&selection, &text))?,
        ),
        knowledge::KIND => Some(Knowledge::parse(bytes)?.draft()),
        annotation::KIND => Some(Annotation::parse(&bytes)?.draft()),
        _ => None,
    };
    let is_sound = derived.is_some_and(|derived| derived.record() == record);
    is_sound.then_some(()).ok_or_else(|| {
        Error::InvalidDocument(format!("{} is not what its manifest says", record.key))
    })
}

/// Checks that a pack holds only what may be shared, and that it all agrees. Returns its reviews.
pub fn check_pack(pack: &Pack) -> Result<Vec<Review>> {
    let check = || {
        pack.records()
            .iter()
            .try_for_each(|record| check_record(record, pack))?;
        let reviews = pack
            .records()
            .iter()
            .filter(|record| record.key.kind == review::KIND);
        let reviews: Vec<Review> = reviews
            .map(|record| {
                Review::assemble(&pack.read(&record.manifest)?, &|digest| {
                    Ok(pack.read(digest)?)
                })
            })
            .collect::<Result<_>>()?;
        // A manifest's bytes could be in the pack as some record's original, with none of its own originals.
        let is_recorded = |digest| {
            pack.records()
                .iter()
                .any(|record| record.manifest == digest)
        };
        let is_whole = reviews
            .iter()
            .flat_map(Review::publications)
            .all(|(_, publication)| is_recorded(publication.bytes().digest()));
        if is_whole {
            Ok(reviews)
        } else {
            Err(Error::InvalidDocument(
                "a review names a publication that it does not hold".into(),
            ))
        }
    };
    check().map_err(|error| match error.code() {
        "invalid_document" | "invalid_selection" | "missing" => {
            exhibit_cas::Error::InvalidPack(error.to_string()).into()
        }
        _ => error,
    })
}

impl Workspace {
    /// Refuses a publication from outside that has the id of another run here, which it would hide.
    fn check_id(&self, record: &Record) -> Result<()> {
        let has_run = record.key.kind == publication::KIND
            && self
                .store
                .find(&RecordKey::new(Run::KINDS[0], &record.key.id))?
                .is_some();
        if has_run && self.publication(record.key.id.parse()?)?.bytes().digest() != record.manifest
        {
            return Err(exhibit_cas::Error::Conflict(record.key.clone()).into());
        }
        Ok(())
    }

    /// The records to share for `found`. A run's default publication is made on the way.
    fn roots(&self, found: &Resolved) -> Result<Vec<RecordKey>> {
        Ok(match found.subject {
            Subject::Review => {
                let notes = self
                    .annotations(found.id)?
                    .into_iter()
                    .map(|note| RecordKey::new(annotation::KIND, note.id));
                [RecordKey::new(review::KIND, found.id)]
                    .into_iter()
                    .chain(notes)
                    .collect()
            }
            Subject::Knowledge => vec![RecordKey::new(knowledge::KIND, found.id)],
            _ => {
                let drafts = self.drafts_for([&self.publication(found.id)?])?;
                drafts
                    .into_iter()
                    .try_for_each(|draft| self.store.commit(draft).map(drop))?;
                vec![RecordKey::new(publication::KIND, found.id)]
            }
        })
    }

    /// Writes a pack of the run, review or knowledge revision `id`. Errors call the output `name`.
    pub fn pack(&self, id: &str, output: &mut dyn Write, name: &Path) -> Result<Resolved> {
        let found = self.resolve(id, &SHARED)?;
        self.store.pack(&self.roots(&found)?, output, name)?;
        Ok(found)
    }

    /// Adds what the pack at `path` holds, after proving all of it, and returns its records' keys.
    pub fn unpack(&self, path: &Path) -> Result<Vec<RecordKey>> {
        let pack = Pack::open(path)?;
        check_pack(&pack)?;
        pack.records()
            .iter()
            .try_for_each(|record| self.check_id(record))?;
        self.store.unpack(&pack)?;
        Ok(pack
            .records()
            .iter()
            .map(|record| record.key.clone())
            .collect())
    }

    /// Sends `id` and all that it holds to the remote, and returns the records that the remote lacked.
    pub fn push(&self, id: &str) -> Result<(Resolved, Vec<RecordKey>)> {
        let remote = self.remote.as_ref().ok_or(Error::NoRemote)?;
        let found = self.resolve(id, &SHARED)?;
        let roots = self.roots(&found)?;
        let sent = self.store.push(remote, &roots)?;
        // The index goes last and is written every time, in case an earlier push stopped short of it.
        for key in self.store.record(&roots[0])?.records.iter().chain(&roots) {
            if key.kind == publication::KIND {
                revision::index_entries(self.published(&self.store.record(key)?)?.manifest())
                    .try_for_each(|entry| remote.add_to_index(&entry))?;
            } else if key.kind == annotation::KIND {
                remote.add_to_index(&[
                    "annotations".into(),
                    found.id.to_string(),
                    key.id.clone(),
                ])?;
            }
        }
        Ok((found, sent))
    }

    /// Takes from the remote what an id names, or the publications that a Git revision stands for.
    /// With `keep` their originals become local; otherwise each is fetched when it is needed.
    pub fn pull(&self, what: &str, keep: bool) -> Result<Vec<(Subject, Id)>> {
        let remote = self.remote.as_ref().ok_or(Error::NoRemote)?;
        if let Some(found) = what
            .parse()
            .ok()
            .map(|prefix| self.resolve_remote(&prefix, &SHARED, keep))
            .transpose()?
            .flatten()
        {
            return Ok(vec![(found.subject, found.id)]);
        }
        let commit = self.commit_of(what)?.ok_or_else(|| {
            Error::NotFound(format!(
                "`{what}` is neither an id in `{}` nor a Git revision",
                remote.name()
            ))
        })?;
        let pulled: Vec<_> = self
            .at_commit(&commit, keep)?
            .chosen
            .iter()
            .map(|publication| (Subject::Run, publication.manifest().id))
            .collect();
        if pulled.is_empty() {
            Err(Error::NoRuns(what.into()))
        } else {
            Ok(pulled)
        }
    }

    /// Takes the record `key` from the remote, after those that it holds, and a review's annotations after it.
    pub(crate) fn fetch(&self, key: &RecordKey, keep: bool) -> Result<()> {
        let remote = self.remote.as_ref().ok_or(Error::NoRemote)?;
        let offer = remote
            .offer(key)?
            .ok_or_else(|| exhibit_cas::Error::Expired {
                key: key.clone(),
                remote: remote.name().into(),
            })?;
        check_record(offer.record(), &offer)?;
        self.check_id(offer.record())?;
        for held in offer
            .record()
            .records
            .iter()
            .filter(|_| key.kind == review::KIND)
        {
            if self.store.find(held)?.is_none() || (keep && self.store.is_remote(held)?) {
                self.fetch(held, keep)?;
            }
        }
        // Only originals stay remote, so that a review opens without the network.
        self.store
            .accept(&offer, keep || key.kind != publication::KIND)?;
        if key.kind == review::KIND {
            for note in remote
                .search_index(&["annotations".into(), key.id.clone()])?
                .concat()
                .iter()
                .map(|id| RecordKey::new(annotation::KIND, id))
            {
                // A note is advisory, so one that the remote has dropped keeps no evidence back.
                match self
                    .store
                    .find(&note)?
                    .map_or_else(|| self.fetch(&note, keep), |_| Ok(()))
                {
                    Err(Error::Store(exhibit_cas::Error::Expired { .. })) => {}
                    fetched => fetched?,
                }
            }
        }
        Ok(())
    }
}
