//! What a file is to its run, when no report claims it.

use exhibit_evidence::Runner;

use super::inventory::{Inventory, NamedReport};
use super::report_paths::{folders, join, normalise, parent, suffixes};
use crate::Role;

/// Where Playwright writes unless it is told otherwise.
const PLAYWRIGHT_DEFAULT_OUTPUT: &str = "test-results";

/// Playwright leaves this file in its output folder.
const PLAYWRIGHT_MARKER: &str = ".last-run.json";

/// The folders that an HTML report keeps beside its page.
const HTML_REPORT_FOLDERS: [&str; 3] = ["data", "trace", "assets"];

/// The files and folders that coverage tools write.
const COVERAGE_NAMES: [&str; 5] = [
    "htmlcov",
    "lcov-report",
    ".coverage",
    "coverage-final.json",
    "clover.xml",
];

/// The folders that runners keep for themselves.
#[derive(Default)]
pub(super) struct RunnerFolders {
    /// The role of what lies in each.
    roles: foldhash::HashMap<String, Role>,
}

impl RunnerFolders {
    pub(super) fn of(inventory: &Inventory) -> Self {
        let mut found = Self::default();
        for named in &inventory.reports {
            if named.report.is_by(Runner::Playwright) {
                found.add_playwright_outputs(named);
            }
            if named.format.name() == "criterion" {
                found.add_criterion_outputs(&named.name);
            }
        }
        for file in &inventory.files {
            if file.name.rsplit('/').next() == Some(PLAYWRIGHT_MARKER) {
                let folder = parent(&file.name).to_owned();
                found.roles.insert(folder, Role::Diagnostic);
            }
        }
        for (file, ingested) in inventory.files.iter().zip(&inventory.ingested) {
            if ingested.is_html_report {
                for folder in HTML_REPORT_FOLDERS {
                    found.add(parent(&file.name), folder, Role::Report);
                }
            }
        }
        found
    }

    /// Criterion keeps estimates, earlier runs and plots beside its samples, and all of them differ each time.
    fn add_criterion_outputs(&mut self, sample: &str) {
        match sample.split_once("criterion/") {
            Some((above, _)) => self.add(above, "criterion", Role::Metrics),
            None => {
                self.add(
                    "",
                    sample.split('/').next().unwrap_or_default(),
                    Role::Metrics,
                );
                self.add("", "report", Role::Metrics);
            }
        }
    }
    fn add_playwright_outputs(&mut self, named: &NamedReport) {
        // The report names them as another machine did, so any end of such a path may be meant.
        for directory in &named.report.output_directories {
            for suffix in suffixes(&normalise(directory)) {
                self.add_output_near(&named.name, suffix);
            }
        }
        self.add_output_near(&named.name, PLAYWRIGHT_DEFAULT_OUTPUT);
    }

    /// Adds `path` from the report's folder, and from each above it.
    fn add_output_near(&mut self, report_name: &str, path: &str) {
        for folder in folders(report_name) {
            self.add(folder, path, Role::Diagnostic);
        }
    }

    fn add(&mut self, folder: &str, path: &str, role: Role) {
        if let Some(name) = join(folder, path) {
            self.roles.insert(name, role);
        }
    }

    pub(super) fn role_of(&self, name: &str) -> Role {
        if name.split('/').any(|part| COVERAGE_NAMES.contains(&part)) {
            return Role::Coverage;
        }
        match folders(name).find_map(|folder| self.roles.get(folder)) {
            Some(role) if !is_snapshot(name) => *role,
            _ => Role::File,
        }
    }

    /// Whether a file that a report points to is still a file of the project's own.
    pub(super) fn is_committed(&self, name: &str, attached_as: &str) -> bool {
        if is_snapshot(name) {
            return true;
        }
        // A baseline is attached as `…-expected`. A runner's own copy of it has that in its name too.
        attached_as.contains("-expected")
            && !name.contains("-expected")
            && self.role_of(name) == Role::File
    }
}

fn is_snapshot(name: &str) -> bool {
    name.rsplit('/').skip(1).any(|folder| {
        folder.ends_with("-snapshots") || matches!(folder, "__snapshots__" | "__screenshots__")
    })
}
