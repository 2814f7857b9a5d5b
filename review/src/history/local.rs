//! The history of the store's own runs. It is brought up to date whenever it is read.

use std::collections::BTreeSet;

use exhibit_capture::{Collection, RecordKind, RunFilter};
use exhibit_cas::{Cancellation, Store};
use rayon::prelude::*;

use super::book::Book;
use crate::catalog::Catalog;
use crate::{Result, membership};

/// How many manifests are in memory at once.
const BATCH_RUNS: usize = 8;

/// The book of the runs and publications that `collection` sees.
pub(super) fn read(
    store: &Store,
    catalog: &Catalog,
    collection: Option<&Collection>,
) -> Result<Book> {
    let name = collection.map_or("", Collection::as_str);
    let file = store.index_file(&format!("history {name}"));
    let mut book = Book::parse(file.read());
    let present = ids_in(store, collection)?;
    if present == book.seen {
        return Ok(book);
    }

    keep_only(&mut book, &present);
    let unseen: Vec<&String> = present.difference(&book.seen).collect();
    let mut added = Book::default();
    for batch in unseen.chunks(BATCH_RUNS) {
        Cancellation::current().check()?;
        let books: Vec<Book> = batch
            .par_iter()
            .map(|id| book_of(catalog, id))
            .collect::<Result<_>>()?;
        for one in &books {
            added.absorb(one, |_| true);
        }
    }
    book.absorb(&added, |_| true);
    book.seen = present;
    file.write(&book.to_bytes())?;
    Ok(book)
}

/// Takes what was forgotten out of every project's book, with its names and messages.
pub(crate) fn drop_forgotten(store: &Store) -> Result<()> {
    let present = ids_in(store, None)?;
    for file in store.index_files() {
        let mut book = Book::parse(file.read());
        if book.seen.is_subset(&present) {
            continue;
        }
        // On a full disk the new file may not fit, and the old one must still go.
        file.remove()?;
        keep_only(&mut book, &present);
        if !book.seen.is_empty() {
            file.write(&book.to_bytes())?;
        }
    }
    Ok(())
}

/// The ids of the runs that have ended, and of the publications.
fn ids_in(store: &Store, collection: Option<&Collection>) -> Result<BTreeSet<String>> {
    let mut filter = RunFilter::default();
    filter.collection = collection.cloned();
    let ended = BTreeSet::from_iter(store.ids(&RecordKind::RunEnd.query())?);
    let mut ids = BTreeSet::from_iter(filter.ids(store)?);
    ids.retain(|id| ended.contains(id));
    ids.extend(store.ids(&membership::query(
        store,
        RecordKind::Publication,
        collection,
    )?)?);
    Ok(ids)
}

fn keep_only(book: &mut Book, ids: &BTreeSet<String>) {
    book.seen.retain(|id| ids.contains(id));
    for ledger in book.ledgers.values_mut() {
        ledger.retain(|run| ids.contains(&run.id.to_string()));
    }
    book.ledgers.retain(|_, ledger| !ledger.runs.is_empty());
}

/// One damaged run must not stand in the way of every review.
fn book_of(catalog: &Catalog, id: &str) -> Result<Book> {
    match catalog.publication(id.parse()?) {
        Ok(publication) => Ok(Book::of(publication.manifest())),
        Err(error) if error.is_lost() => Ok(Book::default()),
        Err(error) => Err(error),
    }
}
