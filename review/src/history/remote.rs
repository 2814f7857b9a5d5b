//! The history of a remote's runs: a file for each project, check and shard, to which each push adds.

use std::sync::{Mutex, PoisonError};

use exhibit_cas::Remote;

use super::book::Book;
use crate::Result;
use crate::candidate::{hashed, shard_name};
use crate::fetch::fetch_each;
use crate::publication::Manifest;

const FOLDER: &str = "history";
/// A file that reaches the first number of runs is cut to the newest so many as the second.
const MAX_RUNS: usize = 2200;
const KEPT_RUNS: usize = 2000;

/// Adds `run` to the remote's history, unless it is there or is no part of any.
pub(crate) fn add(remote: &Remote, run: &Manifest) -> Result<()> {
    let own = Book::of(run);
    if own.ledgers.is_empty() {
        return Ok(());
    }
    let entry = [
        FOLDER.to_owned(),
        hashed(run.project_name()),
        hashed(&run.check),
        shard_name(run.shard),
    ];
    remote.update_index_file(&entry, |bytes| {
        let mut book = Book::parse(bytes);
        if !book.absorb(&own, |_| true) {
            return None;
        }
        for ledger in book.ledgers.values_mut() {
            if ledger.runs.len() >= MAX_RUNS {
                let oldest_kept = ledger.runs[ledger.runs.len() - KEPT_RUNS].started_at;
                ledger.retain(|run| run.started_at >= oldest_kept);
            }
        }
        Some(book.to_bytes())
    })?;
    Ok(())
}

/// The books of `projects` and of `checks`. An empty list stands for all.
pub(super) fn read(remote: &Remote, projects: &[&str], checks: &[&str]) -> Result<Vec<Book>> {
    let is_among = |names: &[&str], part: &String| {
        names.is_empty() || names.iter().any(|name| hashed(name) == *part)
    };
    let mut entries = remote.search_index(&[FOLDER.to_owned()])?;
    entries.retain(|entry| match &entry[..] {
        [project, check, _shard] => is_among(projects, project) && is_among(checks, check),
        _ => false,
    });

    let books = Mutex::new(Vec::new());
    fetch_each(&entries, |entry| {
        let path = [&[FOLDER.to_owned()], &entry[..]].concat();
        let book = Book::parse(remote.read_index_file(&path)?);
        books
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((entry.clone(), book));
        Ok(())
    })?;
    let mut books = books.into_inner().unwrap_or_else(PoisonError::into_inner);
    books.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(books.into_iter().map(|(_, book)| book).collect())
}
