//! Pairs the base's lints with the head's, one to one.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::placed::Placed;
use crate::sides::Sides;

/// What two lints of one tool, rule and file must share. It is `None` for one that this way cannot pair.
type Likeness = for<'a> fn(&Placed<'a>) -> Option<Shared<'a>>;

/// A lint that was silenced must not pass for a new one elsewhere, so some of these say whether it is silent.
#[derive(PartialEq, Eq, Hash)]
enum Shared<'a> {
    Line(u64, Option<&'a str>),
    Fingerprint(&'a str, bool),
    Source(&'a str, &'a str, bool),
    Edit(usize, &'a str, bool),
    Message(&'a str, bool),
}

/// The surest way first. Many rules have only one message, so that is enough only where the lines are not known.
const LIKENESSES: [Likeness; 6] = [
    |one| Some(Shared::Line(one.base_line?, Some(&one.lint.message))),
    |one| {
        one.is_followed
            .then_some(Shared::Line(one.base_line?, None))
    },
    |one| {
        Some(Shared::Fingerprint(
            one.lint.fingerprint.as_ref()?,
            one.is_silent,
        ))
    },
    |one| {
        Some(Shared::Source(
            one.source?,
            &one.lint.message,
            one.is_silent,
        ))
    },
    |one| Some(Shared::Edit(one.edit?, &one.lint.message, one.is_silent)),
    |one| {
        one.source
            .is_none()
            .then_some(Shared::Message(&one.lint.message, one.is_silent))
    },
];

/// For each of the head's `lints`, the position of the base's that it is.
pub(super) fn pair(lints: &Sides<Vec<Placed>>) -> Vec<Option<usize>> {
    let mut partners = vec![None; lints.head.len()];
    let mut is_taken = vec![false; lints.base.len()];
    for likeness in LIKENESSES {
        let mut waiting = HashMap::<_, VecDeque<usize>>::default();
        for (position, placed) in lints.base.iter().enumerate() {
            if !is_taken[position]
                && let Some(shared) = likeness(placed)
            {
                waiting
                    .entry((placed.scope(), shared))
                    .or_default()
                    .push_back(position);
            }
        }
        for (placed, partner) in lints.head.iter().zip(&mut partners) {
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
