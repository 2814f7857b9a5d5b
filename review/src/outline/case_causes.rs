//! Which tests changed for one reason.

use std::collections::HashMap;

use super::causes::{self, Cause, Likeness};
use super::messages::Reasons;
use super::wording::{Phrase, Wording};
use crate::CaseFinding;
use crate::source::titles::without_parameters;

/// With more entries than this in a section, messages that differ only in numbers are one cause.
const MANY_ENTRIES: usize = 10;

/// Joins a test's parameters, and then the tests with one message. Only those with equal `remarks` are joined.
pub(super) fn of<'a>(
    groups: Vec<Vec<&'a CaseFinding>>,
    remarks: impl Fn(&CaseFinding) -> String,
) -> Vec<Cause<'a, CaseFinding>> {
    let mut joined = causes::join(causes::each_alone(groups), Likeness::Function, |cases| {
        Some((
            &cases[0].check,
            function_of(&cases[0].name),
            remarks(cases[0]),
        ))
    });
    for (likeness, mut reasons) in [
        (Likeness::Content, Reasons::default()),
        (Likeness::Shape, Reasons::overlooking_numbers()),
    ] {
        if likeness == Likeness::Content || joined.len() > MANY_ENTRIES {
            joined = causes::join(joined, likeness, |cases| {
                Some((
                    &cases[0].check,
                    only_reason(cases, &mut reasons)?,
                    remarks(cases[0]),
                ))
            });
        }
    }
    for cause in &mut joined {
        // Go fails a test along with its subtests, and only those say why.
        if let Some(position) = cause
            .members
            .iter()
            .position(|case| !message_of(case).is_empty())
        {
            cause.members[..=position].rotate_right(1);
        }
    }
    causes::outliers_first(joined)
}

fn message_of(case: &CaseFinding) -> &str {
    case.failure.as_ref().map_or("", |failure| &failure.message)
}

fn only_reason<'a>(cases: &[&'a CaseFinding], reasons: &mut Reasons<'a>) -> Option<usize> {
    let first = reasons.of(message_of(cases[0]))?;
    let all_have_it = cases
        .iter()
        .all(|case| reasons.of(message_of(case)) == Some(first));
    all_have_it.then_some(first)
}

/// For each reason among `cases` but the first one's, a case that has it. The rarest comes first.
pub(super) fn with_other_reasons<'a>(cases: &[&'a CaseFinding]) -> Vec<&'a CaseFinding> {
    let mut reasons = Reasons::default();
    let shown = reasons.of(message_of(cases[0]));
    let mut found = HashMap::<usize, Vec<&CaseFinding>>::new();
    for case in cases {
        if let Some(reason) = reasons.of(message_of(case))
            && Some(reason) != shown
        {
            found.entry(reason).or_default().push(case);
        }
    }
    let mut ranked = Vec::from_iter(found);
    ranked.sort_by_key(|(reason, cases)| (cases.len(), *reason));
    ranked.into_iter().map(|(_, cases)| cases[0]).collect()
}

/// A test's full name, without its parameters or its subtest.
pub(super) fn function_of(name: &str) -> &str {
    let own = name.rsplit(" › ").next().unwrap_or(name);
    &name[..name.len() - own.len() + without_parameters(own).len()]
}

pub(super) fn name_of<'a>(cause: &Cause<'a, CaseFinding>) -> &'a str {
    let name = &cause.members[0].name;
    if cause.likeness == Likeness::Function {
        function_of(name)
    } else {
        name
    }
}

/// The full `name` of a test as it is told after that of the test `first`: by its title alone, if their suites are the same.
fn beside<'a>(first: &str, name: &'a str) -> &'a str {
    match (first.rsplit_once(" › "), name.rsplit_once(" › ")) {
        (Some((first_suites, _)), Some((suites, title))) if suites == first_suites => title,
        _ => name,
    }
}

/// Which other tests it has.
pub(super) fn remark(cause: &Cause<CaseFinding>, words: &Wording) -> Option<String> {
    let first = name_of(cause);
    let names = cause.members.iter().map(|case| case.name.as_str());
    let others = names.filter(|name| *name != first);
    let neighbours = others.clone().map(|name| beside(first, name));
    let count = cause.subjects as u64;
    let (phrase, names) = match cause.likeness {
        Likeness::Alone => return None,
        Likeness::Function => {
            let parameters = others.map(|name| &name[first.len()..]);
            (
                Phrase::InNamedCases,
                causes::some_names(parameters, cause.subjects, words),
            )
        }
        Likeness::Content => (
            Phrase::SameMessage,
            causes::some_names(neighbours, cause.subjects - 1, words),
        ),
        Likeness::Shape => (
            Phrase::LikeMessage,
            causes::some_names(neighbours, cause.subjects - 1, words),
        ),
    };
    if cause.members.iter().all(|case| case.name == first) {
        return Some(words.count(Phrase::InCases, count));
    }
    Some(words.count_and_fill(phrase, count, &[("names", &names)]))
}
