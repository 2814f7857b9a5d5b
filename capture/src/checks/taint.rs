//! Says that a check's runs so far are no longer evidence.

use exhibit_cas::{Draft, Id, Query, Store, Timestamp, canonical};
use std::collections::HashSet;

use super::Project;
use crate::{RecordKind, Result};

impl Project {
    /// Makes the next plan run `check`, whatever evidence there is, and the next review run it at the base
    /// too. Repeating an `id` changes nothing.
    pub fn taint(&self, store: &Store, check: &str, id: Id) -> Result<()> {
        self.require_checks(&self.config()?, &[check.to_owned()])?;
        write(store, id, label_of_check(&self.key(), check))
    }

    /// Sets aside the runs so far of `check` at one commit.
    #[doc(hidden)]
    pub fn taint_at(&self, store: &Store, check: &str, commit: &str) -> Result<()> {
        write(
            store,
            Id::random(),
            label_at_commit(&self.key(), check, commit),
        )
    }

    /// Its taints, as the store has them now.
    #[doc(hidden)]
    pub fn taints<'a>(&self, store: &'a Store) -> Result<Taints<'a>> {
        let mut taints = Taints {
            store,
            project_key: String::new(),
            labels: HashSet::new(),
        };
        for record in store.list(&RecordKind::Taint.query())? {
            taints
                .labels
                .extend(record.label("check").map(str::to_owned));
        }
        if !taints.is_empty() {
            taints.project_key = self.key();
        }
        Ok(taints)
    }
}

/// Tells which runs of a project have been set aside.
pub struct Taints<'a> {
    store: &'a Store,
    project_key: String,
    labels: HashSet<String>,
}

impl Taints<'_> {
    /// Whether the store has none at all.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// Whether a run of `check` at `commit` has been set aside since it started.
    pub fn cover(&self, check: &str, commit: &str, started_at: Timestamp) -> Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let key = &self.project_key;
        for label in [
            label_of_check(key, check),
            label_at_commit(key, check, commit),
        ] {
            let query = with_label(&label);
            if self.labels.contains(&label)
                && self.store.count(&query)? > self.store.count(&query.before(started_at))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The id of the newest taint of `check` in the project `key`.
pub(super) fn newest(store: &Store, key: &str, check: &str) -> Result<Option<String>> {
    let query = with_label(&label_of_check(key, check));
    let newest = store.list(&query.page(0, 1))?.pop();
    Ok(newest.map(|record| record.key.id))
}

fn write(store: &Store, id: Id, label: String) -> Result<()> {
    let taint = Draft::new(RecordKind::Taint.key(id), canonical::to_vec(&label));
    store.commit(taint.labelled("check", [label]))?;
    Ok(())
}

fn with_label(label: &str) -> Query {
    RecordKind::Taint.query().labelled("check", label)
}

fn label_of_check(key: &str, check: &str) -> String {
    canonical::digest(&(key, check)).hex()
}

fn label_at_commit(key: &str, check: &str, commit: &str) -> String {
    canonical::digest(&(key, check, commit)).hex()
}
