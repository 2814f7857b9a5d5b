//! `comment.md`: the verdict, then the outline's sections, then how to verify.

use exhibit_evidence::text::clip;
use exhibit_review::Side;
use exhibit_review::outline::{Phrase, Prominence};

use super::{Telling, entries, sections};
use crate::budget::{self, length};
use crate::markdown::{code_within, prose};

/// Lets CI find its own comment, and update it in place.
pub(crate) const MARKER: &str = "<!-- exhibit:review -->";
const MAX_TITLE_BYTES: usize = 100;
const MAX_COMMIT_BYTES: usize = 24;
/// The opening must leave so much room, in which to say what was left out.
const MIN_SECTION_CHARS: usize = 100;
/// How much longer posting may make the address of an image.
const POSTED_ADDRESS_CHARS: usize = 250;

pub(super) fn render(telling: &Telling) -> String {
    let max_chars = telling.contents.layout.max_comment_chars;
    let verdict = format!("### {} {}", telling.verdict.sign(), telling.headline());
    let commits = whereabouts(telling);
    let fold = how_to_verify(telling);
    if is_uneventful(telling) {
        let facts = [Some(brief_facts(telling)), commits.clone()];
        let brief = format!(
            "{verdict}\n{}.\n{fold} {MARKER}\n",
            Vec::from_iter(facts.into_iter().flatten()).join(". ")
        );
        if length(&brief) <= max_chars {
            return brief;
        }
    }

    let commits = commits.map(|line| line + "\n\n").unwrap_or_default();
    let closing = format!("---\n\n{commits}{fold}\n\n{MARKER}\n");
    let mut opening = format!("{verdict}\n\n{}\n\n", overview(telling));
    if length(&opening) + length(&closing) + MIN_SECTION_CHARS > max_chars {
        // The verdict and the closing alone fit the smallest budget.
        opening = format!("{verdict}\n\n");
    }
    let room = max_chars.saturating_sub(length(&opening) + length(&closing));
    let body = budget::fit_by(&sections::all(telling), room, posted_length);
    [opening, body, closing].concat()
}

fn posted_length(markdown: &str) -> usize {
    length(markdown) + POSTED_ADDRESS_CHARS * markdown.matches("](media/").count()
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
        && contents.review.selection().compare.flows.is_empty()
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

/// The line under the verdict: each side's tests, and the review's title if somebody chose one.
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
    match telling.contents.review.chosen_title() {
        Some(title) => format!("{tests} · {}", prose(&clip(title, MAX_TITLE_BYTES))),
        None => tests,
    }
}

/// The commits, and a link to the review's page if it has an address.
fn whereabouts(telling: &Telling) -> Option<String> {
    let Some(url) = &telling.contents.layout.page_url else {
        return commits(telling);
    };
    let link = format!("[{}]({url})", telling.words.say(Phrase::OpenPage));
    match commits(telling) {
        Some(commits) => Some(format!("{commits} · {link}")),
        None => Some(link),
    }
}

/// Which commits were compared, if either is known.
fn commits(telling: &Telling) -> Option<String> {
    let selection = telling.contents.review.selection();
    selection
        .base
        .revision
        .commit
        .as_ref()
        .or(selection.head.revision.commit.as_ref())?;
    let as_code = |commit: &str| code_within(commit, MAX_COMMIT_BYTES);
    let base = telling.revision(Side::Base, as_code);
    let head = telling.revision(Side::Head, as_code);
    Some(
        telling
            .words
            .fill(Phrase::Commits, &[("base", &base), ("head", &head)]),
    )
}

/// A fold on one line, where Markdown has no meaning.
fn how_to_verify(telling: &Telling) -> String {
    let words = telling.words;
    let selection = format!("<code>{}</code>", telling.contents.review.hash());
    let how = words.fill(
        Phrase::HowToVerify,
        &[
            ("command", "<code>exhibit verify</code>"),
            ("selection", &selection),
        ],
    );
    format!(
        "<details><summary>{}</summary>{how}</details>",
        words.say(Phrase::TitleVerify)
    )
}
