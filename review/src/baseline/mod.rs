//! Approved files, to hold a run against where there is no base.

mod checkpoint;
mod heads;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use exhibit_capture::Status;
use exhibit_cas::{Id, Timestamp, canonical};
use exhibit_evidence::text::counted;

pub(crate) use checkpoint::RUN_LABEL;
pub use checkpoint::{Checkpoint, CheckpointStatus, Checkpoints};
pub(crate) use heads::{Heads, index_entry};
pub(crate) use version::Baseline;
pub use version::BaselineVersion;

use crate::approval::{Approvers, Person};
use crate::compare::{CompareOptions, Comparer, SideSource};
use crate::publication::{Publication, UNKNOWN};
use crate::sides::Sides;
use crate::{Error, Result};
use version::checkpoints_of;

/// What names the baselines as a side of a comparison.
pub const BASELINE_SIDE: &str = "@baseline";

/// Which of a run's checkpoints to take into its baseline.
#[derive(Clone, Copy)]
pub enum Chosen<'a> {
    Keys(&'a [String]),
    NewAndChanged,
    /// Those, and the missing ones are retired.
    All,
}

/// Checks runs against baselines, and moves those.
pub struct Baselines<'a> {
    pub(crate) comparer: &'a Comparer,
    pub(crate) heads: Heads,
}

impl Baselines<'_> {
    fn own_project(&self) -> Result<String> {
        let collection = self.comparer.project()?.collection();
        Ok(collection.map_or(UNKNOWN.into(), String::from))
    }

    /// Every version of its project's baselines, by check and then newest first.
    pub fn log(&self) -> Result<Vec<BaselineVersion>> {
        self.heads.log(&self.own_project()?)
    }

    /// The current baselines of the checks that `head` has or, if it is a path, of all the project's.
    pub fn side_for(&self, head: &SideSource) -> Result<SideSource> {
        let mut wanted = BTreeSet::new();
        for run in head.runs() {
            wanted.insert((
                run.manifest().project_name().to_owned(),
                run.manifest().check.clone(),
            ));
        }
        if wanted.is_empty() {
            let project = self.own_project()?;
            wanted.extend(
                self.heads
                    .checks(&project)?
                    .into_iter()
                    .map(|check| (project.clone(), check)),
            );
        }

        let mut publications = Vec::new();
        for (project, check) in wanted {
            publications.extend(
                self.heads
                    .current(&project, &check)?
                    .map(|baseline| Publication::new(baseline.run)),
            );
        }
        if publications.is_empty() {
            return Err(Error::NotFound(
                "no baseline is approved yet; `exhibit baseline approve RUN` makes the first"
                    .into(),
            ));
        }
        Ok(SideSource::of_runs(BASELINE_SIDE, publications))
    }

    /// Holds `run` against its baseline, and records the result. With `approvers`, one of them must have signed that.
    pub fn check(
        &self,
        run: &Arc<Publication>,
        options: &CompareOptions,
        approvers: Option<&Approvers>,
    ) -> Result<Checkpoints> {
        let baseline = self.current_for(run)?;
        if let (Some(baseline), Some(approvers)) = (&baseline, approvers)
            && !baseline.is_signed_by_one_of(approvers)
        {
            return Err(Error::UntrustedBaseline {
                check: baseline.about.check.clone(),
                version: baseline.about.version,
            });
        }
        self.hold(run, baseline.as_ref(), options)
    }

    fn current_for(&self, run: &Publication) -> Result<Option<Baseline>> {
        let run = run.manifest();
        if run.status == Status::Running {
            return Err(Error::Nonterminal(run.id));
        }
        self.heads.current(run.project_name(), &run.check)
    }

    fn hold(
        &self,
        publication: &Arc<Publication>,
        baseline: Option<&Baseline>,
        options: &CompareOptions,
    ) -> Result<Checkpoints> {
        let run = publication.manifest();
        let settings = options.comparison(&self.comparer.project()?.config()?)?;
        let inputs = (
            run.id,
            baseline.map(|baseline| baseline.run.id),
            &settings.masks,
            &settings.rules,
            settings.threshold,
        );
        let id = Id::derived(&["checkpoints", &canonical::digest(&inputs).hex()]);

        let mut result = Checkpoints {
            baseline_version: baseline.map(|baseline| baseline.about.version),
            checked_at: Timestamp::now(),
            checkpoints: checkpoint::hold(run, None),
            gap_count: run.gaps.len(),
            review_id: None,
            run_id: run.id,
        };
        let store = &self.comparer.store;
        if let Some(record) = store.find(&result.draft(id).record().key)? {
            return Ok(record.parse_manifest(&**store)?);
        }
        if let Some(baseline) = baseline {
            let sources = Sides {
                base: SideSource::of_runs(
                    BASELINE_SIDE,
                    vec![Publication::new(baseline.run.clone())],
                ),
                head: SideSource::of_runs(&run.id.to_string(), vec![publication.clone()]),
            };
            let review = self.comparer.compare(&sources, options)?;
            let findings = self.comparer.publisher.findings(&review)?;
            result.checkpoints = checkpoint::hold(run, Some((baseline, &findings)));
            result.review_id = Some(review.selection().id);
        }
        Ok(store.commit(result.draft(id))?.parse_manifest(&**store)?)
    }

    /// Takes the `chosen` checkpoints of `run` into its baseline. Returns the current version, and those that moved it.
    pub fn approve(
        &self,
        run: &Arc<Publication>,
        chosen: Chosen,
        person: &Person,
    ) -> Result<(Option<BaselineVersion>, Vec<Checkpoint>)> {
        let previous = self.current_for(run)?;
        let mut taken = self
            .hold(run, previous.as_ref(), &CompareOptions::default())?
            .checkpoints;
        let run = run.manifest();
        if let Chosen::Keys(keys) = chosen
            && let Some(key) = keys
                .iter()
                .find(|key| taken.iter().all(|checkpoint| checkpoint.key != **key))
        {
            return Err(Error::NotFound(format!(
                "neither the run nor its baseline has a checkpoint with the key `{key}`"
            )));
        }
        taken.retain(|checkpoint| match chosen {
            _ if checkpoint.status == CheckpointStatus::Matched => false,
            Chosen::Keys(keys) => keys.contains(&checkpoint.key),
            Chosen::NewAndChanged => checkpoint.status != CheckpointStatus::Missing,
            Chosen::All => true,
        });
        if taken.is_empty() {
            let Some(current) = previous else {
                return Ok((None, taken));
            };
            return Ok((Some(self.countersign(current, person)?), taken));
        }

        let mut produced = checkpoints_of(run);
        let mut approved = previous
            .as_ref()
            .map(|baseline| checkpoints_of(&baseline.run))
            .unwrap_or_default();
        for checkpoint in &taken {
            approved.remove(&checkpoint.key);
            approved.extend(produced.remove_entry(&checkpoint.key));
        }
        let reason = format!(
            "approved {} of run {}",
            counted(taken.len(), "checkpoint"),
            run.id.short()
        );
        let baseline = Baseline::after(previous.as_ref(), run, &approved, reason, person);
        self.heads.advance(&baseline)?;
        Ok((Some(baseline.about), taken))
    }

    /// Makes the files of an earlier `version` current again.
    pub fn restore(&self, check: &str, version: u64, person: &Person) -> Result<BaselineVersion> {
        let current = self.require_current(check)?;
        let reason = format!("restored version {version}");
        let log = self.log()?;
        let Some(about) = log
            .iter()
            .find(|about| about.check == check && about.version == version)
        else {
            return Err(Error::NotFound(format!(
                "the baseline of `{check}` has no version {version}"
            )));
        };
        if current.about.version == version || current.about.reason == reason {
            return self.countersign(current, person);
        }
        let earlier = self.heads.load(about)?;
        let baseline = Baseline::after(
            Some(&current),
            &earlier.run,
            &checkpoints_of(&earlier.run),
            reason,
            person,
        );
        self.heads.advance(&baseline)?;
        Ok(baseline.about)
    }

    /// Takes the checkpoints `keys` out of the baseline of `check` or, without any, all of them.
    pub fn retire(&self, check: &str, keys: &[String], person: &Person) -> Result<BaselineVersion> {
        let current = self.require_current(check)?;
        let all = checkpoints_of(&current.run);
        if let Some(key) = keys.iter().find(|key| !all.contains_key(*key))
            && !self.was_just_retired(key, &current)?
        {
            return Err(Error::NotFound(format!(
                "the baseline of `{check}` has no checkpoint with the key `{key}`"
            )));
        }
        let mut kept = if keys.is_empty() {
            BTreeMap::new()
        } else {
            all.clone()
        };
        kept.retain(|key, _| !keys.contains(key));
        if kept.len() == all.len() {
            return Ok(current.about);
        }
        let reason = format!("retired {}", counted(all.len() - kept.len(), "checkpoint"));
        let baseline = Baseline::after(Some(&current), &current.run, &kept, reason, person);
        self.heads.advance(&baseline)?;
        Ok(baseline.about)
    }

    /// Whether the version before `current` had `key`, so that retiring it is a retry.
    fn was_just_retired(&self, key: &str, current: &Baseline) -> Result<bool> {
        let log = self.log()?;
        match log.iter().find(|about| {
            about.check == current.about.check && about.version < current.about.version
        }) {
            Some(before) => Ok(checkpoints_of(&self.heads.load(before)?.run).contains_key(key)),
            None => Ok(false),
        }
    }

    /// Keeps the files of `current`. Where `person` has a key that did not sign it, that takes a new version.
    fn countersign(&self, current: Baseline, person: &Person) -> Result<BaselineVersion> {
        if person
            .as_approver()
            .is_none_or(|own| current.is_signed_by_one_of(&own))
        {
            return Ok(current.about);
        }
        let reason = format!("signed version {}", current.about.version);
        let baseline = Baseline::after(
            Some(&current),
            &current.run,
            &checkpoints_of(&current.run),
            reason,
            person,
        );
        self.heads.advance(&baseline)?;
        Ok(baseline.about)
    }
    fn require_current(&self, check: &str) -> Result<Baseline> {
        let current = self.heads.current(&self.own_project()?, check)?;
        current.ok_or_else(|| {
            Error::NotFound(format!(
                "the check `{check}` has no baseline in this project"
            ))
        })
    }
}
