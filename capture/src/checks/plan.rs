//! Decides which checks need to run.

use exhibit_cas::{Digest, Draft, Id, Query, RecordKey, Store, canonical};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::inputs::{Inputs, Sources, State};
use super::{Application, Config, Project};
use crate::{Error, GitFacts, Result, Run, Status};

const TAINT: &str = Plan::TAINT_KIND;

/// What applying would do now.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// Changes whenever any check's inputs or decision does.
    pub fingerprint: Digest,
    /// The checks, each after those that it needs.
    pub checks: Vec<PlannedCheck>,
}

impl Plan {
    /// The kind of the record that a taint leaves.
    pub const TAINT_KIND: &str = "taint";
}

/// What is to be done about one check.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedCheck {
    /// Its name.
    pub check: String,
    /// What is to be done.
    pub decision: Decision,
    /// Why.
    pub reason: String,
    /// The digest of its declaration, its inputs and what it needs.
    pub fingerprint: Digest,
    /// The run that is reused or, once the plan is applied, the one that was made.
    pub run_id: Option<Id>,
}

/// What is to be done about a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Decision {
    /// It has no evidence that can be reused.
    Run,
    /// Complete, passing evidence exists.
    Reuse,
    /// It cannot run.
    Blocked,
}

impl Project {
    /// Plans the checks `only` and those that they need, or all of them if none is named.
    pub fn plan(&self, store: &Store, only: &[String]) -> Result<Plan> {
        let config = self.config()?;
        Ok(self
            .plan_with(store, &config, &Sources::of(self, &config, store)?, only)?
            .0)
    }

    /// The facts of its checkout now. What its checks collect does not make it dirty.
    pub fn facts(&self, store: &Store) -> Result<GitFacts> {
        self.facts_with(&Sources::of(self, &self.config()?, store)?)
    }

    pub(super) fn facts_with(&self, sources: &Sources) -> Result<GitFacts> {
        let facts = self
            .git
            .as_ref()
            .map(|git| git.facts(&|path| sources.is_output(path)))
            .transpose()?
            .unwrap_or_default();
        Ok(match &self.copy_of {
            Some(copy_of) => GitFacts {
                branch: None,
                repository: copy_of.0.git().and_then(crate::Git::repository),
                ..facts
            },
            None => facts,
        })
    }

    /// Makes the next plan run `check`, whatever evidence there is. Repeating an `id` changes nothing.
    pub fn taint(&self, store: &Store, check: &str, id: Id) -> Result<()> {
        self.in_order(&self.config()?, &[check.to_owned()])?;
        let label = taint_label(&self.key(), check);
        store.commit(
            Draft::new(RecordKey::new(TAINT, id), canonical::to_vec(&label))
                .labelled("check", [label]),
        )?;
        Ok(())
    }

    /// The label of each application that ran `check` in this directory.
    pub(super) fn ran_label(&self, check: &str) -> String {
        canonical::digest(&(self.root.to_string_lossy(), check)).hex()
    }

    /// The fingerprint that `check` had when it last ran in this directory, if it passed then.
    fn last_run_here(&self, store: &Store, check: &str) -> Result<Option<Digest>> {
        let newest = store
            .list(
                &Query::new(Application::KIND)
                    .labelled("ran", self.ran_label(check))
                    .page(0, 1),
            )?
            .pop();
        let application: Option<Application> = newest
            .map(|record| record.parse_manifest(store))
            .transpose()?;
        let planned = application.and_then(|application| {
            application
                .plan
                .checks
                .into_iter()
                .find(|planned| planned.check == check)
        });
        let has_passed =
            |id| Run::summary_of(store, id).is_ok_and(|run| run.status == Status::Passed);
        Ok(planned
            .filter(|planned| planned.run_id.is_some_and(has_passed))
            .map(|planned| planned.fingerprint))
    }

    fn in_order(&self, config: &Config, only: &[String]) -> Result<Vec<String>> {
        fn visit(config: &Config, name: &String, order: &mut Vec<String>) {
            if !order.contains(name) {
                config.checks[name]
                    .needs
                    .iter()
                    .for_each(|need| visit(config, need, order));
                order.push(name.clone());
            }
        }
        if config.checks.is_empty() {
            return Err(Error::NoChecks(self.root.clone()));
        }
        if let Some(name) = only.iter().find(|name| !config.checks.contains_key(*name)) {
            return Err(Error::UnknownCheck {
                name: name.clone(),
                known: config.checks.keys().cloned().collect::<Vec<_>>().join(", "),
            });
        }
        let mut order = Vec::new();
        config
            .checks
            .keys()
            .filter(|name| only.is_empty() || only.contains(name))
            .for_each(|name| visit(config, name, &mut order));
        Ok(order)
    }

    /// The plan, and each check's inputs with their state.
    pub(super) fn plan_with(
        &self,
        store: &Store,
        config: &Config,
        sources: &Sources,
        only: &[String],
    ) -> Result<(Plan, Vec<(Inputs, State)>)> {
        let (mut checks, mut all_inputs, key) =
            (Vec::<PlannedCheck>::new(), Vec::new(), self.key());
        for name in self.in_order(config, only)? {
            let check = &config.checks[&name];
            let inputs = sources.inputs_of(check)?;
            let state = inputs.state();
            let needs: Vec<&PlannedCheck> = checks
                .iter()
                .filter(|planned| check.needs.contains(&planned.check))
                .collect();
            let taint = store
                .list(
                    &Query::new(TAINT)
                        .labelled("check", taint_label(&key, &name))
                        .page(0, 1),
                )?
                .pop()
                .map(|record| record.key.id);
            let needed: Vec<Digest> = needs.iter().map(|need| need.fingerprint).collect();
            let fingerprint = canonical::digest(&(&key, &name, check, state.all, needed, &taint));
            let need_that = |decision| {
                needs
                    .iter()
                    .find(|need| need.decision == decision)
                    .map(|need| &need.check)
            };
            let newest = Run::newest_with(store, &fingerprint)?;

            let (decision, reason) = if !self.directory_of(check).is_dir() {
                (Decision::Blocked, "its directory does not exist".to_owned())
            } else if inputs.is_empty() && !check.inputs.is_empty() {
                (Decision::Blocked, "its inputs match no file".to_owned())
            } else if let Some(need) = need_that(Decision::Blocked) {
                (
                    Decision::Blocked,
                    format!("it needs `{need}`, which is blocked"),
                )
            } else if let Some(need) = need_that(Decision::Run) {
                (Decision::Run, format!("it needs `{need}`, which runs"))
            } else {
                match &newest {
                    None if taint.is_some() => (
                        Decision::Run,
                        "no run has these inputs since it was tainted".to_owned(),
                    ),
                    None => (
                        Decision::Run,
                        "no run has this command and these inputs".to_owned(),
                    ),
                    Some(run) if run.status != Status::Passed => (
                        Decision::Run,
                        format!("its last run with these inputs ended as {}", run.status),
                    ),
                    Some(run) if run.gap_count > 0 => (
                        Decision::Run,
                        "its last run with these inputs has gaps".to_owned(),
                    ),
                    Some(run) => (
                        Decision::Reuse,
                        format!(
                            "run {} passed with the same command and inputs",
                            run.run_id.short()
                        ),
                    ),
                }
            };
            let unmatched = inputs
                .unmatched
                .iter()
                .filter(|_| decision != Decision::Blocked)
                .map(|pattern| format!("; its input `{pattern}` matches no file"));
            let reason = [reason].into_iter().chain(unmatched).collect();
            let run_id = newest
                .filter(|_| decision == Decision::Reuse)
                .map(|run| run.run_id);
            checks.push(PlannedCheck {
                check: name,
                decision,
                reason,
                fingerprint,
                run_id,
            });
            all_inputs.push((inputs, state));
        }
        // Evidence can come from anywhere. What a check leaves on the disk for another must be from here.
        for position in (0..checks.len()).rev() {
            let (planned, later) = checks[position..]
                .split_first_mut()
                .expect("the position is in range");
            let user = later.iter().find(|other| {
                other.decision == Decision::Run
                    && config.checks[&other.check].needs.contains(&planned.check)
            });
            if let Some(user) = user.filter(|_| planned.decision == Decision::Reuse)
                && self.last_run_here(store, &planned.check)? != Some(planned.fingerprint)
            {
                let reason = format!(
                    "`{}` needs what it makes, and it has not made that here from these inputs",
                    user.check
                );
                *planned = PlannedCheck {
                    decision: Decision::Run,
                    reason,
                    run_id: None,
                    ..planned.clone()
                };
            }
        }
        let decided: Vec<_> = checks
            .iter()
            .map(|planned| (planned.fingerprint, planned.decision))
            .collect();
        Ok((
            Plan {
                fingerprint: canonical::digest(&decided),
                checks,
            },
            all_inputs,
        ))
    }
}

fn taint_label(project: &str, check: &str) -> String {
    canonical::digest(&(project, check)).hex()
}
