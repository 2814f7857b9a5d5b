//! Runs a check again on both sides, to tell a new failure, a changed file or a changed timing from chance.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use exhibit_capture::{Check, CopyDirectory, Project, Rerun, SourceKind, is_code};

use super::branch::{BranchRunner, BranchRuns, apply_checks};
use super::options;
use crate::Result;
use crate::findings::{FileChange, Findings};
use crate::publication::Manifest;
use crate::sides::{Side, Sides};
use crate::source::Place;

/// What one side of one check has to run again.
#[derive(Default)]
struct Doubts<'a> {
    /// Full names.
    tests: HashSet<&'a str>,
    /// Whether a timing is in doubt, or a file that belongs to no test.
    needs_all: bool,
}

/// Confirms the findings of one branch, a round at a time.
pub(super) struct Confirmer<'a> {
    runner: &'a BranchRunner<'a>,
    runs: &'a BranchRuns,
    /// What outranks each check's `confirm`.
    asked: Option<u32>,
    rounds_done: u32,
    /// The copy of the base, once one is needed. All rounds share it.
    copy: Option<(CopyDirectory, Project)>,
    set_up_in_copy: BTreeSet<String>,
}

impl<'a> Confirmer<'a> {
    pub(super) fn new(
        runner: &'a BranchRunner<'a>,
        runs: &'a BranchRuns,
        asked: Option<u32>,
    ) -> Self {
        Self {
            runner,
            runs,
            asked,
            rounds_done: 0,
            copy: None,
            set_up_in_copy: BTreeSet::new(),
        }
    }

    /// Whether any check may be run again.
    pub(super) fn has_rounds_left(&self) -> bool {
        let mut checks = self.runner.config.checks.keys();
        checks.any(|name| self.rounds_of(name) > self.rounds_done)
    }

    /// Runs whatever `findings` leave in doubt, the base first. Returns whether there was anything.
    pub(super) fn run_round(&mut self, findings: &Findings) -> Result<bool> {
        let mut has_run = false;
        for name in self.runner.config.checks.keys() {
            let rounds = self.rounds_of(name);
            if rounds <= self.rounds_done {
                continue;
            }
            for (side, doubts) in doubts_in(findings, name, rounds + 1).each() {
                if doubts.needs_all || !doubts.tests.is_empty() {
                    has_run |= self.run_again(name, side, doubts)?;
                }
            }
        }
        self.rounds_done += 1;
        Ok(has_run)
    }

    /// A branch cannot ask for fewer than its base does.
    fn rounds_of(&self, name: &str) -> u32 {
        let configs = [&self.runs.base.config, self.runner.config];
        let declared = configs.iter().filter_map(|config| config.checks.get(name));
        let most = declared.map(|check| check.confirm).max();
        self.asked.or(most).unwrap_or_default()
    }

    /// Returns whether it could. It cannot repeat a shard, a run whose inputs are not known, or a commit that the clone lacks.
    fn run_again(&mut self, name: &str, side: Side, doubts: &Doubts) -> Result<bool> {
        let mut runs = self
            .runs
            .publications
            .get(side)
            .iter()
            .map(|run| run.manifest());
        let Some(standing) = runs.find(|run| run.check == name && run.shard.is_none()) else {
            return Ok(false);
        };
        let Some(inputs) = standing.inputs() else {
            return Ok(false);
        };
        let project = match side {
            Side::Base if !self.runner.has_commit(&self.runs.base) => return Ok(false),
            Side::Base => self.copy_of_base()?,
            Side::Head => self.runner.project.clone(),
        };

        let checks = vec![name.to_owned()];
        let mut apply = options::in_copy(&self.runner.options_for(side), checks.clone(), checks);
        apply.rerun = Some(Rerun {
            check: name.to_owned(),
            narrowed: narrowed(&project, standing, doubts)?,
            inputs,
            is_set_up: side == Side::Base && !self.set_up_in_copy.insert(name.to_owned()),
        });
        apply_checks(self.runner.store, &project, &apply)?;
        Ok(true)
    }

    fn copy_of_base(&mut self) -> Result<Project> {
        let (_, project) = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(self.runner.copy_of(&self.runs.base)?),
        };
        Ok(project.clone())
    }
}

/// What has not yet been seen in `wanted_runs` runs of each side of `check`.
fn doubts_in<'a>(findings: &'a Findings, check: &str, wanted_runs: u32) -> Sides<Doubts<'a>> {
    let mut doubts = Sides::<Doubts>::default();
    for case in &findings.cases {
        if case.check != check || !case.is_new_failure() {
            continue;
        }
        let tries = case.tries.unwrap_or_default();
        // One that has passed before may pass again, however often it has run.
        if tries.head.failed.max(1) < wanted_runs || tries.head.failed < tries.head.runs {
            doubts.head.tests.insert(&case.name);
        }
        if case.base.is_some() && tries.base.runs.max(1) < wanted_runs {
            doubts
                .base
                .tests
                .insert(case.from.as_ref().unwrap_or(&case.name));
        }
    }
    for file in &findings.files {
        if file.check != check || file.change != FileChange::Changed || file.noise {
            continue;
        }
        for (side, seen) in file.versions.unwrap_or_default().each() {
            if seen.runs.max(1) >= wanted_runs {
                continue;
            }
            let doubts = doubts.get_mut(side);
            doubts.tests.extend(file.case.as_deref());
            doubts.needs_all |= file.case.is_none();
        }
    }
    // Each round times both sides, so that whatever slows the machine slows both.
    if findings
        .metrics
        .iter()
        .any(|metric| metric.check == check && !metric.exact)
    {
        doubts.base.needs_all = true;
        doubts.head.needs_all = true;
    }
    doubts
}

/// The check of `standing` for only the files of the tests in doubt, if each has one and the command takes them.
fn narrowed(project: &Project, standing: &Manifest, doubts: &Doubts) -> Result<Option<Check>> {
    let config = project.config()?;
    let (Some(git), Some(check)) = (project.git(), config.checks.get(&standing.check)) else {
        return Ok(None);
    };
    if doubts.needs_all {
        return Ok(None);
    }
    let kind_of = config.source.classifier()?;
    let folder = check.working_folder().unwrap_or_default();
    let mut test_files = git.files_at(None)?;
    test_files.retain(|path| {
        is_code(path) && kind_of(path) == SourceKind::Test && Path::new(path).starts_with(&folder)
    });

    let concerned = standing
        .cases
        .iter()
        .filter(|case| doubts.tests.contains(case.full_name().as_str()));
    let places: HashSet<Place> = concerned.map(Place::of).collect();
    let mut files = BTreeSet::<PathBuf>::new();
    for place in places {
        let holders: Vec<&String> = test_files
            .iter()
            .filter(|path| place.may_lie_in(path))
            .collect();
        if holders.is_empty() {
            return Ok(None);
        }
        files.extend(holders.iter().map(|path| project.root().join(path)));
    }
    if files.is_empty() {
        return Ok(None);
    }
    Ok(check.narrowed(standing.runner(), &Vec::from_iter(files)))
}
