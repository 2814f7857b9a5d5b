//! Pairs the two sides' tests whose names are exactly the same.

use std::hash::{Hash, Hasher};

use exhibit_capture::{Case, ReportSource};
use foldhash::{HashMap, HashMapExt};

use super::check::Check;
use super::key::stable_key;
use super::repeats::Repeated;
use crate::method::Method;
use crate::sides::{Side, Sides};
use crate::source::{SourceDocument, SourceFile};

/// One test, as each side has it.
pub(super) struct CasePair<'a> {
    pub sides: Sides<Option<&'a Case>>,
    pub reports: Sides<Option<&'a ReportSource>>,
    /// Either side's case, for its names.
    pub case: &'a Case,
    pub repeat: u32,
    /// Its file, if only that tells it from another test.
    pub telling_file: Option<&'a str>,
    /// Whether the head lacks it, and may only not have run it.
    pub is_unrun: bool,
    /// The changed file that holds it on each side, if one does.
    pub files: Sides<Option<&'a SourceFile>>,
    /// Whether Git's diff shows that it moved.
    pub is_moved: bool,
    /// What each side's repeats show of it, if it failed in any run.
    pub repeated: Option<Box<Sides<Option<Repeated>>>>,
}

/// The tests of one check: the base's in their order, and then those that only the head has.
pub(super) struct PairedCases<'a> {
    pub pairs: Vec<CasePair<'a>>,
    /// For each run of each side, the position in `pairs` of each case of its manifest that has one.
    pub positions: Sides<Vec<Vec<Option<usize>>>>,
}

/// What makes a test the same one on both sides. It is small, since a table holds one for each test.
#[derive(Clone, Copy)]
struct Identity<'a> {
    case: &'a Case,
    includes_file: bool,
    repeat: u32,
}

impl<'a> Identity<'a> {
    fn by_name(case: &'a Case) -> Self {
        Self {
            case,
            includes_file: false,
            repeat: 0,
        }
    }

    fn parts(&self) -> impl Eq + Hash + use<'a> {
        let case = self.case;
        let file = case.file.as_deref().filter(|_| self.includes_file);
        (&case.name, &case.suite, &case.project, file, self.repeat)
    }
}

impl PartialEq for Identity<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for Identity<'_> {}

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl<'a> PairedCases<'a> {
    pub(super) fn exactly(check: &'a Check) -> Self {
        let capacity = check.runs.base.iter().map(|run| run.cases.len()).sum();
        let mut pairing = Pairing {
            method: check.method,
            pairs: Vec::with_capacity(capacity),
            positions: HashMap::with_capacity(capacity),
            next_repeats: Sides::default(),
        };
        let mut positions = Sides::<Vec<_>>::default();
        for (side, listing) in check.listings.items() {
            let mut placed = Vec::with_capacity(listing.cases.len());
            for (case, report) in listing.cases.iter().zip(&listing.reports) {
                placed.push(pairing.place(side, case, *report));
            }
            let of_manifest = listing
                .positions
                .iter()
                .map(|position| placed[(*position)?]);
            positions.get_mut(side).push(of_manifest.collect());
        }
        Self {
            pairs: pairing.pairs,
            positions,
        }
    }

    /// Makes one pair of each couple: the position of a test that only the base has, and that of one
    /// that only the head has.
    pub(super) fn join(&mut self, couples: &[Sides<usize>]) {
        if couples.is_empty() {
            return;
        }
        let mut joined_to = vec![None; self.pairs.len()];
        for &Sides { base, head } in couples {
            let CasePair {
                case,
                repeat,
                reports,
                files,
                ..
            } = self.pairs[head];
            let pair = &mut self.pairs[base];
            pair.sides.head = Some(case);
            pair.reports.head = reports.head;
            pair.files.head = files.head;
            pair.case = case;
            pair.repeat = repeat;
            joined_to[head] = Some(base);
        }

        // The base's pairs come first, so none of them moves.
        let mut moved_to = Vec::with_capacity(self.pairs.len());
        for (pair, joined_to) in std::mem::take(&mut self.pairs).into_iter().zip(joined_to) {
            moved_to.push(joined_to.unwrap_or(self.pairs.len()));
            if joined_to.is_none() {
                self.pairs.push(pair);
            }
        }
        for position in self.positions.head.iter_mut().flatten().flatten() {
            *position = moved_to[*position];
        }
    }

    /// Finds the tests that lie in the changed files of `source`.
    pub(super) fn locate_in(&mut self, source: &'a SourceDocument, check: &str) {
        for side in [Side::Base, Side::Head] {
            let cases: Vec<_> = self
                .pairs
                .iter()
                .map(|pair| *pair.sides.get(side))
                .collect();
            for (pair, file) in self
                .pairs
                .iter_mut()
                .zip(source.locate(check, side, &cases))
            {
                *pair.files.get_mut(side) = file;
            }
        }
    }

    /// Marks the tests that share their name with one in another file.
    pub(super) fn note_telling_files(&mut self) {
        if self.pairs.iter().all(|pair| pair.case.file.is_none()) {
            return;
        }
        let mut files = HashMap::with_capacity(self.pairs.len());
        let mut shared = foldhash::HashSet::default();
        for CasePair { case, .. } in &self.pairs {
            if *files.entry(Identity::by_name(case)).or_insert(&case.file) != &case.file {
                shared.insert(Identity::by_name(case));
            }
        }
        for pair in &mut self.pairs {
            if shared.contains(&Identity::by_name(pair.case)) {
                pair.telling_file = pair.case.file.as_deref();
            }
        }
    }
}

/// The pairs so far, and the position of each among them.
struct Pairing<'a> {
    method: Method,
    pairs: Vec<CasePair<'a>>,
    positions: HashMap<Identity<'a>, usize>,
    /// For each test that a side has had twice, the next number to try.
    next_repeats: Sides<HashMap<Identity<'a>, u32>>,
}

impl<'a> Pairing<'a> {
    /// Makes `case` one side of a pair, and returns that pair's position.
    fn place(
        &mut self,
        side: Side,
        case: &'a Case,
        report: Option<&'a ReportSource>,
    ) -> Option<usize> {
        let mut first = Identity::by_name(case);
        match self.method {
            Method::One => first.repeat = case.repeat,
            Method::Two if case.placeholder => return None,
            Method::Two => first.includes_file = true,
        }
        // Each shard numbers its repeats from 0, so a number that an earlier shard took is passed over.
        let mut identity = first;
        if let Some(repeat) = self.next_repeats.get(side).get(&first) {
            identity.repeat = *repeat;
        }
        loop {
            let position = self.find_or_add(identity, case);
            let pair = &mut self.pairs[position];
            if pair.sides.get(side).is_none() {
                *pair.sides.get_mut(side) = Some(case);
                *pair.reports.get_mut(side) = report;
                return Some(position);
            }
            identity.repeat = identity.repeat.wrapping_add(1);
            self.next_repeats
                .get_mut(side)
                .insert(first, identity.repeat);
        }
    }

    fn find_or_add(&mut self, identity: Identity<'a>, case: &'a Case) -> usize {
        let next_position = self.pairs.len();
        let position = *self.positions.entry(identity).or_insert(next_position);
        if position == next_position {
            self.pairs.push(CasePair {
                sides: Sides::default(),
                reports: Sides::default(),
                case,
                repeat: identity.repeat,
                telling_file: None,
                is_unrun: false,
                files: Sides::default(),
                is_moved: false,
                repeated: None,
            });
        }
        position
    }
}

impl CasePair<'_> {
    pub(super) fn id(&self, check: &str) -> String {
        let case = self.case;
        let parts = (
            "case",
            check,
            &case.project,
            &case.suite,
            &case.name,
            self.repeat,
        );
        match self.telling_file {
            Some(file) => stable_key(&(parts, file)),
            None => stable_key(&parts),
        }
    }

    /// Whether `side` has it, and the other does not.
    pub(super) fn is_only_at(&self, side: Side) -> bool {
        self.sides.get(side.other()).is_none()
    }
}
