//! What a test run is made of, and one reader for each report format.
//!
//! Bytes go in and evidence comes out: this crate opens no file and starts no process. Its
//! documented types are public through `exhibit-capture`, and all else in it is internal.
//!
//! ```
//! use exhibit_evidence::{Case, CaseStatus, Counts};
//!
//! let mut case = Case::default();
//! case.status = CaseStatus::Failed;
//! let counts: Counts = [&case].into_iter().collect();
//! assert_eq!(counts.to_string(), "1 failed");
//! ```

mod attempts;
#[doc(hidden)]
pub mod content_type;
#[doc(hidden)]
pub mod formats;
mod gap;
#[doc(hidden)]
pub mod limits;
mod measures;
mod model;
mod names;
mod runner;
#[doc(hidden)]
pub mod text;

pub use attempts::Repeats;
#[doc(hidden)]
pub use attempts::{Folded, Origin, fold_repeats};
pub use content_type::Kind;
pub use gap::Gap;
#[doc(hidden)]
pub use gap::GapCode;
pub use measures::{Better, Lint, Metric};
pub use model::{
    Attempt, Case, CaseStatus, Counts, Failure, FailureKind, FileCoverage, Location, MaskMatch,
    ReportSource, Role, Step, StepStatus,
};
#[doc(hidden)]
pub use names::{NameError, unknown_name};
#[doc(hidden)]
pub use runner::Runner;
