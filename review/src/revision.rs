//! Which runs a Git revision stands for: the newest finished one of each check, from a clean checkout,
//! preferring one without gaps.

use std::collections::BTreeMap;
use std::sync::Arc;

use exhibit_capture::{RunFilter, Shard, Status, is_commit_id};
use exhibit_cas::{Digest, Id, Query, Record, RecordKey};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::publication::UNKNOWN;
use crate::{Error, Manifest, Publication, Result, Workspace, publication};

/// What the choice needs to know of a run. Names are hashed, so that any of them fits in a remote's keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Candidate {
    id: Id,
    check: String,
    shard: Option<Shard>,
    /// The commit that was tested, which may be CI's merge of the one that is looked for.
    tested: String,
    complete: bool,
    started_ms: i64,
}

fn hashed(name: &str) -> String {
    Digest::of(name.as_bytes()).short()
}

impl Candidate {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        Self {
            id: manifest.id,
            check: hashed(&manifest.check),
            shard: manifest.shard,
            tested: hashed(
                manifest
                    .app_context
                    .revision
                    .commit
                    .as_deref()
                    .unwrap_or_default(),
            ),
            complete: manifest.is_complete(),
            started_ms: manifest.started_at.unix_ms(),
        }
    }

    /// Reads what follows the commit in an entry of the index, with its repository.
    fn parse(entry: &[String]) -> Option<(&str, Self)> {
        let [repository, check, leaf] = entry else {
            return None;
        };
        let [started_ms, tested, shard, state, id] = leaf.split('_').collect::<Vec<_>>()[..] else {
            return None;
        };
        let shard = shard.replace("of", "/").parse().ok();
        Some((
            repository,
            Self {
                id: id.parse().ok()?,
                check: check.clone(),
                shard,
                tested: tested.into(),
                complete: state == "complete",
                started_ms: started_ms.parse().ok()?,
            },
        ))
    }

    fn rank(&self) -> (bool, i64, Id) {
        (self.complete, self.started_ms, self.id)
    }
}

/// The entries that find a publication in a remote's index.
pub(crate) fn index_entries(manifest: &Manifest) -> impl Iterator<Item = Vec<String>> {
    let Candidate {
        id,
        check,
        shard,
        tested,
        complete,
        started_ms,
    } = Candidate::of(manifest);
    let shard = shard.map_or("all".into(), |shard| {
        format!("{}of{}", shard.index, shard.total)
    });
    let leaf = format!(
        "{started_ms}_{tested}_{shard}_{}_{id}",
        if complete { "complete" } else { "gaps" }
    );
    manifest.commits().map(move |commit| {
        vec![
            "commits".into(),
            commit.clone(),
            hashed(&manifest.app_context.repository),
            check.clone(),
            leaf.clone(),
        ]
    })
}

/// The runs that a commit stands for.
#[derive(Default)]
pub(crate) struct Standing {
    pub chosen: Vec<Arc<Publication>>,
    /// Newer runs that were not chosen, since they are incomplete.
    pub passed_over: Vec<Id>,
}

/// The runs that are chosen, and the newer ones that are not.
fn choose(commit: &str, mut candidates: Vec<Candidate>) -> (Vec<Id>, Vec<Id>) {
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.rank()));
    // One side has one revision: the commit itself, or else CI's latest merge of it.
    let itself = candidates
        .iter()
        .find(|candidate| candidate.tested == hashed(commit));
    let tested = itself
        .or(candidates
            .iter()
            .max_by_key(|candidate| candidate.started_ms))
        .map(|candidate| &candidate.tested);
    let (mut splits, mut chosen) = (BTreeMap::new(), BTreeMap::new());
    for candidate in candidates
        .iter()
        .filter(|candidate| Some(&candidate.tested) == tested)
    {
        let split = candidate.shard.map(|shard| shard.total);
        if *splits.entry(&candidate.check).or_insert(split) == split {
            chosen
                .entry((&candidate.check, candidate.shard))
                .or_insert(candidate);
        }
    }
    let is_newer = |other: &&Candidate| {
        chosen
            .get(&(&other.check, other.shard))
            .is_some_and(|taken| {
                other.started_ms > taken.started_ms && other.tested == taken.tested
            })
    };
    let passed_over: std::collections::BTreeSet<Id> = candidates
        .iter()
        .filter(is_newer)
        .map(|other| other.id)
        .collect();
    (
        chosen.values().map(|taken| taken.id).collect(),
        passed_over.into_iter().collect(),
    )
}

impl Workspace {
    /// The whole id of the commit that `revision` names here. A whole id needs no repository.
    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        if is_commit_id(revision) {
            return Ok(Some(revision.to_ascii_lowercase()));
        }
        Ok(self.project()?.git().and_then(|git| git.commit(revision)))
    }

    /// The publications that stand for `commit`, from the store and the remote. With `keep`, those from
    /// the remote become local.
    pub(crate) fn at_commit(&self, commit: &str, keep: bool) -> Result<Standing> {
        let mut filter = RunFilter::default();
        filter.commit = Some(commit.to_owned());
        let runs = filter
            .list(&self.store, 0, usize::MAX)?
            .into_iter()
            .filter(|run| {
                !run.dirty && !matches!(run.status, Status::Running | Status::Interrupted)
            });
        let mut candidates: Vec<Candidate> = self
            .store
            .list(&Query::new(publication::KIND).labelled("commit", commit))?
            .iter()
            .map(Record::summary)
            .collect::<Result<_, _>>()?;
        candidates.extend(runs.map(|run| Candidate {
            id: run.run_id,
            check: hashed(&run.check),
            shard: run.shard,
            tested: hashed(run.commit.as_deref().unwrap_or_default()),
            complete: run.gap_count == 0 && !run.partial,
            started_ms: run.started_at.unix_ms(),
        }));
        let local: Vec<Id> = candidates.iter().map(|candidate| candidate.id).collect();
        if let Some(remote) = &self.remote {
            let entries = remote.search_index(&["commits".into(), commit.into()])?;
            let listed: Vec<_> = entries
                .iter()
                .filter_map(|entry| Candidate::parse(entry))
                .collect();
            // Forks share commits. Another repository's runs are used only where ours has none.
            let ours = hashed(
                &self
                    .project()?
                    .git()
                    .and_then(|git| git.repository())
                    .unwrap_or_else(|| UNKNOWN.into()),
            );
            let has_ours = listed.iter().any(|(repository, _)| *repository == ours);
            let is_usable =
                |repository: &str| !has_ours || repository == ours || repository == hashed(UNKNOWN);
            candidates.extend(
                listed
                    .into_iter()
                    .filter(|(repository, _)| is_usable(repository))
                    .map(|(_, candidate)| candidate),
            );
        }
        let load = |id: Id| {
            let key = RecordKey::new(publication::KIND, id);
            if !local.contains(&id) || (keep && self.store.is_remote(&key)?) {
                self.fetch(&key, keep)?;
            }
            let publication = self.publication(id)?;
            let is_of_commit = publication.manifest().commits().any(|own| own == commit);
            is_of_commit.then_some(publication).ok_or_else(|| {
                Error::InvalidDocument(format!(
                    "the publication `{id}` is listed under `{commit}`, and is of another commit"
                ))
            })
        };
        let (chosen, passed_over) = choose(commit, candidates);
        Ok(Standing {
            chosen: chosen.into_par_iter().map(load).collect::<Result<_>>()?,
            passed_over,
        })
    }
}
