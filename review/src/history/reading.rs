//! What some runs of a ledger show of its tests.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::ledger::{Entry, Ledger, Reason};

/// Some runs of one ledger.
pub(super) struct Reading<'a> {
    pub ledger: &'a Ledger,
    /// Oldest first.
    pub runs: Vec<&'a Entry>,
    /// By the test's number, oldest first.
    flakes: HashMap<u32, Vec<Flake<'a>>>,
}

/// A pass and a failure of one test on the same inputs.
pub(super) struct Flake<'a> {
    /// The runs in which it failed. There is at least one.
    pub failures: Vec<&'a Entry>,
}

/// Where a test's unbroken failure starts.
pub(super) struct Onset<'a> {
    pub commit: &'a str,
    /// Whether an earlier commit is known not to have had it.
    pub is_exact: bool,
}

impl<'a> Reading<'a> {
    pub(super) fn new(ledger: &'a Ledger, runs: Vec<&'a Entry>) -> Self {
        let mut flakes: HashMap<u32, Vec<Flake>> = HashMap::default();
        for group in with_same_inputs(&runs) {
            for (test, failures) in flakes_in(&group) {
                flakes.entry(test).or_default().push(Flake { failures });
            }
        }
        Self {
            ledger,
            runs,
            flakes,
        }
    }

    pub(super) fn flakes(&self, test: u32) -> &[Flake<'a>] {
        self.flakes.get(&test).map_or(&[], Vec::as_slice)
    }

    /// The runs that had `test`, oldest first.
    pub(super) fn runs_of(&self, test: u32) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.runs
            .iter()
            .copied()
            .filter(move |run| run.ran.contains(test))
    }

    pub(super) fn reason(&self, run: &Entry, test: u32) -> Option<&'a Reason> {
        let (_, reason) = run.reasons.iter().find(|(failed, _)| *failed == test)?;
        self.ledger.reasons.get(*reason as usize)
    }

    /// Since which of `commits`, which are newest first, `test` has failed in every run. `None` unless it fails in the first.
    pub(super) fn onset<'c>(&self, test: u32, commits: &[&'c str]) -> Option<Onset<'c>> {
        let mut by_commit: HashMap<&str, Vec<&Entry>> = HashMap::default();
        for run in &self.runs {
            if let Some(commit) = &run.commit
                && !run.is_narrowed
            {
                by_commit.entry(commit).or_default().push(run);
            }
        }
        let mut onset = None;
        for &commit in commits {
            let Some(runs) = by_commit.get(commit) else {
                continue;
            };
            let newest = runs.iter().rfind(|run| run.ran.contains(test));
            if !newest.is_some_and(|run| run.failed.contains(test)) {
                return onset.map(|commit| Onset {
                    commit,
                    is_exact: true,
                });
            }
            onset = Some(commit);
        }
        onset.map(|commit| Onset {
            commit,
            is_exact: false,
        })
    }
}

/// A run whose inputs are not known is a group by itself.
fn with_same_inputs<'a>(runs: &[&'a Entry]) -> Vec<Vec<&'a Entry>> {
    let mut groups: Vec<Vec<&Entry>> = Vec::new();
    let mut positions = HashMap::default();
    for &run in runs {
        let position = match &run.inputs {
            Some(inputs) => *positions.entry(inputs).or_insert(groups.len()),
            None => groups.len(),
        };
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(run);
    }
    groups
}

/// The tests that flaked among runs with the same inputs, each with the runs in which it failed.
fn flakes_in<'a>(group: &[&'a Entry]) -> BTreeMap<u32, Vec<&'a Entry>> {
    let mut flakes = BTreeMap::<u32, Vec<&Entry>>::new();
    for &run in group {
        // A test that fails only without the others is not failing by chance.
        if run.is_outage || run.is_narrowed {
            continue;
        }
        for test in run.retried.iter() {
            flakes.entry(test).or_default().push(run);
        }
        if group.len() == 1 {
            continue;
        }
        for test in run.failed.iter() {
            if group.iter().any(|other| other.has_passed(test)) {
                flakes.entry(test).or_default().push(run);
            }
        }
    }
    flakes
}
