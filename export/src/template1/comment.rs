//! `comment.md`: the verdict, then what a reviewer needs in the order they need it, then how to verify.

use exhibit_evidence::text::{clip, counted};
use exhibit_review::{CaseFinding, Findings, Review, Side};

use super::featured::Gallery;
use super::wording::fails_as_before;
use super::wording::{describe_counts, dirty_mark, short_commit};
use super::{entries, sections};
use crate::budget::{self, length};
use crate::contents::Contents;
use crate::markdown::{code, code_within, prose};

/// Lets CI find its own comment, and update it in place.
const MARKER: &str = "<!-- exhibit:review -->";

const MAX_TITLE_BYTES: usize = 100;
const MAX_COMMIT_BYTES: usize = 24;

/// The opening must leave so much room, in which to say what was left out.
const MIN_SECTION_CHARS: usize = 100;

pub(super) fn render(contents: &Contents, gallery: &Gallery) -> String {
    let max_chars = contents.layout.max_comment_chars;
    let verdict = format!(
        "### {} {}",
        sign(contents.findings),
        contents.findings.headline()
    );
    let footer = footer(contents.review);

    if is_uneventful(contents) {
        let brief = format!("{verdict}\n{}.\n{footer} {MARKER}\n", brief_facts(contents));
        if length(&brief) <= max_chars {
            return brief;
        }
    }

    let closing = format!("---\n\n{footer}\n\n{MARKER}\n");
    let mut opening = format!("{verdict}\n\n{}\n\n", overview(contents));
    if length(&opening) + length(&closing) + MIN_SECTION_CHARS > max_chars {
        // The verdict and the footer alone fit the smallest budget.
        opening = format!("{verdict}\n\n");
    }
    let room = max_chars.saturating_sub(length(&opening) + length(&closing));
    let body = budget::fit(&sections::all(contents, gallery), room);
    [opening, body, closing].concat()
}

fn sign(findings: &Findings) -> &'static str {
    if !findings.ready {
        "⚠️"
    } else if findings.cases.iter().any(CaseFinding::is_new_failure) {
        "❌"
    } else if change_count(findings) == 0 && findings.counts.head.failed == 0 {
        "✅"
    } else {
        "🔎"
    }
}

/// Whether nothing is missing, nothing changed and nobody wrote anything, so three lines will do.
fn is_uneventful(contents: &Contents) -> bool {
    let authored = &contents.review.selection().authored;
    contents.findings.ready
        && change_count(contents.findings) == 0
        && authored.intent.is_empty()
        && authored.summary.is_empty()
        && contents.annotations.is_empty()
}

/// The middle line of an uneventful comment: what was the same, and what was not looked at.
fn brief_facts(contents: &Contents) -> String {
    let counts = contents.findings.counts.head;
    let mut facts = Vec::new();
    if counts.total > 0 {
        let tests = counted(counts.total, "test");
        facts.push(format!(
            "{tests} on both sides: {}",
            describe_counts(counts)
        ));
    } else {
        facts.push("Every file is the same on both sides".into());
    }
    for note in &contents.findings.notes {
        if !note.is_about_format() {
            facts.push(entries::note(note));
        }
    }
    facts.extend(entries::exclusions(contents));
    facts.extend(entries::overlooked(contents));
    facts.join(". ")
}

/// The line under the verdict: each side's tests, and the review's title.
fn overview(contents: &Contents) -> String {
    let counts = &contents.findings.counts;
    let title = prose(&clip(&contents.review.selection().title, MAX_TITLE_BYTES));
    if counts.base.total + counts.head.total == 0 {
        return format!("**No tests** · {title}");
    }
    let head = describe_counts(counts.head);
    let base = describe_counts(counts.base);
    format!("**Head:** {head} · **Base:** {base} · {title}")
}

fn footer(review: &Review) -> String {
    let base = revision(review, Side::Base);
    let head = revision(review, Side::Head);
    let selection = code(&review.hash().to_string());
    format!(
        "Base {base} → head {head} · selection {selection} · check the bundle with `exhibit verify`"
    )
}

fn revision(review: &Review, side: Side) -> String {
    let commit = match short_commit(review, side) {
        Some(commit) => code_within(&commit, MAX_COMMIT_BYTES),
        None => "of unknown commit".into(),
    };
    format!("{commit}{}", dirty_mark(review, side))
}

/// How many things differ. A test that fails as it did before is not one.
fn change_count(findings: &Findings) -> usize {
    let cases = findings
        .cases
        .iter()
        .filter(|case| !fails_as_before(case))
        .count();
    cases + findings.files.len() + findings.coverage.len() + findings.knowledge.len()
}
