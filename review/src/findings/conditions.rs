//! Notes on two sides that were not tested alike, where the change may not be why they differ.

use std::collections::BTreeSet;

use exhibit_capture::SourceKind;
use exhibit_evidence::text::clip;

use super::check::Check;
use super::model::{CaseChange, CaseFinding, Note};
use crate::review::Review;
use crate::selection::ConfigChangeKind;

pub(crate) const SAME_RUN: &str = "same_run";

const MAX_COMMAND_BYTES: usize = 120;

/// How the names of the files start that say which Python packages are installed.
const PYTHON_DEPENDENCIES: [&str; 5] = [
    "requirements",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "constraints",
];

pub(super) fn of_review(review: &Review, cases: &[CaseFinding]) -> Vec<Note> {
    let mut notes = Vec::new();
    let ids = review.publications.map(|side| {
        side.iter()
            .map(|run| run.manifest().id)
            .collect::<BTreeSet<_>>()
    });
    if ids.base == ids.head {
        notes.push(Note::new(
            SAME_RUN,
            "the base and the head are the same run, so nothing can differ".into(),
        ));
    }
    notes.extend(unknown_source(review));
    let has_flipped = |case: &CaseFinding| {
        let is_explained = case.known_flake || case.excused.is_some();
        matches!(case.change, CaseChange::Fixed | CaseChange::NewlyFailing) && !is_explained
    };
    if let Some(source) = &review.source
        && source
            .files
            .iter()
            .all(|file| file.kind == SourceKind::Other)
        && cases.iter().any(has_flipped)
    {
        let message = "this change touches no source or test, yet tests were fixed or broken; they may be flaky, \
                       or need an ignored file such as `.env` that the check does not `copy` to the base";
        notes.push(Note::new("no_source_changed", message.into()));
    }
    notes
}

/// Two commits whose difference is not known, as in a shallow clone.
fn unknown_source(review: &Review) -> Option<Note> {
    let base = review.selection().base.revision.commit.as_ref()?;
    let head = review.selection().head.revision.commit.as_ref()?;
    if base == head || review.source.is_some() {
        return None;
    }
    let message = "Git did not have the source of both sides, as in a shallow clone, so rewritten or moved tests \
                   and updated snapshots cannot show; fetch both commits before comparing";
    Some(Note::new("no_source", message.into()))
}

pub(super) fn of_check(check: &Check, review: &Review, cases: &[CaseFinding]) -> Vec<Note> {
    let notes = [
        commands(check, review),
        tools(check),
        shared_packages(check, review, cases),
    ];
    notes.into_iter().flatten().collect()
}

fn commands(check: &Check, review: &Review) -> Option<Note> {
    let mut changes = review.selection().config_changes.iter();
    if changes.any(|change| {
        change.change == ConfigChangeKind::CheckChanged && change.subject == check.name
    }) {
        return None;
    }
    let commands = check.runs.map(|runs| {
        let commands = runs
            .iter()
            .filter_map(|run| run.test_source.command.as_ref());
        commands
            .map(|words| words.join(" "))
            .collect::<BTreeSet<_>>()
    });
    let base = commands.base.difference(&commands.head).next()?;
    let head = commands.head.difference(&commands.base).next()?;
    let message = format!(
        "`{}` ran `{}` at the base and `{}` at the head",
        check.name,
        clip(base, MAX_COMMAND_BYTES),
        clip(head, MAX_COMMAND_BYTES)
    );
    Some(Note::new("commands_differ", message))
}

fn tools(check: &Check) -> Option<Note> {
    let base = &check.runs.base.first()?.observed.tools;
    let head = &check.runs.head.first()?.observed.tools;
    let mut differences = Vec::new();
    for (tool, before) in base {
        if let Some(after) = head.get(tool).filter(|after| *after != before) {
            differences.push(format!("{tool} {before} → {after}"));
        }
    }
    if differences.is_empty() {
        return None;
    }
    let message = format!(
        "`{}` ran with other tools at the base: {}; unless the change is why, use `--rerun-base`",
        check.name,
        differences.join(", ")
    );
    Some(Note::new("tools_differ", message))
}

/// A copy that runs pytest in the head's environment has the head's packages, and whatever they break.
fn shared_packages(check: &Check, review: &Review, cases: &[CaseFinding]) -> Option<Note> {
    let base = check.runs.base.first()?;
    let command = base.test_source.command.as_ref()?.join(" ");
    let has_own = ["uv run", "poetry run", "tox", "nox", "hatch"]
        .iter()
        .any(|tool| command.contains(tool));
    if base.observed.copy.is_none() || !command.contains("pytest") || has_own {
        return None;
    }
    cases
        .iter()
        .find(|case| case.change == CaseChange::StillFailing)?;
    let changed = review.source.as_ref()?.files.iter().find(|file| {
        let mut parts = file.path.split('/');
        parts.any(|part| {
            PYTHON_DEPENDENCIES
                .iter()
                .any(|start| part.starts_with(start))
        })
    })?;
    let message = format!(
        "`{}` changed, and the base of `{}` may have run with the head's packages, so what still fails may be new",
        changed.path, check.name
    );
    Some(Note::new("shared_packages", message))
}
