//! A draft gathers uploads over a base, and becomes a revision. It is a chain of steps, which only this store has.

use std::collections::BTreeMap;

use exhibit_capture::RecordKind;
use exhibit_cas::{Draft, Id, Objects, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operations::Operation;
use super::{Kind, Knowledge, KnowledgeBase, KnowledgeManifest, KnowledgePage, page};
use crate::heads::{Value, Version};
use crate::selection::KnowledgeRef;
use crate::{Error, FileChange, Result};

const DRAFT: &str = "draft";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    /// Two machines may give their drafts one name, so the id of the `revision` that it will be is drawn here.
    Start {
        base: Option<Id>,
        revision: Id,
    },
    Put {
        page: KnowledgePage,
        upload_id: String,
    },
    Remove {
        path: String,
    },
    Publish,
    Discard,
}

impl Value for Step {
    const KIND: RecordKind = RecordKind::DraftStep;
    const IS_SHARED: bool = false;

    fn hold(&self, draft: Draft) -> Draft {
        match self {
            Self::Start { base, .. } => draft.needing(base.map(|id| RecordKind::Knowledge.key(id))),
            Self::Put { page, .. } => draft.holding([page.content_hash]),
            Self::Remove { .. } | Self::Publish | Self::Discard => draft,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DraftState {
    Open,
    Published,
    Discarded,
}

impl Step {
    fn state(&self) -> DraftState {
        match self {
            Self::Publish => DraftState::Published,
            Self::Discard => DraftState::Discarded,
            Self::Start { .. } | Self::Put { .. } | Self::Remove { .. } => DraftState::Open,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DraftSummary {
    pub draft_id: String,
    pub state: DraftState,
    pub base_revision_id: Option<Id>,
    /// The revision that it became.
    pub revision_id: Option<Id>,
    /// How many paths it puts or removes.
    pub edits: usize,
}

/// A page that a draft has otherwise than its base.
#[derive(Serialize, JsonSchema)]
pub struct PageChange {
    pub path: String,
    pub change: FileChange,
    #[serde(skip)]
    pub base: Option<KnowledgePage>,
    #[serde(skip)]
    pub head: Option<KnowledgePage>,
}

/// What a draft's steps come to.
struct Folded<'a> {
    base: Option<Id>,
    revision: Id,
    state: DraftState,
    /// The last step on each path.
    edits: BTreeMap<&'a str, &'a Step>,
}

impl Folded<'_> {
    fn summary(&self, draft_id: &str) -> DraftSummary {
        DraftSummary {
            draft_id: draft_id.to_owned(),
            state: self.state,
            base_revision_id: self.base,
            revision_id: (self.state == DraftState::Published).then_some(self.revision),
            edits: self.edits.len(),
        }
    }
}

fn fold(steps: &[Version<Step>]) -> Folded<'_> {
    let mut folded = Folded {
        base: None,
        revision: Id::derived(&[]),
        state: DraftState::Open,
        edits: BTreeMap::new(),
    };
    for Version { value: step, .. } in steps {
        folded.state = step.state();
        match step {
            Step::Start { base, revision } => {
                folded.base = *base;
                folded.revision = *revision;
            }
            Step::Put {
                page: KnowledgePage { path, .. },
                ..
            }
            | Step::Remove { path } => {
                folded.edits.insert(path, step);
            }
            Step::Publish | Step::Discard => {}
        }
    }
    folded
}

impl KnowledgeBase<'_> {
    fn steps(&self, draft_id: &str) -> Result<Vec<Version<Step>>> {
        let steps = self.heads.versions(draft_id)?;
        if steps.is_empty() {
            return Err(no_draft(draft_id));
        }
        Ok(steps)
    }

    /// Adds `step` to an open draft. Ending a draft as it has ended already is no fault.
    fn add_step(&self, draft_id: &str, step: &Step) -> Result<()> {
        loop {
            let last: Version<Step> = self
                .heads
                .current(draft_id)?
                .ok_or_else(|| no_draft(draft_id))?;
            match last.value.state() {
                DraftState::Open => {}
                ended if ended == step.state() => return Ok(()),
                ended => {
                    return Err(Error::Conflict(format!(
                        "the draft `{draft_id}` is {ended}, and takes no more"
                    )));
                }
            }
            if self
                .heads
                .advance(draft_id, Some(&last), step.clone())?
                .is_some()
            {
                return Ok(());
            }
        }
    }

    /// Without an `operation_id`, a late retry could undo a later edit of the same page.
    fn add_edit(&self, draft_id: &str, step: &Step, operation_id: Option<&str>) -> Result<()> {
        match operation_id {
            Some(id) => self.once(
                Operation {
                    subject: [DRAFT, draft_id],
                    id,
                    request: step,
                },
                || self.add_step(draft_id, step),
            ),
            None => self.add_step(draft_id, step),
        }
    }

    /// Starts a draft over the revision `base`, or over nothing.
    pub fn create_draft(&self, draft_id: &str, base: Option<&str>) -> Result<DraftSummary> {
        let base = match base {
            Some(prefix) => Some(self.revision(prefix)?.manifest.id),
            None => None,
        };
        self.heads.advance(
            draft_id,
            None,
            Step::Start {
                base,
                revision: Id::random(),
            },
        )?;
        let steps = self.steps(draft_id)?;
        let folded = fold(&steps);
        if folded.base != base {
            return Err(Error::Conflict(format!(
                "the draft `{draft_id}` has another base"
            )));
        }
        Ok(folded.summary(draft_id))
    }

    pub fn put_page(
        &self,
        draft_id: &str,
        path: &str,
        upload_id: &str,
        operation_id: Option<&str>,
    ) -> Result<()> {
        let path = page::checked_path(path)?;
        let Some(upload) = self.find_upload(upload_id)? else {
            return Err(Error::NotFound(format!(
                "no upload has the id `{upload_id}`"
            )));
        };
        let bytes = self.store().read(&upload.content_hash)?;
        let page = KnowledgePage {
            bytes: upload.bytes,
            content_hash: upload.content_hash,
            title: page::title_of(&String::from_utf8_lossy(&bytes), &path),
            path,
        };
        self.add_edit(
            draft_id,
            &Step::Put {
                page,
                upload_id: upload.upload_id,
            },
            operation_id,
        )
    }

    pub fn remove_page(
        &self,
        draft_id: &str,
        path: &str,
        operation_id: Option<&str>,
    ) -> Result<()> {
        let path = page::checked_path(path)?;
        let steps = self.steps(draft_id)?;
        let folded = fold(&steps);
        if !folded.edits.contains_key(path.as_str())
            && !self.base_pages(&folded)?.contains_key(&path)
        {
            return Err(Error::NotFound(format!(
                "the draft `{draft_id}` has no page `{path}`"
            )));
        }
        self.add_edit(draft_id, &Step::Remove { path }, operation_id)
    }

    pub fn discard_draft(&self, draft_id: &str) -> Result<()> {
        self.add_step(draft_id, &Step::Discard)
    }

    pub fn draft(&self, draft_id: &str) -> Result<DraftSummary> {
        Ok(fold(&self.steps(draft_id)?).summary(draft_id))
    }

    pub fn drafts(&self) -> Result<Vec<DraftSummary>> {
        let all = self.heads.all::<Step>()?;
        let mut drafts: Vec<DraftSummary> = all
            .iter()
            .map(|(id, steps)| fold(steps).summary(id))
            .collect();
        drafts.sort_by_key(|draft| draft.state != DraftState::Open);
        Ok(drafts)
    }

    fn base_pages(&self, folded: &Folded) -> Result<BTreeMap<String, KnowledgePage>> {
        let Some(base) = folded.base else {
            return Ok(BTreeMap::new());
        };
        let revision = self.revision(&base.to_string())?;
        Ok(revision
            .manifest
            .pages
            .iter()
            .map(|page| (page.path.clone(), page.clone()))
            .collect())
    }

    /// What a draft changes, in the order of the paths.
    pub fn draft_changes(&self, draft_id: &str) -> Result<Vec<PageChange>> {
        let steps = self.steps(draft_id)?;
        let folded = fold(&steps);
        let mut pages = self.base_pages(&folded)?;
        let mut changes = Vec::new();
        for (path, step) in folded.edits {
            let base = pages.remove(path);
            let head = match step {
                Step::Put { page, .. } => Some(page.clone()),
                _ => None,
            };
            let change = match (&base, &head) {
                (None, Some(_)) => FileChange::Added,
                (Some(_), None) => FileChange::Removed,
                (Some(old), Some(new)) if old.content_hash != new.content_hash => {
                    FileChange::Changed
                }
                _ => continue,
            };
            changes.push(PageChange {
                path: path.to_owned(),
                change,
                base,
                head,
            });
        }
        Ok(changes)
    }

    fn revision_of(&self, draft_id: &str, folded: &Folded) -> Result<Knowledge> {
        let mut pages = self.base_pages(folded)?;
        for (path, step) in &folded.edits {
            match step {
                Step::Put { page, .. } => pages.insert(page.path.clone(), page.clone()),
                _ => pages.remove(*path),
            };
        }
        if pages.is_empty() {
            return Err(Error::Invalid(format!(
                "the draft `{draft_id}` has no page"
            )));
        }
        if pages.len() as u64 > page::MAX_PAGES {
            return Err(page::over_limit(
                "knowledge_pages",
                page::MAX_PAGES,
                draft_id,
            ));
        }
        let manifest = KnowledgeManifest {
            collection: Some(self.heads.project.parse()?),
            drafted: true,
            format_version: 1,
            id: folded.revision,
            kind: Kind::Revision,
            pages: pages.into_values().collect(),
        };
        Ok(Knowledge {
            bytes: canonical::to_vec(&manifest),
            manifest,
        })
    }

    /// Ends the draft, and makes its revision. It selects no root.
    pub fn publish_draft(&self, draft_id: &str) -> Result<KnowledgeRef> {
        loop {
            let steps = self.steps(draft_id)?;
            let folded = fold(&steps);
            let revision = self.revision_of(draft_id, &folded)?;
            // The draft ends first, so a retry after a crash makes the same revision.
            let has_ended = match folded.state {
                DraftState::Open => self
                    .heads
                    .advance(draft_id, steps.last(), Step::Publish)?
                    .is_some(),
                DraftState::Published => true,
                DraftState::Discarded => {
                    return Err(Error::Conflict(format!(
                        "the draft `{draft_id}` is discarded"
                    )));
                }
            };
            if has_ended {
                self.store().commit(revision.draft())?;
                return Ok(revision.reference());
            }
        }
    }

    /// The open draft or the revision that has the upload as a page, in words.
    pub(super) fn holder_of(&self, wanted: &str) -> Result<Option<String>> {
        for (draft_id, steps) in self.heads.all::<Step>()? {
            let folded = fold(&steps);
            if folded
                .edits
                .values()
                .any(|step| matches!(step, Step::Put { upload_id, .. } if upload_id == wanted))
            {
                match folded.state {
                    DraftState::Open => return Ok(Some(format!("the draft `{draft_id}`"))),
                    DraftState::Published => {
                        return Ok(Some(format!("the revision `{}`", folded.revision)));
                    }
                    DraftState::Discarded => {}
                }
            }
        }
        Ok(None)
    }
}

fn no_draft(draft_id: &str) -> Error {
    Error::NotFound(format!("no draft has the id `{draft_id}`"))
}
