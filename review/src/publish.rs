//! Publishing runs and selections. Reserving, publishing and reading back are separate facts.

use std::sync::Arc;

use exhibit_capture::{Run, Status};
use exhibit_cas::{Digest, Draft, Id, Objects, RecordKey, canonical};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AppContext, Error, Findings, Manifest, Publication, Result, Review, Workspace, findings,
    publication, review,
};

pub(crate) const RESERVATION: &str = "reservation";

/// What was seen of a run. Callers pass it back unread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expected {
    run_id: Id,
    status: Status,
    digest: Digest,
}

/// A request to publish a run under an author's own labels.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Reservation {
    /// A new UUID for the publication.
    pub id: Id,
    /// What to call it.
    pub title: String,
    /// The run's id.
    pub run_id: String,
    /// What was seen of the run.
    pub expected: Expected,
    /// What the author declares was tested.
    pub app_context: AppContext,
}

/// How far a publication has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PublicationState {
    /// Its manifest is fixed and its originals are held.
    Reserved,
    /// A selection may name it.
    Published,
}

impl Workspace {
    fn ended(&self, run: Id) -> Result<(Manifest, Expected)> {
        let manifest = Manifest::of(Run::load(&self.store, run)?);
        let expected = Expected {
            run_id: run,
            status: manifest.status,
            digest: Digest::of(&canonical::to_vec_presorted(&manifest)),
        };
        if manifest.status == Status::Running {
            Err(Error::Nonterminal(run))
        } else {
            Ok((manifest, expected))
        }
    }

    /// What a reservation of `run` must expect. Any run that has ended can be published.
    pub fn review_source(&self, run: Id) -> Result<Expected> {
        Ok(self.ended(run)?.1)
    }

    /// Fixes a publication's manifest, and holds its originals.
    pub fn reserve(&self, request: &Reservation) -> Result<Arc<Publication>> {
        let run = self.resolve(&request.run_id, &[crate::Subject::Run])?.id;
        let (manifest, expected) = self.ended(run)?;
        if expected != request.expected {
            return Err(Error::SourceChanged(run));
        }
        let AppContext {
            app,
            repository,
            revision,
            ..
        } = &request.app_context;
        let labels = [
            ("title", &request.title),
            ("appContext.app", app),
            ("appContext.repository", repository),
        ];
        let revisions = revision
            .commit
            .iter()
            .chain(&revision.tree)
            .map(|id| ("appContext.revision", id));
        if let Some((field, _)) = labels
            .into_iter()
            .chain(revisions)
            .find(|(_, label)| !(1..=1000).contains(&label.len()))
        {
            return Err(Error::Invalid(format!(
                "`{field}` must have 1 to 1,000 bytes"
            )));
        }
        let publication = Publication::new(manifest.relabelled(request));
        let key = RecordKey::new(publication::KIND, request.id);
        let hides_a_run = request.id != run
            && self
                .store
                .find(&RecordKey::new(Run::KINDS[0], request.id))?
                .is_some();
        if hides_a_run
            || self
                .store
                .find(&key)?
                .is_some_and(|published| published.manifest != publication.bytes().digest())
        {
            return Err(exhibit_cas::Error::Conflict(key).into());
        }
        self.store.commit(publication.draft(RESERVATION)?)?;
        Ok(publication)
    }

    /// Publishes the reservation `id`, after verifying every original.
    pub fn publish_reserved(&self, id: Id, manifest_hash: Digest) -> Result<Arc<Publication>> {
        let (_, publication) = self
            .publication_state(id)?
            .ok_or_else(|| Error::NotFound(format!("no reservation has the id `{id}`")))?;
        if publication.bytes().digest() != manifest_hash {
            return Err(Error::ManifestMismatch {
                id,
                actual: publication.bytes().digest(),
            });
        }
        publication
            .manifest()
            .originals
            .par_iter()
            .try_for_each(|original| self.store.open(&original.content_hash)?.verify())?;
        self.store.commit(publication.draft(publication::KIND)?)?;
        Ok(publication)
    }

    /// How far the publication `id` has got, if it is known here. It writes nothing.
    pub fn publication_state(
        &self,
        id: Id,
    ) -> Result<Option<(PublicationState, Arc<Publication>)>> {
        for (kind, state) in [
            (publication::KIND, PublicationState::Published),
            (RESERVATION, PublicationState::Reserved),
        ] {
            if let Some(record) = self.store.find(&RecordKey::new(kind, id))? {
                return Ok(Some((
                    state,
                    Publication::parse(self.store.read(&record.manifest)?)?,
                )));
            }
        }
        Ok(None)
    }

    /// The records to write so that `publications` are published.
    pub(crate) fn drafts_for<'a>(
        &self,
        publications: impl IntoIterator<Item = &'a Arc<Publication>>,
    ) -> Result<Vec<Draft>> {
        let mut drafts = Vec::new();
        for publication in publications {
            let manifest = publication.manifest();
            if manifest.status == Status::Running {
                return Err(Error::Nonterminal(manifest.id));
            }
            if self
                .store
                .find(&RecordKey::new(publication::KIND, manifest.id))?
                .is_none_or(|known| known.manifest != publication.bytes().digest())
            {
                drafts.push(publication.draft(publication::KIND)?);
            }
        }
        Ok(drafts)
    }

    /// What publishing `selection` would give. It keeps nothing, not even the pictures that the findings name.
    pub fn rehearse(&self, selection: &[u8]) -> Result<(Review, Findings)> {
        let review = self.prepare_for_team(selection)?;
        let findings =
            Findings::compute(&review, &self.store, &|picture| Ok(Digest::of(picture.png)))?;
        Ok((review, findings))
    }

    /// Publishes a selection as a review, with its findings. The same selection again is the same review.
    pub fn publish(&self, selection: &[u8]) -> Result<Review> {
        let review = self.prepare_for_team(selection)?;
        self.commit_review(&review, None)?;
        Ok(review)
    }

    fn prepare_for_team(&self, selection: &[u8]) -> Result<Review> {
        let review = self.prepare(selection)?;
        if review.selection().team_id != self.team {
            return Err(Error::InvalidSelection(format!(
                "`teamId` must be `{}`",
                self.team
            )));
        }
        Ok(review)
    }

    /// Writes a review with its publications, `line_map` and findings, together or not at all.
    pub(crate) fn commit_review(
        &self,
        review: &Review,
        line_map: Option<&[u8]>,
    ) -> Result<Arc<Findings>> {
        if self
            .store
            .find(&review.key())?
            .is_some_and(|first| first.manifest != review.hash())
        {
            return Err(exhibit_cas::Error::Conflict(review.key()).into());
        }
        let writer = self.store.writer()?;
        let compute =
            || Findings::compute(review, &self.store, &|picture| Ok(writer.put(picture.png)?));
        let (findings, drafts) = rayon::join(compute, || {
            self.drafts_for(review.publications().map(|(_, publication)| publication))
        });
        let (findings, mut drafts) = (findings?, drafts?);
        let is_image = |key: &String| {
            findings
                .files
                .iter()
                .any(|file| file.key == *key && file.kind == exhibit_capture::Kind::Image)
        };
        if let Some(position) = review
            .selection()
            .media
            .iter()
            .flatten()
            .position(|media| !is_image(&media.key))
        {
            return Err(Error::InvalidSelection(format!(
                "`media[{position}].key` is not the key of an image's finding"
            )));
        }
        line_map.map(|bytes| writer.put(bytes)).transpose()?;
        drafts.extend([
            review::draft(review.selection(), review.selection_text()),
            findings.draft(review),
        ]);
        let manifest = drafts[drafts.len() - 1].record().manifest;
        writer.commit(drafts)?;
        self.findings.get(manifest, || Ok(Arc::new(findings)))
    }

    /// A review's findings. They are computed if this store has none by the present method.
    pub fn findings(&self, review: &Review) -> Result<Arc<Findings>> {
        if self.store.find(&findings::key(review))?.is_none() {
            self.commit_review(review, None)?;
        }
        let record = self.store.record(&findings::key(review))?;
        self.findings.get(record.manifest, || {
            Ok(Arc::new(record.parse_manifest(&self.store)?))
        })
    }
}
