//! Where each baseline stands, and moving it. With a remote, the remote's word comes first.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::RecordKind;
use exhibit_cas::{ErrorCode, Objects};

use super::version::{Baseline, BaselineVersion, PROJECT_LABEL, key_of};
use crate::candidate::hashed;
use crate::fetch::{Fetcher, Originals};
use crate::revision::Revisions;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Heads {
    pub revisions: Arc<Revisions>,
}

impl Heads {
    fn fetcher(&self) -> Option<Fetcher> {
        self.revisions.fetcher.as_ref().map(Fetcher::lasting)
    }

    /// The newest version of the baseline of `check`, with its files in the store.
    pub(super) fn current(&self, project: &str, check: &str) -> Result<Option<Baseline>> {
        if let Some(fetcher) = self.fetcher() {
            let listed = fetcher
                .remote
                .search_index(&[index_folder(project), vec![hashed(check)]].concat())?;
            let mut newest = listed
                .iter()
                .filter_map(|entry| entry.first()?.parse().ok())
                .max()
                .unwrap_or(0_u64);
            // The index is written last, so a writer that was stopped may have left a version out of it.
            while fetcher
                .remote
                .offer(&key_of(project, check, newest.saturating_add(1)))?
                .is_some()
            {
                newest += 1;
            }
            if newest > 0 {
                fetcher.fetch(&key_of(project, check, newest), Originals::Keep)?;
            }
        }
        let versions = self.stored(project)?;
        match versions.iter().find(|about| about.check == check) {
            Some(newest) => self.load(newest).map(Some),
            None => Ok(None),
        }
    }

    /// Every version of the baselines of `project`, by check and then newest first.
    pub(crate) fn log(&self, project: &str) -> Result<Vec<BaselineVersion>> {
        if let Some(fetcher) = self.fetcher() {
            for entry in fetcher.remote.search_index(&index_folder(project))? {
                if let [_, _, id] = &entry[..]
                    && fetcher.store.find(&RecordKind::Baseline.key(id))?.is_none()
                {
                    fetcher.fetch(&RecordKind::Baseline.key(id), Originals::LeaveRemote)?;
                }
            }
        }
        self.stored(project)
    }

    /// The checks of `project` that have a baseline.
    pub(super) fn checks(&self, project: &str) -> Result<BTreeSet<String>> {
        Ok(self
            .log(project)?
            .into_iter()
            .map(|about| about.check)
            .collect())
    }

    fn stored(&self, project: &str) -> Result<Vec<BaselineVersion>> {
        let query = RecordKind::Baseline
            .query()
            .labelled(PROJECT_LABEL, project);
        let mut versions: Vec<BaselineVersion> = Vec::new();
        for record in self.revisions.store.list(&query)? {
            versions.push(record.summary()?);
        }
        versions.sort_by(|a, b| (&a.check, b.version).cmp(&(&b.check, a.version)));
        Ok(versions)
    }

    pub(super) fn load(&self, about: &BaselineVersion) -> Result<Baseline> {
        let store = &self.revisions.store;
        let key = key_of(&about.project, &about.check, about.version);
        if let Some(fetcher) = self.fetcher()
            && fetcher.lacks_originals(&key, Originals::Keep)?
        {
            fetcher.fetch(&key, Originals::Keep)?;
        }
        Baseline::parse(&store.read(&store.record(&key)?.manifest)?)
    }

    /// Makes `baseline` the current version, unless somebody else has taken its number.
    pub(super) fn advance(&self, baseline: &Baseline) -> Result<()> {
        let about = &baseline.about;
        self.claim(baseline).map_err(|error| match error.kind() {
            ErrorCode::Conflict => Error::BaselineMoved {
                check: about.check.clone(),
                version: about.version,
            },
            _ => error,
        })
    }

    fn claim(&self, baseline: &Baseline) -> Result<()> {
        let store = &self.revisions.store;
        let draft = baseline.draft();
        if let Some(fetcher) = self.fetcher() {
            store
                .outgoing_unsaved(draft.clone())?
                .push(&fetcher.remote)?;
            fetcher.remote.add_to_index(&index_entry(&baseline.about))?;
        }
        // A run that was pulled may have left its originals in the remote.
        let writer = store.writer()?;
        for original in &baseline.run.originals {
            writer.keep(&original.content_hash)?;
        }
        writer.commit(vec![draft])?;
        Ok(())
    }
}

fn index_folder(project: &str) -> Vec<String> {
    vec!["baselines".into(), hashed(project)]
}

/// Where a remote's index lists a version.
pub(crate) fn index_entry(about: &BaselineVersion) -> Vec<String> {
    let mut entry = index_folder(&about.project);
    entry.push(hashed(&about.check));
    entry.push(about.version.to_string());
    entry.push(key_of(&about.project, &about.check, about.version).id);
    entry
}
