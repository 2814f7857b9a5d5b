//! Which lines lost coverage, followed through the edits to their file.

use std::ops::RangeInclusive;

use crate::Edit;

/// What became of a file's coverage, in the head's line numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoverageChange {
    /// Lines that ran at the base and do not at the head.
    pub lost: Vec<u32>,
    /// Lines that were added or changed, and do not run.
    pub new_uncovered: Vec<u32>,
}

/// Follows each line that did not run at the head back through `edits`. Ranges are sorted, count
/// from 1 and include both ends.
pub fn compare_coverage(
    base_covered: &[(u32, u32)],
    head_uncovered: &[(u32, u32)],
    edits: &[Edit],
) -> CoverageChange {
    let mut change = CoverageChange::default();
    for &(first, last) in head_uncovered {
        for line in first..=last {
            match line_in_base(line, edits) {
                None => change.new_uncovered.push(line),
                Some(base_line) if is_in_ranges(base_line, base_covered) => change.lost.push(line),
                Some(_) => {}
            }
        }
    }
    change
}

/// The number that a line of the head had in the base, unless an edit made it.
pub fn line_in_base(head_line: u32, edits: &[Edit]) -> Option<u64> {
    // Edits count from 0.
    let index = u64::from(head_line.saturating_sub(1));
    let started = edits.partition_point(|edit| edit.head_start <= index);
    let Some(edit) = edits[..started].last() else {
        return Some(head_line.into());
    };
    if index < edit.head_end() {
        return None;
    }
    let lines_after_edit = index - edit.head_end() + 1;
    Some(edit.base_end().saturating_add(lines_after_edit))
}

/// The lines of the head, one of which a line of the base became. There are none if it was only removed.
pub fn lines_in_head(base_line: u32, edits: &[Edit]) -> RangeInclusive<u64> {
    let index = u64::from(base_line.saturating_sub(1));
    let started = edits.partition_point(|edit| edit.base_start <= index);
    let line = match edits[..started].last() {
        None => base_line.into(),
        Some(edit) if index >= edit.base_end() => {
            edit.head_end().saturating_add(index - edit.base_end() + 1)
        }
        Some(edit) if edit.added == edit.removed => {
            edit.head_start.saturating_add(index - edit.base_start + 1)
        }
        Some(edit) => return edit.head_start.saturating_add(1)..=edit.head_end(),
    };
    line..=line
}
fn is_in_ranges(line: u64, ranges: &[(u32, u32)]) -> bool {
    let ended = ranges.partition_point(|&(_, last)| u64::from(last) < line);
    ranges
        .get(ended)
        .is_some_and(|&(first, _)| u64::from(first) <= line)
}
