//! The ledgers of a project's checks, as a file of an index has them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ledger::{Entry, Ledger};
use crate::publication::Manifest;

/// A file of any other version is built again.
const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Book {
    version: u64,
    /// By the check's name.
    pub ledgers: BTreeMap<String, Ledger>,
    /// The ids of the store's runs that have been looked at, whether or not they are part of history.
    pub seen: BTreeSet<String>,
}

impl Default for Book {
    fn default() -> Self {
        Self {
            version: VERSION,
            ledgers: BTreeMap::new(),
            seen: BTreeSet::new(),
        }
    }
}

impl Book {
    /// The book of one run. It is empty if that run is no part of history.
    pub(super) fn of(run: &Manifest) -> Self {
        let mut book = Self::default();
        if let Some(ledger) = Ledger::of(run) {
            book.ledgers.insert(run.check.clone(), ledger);
        }
        book
    }

    /// What is absent or does not read as a book is an empty one.
    pub(super) fn parse(bytes: Option<Vec<u8>>) -> Self {
        let bytes = bytes.unwrap_or_default();
        match ciborium::from_reader::<Self, _>(&bytes[..]) {
            Ok(book) if book.version == VERSION && book.ledgers.values().all(Ledger::is_sound) => {
                book
            }
            _ => Self::default(),
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        ciborium::into_writer(self, &mut bytes).expect("a book is plain data");
        bytes
    }

    /// Adds those runs of `other` that it lacks and that are wanted. Returns whether there were any.
    pub(super) fn absorb(&mut self, other: &Self, is_wanted: impl Fn(&Entry) -> bool) -> bool {
        let mut has_grown = false;
        for (check, ledger) in &other.ledgers {
            let own = self.ledgers.entry(check.clone()).or_default();
            has_grown |= own.absorb(ledger, &is_wanted);
        }
        has_grown
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.ledgers.values().flat_map(|ledger| &ledger.runs)
    }
}
