//! What a file is to its run, when no report claims it.

use super::locate::{folders, join, normalise, suffixes};
use super::merge::Source;
use super::walk::Found;
use crate::Role;

/// The folders that runners keep for themselves.
pub(super) struct Folders(foldhash::HashMap<String, Role>);

impl Folders {
    /// `html_reports` are the names of the runners' own pages.
    pub(super) fn of<'a>(
        files: &[Found],
        sources: &[Source],
        html_reports: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut roles = foldhash::HashMap::default();
        let parent = |name: &str| folders(name).next().unwrap_or_default().to_owned();
        for source in sources.iter().filter(|source| source.report.by_playwright) {
            let named: Vec<String> = source
                .report
                .output_directories
                .iter()
                .map(|path| normalise(path))
                .collect();
            let ends = named
                .iter()
                .flat_map(|path| suffixes(path))
                .chain(["test-results"]);
            roles.extend(
                ends.flat_map(|end| folders(&source.name).filter_map(|folder| join(folder, end)))
                    .map(|name| (name, Role::Diagnostic)),
            );
        }
        let markers = files
            .iter()
            .filter(|file| file.name.rsplit('/').next() == Some(".last-run.json"));
        roles.extend(markers.map(|file| (parent(&file.name), Role::Diagnostic)));
        for page in html_reports {
            roles.extend(
                ["data", "trace", "assets"]
                    .iter()
                    .filter_map(|part| join(&parent(page), part))
                    .map(|name| (name, Role::Report)),
            );
        }
        Self(roles)
    }

    pub(super) fn role(&self, name: &str) -> Role {
        let is_coverage = |part: &str| {
            matches!(
                part,
                "htmlcov" | "lcov-report" | ".coverage" | "coverage-final.json" | "clover.xml"
            )
        };
        if name.split('/').any(is_coverage) {
            return Role::Coverage;
        }
        let role = folders(name).find_map(|folder| self.0.get(folder).copied());
        role.filter(|_| !is_snapshot(name)).unwrap_or(Role::File)
    }

    /// Whether a file that a report points to is still a file of the project's own.
    pub(super) fn is_committed(&self, name: &str, attached_as: &str) -> bool {
        is_snapshot(name)
            || (attached_as.contains("-expected")
                && !name.contains("-expected")
                && self.role(name) == Role::File)
    }
}

fn is_snapshot(name: &str) -> bool {
    name.rsplit('/').skip(1).any(|folder| {
        folder.ends_with("-snapshots") || matches!(folder, "__snapshots__" | "__screenshots__")
    })
}
