//! Which lines lost coverage, followed through the edits to their file.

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
    for line in head_uncovered
        .iter()
        .flat_map(|(first, last)| *first..=*last)
    {
        let index = u64::from(line.saturating_sub(1));
        let base_line = match edits[..edits.partition_point(|edit| edit.head_start <= index)].last()
        {
            Some(edit) if index < edit.head_end() => {
                change.new_uncovered.push(line);
                continue;
            }
            Some(edit) => edit.base_end().saturating_add(index - edit.head_end() + 1),
            None => u64::from(line),
        };
        let range = base_covered
            .get(base_covered.partition_point(|(_, last)| u64::from(*last) < base_line));
        if range.is_some_and(|(first, _)| u64::from(*first) <= base_line) {
            change.lost.push(line);
        }
    }
    change
}
