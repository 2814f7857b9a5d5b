//! A selection together with the manifests that it names, checked against each other.

use std::collections::HashSet;
use std::sync::Arc;

use exhibit_cas::{Digest, Draft, Id, RecordKey, Timestamp};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::line_map::LineMap;
use crate::publication::UNKNOWN;
use crate::{
    Error, Knowledge, KnowledgeRef, Publication, Result, Selection, Side, Sides, knowledge,
    publication,
};

pub(crate) const KIND: &str = "review";

/// A selection that agrees with all that it names.
#[derive(Debug)]
pub struct Review {
    selection: Selection,
    text: Vec<u8>,
    hash: Digest,
    pub(crate) publications: Sides<Vec<Arc<Publication>>>,
    pub(crate) knowledge: Sides<Option<Knowledge>>,
    pub(crate) line_map: Option<LineMap>,
}

/// What a list shows of a review. Its fields are those of its [`Selection`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are documented on `Selection`")]
pub struct ReviewSummary {
    pub id: Id,
    pub selection_hash: Digest,
    pub title: String,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    pub created_at: Timestamp,
}

/// Gives the bytes of the document that has a digest.
pub(crate) type Documents<'a> = &'a (dyn Fn(&Digest) -> Result<Vec<u8>> + Sync);

fn refuse<T>(reason: String) -> Result<T> {
    Err(Error::InvalidSelection(reason))
}

impl Review {
    /// Reads a selection, and through `documents` the manifests and line map that it names by digest.
    pub fn assemble(
        selection: &[u8],
        documents: &(dyn Fn(&Digest) -> Result<Vec<u8>> + Sync),
    ) -> Result<Self> {
        let (selection, text) = Selection::parse(selection)?;
        let publications = selection
            .runs
            .par_iter()
            .map(|run| Publication::parse(documents(&run.manifest_hash)?))
            .collect::<Result<_>>()?;
        Self::join(selection, text, publications, documents)
    }

    /// Checks a selection against its `publications`, which are in the order of its runs.
    pub(crate) fn join(
        selection: Selection,
        text: Vec<u8>,
        publications: Vec<Arc<Publication>>,
        documents: Documents,
    ) -> Result<Self> {
        let (mut sides, mut keys) = (Sides::<Vec<Arc<Publication>>>::default(), HashSet::new());
        if publications.is_empty() {
            return refuse("`runs` is empty".into());
        }
        for (name, ours, label) in [
            ("app", &selection.app, true),
            ("repository", &selection.repository, false),
        ] {
            let contexts = publications
                .iter()
                .map(|publication| &publication.manifest().app_context);
            let mut declared = contexts
                .map(|context| {
                    if label {
                        &context.app
                    } else {
                        &context.repository
                    }
                })
                .filter(|theirs| *theirs != UNKNOWN)
                .peekable();
            let other = if declared.peek().is_none() {
                Some(UNKNOWN).filter(|_| ours != UNKNOWN)
            } else {
                declared.find(|theirs| *theirs != ours).map(String::as_str)
            };
            if let Some(theirs) = other {
                return refuse(format!(
                    "`{name}` is `{ours}`, and a publication declares `{theirs}`"
                ));
            }
        }
        for (position, (run, publication)) in selection.runs.iter().zip(publications).enumerate() {
            let (descriptor, side, declared) =
                (publication.descriptor(), run.side, selection.side(run.side));
            let revision = &publication.manifest().app_context.revision;
            let agreements = [
                (
                    run.manifest_hash == descriptor.manifest_hash,
                    format!("runs[{position}].manifestHash"),
                ),
                (run.id == descriptor.id, format!("runs[{position}].id")),
                (
                    run.key == descriptor.check.key,
                    format!("runs[{position}].key"),
                ),
                (
                    declared.checks.contains(&descriptor.check),
                    format!("{side}.checks"),
                ),
                (
                    declared.revision.commit == revision.commit,
                    format!("{side}.revision.commit"),
                ),
                // A machine that has only the commit's id cannot know its tree.
                (
                    declared.revision.tree == revision.tree || revision.tree.is_none(),
                    format!("{side}.revision.tree"),
                ),
            ];
            if let Some((_, field)) = agreements.iter().find(|(agrees, _)| !agrees) {
                return refuse(format!(
                    "`{field}` disagrees with the publication `{}`",
                    run.id
                ));
            }
            if !keys.insert((side, &run.key)) {
                return refuse(format!(
                    "`runs[{position}].key`: the {side} has `{}` twice",
                    run.key
                ));
            }
            if side == Side::Base {
                &mut sides.base
            } else {
                &mut sides.head
            }
            .push(publication);
        }
        for (side, publications) in sides.each() {
            let declared = selection.side(side);
            if declared.checks.len() != publications.len() {
                return refuse(format!("`{side}.checks` has a check that `runs` lacks"));
            }
            if declared.revision.tree.is_some()
                && !publications.is_empty()
                && publications
                    .iter()
                    .all(|one| one.manifest().app_context.revision.tree.is_none())
            {
                return refuse(format!(
                    "`{side}.revision.tree` is declared by no publication"
                ));
            }
        }
        for publications in [&mut sides.base, &mut sides.head] {
            publications.sort_by_cached_key(|publication| {
                (
                    publication.manifest().check.clone(),
                    publication.manifest().shard,
                )
            });
        }
        let load = |named: &KnowledgeRef| match Knowledge::parse(documents(&named.manifest_hash)?)?
        {
            found if found.reference() == *named => Ok(found),
            _ => refuse(format!(
                "`knowledge` disagrees with the revision `{}`",
                named.id
            )),
        };
        let knowledge = selection
            .knowledge
            .map(|named| named.as_ref().map(load).transpose());
        let line_map = selection
            .compare
            .line_map
            .map(|digest| LineMap::parse(&documents(&digest)?))
            .transpose()?;
        let knowledge = Sides {
            base: knowledge.base?,
            head: knowledge.head?,
        };
        Ok(Self {
            hash: Digest::of(&text),
            selection,
            text,
            publications: sides,
            knowledge,
            line_map,
        })
    }

    /// What it is of.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The bytes that its selection hash is of.
    pub fn selection_text(&self) -> &[u8] {
        &self.text
    }

    /// Its selection hash.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// Its publications, the base's first.
    pub fn publications(&self) -> impl Iterator<Item = (Side, &Arc<Publication>)> {
        self.publications
            .each()
            .into_iter()
            .flat_map(|(side, publications)| {
                publications
                    .iter()
                    .map(move |publication| (side, publication))
            })
    }

    /// Its knowledge revisions.
    pub fn knowledge(&self) -> &Sides<Option<Knowledge>> {
        &self.knowledge
    }

    /// Whether any publication of `side` was made in a checkout that differed from its commit.
    pub fn is_dirty(&self, side: Side) -> bool {
        self.publications()
            .any(|(own, publication)| own == side && publication.manifest().observed.dirty)
    }

    /// Refuses unless its head is `commit`, or CI's merge of it, with no uncommitted changes. At least
    /// 7 characters of the commit are needed.
    pub fn expect_head(&self, commit: &str) -> Result<()> {
        let is_it = |known: &Option<String>| {
            commit.len() >= 7
                && known
                    .as_ref()
                    .is_some_and(|known| known.to_lowercase().starts_with(&commit.to_lowercase()))
        };
        let (declared, head) = (
            &self.selection.head.revision.commit,
            &self.publications.head,
        );
        if head.is_empty()
            || !(is_it(declared)
                || head
                    .iter()
                    .all(|publication| is_it(&publication.manifest().observed.pull_request_head)))
        {
            Err(Error::Stale(format!(
                "the head is `{}`, not `{commit}`",
                declared.as_deref().unwrap_or(UNKNOWN)
            )))
        } else if self.is_dirty(Side::Head) {
            Err(Error::Stale(format!(
                "the head had uncommitted changes, so it is not `{commit}`"
            )))
        } else {
            Ok(())
        }
    }

    /// What a list shows of it.
    pub fn summary(&self) -> ReviewSummary {
        summarise(&self.selection, self.hash)
    }

    /// The key of its record.
    pub fn key(&self) -> RecordKey {
        RecordKey::new(KIND, self.selection.id)
    }
}

fn summarise(selection: &Selection, selection_hash: Digest) -> ReviewSummary {
    ReviewSummary {
        id: selection.id,
        selection_hash,
        title: exhibit_evidence::text::clip(&selection.title, 200).into_owned(),
        base_commit: selection.base.revision.commit.clone(),
        head_commit: selection.head.revision.commit.clone(),
        created_at: selection.created_at,
    }
}

/// A review's record, which follows from its selection alone.
pub(crate) fn draft(selection: &Selection, text: &[u8]) -> Draft {
    let revisions = selection
        .knowledge
        .each()
        .into_iter()
        .filter_map(|(_, named)| Some(RecordKey::new(knowledge::KIND, (*named)?.id)));
    Draft::new(RecordKey::new(KIND, selection.id), text.to_vec())
        .holding(selection.compare.line_map)
        .needing(
            selection
                .runs
                .iter()
                .map(|run| RecordKey::new(publication::KIND, run.id))
                .chain(revisions),
        )
        .summarised(&summarise(selection, Digest::of(text)))
}
