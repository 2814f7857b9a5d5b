//! Puts findings that have one cause together, and ranks the groups.

use std::hash::Hash;

use exhibit_evidence::text::clip_middle;
use foldhash::HashMap;

use super::wording::{Phrase, Wording};

/// So many findings that stand alone come before the groups, which the rest must not push out of sight.
const LEADING_OUTLIERS: usize = 5;
const MAX_NAMES: usize = 3;
const MAX_NAME_BYTES: usize = 120;

/// Findings that a reviewer can judge at once.
pub(super) struct Cause<'a, T> {
    pub members: Vec<&'a T>,
    /// How many tests or files they are about. One under several projects counts once.
    pub subjects: usize,
    pub likeness: Likeness,
}

/// What the subjects of a cause share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// There is only one.
    Alone,
    /// They are one test with several parameters.
    Function,
    /// A message, or a change.
    Content,
    /// A message, apart from its numbers.
    Shape,
}

pub(super) fn each_alone<T>(groups: Vec<Vec<&T>>) -> Vec<Cause<'_, T>> {
    let alone = |members| Cause {
        members,
        subjects: 1,
        likeness: Likeness::Alone,
    };
    groups.into_iter().map(alone).collect()
}

/// Joins the `causes` that have one key, in the place of the first. One without a key stays as it is.
pub(super) fn join<'a, T, K: Eq + Hash>(
    causes: Vec<Cause<'a, T>>,
    likeness: Likeness,
    mut key_of: impl FnMut(&[&'a T]) -> Option<K>,
) -> Vec<Cause<'a, T>> {
    let mut joined: Vec<Cause<T>> = Vec::new();
    let mut positions = HashMap::default();
    for cause in causes {
        let position = match key_of(&cause.members) {
            Some(key) => *positions.entry(key).or_insert(joined.len()),
            None => joined.len(),
        };
        match joined.get_mut(position) {
            Some(earlier) => {
                earlier.members.extend(cause.members);
                earlier.subjects += cause.subjects;
                earlier.likeness = likeness;
            }
            None => joined.push(cause),
        }
    }
    joined
}

/// A few that stand alone, then the groups from the largest down, and then the others that stand alone.
pub(super) fn outliers_first<T>(causes: Vec<Cause<'_, T>>) -> Vec<Cause<'_, T>> {
    let (mut ranked, mut groups): (Vec<_>, Vec<_>) =
        causes.into_iter().partition(|cause| cause.subjects == 1);
    let rest = ranked.split_off(ranked.len().min(LEADING_OUTLIERS));
    groups.sort_by_key(|group| std::cmp::Reverse(group.subjects));
    ranked.extend(groups);
    ranked.extend(rest);
    ranked
}

/// The first few of `total` distinct `names`, between backticks, and how many more there are.
pub(super) fn some_names<'a>(
    names: impl Iterator<Item = &'a str>,
    total: usize,
    words: &Wording,
) -> String {
    let mut shown: Vec<String> = Vec::new();
    for name in names {
        let quoted = format!("`{}`", clip_middle(name, MAX_NAME_BYTES).replace('`', "'"));
        if !shown.contains(&quoted) {
            shown.push(quoted);
        }
        if shown.len() == MAX_NAMES {
            break;
        }
    }
    let list = shown.join(", ");
    match total.saturating_sub(shown.len()) {
        0 => list,
        more => words.count_and_fill(Phrase::SomeAndMore, more as u64, &[("names", &list)]),
    }
}
