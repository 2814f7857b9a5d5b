//! Pairs the tests that exact names left over. A wrong pair can hide a new failure behind an old one, so
//! each rule takes only what is beyond doubt.

use std::hash::Hash;

use exhibit_capture::{Case, CaseStatus};
use exhibit_evidence::Runner;
use foldhash::HashMap;

use super::check::Check;
use super::pairing::{CasePair, PairedCases};
use super::parameters::NumberedParameters;
use super::stable_names::{StableName, is_unstable};
use crate::sides::{Side, Sides};

/// How many parts of each path to keep, in turn. A checkout may lie at any depth.
const PATH_DEPTHS: [usize; 5] = [6, 3, 2, 1, 0];

/// Which of the tests that have one key become pairs.
#[derive(Clone, Copy, PartialEq)]
enum Match {
    /// None, unless each side has just one.
    OneToOne,
    /// The first with the first, as repeats of one name are.
    InOrder,
}

struct Leftovers<'p, 'a> {
    pairs: &'p [CasePair<'a>],
    unpaired: Sides<Vec<usize>>,
    couples: Vec<Sides<usize>>,
}

pub(super) fn pair(paired: &mut PairedCases, check: &Check) {
    let mut leftovers = Leftovers::of(&paired.pairs);

    // Only one side's reports name files.
    leftovers.pair_by(
        Match::InOrder,
        |pair| (&pair.case.project, &pair.case.suite, &pair.case.name),
        |base, head| base.case.file.is_none() || head.case.file.is_none(),
    );
    // Names hold hashes, durations or the checkout's path.
    for depth in PATH_DEPTHS {
        leftovers.pair_by(
            Match::OneToOne,
            |pair| (StableName::of(pair.case, depth), pair.repeat),
            |base, head| is_unstable(base.case) || is_unstable(head.case),
        );
    }
    // A test is in another file. If it fails in both, it may as well be another test that now fails.
    for depth in PATH_DEPTHS {
        leftovers.pair_by(
            Match::OneToOne,
            |pair| without_file(StableName::of(pair.case, depth)),
            |base, head| is_same_but_for_file(base.case, head.case),
        );
    }
    // jest-junit calls a file's suite after its first group. The name has the test's own groups.
    leftovers.pair_by(
        Match::OneToOne,
        |pair| (&pair.case.name, pair.repeat),
        |base, head| {
            base.case.suite.len() == 1 && head.case.suite.len() == 1 && is_by_jest_junit(head)
        },
    );
    // pytest numbers the parameters that it cannot print, so one that is inserted renames all those after it.
    let numbered = NumberedParameters::of(&paired.pairs);
    leftovers.pair_by(
        Match::OneToOne,
        |pair| {
            (
                &pair.case.project,
                &pair.case.suite,
                numbered.without_numbers(pair.case),
                pair.repeat,
            )
        },
        |base, head| base.case.name != head.case.name,
    );
    // The first readers left out the test around a tape assertion, and a module named as its test is.
    if check.has_older_base() {
        leftovers.pair_by(
            Match::InOrder,
            |pair| (&pair.case.project, &pair.case.name),
            |base, head| {
                head.case
                    .suite
                    .split_last()
                    .is_some_and(|(_, outer)| base.case.suite == outer)
            },
        );
    }

    let couples = leftovers.couples;
    paired.join(&couples);
}

fn without_file(mut name: StableName) -> StableName {
    name.file = None;
    name
}

fn is_same_but_for_file(base: &Case, head: &Case) -> bool {
    let has_same_name = base.suite == head.suite && base.name == head.name;
    let fails_in_both = base.status == CaseStatus::Failed && head.status == CaseStatus::Failed;
    let has_two_files = base.file.is_some() && head.file.is_some();
    (has_same_name || is_unstable(base) || is_unstable(head)) && !(fails_in_both && has_two_files)
}

fn is_by_jest_junit(pair: &CasePair) -> bool {
    let report = pair.reports.head;
    report.is_some_and(|report| {
        report.format == "junit" && report.known_runner() == Some(Runner::Jest)
    })
}

impl<'p, 'a> Leftovers<'p, 'a> {
    fn of(pairs: &'p [CasePair<'a>]) -> Self {
        let only_at = |side| {
            let positions = 0..pairs.len();
            positions
                .filter(|position| pairs[*position].is_only_at(side))
                .collect()
        };
        Self {
            pairs,
            unpaired: Sides {
                base: only_at(Side::Base),
                head: only_at(Side::Head),
            },
            couples: Vec::new(),
        }
    }

    /// Pairs the tests that have the same key, where `is_sound` agrees.
    fn pair_by<Key: Eq + Hash>(
        &mut self,
        how: Match,
        key_of: impl Fn(&'p CasePair<'a>) -> Key,
        is_sound: impl Fn(&CasePair, &CasePair) -> bool,
    ) {
        if self.unpaired.base.is_empty() || self.unpaired.head.is_empty() {
            return;
        }
        let mut groups: HashMap<Key, Sides<Vec<usize>>> = HashMap::default();
        for (side, &position) in self.unpaired.items() {
            let group = groups.entry(key_of(&self.pairs[position])).or_default();
            group.get_mut(side).push(position);
        }

        // No test is in two groups, so their order changes nothing.
        let mut is_paired = vec![false; self.pairs.len()];
        for group in groups.into_values() {
            if how == Match::OneToOne && (group.base.len() > 1 || group.head.len() > 1) {
                continue;
            }
            for (base, head) in group.base.into_iter().zip(group.head) {
                if is_sound(&self.pairs[base], &self.pairs[head]) {
                    self.couples.push(Sides { base, head });
                    is_paired[base] = true;
                    is_paired[head] = true;
                }
            }
        }
        self.unpaired.base.retain(|position| !is_paired[*position]);
        self.unpaired.head.retain(|position| !is_paired[*position]);
    }
}
