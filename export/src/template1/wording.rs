//! The few words that the comment and the report both say of a finding or a side.

use exhibit_capture::Counts;
use exhibit_diff::{ImageDiff, Shift};
use exhibit_evidence::text::{counted, grouped};
use exhibit_review::{
    CaseChange, CaseFinding, CoverageFinding, FileChange, FileFinding, LineTotals, Reason, Review,
    Side, TextChange,
};

const COMMIT_CHARS: usize = 12;
const MAX_SHIFTS: usize = 3;
const MAX_LINE_RANGES: usize = 12;

pub(super) fn fails_for_another_reason(case: &CaseFinding) -> bool {
    case.reason_changed == Some(true)
}

pub(super) fn fails_as_before(case: &CaseFinding) -> bool {
    case.reason_changed == Some(false)
}

/// Where a test failed, if its report says.
pub(super) fn failure_place(case: &CaseFinding) -> Option<String> {
    let location = case.failure.as_ref()?.location.as_ref()?;
    Some(location.to_string())
}

/// The start of a side's commit, if it is known.
pub(super) fn short_commit(review: &Review, side: Side) -> Option<String> {
    let commit = review.selection().side(side).revision.commit.as_ref()?;
    Some(commit.chars().take(COMMIT_CHARS).collect())
}

/// What follows a side's commit.
pub(super) fn dirty_mark(review: &Review, side: Side) -> &'static str {
    if review.is_dirty(side) {
        " (dirty)"
    } else {
        ""
    }
}

/// As in `12 passed, 1 failed`.
pub(super) fn describe_counts(counts: Counts) -> String {
    let by_status = [
        (counts.passed, "passed"),
        (counts.failed, "failed"),
        (counts.flaky, "flaky"),
        (counts.skipped, "skipped"),
    ];
    let mut parts = Vec::new();
    for (count, status) in by_status {
        if count > 0 {
            parts.push(format!("{} {status}", grouped(count)));
        }
    }
    if parts.is_empty() {
        "no tests".into()
    } else {
        parts.join(", ")
    }
}

/// What became of a test.
pub(super) fn describe_case(case: &CaseFinding) -> &'static str {
    match case.change {
        CaseChange::NewlyFailing => "newly failing",
        CaseChange::StillFailing if fails_for_another_reason(case) => "failing for another reason",
        CaseChange::StillFailing => "still failing",
        CaseChange::Flaky => "flaky",
        CaseChange::NotRun => "not run",
        CaseChange::NewlySkipped => "newly skipped",
        CaseChange::Removed => "removed",
        CaseChange::Fixed => "fixed",
        CaseChange::Unskipped => "no longer skipped",
        CaseChange::Added if case.is_new_failure() => "new and failing",
        CaseChange::Added => "added",
        // A kind of change that is newer than this edition.
        _ => "changed",
    }
}

/// What became of a file. None of the words come from the evidence.
pub(super) fn describe_file(file: &FileFinding) -> String {
    if let Some(image) = &file.image {
        return describe_image(image);
    }
    if let Some(text) = &file.text {
        return describe_text(text);
    }
    if let Some(changes) = &file.json {
        let count = file.json_omitted.saturating_add(changes.len() as u64);
        return format!("{} changed", counted(count, "value"));
    }
    match (file.reason, file.change) {
        (Some(Reason::TestRemoved), _) => "removed with its test".into(),
        (Some(Reason::TestSkipped), _) => "gone, since its test was skipped".into(),
        (Some(Reason::NotReached), _) => "not reached at the head".into(),
        (Some(Reason::Withheld), _) => "withheld on one side".into(),
        (_, FileChange::Changed) => "its bytes changed".into(),
        (_, change) => change.to_string(),
    }
}

fn describe_text(text: &TextChange) -> String {
    if text.line_endings_only {
        "only its line endings changed".into()
    } else if text.encoding_only {
        "only its encoding changed".into()
    } else {
        format!(
            "{} added, {} removed",
            counted(text.added, "line"),
            grouped(text.removed)
        )
    }
}

fn describe_image(image: &ImageDiff) -> String {
    let mut parts: Vec<String> = image
        .shifts
        .iter()
        .take(MAX_SHIFTS)
        .map(describe_shift)
        .collect();
    if image.shifts.len() > MAX_SHIFTS {
        parts.push(counted(image.shifts.len() - MAX_SHIFTS, "more shift"));
    }

    let base_width = image.base_size.width;
    let head_width = image.head_size.width;
    if base_width != head_width {
        parts.push(format!("width went from {base_width} to {head_width}"));
    }

    let edited = edited_pixels(image);
    if edited > 0 {
        let pixels = counted(edited, "pixel");
        if parts.is_empty() {
            let regions = counted(image.regions.len(), "region");
            parts.push(format!("{pixels} changed in {regions}"));
        } else {
            parts.push(format!("{pixels} changed"));
        }
    }
    parts.join(", ")
}

fn describe_shift(shift: &Shift) -> String {
    let rows = counted(shift.rows.unsigned_abs(), "row");
    let verb = if shift.rows > 0 {
        "inserted"
    } else {
        "removed"
    };
    format!("{rows} {verb} at y = {}", shift.y)
}

/// The differing pixels that no inserted or removed row accounts for.
fn edited_pixels(image: &ImageDiff) -> u64 {
    let mut pixels = image.differing_pixels;
    for shift in &image.shifts {
        let size = if shift.rows > 0 {
            image.head_size
        } else {
            image.base_size
        };
        let shifted = shift.rows.unsigned_abs().saturating_mul(size.width.into());
        pixels = pixels.saturating_sub(shifted);
    }
    pixels
}

/// What became of a source file's coverage.
pub(super) fn describe_coverage(file: &CoverageFinding) -> String {
    if !file.mapped {
        return format!(
            "{} → {}",
            describe_totals(file.base),
            describe_totals(file.head)
        );
    }
    let mut parts = Vec::new();
    if !file.lost.is_empty() {
        parts.push(format!("{} lost coverage", describe_lines(&file.lost)));
    }
    if !file.new_uncovered.is_empty() {
        parts.push(format!(
            "new and not covered: {}",
            describe_lines(&file.new_uncovered)
        ));
    }
    parts.join("; ")
}

fn describe_totals(totals: Option<LineTotals>) -> String {
    match totals {
        Some(totals) => format!(
            "{} of {}",
            grouped(totals.covered),
            counted(totals.total, "line")
        ),
        None => "not measured".into(),
    }
}

/// As in `lines 3-5, 9`.
fn describe_lines(lines: &[u32]) -> String {
    let mut ranges = Vec::new();
    for consecutive in lines.chunk_by(|line, next| line.checked_add(1) == Some(*next)) {
        if ranges.len() == MAX_LINE_RANGES {
            ranges.push("and more".into());
            break;
        }
        match consecutive {
            [first, .., last] => ranges.push(format!("{first}-{last}")),
            _ => ranges.push(consecutive[0].to_string()),
        }
    }
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    format!("{noun} {}", ranges.join(", "))
}
