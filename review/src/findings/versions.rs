//! What the other runs of the same inputs have in place of each file.

use exhibit_cas::Id;
use foldhash::HashMap;

use super::check::Check;
use super::files::{self, compared_originals};
use super::masks::MaskTally;
use super::model::{BlobRef, FileChange, FileFinding, Versions};
use super::pairing::PairedCases;
use crate::Result;
use crate::review::Review;
use crate::sides::{Side, Sides};

/// The id of an original's run, and its own.
type BlobId = (Id, String);

fn id_of(blob: &BlobRef) -> BlobId {
    (blob.source_id, blob.blob_id.clone())
}

/// One repeat, with how it differs in each original of the run that it repeats.
struct Differences {
    standing_id: Id,
    is_narrowed: bool,
    files: HashMap<BlobId, FileFinding>,
}

/// Gives each of the changed `files` of `check` its other versions, and adds those that only another run of the head changed.
pub(super) fn add(check: &Check, review: &Review, files: &mut Vec<FileFinding>) -> Result<()> {
    let repeats = Sides {
        base: differences(check, Side::Base, review)?,
        head: differences(check, Side::Head, review)?,
    };
    if repeats.items().next().is_none() {
        return Ok(());
    }
    files.extend(steady_only_at_base(check, &repeats.head, files));

    for file in files
        .iter_mut()
        .filter(|file| file.change == FileChange::Changed)
    {
        let mut versions = Sides::<Versions>::default();
        for side in [Side::Base, Side::Head] {
            *versions.get_mut(side) = collect_versions(file, side, repeats.get(side));
        }
        if versions.base.runs > 1 || versions.head.runs > 1 {
            file.versions = Some(versions);
        }
        // Where the head's own run has the base's bytes, its next version is the first to be compared.
        let base_hash = file.base.as_ref().map(|blob| blob.content_hash);
        let others = &mut file.other_versions.head;
        others.retain(|blob| Some(blob.content_hash) != base_hash);
        if file.head.as_ref().map(|blob| blob.content_hash) == base_hash && !others.is_empty() {
            file.head = Some(others.remove(0));
        }
    }
    files.retain(|file| {
        FileChange::between(&Sides {
            base: file.base.clone(),
            head: file.head.clone(),
        })
        .is_some()
            || file.change == FileChange::Moved
    });
    Ok(())
}

fn differences(check: &Check, side: Side, review: &Review) -> Result<Vec<Differences>> {
    let mut all = Vec::new();
    for standing in check.runs.get(side) {
        for run in review.supplements.repeats_of(standing, side) {
            // What a failure or a crash left behind is no noise.
            if run.counts.failed > standing.counts.failed
                || (run.gaps.len() > standing.gaps.len() && !run.partial)
            {
                continue;
            }
            let runs = Sides {
                base: vec![*standing],
                head: vec![run],
            };
            let against = Check::new(check.name, check.method, runs, review);
            let paired = PairedCases::of_same_tests(&against);
            let found = files::pair(
                &against,
                &paired,
                &Default::default(),
                &mut MaskTally::new(&[])?,
            );
            let by_original = found
                .into_iter()
                .filter_map(|file| Some((id_of(file.base.as_ref()?), file)));
            all.push(Differences {
                standing_id: standing.id,
                is_narrowed: run.partial,
                files: by_original.collect(),
            });
        }
    }
    Ok(all)
}

/// Keeps the distinct originals that `repeats` have for `file`, and counts them with its own.
fn collect_versions(file: &mut FileFinding, side: Side, repeats: &[Differences]) -> Versions {
    let own = match side {
        Side::Base => file.base.as_ref(),
        Side::Head => file.head.as_ref(),
    };
    let Some(own) = own.map(id_of) else {
        return Versions::default();
    };
    let others = file.other_versions.get_mut(side);
    let mut runs = 1;
    for repeat in repeats {
        // A file that belongs to no test may depend on which tests ran.
        if repeat.standing_id != own.0 || (repeat.is_narrowed && file.case.is_none()) {
            continue;
        }
        let Some(difference) = repeat.files.get(&own) else {
            runs += 1;
            continue;
        };
        if let (FileChange::Changed, Some(blob)) = (difference.change, &difference.head) {
            runs += 1;
            if difference.kind == file.kind
                && others
                    .iter()
                    .all(|known| known.content_hash != blob.content_hash)
            {
                others.push(blob.clone());
            }
        }
    }
    Versions {
        distinct: others.len() as u32 + 1,
        runs,
    }
}

/// The files that are the same in the runs that stand for the sides, and differ in one of the head's `repeats`.
fn steady_only_at_base(
    check: &Check,
    repeats: &[Differences],
    differing: &[FileFinding],
) -> Vec<FileFinding> {
    let mut at_base = HashMap::default();
    for run in &check.runs.base {
        for original in compared_originals(run) {
            at_base
                .entry(original.content_hash)
                .or_insert_with(|| BlobRef::new(run.id, original));
        }
    }
    let mut known: foldhash::HashSet<BlobId> = differing
        .iter()
        .filter_map(|file| file.head.as_ref())
        .map(id_of)
        .collect();
    let mut unsteady = Vec::new();
    for (id, difference) in repeats.iter().flat_map(|repeat| &repeat.files) {
        if difference.change == FileChange::Changed
            && let Some(own) = &difference.base
            && let Some(base) = at_base.get(&own.content_hash)
            && known.insert(id.clone())
        {
            unsteady.push(FileFinding {
                base: Some(base.clone()),
                head: Some(own.clone()),
                ..difference.clone()
            });
        }
    }
    unsteady.sort_by(|a, b| a.key.cmp(&b.key));
    unsteady
}
