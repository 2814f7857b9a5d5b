//! Compares what all the checks of each side covered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use exhibit_diff::compare_coverage;

use super::{CoverageFinding, LineTotals, stable_key};
use crate::line_map::PathMatcher;
use crate::{Publication, Review, Side};

/// Each line of a file that could run, and whether it did in any run.
#[derive(Default, PartialEq)]
struct Lines(BTreeMap<u32, bool>);

impl Lines {
    fn ranges(&self, ran: bool) -> Vec<(u32, u32)> {
        self.0
            .iter()
            .filter(|(_, state)| **state == ran)
            .map(|(line, _)| (*line, *line))
            .collect()
    }

    fn totals(&self) -> LineTotals {
        LineTotals {
            covered: self.0.values().filter(|ran| **ran).count() as u64,
            total: self.0.len() as u64,
        }
    }
}

fn merge(publications: &[Arc<Publication>]) -> BTreeMap<&str, Lines> {
    let mut merged = BTreeMap::<&str, Lines>::new();
    for file in publications
        .iter()
        .flat_map(|publication| &publication.manifest().coverage)
    {
        let lines = &mut merged.entry(&file.path).or_default().0;
        for (ranges, ran) in [(&file.covered, true), (&file.uncovered, false)] {
            ranges
                .iter()
                .flat_map(|(first, last)| *first..=*last)
                .for_each(|line| *lines.entry(line).or_default() |= ran);
        }
    }
    merged
}

pub(crate) fn compare(review: &Review) -> Vec<CoverageFinding> {
    let (base, head) = (
        merge(&review.publications.base),
        merge(&review.publications.head),
    );
    if head.is_empty() {
        return Vec::new();
    }
    let (in_base, in_head) = (
        PathMatcher::new(base.keys().copied()),
        PathMatcher::new(head.keys().copied()),
    );
    let commits = (
        &review.selection().base.revision.commit,
        &review.selection().head.revision.commit,
    );
    let is_same_source = commits.0.is_some()
        && commits.0 == commits.1
        && !review.is_dirty(Side::Base)
        && !review.is_dirty(Side::Head);
    let finding = |path: &str, base: Option<&Lines>, head: Option<&Lines>| CoverageFinding {
        base: base.map(Lines::totals),
        head: head.map(Lines::totals),
        key: stable_key(&("coverage", path)),
        lost: Vec::new(),
        mapped: false,
        new_uncovered: Vec::new(),
        path: path.into(),
    };

    let (mut found, mut paired) = (Vec::new(), BTreeSet::new());
    for (path, now) in &head {
        let edited = review
            .line_map
            .as_ref()
            .and_then(|map| map.changed.get(*path));
        let former = match edited.map(|file| file.base_path.as_deref()) {
            Some(None) => None,
            Some(Some(renamed)) if renamed != *path => in_base.find(renamed),
            _ => in_base
                .find(path)
                .filter(|former| in_head.find(former) == Some(path)),
        };
        paired.extend(former);
        let before = former.map(|former| &base[former]);
        let file = finding(path, before, Some(now));
        if review
            .line_map
            .as_ref()
            .map_or(is_same_source, |map| !map.unknown.contains(*path))
        {
            let change = compare_coverage(
                &before.map(|lines| lines.ranges(true)).unwrap_or_default(),
                &now.ranges(false),
                edited.map_or(&[], |file| &file.edits),
            );
            let has_lines = !change.lost.is_empty() || !change.new_uncovered.is_empty();
            found.extend(has_lines.then_some(CoverageFinding {
                lost: change.lost,
                mapped: true,
                new_uncovered: change.new_uncovered,
                ..file
            }));
        } else if !base.is_empty() && file.base != file.head {
            found.push(file);
        }
    }
    found.extend(
        base.iter()
            .filter(|(path, _)| !paired.contains(*path))
            .map(|(path, lines)| finding(path, Some(lines), None)),
    );
    found.sort_by_key(|file| (file.lost.is_empty(), file.new_uncovered.is_empty()));
    found
}
