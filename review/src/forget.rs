//! Which records go together when something is forgotten.

use exhibit_capture::{RecordKind, RunFilter, Status};
use exhibit_cas::{RecordKey, Store, Timestamp};

use crate::baseline::RUN_LABEL;
use crate::catalog::Catalog;
use crate::review::REVIEW_LABEL;
use crate::subject::Subject;
use crate::{Error, Result};

/// What can be forgotten by its id.
const NAMED_SUBJECTS: [Subject; 4] = [
    Subject::Review,
    Subject::Run,
    Subject::Knowledge,
    Subject::Reservation,
];

/// What can be forgotten for its age. The other kinds go with a run or a review, but for decisions and shared heads, which stay.
const AGEING_KINDS: [RecordKind; 13] = [
    RecordKind::Upload,
    RecordKind::Operation,
    RecordKind::DraftStep,
    RecordKind::Transfer,
    RecordKind::Job,
    RecordKind::Checkpoints,
    RecordKind::Run,
    RecordKind::Reservation,
    RecordKind::Publication,
    RecordKind::Review,
    RecordKind::Knowledge,
    RecordKind::Apply,
    RecordKind::Taint,
];

/// What belongs to a review, and is labelled with its id.
const KINDS_OF_A_REVIEW: [RecordKind; 3] = [
    RecordKind::Findings,
    RecordKind::Annotation,
    RecordKind::Comparison,
];

/// The records that `ids` name and those received `before` a time, with all that goes with them.
pub(crate) fn keys_to_forget(
    store: &Store,
    catalog: &Catalog,
    ids: &[String],
    before: Option<Timestamp>,
) -> Result<Vec<RecordKey>> {
    let running = running_ids(store)?;
    let mut keys = Vec::new();
    for id in ids {
        keys.extend(named_keys(catalog, id, &running)?);
    }
    if let Some(time) = before {
        keys.extend(older_keys(store, time, &running)?);
    }
    let dependents = dependent_keys(store, &keys)?;
    keys.extend(dependents);
    Ok(keys)
}

fn running_ids(store: &Store) -> Result<Vec<String>> {
    let mut filter = RunFilter::default();
    filter.status = Some(Status::Running);
    let runs = filter.list(store, 0, usize::MAX)?;
    Ok(runs.iter().map(|run| run.run_id.to_string()).collect())
}

fn named_keys(catalog: &Catalog, id: &str, running: &[String]) -> Result<Vec<RecordKey>> {
    let Some(found) = catalog.resolve(&id.parse()?, &NAMED_SUBJECTS)? else {
        return Err(Error::NotFound(format!(
            "nothing in the store has the id `{id}`"
        )));
    };
    if running.contains(&found.id.to_string()) {
        return Err(Error::Nonterminal(found.id));
    }
    let kinds = found.subject.kinds();
    let mut keys: Vec<RecordKey> = kinds.iter().map(|kind| kind.key(found.id)).collect();
    keys.push(RecordKind::Reservation.key(found.id));
    Ok(keys)
}

fn older_keys(store: &Store, time: Timestamp, running: &[String]) -> Result<Vec<RecordKey>> {
    let mut keys = Vec::new();
    for kind in AGEING_KINDS {
        for record in store.list(&kind.query().before(time))? {
            if !running.contains(&record.key.id) {
                keys.push(record.key);
            }
        }
    }
    Ok(keys)
}

/// The records that mean nothing once `keys` are gone.
fn dependent_keys(store: &Store, keys: &[RecordKey]) -> Result<Vec<RecordKey>> {
    let mut dependents = Vec::new();
    for key in keys {
        if matches!(
            RecordKind::of(key),
            Some(RecordKind::Run | RecordKind::Publication)
        ) {
            let results =
                store.list(&RecordKind::Checkpoints.query().labelled(RUN_LABEL, &key.id))?;
            dependents.extend(results.into_iter().map(|record| record.key));
        }
        match RecordKind::of(key) {
            Some(RecordKind::Run) => {
                dependents.push(RecordKind::RunEnd.key(&key.id));
                dependents.push(RecordKind::RunCancel.key(&key.id));
            }
            Some(RecordKind::Job) => dependents.push(RecordKind::JobEnd.key(&key.id)),
            Some(RecordKind::Review) => {
                for kind in KINDS_OF_A_REVIEW {
                    let records = store.list(&kind.query().labelled(REVIEW_LABEL, &key.id))?;
                    dependents.extend(records.into_iter().map(|record| record.key));
                }
            }
            _ => {}
        }
    }
    Ok(dependents)
}
