//! Keeps evidence text in GitHub's Markdown.
//!
//! A backslash does not stop a mention or an issue link there, and a code span does. So evidence goes
//! only into code spans and fences, and never into a table, where a pipe would split even a code span.

pub(crate) mod authored;
#[cfg(test)]
mod tests;

use exhibit_evidence::text::{clip, visible};

const MAX_CODE_BYTES: usize = 200;
const MAX_BLOCK_LINE_BYTES: usize = 240;
const MAX_PROSE_BYTES: usize = 1200;

/// A text is first cut to so many times what is wanted of it. That bounds the work, and leaves
/// enough for when its colour codes have gone.
const ROUGH_CUT_FACTOR: usize = 4;

/// So many hex digits in a row are a commit to GitHub.
const MIN_COMMIT_DIGITS: usize = 7;

/// `text` on one line, as a code span.
pub(crate) fn code(text: &str) -> String {
    code_within(text, MAX_CODE_BYTES)
}

/// `text` on one line, as a code span, cut to `max_bytes`.
pub(crate) fn code_within(text: &str, max_bytes: usize) -> String {
    let rough = clip(text, max_bytes.saturating_mul(ROUGH_CUT_FACTOR));
    let one_line = visible(&rough, false);
    let text = clip(&one_line, max_bytes);

    let fence = fence_for(&text, 1);
    // A backtick at either end would join the fence, and a parser takes a space off each end.
    if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) {
        format!("{fence} {text} {fence}")
    } else {
        format!("{fence}{text}{fence}")
    }
}

/// The first `max_lines` of `text` as a fenced block.
pub(crate) fn block(language: &str, text: &str, max_lines: usize) -> String {
    let text = visible(text, true);
    let mut lines = text.lines();
    let mut shown: Vec<_> = lines
        .by_ref()
        .take(max_lines)
        .map(|line| clip(line, MAX_BLOCK_LINE_BYTES))
        .collect();
    if lines.next().is_some() {
        shown.push("…".into());
    }
    fenced(language, &shown.join("\n"))
}

fn fenced(language: &str, text: &str) -> String {
    let fence = fence_for(text, 3);
    let text = text.trim_end_matches('\n');
    format!("{fence}{language}\n{text}\n{fence}")
}

/// More backticks than `text` has in a row, and at least `min_length`.
fn fence_for(text: &str, min_length: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}

/// A sentence that may have evidence anywhere in it. What it has in backticks, and any word that
/// could mean something to GitHub, becomes a code span. It must not start a line.
pub(crate) fn prose(text: &str) -> String {
    let text = visible(&clip(text, MAX_PROSE_BYTES), false);
    let backticks_pair_up = text.matches('`').count().is_multiple_of(2);

    let mut sentence = Sentence::default();
    for (position, part) in text.split('`').enumerate() {
        if !backticks_pair_up {
            // Backticks that do not pair up are text like any other.
            if position > 0 {
                sentence.push(Style::Code, "`");
            }
            sentence.push_words(part);
        } else if position.is_multiple_of(2) {
            sentence.push_words(part);
        } else if part.is_empty() {
            // An empty span would vanish, and what is on either side of it would join.
            sentence.push(Style::Code, "``");
        } else {
            sentence.push(Style::Code, part);
        }
    }
    sentence.render()
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Code,
}

/// A stretch of a sentence in one style.
struct Span {
    style: Style,
    text: String,
}

/// Spans of alternating styles. Two code spans that touched would run their fences together.
#[derive(Default)]
struct Sentence {
    spans: Vec<Span>,
}

impl Sentence {
    fn push(&mut self, style: Style, text: &str) {
        match self.spans.last_mut() {
            Some(last) if last.style == style => last.text.push_str(text),
            _ => self.spans.push(Span {
                style,
                text: text.into(),
            }),
        }
    }

    fn push_words(&mut self, text: &str) {
        for word in text.split_inclusive(' ') {
            let style = if is_inert(word) {
                Style::Plain
            } else {
                Style::Code
            };
            self.push(style, word);
        }
    }

    fn render(&self) -> String {
        let mut markdown = String::new();
        for span in &self.spans {
            if span.style == Style::Plain || span.text.trim().is_empty() {
                markdown.push_str(&span.text);
            } else if let Some(words) = span.text.strip_suffix(' ') {
                markdown.push_str(&code_within(words, MAX_PROSE_BYTES));
                markdown.push(' ');
            } else {
                markdown.push_str(&code_within(&span.text, MAX_PROSE_BYTES));
            }
        }
        markdown.trim().to_owned()
    }
}

/// Whether a word is no markup, address, emoji, issue or commit to GitHub.
fn is_inert(word: &str) -> bool {
    let has_plain_characters = word
        .chars()
        .all(|c| c.is_alphanumeric() || " ,.:;'\"()-/%=!?…’“”›→".contains(c));
    // As in `example.com` or `:tada:`, where the mark does not end a clause.
    let has_joining_mark = word
        .as_bytes()
        .windows(2)
        .any(|pair| matches!(pair[0], b'.' | b':') && !b" ,.:;'\")".contains(&pair[1]));
    let has_commit = word
        .split(|c: char| !c.is_ascii_hexdigit())
        .any(|digits| digits.len() >= MIN_COMMIT_DIGITS);
    let has_issue = word.to_ascii_lowercase().contains("gh-");
    has_plain_characters && !has_joining_mark && !has_commit && !has_issue && !word.contains("www.")
}
