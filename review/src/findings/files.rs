//! Pairs the two sides' files and attachments by name, from their manifests alone.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use exhibit_capture::{CaseStatus, Kind};

use super::cases::Paired;
use super::{BlobRef, Check, FileChange, FileFinding, Reason, stable_key};
use crate::{Side, Sides};

/// The position of its case among the pairs, and its name.
type Identity = (Option<usize>, String);

/// The files that are not the same on both sides. `see_image` is told the name of every image.
pub(super) fn pair(
    check: &Check,
    paired: &Paired,
    single_file: bool,
    see_image: &mut dyn FnMut(&str),
) -> Vec<FileFinding> {
    let mut files = BTreeMap::<Identity, Sides<Option<BlobRef>>>::new();
    let (mut listed, mut withheld) = (Vec::new(), HashSet::<(Side, Identity)>::new());
    let is_compared = |original: &&exhibit_capture::Original| original.role.makes_findings();
    let only_name = check
        .runs
        .head
        .iter()
        .flat_map(|run| run.originals.iter().filter(is_compared))
        .find(|original| original.case.is_none())
        .filter(|_| single_file);
    for ((side, runs), (_, positions)) in check.runs.each().into_iter().zip(paired.positions.each())
    {
        for (run, positions) in runs.iter().zip(positions) {
            let identity = |case: Option<usize>, name: &Option<String>, path: &String| {
                (
                    case.map(|case| positions[case]),
                    name.as_ref()
                        .or(only_name.map(|original| &original.path))
                        .unwrap_or(path)
                        .clone(),
                )
            };
            withheld.extend(
                run.privacy
                    .withheld
                    .iter()
                    .map(|item| (side, identity(item.case, &item.name, &item.path))),
            );
            let originals = run.originals.iter().filter(is_compared);
            listed.extend(originals.map(|original| {
                (
                    side,
                    identity(original.case, &original.name, &original.path),
                    BlobRef::new(run.id, original),
                    run.shard,
                )
            }));
        }
    }
    // Where shards have different files of one name, each is named by its shard, on both sides.
    let mut first_hashes = HashMap::new();
    let differing = listed.iter().filter(|(side, identity, blob, shard)| {
        shard.is_some()
            && *first_hashes
                .entry((*side, identity))
                .or_insert(blob.content_hash)
                != blob.content_hash
    });
    let contested: HashSet<Identity> = differing
        .map(|(_, identity, ..)| identity.clone())
        .collect();
    for (side, mut identity, blob, shard) in listed {
        if let Some(shard) = shard.filter(|_| contested.contains(&identity)) {
            identity.1 += &format!(" (shard {shard})");
        }
        insert(&mut files, side, identity, blob);
    }

    let mut found = Vec::new();
    for (identity, Sides { base, head }) in files {
        let kinds =
            [&base, &head].map(|blob| blob.as_ref().map(|blob| Kind::of(&blob.content_type)));
        let kind = match kinds {
            [Some(a), Some(b)]
                if a != b
                    && [a, b]
                        .iter()
                        .all(|kind| matches!(kind, Kind::Text | Kind::Json)) =>
            {
                Kind::Text
            }
            [Some(a), Some(b)] if a != b => Kind::Binary,
            [base, head] => head.or(base).unwrap_or(Kind::Binary),
        };
        if kind == Kind::Image {
            see_image(&identity.1);
        }
        let Some(change) = FileChange::between(
            base.as_ref().map(|blob| blob.content_hash),
            head.as_ref().map(|blob| blob.content_hash),
        ) else {
            continue;
        };
        let pair = identity.0.map(|position| &paired.pairs[position]);
        let lacking = if change == FileChange::Added {
            Side::Base
        } else {
            Side::Head
        };
        let reason = match (
            change,
            pair.map(|pair| pair.sides.head.map(|case| case.status)),
        ) {
            (FileChange::Changed, _) => None,
            _ if withheld.contains(&(lacking, identity.clone())) => Some(Reason::Withheld),
            (FileChange::Added, _) => None,
            (_, None | Some(None)) if paired.is_head_incomplete => Some(Reason::NotReached),
            (_, Some(None)) => Some(Reason::TestRemoved),
            (_, Some(Some(CaseStatus::Skipped))) => Some(Reason::TestSkipped),
            (_, Some(Some(CaseStatus::Failed))) => Some(Reason::NotReached),
            _ => None,
        };
        // A file moves among loose files, within its test, or with a test that was renamed.
        let is_renamed =
            pair.is_some_and(|pair| pair.sides.base.is_none() || pair.sides.head.is_none());
        let home = if is_renamed {
            (
                Some(usize::MAX),
                format!("{:?}{}", pair.map(|pair| &pair.case.project), identity.1),
            )
        } else {
            (identity.0, String::new())
        };
        let (image, json, json_omitted, masked_pixels, pictures, text, uncompared, from) =
            Default::default();
        let key = stable_key(&(
            "file",
            check.name,
            pair.map(|pair| pair.id(check.name)),
            &identity.1,
        ));
        let (case, project) = (
            pair.map(|pair| pair.case.full_name()),
            pair.and_then(|pair| pair.case.project.clone()),
        );
        let (check, name) = (check.name.into(), identity.1);
        found.push((
            home,
            FileFinding {
                base,
                case,
                change,
                check,
                from,
                head,
                image,
                json,
                json_omitted,
                key,
                kind,
                masked_pixels,
                name,
                pictures,
                project,
                reason,
                text,
                uncompared,
            },
        ));
    }
    join_moves(found)
}

/// Two files can come to one name, as when their names differ only in a secret. Neither is dropped.
fn insert(
    files: &mut BTreeMap<Identity, Sides<Option<BlobRef>>>,
    side: Side,
    mut identity: Identity,
    blob: BlobRef,
) {
    loop {
        let pair = files.entry(identity.clone()).or_default();
        let slot = if side == Side::Base {
            &mut pair.base
        } else {
            &mut pair.head
        };
        if slot.get_or_insert_with(|| blob.clone()).content_hash == blob.content_hash {
            return;
        }
        identity.1 += " (again)";
    }
}

/// Makes one finding of each removal and addition of the same bytes in the same home.
fn join_moves(mut found: Vec<(Identity, FileFinding)>) -> Vec<FileFinding> {
    let mut removed = HashMap::<_, VecDeque<usize>>::new();
    for (position, (home, file)) in found
        .iter()
        .enumerate()
        .filter(|(_, (_, file))| file.change == FileChange::Removed)
    {
        if let Some(blob) = file.base.as_ref().filter(|blob| {
            blob.bytes > 0 && matches!(file.reason, None | Some(Reason::TestRemoved))
        }) {
            removed
                .entry((home.clone(), blob.content_hash))
                .or_default()
                .push_back(position);
        }
    }
    for position in 0..found.len() {
        let (home, file) = &found[position];
        let added = file
            .head
            .as_ref()
            .filter(|_| file.change == FileChange::Added && !removed.is_empty());
        if let Some(origin) = added.and_then(|blob| {
            removed
                .get_mut(&(home.clone(), blob.content_hash))?
                .pop_front()
        }) {
            let (base, from) = (found[origin].1.base.take(), found[origin].1.name.clone());
            let file = &mut found[position].1;
            (file.change, file.base, file.from) = (FileChange::Moved, base, Some(from));
        }
    }
    found
        .into_iter()
        .map(|(_, file)| file)
        .filter(|file| file.base.is_some() || file.head.is_some())
        .collect()
}
