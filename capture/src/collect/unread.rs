//! Reports in formats that are not read. Each is a gap, unless another report has its tests.

use std::collections::HashSet;

use super::inventory::NamedReport;
use crate::Case;

/// Gives each unread report its gap, unless the names of all its tests are found among `cases`.
pub(super) fn note_uncovered(reports: &mut [NamedReport], cases: &[Case]) {
    if reports.iter().all(|named| named.report.unread.is_none()) {
        return;
    }
    let mut known = HashSet::new();
    for case in cases {
        known.extend(words(&case.full_name()));
    }
    for named in reports {
        let Some(unread) = named.report.unread.take() else {
            continue;
        };
        let mut needed = unread.names.iter().flat_map(|name| words(name)).peekable();
        let is_covered = needed.peek().is_some() && needed.all(|word| known.contains(&word));
        if !is_covered {
            named.report.gaps.push(unread.gap);
        }
    }
}

/// Formats spell and split a name differently, and agree on its words. Numbers may be lines or rows.
fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.contains(char::is_alphabetic))
        .map(str::to_lowercase)
}
