//! How far the head's tests reach into the source that changed.

use std::collections::BTreeSet;

use exhibit_capture::SourceKind;

use super::coverage::count_changed_lines;
use super::model::{CoverageFinding, Reach};
use crate::Result;
use crate::path_matcher::PathMatcher;
use crate::review::Review;

/// `None` unless the head has a source file that changed.
pub(super) fn of(review: &Review, coverage: &[CoverageFinding]) -> Result<Option<Reach>> {
    let changed = review.source.iter().flat_map(|source| &source.files);
    let sources = changed.filter(|file| file.kind == SourceKind::Source && !file.deleted);
    let paths: Vec<&str> = sources.map(|file| file.path.as_str()).collect();
    if paths.is_empty() {
        return Ok(None);
    }

    let matcher = PathMatcher::new(paths.iter().copied());
    let mut measured = BTreeSet::new();
    for run in &review.publications.head {
        for file in &run.manifest().coverage {
            if review
                .line_map
                .as_ref()
                .is_some_and(|map| map.changed.contains_key(&file.path))
            {
                measured.extend(matcher.find(&file.path));
            }
        }
    }
    Ok(Some(Reach {
        changed_lines: count_changed_lines(review)?,
        measured_files: measured.len() as u64,
        unmeasured_files: (paths.len() - measured.len()) as u64,
        unrun_lines: coverage
            .iter()
            .map(|file| file.new_uncovered.len() as u64)
            .sum(),
    }))
}
