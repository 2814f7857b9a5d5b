//! Turns files, or a command, into a recorded test [`Run`].
//!
//! [`record`] keeps files that a runner wrote, and [`run`] runs the command first. Reports are
//! recognised by their content; secrets are taken out before anything is hashed; and whatever is
//! missing becomes a [`Gap`]. A [`Project`] declares checks, plans which need to run, and applies
//! the plan.
//!
//! ```
//! use exhibit_capture::{Options, Status, record};
//!
//! # let dir = tempfile::tempdir()?;
//! let store = exhibit_cas::Store::open(&dir.path().join("store"))?;
//! let report = dir.path().join("junit.xml");
//! std::fs::write(&report, r#"<testsuite><testcase name="adds"><failure/></testcase></testsuite>"#)?;
//!
//! let run = record(&store, &[report], &Options::default())?;
//! assert_eq!((run.status, run.evidence.counts.failed), (Status::Failed, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checks;
mod collect;
mod comparison;
mod content_type;
mod error;
mod evidence;
mod execution;
mod formats;
mod git;
mod limits;
mod pattern;
mod privacy;
mod process;
mod recorder;
mod runs;
#[doc(hidden)]
pub mod text;

pub use checks::{
    Admission, Application, ApplyOptions, Check, CommandLine, Config, Decision, Plan, PlannedCheck,
    Problem, Project,
};
pub use comparison::{Comparison, Mask, Rule};
pub use content_type::Kind;
pub use error::{Error, Result};
pub use evidence::{
    Attempt, Case, CaseStatus, Counts, Evidence, Failure, FailureKind, FileCoverage, Gap, Location,
    MaskMatch, Original, Privacy, Redaction, ReportSource, Role, Step, StepStatus, Withheld,
    WithheldReason,
};
pub use execution::{Execution, run};
pub use git::{Git, GitFacts, is_commit_id};
pub use pattern::NamePattern;
pub use process::{Echo, Stream};
pub use recorder::{Options, record};
pub use runs::{Origin, Run, RunFilter, RunSummary, Shard, Status};

/// Gives enums their JSON names as their text, so that each has one name everywhere.
#[doc(hidden)]
#[macro_export]
macro_rules! named {
    ($($kind:ty),+) => {$(
        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }

        impl std::str::FromStr for $kind {
            type Err = serde::de::value::Error;

            fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
                serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(name))
            }
        }
    )+};
}

/// The JSON Schemas of the files that this crate reads, by name.
pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
    vec![
        ("report", schemars::schema_for!(formats::NativeReport)),
        ("config", schemars::schema_for!(Config)),
    ]
}
