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

mod base;
mod checks;
mod collect;
mod collection;
mod comparison;
mod conclusion;
mod environment;
mod error;
mod evidence;
mod execution;
mod files;
mod git;
mod options;
mod pattern;
mod privacy;
mod process;
mod record_kind;
mod recorder;
mod request;
mod runs;
mod sizes;
mod threads;
mod tools;

use exhibit_evidence::formats::NativeReport;

#[doc(hidden)]
pub use base::CopyDirectory;
#[doc(hidden)]
pub use checks::{APPROVALS_NAME, OWN_FILES, Quarantine, Rerun, Secrets, Taints, is_code};
pub use checks::{
    Admission, Application, ApplyOptions, Check, CommandLine, Config, Decision, Plan, PlannedCheck,
    Project, SourceKind, SourcePatterns,
};
#[doc(hidden)]
pub use checks::{FLOWS_FOLDER, Flow, FlowDeclaration, Flows, MAX_FLOW_BYTES, replace_file};
#[doc(hidden)]
pub use collection::Collection;
pub use comparison::{Comparison, Mask, Rule, Tolerance};
#[doc(hidden)]
pub use environment::Environment;
pub use error::{Error, Problem, Result};
pub use evidence::{Evidence, Original, Privacy, Redaction, Withheld, WithheldReason};
pub use execution::{Execution, run};
pub use exhibit_evidence::{
    Attempt, Better, Case, CaseStatus, Counts, Failure, FailureKind, FileCoverage, Gap, Kind, Lint,
    Location, MaskMatch, Metric, Repeats, ReportSource, Role, Step, StepStatus,
};
#[doc(hidden)]
pub use git::{FileEdit, Overlay};
pub use git::{Git, GitFacts, is_commit_id};
pub use options::Options;
pub use pattern::NamePattern;
pub use process::{Echo, Stream};
#[doc(hidden)]
pub use record_kind::RecordKind;
#[doc(hidden)]
pub use recorder::keep_files;
pub use recorder::record;
pub use runs::{Origin, Run, RunFilter, RunSummary, Shard, Status};
#[doc(hidden)]
pub use threads::side_by_side;

/// The JSON Schemas of the files that this crate reads, by name.
pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
    vec![
        ("report", schemars::schema_for!(NativeReport)),
        ("config", schemars::schema_for!(Config)),
    ]
}
