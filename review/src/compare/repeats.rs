//! Finds the other runs that had the same inputs as those which stand for a side.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::{Project, Run, RunFilter};
use exhibit_cas::Id;

use crate::Result;
use crate::candidate::{Candidate, hashed};
use crate::fetch::Originals;
use crate::publication::{Manifest, Publication, rerun_address};
use crate::revision::Revisions;
use crate::sides::{Side, Sides};

/// How many of the newest a run gets from each place that lists them. Each is a manifest in the bundle.
const MAX_REPEATS: usize = 20;

/// The repeats of each of the runs that stand for `side`, oldest first.
pub(super) fn find(
    revisions: &Revisions,
    project: &Project,
    standing: &Sides<Vec<Arc<Publication>>>,
    side: Side,
) -> Result<Vec<Arc<Publication>>> {
    let runs: Vec<&Manifest> = standing
        .get(side)
        .iter()
        .map(|run| run.manifest())
        .collect();
    let Some(commit) = runs
        .first()
        .and_then(|run| run.app_context.revision.commit.as_deref())
    else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    if runs.iter().any(|run| !run.observed.dirty) {
        for place in [commit.to_owned(), rerun_address(commit)] {
            for id in listed(&revisions.candidates(&place)?, &runs) {
                found.extend(
                    unless_lost(revisions.load_all(&[id], &place, Originals::LeaveRemote))?
                        .into_iter()
                        .flatten(),
                );
            }
        }
    }
    for id in unlisted(revisions, commit, &runs, side)? {
        found.extend(unless_lost(revisions.catalog.publication(id))?);
    }

    let taints = project.taints(&revisions.store)?;
    // A run may have several publications, and each has its time.
    let when = |run: &Manifest| (run.started_at, run.check.clone(), run.shard);
    let mut known: BTreeSet<_> = standing
        .items()
        .map(|(_, run)| when(run.manifest()))
        .collect();
    let mut repeats = Vec::new();
    for publication in found {
        let run = publication.manifest();
        if runs.iter().any(|standing| run.repeats(standing, side))
            && !taints.cover(&run.check, commit, run.started_at)?
            && known.insert(when(run))
        {
            repeats.push(publication);
        }
    }
    repeats.sort_by_key(|run| (run.manifest().started_at, run.manifest().id));
    Ok(repeats)
}

/// The newest of `candidates` that may repeat one of `runs`.
fn listed(candidates: &[Candidate], runs: &[&Manifest]) -> Vec<Id> {
    let mut ids = Vec::new();
    for run in runs {
        let check = hashed(&run.check);
        let mut alike = BTreeSet::new();
        for candidate in candidates {
            if candidate.check == check && candidate.shard == run.shard && candidate.id != run.id {
                alike.insert((candidate.started_ms, candidate.id));
            }
        }
        ids.extend(alike.iter().rev().take(MAX_REPEATS).map(|(_, id)| *id));
    }
    ids
}

/// The store's reruns of `runs` and, at the head, its runs of the same files. No commit lists these.
fn unlisted(
    revisions: &Revisions,
    commit: &str,
    runs: &[&Manifest],
    side: Side,
) -> Result<Vec<Id>> {
    let mut filter = RunFilter::default();
    filter.commit = Some(commit.to_owned());
    let newest_first = filter.list(&revisions.store, 0, usize::MAX)?;
    let mut ids = Vec::new();
    for run in runs {
        let Some(inputs) = run.inputs() else {
            continue;
        };
        let reruns = newest_first
            .iter()
            .filter(|other| other.rerun_of == Some(inputs));
        ids.extend(reruns.take(MAX_REPEATS).map(|other| other.run_id));
        if side == Side::Head
            && let Some(fingerprint) = &run.observed.fingerprint
        {
            ids.extend(
                Run::all_with(&revisions.store, fingerprint)?
                    .into_iter()
                    .rev()
                    .take(MAX_REPEATS),
            );
        }
    }
    Ok(ids)
}

/// An earlier run may have expired while a later one has not.
fn unless_lost<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_lost() => Ok(None),
        Err(error) => Err(error),
    }
}
