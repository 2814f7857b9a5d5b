//! Which runs a commit stands for: the newest finished one of each check, from a clean checkout,
//! preferring one without gaps. At a head, a newer run that failed is never passed over.
//!
//! The choice reads no manifest. What it needs of a run is in the summary of the publication's
//! record, and in the name of its entry in a remote's index.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use exhibit_capture::{RunSummary, Shard};
use exhibit_cas::{Digest, Id};
use serde::{Deserialize, Serialize};

/// What the choice needs to know of a run. Names are hashed, so that any of them fits in a remote's keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Candidate {
    pub id: Id,
    pub check: String,
    pub shard: Option<Shard>,
    /// The commit that was tested, which may be CI's merge of the one that is looked for.
    pub tested: String,
    pub complete: bool,
    pub started_ms: i64,
}

/// A candidate that a remote's index lists.
pub(crate) struct IndexEntry {
    /// The hashed name of its repository.
    pub repository: String,
    pub candidate: Candidate,
}

/// What was decided among the candidates of a commit.
#[derive(Default)]
pub(crate) struct Choice {
    /// One run of each check or shard.
    pub chosen: Vec<Id>,
    /// Newer runs that were not chosen, since they are incomplete.
    pub passed_over: Vec<Id>,
}

/// What stands for the name of a check, commit or repository.
pub(crate) fn hashed(name: &str) -> String {
    Digest::of(name.as_bytes()).short()
}

/// What stands for a shard in a remote's keys.
pub(crate) fn shard_name(shard: Option<Shard>) -> String {
    match shard {
        Some(shard) => format!("{}of{}", shard.index, shard.total),
        None => "all".into(),
    }
}
/// Where a remote's index lists the candidates of `commit`.
pub(crate) fn index_folder(commit: &str) -> Vec<String> {
    vec!["commits".into(), commit.into()]
}

impl Candidate {
    /// A run that may not be published yet.
    pub(crate) fn of_run(run: &RunSummary) -> Self {
        Self {
            id: run.run_id,
            check: hashed(&run.check),
            shard: run.shard,
            tested: hashed(run.commit.as_deref().unwrap_or_default()),
            complete: run.gap_count == 0 && !run.partial,
            started_ms: run.started_at.unix_ms(),
        }
    }

    /// The entry by which a remote's index lists it under `commit`.
    pub(crate) fn index_entry(&self, commit: &str, repository: &str) -> Vec<String> {
        let shard = shard_name(self.shard);
        let state = if self.complete { "complete" } else { "gaps" };
        let leaf = format!(
            "{}_{}_{shard}_{state}_{}",
            self.started_ms, self.tested, self.id
        );
        let mut entry = index_folder(commit);
        entry.extend([hashed(repository), self.check.clone(), leaf]);
        entry
    }
}

impl IndexEntry {
    /// Reads what follows the [`index_folder`] in an entry of the index.
    pub(crate) fn parse(entry: &[String]) -> Option<Self> {
        let [repository, check, leaf] = entry else {
            return None;
        };
        let fields: Vec<&str> = leaf.split('_').collect();
        let [started_ms, tested, shard, state, id] = fields[..] else {
            return None;
        };
        let candidate = Candidate {
            id: id.parse().ok()?,
            check: check.clone(),
            shard: shard.replace("of", "/").parse().ok(),
            tested: tested.into(),
            complete: state == "complete",
            started_ms: started_ms.parse().ok()?,
        };
        Some(Self {
            repository: repository.clone(),
            candidate,
        })
    }
}

/// Chooses the runs that stand for `commit`.
pub(crate) fn choose(commit: &str, mut candidates: Vec<Candidate>) -> Choice {
    // The best come first: complete ones, and among those the newest.
    candidates.sort_by_key(|run| Reverse((run.complete, run.started_ms, run.id)));
    let Some(tested) = tested_commit(commit, &candidates) else {
        return Choice::default();
    };
    candidates.retain(|candidate| candidate.tested == tested);

    // A check's best run decides into how many shards it is split, so that no test counts twice.
    let mut shard_totals = BTreeMap::new();
    let mut chosen = BTreeMap::new();
    for candidate in &candidates {
        let total = candidate.shard.map(|shard| shard.total);
        let best_total = *shard_totals.entry(&candidate.check).or_insert(total);
        if total == best_total {
            chosen
                .entry((&candidate.check, candidate.shard))
                .or_insert(candidate);
        }
    }

    let mut passed_over = BTreeSet::new();
    for candidate in &candidates {
        // A run that is split another way is held against any shard.
        let same_shard = chosen.get(&(&candidate.check, candidate.shard));
        let taken =
            same_shard.or_else(|| chosen.values().find(|taken| taken.check == candidate.check));
        if taken.is_some_and(|taken| candidate.started_ms > taken.started_ms) {
            passed_over.insert(candidate.id);
        }
    }
    Choice {
        chosen: chosen.values().map(|taken| taken.id).collect(),
        passed_over: passed_over.into_iter().collect(),
    }
}

/// One side has one revision: the commit itself, or else CI's latest merge of it.
fn tested_commit(commit: &str, candidates: &[Candidate]) -> Option<String> {
    let itself = hashed(commit);
    if candidates.iter().any(|run| run.tested == itself) {
        return Some(itself);
    }
    let latest = candidates.iter().max_by_key(|run| run.started_ms)?;
    Some(latest.tested.clone())
}
