//! Readers of linters' reports.

pub(super) mod cargo;
pub(super) mod checkstyle;
pub(super) mod sarif;

use super::report::Report;
use crate::GapCode;

impl Report {
    /// Notes that a linter did not get through the code, so that what it did not report is unknown.
    fn linter_failed(&mut self, tool: &str, reason: &str) {
        self.gap(
            GapCode::LinterFailed,
            format!("says that `{tool}` could not check everything: {reason}"),
        );
    }
}
