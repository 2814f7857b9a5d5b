//! The comments and attributes that silence a linter. Most linters leave what those silence out of their reports.

use std::sync::LazyLock;

use exhibit_diff::{Edit, line_in_base};
use regex::bytes::Regex;

/// The last line of a suppression that lasts for a block or a file.
pub(crate) const OPEN_END: u32 = u32::MAX;

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?<next> lint-disable-next-line | NOLINTNEXTLINE | biome-ignore\s | disable-next | shellcheck\ disable | @ts-ignore )
      | (?<rest> (ruff|flake8):\s*noqa | lint-disable([^-]|$) | \#!?\[(allow|expect)\( | @Suppress | NOLINTBEGIN
               | CHECKSTYLE[:.]OFF | ^\s*\#\s*(pylint:\s*|rubocop:)disable )
      | \#\s*noqa | lint-disable-line | //\s*nolint | NOLINT | \#\s*(pylint:\s*|rubocop:)disable | \#\s*nosec | nosemgrep
    ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The first and last line that each suppression may reach, which `edits` added to the head's `source`.
pub(crate) fn added(source: &[u8], edits: &[Edit]) -> Vec<(u32, u32)> {
    let mut reaches = Vec::new();
    for (line, text) in (1..OPEN_END).zip(source.split(|byte| *byte == b'\n')) {
        if line_in_base(line, edits).is_some() {
            continue;
        }
        match MARKER.captures(text) {
            Some(marker) if marker.name("next").is_some() => reaches.push((line + 1, line + 1)),
            Some(marker) if marker.name("rest").is_some() => reaches.push((line, OPEN_END)),
            Some(_) => reaches.push((line, line)),
            None => {}
        }
    }
    reaches
}
