//! Decides which checks need to run.

use exhibit_cas::{Digest, Id, Store, canonical};

use super::fingerprint::FingerprintParts;
use super::input_digests::{InputDigests, Inputs};
use super::inputs::ProjectFiles;
use super::{Application, Config, Decision, Plan, PlannedCheck, Project, taint};
use crate::{Error, RecordKind, Result, Run, RunSummary, Status};

/// A plan, and what it was made from.
pub(super) struct PlanWithInputs {
    pub plan: Plan,
    /// One for each of the plan's checks.
    pub inputs: Vec<PlannedInputs>,
}

/// A check's inputs, and their digests when it was planned.
pub(super) struct PlannedInputs {
    pub files: Inputs,
    pub digests: InputDigests,
}

impl Project {
    /// Plans the checks `only` and those that they need, or all of them if none is named.
    pub fn plan(&self, store: &Store, only: &[String]) -> Result<Plan> {
        let config = self.config()?;
        let files = ProjectFiles::list(self, &config, store)?;
        Ok(self.plan_with(store, &config, &files, only, &[])?.plan)
    }

    /// For each of `checks` that has one, the newest run with its present inputs, however that ended.
    #[doc(hidden)]
    pub fn newest_runs(&self, store: &Store, checks: &[String]) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for planned in self.plan(store, checks)?.checks {
            if checks.contains(&planned.check)
                && let Some(run) = Run::newest_with(store, &planned.fingerprint)?
            {
                runs.push(Run::load(store, run.run_id)?);
            }
        }
        Ok(runs)
    }

    /// The checks that a plan of `only` would have. No input is read.
    #[doc(hidden)]
    pub fn checks_in_order<'a>(&self, config: &'a Config, only: &[String]) -> Result<Vec<&'a str>> {
        self.require_access()?;
        if let Some(clash) = &config.clash {
            return Err(Error::Clash(clash.clone()));
        }
        self.require_checks(config, only)?;
        Ok(needs_first(config, only))
    }

    pub(super) fn plan_with(
        &self,
        store: &Store,
        config: &Config,
        project_files: &ProjectFiles,
        only: &[String],
        forced: &[String],
    ) -> Result<PlanWithInputs> {
        let names = self.checks_in_order(config, only)?;
        let mut planner = Planner {
            project: self,
            project_key: self.key(),
            store,
            config,
            forced,
            checks: Vec::new(),
        };
        let mut all_inputs = Vec::new();
        for name in names {
            let files = project_files.inputs_of(name, &config.checks[name])?;
            let inputs = PlannedInputs {
                digests: files.hash_as_listed(store),
                files,
            };
            planner.add(name, &inputs)?;
            all_inputs.push(inputs);
        }
        planner.rerun_needs_not_made_here()?;
        Ok(PlanWithInputs {
            plan: planner.finish(),
            inputs: all_inputs,
        })
    }

    /// The label of each application that ran `check` in this directory.
    pub(super) fn ran_label(&self, check: &str) -> String {
        canonical::digest(&(self.root.to_string_lossy(), check)).hex()
    }

    /// Fails unless `config` declares some checks, and each of `names` among them.
    pub(super) fn require_checks(&self, config: &Config, names: &[String]) -> Result<()> {
        if config.checks.is_empty() {
            return Err(Error::NoChecks(self.root.clone()));
        }
        for name in names {
            if !config.checks.contains_key(name) {
                let known: Vec<&str> = config.checks.keys().map(String::as_str).collect();
                return Err(Error::UnknownCheck {
                    name: name.clone(),
                    known: known.join(", "),
                });
            }
        }
        Ok(())
    }
}

/// The checks `only`, or else all, each after those that it needs.
fn needs_first<'a>(config: &'a Config, only: &[String]) -> Vec<&'a str> {
    let mut order = Vec::new();
    for name in config.checks.keys() {
        if only.is_empty() || only.contains(name) {
            push_after_needs(config, name, &mut order);
        }
    }
    order
}

/// This ends, since a config with a cycle gets no plan. A need that is absent blocks its check.
fn push_after_needs<'a>(config: &'a Config, name: &'a str, order: &mut Vec<&'a str>) {
    if order.contains(&name) || !config.checks.contains_key(name) {
        return;
    }
    for need in &config.checks[name].needs {
        push_after_needs(config, need, order);
    }
    order.push(name);
}

/// A plan in the making.
struct Planner<'a> {
    project: &'a Project,
    project_key: String,
    store: &'a Store,
    config: &'a Config,
    /// The checks that run whatever evidence there is.
    forced: &'a [String],
    checks: Vec<PlannedCheck>,
}

impl Planner<'_> {
    /// Plans the check `name`. Those that it needs have been added before.
    fn add(&mut self, name: &str, inputs: &PlannedInputs) -> Result<()> {
        let check = &self.config.checks[name];
        let needs: Vec<&PlannedCheck> = self
            .checks
            .iter()
            .filter(|planned| check.needs.contains(&planned.check))
            .collect();
        let taint = taint::newest(self.store, &self.project_key, name)?;
        let parts = FingerprintParts {
            project_key: &self.project_key,
            name,
            check,
            inputs: inputs.digests.all,
            needs: needs.iter().map(|need| need.fingerprint).collect(),
            taint: taint.as_deref(),
        };
        let fingerprint = parts.digest();
        let newest_run = Run::newest_with(self.store, &fingerprint)?;

        let first_need_with = |decision| needs.iter().find(|need| need.decision == decision);
        let mut verdict = if !self.project.directory_of(check).is_dir() {
            Verdict::blocked("its directory does not exist")
        } else if inputs.files.is_empty() && !check.inputs.is_empty() {
            Verdict::blocked("its inputs match no file")
        } else if let Some(need) = check
            .needs
            .iter()
            .find(|need| !self.config.checks.contains_key(*need))
        {
            let reason = self
                .project
                .flows
                .left_out
                .get(need)
                .map_or("it is no check", String::as_str);
            Verdict::blocked(format!("it needs `{need}`, and {reason}"))
        } else if let Some(need) = first_need_with(Decision::Blocked) {
            Verdict::blocked(format!("it needs `{}`, which is blocked", need.check))
        } else if let Some(need) = first_need_with(Decision::Run) {
            Verdict::run(format!("it needs `{}`, which runs", need.check))
        } else if self.forced.iter().any(|forced| forced == name) {
            Verdict::run("its earlier runs were set aside")
        } else if let Some(run) = &newest_run {
            Verdict::after(run)
        } else if taint.is_some() {
            Verdict::run("no run has these inputs since it was tainted")
        } else {
            Verdict::run("no run has this command and these inputs")
        };
        if verdict.decision != Decision::Blocked {
            for pattern in &inputs.files.unmatched {
                let warning = format!("; its input `{pattern}` matches no file");
                verdict.reason.push_str(&warning);
            }
        }
        self.checks.push(PlannedCheck {
            check: name.to_owned(),
            decision: verdict.decision,
            reason: verdict.reason,
            fingerprint,
            run_id: verdict.reused_run,
        });
        Ok(())
    }

    /// Evidence can come from anywhere. What a check leaves on the disk for another must be from here.
    fn rerun_needs_not_made_here(&mut self) -> Result<()> {
        // Backwards, since a check that now has to run has needs of its own.
        for position in (0..self.checks.len()).rev() {
            let planned = &self.checks[position];
            if planned.decision != Decision::Reuse {
                continue;
            }
            let Some(dependant) = self.first_to_run_needing(&planned.check) else {
                continue;
            };
            if self.last_pass_here(&planned.check)? == Some(planned.fingerprint) {
                continue;
            }
            let reason = format!(
                "`{dependant}` needs what it makes, and it has not made that here from these inputs"
            );
            let planned = &mut self.checks[position];
            planned.decision = Decision::Run;
            planned.reason = reason;
            planned.run_id = None;
        }
        Ok(())
    }

    fn first_to_run_needing(&self, need: &String) -> Option<&str> {
        for planned in &self.checks {
            let needs = &self.config.checks[&planned.check].needs;
            if planned.decision == Decision::Run && needs.contains(need) {
                return Some(&planned.check);
            }
        }
        None
    }

    /// The fingerprint that the check `name` had when it last ran in this directory, if it passed then.
    fn last_pass_here(&self, name: &str) -> Result<Option<Digest>> {
        // A copy has the path of the one before it, and none of its files.
        if self.project.copy_of.is_some() {
            return Ok(None);
        }
        let label = self.project.ran_label(name);
        let query = RecordKind::Apply.query().labelled("ran", label);
        let Some(newest) = self.store.list(&query.page(0, 1))?.pop() else {
            return Ok(None);
        };
        let application: Application = newest.parse_manifest(self.store)?;
        let checks = &application.plan.checks;
        if let Some(planned) = checks.iter().find(|planned| planned.check == name)
            && let Some(run_id) = planned.run_id
            && let Ok(run) = Run::summary_of(self.store, run_id)
            && run.status == Status::Passed
        {
            return Ok(Some(planned.fingerprint));
        }
        Ok(None)
    }

    fn finish(self) -> Plan {
        let decisions: Vec<_> = self
            .checks
            .iter()
            .map(|planned| (planned.fingerprint, planned.decision))
            .collect();
        let mut fingerprint = canonical::digest(&decisions);
        let flows = &self.project.flows;
        if !flows.runnable.is_empty() {
            fingerprint = canonical::digest(&(fingerprint, flows.storage_fingerprint()));
        }
        Plan {
            fingerprint,
            checks: self.checks,
        }
    }
}

/// A decision, and why it was taken.
struct Verdict {
    decision: Decision,
    reason: String,
    reused_run: Option<Id>,
}

impl Verdict {
    fn blocked(reason: impl Into<String>) -> Self {
        Self {
            decision: Decision::Blocked,
            reason: reason.into(),
            reused_run: None,
        }
    }

    fn run(reason: impl Into<String>) -> Self {
        Self {
            decision: Decision::Run,
            reason: reason.into(),
            reused_run: None,
        }
    }

    /// What follows from the newest run that had the same fingerprint.
    fn after(run: &RunSummary) -> Self {
        if run.status != Status::Passed {
            return Self::run(format!(
                "its last run with these inputs ended as {}",
                run.status
            ));
        }
        if run.gap_count > 0 {
            return Self::run("its last run with these inputs has gaps");
        }
        Self {
            decision: Decision::Reuse,
            reason: format!(
                "run {} passed with the same command and inputs",
                run.run_id.short()
            ),
            reused_run: Some(run.run_id),
        }
    }
}
