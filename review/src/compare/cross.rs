//! Finds or makes the runs of each side's changed tests on the other side's code.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use exhibit_capture::{
    ApplyOptions, Check, Config, CopyDirectory, Overlay, Project, RecordKind, Run, Status,
};
use exhibit_cas::Store;

use super::change::Change;
use super::options;
use super::targets::{Layout, Targets};
use crate::fetch::Originals;
use crate::publication::{Crossing, Manifest, Publication};
use crate::revision::{Purpose, Revisions};
use crate::sides::{Side, Sides};
use crate::source::SourceDocument;
use crate::{Error, Result};

/// The checks that either side has cross-run.
pub(super) fn declared_checks(configs: Sides<&Config>) -> Vec<String> {
    let mut checks = Vec::new();
    for (name, check) in &configs.head.checks {
        if check.cross
            || configs
                .base
                .checks
                .get(name)
                .is_some_and(|check| check.cross)
        {
            checks.push(name.clone());
        }
    }
    checks
}

/// The cross-runs of `checks` that the store or the remote has for the commits of `change`.
pub(super) fn recorded(
    revisions: &Revisions,
    project: &Project,
    change: &Change,
    checks: &[String],
) -> Result<Sides<Vec<Arc<Publication>>>> {
    let mut found = Sides::<Vec<_>>::default();
    if change.is_uncommitted || checks.is_empty() || source_to_cross(change).is_none() {
        return Ok(found);
    }
    for tests in [Side::Base, Side::Head] {
        let address = Crossing::address_of(change.commits.map(String::as_str), tests);
        let runs = match revisions.runs_at(&address, Purpose::Base, Originals::LeaveRemote) {
            Ok(runs) => runs.chosen,
            Err(error) if error.is_lost() => Vec::new(),
            Err(error) => return Err(error),
        };
        let taints = project.taints(&revisions.store)?;
        for run in runs {
            if let Some(check) = checks
                .iter()
                .find(|check| run.manifest().is_cross_run_of(check))
                && !taints.cover(check, &change.commits.base, run.manifest().started_at)?
            {
                found.get_mut(tests).push(run);
            }
        }
    }
    Ok(found)
}

fn source_to_cross<'a>(change: &'a Change) -> Option<&'a SourceDocument> {
    let source = change.source.as_ref()?;
    (source.test_files().next().is_some() && !source.has_only_tests()).then_some(source)
}

/// What a check is called in a cross-run, so that no list or plan takes that for a run of the check itself.
fn crossed_name(check: &str, tests: Side) -> String {
    format!("{check} ({tests} tests, {} code)", tests.other())
}

/// Cross-runs the checkout and its base.
pub(super) struct CrossRunner<'a> {
    pub store: &'a Store,
    pub revisions: &'a Revisions,
    pub project: &'a Project,
    pub change: &'a Change<'a>,
    /// What each side's code is installed and tested by.
    pub configs: Sides<&'a Config>,
    pub apply: &'a ApplyOptions,
}

/// One check to cross-run in one direction.
struct Task<'a> {
    name: &'a String,
    check: &'a Check,
    files: Vec<String>,
}

impl CrossRunner<'_> {
    /// Publishes the cross-runs that `checks` need. The sides' own `runs` show which files to run.
    pub(super) fn run(
        &self,
        checks: &[String],
        runs: Sides<Vec<&Manifest>>,
    ) -> Result<Sides<Vec<Arc<Publication>>>> {
        let mut all = Sides::<Vec<_>>::default();
        let Some(source) = source_to_cross(self.change) else {
            return Ok(all);
        };
        let layout = Layout::new(source, runs);
        let recorded = recorded(self.revisions, self.project, self.change, checks)?;
        for tests in [Side::Base, Side::Head] {
            let mut published = Vec::new();
            let mut lacking = Vec::new();
            for task in self.tasks(&layout, checks, tests) {
                let known = recorded
                    .get(tests)
                    .iter()
                    .find(|run| run.manifest().is_cross_run_of(task.name));
                match known {
                    Some(run) if self.is_usable(run.manifest(), &task)? => {
                        published.push(run.clone());
                    }
                    _ => lacking.push(task),
                }
            }
            if !lacking.is_empty() {
                published.extend(self.run_in_copy(source, &layout, &lacking, tests)?);
            }
            published.sort_by(|a, b| a.manifest().check.cmp(&b.manifest().check));
            *all.get_mut(tests) = published;
        }
        Ok(all)
    }

    fn tasks<'t>(&'t self, layout: &Layout, checks: &'t [String], tests: Side) -> Vec<Task<'t>> {
        let mut tasks = Vec::new();
        for name in checks {
            let files = match layout.targets(name, tests) {
                Targets::Only(files) if files.is_empty() => continue,
                Targets::Only(files) => Vec::from_iter(files),
                Targets::All => Vec::new(),
            };
            let check = &self.configs.get(tests.other()).checks[name];
            tasks.push(Task { name, check, files });
        }
        tasks
    }

    /// A failure is what a cross-run is there to show, so that is used again too.
    fn is_usable(&self, run: &Manifest, task: &Task) -> Result<bool> {
        let check = task.check;
        let taints = self.project.taints(self.store)?;
        let secrets = self.project.secrets(&[])?;
        let exposure = run.exposure(&secrets, &check.redact_env, &check.withhold)?;
        Ok(matches!(run.status, Status::Passed | Status::Failed)
            && !run.is_of_doubtful_copy()
            && !run.has_gap(|code| code.means_never_started())
            && run.observed.declaration == Some(check.declaration())
            && run.observed.copy == Some(check.preparation())
            && exposure.is_none()
            && !taints.cover(task.name, &self.change.commits.base, run.started_at)?)
    }

    fn run_in_copy(
        &self,
        source: &SourceDocument,
        layout: &Layout,
        tasks: &[Task],
        tests: Side,
    ) -> Result<Vec<Arc<Publication>>> {
        let directory = CopyDirectory::new(self.store, self.project.root())?;
        let root = directory
            .path()
            .canonicalize()
            .map_err(exhibit_cas::Error::io("use", directory.path()))?;
        let copy = self.project.copy_with(
            self.change.commits.get(tests.other()),
            Some(&self.overlay(source, tests)?),
            &root,
            self.config_for(layout, tasks, tests, &root),
        )?;
        copy.take_ignored_files(self.store)?;

        let names: Vec<String> = tasks
            .iter()
            .map(|task| crossed_name(task.name, tests))
            .collect();
        let task_of = |run: &Run| Some(&tasks[names.iter().position(|name| *name == run.check)?]);
        let mut manifests = Vec::new();
        for run in copy.newest_runs(self.store, &names)? {
            let Some(task) = task_of(&run) else { continue };
            let manifest = self.manifest_of(run, task, tests);
            if self.is_usable(&manifest, task)? {
                manifests.push(manifest);
            }
        }
        let mut lacking = names.clone();
        lacking.retain(|name| manifests.iter().all(|run| run.check != *name));
        for run in self.execute(&copy, lacking.clone())? {
            if let Some(task) = task_of(&run)
                && lacking.contains(&run.check)
            {
                manifests.push(self.manifest_of(run, task, tests));
            }
        }

        let publications: Vec<_> = manifests.into_iter().map(Publication::new).collect();
        for publication in &publications {
            self.store
                .commit(publication.draft(RecordKind::Publication))?;
        }
        Ok(publications)
    }

    /// Runs `checks` in `copy`, with those that they need.
    fn execute(&self, copy: &Project, checks: Vec<String>) -> Result<Vec<Run>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let apply = options::in_copy(self.apply, checks.clone(), checks);
        let application = copy.apply(self.store, &apply)?;
        if apply.cancel.load(Ordering::Relaxed) != 0 {
            return Err(Error::Cancelled);
        }
        let mut runs = Vec::new();
        for id in application
            .plan
            .checks
            .iter()
            .filter_map(|planned| planned.run_id)
        {
            runs.push(Run::load(self.store, id)?);
        }
        Ok(runs)
    }

    fn manifest_of(&self, run: Run, task: &Task, tests: Side) -> Manifest {
        let crossing = Crossing {
            base: self.change.commits.base.clone(),
            check: task.name.clone(),
            head: self.change.head_source().commit().map(str::to_owned),
            tests,
        };
        Manifest::crossed(run, crossing, task.check.declaration())
    }

    /// What makes a copy of one side's commit have the `tests` of the other.
    fn overlay(&self, source: &SourceDocument, tests: Side) -> Result<Overlay> {
        let mut test_paths = Vec::new();
        for file in source.test_files() {
            test_paths.push(file.path.clone());
            test_paths.extend(file.from.clone());
        }
        let mut overlay = Overlay::default();
        if tests == Side::Head && self.change.is_uncommitted {
            overlay.from_checkout = test_paths;
            return Ok(overlay);
        }
        if self.change.is_uncommitted {
            for edit in self
                .project
                .edits_since(self.store, &self.change.commits.head)?
            {
                overlay.from_checkout.push(edit.path);
                overlay.from_checkout.extend(edit.former_path);
            }
        }
        overlay.from_commit = Some((self.change.commits.get(tests).clone(), test_paths));
        Ok(overlay)
    }

    /// The checks of the side whose code it is, under their crossed names, with each of `tasks` narrowed to its files.
    fn config_for(&self, layout: &Layout, tasks: &[Task], tests: Side, root: &Path) -> Config {
        let mut config = Config::default();
        for (name, declared) in &self.configs.get(tests.other()).checks {
            let mut check = declared.clone();
            if let Some(task) = tasks.iter().find(|task| task.name == name) {
                let files: Vec<PathBuf> = task.files.iter().map(|file| root.join(file)).collect();
                check = check.narrowed(layout.runner(name), &files).unwrap_or(check);
            }
            for need in &mut check.needs {
                *need = crossed_name(need, tests);
            }
            config.checks.insert(crossed_name(name, tests), check);
        }
        config
    }
}
