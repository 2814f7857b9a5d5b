//! The kinds of record that `exhibit` keeps in a store.

use std::fmt::Display;

use exhibit_cas::{Query, RecordKey};
use strum::{EnumString, IntoStaticStr};

/// A kind of record. Its name is part of the stored format.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum RecordKind {
    /// The start of a run.
    Run,
    /// The end of a run, with its evidence.
    RunEnd,
    /// A request to stop a run.
    RunCancel,
    /// A request to apply a plan.
    Apply,
    /// A request that a check run again, whatever evidence there is.
    Taint,
    /// A publication whose manifest is fixed, and which is not yet published.
    Reservation,
    /// A run that is shared.
    Publication,
    /// A base and a head, chosen to be compared.
    Review,
    /// What changed between the sides of a review.
    Findings,
    /// A note on a review.
    Annotation,
    /// A revision of a piece of knowledge.
    Knowledge,
    /// A request to compare, which tells its retry from a conflict once newer runs exist.
    Comparison,
    /// A person's word on a finding.
    Decision,
    /// A version of a check's approved files.
    Baseline,
    /// A run, held against its baseline.
    Checkpoints,
    /// Work that goes on after the request for it was answered.
    Job,
    /// How a job ended.
    JobEnd,
    /// Exact bytes that wait to become a knowledge page.
    Upload,
    /// How a write to the knowledge base ended.
    Operation,
    /// One step of a draft of a knowledge revision.
    DraftStep,
    /// A project's choice of a knowledge revision.
    KnowledgeRoot,
    /// A version of a project's name and settings.
    Collection,
    /// A checkout's choice of a project.
    CollectionChoice,
    /// A version of a flow.
    Flow,
    /// A person's word that a flow's source may run here.
    FlowTrust,
    /// A state of a flow's move.
    Transfer,
}

impl RecordKind {
    /// The kind of the record `key`, unless this release does not know it.
    pub fn of(key: &RecordKey) -> Option<Self> {
        key.kind.parse().ok()
    }

    /// The key of the record `id` of this kind.
    pub fn key(self, id: impl Display) -> RecordKey {
        RecordKey::new(self.into_str(), id)
    }

    /// Selects all records of this kind.
    pub fn query(self) -> Query {
        Query::new(self.into_str())
    }
}
