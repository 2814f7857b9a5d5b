//! What some runners mean by their TAP.

use super::plan;
use crate::{Case, CaseStatus};

/// tape writes a point for each assertion, and names the test in a comment before its first.
pub(super) fn is_tape(document: &str) -> bool {
    let mut lines = document
        .lines()
        .skip_while(|line| !line.starts_with("TAP version"));
    let opens_with_name = lines.nth(1).is_some_and(|line| line.starts_with("# "));
    let was_cut = !document.contains("\n1..");
    opens_with_name
        && !document.contains("# Subtest")
        && (was_cut || document.contains("\n# pass  "))
}

/// The name in one of tape's comments.
pub(super) fn tape_test_name(line: &str) -> Option<&str> {
    let comment = line.strip_prefix("# ")?.trim();
    Some(comment.strip_prefix("TODO ").unwrap_or(comment))
}

/// Mocha ends with its counts, and then the plan.
pub(super) fn is_mocha(document: &str) -> bool {
    let mut from_end = document.trim_end().lines().rev();
    let has_plan = from_end.next().and_then(plan).is_some();
    has_plan
        && from_end
            .next()
            .is_some_and(|line| line.starts_with("# fail "))
}

/// Older versions of `bats --timing` end every name with a time, as in `starts in 210ms`.
pub(super) fn remove_timings(cases: &mut [Case]) {
    let mut ran = cases
        .iter()
        .filter(|case| case.status != CaseStatus::Skipped);
    if !ran.all(|case| without_timing(&case.name).is_some()) {
        return;
    }
    for case in cases {
        if let Some(name) = without_timing(&case.name) {
            case.name.truncate(name.len());
        }
    }
}

fn without_timing(name: &str) -> Option<&str> {
    let (stem, time) = name.rsplit_once(" in ")?;
    time.strip_suffix("ms")?.parse::<u64>().ok()?;
    Some(stem)
}
