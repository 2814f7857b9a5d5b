//! Reviews the checkout against its base.

use std::sync::Arc;

use exhibit_capture::ApplyOptions;

use super::branch::{BranchRunner, BranchRuns};
use super::change::{Change, Head};
use super::confirm::Confirmer;
use super::select::{SelectionInputs, SideOrigins};
use super::{CompareOptions, Comparer};
use crate::Result;
use crate::publication::Publication;
use crate::review::Review;
use crate::sides::{Side, Sides};
use crate::supplements::Supplements;

impl Comparer {
    /// Runs the declared checks where need be, and compares the checkout with where it left `base`.
    pub(crate) fn review_branch(
        &self,
        base: Option<&str>,
        apply: &ApplyOptions,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        let project = self.project()?;
        let config = project.config()?;
        let comparison = options.comparison(&config)?;
        let runner = BranchRunner {
            store: &self.store,
            revisions: &self.revisions,
            project: &project,
            config: &config,
            apply,
        };
        let mut runs = runner.run(base, options)?;

        let mut options = options.redacted(&project.secrets(&options.recording.redact_env)?);
        options.expected_checks.extend(runs.shared_checks.clone());
        let crossed_checks = runner.checks_to_cross(&runs.base, options.cross);
        let change = Change::between(&self.store, &project, &runs.publications, Head::Checkout)?;
        let mut supplements = Supplements::default();
        if let Some(change) = &change {
            supplements.cross_runs =
                runner.cross(&runs.base, change, &crossed_checks, &runs.publications)?;
            supplements.snapshots =
                self.snapshots(&project, change, &runs.publications, &options)?;
        }
        let mut inputs = SelectionInputs {
            project: &project,
            comparison: &comparison,
            publications: Sides::default(),
            change: change.as_ref(),
            supplements,
            crossed_checks,
            options: &options,
            origins: SideOrigins::default(),
            fallback: runs.fallback.clone(),
        };

        // Originals are read only now, so only now is it known that the base's have expired.
        match self.confirm_and_publish(&runner, &runs, &mut inputs) {
            Err(error) if runs.is_base_recorded && error.is_lost() => {
                runner.run_base_again(&mut runs)?;
                self.confirm_and_publish(&runner, &runs, &mut inputs)
            }
            result => result,
        }
    }

    fn confirm_and_publish(
        &self,
        runner: &BranchRunner,
        runs: &BranchRuns,
        inputs: &mut SelectionInputs,
    ) -> Result<Arc<Review>> {
        inputs.publications = runs.publications.clone();
        let mut confirmer = Confirmer::new(runner, runs, inputs.options.confirm);
        loop {
            for side in [Side::Base, Side::Head] {
                *inputs.supplements.repeats.get_mut(side) = self.repeats(inputs, side)?;
            }
            if !confirmer.has_rounds_left() || !confirmer.run_round(&self.rehearse(inputs)?)? {
                return self.publish(inputs);
            }
        }
    }

    /// Publishes the cross-runs of the checkout and of where it left `base`, and runs nothing else.
    pub(crate) fn cross(
        &self,
        base: Option<&str>,
        apply: &ApplyOptions,
    ) -> Result<Vec<Arc<Publication>>> {
        let project = self.project()?;
        let runner = BranchRunner {
            store: &self.store,
            revisions: &self.revisions,
            project: &project,
            config: &project.config()?,
            apply,
        };
        let runs = runner.cross_only(base)?;
        Ok([runs.base, runs.head].concat())
    }
}
