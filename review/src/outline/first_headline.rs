//! Method 1's headline. Its comments are verified by writing them again, so this never changes.

use exhibit_capture::Kind;
use exhibit_evidence::text::{counted, grouped};

use crate::{CaseChange, CaseFinding, FileChange, Findings};

pub(super) fn of(findings: &Findings) -> String {
    let files = FileCounts::of(findings);
    let mut clauses = main_changes(findings, &files);
    if clauses.is_empty() {
        clauses = lesser_changes(findings, &files);
    }
    if clauses.is_empty() && findings.ready {
        clauses.parts.push("No change in behaviour".into());
    }
    clauses.number(
        count_cases(findings, |case| case.reason_changed == Some(false)),
        "still failing",
    );

    let summary = clauses.parts.join(", ");
    if findings.ready {
        return summary;
    }
    let gaps = counted(findings.gaps.len(), "gap");
    if summary.is_empty() {
        format!("Evidence is incomplete ({gaps})")
    } else {
        format!("Evidence is incomplete ({gaps}): {summary}")
    }
}

fn main_changes(findings: &Findings, files: &FileCounts) -> Clauses {
    let new_failures = count_cases(findings, CaseFinding::is_new_failure);
    let other_reasons = count_cases(findings, |case| case.reason_changed == Some(true));
    let lost_lines = findings.coverage.iter().map(|file| file.lost.len()).sum();

    let mut clauses = Clauses::default();
    if new_failures > 0 {
        clauses.parts.push(counted(new_failures, "new failure"));
    }
    clauses.number(other_reasons, "failing for another reason");
    clauses.number(count_change(findings, CaseChange::Fixed), "fixed");
    clauses.things(files.changed_images, "image", "changed");
    clauses.things(files.changed_others, "file", "changed");
    clauses.things(lost_lines, "line", "lost coverage");
    clauses.number(count_change(findings, CaseChange::Flaky), "flaky");
    clauses.number(
        count_change(findings, CaseChange::NewlySkipped),
        "newly skipped",
    );
    clauses.things(
        count_change(findings, CaseChange::Removed),
        "test",
        "removed",
    );
    clauses
}

/// What is worth the headline only when nothing else is.
fn lesser_changes(findings: &Findings, files: &FileCounts) -> Clauses {
    let added = count_change(findings, CaseChange::Added);
    let not_run = count_change(findings, CaseChange::NotRun);
    let unskipped = count_change(findings, CaseChange::Unskipped);

    let mut clauses = Clauses::default();
    clauses.things(added, "test", "added");
    clauses.things(not_run, "test", "not run");
    clauses.things(unskipped, "test", "no longer skipped");
    clauses.things(
        files.added_moved_or_removed,
        "file",
        "added, moved or removed",
    );
    clauses.things(
        findings.coverage.len(),
        "source file",
        "with other coverage",
    );
    clauses.things(findings.knowledge.len(), "knowledge page", "changed");
    clauses
}

fn count_cases(findings: &Findings, is_counted: impl Fn(&CaseFinding) -> bool) -> usize {
    findings
        .cases
        .iter()
        .filter(|case| is_counted(case))
        .count()
}

/// A new failure is counted as that alone, whatever its change.
fn count_change(findings: &Findings, change: CaseChange) -> usize {
    count_cases(findings, |case| {
        case.change == change && !case.is_new_failure()
    })
}

#[derive(Default)]
struct FileCounts {
    changed_images: usize,
    changed_others: usize,
    added_moved_or_removed: usize,
}

impl FileCounts {
    fn of(findings: &Findings) -> Self {
        let mut counts = Self::default();
        for file in &findings.files {
            match (file.change, file.kind) {
                (FileChange::Changed, Kind::Image) => counts.changed_images += 1,
                (FileChange::Changed, _) => counts.changed_others += 1,
                _ => counts.added_moved_or_removed += 1,
            }
        }
        counts
    }
}

/// The parts of a headline. A count of zero adds none.
#[derive(Default)]
struct Clauses {
    parts: Vec<String>,
}

impl Clauses {
    fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// As in `2 fixed`.
    fn number(&mut self, count: usize, state: &str) {
        if count > 0 {
            self.parts
                .push(format!("{} {state}", grouped(count as u64)));
        }
    }

    /// As in `2 images changed`.
    fn things(&mut self, count: usize, noun: &str, state: &str) {
        if count > 0 {
            self.parts.push(format!("{} {state}", counted(count, noun)));
        }
    }
}
