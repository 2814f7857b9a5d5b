//! Reviews the checkout against its base, running only the checks that have no evidence yet.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use exhibit_capture::{ApplyOptions, Config, Git, Project, Run, Status};

use crate::compare::Circumstances;
use crate::{CompareOptions, Error, Manifest, Publication, Result, Review, Sides, Workspace};

/// A base run with one of these gaps says nothing of the base, and is worth another try.
const NEVER_STARTED: [&str; 3] = ["setup_failed", "command_not_started", "nothing_collected"];

impl Workspace {
    /// Runs the declared checks where need be, and compares the checkout with where it left `base`: by
    /// default the default branch or, on CI's merge commit, its first parent.
    pub fn review_branch(
        &self,
        base: Option<&str>,
        apply: &ApplyOptions,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        let project = self.project()?;
        let config = project.config()?;
        let comparison = options.comparison(&config)?;
        let planned = project.plan(&self.store, &apply.only)?;
        let facts = project.facts(&self.store)?;
        let (git, head) = project
            .git()
            .zip(facts.commit.as_deref())
            .ok_or_else(|| Error::NoBase("this is not a Git checkout with a commit".into()))?;
        let base = find_base(git, head, base)?;
        if base == head && !facts.dirty {
            return Err(Error::SameCommit(base));
        }

        // A branch that brings the first `exhibit.toml` is compared by that one.
        let mut base_config = project
            .config_at(&base)
            .and_then(Result::ok)
            .filter(|config| !config.checks.is_empty())
            .unwrap_or_else(|| config.clone());
        for (name, check) in &mut base_config.checks {
            // The base runs in this environment too, so what the head keeps out of its evidence stays out.
            let Some(ours) = config.checks.get(name) else {
                continue;
            };
            check.setup = check.setup.take().or_else(|| ours.setup.clone());
            for (theirs, ours) in [
                (&mut check.redact_env, &ours.redact_env),
                (&mut check.withhold, &ours.withhold),
            ] {
                theirs.extend(
                    ours.iter()
                        .filter(|entry| !theirs.contains(entry))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
            }
        }
        let is_wanted = |name: &&String| {
            apply.only.is_empty() || planned.checks.iter().any(|planned| planned.check == **name)
        };
        let wanted: Vec<String> = base_config
            .checks
            .keys()
            .filter(is_wanted)
            .cloned()
            .collect();
        let base = self.base_side(&project, &base, base_config, &wanted, apply)?;
        let sides = Sides {
            base,
            head: self.apply_checks(&project, apply)?,
        };
        let mut options = options.clone();
        options.expected_checks.extend(
            wanted
                .into_iter()
                .filter(|name| config.checks.contains_key(name)),
        );
        let circumstances = Circumstances {
            head_is_here: true,
            ..Circumstances::default()
        };
        let (review, line_map) =
            self.select(&project, &comparison, sides, &options, &circumstances)?;
        self.commit_review(&review, line_map.as_deref())?;
        Ok(Arc::new(review))
    }

    /// The base's recorded runs of the checks `wanted`, and new ones in a temporary copy for the rest.
    fn base_side(
        &self,
        project: &Project,
        commit: &str,
        config: Config,
        wanted: &[String],
        apply: &ApplyOptions,
    ) -> Result<Vec<Arc<Publication>>> {
        let is_usable = |run: &Manifest| {
            run.status != Status::Cancelled
                && !run.partial
                && !run
                    .gaps
                    .iter()
                    .any(|gap| NEVER_STARTED.contains(&gap.code.as_str()))
        };
        let mut found = self.at_commit(commit, false)?.chosen;
        let has = |name: &String| {
            found.iter().any(|one| one.manifest().check == *name)
                && found
                    .iter()
                    .all(|one| one.manifest().check != *name || is_usable(one.manifest()))
        };
        let (had, lacking): (Vec<String>, Vec<String>) = wanted.iter().cloned().partition(has);
        found.retain(|publication| had.contains(&publication.manifest().check));
        if !lacking.is_empty() {
            let directory = tempfile::Builder::new()
                .prefix("exhibit-base-")
                .tempdir()
                .map_err(exhibit_cas::Error::io("write in", &std::env::temp_dir()))?;
            let mut apply = apply.clone();
            (apply.only, apply.fingerprint, apply.request_id) = (lacking.clone(), None, None);
            let made =
                self.apply_checks(&project.copy(commit, directory.path(), config)?, &apply)?;
            found.extend(
                made.into_iter()
                    .filter(|publication| lacking.contains(&publication.manifest().check)),
            );
        }
        Ok(found)
    }

    /// Applies a project's checks. A reused run is published as standing for the checkout as it is now.
    fn apply_checks(
        &self,
        project: &Project,
        apply: &ApplyOptions,
    ) -> Result<Vec<Arc<Publication>>> {
        let facts = project.facts(&self.store)?;
        let application = project.apply(&self.store, apply)?;
        if apply.cancel.load(Ordering::Relaxed) != 0 {
            return Err(Error::Cancelled);
        }
        let runs = application
            .plan
            .checks
            .iter()
            .filter_map(|planned| planned.run_id);
        runs.map(|id| {
            Ok(Publication::new(Manifest::reused(
                Run::load(&self.store, id)?,
                &facts,
            )))
        })
        .collect()
    }
}

fn find_base(git: &Git, head: &str, given: Option<&str>) -> Result<String> {
    let lacking = |reason: String| {
        if git.is_shallow() {
            Error::ShallowClone
        } else {
            Error::NoBase(reason)
        }
    };
    let target = match (given, &git.parents(head)[..]) {
        (Some(given), _) => given.to_owned(),
        (None, [first, _]) if git.pull_request_head(head).is_some() => {
            return git.commit(first).ok_or(Error::ShallowClone);
        }
        (None, _) => git
            .default_branch()
            .ok_or_else(|| lacking("there is no default branch to take the base from".into()))?,
    };
    let commit = git
        .commit(&target)
        .ok_or_else(|| lacking(format!("`{target}` is not a revision of this repository")))?;
    match git.merge_base(&commit, head) {
        // A shallow clone of one branch takes that branch for the default one.
        Some(base) if base == head && given.is_none() && git.is_shallow() => {
            Err(Error::ShallowClone)
        }
        base => {
            base.ok_or_else(|| lacking(format!("`{target}` and the head have no commit in common")))
        }
    }
}
