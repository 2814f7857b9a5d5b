//! Gathers runs of the checkout and of its base, running only the checks that have no evidence yet.

use std::env;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use exhibit_capture::{ApplyOptions, Config, Git, Plan, Project, Run, Status};
use exhibit_cas::Store;
use exhibit_evidence::GapCode;
use exhibit_evidence::formats::READERS_VERSION;

use crate::fetch::Originals;
use crate::publication::{Manifest, Publication};
use crate::revision::Revisions;
use crate::sides::Sides;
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
}

impl BranchRunner<'_> {
    /// Gathers runs of the checkout, and of the commit where it left `base`.
    pub(super) fn run(&self, base: Option<&str>) -> Result<BranchRuns> {
        let plan = self.project.plan(self.store, &self.apply.only)?;
        let facts = self.project.facts(self.store)?;
        let (Some(git), Some(head)) = (self.project.git(), facts.commit.as_deref()) else {
            return Err(Error::NoBase(
                "this is not a Git checkout with a commit".into(),
            ));
        };
        let base = find_base(git, head, base)?;
        if base == head && !facts.dirty {
            return Err(Error::SameCommit(base));
        }

        let base_config = self.base_config(&base);
        let mut checks = self.wanted_checks(&base_config, &plan);
        let publications = Sides {
            base: self.base_runs(&base, base_config, &checks)?,
            head: apply_checks(self.store, self.project, self.apply)?,
        };
        checks.retain(|name| self.config.checks.contains_key(name));
        Ok(BranchRuns {
            publications,
            shared_checks: checks,
        })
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
            add_missing(&mut base_check.withhold, &head_check.withhold);
        }
        base_config
    }

    /// The base's checks or, if only some were asked for, those of them that the head's `plan` has.
    fn wanted_checks(&self, base_config: &Config, plan: &Plan) -> Vec<String> {
        let mut checks: Vec<String> = base_config.checks.keys().cloned().collect();
        if !self.apply.only.is_empty() {
            checks.retain(|name| plan.checks.iter().any(|planned| planned.check == *name));
        }
        checks
    }

    /// The base's recorded runs of the checks `wanted`, and new ones for the rest.
    fn base_runs(
        &self,
        commit: &str,
        config: Config,
        wanted: &[String],
    ) -> Result<Vec<Arc<Publication>>> {
        let recorded = self.revisions.runs_at(commit, Originals::LeaveRemote)?;
        let mut runs = recorded.chosen;
        let (present, lacking): (Vec<String>, Vec<String>) = wanted
            .iter()
            .cloned()
            .partition(|check| has_usable_runs(&runs, check));
        runs.retain(|run| present.contains(&run.manifest().check));
        if !lacking.is_empty() {
            runs.extend(self.run_in_copy(commit, config, &lacking)?);
        }
        Ok(runs)
    }

    /// Runs `checks` in a temporary copy of `commit`.
    fn run_in_copy(
        &self,
        commit: &str,
        config: Config,
        checks: &[String],
    ) -> Result<Vec<Arc<Publication>>> {
        let directory = tempfile::Builder::new()
            .prefix("exhibit-base-")
            .tempdir()
            .map_err(exhibit_cas::Error::io("write in", &env::temp_dir()))?;
        let copy = self.project.copy(commit, directory.path(), config)?;

        let mut apply = self.apply.clone();
        apply.only = checks.to_vec();
        // These two name the head's plan and request.
        apply.fingerprint = None;
        apply.request_id = None;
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

/// Whether `check` has runs among `publications`, and none of them is worth another try.
fn has_usable_runs(publications: &[Arc<Publication>], check: &str) -> bool {
    let runs: Vec<&Manifest> = publications
        .iter()
        .map(|publication| publication.manifest())
        .filter(|run| run.check == check)
        .collect();
    !runs.is_empty() && runs.into_iter().all(is_usable)
}

fn is_usable(run: &Manifest) -> bool {
    // Newer readers may find the tests that older ones missed, or see through their gaps.
    let may_read_better =
        run.readers_version() < READERS_VERSION && (run.cases.is_empty() || !run.gaps.is_empty());
    !may_read_better
        && run.status != Status::Cancelled
        && !run.partial
        && !run.has_gap(GapCode::means_never_started)
}

/// Applies a project's checks. A reused run is published as standing for the checkout as it is now.
fn apply_checks(
    store: &Store,
    project: &Project,
    apply: &ApplyOptions,
) -> Result<Vec<Arc<Publication>>> {
    let facts = project.facts(store)?;
    let application = project.apply(store, apply)?;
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
fn find_base(git: &Git, head: &str, given: Option<&str>) -> Result<String> {
    if let Some(target) = given {
        return merge_base(git, head, target);
    }
    // CI's merge of a pull request has the base as its first parent.
    if let [first_parent, _] = &git.parents(head)[..]
        && git.pull_request_head(head).is_some()
    {
        return git.commit(first_parent).ok_or(Error::ShallowClone);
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
