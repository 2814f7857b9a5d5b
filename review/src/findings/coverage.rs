//! Compares what all the checks of each side covered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use exhibit_capture::NamePattern;
use exhibit_diff::compare_coverage;

use super::key::stable_key;
use super::model::{CoverageFinding, LineTotals};
use crate::Result;
use crate::line_map::FileEdits;
use crate::path_matcher::PathMatcher;
use crate::publication::Publication;
use crate::review::Review;
use crate::sides::{Side, Sides};

/// Whether a line ran in any run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineState {
    Covered,
    Uncovered,
}

/// Each line of a file that could run.
#[derive(Default)]
struct Lines {
    states: BTreeMap<u32, LineState>,
}

impl Lines {
    /// Adds `ranges` of lines. A line that ran once stays covered.
    fn add(&mut self, ranges: &[(u32, u32)], state: LineState) {
        for &(first, last) in ranges {
            for line in first..=last {
                let known = self.states.entry(line).or_insert(state);
                if state == LineState::Covered {
                    *known = state;
                }
            }
        }
    }

    /// The lines in the state `wanted`, each as a range of its own.
    fn ranges(&self, wanted: LineState) -> Vec<(u32, u32)> {
        self.states
            .iter()
            .filter(|(_, state)| **state == wanted)
            .map(|(line, _)| (*line, *line))
            .collect()
    }

    fn totals(&self) -> LineTotals {
        let states = self.states.values();
        let covered = states.filter(|state| **state == LineState::Covered);
        LineTotals {
            covered: covered.count() as u64,
            total: self.states.len() as u64,
        }
    }
}

/// The source files whose coverage changed, those that lost lines first.
pub(crate) fn compare(review: &Review) -> Result<Vec<CoverageFinding>> {
    let tests = NamePattern::any_of(&review.selection().compare.tests)?;
    let files = review.publications.map(|side| merge(side, &tests));
    if files.head.is_empty() {
        return Ok(Vec::new());
    }
    let matchers = files.map(|files| PathMatcher::new(files.keys().copied()));
    let is_same_source = is_same_source(review);
    let line_map = review.line_map.as_ref();

    let mut findings = Vec::new();
    let mut paired = BTreeSet::new();
    for (&path, head) in &files.head {
        let edits = line_map.and_then(|map| map.changed.get(path));
        let mut base = None;
        if let Some(base_path) = find_base_path(path, edits, &matchers) {
            paired.insert(base_path);
            base = files.base.get(base_path);
        }

        let mut finding = totals_finding(path, base, Some(head));
        let can_follow_lines = match line_map {
            Some(map) => !map.unknown.contains(path),
            None => is_same_source,
        };
        let has_changed = if can_follow_lines {
            follow_lines(&mut finding, base, head, edits);
            !finding.lost.is_empty() || !finding.new_uncovered.is_empty()
        } else {
            !files.base.is_empty() && finding.base != finding.head
        };
        if has_changed {
            findings.push(finding);
        }
    }
    for (path, base) in &files.base {
        if !paired.contains(path) {
            findings.push(totals_finding(path, Some(base), None));
        }
    }
    findings.sort_by_key(|file| (file.lost.is_empty(), file.new_uncovered.is_empty()));
    Ok(findings)
}

/// The coverage of all of one side's runs, by path, but for that of its `tests`.
fn merge<'a>(
    publications: &'a [Arc<Publication>],
    tests: &NamePattern,
) -> BTreeMap<&'a str, Lines> {
    let mut merged = BTreeMap::<&str, Lines>::new();
    for publication in publications {
        for file in &publication.manifest().coverage {
            // Go measures no test, and its paths start with the module's name, which may look like a folder of tests.
            if tests.matches(&file.path) && !file.path.ends_with(".go") {
                continue;
            }
            let lines = merged.entry(&file.path).or_default();
            lines.add(&file.covered, LineState::Covered);
            lines.add(&file.uncovered, LineState::Uncovered);
        }
    }
    merged
}

/// Whether both sides are clean checkouts of one commit, so that no line moved.
fn is_same_source(review: &Review) -> bool {
    let base = &review.selection().base.revision.commit;
    let head = &review.selection().head.revision.commit;
    base.is_some() && base == head && !review.is_dirty(Side::Base) && !review.is_dirty(Side::Head)
}

/// What the base's coverage calls the head's file `path`, if it has it.
fn find_base_path<'a>(
    path: &str,
    edits: Option<&FileEdits>,
    matchers: &Sides<PathMatcher<'a>>,
) -> Option<&'a str> {
    if let Some(edits) = edits {
        // A new file has no former path.
        let former_path = edits.base_path.as_deref()?;
        if former_path != path {
            return matchers.base.find(former_path);
        }
    }
    // Each must be the other's best match, or two of the head's files could claim one of the base's.
    let base_path = matchers.base.find(path)?;
    if matchers.head.find(base_path) != Some(path) {
        return None;
    }
    Some(base_path)
}

/// A finding that has only each side's totals.
fn totals_finding(path: &str, base: Option<&Lines>, head: Option<&Lines>) -> CoverageFinding {
    CoverageFinding {
        base: base.map(Lines::totals),
        head: head.map(Lines::totals),
        key: stable_key(&("coverage", path)),
        lost: Vec::new(),
        mapped: false,
        new_uncovered: Vec::new(),
        path: path.into(),
    }
}

/// Fills in which lines lost coverage, and which are new and have none.
fn follow_lines(
    finding: &mut CoverageFinding,
    base: Option<&Lines>,
    head: &Lines,
    edits: Option<&FileEdits>,
) {
    let base_covered = match base {
        Some(base) => base.ranges(LineState::Covered),
        None => Vec::new(),
    };
    let head_uncovered = head.ranges(LineState::Uncovered);
    let edits = edits.map(|file| file.edits.as_slice()).unwrap_or_default();
    let change = compare_coverage(&base_covered, &head_uncovered, edits);
    finding.mapped = true;
    finding.lost = change.lost;
    finding.new_uncovered = change.new_uncovered;
}
