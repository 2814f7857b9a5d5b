//! Cross-runs by themselves, as a job of CI makes them.

use exhibit_capture::RunSummary;
use exhibit_review::Error;
use schemars::JsonSchema;
use serde::Serialize;

use super::checks::CheckChoice;
use crate::{Access, Call, Operation, Result};

/// Runs each side's changed tests on the other side's code, for a later comparison of the two commits.
#[derive(JsonSchema)]
pub struct Cross {
    /// The branch or commit that this one left. The default branch by default.
    pub base: Option<String>,
    pub choice: CheckChoice,
    /// Whether to send the runs to the remote.
    pub push: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Crossed {
    /// A failure in one is a finding to come, and no fault.
    pub runs: Vec<RunSummary>,
}

impl Operation for Cross {
    const NAME: &str = "cross";
    const ACCESS: Access = Access::Person;
    type Reply = Crossed;

    fn perform(self, call: &Call) -> Result<Crossed> {
        let workspace = call.workspace()?;
        if self.push && workspace.remote().is_none() {
            return Err(Error::NoRemote.into());
        }
        let mut runs = Vec::new();
        for run in workspace.cross(self.base.as_deref(), &self.choice.into_options(call))? {
            if self.push {
                workspace.push(&run.manifest().id.to_string())?;
            }
            runs.push(run.manifest().summary());
        }
        Ok(Crossed { runs })
    }
}
