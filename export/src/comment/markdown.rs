//! Keeps evidence text in GitHub's Markdown.
//!
//! A backslash does not stop a mention or an issue link there, and a code span does. So evidence goes
//! only into code spans and fences, and never into a table, where a pipe would split even a code span.

use exhibit_evidence::text::{clip, visible};

fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// `text` on one line, as a code span, cut to `max_bytes`.
pub(super) fn code_within(text: &str, max_bytes: usize) -> String {
    let text = clip(
        &visible(&clip(text, max_bytes.saturating_mul(4)), false),
        max_bytes,
    )
    .into_owned();
    let (fence, needs_room) = (
        fence_for(&text, 1),
        text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']),
    );
    let room = if needs_room { " " } else { "" };
    format!("{fence}{room}{text}{room}{fence}")
}

pub(super) fn code(text: &str) -> String {
    code_within(text, 200)
}

/// The first `max_lines` of `text` as a fenced block.
pub(super) fn block(language: &str, text: &str, max_lines: usize) -> String {
    let text = visible(text, true);
    let mut lines: Vec<_> = text
        .lines()
        .take(max_lines + 1)
        .map(|line| clip(line, 240))
        .collect();
    lines
        .iter_mut()
        .skip(max_lines)
        .for_each(|line| *line = "…".into());
    fenced(language, &lines.join("\n"))
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = fence_for(text, 3);
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}

/// A sentence that may have evidence anywhere in it. What it has in backticks, and any word that
/// could mean something to GitHub, becomes a code span. It must not start a line.
pub(super) fn prose(text: &str) -> String {
    let text = visible(&clip(text, 1200), false);
    let mut pieces: Vec<(bool, String)> = Vec::new();
    for (position, part) in text.split('`').enumerate() {
        // Backticks that do not pair up are text like any other.
        let words: Vec<_> = match (text.matches('`').count() % 2, position % 2) {
            (1, _) => part
                .split_inclusive(' ')
                .map(|word| (!is_inert(word), word))
                .chain([(true, "`")])
                .collect(),
            // An empty span would vanish, and what is on either side of it would join.
            (_, 1) => vec![(true, if part.is_empty() { "``" } else { part })],
            _ => part
                .split_inclusive(' ')
                .map(|word| (!is_inert(word), word))
                .collect(),
        };
        for (is_code, word) in words {
            match pieces
                .last_mut()
                .filter(|(was_code, _)| *was_code == is_code)
            {
                Some((_, piece)) => piece.push_str(word),
                None => pieces.push((is_code, word.into())),
            }
        }
    }
    if let Some((_, last)) = pieces
        .last_mut()
        .filter(|_| text.matches('`').count() % 2 == 1)
    {
        last.pop();
    }
    let render = |(is_code, piece): &(bool, String)| match piece.strip_suffix(' ') {
        _ if !is_code || piece.trim().is_empty() => piece.clone(),
        Some(word) => code_within(word, 1200) + " ",
        None => code_within(piece, 1200),
    };
    pieces
        .iter()
        .map(render)
        .collect::<String>()
        .trim()
        .to_owned()
}

/// Whether a word is no markup, address, emoji, issue or commit to GitHub.
fn is_inert(word: &str) -> bool {
    let has_plain_characters = word
        .chars()
        .all(|c| c.is_alphanumeric() || " ,.:;'\"()-/%=!?…’“”›→".contains(c));
    let joins = word
        .as_bytes()
        .windows(2)
        .any(|pair| matches!(pair[0], b'.' | b':') && !b" ,.:;'\")".contains(&pair[1]));
    let is_commit = word
        .split(|c: char| !c.is_ascii_hexdigit())
        .any(|digits| digits.len() >= 7);
    has_plain_characters
        && !joins
        && !is_commit
        && !word.to_ascii_lowercase().contains("gh-")
        && !word.contains("www.")
}
