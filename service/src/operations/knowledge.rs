//! Freezing, searching and reading knowledge pages.

use std::path::PathBuf;

use exhibit_cas::{Digest, Id};
use exhibit_review::{Page, PageRequest};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Paging, Result};

/// Freezes a folder as the project's newest revision.
#[derive(JsonSchema)]
pub struct FreezeKnowledge {
    pub directory: PathBuf,
    /// The revision's id, which makes the request safe to repeat.
    pub id: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrozenKnowledge {
    pub id: Id,
    pub manifest_hash: Digest,
    /// How many pages it has.
    pub pages: usize,
}

impl Operation for FreezeKnowledge {
    const NAME: &str = "freeze_knowledge";
    const ACCESS: Access = Access::Person;
    type Reply = FrozenKnowledge;

    fn perform(self, call: &Call) -> Result<FrozenKnowledge> {
        let id = self.id.unwrap_or_else(Id::random);
        let revision = call.workspace()?.freeze_knowledge(&self.directory, id)?;
        Ok(FrozenKnowledge {
            id,
            manifest_hash: revision.reference().manifest_hash,
            pages: revision.manifest.pages.len(),
        })
    }
}

/// Finds the pages that have every word of `query`, best first.
#[derive(JsonSchema)]
pub struct SearchKnowledge {
    /// By default the project's root, or else its newest frozen revision.
    pub revision: Option<String>,
    pub query: String,
    pub paging: Paging,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnowledgeHits {
    pub revision_id: Id,
    pub hits: Vec<KnowledgeHit>,
    pub next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct KnowledgeHit {
    pub path: String,
    pub title: String,
    /// The heading over the line that matches best.
    pub heading: Option<String>,
    /// The number of the line that matches best.
    pub line: usize,
    /// That line.
    pub text: String,
}

impl Operation for SearchKnowledge {
    const NAME: &str = "search_knowledge";
    const ACCESS: Access = Access::Read;
    type Reply = KnowledgeHits;

    fn perform(self, call: &Call) -> Result<KnowledgeHits> {
        let workspace = call.workspace()?;
        if self.revision.is_none() {
            call.service.catch_up()?;
        }
        let revision = workspace.shared_knowledge(self.revision.as_deref())?;
        let wanted = self.paging.offset.saturating_add(self.paging.fetched());
        let found = workspace.find_pages(&revision, &self.query, wanted)?;
        let mut hits = Vec::new();
        for hit in found.into_iter().skip(self.paging.offset) {
            hits.push(KnowledgeHit {
                path: hit.page.path.clone(),
                title: hit.page.title.clone(),
                heading: hit.heading,
                line: hit.line,
                text: hit.snippet,
            });
        }
        Ok(KnowledgeHits {
            revision_id: revision.manifest.id,
            next_offset: self.paging.cut(&mut hits),
            hits,
        })
    }
}

/// Reads one part of a page.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ReadKnowledge {
    /// By default the project's root, or else its newest frozen revision.
    pub revision: Option<String>,
    pub path: String,
    pub text_offset: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnowledgeText {
    pub revision_id: Id,
    pub page: Page,
}

impl Operation for ReadKnowledge {
    const NAME: &str = "read_knowledge";
    const ACCESS: Access = Access::Read;
    type Reply = KnowledgeText;

    fn perform(self, call: &Call) -> Result<KnowledgeText> {
        let workspace = call.workspace()?;
        if self.revision.is_none() {
            call.service.catch_up()?;
        }
        let revision = workspace.shared_knowledge(self.revision.as_deref())?;
        let mut request = PageRequest::default();
        request.text_offset = self.text_offset;
        let page = workspace.page(&revision.blob(&self.path)?, &request)?;
        Ok(KnowledgeText {
            revision_id: revision.manifest.id,
            page,
        })
    }
}
