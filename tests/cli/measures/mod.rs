//! Benchmarks, sizes, lints, branches and data.

mod coverage;
mod data;
mod lints;
mod metrics;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// The findings of two folders that each hold one file `name`.
fn compare(name: &str, base: impl AsRef<[u8]>, head: impl AsRef<[u8]>) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("base/{name}"), base);
    sandbox.write(&format!("head/{name}"), head);
    let findings = sandbox.findings(&["base", "head"]);
    (sandbox, findings)
}

impl Sandbox {
    /// Whether the last comparison's bundle passes `gate`.
    pub(crate) fn passes(&self, gate: &str) -> bool {
        self.attempt(&["verify", "../review", "--fail-on", gate]).0 == 0
    }

    /// Commits what was written, and records `report` as a run of that commit.
    fn commit_with(&self, name: &str, report: impl AsRef<[u8]>) -> String {
        let commit = self.advance();
        self.write(&format!("out/{name}"), report);
        self.record(&["out"]);
        commit
    }
}
