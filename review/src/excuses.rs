//! What may excuse a failure. All of it comes from the base, and none from the pull request.

use std::collections::BTreeSet;

use exhibit_capture::Project;
use exhibit_cas::{Digest, Objects, Timestamp, canonical};

use crate::findings::{CaseFinding, Findings};
use crate::history::{History, Subjects};
use crate::method::Method;
use crate::publication::Manifest;
use crate::review::Review;
use crate::selection::{CompareSettings, Fallback, Quarantined};
use crate::sides::Sides;
use crate::{Error, Result};

/// The base's word on the failures of one head.
#[derive(Default)]
pub(crate) struct Excuses {
    /// The bytes of the window of history.
    pub history: Option<Vec<u8>>,
    excuse_flaky: bool,
    quarantine: Vec<Quarantined>,
}

impl Excuses {
    /// The excuses for the head's `runs`. With a `fallback`, the base's runs are of an earlier commit than the base.
    pub(crate) fn derive(
        history: &History,
        project: &Project,
        runs: &Sides<Vec<&Manifest>>,
        fallback: Option<&Fallback>,
    ) -> Result<Self> {
        let mut excuses = Self::default();
        let subjects = Subjects::of(runs);
        let Some(base_run) = runs.base.first() else {
            return Ok(excuses);
        };
        let base = match fallback {
            Some(fallback) => Some(&fallback.base),
            None => base_run.app_context.revision.commit.as_ref(),
        };
        let Some(base) = base else {
            return Ok(excuses);
        };
        if subjects.is_empty() {
            return Ok(excuses);
        }

        let past = history.window(project, base, base_run.project_name(), &subjects)?;
        excuses.history = Some(canonical::to_vec(&past));
        if let Some(Ok(config)) = project.config_at(base) {
            excuses.excuse_flaky = config.compare.excuse_flaky;
            excuses.quarantine = config
                .quarantine
                .into_iter()
                .map(Quarantined::from)
                .collect();
        }
        Ok(excuses)
    }

    pub(crate) fn write_into(&self, settings: &mut CompareSettings) {
        settings.history = self.history.as_deref().map(Digest::of);
        settings.excuse_flaky = self.excuse_flaky;
        settings.quarantine.clone_from(&self.quarantine);
    }
}

/// Refuses a selection that was written elsewhere, unless the base gives each of its excuses today.
pub(crate) fn check_written(history: &History, review: &Review) -> Result<()> {
    let mut selection = review.selection().clone();
    if selection.compare.history.is_none() && selection.compare.quarantine.is_empty() {
        return Ok(());
    }
    let written = excused_in(review)?;
    if written.is_empty() {
        return Ok(());
    }

    let project = history.revisions.project()?;
    let fallback = selection.compare.fallback.as_ref();
    let runs = review.supplements.beside(&review.publications);
    let mut derived = Excuses::default();
    if fallback.is_none_or(|fallback| leads_to_base(&project, fallback, review)) {
        derived = Excuses::derive(history, &project, &runs, fallback)?;
    }
    derived.write_into(&mut selection.compare);
    selection.created_at = Timestamp::now();
    let today = review.revised(&selection, &|digest| match &derived.history {
        Some(bytes) if Digest::of(bytes) == *digest => Ok(bytes.clone()),
        _ => Ok(history.revisions.store.read(digest)?),
    })?;

    match written.difference(&excused_in(&today)?).next() {
        None => Ok(()),
        Some(excused) => Err(Error::InvalidSelection(format!(
            "`compare` excuses the test `{}`, and the base's `exhibit.toml` and history do not today; \
             leave out `history`, `excuseFlaky` and `quarantine`, or compare again",
            excused.name
        ))),
    }
}

/// Whether the review's base is the ancestor that `fallback` says it is.
fn leads_to_base(project: &Project, fallback: &Fallback, review: &Review) -> bool {
    let Some(git) = project.git() else {
        return false;
    };
    let selection = review.selection();
    let lineage = git.lineage(
        &fallback.base,
        (fallback.commits as usize).saturating_add(1),
    );
    lineage.last() == selection.base.revision.commit.as_ref()
        && selection.head.revision.commit.as_ref() != Some(&fallback.base)
}

/// One thing that is said in a test's favour.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Excused {
    name: String,
    id: String,
    what: String,
}

fn excused_in(review: &Review) -> Result<BTreeSet<Excused>> {
    let method = review.pinned_method().unwrap_or(Method::NEWEST);
    let mut all = BTreeSet::new();
    for case in Findings::of_manifests(method, review)?.cases {
        for what in said_for(&case) {
            all.insert(Excused {
                name: case.name.clone(),
                id: case.id.clone(),
                what,
            });
        }
    }
    Ok(all)
}

fn said_for(case: &CaseFinding) -> Vec<String> {
    let mut said = Vec::new();
    if case.known_flake {
        said.push("known".to_owned());
    }
    if let Some(excuse) = case.excused {
        said.push(format!("{excuse:?} {:?}", case.quarantine));
    }
    said
}
