//! Gathers runs of the checkout and of its base, running only the checks that have no evidence yet.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use exhibit_capture::{ApplyOptions, Check, Config, CopyDirectory, Git, Project, Run, Status};
use exhibit_cas::Store;
use exhibit_evidence::GapCode;
use exhibit_evidence::formats::READERS_VERSION;

use super::change::{Change, Head};
use super::cross::{self, CrossRunner};
use super::options::CompareOptions;
use super::{fallback, options};
use crate::fetch::Originals;
use crate::publication::{Manifest, Publication};
use crate::revision::{Purpose, Revisions};
use crate::selection::Fallback;
use crate::sides::{Side, Sides};
use crate::{Error, Result};

/// Runs the checks of one checkout and of its base.
pub(super) struct BranchRunner<'a> {
    pub store: &'a Store,
    pub revisions: &'a Revisions,
    pub project: &'a Project,
    /// The checkout's `exhibit.toml`.
    pub config: &'a Config,
    pub apply: &'a ApplyOptions,
}

/// The evidence of a branch.
pub(super) struct BranchRuns {
    pub publications: Sides<Vec<Arc<Publication>>>,
    /// The checks that were asked for, and that both sides declare.
    pub shared_checks: Vec<String>,
    /// Whether any of the base's runs was made before.
    pub is_base_recorded: bool,
    pub base: Base,
    /// The true base, if `base` is an ancestor that stands in for it.
    pub fallback: Option<Fallback>,
}

/// What to run at the base.
#[derive(Clone)]
pub(super) struct Base {
    commit: String,
    pub config: Config,
    checks: Vec<String>,
}

impl BranchRunner<'_> {
    /// What to run at the commit where the checkout left `base`.
    fn find_base(&self, base: Option<&str>) -> Result<Base> {
        let planned = self
            .project
            .checks_in_order(self.config, &self.apply.only)?;
        let git = self.project.git();
        let (Some(git), Some(head)) = (git, git.and_then(|git| git.commit("HEAD"))) else {
            return Err(Error::NoBase(
                "this is not a Git checkout with a commit".into(),
            ));
        };
        let commit = base_commit(git, &head, base)?;
        if commit == head && !self.project.facts(self.store)?.dirty {
            return Err(Error::SameCommit(commit));
        }
        let config = self.base_config(&commit);
        Ok(Base {
            checks: self.wanted_checks(&config, &planned),
            commit,
            config,
        })
    }

    /// Gathers runs of the checkout, and of the commit where it left `base`.
    pub(super) fn run(&self, base: Option<&str>, options: &CompareOptions) -> Result<BranchRuns> {
        let rerun_base = options.rerun_base;
        let mut base = self.find_base(base)?;
        let mut fallback = None;
        if !rerun_base && options.base_fallback > 0 {
            fallback = self.fall_back(&mut base, options.base_fallback)?;
        }
        if rerun_base {
            for check in &base.checks {
                self.project.taint_at(self.store, check, &base.commit)?;
            }
        }

        let (mut base_runs, rejected) = self.recorded_runs(&base)?;
        let is_base_recorded = !base_runs.is_empty();
        let mut lacking = base.checks.clone();
        lacking.retain(|check| base_runs.iter().all(|run| run.manifest().check != *check));
        let forced = if rerun_base {
            lacking.clone()
        } else {
            rejected
        };
        base_runs.extend(self.run_in_copy(&base, &lacking, forced)?);

        let mut shared_checks = base.checks.clone();
        shared_checks.retain(|name| self.config.checks.contains_key(name));
        Ok(BranchRuns {
            publications: Sides {
                base: base_runs,
                head: apply_checks(self.store, self.project, &self.options_for(Side::Head))?,
            },
            shared_checks,
            is_base_recorded,
            base,
            fallback,
        })
    }

    /// If `base` lacks runs, moves it to the nearest of so many `ancestors` that has them all.
    fn fall_back(&self, base: &mut Base, ancestors: u32) -> Result<Option<Fallback>> {
        let Some(git) = self.project.git() else {
            return Ok(None);
        };
        if self.has_all_runs(base)? {
            return Ok(None);
        }
        for ancestor in fallback::ancestors(git, &base.commit, ancestors) {
            let earlier = Base {
                commit: ancestor.commit.clone(),
                ..base.clone()
            };
            if self.has_all_runs(&earlier)? {
                let fallback = ancestor.standing_in_for(git, &base.commit)?;
                *base = earlier;
                return Ok(Some(fallback));
            }
        }
        Ok(None)
    }

    fn has_all_runs(&self, base: &Base) -> Result<bool> {
        let (runs, _rejected) = self.recorded_runs(base)?;
        let has_run = |check: &String| runs.iter().any(|run| run.manifest().check == *check);
        Ok(base.checks.iter().all(has_run))
    }

    pub(super) fn has_commit(&self, base: &Base) -> bool {
        self.project
            .git()
            .is_some_and(|git| git.commit(&base.commit).is_some())
    }

    /// A temporary copy of the base, which lasts as long as its directory.
    pub(super) fn copy_of(&self, base: &Base) -> Result<(CopyDirectory, Project)> {
        self.require_commit(base)?;
        let directory = CopyDirectory::new(self.store, self.project.root())?;
        let copy = self
            .project
            .copy(&base.commit, directory.path(), base.config.clone())?;
        copy.take_ignored_files(self.store)?;
        Ok((directory, copy))
    }

    fn require_commit(&self, base: &Base) -> Result<()> {
        if !self.has_commit(base) {
            return Err(Error::ShallowClone);
        }
        Ok(())
    }

    /// Those of the checks of both sides that are cross-run: all, none, or else those that either side declares so.
    pub(super) fn checks_to_cross(&self, base: &Base, is_wanted: Option<bool>) -> Vec<String> {
        let declared = cross::declared_checks(Sides {
            base: &base.config,
            head: self.config,
        });
        let mut checks = base.checks.clone();
        checks.retain(|name| {
            self.config.checks.contains_key(name) && is_wanted.unwrap_or(declared.contains(name))
        });
        checks
    }

    /// Finds or makes the cross-runs of `checks`.
    pub(super) fn cross(
        &self,
        base: &Base,
        change: &Change,
        checks: &[String],
        runs: &Sides<Vec<Arc<Publication>>>,
    ) -> Result<Sides<Vec<Arc<Publication>>>> {
        let runner = CrossRunner {
            store: self.store,
            revisions: self.revisions,
            project: self.project,
            change,
            configs: Sides {
                base: &base.config,
                head: self.config,
            },
            apply: self.apply,
        };
        runner.run(
            checks,
            runs.map(|side| side.iter().map(|run| run.manifest()).collect()),
        )
    }

    /// Makes the cross-runs alone. Whatever runs the two commits have by now show which files to run.
    pub(super) fn cross_only(&self, base: Option<&str>) -> Result<Sides<Vec<Arc<Publication>>>> {
        let base = self.find_base(base)?;
        let facts = self.project.facts(self.store)?;
        self.require_commit(&base)?;
        let commits = Sides {
            base: base.commit.clone(),
            head: facts.commit.unwrap_or_default(),
        };
        let (base_runs, _rejected) = self.recorded_runs(&base)?;
        let mut runs = Sides {
            base: base_runs,
            head: Vec::new(),
        };
        if !facts.dirty {
            runs.head = self
                .revisions
                .runs_at(&commits.head, Purpose::Head, Originals::LeaveRemote)?
                .chosen;
        }
        let mut change = Change::of_commits(self.project, commits, Head::Checkout, facts.dirty)?;
        let manifests: Vec<&Manifest> = runs.items().map(|(_, run)| run.manifest()).collect();
        change.read_source(self.store, &manifests)?;
        self.cross(&base, &change, &self.checks_to_cross(&base, None), &runs)
    }

    /// Replaces the base's runs with new ones.
    pub(super) fn run_base_again(&self, runs: &mut BranchRuns) -> Result<()> {
        let checks = &runs.base.checks;
        runs.publications.base = self.run_in_copy(&runs.base, checks, checks.clone())?;
        Ok(())
    }

    /// How to apply the checks of `side`. Where a person watches, their output says which side it is of.
    pub(super) fn options_for(&self, side: Side) -> ApplyOptions {
        let mut options = self.apply.clone();
        if options.announces
            && let Some(echo) = options.echo.take()
        {
            options.echo = Some(Arc::new(move |check, stream, bytes| {
                echo(&format!("{side} {check}"), stream, bytes);
            }));
        }
        options
    }

    /// The `exhibit.toml` to run the base by.
    fn base_config(&self, commit: &str) -> Config {
        let mut base_config = match self.project.config_at(commit) {
            Some(Ok(config)) if !config.checks.is_empty() => config,
            // A branch that brings the first `exhibit.toml` is compared by that one.
            _ => self.config.clone(),
        };
        for (name, base_check) in &mut base_config.checks {
            let Some(head_check) = self.config.checks.get(name) else {
                continue;
            };
            if base_check.setup.is_none() {
                base_check.setup = head_check.setup.clone();
            }
            // The base runs in this environment too, so what the head keeps out of its evidence stays out.
            add_missing(&mut base_check.redact_env, &head_check.redact_env);
            add_missing(&mut base_check.copy, &head_check.copy);
            add_missing(&mut base_check.withhold, &head_check.withhold);
        }
        base_config
    }

    /// The base's checks or, if only some were asked for, those of them that are `planned` for the head.
    fn wanted_checks(&self, base_config: &Config, planned: &[&str]) -> Vec<String> {
        let mut checks: Vec<String> = base_config.checks.keys().cloned().collect();
        if !self.apply.only.is_empty() {
            checks.retain(|name| planned.contains(&name.as_str()));
        }
        checks
    }

    /// The base's recorded runs that can be used, and the checks whose runs cannot.
    fn recorded_runs(&self, base: &Base) -> Result<(Vec<Arc<Publication>>, Vec<String>)> {
        let mut runs =
            match self
                .revisions
                .runs_at(&base.commit, Purpose::Base, Originals::LeaveRemote)
            {
                Ok(recorded) => recorded.chosen,
                Err(error) if error.is_lost() => Vec::new(),
                Err(error) => return Err(error),
            };
        runs.retain(|run| base.checks.contains(&run.manifest().check));
        let mut rejected = Vec::new();
        let secrets = self.project.secrets(&[])?;
        for run in runs.iter().map(|run| run.manifest()) {
            let check = &base.config.checks[&run.check];
            let exposure = run.exposure(&secrets, &check.redact_env, &check.withhold)?;
            if exposure.is_some() || !is_usable(run, check) {
                rejected.push(run.check.clone());
            }
        }
        runs.retain(|run| !rejected.contains(&run.manifest().check));
        Ok((runs, rejected))
    }

    /// Applies `checks` in a temporary copy of the base. Those that are `forced` reuse no run.
    fn run_in_copy(
        &self,
        base: &Base,
        checks: &[String],
        forced: Vec<String>,
    ) -> Result<Vec<Arc<Publication>>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let (_directory, copy) = self.copy_of(base)?;

        let apply = options::in_copy(&self.options_for(Side::Base), checks.to_vec(), forced);
        let mut runs = apply_checks(self.store, &copy, &apply)?;
        // The checks that these need were applied too.
        runs.retain(|run| checks.contains(&run.manifest().check));
        Ok(runs)
    }
}

fn add_missing(entries: &mut Vec<String>, more: &[String]) {
    let missing: Vec<String> = more
        .iter()
        .filter(|entry| !entries.contains(entry))
        .cloned()
        .collect();
    entries.extend(missing);
}

/// Whether `run` can stand for `check` at the base, and is not worth another try.
fn is_usable(run: &Manifest, check: &Check) -> bool {
    let observed = &run.observed;
    let is_same_check = match (observed.declaration, &run.test_source.command) {
        (Some(declaration), _) => declaration == check.declaration(),
        (None, Some(command)) => check.has_command(command),
        // Files were recorded under the check's name, and nothing more is known.
        (None, None) => true,
    };
    // What went wrong in a copy may have been put right since.
    let is_sound_copy = observed.copy.is_none_or(|preparation| {
        preparation == check.preparation() && !may_be_the_copys_fault(run)
    });
    // Newer readers may find what older ones missed, and an older copy may have loaded the head.
    let is_outdated = run.readers_version() < READERS_VERSION
        && (run.cases.is_empty()
            || !run.gaps.is_empty()
            || (observed.branch.is_none() && run.test_source.command.is_some()));
    let is_whole = run.status != Status::Cancelled
        && !run.partial
        && !run.has_gap(GapCode::means_never_started);
    is_same_check && is_sound_copy && is_whole && !is_outdated
}

fn may_be_the_copys_fault(run: &Manifest) -> bool {
    run.is_of_doubtful_copy() || run.has_gap(|code| code.loses_cases() || code == GapCode::Blocked)
}

/// Applies a project's checks. A reused run is published as standing for the checkout as it is now.
pub(super) fn apply_checks(
    store: &Store,
    project: &Project,
    apply: &ApplyOptions,
) -> Result<Vec<Arc<Publication>>> {
    let (application, facts) = project.apply_with_facts(store, apply)?;
    if apply.cancel.load(Ordering::Relaxed) != 0 {
        return Err(Error::Cancelled);
    }
    let mut publications = Vec::new();
    for planned in &application.plan.checks {
        if let Some(id) = planned.run_id {
            let run = Run::load(store, id)?;
            publications.push(Publication::new(Manifest::reused(run, &facts)));
        }
    }
    Ok(publications)
}

/// The commit where `head` left the revision `given`, or else its default base.
fn base_commit(git: &Git, head: &str, given: Option<&str>) -> Result<String> {
    if let Some(target) = given {
        return merge_base(git, head, target);
    }
    // CI's merge of a pull request has the base as its first parent.
    if let [first_parent, _] = &git.parents(head)[..]
        && git.pull_request_head(head).is_some()
    {
        // A shallow clone may lack it, and still find its runs.
        return Ok(first_parent.clone());
    }
    let Some(default_branch) = git.default_branch() else {
        let reason = "there is no default branch to take the base from";
        return Err(no_base(git, reason.into()));
    };
    let base = merge_base(git, head, &default_branch)?;
    // A shallow clone of one branch takes that branch for the default one.
    if base == head && git.is_shallow() {
        return Err(Error::ShallowClone);
    }
    Ok(base)
}

fn merge_base(git: &Git, head: &str, target: &str) -> Result<String> {
    let Some(commit) = git.commit(target) else {
        let reason = format!("`{target}` is not a revision of this repository");
        return Err(no_base(git, reason));
    };
    git.merge_base(&commit, head).ok_or_else(|| {
        let reason = format!("`{target}` and the head have no commit in common");
        no_base(git, reason)
    })
}

/// Why there is no base. In a shallow clone, the missing history is the likelier reason.
fn no_base(git: &Git, reason: String) -> Error {
    if git.is_shallow() {
        Error::ShallowClone
    } else {
        Error::NoBase(reason)
    }
}
