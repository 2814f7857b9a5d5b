//! How far the head's tests reach into the source that changed.

use exhibit_capture::SourceKind;

use super::model::{CoverageFinding, Reach};
use crate::path_matcher::PathMatcher;
use crate::review::Review;

/// `None` unless the head has a source file that changed.
pub(super) fn of(review: &Review, coverage: &[CoverageFinding]) -> Option<Reach> {
    let changed = review.source.as_ref()?.files.iter();
    let sources = changed.filter(|file| file.kind == SourceKind::Source && !file.deleted);
    let paths: Vec<&str> = sources.map(|file| file.path.as_str()).collect();
    if paths.is_empty() {
        return None;
    }

    let matcher = PathMatcher::new(paths.iter().copied());
    let followed = review.line_map.iter().flat_map(|map| map.changed.keys());
    let mut measured: Vec<&str> = followed
        .filter_map(|covered| matcher.find(covered))
        .collect();
    measured.sort_unstable();
    measured.dedup();
    Some(Reach {
        measured_files: measured.len() as u64,
        unmeasured_files: (paths.len() - measured.len()) as u64,
        unrun_lines: coverage
            .iter()
            .map(|file| file.new_uncovered.len() as u64)
            .sum(),
    })
}
