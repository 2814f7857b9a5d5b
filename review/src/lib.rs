//! Freezes a base and a head into a review, finds what differs, and pages the originals.
//!
//! A run becomes a [`Publication`]. A [`Selection`] names publications by hash, and publishing it makes
//! a [`Review`], whose [`Findings`] depend on nothing but the selection and the originals. A
//! [`Workspace`] does all of this over one store.
//!
//! ```
//! use exhibit_review::{CaseChange, CompareOptions, Workspace};
//!
//! # let dir = tempfile::tempdir()?;
//! let workspace = Workspace::new(exhibit_cas::Store::open(&dir.path().join("store"))?, dir.path());
//! std::fs::write(dir.path().join("base.tap"), "1..1\nok 1 - adds\n")?;
//! std::fs::write(dir.path().join("head.tap"), "1..1\nnot ok 1 - adds\n")?;
//!
//! let side = |name: &str| workspace.side(name.as_ref());
//! let review = workspace.compare(side("base.tap")?, side("head.tap")?, &CompareOptions::default())?;
//! assert_eq!(workspace.findings(&review)?.cases[0].change, CaseChange::NewlyFailing);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotation;
#[doc(hidden)]
pub mod approval;
#[doc(hidden)]
pub mod baseline;
mod cache;
mod candidate;
mod catalog;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is internal")]
pub mod collections;
mod compare;
mod encoding;
mod error;
mod excuses;
mod fetch;
mod file_facts;
mod find;
mod findings;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is internal")]
pub mod flows;
mod foreign;
mod forget;
mod gate;
mod heads;
mod history;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is internal")]
pub mod host;
#[doc(hidden)]
pub mod knowledge;
mod line_map;
mod membership;
mod method;
#[doc(hidden)]
pub mod outline;
mod past;
mod path_matcher;
mod publication;
mod publish;
mod read;
mod reason;
mod remote_index;
mod reserve;
mod review;
mod revision;
mod selection;
mod share;
mod sides;
mod source;
mod subject;
mod supplements;
mod suppressions;
mod versioned;
mod workspace;

pub use annotation::{Annotation, AnnotationContent, Basis, Verdict};
pub use compare::{CompareOptions, SideSource};
pub use error::{Error, Result};
pub use findings::{
    BlobRef, CaseChange, CaseFinding, CoverageFinding, Equivalent, Excuse, Expectation,
    ExpectationChange, FileChange, FileFinding, Findings, LineTotals, LintChange, LintFinding,
    MaskUse, MetricFinding, MetricVerdict, Note, PageFinding, Picture, Pictures, Reach, Reason,
    ReviewGap, SlowerTest, SnapshotChange, TestRecord, TextChange, Tries, Uncertainty, Uncompared,
    Versions,
};
#[doc(hidden)]
pub use findings::{CaseAttachment, FailureImages, page_diff};
pub use foreign::check_pack;
#[doc(hidden)]
pub use foreign::decisions_in;
pub use gate::Gate;
#[doc(hidden)]
pub use history::{CommitOutcomes, FlakeFailure, HistoryQuery, TestHistory};
pub use knowledge::{Knowledge, KnowledgeManifest, KnowledgePage};
#[doc(hidden)]
pub use method::Method;
pub use past::FailingSince;
pub use publication::{
    AppContext, CheckDescriptor, Crossing, Descriptor, Manifest, Observed, Publication, Revision,
    TestSource, Trust,
};
pub use read::{Blob, Content, Hit, Match, Page, PageRequest, Search, Slice, Verification};
pub use reserve::{Expected, PublicationState, Reservation};
pub use review::{Review, ReviewSummary};
pub use selection::{
    Authored, CompareSettings, ConfigChange, ConfigChangeKind, Fallback, FlowUse, KnowledgeRef,
    Media, Quarantined, RunRef, Scope, Selection, SelectionSide, Supplement, SupplementKind,
};
pub use sides::{Side, Sides};
pub use source::{SourceChanges, SourceFile};
pub use subject::{Resolved, Subject};
#[doc(hidden)]
pub use workspace::Bounds;
pub use workspace::Workspace;

/// The JSON Schemas of the documents that this crate hashes, by name.
pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
    vec![
        ("selection", schemars::schema_for!(Selection)),
        ("publication", schemars::schema_for!(Manifest)),
        ("findings", schemars::schema_for!(Findings)),
        ("knowledge", schemars::schema_for!(KnowledgeManifest)),
        ("source", schemars::schema_for!(source::SourceDocument)),
        ("history", schemars::schema_for!(past::Past)),
        ("baseline", schemars::schema_for!(baseline::Baseline)),
        ("approvals", schemars::schema_for!(approval::Decisions)),
        ("line-map", schemars::schema_for!(line_map::LineMap)),
    ]
}
