//! `comment.md`: the verdict, then the outline's sections, then how to verify.

use exhibit_evidence::text::clip;
use exhibit_review::approval::{Approvals, Ruling};
use exhibit_review::outline::{Phrase, Prominence};
use exhibit_review::{Findings, Gate, Side};

use super::{Telling, approvals, entries, sections};
use crate::budget::{self, length};
use crate::markdown::{code, code_within, prose};

/// Lets CI find its own comment, and update it in place.
const MARKER: &str = "<!-- exhibit:review -->";
const MAX_TITLE_BYTES: usize = 100;
const MAX_COMMIT_BYTES: usize = 24;
/// The opening must leave so much room, in which to say what was left out.
const MIN_SECTION_CHARS: usize = 100;

pub(super) fn render(telling: &Telling) -> String {
    let max_chars = telling.contents.layout.max_comment_chars;
    let mut verdict = format!(
        "### {} {}",
        sign(telling.contents.findings, telling.contents.approvals),
        telling.outline.headline
    );
    if let Some(decided) = approvals::verdict(telling.contents.approvals, telling.words) {
        verdict = format!("{verdict} · {decided}");
    }
    let footer = footer(telling);
    if is_uneventful(telling) {
        let brief = format!("{verdict}\n{}.\n{footer} {MARKER}\n", brief_facts(telling));
        if length(&brief) <= max_chars {
            return brief;
        }
    }

    let closing = format!("---\n\n{footer}\n\n{MARKER}\n");
    let mut opening = format!("{verdict}\n\n{}\n\n", overview(telling));
    if length(&opening) + length(&closing) + MIN_SECTION_CHARS > max_chars {
        // The verdict and the footer alone fit the smallest budget.
        opening = format!("{verdict}\n\n");
    }
    let room = max_chars.saturating_sub(length(&opening) + length(&closing));
    [opening, budget::fit(&sections::all(telling), room), closing].concat()
}

fn sign(findings: &Findings, approvals: &Approvals) -> &'static str {
    const BREAKAGES: [Gate; 3] = [Gate::NewFailures, Gate::Regressions, Gate::NewLints];
    if !findings.ready {
        "⚠️"
    } else if !approvals.standings.is_empty()
        && Gate::Unapproved
            .objection_despite(findings, approvals)
            .is_none()
    {
        "☑️"
    } else if !approvals.with(Some(Ruling::Rejected)).is_empty()
        || BREAKAGES
            .iter()
            .any(|gate| gate.objection_despite(findings, approvals).is_some())
    {
        "❌"
    } else if findings.change_count() == 0
        && findings.counts.head.failed == 0
        && findings.metrics.is_empty()
    {
        "✅"
    } else {
        "🔎"
    }
}

/// Whether nothing is missing, nothing changed and nobody wrote anything, so three lines will do.
fn is_uneventful(telling: &Telling) -> bool {
    let contents = telling.contents;
    let authored = &contents.review.selection().authored;
    contents.findings.ready
        && contents.findings.change_count() == 0
        && contents.findings.durations.is_empty()
        && contents.findings.metrics.is_empty()
        && contents
            .findings
            .cases
            .iter()
            .all(|case| case.excused.is_none() && case.failing_since.is_none())
        && authored.intent.is_empty()
        && authored.summary.is_empty()
        && contents.annotations.is_empty()
}

/// The middle line of an uneventful comment: what was the same, and what qualifies that.
fn brief_facts(telling: &Telling) -> String {
    let counts = telling.contents.findings.counts.head;
    let same = if counts.total > 0 {
        telling.words.count_and_fill(
            Phrase::SameTests,
            counts.total,
            &[("counts", &counts.to_string())],
        )
    } else if telling.contents.findings.unchanged_metrics > 0 || telling.contents.findings.linted {
        telling.words.say(Phrase::NothingElse).to_owned()
    } else {
        telling.words.say(Phrase::SameFiles).to_owned()
    };
    let mut facts = vec![same];
    for section in &telling.outline.sections {
        if section.prominence == Prominence::Disclosure {
            facts.extend(
                section
                    .entries
                    .iter()
                    .map(|entry| entries::line(telling, entry)),
            );
        }
    }
    facts.join(". ")
}

/// The line under the verdict: each side's tests, and the review's title.
fn overview(telling: &Telling) -> String {
    let counts = &telling.contents.findings.counts;
    let tests = if counts.base.total + counts.head.total == 0 {
        telling.words.say(Phrase::NoTests).to_owned()
    } else {
        let head = counts.head.to_string();
        let base = counts.base.to_string();
        telling
            .words
            .fill(Phrase::BothSides, &[("head", &head), ("base", &base)])
    };
    let title = prose(&clip(
        &telling.contents.review.selection().title,
        MAX_TITLE_BYTES,
    ));
    format!("{tests} · {title}")
}

fn footer(telling: &Telling) -> String {
    let as_code = |commit: &str| code_within(commit, MAX_COMMIT_BYTES);
    let base = telling.revision(Side::Base, as_code);
    let head = telling.revision(Side::Head, as_code);
    let selection = code(&telling.contents.review.hash().to_string());
    telling.words.fill(
        Phrase::Footer,
        &[("base", &base), ("head", &head), ("selection", &selection)],
    )
}
