//! Takes records from the remote into the store.

use std::sync::Arc;
use std::{panic, thread};

use exhibit_capture::RecordKind;
use exhibit_cas::{IdPrefix, RecordKey, Remote, Store};

use crate::catalog::Catalog;
use crate::subject::{self, Resolved, Subject};
use crate::{Error, Result, annotation, foreign};

/// How many records are fetched at a time.
const CONCURRENT_FETCHES: usize = 8;

/// What becomes of a fetched publication's originals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Originals {
    /// They become local.
    Keep,
    /// Each is fetched when it is needed.
    LeaveRemote,
}

/// Takes records from one remote.
#[derive(Clone, Debug)]
pub(crate) struct Fetcher {
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub remote: Remote,
}

impl Fetcher {
    /// The same, for the remote's part that no age rule expires.
    pub(crate) fn lasting(&self) -> Self {
        Self {
            remote: self.remote.lasting(),
            ..self.clone()
        }
    }
    /// Finds the one of `subjects` in the remote whose id starts with `prefix`, and fetches it.
    pub(crate) fn resolve(
        &self,
        prefix: &IdPrefix,
        subjects: &[Subject],
        originals: Originals,
    ) -> Result<Option<Resolved>> {
        let keys = self.remote.matching(prefix)?;
        let Some(found) = subject::resolve_among(prefix, subjects, &keys)? else {
            return Ok(None);
        };
        let id = found.id.to_string();
        for key in &keys {
            if key.id == id && found.subject.has_kind_of(key) {
                self.fetch(key, originals)?;
            }
        }
        Ok(Some(found))
    }

    /// Takes the record `key`. A review comes after the records that it holds, and before its notes.
    pub(crate) fn fetch(&self, key: &RecordKey, originals: Originals) -> Result<()> {
        let Some(offer) = self.remote.offer(key)? else {
            return Err(Error::Store(exhibit_cas::Error::Expired {
                key: key.clone(),
                remote: self.remote.name().into(),
            }));
        };
        foreign::check_record(offer.record(), &offer)?;
        self.catalog.check_hides_no_run(offer.record())?;

        let kind = RecordKind::of(key);
        if matches!(kind, Some(RecordKind::Review | RecordKind::KnowledgeRoot)) {
            for held in &offer.record().records {
                if self.store.find(held)?.is_none() || self.lacks_originals(held, originals)? {
                    self.fetch(held, originals)?;
                }
            }
        }
        // Only originals stay remote, so that a review opens without the network.
        let has_originals = matches!(kind, Some(RecordKind::Publication | RecordKind::Baseline));
        let keep = originals == Originals::Keep || !has_originals;
        self.store.accept(&offer, keep)?;
        if kind == Some(RecordKind::Review) {
            self.fetch_annotations(&key.id, originals)?;
        }
        Ok(())
    }

    /// Whether the originals of `key`, a record in the store, are to be kept and are still remote.
    pub(crate) fn lacks_originals(&self, key: &RecordKey, originals: Originals) -> Result<bool> {
        Ok(originals == Originals::Keep && self.store.is_remote(key)?)
    }

    pub(crate) fn fetch_annotations(&self, review_id: &str, originals: Originals) -> Result<()> {
        let entries = self
            .remote
            .search_index(&annotation::index_folder(review_id))?;
        for id in entries.concat() {
            let key = RecordKind::Annotation.key(id);
            if self.store.find(&key)?.is_some() {
                continue;
            }
            match self.fetch(&key, originals) {
                // A note is advisory, so one that the remote has dropped keeps no evidence back.
                Ok(()) | Err(Error::Store(exhibit_cas::Error::Expired { .. })) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Calls `fetch` on each of `items`, a few at a time, and returns the first failure in their order.
///
/// It uses plain threads, since a wait for the network must not hold up rayon's pool.
pub(crate) fn fetch_each<T: Sync>(
    items: &[T],
    fetch: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    // Proving what is fetched uses the pool. If the caller's threads are the pool's own, and they
    // all waited here for other threads, none would be left to do it.
    if rayon::current_thread_index().is_some() {
        for item in items {
            fetch(item)?;
        }
        return Ok(());
    }
    for batch in items.chunks(CONCURRENT_FETCHES) {
        fetch_at_once(batch, &fetch)?;
    }
    Ok(())
}

fn fetch_at_once<T: Sync>(items: &[T], fetch: &(impl Fn(&T) -> Result<()> + Sync)) -> Result<()> {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in items {
            threads.push(scope.spawn(move || fetch(item)));
        }
        for thread in threads {
            match thread.join() {
                Ok(fetched) => fetched?,
                Err(payload) => panic::resume_unwind(payload),
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn each_item_is_fetched_once_and_outside_the_pool() {
        let items: Vec<usize> = (0..2 * CONCURRENT_FETCHES + 1).collect();
        let fetched = Mutex::new(Vec::new());
        let fetch = |item: &usize| {
            assert_eq!(rayon::current_thread_index(), None);
            fetched.lock().unwrap().push(*item);
            Ok(())
        };
        fetch_each(&items, fetch).unwrap();
        let mut fetched = fetched.into_inner().unwrap();
        fetched.sort_unstable();
        assert_eq!(fetched, items);
    }

    #[test]
    fn the_first_failure_is_the_one_returned() {
        let fail = |name: &&str| Err(Error::NotFound(name.to_string()));
        let error = fetch_each(&["a", "b", "c"], fail).unwrap_err();
        assert_eq!(error.to_string(), "a");
    }

    #[test]
    fn a_caller_inside_the_pool_waits_for_no_other_thread() {
        rayon::scope(|_| {
            let caller = thread::current().id();
            let fetch = |_: &u8| {
                assert_eq!(thread::current().id(), caller);
                Ok(())
            };
            fetch_each(&[1, 2], fetch).unwrap();
        });
    }
}
