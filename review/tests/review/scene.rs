//! A workspace to test in, and the files to record in it.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use exhibit_capture::Options;
use exhibit_cas::{Id, Store};
use exhibit_review::{CompareOptions, Findings, Review, Workspace};
use tempfile::TempDir;

/// The name and the bytes of each file of a folder.
pub(crate) type Files<'a> = &'a [(&'a str, &'a [u8])];

/// A workspace with an empty store, in a directory of its own.
pub(crate) struct Scene {
    pub directory: TempDir,
    pub workspace: Workspace,
}

/// What a comparison gave.
pub(crate) struct Compared {
    pub review: Arc<Review>,
    pub findings: Arc<Findings>,
}

impl Scene {
    pub(crate) fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(&directory.path().join("store")).unwrap();
        let workspace = Workspace::new(store, directory.path());
        Self {
            directory,
            workspace,
        }
    }

    /// Writes `files` into a new folder.
    pub(crate) fn folder(&self, files: Files) -> PathBuf {
        let folder = self.directory.path().join(Id::random().short());
        fs::create_dir(&folder).unwrap();
        for (name, bytes) in files {
            fs::write(folder.join(name), bytes).unwrap();
        }
        folder
    }

    pub(crate) fn record(&self, files: Files) -> Id {
        self.record_with(files, |_| {})
    }

    pub(crate) fn record_with(&self, files: Files, configure: impl Fn(&mut Options)) -> Id {
        let mut options = Options::default();
        configure(&mut options);
        let paths = [self.folder(files)];
        let run = exhibit_capture::record(self.workspace.store(), &paths, &options).unwrap();
        run.id
    }

    /// Records two folders, and compares them.
    pub(crate) fn compare(&self, base: Files, head: Files) -> Compared {
        self.review(self.record(base), self.record(head))
    }

    /// Compares two sides that are named by runs' ids or by commits.
    pub(crate) fn review(&self, base: impl ToString, head: impl ToString) -> Compared {
        self.review_with(base, head, &CompareOptions::default())
    }

    pub(crate) fn review_with(
        &self,
        base: impl ToString,
        head: impl ToString,
        options: &CompareOptions,
    ) -> Compared {
        let base = self.workspace.recorded_side(&base.to_string()).unwrap();
        let head = self.workspace.recorded_side(&head.to_string()).unwrap();
        let review = self.workspace.compare(base, head, options).unwrap();
        let findings = self.workspace.findings(&review).unwrap();
        Compared { review, findings }
    }
}

impl Compared {
    /// Each test and file that changed, and how.
    pub(crate) fn changes(&self) -> Vec<String> {
        let mut changes = Vec::new();
        for case in &self.findings.cases {
            changes.push(format!("{} {}", case.name, case.change));
        }
        for file in &self.findings.files {
            changes.push(format!("{} {}", file.name, file.describe()));
        }
        changes
    }

    /// The side and the code of each gap.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let gaps = self.findings.gaps.iter();
        gaps.map(|gap| format!("{} {}", gap.side, gap.code))
            .collect()
    }
}

/// A JUnit report of cases written as `name:status`, with any message after another colon.
pub(crate) fn junit(cases: &str) -> Vec<u8> {
    let cases: String = cases.split(", ").map(junit_case).collect();
    format!("<testsuite>{cases}</testsuite>").into_bytes()
}

fn junit_case(case: &str) -> String {
    let mut parts = case.splitn(3, ':');
    let name = parts.next().unwrap();
    let status = parts.next().unwrap();
    let message = parts.next().unwrap_or("no");
    let outcome = match status {
        "failed" => format!("<failure message=\"{message}\"/>"),
        "flaky" => "<flakyFailure/>".into(),
        "skipped" => "<skipped/>".into(),
        _ => String::new(),
    };
    format!("<testcase name='{name}'>{outcome}</testcase>")
}
