//! Reviews, their findings and their pages.

mod findings;
mod pages;
mod selection;

use std::sync::Arc;

use exhibit_capture::Options;
use exhibit_cas::{Id, Store};
use exhibit_review::{CompareOptions, Findings, Review, Workspace};

type Files<'a> = &'a [(&'a str, &'a [u8])];

struct Scene {
    directory: tempfile::TempDir,
    workspace: Workspace,
}

impl Scene {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self {
            workspace: Workspace::new(
                Store::open(&directory.path().join("store")).unwrap(),
                directory.path(),
            ),
            directory,
        }
    }

    fn folder(&self, files: Files) -> std::path::PathBuf {
        let folder = self.directory.path().join(Id::random().short());
        std::fs::create_dir(&folder).unwrap();
        files
            .iter()
            .for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
        folder
    }

    fn record(&self, files: Files, set: impl Fn(&mut Options)) -> Id {
        let mut options = Options::default();
        set(&mut options);
        exhibit_capture::record(self.workspace.store(), &[self.folder(files)], &options)
            .unwrap()
            .id
    }

    fn review(
        &self,
        base: impl ToString,
        head: impl ToString,
        options: &CompareOptions,
    ) -> (Arc<Review>, Arc<Findings>) {
        let [base, head] = [base.to_string(), head.to_string()]
            .map(|side| self.workspace.recorded_side(&side).unwrap());
        let review = self.workspace.compare(base, head, options).unwrap();
        let findings = self.workspace.findings(&review).unwrap();
        (review, findings)
    }

    fn compare(&self, base: Files, head: Files) -> (Arc<Review>, Arc<Findings>) {
        self.review(
            self.record(base, |_| {}),
            self.record(head, |_| {}),
            &CompareOptions::default(),
        )
    }
}

/// A JUnit report of cases written as `name:status`, with any message after another colon.
fn junit(cases: &str) -> Vec<u8> {
    let case = |case: &str| {
        let mut parts = case.splitn(3, ':');
        let (name, status, message) = (
            parts.next().unwrap(),
            parts.next().unwrap(),
            parts.next().unwrap_or("no"),
        );
        let inner = match status {
            "failed" => format!("<failure message=\"{message}\"/>"),
            "flaky" => "<flakyFailure/>".into(),
            "skipped" => "<skipped/>".into(),
            _ => String::new(),
        };
        format!("<testcase name='{name}'>{inner}</testcase>")
    };
    format!(
        "<testsuite>{}</testsuite>",
        cases.split(", ").map(case).collect::<String>()
    )
    .into_bytes()
}

fn gaps(findings: &Findings) -> Vec<String> {
    findings
        .gaps
        .iter()
        .map(|gap| format!("{} {}", gap.side, gap.code))
        .collect()
}
