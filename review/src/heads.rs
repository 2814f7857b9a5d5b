//! Things that have a current version. Each version is a record that is written once, under its head's name
//! and its number, so of two who write the next one, one gets a conflict. With a remote, it is claimed there first.

use std::collections::BTreeMap;
use std::time::Duration;

use exhibit_capture::RecordKind;
use exhibit_cas::{Draft, ErrorCode, Id, Query, RecordKey, Store, canonical};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::candidate::hashed;
use crate::fetch::{Fetcher, Originals};
use crate::versioned::parse_versioned;
use crate::{Error, Result};

const PROJECT_LABEL: &str = "project";
const HEAD_LABEL: &str = "head";
const LEASE_PATIENCE: Duration = Duration::from_secs(60);

/// What a head can hold.
pub(crate) trait Value: Clone + Serialize + DeserializeOwned {
    const KIND: RecordKind;
    const IS_SHARED: bool;

    /// Adds what a version with this value must keep from being forgotten.
    fn hold(&self, draft: Draft) -> Draft {
        draft
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Version<T> {
    format_version: u64,
    pub project: String,
    pub name: String,
    /// It counts from 1.
    pub number: u64,
    pub value: T,
}

fn key_of<T: Value>(project: &str, name: &str, number: u64) -> RecordKey {
    T::KIND.key(Id::derived(&[
        T::KIND.into_str(),
        project,
        name,
        &number.to_string(),
    ]))
}

impl<T: Value> Version<T> {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        parse_versioned(bytes, T::KIND.into_str(), |version: &Self| {
            version.format_version
        })
    }

    pub(crate) fn draft(&self) -> Draft {
        let mut draft = Draft::new(
            key_of::<T>(&self.project, &self.name, self.number),
            canonical::to_vec(self),
        )
        .labelled(PROJECT_LABEL, [hashed(&self.project)])
        .labelled(HEAD_LABEL, [hashed(&self.name)]);
        if !T::IS_SHARED && self.number > 1 {
            // Then an age rule forgets all of a head, or none of it.
            draft = draft.needing([key_of::<T>(&self.project, &self.name, self.number - 1)]);
        }
        self.value.hold(draft)
    }

    /// Where a remote's index lists it.
    pub(crate) fn index_entry(&self) -> Vec<String> {
        let draft = self.draft();
        let record = draft.record();
        vec![
            T::KIND.into_str().into(),
            hashed(&self.project),
            hashed(&self.name),
            self.number.to_string(),
            record.key.id.clone(),
            record.manifest.short(),
        ]
    }
}

/// The heads of one project.
#[derive(Clone)]
pub(crate) struct Heads<'a> {
    pub store: &'a Store,
    /// For the remote's lasting part.
    pub fetcher: Option<Fetcher>,
    pub project: String,
}

impl Heads<'_> {
    fn query<T: Value>(&self) -> Query {
        T::KIND
            .query()
            .labelled(PROJECT_LABEL, hashed(&self.project))
    }

    fn index_folder<T: Value>(&self) -> Vec<String> {
        vec![T::KIND.into_str().into(), hashed(&self.project)]
    }

    fn read<T: Value>(&self, query: &Query) -> Result<Vec<Version<T>>> {
        let mut versions: Vec<Version<T>> = Vec::new();
        for record in self.store.list(query)? {
            versions.push(record.parse_manifest(self.store)?);
        }
        versions.sort_by(|a, b| (&a.name, a.number).cmp(&(&b.name, b.number)));
        Ok(versions)
    }

    /// Every version of `name` that the store has, oldest first.
    pub(crate) fn versions<T: Value>(&self, name: &str) -> Result<Vec<Version<T>>> {
        self.read(&self.query::<T>().labelled(HEAD_LABEL, hashed(name)))
    }

    /// The newest version of `name` that the store has. A store receives a head's versions in their order.
    pub(crate) fn current<T: Value>(&self, name: &str) -> Result<Option<Version<T>>> {
        let query = self.query::<T>().labelled(HEAD_LABEL, hashed(name));
        Ok(self.read(&query.page(0, 1))?.pop())
    }

    /// Every version of every head, by name and oldest first.
    pub(crate) fn all<T: Value>(&self) -> Result<BTreeMap<String, Vec<Version<T>>>> {
        let mut by_name = BTreeMap::<String, Vec<Version<T>>>::new();
        for version in self.read::<T>(&self.query::<T>())? {
            by_name
                .entry(version.name.clone())
                .or_default()
                .push(version);
        }
        Ok(by_name)
    }

    /// Takes the versions that the remote has and the store lacks.
    pub(crate) fn pull<T: Value>(&self) -> Result<()> {
        let Some(fetcher) = &self.fetcher else {
            return Ok(());
        };
        let mut listed = Vec::new();
        for entry in fetcher.remote.search_index(&self.index_folder::<T>())? {
            if let [_, number, id, manifest] = &entry[..] {
                listed.push((
                    number.parse::<u64>().unwrap_or(0),
                    T::KIND.key(id),
                    manifest.clone(),
                ));
            }
        }
        listed.sort();
        for (number, key, manifest) in listed {
            match self.store.find(&key)? {
                None => fetcher.fetch(&key, Originals::Keep)?,
                Some(own) if own.manifest.short() == manifest => {}
                Some(_) => {
                    return Err(Error::Conflict(format!(
                        "this store made its own version {number} of a {} before it had the remote, which has another; \
                         use the remote with a new store",
                        T::KIND.into_str().replace('_', " ")
                    )));
                }
            }
        }
        Ok(())
    }

    /// Makes `value` the version after `current`. It is `None` if somebody else has made that version.
    pub(crate) fn advance<T: Value>(
        &self,
        name: &str,
        current: Option<&Version<T>>,
        value: T,
    ) -> Result<Option<Version<T>>> {
        let version = Version {
            format_version: 1,
            project: self.project.clone(),
            name: name.to_owned(),
            number: current.map_or(1, |current| current.number.saturating_add(1)),
            value,
        };
        match self.claim(&version) {
            Ok(()) => Ok(Some(version)),
            Err(error) if error.kind() == ErrorCode::Conflict => {
                self.learn_of::<T>(name, version.number)?;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn claim<T: Value>(&self, version: &Version<T>) -> Result<()> {
        // Writing a record again is no conflict, and two who write the same version must not both be first.
        let _turn = self.store.lease(
            &version.draft().record().key.to_string(),
            "another writer",
            LEASE_PATIENCE,
        )?;
        if self.store.find(&version.draft().record().key)?.is_some() {
            return Err(Error::Conflict(String::new()));
        }
        if let Some(fetcher) = self.fetcher.as_ref().filter(|_| T::IS_SHARED) {
            // Versions from before the store had this remote go first.
            let listed = fetcher
                .remote
                .search_index(&[self.index_folder::<T>(), vec![hashed(&version.name)]].concat())?;
            for earlier in self.versions::<T>(&version.name)? {
                if listed
                    .iter()
                    .all(|entry| entry.first() != Some(&earlier.number.to_string()))
                {
                    self.send(fetcher, &earlier)?;
                }
            }
            self.send(fetcher, version)?;
        }
        self.store.commit(version.draft())?;
        Ok(())
    }

    fn send<T: Value>(&self, fetcher: &Fetcher, version: &Version<T>) -> Result<()> {
        self.store
            .outgoing_unsaved(version.draft())?
            .push(&fetcher.remote)?;
        Ok(fetcher.remote.add_to_index(&version.index_entry())?)
    }

    /// The index is written last, so the winner of a race, or a writer that was stopped, may not be in it.
    fn learn_of<T: Value>(&self, name: &str, number: u64) -> Result<()> {
        let key = key_of::<T>(&self.project, name, number);
        if let Some(fetcher) = self.fetcher.as_ref().filter(|_| T::IS_SHARED)
            && self.store.find(&key)?.is_none()
        {
            fetcher.fetch(&key, Originals::Keep)?;
            let version: Version<T> = self.store.record(&key)?.parse_manifest(self.store)?;
            fetcher.remote.add_to_index(&version.index_entry())?;
        }
        Ok(())
    }
}
