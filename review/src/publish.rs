//! Publishes selections as reviews, with their findings and notes.

use std::sync::Arc;

use exhibit_capture::{Kind, side_by_side};
use exhibit_cas::{Digest, Draft, Id, Objects, Store, Writer};

use crate::annotation::{Annotation, AnnotationContent};
use crate::cache::{Cache, Weighed};
use crate::catalog::Catalog;
use crate::find::Finder;
use crate::findings::{Findings, Picture};
use crate::history::History;
use crate::method::Method;
use crate::review::{self, Review};
use crate::selection::Selection;
use crate::{Error, Result, excuses};

/// How many bytes of findings stay parsed.
const CACHED_FINDINGS_BYTES: u64 = 64 << 20;

/// Publishes one team's reviews.
#[derive(Debug)]
pub(crate) struct Publisher {
    store: Arc<Store>,
    catalog: Arc<Catalog>,
    finder: Arc<Finder>,
    history: Arc<History>,
    team: String,
    findings: Cache<Findings>,
}

impl Publisher {
    pub(crate) fn new(
        store: Arc<Store>,
        catalog: Arc<Catalog>,
        finder: Arc<Finder>,
        history: Arc<History>,
        team: &str,
    ) -> Self {
        Self {
            store,
            catalog,
            finder,
            history,
            team: team.into(),
            findings: Cache::new(CACHED_FINDINGS_BYTES),
        }
    }

    pub(crate) fn team(&self) -> &str {
        &self.team
    }

    /// What publishing `selection` would give. It keeps nothing.
    pub(crate) fn rehearse(&self, selection: &[u8]) -> Result<(Review, Findings)> {
        let review = self.prepare_for_team(selection)?;
        let findings = Findings::compute_by(
            self.method_of(&review)?,
            &review,
            &*self.store,
            &|picture| Ok(Digest::of(picture.png)),
        )?;
        Ok((review, findings))
    }

    pub(crate) fn publish(&self, selection: &[u8]) -> Result<Review> {
        let review = self.prepare_for_team(selection)?;
        self.commit_review(&review)?;
        Ok(review)
    }

    fn prepare_for_team(&self, selection: &[u8]) -> Result<Review> {
        let review = self.finder.prepare(selection)?;
        if review.selection().team_id != self.team {
            return Err(Error::InvalidSelection(format!(
                "`teamId` must be `{}`",
                self.team
            )));
        }
        // A retry has been checked already, on its own day.
        if self.store.find(&review.key())?.is_none() {
            excuses::check_written(&self.history, &review)?;
        }
        Ok(review)
    }

    /// Publishes a selection that we wrote, with its new `documents`. A new one first comes to name the facts about its files.
    pub(crate) fn commit_selected(
        &self,
        mut review: Review,
        documents: &[Vec<u8>],
    ) -> Result<Review> {
        let writer = self.start_review(&review)?;
        for bytes in documents {
            writer.put(bytes)?;
        }
        let is_new = self.store.find(&review.key())?.is_none();
        let (mut findings, drafts) = self.compute(&writer, &review)?;
        let facts = findings.file_facts(review.selection());
        if is_new && !facts.is_empty() {
            writer.put(&review.freeze(facts))?;
            findings.selection_hash = review.hash();
        }
        self.commit(writer, &review, findings, drafts)?;
        Ok(review)
    }

    /// Writes a review with its publications and findings, together or not at all.
    fn commit_review(&self, review: &Review) -> Result<()> {
        let writer = self.start_review(review)?;
        let (findings, drafts) = self.compute(&writer, review)?;
        self.commit(writer, review, findings, drafts)
    }

    fn start_review(&self, review: &Review) -> Result<Writer<'_>> {
        match self.store.find(&review.key())? {
            Some(first) if first.manifest != review.hash() => {
                return Err(Error::conflict(review.key()));
            }
            Some(_) => {}
            None => self.catalog.fence.require_own(review.project_name())?,
        }
        Ok(self.store.writer()?)
    }

    /// A review's findings, and the records of its publications that are still to be written.
    fn compute(&self, writer: &Writer, review: &Review) -> Result<(Findings, Vec<Draft>)> {
        let method = self.method_of(review)?;
        let keep = |picture: Picture| Ok(writer.put(picture.png)?);
        // Computing may wait for a remote, so it stays on this thread and out of rayon's pool.
        let (findings, drafts) = side_by_side(
            || Findings::compute_by(method, review, &*self.store, &keep),
            || self.missing_publication_drafts(review),
        );
        Ok((findings?, drafts?))
    }

    fn commit(
        &self,
        writer: Writer,
        review: &Review,
        findings: Findings,
        mut drafts: Vec<Draft>,
    ) -> Result<()> {
        check_media(review.selection(), &findings)?;
        let document = findings.to_document();
        let weight = document.size_bytes();
        let findings_draft = findings.draft(review, document);
        let findings_hash = findings_draft.record().manifest;
        drafts.push(review::draft(review.selection(), review.selection_text()));
        drafts.push(findings_draft);
        writer.commit(drafts)?;

        // Whoever publishes a review asks for its findings next.
        let value = Arc::new(findings);
        self.findings
            .get_or_make(findings_hash, || Ok(Weighed { value, weight }))?;
        Ok(())
    }

    fn missing_publication_drafts(&self, review: &Review) -> Result<Vec<Draft>> {
        let mut drafts = Vec::new();
        for publication in review.all_publications() {
            if let Some(draft) = self.catalog.missing_draft(publication)? {
                drafts.push(draft);
            }
        }
        Ok(drafts)
    }

    /// The method that a review pins, or else that of the findings which this store has of it.
    fn method_of(&self, review: &Review) -> Result<Method> {
        if let Some(method) = review.pinned_method() {
            return Ok(method);
        }
        for method in Method::ALL {
            if self
                .store
                .find(&Findings::record_key(review, method.version()))?
                .is_some()
            {
                return Ok(method);
            }
        }
        Ok(Method::NEWEST)
    }

    /// A review's findings. They are computed if this store has none yet.
    pub(crate) fn findings(&self, review: &Review) -> Result<Arc<Findings>> {
        let key = Findings::record_key(review, self.method_of(review)?.version());
        if self.store.find(&key)?.is_none() {
            self.commit_review(review)?;
        }
        let record = self.store.record(&key)?;
        self.findings.get_or_make(record.manifest, || {
            Ok(Weighed {
                value: Arc::new(record.parse_manifest(&*self.store)?),
                weight: self.store.open(&record.manifest)?.size(),
            })
        })
    }

    /// Adds a note to a review, or to its finding `key`.
    pub(crate) fn annotate(
        &self,
        review: &Review,
        id: Id,
        content: AnnotationContent,
        key: Option<String>,
    ) -> Result<Annotation> {
        content.validate()?;
        self.catalog.fence.require_own(review.project_name())?;
        if let Some(key) = &key
            && !self.findings(review)?.has_key(key)
        {
            return Err(Error::NotFound(format!(
                "the review has no finding with the key `{key}`"
            )));
        }
        let draft = Annotation::new(review, id, content, key).draft();
        // A retry meets the first note, which has another time, so the note is read back.
        let record = self.store.commit(draft)?;
        Annotation::parse(&self.store.read(&record.manifest)?)
    }
}

/// Refuses a selection that wants to show something other than an image's finding.
fn check_media(selection: &Selection, findings: &Findings) -> Result<()> {
    let Some(visuals) = &selection.media else {
        return Ok(());
    };
    for (position, visual) in visuals.iter().enumerate() {
        let is_image = findings
            .files
            .iter()
            .any(|file| file.key == visual.key && file.kind == Kind::Image);
        if !is_image {
            return Err(Error::InvalidSelection(format!(
                "`media[{position}].key` is not the key of an image's finding"
            )));
        }
    }
    Ok(())
}
