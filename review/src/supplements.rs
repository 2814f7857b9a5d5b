//! A review's publications that stand for neither side: its cross-runs, its snapshots and its repeats.

use std::sync::Arc;

use crate::publication::{Crossing, Manifest, Publication};
use crate::selection::{Selection, Supplement, SupplementKind};
use crate::sides::{Side, Sides};
use crate::{Error, Result};

/// The check that the findings of snapshots from Git are said to be of.
pub(crate) const SNAPSHOTS_CHECK: &str = "snapshots";

#[derive(Clone, Debug, Default)]
pub(crate) struct Supplements {
    /// By whose tests they ran.
    pub cross_runs: Sides<Vec<Arc<Publication>>>,
    pub snapshots: Sides<Vec<Arc<Publication>>>,
    pub repeats: Sides<Vec<Arc<Publication>>>,
}

impl Supplements {
    /// Checks the supplements that `selection` names against their `publications`.
    pub(crate) fn of(selection: &Selection, publications: Vec<Arc<Publication>>) -> Result<Self> {
        let mut supplements = Self::default();
        for (position, (named, publication)) in
            selection.supplements.iter().zip(publications).enumerate()
        {
            if !agrees(selection, named, &publication) {
                return Err(Error::InvalidSelection(format!(
                    "`supplements[{position}]` disagrees with the publication `{}`",
                    named.id
                )));
            }
            let lists = match named.kind {
                SupplementKind::CrossRun => &mut supplements.cross_runs,
                SupplementKind::Snapshots => &mut supplements.snapshots,
                SupplementKind::Repeat => &mut supplements.repeats,
            };
            lists.get_mut(named.side).push(publication);
        }
        // An author may copy a selection and give it other sides, of which these say nothing.
        for runs in [
            &mut supplements.cross_runs.base,
            &mut supplements.cross_runs.head,
        ] {
            runs.retain(|run| {
                crossing_of(run.manifest()).is_some_and(|crossing| is_of_sides(crossing, selection))
            });
        }
        Ok(supplements)
    }

    /// What a selection says of them, in the order of [`all`](Self::all).
    pub(crate) fn references(&self) -> Vec<Supplement> {
        let mut references = Vec::new();
        for (kind, lists) in [
            (SupplementKind::CrossRun, &self.cross_runs),
            (SupplementKind::Snapshots, &self.snapshots),
            (SupplementKind::Repeat, &self.repeats),
        ] {
            for (side, publication) in lists.items() {
                references.push(Supplement {
                    kind,
                    side,
                    id: publication.manifest().id,
                    manifest_hash: publication.bytes().digest(),
                });
            }
        }
        references
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Publication>> {
        let items = self.cross_runs.items().chain(self.snapshots.items());
        items
            .chain(self.repeats.items())
            .map(|(_, publication)| publication)
    }

    /// The repeats of `standing`, which is a run of `side`, oldest first. A selection may name others, which say nothing.
    pub(crate) fn repeats_of(&self, standing: &Manifest, side: Side) -> Vec<&Manifest> {
        let mut runs: Vec<&Manifest> = self
            .repeats
            .get(side)
            .iter()
            .map(|run| run.manifest())
            .collect();
        runs.retain(|run| run.repeats(standing, side));
        runs.sort_by_key(|run| (run.started_at, run.id));
        runs.dedup_by_key(|run| run.started_at);
        runs
    }

    /// The `standing` runs of each side, and after the head's its repeats.
    pub(crate) fn beside<'a>(
        &'a self,
        standing: &'a Sides<Vec<Arc<Publication>>>,
    ) -> Sides<Vec<&'a Manifest>> {
        let mut runs: Sides<Vec<&Manifest>> =
            standing.map(|side| side.iter().map(|run| run.manifest()).collect());
        runs.head
            .extend(self.repeats.head.iter().map(|run| run.manifest()));
        runs
    }

    /// The run of `check` with the tests of one side on the code of the other.
    pub(crate) fn cross_run(&self, check: &str, tests: Side) -> Option<&Manifest> {
        let mut runs = self.cross_runs.get(tests).iter().map(|run| run.manifest());
        runs.find(|run| run.is_cross_run_of(check))
    }
}

fn crossing_of(run: &Manifest) -> Option<&Crossing> {
    run.observed.crossing.as_ref()
}

fn agrees(selection: &Selection, named: &Supplement, publication: &Publication) -> bool {
    let manifest = publication.manifest();
    let is_of_kind = match named.kind {
        SupplementKind::CrossRun => {
            crossing_of(manifest).is_some_and(|crossing| crossing.tests == named.side)
        }
        SupplementKind::Repeat => true,
        SupplementKind::Snapshots => {
            manifest.cases.is_empty() && selection.runs.iter().all(|run| run.id != named.id)
        }
    };
    is_of_kind && manifest.id == named.id && publication.bytes().digest() == named.manifest_hash
}

fn is_of_sides(crossing: &Crossing, selection: &Selection) -> bool {
    let is_of_head = crossing.head.is_none() || crossing.head == selection.head.revision.commit;
    is_of_head && selection.base.revision.commit.as_ref() == Some(&crossing.base)
}
