//! Pairs the tests that went to another file or group, where Git's diff shows that.

use exhibit_capture::Case;
use foldhash::HashMap;

use super::pairing::{CasePair, PairedCases};
use crate::sides::{Side, Sides};
use crate::source::titles::{own_name, title};
use crate::source::{Place, SourceDocument, SourceFile};

/// What must be unique on both sides, from the surest to the least sure.
const LIKENESSES: [Likeness; 4] = [
    Likeness {
        in_one_file: true,
        with_groups: true,
    },
    Likeness {
        in_one_file: true,
        with_groups: false,
    },
    Likeness {
        in_one_file: false,
        with_groups: true,
    },
    Likeness {
        in_one_file: false,
        with_groups: false,
    },
];

#[derive(Clone, Copy)]
struct Likeness {
    /// Whether the test must be in what Git takes for the same file, which may have been renamed.
    in_one_file: bool,
    with_groups: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    project: Option<&'a str>,
    file: Option<&'a str>,
    groups: Vec<&'a str>,
    name: &'a str,
}

pub(super) fn pair(paired: &mut PairedCases, source: &SourceDocument) {
    for likeness in LIKENESSES {
        let has_leftovers = |side| {
            paired
                .pairs
                .iter()
                .any(|pair| pair.is_only_at(side) && pair.files.get(side).is_some())
        };
        if !has_leftovers(Side::Base) || !has_leftovers(Side::Head) {
            break;
        }
        let couples = find_couples(&paired.pairs, source, likeness);
        for couple in &couples {
            paired.pairs[couple.base].is_moved = true;
        }
        paired.join(&couples);
    }
    // Where a report gives the file apart from the name, the name alone has paired it already.
    for pair in &mut paired.pairs {
        if let (Some(base), Some(head)) = (pair.sides.base, pair.sides.head)
            && let (Some(from), Some(to)) = (pair.files.base, pair.files.head)
            && Place::of(base) != Place::of(head)
            && from.path_at(Side::Base) != to.path
        {
            pair.is_moved = true;
        }
    }
}

fn find_couples(
    pairs: &[CasePair],
    source: &SourceDocument,
    likeness: Likeness,
) -> Vec<Sides<usize>> {
    // The tests that are paired already count too, since a title that one of them has is not unique.
    let mut by_key: HashMap<Key, Sides<Vec<usize>>> = HashMap::default();
    for (position, pair) in pairs.iter().enumerate() {
        for side in [Side::Base, Side::Head] {
            if let Some(key) = key_of(pair, side, likeness) {
                by_key.entry(key).or_default().get_mut(side).push(position);
            }
        }
    }

    let mut couples = Vec::new();
    for positions in by_key.into_values() {
        if let ([base], [head]) = (&positions.base[..], &positions.head[..])
            && pairs[*base].is_only_at(Side::Base)
            && pairs[*head].is_only_at(Side::Head)
            && shows_move(source, &pairs[*base], &pairs[*head], likeness)
        {
            couples.push(Sides {
                base: *base,
                head: *head,
            });
        }
    }
    couples
}

fn key_of<'a>(pair: &CasePair<'a>, side: Side, likeness: Likeness) -> Option<Key<'a>> {
    let case = (*pair.sides.get(side))?;
    let mut key = Key {
        project: case.project.as_deref(),
        file: None,
        groups: Vec::new(),
        name: own_name(case),
    };
    if likeness.in_one_file {
        key.file = Some(&(*pair.files.get(side))?.path);
    }
    if likeness.with_groups {
        key.groups = groups_of(case);
        key.name = &case.name;
    }
    Some(key)
}

/// A test's suites, without the file, module or package that it is in.
fn groups_of(case: &Case) -> Vec<&str> {
    let Some((outermost, inner)) = case.suite.split_first() else {
        return Vec::new();
    };
    let mut groups: Vec<&str> = match Place::of(case) {
        Place::File(file) if file.ends_with(outermost.as_str()) => Vec::new(),
        Place::File(_) => vec![outermost],
        // What is left of `tests.test_cart.TestTotal` is its class.
        Place::Suite(suite) => suite
            .split('.')
            .filter(|part| part.starts_with(char::is_uppercase))
            .collect(),
    };
    groups.extend(inner.iter().map(String::as_str));
    groups
}

/// Whether the one's file lost lines and the other's gained some, and each spells the title out.
fn shows_move(
    source: &SourceDocument,
    base: &CasePair,
    head: &CasePair,
    likeness: Likeness,
) -> bool {
    let (Some(from), Some(to)) = (base.files.base, head.files.head) else {
        return false;
    };
    let opening = |file: &SourceFile, side, case| source.titles_of(file, side)?.get(title(case));
    // A title alone is too little where the file and the groups both differ.
    let has_more_in_common = likeness.in_one_file || likeness.with_groups;
    let is_spelled = match (
        opening(from, Side::Base, base.case),
        opening(to, Side::Head, head.case),
    ) {
        (Some(before), Some(after)) => has_more_in_common || before == after,
        // A title that is made from a table stands in no source.
        (None, None) => has_more_in_common,
        _ => false,
    };
    is_spelled && (from.removed > 0 || from.from.is_some()) && (to.added > 0 || to.from.is_some())
}
