//! Pairs the base's lints with the head's, one to one.

use std::collections::VecDeque;

use exhibit_diff::line_in_base;
use exhibit_evidence::Lint;
use foldhash::HashMap;

use super::is_silenced;
use crate::line_map::LineMap;
use crate::sides::Sides;

/// A lint, at the place that it has or would have in the base.
struct Placed<'a> {
    lint: &'a Lint,
    /// `None` in a new file.
    path: Option<&'a str>,
    /// `None` on a line that was edited.
    line: Option<u64>,
    /// Whether Git says so. If not, the line is only its own.
    is_followed: bool,
    /// Whether it is suppressed, or the head has put a suppression where it was.
    is_silent: bool,
}

/// What two lints of one tool, rule and file must share. It is `None` for one that this way cannot pair.
type Likeness = for<'a> fn(&Placed<'a>) -> Option<(Option<u64>, &'a str, bool)>;

/// The surest way first. A lint that was silenced must not pass for a new one with the same message.
const LIKENESSES: [Likeness; 4] = [
    |placed| Some((Some(placed.line?), &placed.lint.message, false)),
    |placed| {
        placed
            .is_followed
            .then_some((Some(placed.line?), "", false))
    },
    |placed| Some((None, placed.lint.fingerprint.as_ref()?, placed.is_silent)),
    |placed| Some((None, &placed.lint.message, placed.is_silent)),
];

/// For each of the head's `lints`, the position of the base's that it is.
pub(super) fn pair(lints: &Sides<Vec<&Lint>>, line_map: Option<&LineMap>) -> Vec<Option<usize>> {
    let base: Vec<Placed> = lints
        .base
        .iter()
        .map(|lint| Placed::unmoved(lint, lint.suppressed || is_silenced(lint, line_map)))
        .collect();
    let head: Vec<Placed> = lints
        .head
        .iter()
        .map(|lint| Placed::traced_back(lint, line_map))
        .collect();

    let mut partners = vec![None; head.len()];
    let mut is_taken = vec![false; base.len()];
    for likeness in LIKENESSES {
        let mut waiting = HashMap::<_, VecDeque<usize>>::default();
        for (position, placed) in base.iter().enumerate() {
            if !is_taken[position]
                && let Some(shared) = likeness(placed)
            {
                waiting
                    .entry((placed.scope(), shared))
                    .or_default()
                    .push_back(position);
            }
        }
        for (placed, partner) in head.iter().zip(&mut partners) {
            if partner.is_none()
                && let Some(shared) = likeness(placed)
                && let Some(position) = waiting
                    .get_mut(&(placed.scope(), shared))
                    .and_then(VecDeque::pop_front)
            {
                *partner = Some(position);
                is_taken[position] = true;
            }
        }
    }
    partners
}

impl<'a> Placed<'a> {
    fn unmoved(lint: &'a Lint, is_silent: bool) -> Self {
        Self {
            is_silent,
            lint,
            path: Some(&lint.path),
            line: lint.line.map(u64::from),
            is_followed: true,
        }
    }

    fn traced_back(lint: &'a Lint, line_map: Option<&'a LineMap>) -> Self {
        let mut placed = Self::unmoved(lint, lint.suppressed);
        placed.is_followed = line_map.is_some_and(|map| !map.unknown.contains(&lint.path));
        if let Some(file) = line_map.and_then(|map| map.changed.get(&lint.path)) {
            placed.path = file.base_path.as_deref();
            placed.line = lint.line.and_then(|line| line_in_base(line, &file.edits));
        }
        placed
    }

    fn scope(&self) -> (&'a str, &'a str, Option<&'a str>) {
        (&self.lint.tool, &self.lint.rule, self.path)
    }
}
