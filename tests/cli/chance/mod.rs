//! Flakes, noise and history: telling a regression from chance.

mod confirm;
mod excuses;
mod history;
mod noise;
mod repeats;
mod simulation;

use serde_json::Value;

use crate::bundle::{edit_document, fix_up_receipt};
use crate::sandbox::{Sandbox, list};

/// A JUnit report of `(name, failure)`, where an empty failure is a pass.
pub(crate) fn junit(tests: &[(&str, &str)]) -> String {
    let mut cases = String::new();
    for (name, failure) in tests {
        let result = match *failure {
            "" => String::new(),
            message => format!("<failure message='{message}'/>"),
        };
        cases.push_str(&format!("<testcase name='{name}'>{result}</testcase>"));
    }
    format!("<testsuite>{cases}</testsuite>")
}

/// A repository with one commit on `main`, which has `config`.
pub(crate) fn repository(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("exhibit.toml", config);
    sandbox.write(".gitignore", "out\n");
    sandbox.sh("git init -qb main; git add .; git commit -qm first");
    sandbox
}

impl Sandbox {
    /// Commits a change, and returns the commit.
    pub(crate) fn advance(&self) -> String {
        self.sh("echo more >> notes.txt; git add -A; git commit -qm more; git rev-parse HEAD")
    }

    /// Records a run of the checked-out commit, in which `pay` fails with `failure` beside two tests that pass.
    pub(crate) fn run_pay(&self, failure: &str) -> String {
        self.write(
            "out/junit.xml",
            junit(&[("pay", failure), ("cart", ""), ("list", "")]),
        );
        self.record(&["out"])
    }

    /// The findings of a comparison, whose bundle `../review` must verify.
    pub(crate) fn findings(&self, arguments: &[&str]) -> Value {
        self.sh("rm -rf ../review");
        let reply = self.ok(&[&["compare", "--export", "../review"], arguments].concat());
        self.ok(&["verify", "../review"]);
        let mut findings = self.read_json("../review/findings.json");
        findings["headline"] = reply["headline"].clone();
        findings["id"] = reply["id"].clone();
        findings
    }

    /// The problems of the last bundle, once a forger has edited the document `name` and fixed up the receipt.
    pub(crate) fn problems_of_forgery(&self, name: &str, edit: impl FnOnce(&mut Value)) -> String {
        self.sh("rm -rf review; cp -r ../review review");
        edit_document(self, name, edit);
        fix_up_receipt(self);
        let (exit, reply) = self.attempt(&["verify", "review"]);
        self.sh("rm -r review");
        assert_eq!(exit, 1, "{reply}");
        reply["problems"].to_string()
    }
    /// The comment of the last comparison.
    pub(crate) fn comment(&self) -> String {
        self.read("../review/comment.md")
    }
}

fn only_case(findings: &Value) -> &Value {
    let [case] = list(&findings["cases"]) else {
        panic!("there is not one case in {findings}");
    };
    case
}

#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
