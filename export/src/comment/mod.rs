//! `comment.md`: the verdict, then what a reviewer needs in the order they need it, then how to verify.

mod authored;
mod budget;
mod markdown;
mod sections;
#[cfg(test)]
mod tests;

use exhibit_evidence::text::counted;
use exhibit_review::{CaseFinding, Side};

use crate::bundle::Contents;
use markdown::{code, code_within, prose};

/// Lets CI find its own comment, and update it in place.
const MARKER: &str = "<!-- exhibit:review -->";

pub(crate) fn render(contents: &Contents) -> String {
    let (findings, selection) = (contents.findings, contents.review.selection());
    let sign = match findings.change_count() {
        _ if !findings.ready => "⚠️",
        _ if findings.cases.iter().any(CaseFinding::is_new_failure) => "❌",
        0 if findings.counts.head.failed == 0 => "✅",
        _ => "🔎",
    };
    let verdict = format!("### {sign} {}", findings.headline());
    let (footer, budget) = (footer(contents), contents.layout.max_comment_chars);

    let has_words = !(selection.authored.intent.is_empty()
        && selection.authored.summary.is_empty()
        && contents.annotations.is_empty());
    if findings.ready && findings.change_count() == 0 && !has_words {
        let same = (findings.counts.head.total > 0).then(|| {
            format!(
                "{} on both sides: {}",
                counted(findings.counts.head.total, "test"),
                findings.counts.head
            )
        });
        let notes = findings
            .notes
            .iter()
            .filter(|note| !note.is_about_format())
            .map(|note| format!("Note: {}", prose(&note.message)));
        let facts = [same.unwrap_or_else(|| "Every file is the same on both sides".into())]
            .into_iter()
            .chain(notes);
        let facts: Vec<String> = facts
            .chain(sections::exclusions(contents))
            .chain(sections::overlooked(contents))
            .collect();
        let brief = format!("{verdict}\n{}.\n{footer} {MARKER}\n", facts.join(". "));
        if budget::length(&brief) <= budget {
            return brief;
        }
    }
    let has_tests = findings.counts.base.total + findings.counts.head.total > 0;
    let tests = if has_tests {
        format!(
            "**Head:** {} · **Base:** {}",
            findings.counts.head, findings.counts.base
        )
    } else {
        "**No tests**".into()
    };
    let opening = format!(
        "{verdict}\n\n{tests} · {}\n\n",
        prose(&exhibit_evidence::text::clip(&selection.title, 100))
    );
    let closing = format!("---\n\n{footer}\n\n{MARKER}\n");
    // The verdict and the footer alone fit the smallest budget.
    let opening = if budget::length(&opening) + budget::length(&closing) + 100 <= budget {
        opening
    } else {
        format!("{verdict}\n\n")
    };
    let room = budget.saturating_sub(budget::length(&opening) + budget::length(&closing));
    [
        opening,
        budget::fit(&sections::all(contents), room),
        closing,
    ]
    .concat()
}

fn footer(contents: &Contents) -> String {
    let review = contents.review;
    let side = |side: Side| {
        let commit = review
            .selection()
            .side(side)
            .revision
            .commit
            .as_ref()
            .map(|commit| code_within(&commit.chars().take(12).collect::<String>(), 24));
        format!(
            "{}{}",
            commit.unwrap_or_else(|| "of unknown commit".into()),
            if review.is_dirty(side) {
                " (dirty)"
            } else {
                ""
            }
        )
    };
    format!(
        "Base {} → head {} · selection {} · check the bundle with `exhibit verify`",
        side(Side::Base),
        side(Side::Head),
        code(&review.hash().to_string())
    )
}
