//! Keeps a team server's store and its remote in step.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use exhibit_capture::RecordKind;
use exhibit_cas::{ErrorCode, RecordKey};

use super::{Host, Part};
use crate::fetch::{Originals, fetch_each};
use crate::{Result, remote_index};

/// A listing of the remote that takes longer than this is not made for every list.
const QUICK_LISTING: Duration = Duration::from_millis(500);
/// The next then waits so many times as long as it took.
const REST_FACTOR: u32 = 10;

/// What is remembered between one look at the remote and the next.
#[derive(Default)]
pub struct Mirror {
    /// A list that was asked for before this needs no new look.
    current_until: Option<Instant>,
    /// How many records the store had when all of them were last in the remote.
    shared_records: u64,
}

impl Host {
    /// Takes the runs, reviews and knowledge that the remote had at `asked_at`. Originals stay there.
    pub fn catch_up(&self, mirror: &mut Mirror, asked_at: Instant) -> Result<()> {
        if mirror.current_until.is_some_and(|until| asked_at < until) {
            return Ok(());
        }
        let started = Instant::now();
        let listed = self.fetcher.remote.all_keys()?;
        let took = started.elapsed();

        for kind in [
            RecordKind::Publication,
            RecordKind::Knowledge,
            RecordKind::Review,
        ] {
            let known = BTreeSet::from_iter(self.fetcher.store.ids(&kind.query())?);
            let is_missing =
                |key: &&RecordKey| RecordKind::of(key) == Some(kind) && !known.contains(&key.id);
            let missing: Vec<&RecordKey> = listed.iter().filter(is_missing).collect();
            fetch_each(&missing, |key| {
                unless_its_own_fault(key, self.fetcher.fetch(key, Originals::LeaveRemote))
            })?;
        }
        let rest = if took > QUICK_LISTING {
            took * REST_FACTOR
        } else {
            Duration::ZERO
        };
        mirror.current_until = Some(started + rest);
        Ok(())
    }

    /// Pushes what commands on this machine have published in the store.
    pub fn share_own(&self, mirror: &mut Mirror) -> Result<()> {
        let store = &self.fetcher.store;
        let mut records = 0;
        for kind in Part::Ageing.kinds().iter().chain(Part::Kept.kinds()) {
            records += store.count(&kind.query())?;
        }
        if records == mirror.shared_records {
            return Ok(());
        }
        for part in [Part::Ageing, Part::Kept] {
            let listed = BTreeSet::from_iter(self.remote(part).all_keys()?);
            for &kind in part.kinds() {
                // A revision is kept only as what a root holds.
                if part == Part::Kept && kind == RecordKind::Knowledge {
                    continue;
                }
                for id in store.ids(&kind.query())? {
                    let key = kind.key(id);
                    if !listed.contains(&key) && !store.is_remote(&key)? {
                        unless_its_own_fault(&key, self.share(part, &key))?;
                    }
                }
            }
        }
        mirror.shared_records = records;
        Ok(())
    }

    fn share(&self, part: Part, key: &RecordKey) -> Result<()> {
        let store = &*self.fetcher.store;
        let remote = self.remote(part);
        store.push(&remote, std::slice::from_ref(key))?;
        remote_index::add(&remote, &store.record(key)?, store)
    }
}

/// One record that is expired or unsound must not keep all the others from being listed.
fn unless_its_own_fault(key: &RecordKey, outcome: Result<()>) -> Result<()> {
    let Err(error) = outcome else {
        return Ok(());
    };
    let is_unsound = matches!(
        error.kind(),
        ErrorCode::InvalidDocument
            | ErrorCode::InvalidSelection
            | ErrorCode::NewerFormat
            | ErrorCode::Conflict
    );
    if !is_unsound && !error.is_lost() {
        return Err(error);
    }
    tracing::warn!(%key, code = %error.kind(), "a record is left out");
    Ok(())
}
