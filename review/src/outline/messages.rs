//! What a runner's message comes to, for a line and for telling causes apart.

use std::sync::LazyLock;

use exhibit_evidence::text::clip;
use foldhash::HashMap;
use regex::Regex;

use crate::reason;

const MAX_GIST_BYTES: usize = 160;

/// What Go and Rust put before a message.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:\S+\.go:\d+:|thread '.* panicked at \S+:)").expect("the pattern is valid")
});

/// The first line of a stack trace, or of an excerpt of source.
static TRACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\n\s+at \S|\n\s*>? *\d+ \|").expect("the pattern is valid"));

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+").expect("the pattern is valid"));

/// Gives the same number to messages that say the same.
#[derive(Default)]
pub(super) struct Reasons<'a> {
    overlooks_numbers: bool,
    by_message: HashMap<&'a str, Option<usize>>,
    by_essence: HashMap<String, usize>,
}

impl<'a> Reasons<'a> {
    pub(super) fn overlooking_numbers() -> Self {
        Self {
            overlooks_numbers: true,
            ..Self::default()
        }
    }

    /// A message that says nothing is like no other.
    pub(super) fn of(&mut self, message: &'a str) -> Option<usize> {
        if let Some(known) = self.by_message.get(message) {
            return *known;
        }
        let own_words = TRACE
            .find(message)
            .map_or(message, |trace| &message[..trace.start()]);
        let mut essence = reason::essence(PLACE.replace(own_words, "").trim());
        if self.overlooks_numbers {
            essence = NUMBER.replace_all(&essence, "0").into_owned();
        }
        let mut number = None;
        if !essence.is_empty() {
            let next = self.by_essence.len();
            number = Some(*self.by_essence.entry(essence).or_insert(next));
        }
        self.by_message.insert(message, number);
        number
    }
}

/// The heart of a failure's message, on one line: what was expected and received, or else how it starts.
pub fn gist(message: &str) -> String {
    let message = PLACE.replace(message, "");
    let mut lines = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let labelled = |label: &str| {
        lines
            .clone()
            .find(|line| line.starts_with(label) && line.contains(": "))
    };
    let contrast = |one, other| Some(format!("{}, {}", labelled(one)?, labelled(other)?));
    let contrast = contrast("Expected", "Received").or_else(|| contrast("left", "right"));
    let gist = match (contrast, lines.next()) {
        (Some(contrast), _) => contrast,
        (_, Some(first)) if first.contains(' ') && !first.ends_with(':') => first.to_owned(),
        // That line only leads up to the rest.
        _ => message.split_whitespace().collect::<Vec<_>>().join(" "),
    };
    // It goes between backticks.
    clip(&gist, MAX_GIST_BYTES).replace('`', "'")
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn the_gist_of_a_message_is_what_differs() {
        let messages = [
            (
                "assert 590 == 490\n +  where 590 = fee()",
                "assert 590 == 490",
            ),
            (
                "Error: expect(a).toBe(b)\n\nExpected: 490\nReceived: 590",
                "Expected: 490, Received: 590",
            ),
            ("fee_test.go:5: got `590`", "got '590'"),
            ("fee_test.go:5:\n  Got:\n  590", "Got: 590"),
            (
                "thread 'fee' (7) panicked at tests/a.rs:5:1:\nassertion failed\n  left: 590\n right: 490",
                "left: 590, right: 490",
            ),
        ];
        for (message, expected) in messages {
            assert_eq!(gist(message), expected);
        }
    }
}
