//! The snapshot files that differ in Git, and the snapshots that differ inside one.

use std::collections::{BTreeMap, HashSet};

use exhibit_capture::WithheldReason;
use exhibit_evidence::text::{clip, counted};

use super::check::Check;
use super::masks::MaskTally;
use super::model::{FileChange, FileFinding, Findings, Note, SnapshotChange};
use super::pairing::PairedCases;
use super::{files, gaps};
use crate::method::Method;
use crate::path_matcher::ends_with_path;
use crate::review::Review;
use crate::sides::Sides;
use crate::supplements::SNAPSHOTS_CHECK;

const MAX_NAMED: usize = 100;
const MAX_NAME_BYTES: usize = 300;

impl Findings {
    /// Adds the snapshots' gaps and notes, and returns their files but for those that are among the `collected`.
    pub(super) fn add_snapshots(
        &mut self,
        method: Method,
        review: &Review,
        collected: &[FileFinding],
        masks: &mut MaskTally,
    ) -> Vec<FileFinding> {
        let runs = review
            .supplements
            .snapshots
            .map(|side| side.iter().map(|run| run.manifest()).collect());
        let check = Check::new(SNAPSHOTS_CHECK, method, runs, review);
        self.gaps.extend(gaps::of_runs(&check));
        self.notes.extend(note_of_withheld(&check));
        let mut files = files::pair(
            &check,
            &PairedCases::exactly(&check),
            &Default::default(),
            masks,
        );

        let hashes = |file: &FileFinding| {
            [&file.base, &file.head].map(|blob| blob.as_ref().map(|blob| blob.content_hash))
        };
        let mut by_hashes: foldhash::HashMap<_, Vec<&str>> = Default::default();
        let mut loose_paths = HashSet::new();
        for file in collected {
            by_hashes.entry(hashes(file)).or_default().push(&file.name);
            if file.case.is_none() {
                loose_paths.insert(file.name.as_str());
            }
        }
        files.retain(|file| {
            let mut namesakes = by_hashes.get(&hashes(file)).into_iter().flatten();
            // A run may know the file by the end of its path, or as an attachment.
            let is_collected = namesakes
                .any(|name| file.change == FileChange::Changed || ends_with_path(&file.name, name));
            !is_collected && !loose_paths.contains(file.name.as_str())
        });
        files
    }
}

fn note_of_withheld(check: &Check) -> Option<Note> {
    let withheld = check
        .runs
        .items()
        .flat_map(|(_, run)| &run.privacy.withheld);
    let paths: HashSet<&str> = withheld
        .filter(|item| item.reason == WithheldReason::Pattern)
        .map(|item| item.path.as_str())
        .collect();
    let first = paths.iter().min()?;
    Some(Note {
        code: "withheld".into(),
        message: format!(
            "withheld, and so not compared: {} such as `{first}`",
            counted(paths.len(), "changed snapshot file")
        ),
    })
}

/// The snapshots that differ between two versions of the file `name`, if it is one of Jest, Vitest or syrupy.
pub(super) fn changes_within(name: &str, texts: Sides<&str>) -> Vec<SnapshotChange> {
    let name_in: fn(&str) -> Option<&str> = if name.ends_with(".snap") {
        |line| Some(line.strip_prefix("exports[`")?.split_once("`] = ")?.0)
    } else if name.ends_with(".ambr") {
        |line| line.strip_prefix("# name: ")
    } else {
        return Vec::new();
    };
    let snapshots = texts.map(|text| split(text, name_in));

    let mut changes = Vec::new();
    for (name, lines) in &snapshots.head {
        match snapshots.base.get(name) {
            None => changes.push((FileChange::Added, *name)),
            Some(before) if before != lines => changes.push((FileChange::Changed, *name)),
            Some(_) => {}
        }
    }
    let removed = snapshots
        .base
        .keys()
        .filter(|name| !snapshots.head.contains_key(*name));
    changes.extend(removed.map(|name| (FileChange::Removed, *name)));
    changes.sort();
    changes.truncate(MAX_NAMED);

    let describe = |(change, name): (FileChange, &str)| SnapshotChange {
        change,
        name: clip(name, MAX_NAME_BYTES).into_owned(),
    };
    changes.into_iter().map(describe).collect()
}

/// Each snapshot's lines, by its name.
fn split(text: &str, name_in: fn(&str) -> Option<&str>) -> BTreeMap<&str, Vec<&str>> {
    let mut snapshots: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut current = None;
    for line in text.lines() {
        current = name_in(line).or(current);
        if let Some(name) = current {
            snapshots.entry(name).or_default().push(line);
        }
    }
    // An empty line parts a snapshot from the next, which the last one lacks.
    for lines in snapshots.values_mut() {
        lines.pop_if(|line| line.is_empty());
    }
    snapshots
}
