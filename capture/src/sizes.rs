//! Measures the files that a check names under `sizes`.

use exhibit_evidence::{GapCode, Metric};
use std::path::Path;
use walkdir::WalkDir;

use crate::Gap;
use crate::collect::{CollectedFiles, name_of};
use crate::pattern::PathPattern;

/// Adds the size of each file that `patterns` match, under its name from `root`. A pattern that matches none is a gap.
pub(crate) fn measure(patterns: &[PathPattern], root: &Path, collected: &mut CollectedFiles) {
    for pattern in patterns {
        let count_before = collected.sizes.len();
        for entry in WalkDir::new(&pattern.start).into_iter().flatten() {
            if pattern.matches(entry.path())
                && let Ok(metadata) = entry.metadata()
                && metadata.is_file()
            {
                let mut metric = Metric::new(
                    name_of(entry.path(), root),
                    Metric::BYTES,
                    vec![metadata.len() as f64],
                );
                metric.group = Some(pattern.given.clone());
                collected.sizes.push(metric);
            }
        }
        if collected.sizes.len() == count_before {
            let message = format!(
                "there is no file at `{}` to take the size of",
                pattern.given
            );
            collected
                .gaps
                .push(Gap::of(GapCode::MissingMetrics, message));
        }
    }
}
