//! Pairs the two sides' files and attachments by name, from their manifests alone.

use std::collections::{BTreeMap, HashMap, HashSet};

use exhibit_capture::{CaseStatus, Kind, Original, Shard};

use super::check::Check;
use super::key::stable_key;
use super::masks::MaskTally;
use super::model::{BlobRef, FileChange, FileFinding, Reason};
use super::moves::{self, MoveScope, ScopedFinding};
use super::pairing::{CasePair, PairedCases};
use crate::method::Method;
use crate::publication::Manifest;
use crate::selection::CompareSettings;
use crate::sides::{Side, Sides};

/// What makes a file the same one on both sides.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Identity {
    /// The position of its test among the pairs, if it is an attachment.
    case: Option<usize>,
    name: String,
}

/// One original of one run.
struct ListedFile {
    side: Side,
    shard: Option<Shard>,
    identity: Identity,
    blob: BlobRef,
}

/// What the runs of a check have, and what they kept out.
#[derive(Default)]
struct Listing {
    files: Vec<ListedFile>,
    withheld: Sides<HashSet<Identity>>,
}

/// Each side's original of one file.
type Blobs = Sides<Option<BlobRef>>;

/// The files of `check` that are not the same on both sides. Every image is counted in `masks`.
pub(super) fn pair(
    check: &Check,
    paired: &PairedCases,
    settings: &CompareSettings,
    masks: &mut MaskTally,
) -> Vec<FileFinding> {
    let Listing { files, withheld } = list_files(check, paired, settings);
    let mut findings = Vec::new();
    for (identity, blobs) in pair_by_identity(files) {
        let kind = kind_to_compare_as(&blobs);
        if kind == Kind::Image {
            masks.count_image(&identity.name);
        }
        let Some(change) = FileChange::between(&blobs) else {
            continue;
        };

        let test = identity.case.map(|position| &paired.pairs[position]);
        let reason = match change {
            FileChange::Added if withheld.base.contains(&identity) => Some(Reason::Withheld),
            FileChange::Removed if withheld.head.contains(&identity) => Some(Reason::Withheld),
            FileChange::Removed => reason_for_removal(check, test),
            _ => None,
        };
        let scope = move_scope(&identity, test);
        let test_id = test.map(|test| test.id(check.name));
        let file = FileFinding {
            base: blobs.base,
            case: test.map(|test| test.case.full_name()),
            case_status: test
                .filter(|_| check.method > Method::One)
                .and_then(|test| test.status(Side::Head)),
            change,
            check: check.name.into(),
            content: None,
            format: None,
            from: None,
            head: blobs.head,
            image: None,
            json: None,
            json_omitted: 0,
            key: stable_key(&("file", check.name, test_id, &identity.name)),
            kind,
            marks: Vec::new(),
            masked_pixels: Vec::new(),
            name: identity.name,
            noise: false,
            other_versions: Sides::default(),
            pictures: None,
            project: test.and_then(|test| test.case.project.clone()),
            reason,
            reordered: false,
            silencers: Vec::new(),
            snapshots: Vec::new(),
            text: None,
            uncompared: None,
            versions: None,
        };
        findings.push(ScopedFinding { scope, file });
    }
    moves::join(findings)
}

pub(super) fn compared_originals(run: &Manifest) -> impl Iterator<Item = &Original> {
    run.originals
        .iter()
        .filter(|original| original.role.makes_findings())
}

fn list_files(check: &Check, paired: &PairedCases, settings: &CompareSettings) -> Listing {
    // Where each side is one file, both go by the head's path, so that they are paired.
    let shared_path = if settings.single_file {
        first_loose_path(&check.runs.head)
    } else {
        None
    };

    let mut listing = Listing::default();
    for (side, runs) in check.runs.each() {
        for (run, positions) in runs.iter().zip(paired.positions.get(side)) {
            // What belongs to a placeholder, or to an attempt before the last, has none.
            let identify = |case: Option<usize>, name: Option<&str>, path: &str| {
                let case = match case {
                    Some(case) => Some(positions[case]?),
                    None => None,
                };
                let name = name.or(shared_path).unwrap_or(path).to_owned();
                Some(Identity { case, name })
            };
            for item in &run.privacy.withheld {
                let identity = identify(item.case, item.name.as_deref(), &item.path);
                listing.withheld.get_mut(side).extend(identity);
            }
            for original in compared_originals(run) {
                if check.unread.has(side, &original.path) {
                    continue;
                }
                let Some(identity) =
                    identify(original.case, original.name.as_deref(), &original.path)
                else {
                    continue;
                };
                listing.files.push(ListedFile {
                    side,
                    shard: run.shard,
                    identity,
                    blob: BlobRef::new(run.id, original),
                });
            }
        }
    }
    listing
}

/// The path of the first file in `runs` that belongs to no test.
fn first_loose_path<'a>(runs: &[&'a Manifest]) -> Option<&'a str> {
    let mut originals = runs.iter().flat_map(|run| compared_originals(run));
    let loose = originals.find(|original| original.case.is_none())?;
    Some(&loose.path)
}

fn pair_by_identity(files: Vec<ListedFile>) -> BTreeMap<Identity, Blobs> {
    let differing = differing_among_shards(&files);
    let mut pairs = BTreeMap::new();
    for mut file in files {
        // Where shards have different files of one name, each is named by its shard, on both sides.
        if let Some(shard) = file.shard
            && differing.contains(&file.identity)
        {
            file.identity.name = format!("{} (shard {shard})", file.identity.name);
        }
        insert(&mut pairs, file);
    }
    pairs
}

/// The identities under which the shards of one side have different contents.
fn differing_among_shards(files: &[ListedFile]) -> HashSet<Identity> {
    let mut first_hashes = HashMap::new();
    let mut differing = HashSet::new();
    for file in files.iter().filter(|file| file.shard.is_some()) {
        let hash = file.blob.content_hash;
        let first_hash = *first_hashes
            .entry((file.side, &file.identity))
            .or_insert(hash);
        if hash != first_hash {
            differing.insert(file.identity.clone());
        }
    }
    differing
}

/// Two files can come to one name, as when their names differ only in a secret. Neither is dropped.
fn insert(pairs: &mut BTreeMap<Identity, Blobs>, mut file: ListedFile) {
    loop {
        let blobs = pairs.entry(file.identity.clone()).or_default();
        let slot = blobs.get_mut(file.side);
        let Some(occupant) = slot else {
            *slot = Some(file.blob);
            return;
        };
        if occupant.content_hash == file.blob.content_hash {
            return;
        }
        file.identity.name.push_str(" (again)");
    }
}

fn kind_to_compare_as(blobs: &Blobs) -> Kind {
    let kinds = blobs.map(|blob| blob.as_ref().map(|blob| Kind::of(&blob.content_type)));
    match (kinds.base, kinds.head) {
        (Some(base), Some(head)) if base == head => head,
        (Some(Kind::Text | Kind::Json), Some(Kind::Text | Kind::Json)) => Kind::Text,
        (Some(only), None) | (None, Some(only)) => only,
        (Some(_), Some(_)) | (None, None) => Kind::Binary,
    }
}

/// Why the head lacks a file of the base, which belongs to `test` if it is an attachment.
fn reason_for_removal(check: &Check, test: Option<&CasePair>) -> Option<Reason> {
    if let Some(head_case) = test.and_then(|test| test.sides.head) {
        return match head_case.status {
            CaseStatus::Skipped => Some(Reason::TestSkipped),
            CaseStatus::Failed => Some(Reason::NotReached),
            _ => None,
        };
    }
    if check.is_head_incomplete || test.is_some_and(|test| test.is_unrun) {
        Some(Reason::NotReached)
    } else if test.is_some() {
        Some(Reason::TestRemoved)
    } else {
        None
    }
}

/// A file moves among loose files, within its test, or with a test that was renamed.
fn move_scope<'a>(identity: &Identity, test: Option<&CasePair<'a>>) -> MoveScope<'a> {
    let (Some(position), Some(test)) = (identity.case, test) else {
        return MoveScope::Loose;
    };
    if test.sides.base.is_some() && test.sides.head.is_some() {
        return MoveScope::Test(position);
    }
    MoveScope::RenamedTest {
        project: test.case.project.as_deref(),
        name: identity.name.clone(),
    }
}
