//! Which test files a cross-run of a check must run.

use std::collections::BTreeSet;

use exhibit_capture::{Case, SourceKind, is_code};
use exhibit_evidence::Runner;

use crate::publication::Manifest;
use crate::sides::{Side, Sides};
use crate::source::{Place, SourceDocument, SourceFile};

/// What a cross-run has to run.
pub(super) enum Targets {
    /// A helper changed, which any test may use.
    All,
    /// These files, which may be none.
    Only(BTreeSet<String>),
}

/// The runs of both sides, which show which files hold the tests of which check.
pub(super) struct Layout<'a> {
    source: &'a SourceDocument,
    runs: Sides<Vec<&'a Manifest>>,
    /// Each changed file's path, with a check that has tests in it.
    held: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(source: &'a SourceDocument, runs: Sides<Vec<&'a Manifest>>) -> Self {
        let mut held = BTreeSet::new();
        for (side, run) in runs.items() {
            let cases: Vec<Option<&Case>> = run.cases.iter().map(Some).collect();
            for file in source
                .locate(&run.check, side, &cases)
                .into_iter()
                .flatten()
            {
                held.insert((file.path.as_str(), run.check.as_str()));
            }
        }
        Self { source, runs, held }
    }

    fn runs_of(&self, check: &str) -> impl Iterator<Item = &'a Manifest> {
        self.runs
            .items()
            .map(|(_, run)| *run)
            .filter(move |run| run.check == check)
    }

    pub(super) fn runner(&self, check: &str) -> Option<Runner> {
        self.runs_of(check).find_map(Manifest::runner)
    }

    /// What a cross-run of `check` with the `tests` of one side has to run.
    pub(super) fn targets(&self, check: &str, tests: Side) -> Targets {
        let mut paths = BTreeSet::new();
        let runs: Vec<&Manifest> = self.runs_of(check).collect();
        // It is a build or a linter.
        if !runs.is_empty()
            && runs
                .iter()
                .all(|run| run.cases.is_empty() && run.gaps.is_empty())
        {
            return Targets::Only(paths);
        }
        let runner = self.runner(check);
        for file in self.source.test_files() {
            if self.held.contains(&(&file.path, check)) {
                if self.source.titles_of(file, tests).is_some() {
                    paths.insert(file.path_at(tests).to_owned());
                }
            } else if let Some(owner) = owner_of(file) {
                if self.has_tests_in(check, tests, &owner) {
                    paths.insert(owner);
                }
            } else if !self.holds_any_tests(file)
                && !self.source.is_of_other_check(check, &file.path)
                && file.may_serve(runner)
            {
                return Targets::All;
            }
        }
        for importer in &self.source.importers {
            if self.has_tests_in(check, tests, importer) {
                paths.insert(importer.clone());
            }
        }
        Targets::Only(paths)
    }

    fn holds_any_tests(&self, file: &SourceFile) -> bool {
        let next = self.held.range((file.path.as_str(), "")..).next();
        next.is_some_and(|(path, _)| *path == file.path)
    }

    fn has_tests_in(&self, check: &str, side: Side, path: &str) -> bool {
        if self.source.is_of_other_check(check, path) {
            return false;
        }
        let runs = self.runs.get(side).iter().filter(|run| run.check == check);
        let mut places: Vec<Place> = runs.flat_map(|run| &run.cases).map(Place::of).collect();
        places.dedup();
        // With no run to go by, it may.
        self.runs.get(side).is_empty() || places.iter().any(|place| place.may_be(path))
    }
}

/// The test file of a snapshot, where its runner names the one after the other.
fn owner_of(file: &SourceFile) -> Option<String> {
    if file.kind != SourceKind::Snapshot {
        return None;
    }
    let owner = match (
        file.path.split_once("__snapshots__/"),
        file.path.split_once("-snapshots/"),
    ) {
        (Some((folder, name)), _) => match name.strip_suffix(".ambr") {
            Some(module) => format!("{folder}{module}.py"),
            None => format!("{folder}{}", name.strip_suffix(".snap")?),
        },
        (None, Some((test_file, _))) => test_file.to_owned(),
        (None, None) => return None,
    };
    is_code(&owner).then_some(owner)
}
