//! Publishing a run under an author's own labels, a step at a time.

use exhibit_cas::{Digest, Id};
use exhibit_review::{
    AppContext, Descriptor, Error, Expected, Publication, PublicationState, Reservation, Subject,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, ResolvedFrom, Result};

/// Says whether a run can be published, and what a reservation of it must expect.
#[derive(JsonSchema)]
pub struct GetReviewSource {
    pub run: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewSource {
    run_id: Id,
    #[serde(flatten)]
    eligibility: Eligibility,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
enum Eligibility {
    Eligible { expected: Expected },
    Refused { reason: &'static str },
}

impl Operation for GetReviewSource {
    const NAME: &str = "get_review_source";
    const ACCESS: Access = Access::Read;
    type Reply = ReviewSource;

    fn perform(self, call: &Call) -> Result<ReviewSource> {
        let workspace = call.workspace()?;
        let found = workspace.resolve(&self.run, &[Subject::Run])?;
        let eligibility = match workspace.review_source(found.id) {
            Ok(expected) => Eligibility::Eligible { expected },
            Err(error @ Error::Nonterminal(_)) => Eligibility::Refused {
                reason: error.code(),
            },
            Err(error) => return Err(error.into()),
        };
        Ok(ReviewSource {
            run_id: found.id,
            eligibility,
            resolved: found.into(),
        })
    }
}

/// Fixes a publication's manifest, and holds its originals.
#[derive(JsonSchema)]
pub struct Reserve {
    pub reservation: Reservation,
}

/// How far a write got a publication.
#[derive(Serialize, JsonSchema)]
pub struct PublicationStep {
    state: PublicationState,
    id: Id,
    manifest_hash: Digest,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

impl PublicationStep {
    fn new(state: PublicationState, publication: &Publication, resolved: ResolvedFrom) -> Self {
        Self {
            state,
            id: publication.manifest().id,
            manifest_hash: publication.bytes().digest(),
            resolved,
        }
    }
}

impl Operation for Reserve {
    const NAME: &str = "reserve";
    const ACCESS: Access = Access::Publish;
    type Reply = PublicationStep;

    fn perform(mut self, call: &Call) -> Result<PublicationStep> {
        call.project()?
            .secrets(&[])?
            .redact(&mut self.reservation.title);
        let publication = call.workspace()?.reserve(&self.reservation)?;
        Ok(PublicationStep::new(
            PublicationState::Reserved,
            &publication,
            ResolvedFrom::default(),
        ))
    }
}

/// Publishes a reservation, after verifying every original.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct PublishReservation {
    pub id: String,
    pub manifest_hash: Digest,
}

impl Operation for PublishReservation {
    const NAME: &str = "publish_reservation";
    const ACCESS: Access = Access::Publish;
    type Reply = PublicationStep;

    fn perform(self, call: &Call) -> Result<PublicationStep> {
        let workspace = call.workspace()?;
        let found = workspace.resolve(&self.id, &[Subject::Reservation])?;
        let publication = workspace.publish_reserved(found.id, self.manifest_hash)?;
        call.share(found.id)?;
        Ok(PublicationStep::new(
            PublicationState::Published,
            &publication,
            found.into(),
        ))
    }
}

/// Says how far a publication has got, as after a lost reply.
#[derive(JsonSchema)]
pub struct GetPublication {
    pub id: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum PublicationProgress {
    Known(Box<KnownPublication>),
    Unconfirmed {
        /// Always `unconfirmed`.
        state: &'static str,
        id: String,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct KnownPublication {
    state: PublicationState,
    id: Id,
    /// Always `verified`: the descriptor was read back from the stored manifest.
    descriptor_state: &'static str,
    descriptor: Descriptor,
    #[serde(rename = "appContext")]
    app_context: AppContext,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

impl Operation for GetPublication {
    const NAME: &str = "get_publication";
    const ACCESS: Access = Access::Read;
    type Reply = PublicationProgress;

    fn perform(self, call: &Call) -> Result<PublicationProgress> {
        let workspace = call.workspace()?;
        let unconfirmed = PublicationProgress::Unconfirmed {
            state: "unconfirmed",
            id: self.id.clone(),
        };
        let found = match workspace.resolve(&self.id, &[Subject::Reservation]) {
            Ok(found) => found,
            Err(Error::NotFound(_)) => return Ok(unconfirmed),
            Err(error) => return Err(error.into()),
        };
        let Some((state, publication)) = workspace.publication_state(found.id)? else {
            return Ok(unconfirmed);
        };
        Ok(PublicationProgress::Known(Box::new(KnownPublication {
            state,
            id: found.id,
            descriptor_state: "verified",
            descriptor: publication.descriptor(),
            app_context: publication.manifest().app_context.clone(),
            resolved: found.into(),
        })))
    }
}
