//! The way to what a project keeps outside Git: its knowledge pages, its flows and its collection.

use std::path::Path;
use std::sync::Arc;

use exhibit_capture::Collection;
use exhibit_cas::Id;

use super::Workspace;
use crate::collections::{ALL_PROJECTS, Collections};
use crate::flows::FlowBase;
use crate::knowledge::{self, Knowledge, KnowledgeBase, KnowledgePage, PageHit};
use crate::{Error, Result};

/// Knowledge.
impl Workspace {
    /// Freezes the Markdown pages under `directory`. Repeating an `id` with the same pages gives the same revision.
    pub fn freeze_knowledge(&self, directory: &Path, id: Id) -> Result<Knowledge> {
        knowledge::freeze(&self.store, directory, id, self.collection()?)
    }

    /// The knowledge revision whose id starts with `prefix`, or else its project's root, or else the newest that was frozen.
    pub fn knowledge(&self, prefix: Option<&str>) -> Result<Knowledge> {
        Ok(Knowledge::clone(&*self.shared_knowledge(prefix)?))
    }

    /// As [`knowledge`](Self::knowledge), without a copy.
    #[doc(hidden)]
    pub fn shared_knowledge(&self, prefix: Option<&str>) -> Result<Arc<Knowledge>> {
        if let Some(prefix) = prefix {
            return self.finder.knowledge(prefix);
        }
        let current = match self.collection()? {
            Some(collection) => self.knowledge_base_of(collection).current()?,
            None => self.finder.newest_frozen(None)?,
        };
        current.ok_or_else(|| {
            Error::NotFound("no knowledge revision has been frozen, or selected as the root".into())
        })
    }

    fn knowledge_base_of(&self, collection: Collection) -> KnowledgeBase<'_> {
        KnowledgeBase {
            heads: self.revisions.heads(collection.to_string()),
            collection,
            finder: &self.finder,
        }
    }

    #[doc(hidden)]
    pub fn knowledge_base(&self) -> Result<KnowledgeBase<'_>> {
        Ok(self.knowledge_base_of(self.own_collection()?))
    }

    #[doc(hidden)]
    pub fn flow_base(&self) -> Result<FlowBase<'_>> {
        Ok(FlowBase {
            heads: self.revisions.heads(self.own_collection()?.into()),
            project: self.project()?,
        })
    }

    #[doc(hidden)]
    pub fn collections(&self) -> Collections<'_> {
        Collections {
            heads: self.revisions.heads(ALL_PROJECTS.into()),
        }
    }

    /// The first `limit` pages that have every word of `query`, the best first.
    #[doc(hidden)]
    pub fn find_pages<'a>(
        &self,
        revision: &'a Knowledge,
        query: &str,
        limit: usize,
    ) -> Result<Vec<PageHit<'a>>> {
        knowledge::search(&self.store, revision, query, limit)
    }

    /// The pages that have every word of `query`, best first, each with its best line's number and text.
    pub fn search_knowledge<'a>(
        &self,
        revision: &'a Knowledge,
        query: &str,
    ) -> Result<Vec<(&'a KnowledgePage, usize, String)>> {
        let hits = self.find_pages(revision, query, usize::MAX)?;
        Ok(hits
            .into_iter()
            .map(|hit| (hit.page, hit.line, hit.snippet))
            .collect())
    }
}
