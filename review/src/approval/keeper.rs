//! Finds and keeps decisions: in the store, in the remote's lasting part, and in a branch's file.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::{APPROVALS_NAME, RecordKind};
use exhibit_cas::{ErrorCode, Objects, Record, RecordKey, Remote};

use super::decision::{Decision, FINDING_LABEL, PROJECT_LABEL};
use super::need::Need;
use super::{Decisions, file};
use crate::Result;
use crate::candidate::hashed;
use crate::fetch::{Fetcher, Originals, fetch_each};
use crate::findings::Findings;
use crate::method::Method;
use crate::review::Review;
use crate::revision::Revisions;

#[derive(Debug)]
pub(crate) struct Keeper {
    pub revisions: Arc<Revisions>,
}

impl Keeper {
    /// The decisions on the keys of `findings`, whatever content they were made on.
    pub(crate) fn gather(&self, review: &Review, findings: &Findings) -> Result<Decisions> {
        let mut given = Decisions::default();
        let keys = keys_in(findings);
        if keys.is_empty() {
            return Ok(given);
        }
        // Two runs that are both here can be compared without the remote. Only the gate needs it.
        match self.fetch(review, || Ok(keys.clone())) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorCode::Cancelled => return Err(error),
            Err(_) => given.lacks_remote = true,
        }
        for record in self.stored(review, || Ok(keys))? {
            given.decisions.push(Decision::parse(
                &self.revisions.store.read(&record.manifest)?,
            )?);
        }
        let own = self.of_branch(review)?;
        given.from_branch = own.iter().map(Decision::id).collect();
        given.decisions.extend(own);
        Ok(given)
    }

    /// Records `decisions`, and shares them if there is a remote.
    pub(crate) fn keep(&self, decisions: &[Decision]) -> Result<()> {
        for decision in decisions {
            self.revisions
                .catalog
                .fence
                .require_own(&decision.project)?;
        }
        // One that a team server refuses must not count here, or hold up later pushes.
        if let Some(fetcher) = &self.revisions.fetcher
            && fetcher.remote.server().is_some()
        {
            for decision in decisions {
                self.revisions
                    .store
                    .outgoing_unsaved(decision.draft())?
                    .push(&fetcher.remote.lasting())?;
            }
        }
        let drafts = decisions.iter().map(Decision::draft).collect();
        let records = self.revisions.store.writer()?.commit(drafts)?;
        if let Some(fetcher) = &self.revisions.fetcher {
            self.send(&fetcher.remote, &records)?;
        }
        Ok(())
    }

    /// The records of the decisions that travel with `review`.
    pub(crate) fn records_of(&self, review: &Review) -> Result<Vec<Record>> {
        self.stored(review, || possible_keys(review))
    }

    /// Takes from the remote the decisions that travel with `review`.
    pub(crate) fn pull(&self, review: &Review) -> Result<()> {
        self.fetch(review, || possible_keys(review))
    }

    /// Returns those of `records` that the remote lacked.
    pub(crate) fn send(&self, remote: &Remote, records: &[Record]) -> Result<Vec<RecordKey>> {
        let lasting = remote.lasting();
        let mut sent = Vec::new();
        for record in records {
            sent.extend(
                self.revisions
                    .store
                    .push(&lasting, std::slice::from_ref(&record.key))?,
            );
            lasting.add_to_index(&index_entry(record))?;
        }
        Ok(sent)
    }

    /// `keys` is asked only if the project has any decision.
    fn stored(
        &self,
        review: &Review,
        keys: impl FnOnce() -> Result<BTreeSet<String>>,
    ) -> Result<Vec<Record>> {
        let query = RecordKind::Decision
            .query()
            .labelled(PROJECT_LABEL, review.project_name());
        let mut records = self.revisions.store.list(&query)?;
        if !records.is_empty() {
            let keys = keys()?;
            records.retain(|record| {
                record
                    .label(FINDING_LABEL)
                    .is_some_and(|key| keys.contains(key))
            });
        }
        Ok(records)
    }

    /// As [`stored`](Self::stored), takes from the remote those that the store lacks.
    fn fetch(
        &self,
        review: &Review,
        keys: impl FnOnce() -> Result<BTreeSet<String>>,
    ) -> Result<()> {
        let Some(fetcher) = self.revisions.fetcher.as_ref().map(Fetcher::lasting) else {
            return Ok(());
        };
        let entries = fetcher
            .remote
            .search_index(&index_folder(review.project_name()))?;
        if entries.is_empty() {
            return Ok(());
        }
        let wanted: BTreeSet<String> = keys()?.iter().map(|key| hashed(key)).collect();
        let mut missing = Vec::new();
        for entry in &entries {
            if let [finding, id] = &entry[..]
                && wanted.contains(finding)
                && fetcher.store.find(&RecordKind::Decision.key(id))?.is_none()
            {
                missing.push(RecordKind::Decision.key(id));
            }
        }
        fetch_each(&missing, |key| fetcher.fetch(key, Originals::Keep))
    }

    /// Those in the head's own file: on disk if the head is checked out, and otherwise in its commit.
    fn of_branch(&self, review: &Review) -> Result<Vec<Decision>> {
        let project = self.revisions.project()?;
        if let (Some(git), Some(head)) = (project.git(), &review.selection().head.revision.commit)
            && git.commit("HEAD").as_ref() != Some(head)
        {
            return file::parse(
                &git.read(head, APPROVALS_NAME).unwrap_or_default(),
                APPROVALS_NAME,
            );
        }
        file::read(&project.root().join(APPROVALS_NAME))
    }
}

fn keys_in(findings: &Findings) -> BTreeSet<String> {
    Need::all(findings)
        .into_iter()
        .map(|need| need.key().to_owned())
        .collect()
}

/// The keys that may need approval, found without the originals.
fn possible_keys(review: &Review) -> Result<BTreeSet<String>> {
    let method = review.pinned_method().unwrap_or(Method::NEWEST);
    Ok(keys_in(&Findings::of_manifests(method, review)?))
}

fn index_folder(project: &str) -> Vec<String> {
    vec!["decisions".into(), hashed(project)]
}

/// Where a remote's index lists the decision `record`.
pub(crate) fn index_entry(record: &Record) -> Vec<String> {
    let mut entry = index_folder(record.label(PROJECT_LABEL).unwrap_or_default());
    entry.push(hashed(record.label(FINDING_LABEL).unwrap_or_default()));
    entry.push(record.key.id.clone());
    entry
}
