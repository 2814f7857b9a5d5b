//! Compares what all the checks of each side covered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use exhibit_capture::NamePattern;
use exhibit_diff::{Edit, compare_coverage, line_in_base};

use super::key::stable_key;
use super::model::{CoverageFinding, LineTotals};
use crate::Result;
use crate::line_map::FileEdits;
use crate::method::Method;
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
    /// For each line that branches, whether each way was taken.
    branches: BTreeMap<u32, Vec<bool>>,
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

    /// Adds the `ways` of a line, as a manifest writes them. One that was taken once stays taken.
    fn add_branches(&mut self, line: u32, ways: &str) {
        let known = self.branches.entry(line).or_default();
        known.resize(known.len().max(ways.len()), false);
        for (is_taken, way) in known.iter_mut().zip(ways.bytes()) {
            *is_taken |= way == b'1';
        }
    }

    fn branch_totals(&self) -> LineTotals {
        count_taken(self.branches.values().flatten())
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

fn count_taken<'a>(ways: impl Iterator<Item = &'a bool> + Clone) -> LineTotals {
    LineTotals {
        total: ways.clone().count() as u64,
        covered: ways.filter(|is_taken| **is_taken).count() as u64,
    }
}

/// How many of the lines that the head's coverage counts are new or changed.
pub(super) fn count_changed_lines(review: &Review) -> Result<u64> {
    let tests = NamePattern::any_of(&review.selection().compare.tests)?;
    let mut count = 0;
    for (path, lines) in merge(&review.publications.head, &tests) {
        if let Some(file) = review
            .line_map
            .as_ref()
            .and_then(|map| map.changed.get(path))
        {
            let counted = lines.states.keys();
            count += counted
                .filter(|line| line_in_base(**line, &file.edits).is_none())
                .count() as u64;
        }
    }
    Ok(count)
}

/// The source files whose coverage changed, those that lost lines first.
pub(crate) fn compare(method: Method, review: &Review) -> Result<Vec<CoverageFinding>> {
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
        let do_lines_agree = method > Method::One
            && base.is_some_and(|base| base.states.keys().eq(head.states.keys()));
        let has_changed = if can_follow_lines || do_lines_agree {
            follow_lines(&mut finding, base, head, edits);
            !finding.lost.is_empty()
                || !finding.new_uncovered.is_empty()
                || !finding.lost_branches.is_empty()
        } else {
            finding.branches = base.and_then(|base| differing_branches(base, head));
            (!files.base.is_empty() && finding.base != finding.head) || finding.branches.is_some()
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
            for (line, ways) in &file.branches {
                lines.add_branches(*line, ways);
            }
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
        branches: None,
        head: head.map(Lines::totals),
        key: stable_key(&("coverage", path)),
        lost: Vec::new(),
        lost_branches: Vec::new(),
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
    if let Some(base) = base {
        finding.lost_branches = lost_branches(base, head, edits);
    }
}

/// The head's lines that run, and take fewer ways than they did. One that has fewer ways to take lost none.
fn lost_branches(base: &Lines, head: &Lines, edits: &[Edit]) -> Vec<u32> {
    let mut lost = Vec::new();
    for (line, ways) in &head.branches {
        let former_line = line_in_base(*line, edits).and_then(|line| u32::try_from(line).ok());
        let Some(former_ways) = former_line.and_then(|line| base.branches.get(&line)) else {
            continue;
        };
        let before = count_taken(former_ways.iter());
        let now = count_taken(ways.iter());
        let misses_more = now.total - now.covered > before.total - before.covered;
        if now.covered < before.covered
            && misses_more
            && head.states.get(line) != Some(&LineState::Uncovered)
        {
            lost.push(*line);
        }
    }
    lost
}

/// `None` too where only one side measured them.
fn differing_branches(base: &Lines, head: &Lines) -> Option<Sides<LineTotals>> {
    let totals = Sides {
        base: base.branch_totals(),
        head: head.branch_totals(),
    };
    (totals.base != totals.head && totals.base.total > 0 && totals.head.total > 0).then_some(totals)
}
