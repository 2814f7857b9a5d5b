//! Reports that one side holds as plain files, since an older release recorded it and did not know them.

use std::collections::{BTreeSet, HashSet};

use exhibit_capture::Role;
use exhibit_evidence::text::counted;

use super::model::Note;
use crate::publication::Manifest;
use crate::sides::{Side, Sides};

/// The paths of each side's plain files that the other side's newer readers took for reports.
#[derive(Default)]
pub(super) struct Unread<'a> {
    paths: Sides<BTreeSet<&'a str>>,
}

impl<'a> Unread<'a> {
    pub(super) fn of(runs: &Sides<Vec<&'a Manifest>>) -> Self {
        let paths = Sides {
            base: recognised_later(&runs.base, &runs.head),
            head: recognised_later(&runs.head, &runs.base),
        };
        Self { paths }
    }

    pub(super) fn has(&self, side: Side, path: &str) -> bool {
        self.paths.get(side).contains(path)
    }

    pub(super) fn has_any(&self, side: Side) -> bool {
        !self.paths.get(side).is_empty()
    }

    /// Says why those files are not compared, if there are any.
    pub(super) fn note(&self, check: &str) -> Option<Note> {
        let (side, paths) = self
            .paths
            .each()
            .into_iter()
            .find(|(_, paths)| !paths.is_empty())?;
        let mut reports = format!("`{}`", paths.first()?);
        if paths.len() > 1 {
            reports = format!("{reports} and {}", counted(paths.len() - 1, "other report"));
        }
        let message = format!(
            "an older release recorded the {side}'s `{check}`, and did not read {reports}; record the {side} again to compare them"
        );
        Some(Note {
            code: "older_readers".into(),
            message,
        })
    }
}

/// The plain files of `ours` that newer readers recognised in `theirs`.
fn recognised_later<'a>(ours: &[&'a Manifest], theirs: &[&Manifest]) -> BTreeSet<&'a str> {
    let mut paths = BTreeSet::new();
    let newest = theirs.iter().map(|run| run.readers_version()).max();
    let older: Vec<_> = ours
        .iter()
        .filter(|run| Some(run.readers_version()) < newest)
        .collect();
    if older.is_empty() {
        return paths;
    }
    let recognised: HashSet<&str> = theirs
        .iter()
        .flat_map(|run| &run.originals)
        .filter(|original| !original.role.makes_findings())
        .map(|original| original.path.as_str())
        .collect();
    let their_reports: HashSet<&str> = theirs.iter().flat_map(|run| report_paths(run)).collect();
    for run in older {
        let own_reports: HashSet<&str> = report_paths(run).collect();
        for original in &run.originals {
            let path = original.path.as_str();
            let was_missed = match original.role {
                Role::File => recognised.contains(path),
                // A command's output stays a log when it is a report too.
                Role::Log => their_reports.contains(path) && !own_reports.contains(path),
                _ => false,
            };
            if was_missed {
                paths.insert(path);
            }
        }
    }
    paths
}

fn report_paths(run: &Manifest) -> impl Iterator<Item = &str> {
    run.test_source
        .reports
        .iter()
        .map(|report| report.path.as_str())
}
