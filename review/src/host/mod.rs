//! What a team server does with its remote on behalf of clients, who have no key to it.

mod intake;
mod lists;
mod mirror;
mod visibility;

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::RecordKind;
use exhibit_cas::{Id, Remote};
use serde::Deserialize;

use crate::Result;
use crate::cache::Cache;
use crate::fetch::{Fetcher, Originals};
use crate::find::Finder;
use crate::membership::Fence;

pub use mirror::Mirror;

/// So many records' projects are remembered.
const CACHED_RECORDS: u64 = 10_000;

/// One of the two parts of a remote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// What an age rule may expire.
    #[default]
    Ageing,
    Kept,
}

impl Part {
    /// The kinds of record that belong in it, each after those that it can hold.
    fn kinds(self) -> &'static [RecordKind] {
        match self {
            Self::Ageing => &[
                RecordKind::Publication,
                RecordKind::Knowledge,
                RecordKind::Review,
                RecordKind::Annotation,
            ],
            Self::Kept => &[
                RecordKind::Knowledge,
                RecordKind::KnowledgeRoot,
                RecordKind::Collection,
                RecordKind::Flow,
                RecordKind::Decision,
                RecordKind::Baseline,
            ],
        }
    }
}

/// Stands between a team server's clients and its remote.
#[derive(Debug)]
pub struct Host {
    fetcher: Fetcher,
    finder: Arc<Finder>,
    team: String,
    /// The projects of a record and of all that it holds.
    projects: Cache<BTreeSet<String>>,
}

impl Host {
    pub(crate) fn new(fetcher: Fetcher, finder: Arc<Finder>, team: &str) -> Self {
        Self {
            fetcher,
            finder,
            team: team.into(),
            projects: Cache::new(CACHED_RECORDS),
        }
    }

    pub fn remote(&self, part: Part) -> Remote {
        match part {
            Part::Ageing => self.fetcher.remote.clone(),
            Part::Kept => self.fetcher.remote.lasting(),
        }
    }

    /// Takes the notes on a review that came by a push, or through another server.
    pub(crate) fn fetch_annotations(&self, review: Id) -> Result<()> {
        self.fetcher
            .fetch_annotations(&review.to_string(), Originals::LeaveRemote)
    }

    fn fence(&self) -> &Fence {
        &self.fetcher.catalog.fence
    }
}
