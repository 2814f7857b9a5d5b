//! Approved baselines: checking a run against one, and moving it.

use std::path::PathBuf;

use exhibit_capture::Mask;
use exhibit_cas::ErrorCode;
use exhibit_evidence::text::counted;
use exhibit_review::CompareOptions;
use exhibit_review::baseline::{
    BaselineVersion, Checkpoint, CheckpointStatus, Checkpoints, Chosen,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::approve::{person, read_approvers};
use crate::references::open_run;
use crate::{Access, Call, Failure, Operation, Result, memory};

/// Holds a run against its check's baseline, and records the result.
#[derive(JsonSchema)]
pub struct CheckBaseline {
    pub run: String,
    pub masks: Vec<Mask>,
    pub threshold: Option<f64>,
    /// The file with the public keys, one of which must have signed the baseline.
    pub approvers: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckedBaseline {
    #[serde(flatten)]
    pub result: Checkpoints,
}

impl CheckedBaseline {
    /// Why the answer is no, unless there is a checkpoint, all match, and no evidence is missing.
    pub fn denial(&self) -> Option<Failure> {
        let result = &self.result;
        let unmatched = result.checkpoints.len() - result.count(CheckpointStatus::Matched);
        let reason = if unmatched > 0 {
            format!(
                "{} did not match the baseline",
                counted(unmatched, "checkpoint")
            )
        } else if result.gap_count > 0 {
            format!(
                "the run is incomplete, with {}",
                counted(result.gap_count, "gap")
            )
        } else if result.checkpoints.is_empty() {
            "the run has no file or attachment to hold against a baseline".into()
        } else {
            return None;
        };
        Some(Failure::new(ErrorCode::GateClosed, reason))
    }
}

impl Operation for CheckBaseline {
    const NAME: &str = "check_baseline";
    const ACCESS: Access = Access::Author;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = CheckedBaseline;

    fn perform(self, call: &Call) -> Result<CheckedBaseline> {
        let approvers = read_approvers(self.approvers.as_deref())?;
        let workspace = call.workspace()?;
        let (run, _) = open_run(&workspace, &self.run)?;
        let mut options = CompareOptions::default();
        options.masks = self.masks;
        options.threshold = self.threshold;
        let result = workspace
            .baselines()
            .check(&run, &options, approvers.as_ref())?;
        Ok(CheckedBaseline { result })
    }
}

/// Moves a baseline to a new version.
#[derive(JsonSchema)]
pub struct MoveBaseline {
    pub to: BaselineMove,
    /// The file with the private key to sign with.
    pub key: Option<PathBuf>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
pub enum BaselineMove {
    /// Takes the checkpoints `keys` of a run or, without any, the new and changed ones. With `all`, missing ones are retired.
    Approve {
        run: String,
        keys: Vec<String>,
        all: bool,
    },
    Restore {
        check: String,
        version: u64,
    },
    /// Takes out the checkpoints `keys` or, without any, all.
    Retire {
        check: String,
        keys: Vec<String>,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct MovedBaseline {
    /// The current version, if there is one.
    pub baseline: Option<BaselineVersion>,
    /// Those that were approved, as they stood before.
    pub checkpoints: Vec<Checkpoint>,
}

impl Operation for MoveBaseline {
    const NAME: &str = "move_baseline";
    const ACCESS: Access = Access::Person;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = MovedBaseline;

    fn perform(self, call: &Call) -> Result<MovedBaseline> {
        let person = person(call, self.key.as_deref())?;
        let workspace = call.workspace()?;
        let baselines = workspace.baselines();
        let (baseline, checkpoints) = match &self.to {
            BaselineMove::Approve { run, keys, all } => {
                let chosen = match keys[..] {
                    [] if *all => Chosen::All,
                    [] => Chosen::NewAndChanged,
                    _ => Chosen::Keys(keys),
                };
                baselines.approve(&open_run(&workspace, run)?.0, chosen, &person)?
            }
            BaselineMove::Restore { check, version } => (
                Some(baselines.restore(check, *version, &person)?),
                Vec::new(),
            ),
            BaselineMove::Retire { check, keys } => {
                (Some(baselines.retire(check, keys, &person)?), Vec::new())
            }
        };
        Ok(MovedBaseline {
            baseline,
            checkpoints,
        })
    }
}

/// Lists the versions of the project's baselines, by check and then newest first.
#[derive(JsonSchema)]
pub struct ListBaselines {
    pub check: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct BaselineLog {
    pub versions: Vec<BaselineVersion>,
}

impl Operation for ListBaselines {
    const NAME: &str = "list_baselines";
    const ACCESS: Access = Access::Read;
    type Reply = BaselineLog;

    fn perform(self, call: &Call) -> Result<BaselineLog> {
        let mut versions = call.workspace()?.baselines().log()?;
        versions.retain(|version| {
            self.check
                .as_ref()
                .is_none_or(|check| *check == version.check)
        });
        Ok(BaselineLog { versions })
    }
}
