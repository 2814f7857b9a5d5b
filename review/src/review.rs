//! A selection together with the manifests that it names, checked against each other.

use std::collections::HashSet;
use std::sync::Arc;

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Draft, Id, RecordKey, Timestamp, canonical};
use exhibit_diff::Noise;
use exhibit_evidence::text;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::compare::select::DEFAULT_TITLE;
use crate::file_facts::FileFacts;
use crate::knowledge::Knowledge;
use crate::line_map::LineMap;
use crate::method::Method;
use crate::past::Past;
use crate::publication::{Publication, UNKNOWN};
use crate::selection::{KnowledgeRef, ParsedSelection, Selection};
use crate::sides::{Side, Sides};
use crate::source::SourceDocument;
use crate::supplements::Supplements;
use crate::{Error, Result};

/// The label by which the records that belong to a review are found from its id.
pub(crate) const REVIEW_LABEL: &str = "review";

/// How much of a commit's id is enough to name it.
const MIN_COMMIT_PREFIX: usize = 7;
const SUMMARY_TITLE_BYTES: usize = 200;

/// A selection that agrees with all that it names.
#[derive(Debug)]
pub struct Review {
    selection: Selection,
    text: Vec<u8>,
    hash: Digest,
    pinned_method: Option<Method>,
    pub(crate) publications: Sides<Vec<Arc<Publication>>>,
    pub(crate) knowledge: Sides<Option<Knowledge>>,
    pub(crate) line_map: Option<LineMap>,
    pub(crate) source: Option<SourceDocument>,
    pub(crate) supplements: Supplements,
    pub(crate) file_facts: Option<FileFacts>,
    pub(crate) past: Option<Past>,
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
type Documents<'a> = &'a (dyn Fn(&Digest) -> Result<Vec<u8>> + Sync);

fn refuse<T>(reason: String) -> Result<T> {
    Err(Error::InvalidSelection(reason))
}

impl Review {
    /// Reads a selection, and through `documents` the manifests and other documents that it names by digest.
    pub fn assemble(
        selection: &[u8],
        documents: &(dyn Fn(&Digest) -> Result<Vec<u8>> + Sync),
    ) -> Result<Self> {
        let parsed = Selection::parse(selection)?;
        let publications = parsed
            .selection
            .named_publications()
            .par_iter()
            .map(|(_, manifest_hash)| Publication::parse(documents(manifest_hash)?))
            .collect::<Result<_>>()?;
        Self::join(parsed, publications, documents)
    }

    /// Checks a selection against its `publications`, which are in the order of [`Selection::named_publications`].
    pub(crate) fn join(
        parsed: ParsedSelection,
        mut publications: Vec<Arc<Publication>>,
        documents: Documents,
    ) -> Result<Self> {
        let ParsedSelection { selection, text } = parsed;
        let supplements =
            Supplements::of(&selection, publications.split_off(selection.runs.len()))?;
        if publications.is_empty() {
            return refuse("`runs` is empty".into());
        }
        check_labels(&selection, &publications)?;
        check_runs(&selection, &publications)?;
        let publications = sort_into_sides(&selection, publications);
        check_sides(&selection, &publications)?;

        let knowledge = selection
            .knowledge
            .map(|named| load_knowledge(*named, documents));
        let line_map = match selection.compare.line_map {
            Some(digest) => Some(LineMap::parse(&documents(&digest)?)?),
            None => None,
        };
        let source = match selection.compare.source {
            Some(digest) => Some(SourceDocument::parse(&documents(&digest)?)?),
            None => None,
        };
        let file_facts = match selection.compare.contents {
            Some(digest) => Some(FileFacts::parse(&documents(&digest)?)?),
            None => None,
        };
        let file_facts = file_facts.filter(|facts| facts.apply_to(&selection));
        let past = match selection.compare.history {
            Some(digest) => Some(Past::parse(&documents(&digest)?)?),
            None => None,
        };
        Ok(Self {
            hash: Digest::of(&text),
            pinned_method: Method::pinned(selection.compare.method)?,
            selection,
            text,
            publications,
            knowledge: Sides {
                base: knowledge.base?,
                head: knowledge.head?,
            },
            line_map,
            source,
            supplements,
            file_facts,
            past,
        })
    }

    /// The review of another `selection` of the same publications.
    pub(crate) fn revised(&self, selection: &Selection, documents: Documents) -> Result<Self> {
        Self::assemble(&canonical::to_vec(selection), &|digest| {
            let mut own = self
                .all_publications()
                .map(|publication| publication.bytes());
            match own.find(|bytes| bytes.digest() == *digest) {
                Some(bytes) => Ok(bytes.read_at(0, usize::MAX)?),
                None => documents(digest),
            }
        })
    }

    /// Makes its selection name `facts`, which gives it another hash. Returns their bytes.
    pub(crate) fn freeze(&mut self, facts: FileFacts) -> Vec<u8> {
        let bytes = canonical::to_vec(&facts);
        self.file_facts = Some(facts);
        self.selection.compare.contents = Some(Digest::of(&bytes));
        self.text = canonical::to_vec(&self.selection);
        self.hash = Digest::of(&self.text);
        bytes
    }

    /// Whether its selection's hash pins what comparing showed of each file.
    #[doc(hidden)]
    pub fn is_frozen_with_contents(&self) -> bool {
        self.file_facts.is_some()
    }

    /// What it is of.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Its title, unless that is only the name of its branch or the one that any review gets.
    #[doc(hidden)]
    pub fn chosen_title(&self) -> Option<&str> {
        let title = self.selection().title.as_str();
        let mut branches = self
            .publications()
            .map(|(_, run)| run.manifest().observed.branch.as_deref());
        let is_default = title == DEFAULT_TITLE || branches.any(|branch| branch == Some(title));
        (!is_default).then_some(title)
    }

    /// What it says that it covers, unless that is only the names of its checks.
    #[doc(hidden)]
    pub fn chosen_scope(&self) -> Option<&str> {
        let label = self.selection().scope.label.as_str();
        let is_check = |name| {
            self.publications()
                .any(|(_, run)| run.manifest().check == name)
        };
        (!label.is_empty() && !label.split(", ").all(is_check)).then_some(label)
    }

    /// The bytes that its selection hash is of.
    pub fn selection_text(&self) -> &[u8] {
        &self.text
    }

    /// Its selection hash.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The method that its selection names, if it names one.
    #[doc(hidden)]
    pub fn pinned_method(&self) -> Option<Method> {
        self.pinned_method
    }

    /// Its publications, the base's first.
    pub fn publications(&self) -> impl Iterator<Item = (Side, &Arc<Publication>)> {
        self.publications.items()
    }

    /// Its publications, and then its supplements.
    pub(crate) fn all_publications(&self) -> impl Iterator<Item = &Arc<Publication>> {
        let own = self.publications().map(|(_, publication)| publication);
        own.chain(self.supplements.all())
    }

    /// Its knowledge revisions.
    pub fn knowledge(&self) -> &Sides<Option<Knowledge>> {
        &self.knowledge
    }

    /// Whether any publication of `side` was made in a checkout that differed from its commit.
    pub fn is_dirty(&self, side: Side) -> bool {
        let publications = self.publications.get(side);
        publications
            .iter()
            .any(|publication| publication.manifest().observed.dirty)
    }

    /// Refuses unless its head is `commit`, or CI's merge of it, with no uncommitted changes. At least
    /// 7 characters of the commit are needed.
    pub fn expect_head(&self, commit: &str) -> Result<()> {
        if !self.has_head(commit) {
            let declared = self.selection.head.revision.commit.as_deref();
            return Err(Error::Stale(format!(
                "the head is `{}`, not `{commit}`",
                declared.unwrap_or(UNKNOWN)
            )));
        }
        if self.is_dirty(Side::Head) {
            return Err(Error::Stale(format!(
                "the head had uncommitted changes, so it is not `{commit}`"
            )));
        }
        Ok(())
    }

    /// Whether the head is the commit that starts with `prefix`, or CI's merge of it.
    fn has_head(&self, prefix: &str) -> bool {
        let head = &self.publications.head;
        if head.is_empty() || prefix.len() < MIN_COMMIT_PREFIX {
            return false;
        }
        let prefix = prefix.to_lowercase();
        let matches = |commit: &Option<String>| match commit {
            Some(commit) => commit.to_lowercase().starts_with(&prefix),
            None => false,
        };
        matches(&self.selection.head.revision.commit)
            || head
                .iter()
                .all(|publication| matches(&publication.manifest().observed.pull_request_head))
    }

    /// The project of its head or, failing that, of its base.
    pub(crate) fn project_name(&self) -> &str {
        let runs = self.publications.head.iter().chain(&self.publications.base);
        let mut names = runs.map(|run| run.manifest().project_name());
        names.find(|name| *name != UNKNOWN).unwrap_or(UNKNOWN)
    }
    /// What a list shows of it.
    pub fn summary(&self) -> ReviewSummary {
        summarise(&self.selection, self.hash)
    }

    /// The key of its record.
    pub fn key(&self) -> RecordKey {
        RecordKind::Review.key(self.selection.id)
    }

    /// What its rules overlook.
    pub(crate) fn noise(&self) -> Result<Noise> {
        let rules = &self.selection.compare.rules;
        rules
            .iter()
            .map(|rule| rule.regex().map_err(Error::InvalidSelection))
            .collect()
    }

    /// The length of its selection, and of the manifests that it keeps in memory.
    pub(crate) fn size_bytes(&self) -> u64 {
        let mut size_bytes = self.text.len() as u64;
        for publication in self.all_publications() {
            size_bytes += publication.bytes().size();
        }
        for (_, revision) in self.knowledge.each() {
            if let Some(revision) = revision {
                size_bytes += revision.bytes.len() as u64;
            }
        }
        size_bytes
    }
}

/// Checks the selection's app and repository against those that its publications declare.
fn check_labels(selection: &Selection, publications: &[Arc<Publication>]) -> Result<()> {
    let mut apps = Vec::new();
    let mut repositories = Vec::new();
    for publication in publications {
        let context = &publication.manifest().app_context;
        apps.push(context.app.as_str());
        repositories.push(context.repository.as_str());
    }
    check_label("app", &selection.app, apps)?;
    check_label("repository", &selection.repository, repositories)
}

/// An unknown label agrees with any other. Where all are unknown, the selection's must be too.
fn check_label(field: &str, ours: &str, mut declared: Vec<&str>) -> Result<()> {
    declared.retain(|theirs| *theirs != UNKNOWN);
    if declared.is_empty() {
        declared.push(UNKNOWN);
    }
    for theirs in declared {
        if theirs != ours {
            return refuse(format!(
                "`{field}` is `{ours}`, and a publication declares `{theirs}`"
            ));
        }
    }
    Ok(())
}

/// Checks each of the selection's runs against its publication.
fn check_runs(selection: &Selection, publications: &[Arc<Publication>]) -> Result<()> {
    let mut keys = HashSet::new();
    for (position, (run, publication)) in selection.runs.iter().zip(publications).enumerate() {
        if let Some(field) = disagreeing_field(selection, position, publication) {
            return refuse(format!(
                "`{field}` disagrees with the publication `{}`",
                run.id
            ));
        }
        if !keys.insert((run.side, &run.key)) {
            return refuse(format!(
                "`runs[{position}].key`: the {} has `{}` twice",
                run.side, run.key
            ));
        }
    }
    Ok(())
}

/// The first field of `selection` that disagrees with the publication of its run at `position`.
fn disagreeing_field(
    selection: &Selection,
    position: usize,
    publication: &Publication,
) -> Option<String> {
    let run = &selection.runs[position];
    let descriptor = publication.descriptor();
    if run.manifest_hash != descriptor.manifest_hash {
        return Some(format!("runs[{position}].manifestHash"));
    }
    if run.id != descriptor.id {
        return Some(format!("runs[{position}].id"));
    }
    if run.key != descriptor.check.key {
        return Some(format!("runs[{position}].key"));
    }

    let side = run.side;
    let declared = selection.side(side);
    let revision = &publication.manifest().app_context.revision;
    if !declared.checks.contains(&descriptor.check) {
        return Some(format!("{side}.checks"));
    }
    if declared.revision.commit != revision.commit {
        return Some(format!("{side}.revision.commit"));
    }
    // A machine that has only the commit's id cannot know its tree.
    if revision.tree.is_some() && declared.revision.tree != revision.tree {
        return Some(format!("{side}.revision.tree"));
    }
    None
}

/// Gives each side its publications, in the order of their checks and shards.
fn sort_into_sides(
    selection: &Selection,
    publications: Vec<Arc<Publication>>,
) -> Sides<Vec<Arc<Publication>>> {
    let mut sides = Sides::<Vec<_>>::default();
    for (run, publication) in selection.runs.iter().zip(publications) {
        sides.get_mut(run.side).push(publication);
    }
    for publications in [&mut sides.base, &mut sides.head] {
        publications.sort_by_cached_key(|publication| {
            let manifest = publication.manifest();
            (manifest.check.clone(), manifest.shard)
        });
    }
    sides
}

/// Checks that neither side declares what none of its publications does.
fn check_sides(selection: &Selection, sides: &Sides<Vec<Arc<Publication>>>) -> Result<()> {
    for (side, publications) in sides.each() {
        let declared = selection.side(side);
        if declared.checks.len() != publications.len() {
            return refuse(format!("`{side}.checks` has a check that `runs` lacks"));
        }
        let is_tree_known = publications
            .iter()
            .any(|publication| publication.manifest().app_context.revision.tree.is_some());
        if declared.revision.tree.is_some() && !publications.is_empty() && !is_tree_known {
            return refuse(format!(
                "`{side}.revision.tree` is declared by no publication"
            ));
        }
    }
    Ok(())
}

fn load_knowledge(named: Option<KnowledgeRef>, documents: Documents) -> Result<Option<Knowledge>> {
    let Some(named) = named else {
        return Ok(None);
    };
    let revision = Knowledge::parse(documents(&named.manifest_hash)?)?;
    if revision.reference() != named {
        return refuse(format!(
            "`knowledge` disagrees with the revision `{}`",
            named.id
        ));
    }
    Ok(Some(revision))
}

fn summarise(selection: &Selection, selection_hash: Digest) -> ReviewSummary {
    ReviewSummary {
        id: selection.id,
        selection_hash,
        title: text::clip(&selection.title, SUMMARY_TITLE_BYTES).into_owned(),
        base_commit: selection.base.revision.commit.clone(),
        head_commit: selection.head.revision.commit.clone(),
        created_at: selection.created_at,
    }
}

/// A review's record, which follows from its selection alone.
pub(crate) fn draft(selection: &Selection, text: &[u8]) -> Draft {
    let mut needed = Vec::new();
    for (id, _) in selection.named_publications() {
        needed.push(RecordKind::Publication.key(id));
    }
    for (_, named) in selection.knowledge.each() {
        if let Some(named) = named {
            needed.push(RecordKind::Knowledge.key(named.id));
        }
    }
    Draft::new(RecordKind::Review.key(selection.id), text.to_vec())
        .holding(
            selection
                .compare
                .documents()
                .into_iter()
                .map(|(_, digest)| digest),
        )
        .needing(needed)
        .summarised(&summarise(selection, Digest::of(text)))
}
