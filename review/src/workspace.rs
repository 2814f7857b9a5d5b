//! A store with its surroundings, and finding things in it by id.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use exhibit_capture::{Project, Run};
use exhibit_cas::{Digest, Id, IdPrefix, Objects, Query, Record, RecordKey, Remote, Store};
use rayon::prelude::*;

use crate::read::TextIndex;
use crate::{
    Error, Findings, Manifest, Publication, Result, Review, ReviewSummary, Selection, knowledge,
    publication, review,
};

/// What an id can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A run or a publication.
    Run,
    /// A review.
    Review,
    /// A knowledge revision.
    Knowledge,
    /// A publication, or the reservation of one.
    Reservation,
}

impl Subject {
    pub(crate) fn kinds(self) -> &'static [&'static str] {
        match self {
            Self::Run => &[Run::KINDS[0], publication::KIND],
            Self::Review => &[review::KIND],
            Self::Knowledge => &[knowledge::KIND],
            Self::Reservation => &[crate::publish::RESERVATION, publication::KIND],
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Review => "review",
            Self::Knowledge => "knowledge revision",
            Self::Reservation => "reservation",
        }
    }
}

/// What a prefix turned out to name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resolved {
    /// The whole id.
    pub id: Id,
    /// What it names.
    pub subject: Subject,
    /// What was typed, if that was less than the whole id.
    pub from: Option<String>,
}

/// What was worked out from content that cannot change, so that paging does not work it out again.
#[derive(Debug)]
pub(crate) struct Memo<T>(Mutex<HashMap<Digest, Arc<T>>>);

impl<T> Memo<T> {
    const CAPACITY: usize = 32;

    pub(crate) fn get(&self, key: Digest, make: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().get(&key) {
            return Ok(value.clone());
        }
        let value = make()?;
        let mut known = known();
        if known.len() == Self::CAPACITY {
            known.clear();
        }
        known.insert(key, value.clone());
        Ok(value)
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// A store, the directory that paths and revisions are read from, and perhaps a remote.
#[derive(Debug)]
pub struct Workspace {
    pub(crate) store: Store,
    pub(crate) directory: PathBuf,
    pub(crate) remote: Option<Remote>,
    pub(crate) team: String,
    publications: Memo<Publication>,
    reviews: Memo<Review>,
    pub(crate) findings: Memo<Findings>,
    pub(crate) text_indexes: Memo<TextIndex>,
    pub(crate) diffs: Memo<Mutex<std::fs::File>>,
}

impl Workspace {
    /// A workspace of the team `local`, with no remote.
    pub fn new(store: Store, directory: &Path) -> Self {
        let (publications, reviews, findings, text_indexes, diffs) = Default::default();
        Self {
            store,
            directory: directory.into(),
            remote: None,
            team: "local".into(),
            publications,
            reviews,
            findings,
            text_indexes,
            diffs,
        }
    }

    /// Sets where to look for what the store lacks, and where to push.
    pub fn with_remote(self, remote: Remote) -> Self {
        Self {
            remote: Some(remote),
            ..self
        }
    }

    /// Sets the team whose selections it publishes.
    pub fn with_team(self, team: &str) -> Self {
        Self {
            team: team.into(),
            ..self
        }
    }

    /// Its store.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Its remote.
    pub fn remote(&self) -> Option<&Remote> {
        self.remote.as_ref()
    }

    /// Its team.
    pub fn team(&self) -> &str {
        &self.team
    }

    /// The project that holds its directory.
    pub fn project(&self) -> Result<Project> {
        Ok(Project::open(&self.directory)?)
    }

    /// Finds the one of `subjects` whose id starts with `prefix`: in the store, or else in the remote,
    /// from where its manifests are then fetched.
    pub fn resolve(&self, prefix: &str, subjects: &[Subject]) -> Result<Resolved> {
        let typed: IdPrefix = prefix.parse()?;
        let found = self.resolve_here(&typed, subjects)?.map_or_else(
            || self.resolve_remote(&typed, subjects, false),
            |found| Ok(Some(found)),
        )?;
        let nouns = || {
            subjects
                .iter()
                .map(|subject| subject.noun())
                .collect::<Vec<_>>()
                .join(" or ")
        };
        found.ok_or_else(|| Error::NotFound(format!("no {} has the id `{prefix}`", nouns())))
    }

    pub(crate) fn resolve_here(
        &self,
        prefix: &IdPrefix,
        subjects: &[Subject],
    ) -> Result<Option<Resolved>> {
        let kinds = subjects.iter().flat_map(|subject| subject.kinds());
        pick(
            prefix,
            subjects,
            &kinds
                .map(|kind| self.store.matching(kind, prefix))
                .collect::<Result<Vec<_>, _>>()?
                .concat(),
        )
    }

    pub(crate) fn resolve_remote(
        &self,
        prefix: &IdPrefix,
        subjects: &[Subject],
        keep: bool,
    ) -> Result<Option<Resolved>> {
        let Some(remote) = &self.remote else {
            return Ok(None);
        };
        let keys = remote.matching(prefix)?;
        let Some(found) = pick(prefix, subjects, &keys)? else {
            return Ok(None);
        };
        let mut its_keys = keys.iter().filter(|key| {
            key.id == found.id.to_string() && found.subject.kinds().contains(&key.kind.as_str())
        });
        its_keys.try_for_each(|key| self.fetch(key, keep))?;
        Ok(Some(found))
    }

    /// The publication `id` or, if it is a run that has none, what its default one would be. It writes nothing.
    pub fn publication(&self, id: Id) -> Result<Arc<Publication>> {
        if let Some(record) = self.store.find(&RecordKey::new(publication::KIND, id))? {
            return self.published(&record);
        }
        let of_run = || Ok(Publication::new(Manifest::of(Run::load(&self.store, id)?)));
        match self.store.find(&RecordKey::new(Run::KINDS[1], id))? {
            Some(end) => self.publications.get(end.manifest, of_run),
            None => of_run(),
        }
    }

    pub(crate) fn published(&self, record: &Record) -> Result<Arc<Publication>> {
        self.publications.get(record.manifest, || {
            Publication::parse(self.store.read(&record.manifest)?)
        })
    }

    /// The review `id`.
    pub fn review(&self, id: Id) -> Result<Arc<Review>> {
        let record = self.store.record(&RecordKey::new(review::KIND, id))?;
        self.reviews.get(record.manifest, || {
            self.prepare(&self.store.read(&record.manifest)?)
                .map(Arc::new)
        })
    }

    /// Checks a selection against the publications that it names, without publishing it.
    pub(crate) fn prepare(&self, selection: &[u8]) -> Result<Review> {
        let (selection, text) = Selection::parse(selection)?;
        let find = |kind: &str, id: Id, field: String| {
            let key = RecordKey::new(kind, id);
            if self.store.find(&key)?.is_none() && self.remote.is_some() {
                self.resolve_remote(&id.into(), &[Subject::Run, Subject::Knowledge], false)?;
            }
            self.store.find(&key)?.ok_or_else(|| {
                Error::InvalidSelection(format!("`{field}`: {key} is not published"))
            })
        };
        for (side, named) in selection
            .knowledge
            .each()
            .into_iter()
            .filter_map(|(side, named)| Some((side, (*named)?)))
        {
            if find(knowledge::KIND, named.id, format!("knowledge.{side}.id"))?.manifest
                != named.manifest_hash
            {
                return Err(Error::InvalidSelection(format!(
                    "`knowledge.{side}.manifestHash` disagrees with the revision `{}`",
                    named.id
                )));
            }
        }
        let runs = selection.runs.par_iter().enumerate();
        let publications = runs
            .map(|(position, run)| {
                self.published(&find(
                    publication::KIND,
                    run.id,
                    format!("runs[{position}].id"),
                )?)
            })
            .collect::<Result<_>>()?;
        Review::join(selection, text, publications, &|digest| {
            Ok(self.store.read(digest)?)
        })
    }

    /// At most `limit` publications after the first `offset`, newest first. They may come from other stores.
    pub fn publications(&self, offset: usize, limit: usize) -> Result<Vec<Arc<Publication>>> {
        self.store
            .list(&Query::new(publication::KIND).page(offset, limit))?
            .iter()
            .map(|record| self.published(record))
            .collect()
    }

    /// At most `limit` reviews after the first `offset`, newest first.
    pub fn reviews(&self, offset: usize, limit: usize) -> Result<Vec<ReviewSummary>> {
        Ok(self
            .store
            .list(&Query::new(review::KIND).page(offset, limit))?
            .iter()
            .map(Record::summary)
            .collect::<Result<_, _>>()?)
    }
}

fn pick(prefix: &IdPrefix, subjects: &[Subject], keys: &[RecordKey]) -> Result<Option<Resolved>> {
    let mut found = BTreeMap::<Id, Subject>::new();
    for subject in subjects {
        for id in keys
            .iter()
            .filter(|key| subject.kinds().contains(&key.kind.as_str()))
            .filter_map(|key| key.id.parse().ok())
        {
            found.entry(id).or_insert(*subject);
        }
    }
    if found.len() > 1 {
        return Err(Error::Ambiguous {
            prefix: prefix.to_string(),
            ids: found.into_keys().collect(),
        });
    }
    Ok(found.pop_first().map(|(id, subject)| Resolved {
        id,
        subject,
        from: (!prefix.is_whole()).then(|| prefix.to_string()),
    }))
}
