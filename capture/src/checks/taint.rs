//! Says that a check's runs so far are no longer evidence.

use exhibit_cas::{Draft, Id, Query, Store, Timestamp, canonical};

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

    /// A function that tells whether a run at `commit` of a check, started at a time, has been set aside since.
    #[doc(hidden)]
    pub fn taints<'a>(
        &self,
        store: &'a Store,
        commit: &'a str,
    ) -> impl Fn(&str, Timestamp) -> Result<bool> + use<'a> {
        let key = self.key();
        move |check, started_at| {
            for label in [
                label_of_check(&key, check),
                label_at_commit(&key, check, commit),
            ] {
                let all = store.count(&with_label(&label))?;
                if all > 0 && all > store.count(&with_label(&label).before(started_at))? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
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
