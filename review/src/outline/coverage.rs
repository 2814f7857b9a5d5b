//! Coverage in the outline.

use exhibit_evidence::text::grouped;

use super::entry::{Detail, Entry, Tone};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::{Phrase, Wording};
use crate::{CoverageFinding, Findings, LineTotals};

const MAX_RANGES: usize = 12;

pub(super) const COVERAGE: Topic = Topic {
    title: Phrase::TitleCoverage,
    prominence: Prominence::Open,
    mentions: &[
        Mention {
            place: Place::Leading(60),
            phrase: Phrase::CountLostLines,
            count: |findings| findings.coverage.iter().map(|file| file.lost.len()).sum(),
        },
        Mention {
            place: Place::Leading(61),
            phrase: Phrase::CountLostBranches,
            count: |findings| {
                findings
                    .coverage
                    .iter()
                    .map(|file| file.lost_branches.len())
                    .sum()
            },
        },
        Mention {
            place: Place::Lesser(50),
            phrase: Phrase::CountCoverage,
            count: count_unexplained,
        },
    ],
    entries,
};

/// The files whose lines could not be followed, if the verdict has nothing better to say of the change.
fn count_unexplained(findings: &Findings) -> usize {
    let files = findings.coverage.iter();
    files
        .filter(|file| !file.mapped || findings.reach.is_none())
        .count()
}

/// How many of the changed lines run in no test, if any.
pub(super) fn untested(findings: &Findings, words: &Wording) -> Option<String> {
    let reach = findings.reach.filter(|reach| reach.unrun_lines > 0)?;
    let lines = words.count(Phrase::ChangedLines, reach.changed_lines);
    Some(words.count_and_fill(Phrase::LinesUnrun, reach.unrun_lines, &[("lines", &lines)]))
}

fn entries(material: Material<'_>) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    if let Some(text) = untested(material.findings, words) {
        entries.push(Entry::new(
            Tone::Warning,
            words.say(Phrase::LabelCoverage),
            text,
            Detail::Reach,
        ));
    }
    for file in &material.findings.coverage {
        let label = words.say(Phrase::LabelCoverage);
        let mut entry = Entry::new(
            Tone::Warning,
            label,
            describe(file, words),
            Detail::Coverage(file),
        );
        entry.name = Some(&file.path);
        entries.push(entry);
    }
    entries
}

pub(super) fn describe(file: &CoverageFinding, words: &Wording) -> String {
    if !file.mapped {
        let lines = format!(
            "{} → {}",
            totals(file.base, words),
            totals(file.head, words)
        );
        let Some(branches) = file.branches else {
            return lines;
        };
        let told = branches.map(|side| {
            words.count_and_fill(
                Phrase::BranchTotals,
                side.total,
                &[("covered", &grouped(side.covered))],
            )
        });
        return format!("{lines}; {} → {}", told.base, told.head);
    }
    let mut parts = Vec::new();
    for (phrase, lines) in [
        (Phrase::LinesLost, &file.lost),
        (Phrase::LinesUncovered, &file.new_uncovered),
        (Phrase::BranchesLost, &file.lost_branches),
    ] {
        if !lines.is_empty() {
            parts.push(words.count_and_fill(
                phrase,
                lines.len() as u64,
                &[("lines", &ranges(lines, words))],
            ));
        }
    }
    parts.join("; ")
}

fn totals(totals: Option<LineTotals>, words: &Wording) -> String {
    match totals {
        Some(lines) => words.count_and_fill(
            Phrase::LineTotals,
            lines.total,
            &[("covered", &grouped(lines.covered))],
        ),
        None => words.say(Phrase::NotMeasured).to_owned(),
    }
}

/// Sorted line numbers, as `3, 7-9`.
fn ranges(lines: &[u32], words: &Wording) -> String {
    let mut parts = Vec::new();
    for run in lines.chunk_by(|line, next| line.checked_add(1) == Some(*next)) {
        if parts.len() == MAX_RANGES {
            parts.push(words.say(Phrase::AndMore).to_owned());
            break;
        }
        match run {
            [first, .., last] => parts.push(format!("{first}-{last}")),
            _ => parts.push(run[0].to_string()),
        }
    }
    parts.join(", ")
}
