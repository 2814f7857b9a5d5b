//! The `review` action: both sides of the working tree, and then the brief.

use std::time::Duration;

use exhibit_service::operations::{GetJob, IsStale, Job, JobState, StartJob};
use exhibit_service::{Result, ReviewRef};
use serde::Serialize;

use super::review_brief::{self, ReviewBrief};
use crate::mcp::brief::brief;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::waiting::wait_for;

#[derive(Serialize)]
struct JobView {
    state: &'static str,
    request_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stale: bool,
    #[serde(flatten)]
    brief: Option<ReviewBrief>,
}

pub(super) fn review(
    session: &Session,
    request_id: String,
    job: Job,
    detach: bool,
    patience: Duration,
) -> Result<Reply> {
    session.call(StartJob {
        request_id: request_id.clone(),
        job,
        detach,
    })?;
    let look = || {
        session.call(GetJob {
            request_id: request_id.clone(),
        })
    };
    let state = wait_for(session, patience, look, |state| {
        !matches!(state, Some(JobState::Running))
    })?;
    reply(session, &request_id, state.unwrap_or(JobState::Interrupted))
}

pub(super) fn reply(session: &Session, request_id: &str, state: JobState) -> Result<Reply> {
    let mut view = JobView {
        state: "finished",
        request_id: brief(request_id, 200),
        next: None,
        stale: false,
        brief: None,
    };
    match state.unless_failed()? {
        JobState::Running => {
            view.state = "running";
            view.next = Some("call again with this `request_id` and `wait_seconds`");
        }
        JobState::Interrupted => {
            view.state = "interrupted";
            view.next =
                Some("its server ended; repeat the call that started it, with this `request_id`");
        }
        JobState::Reviewed(id) => {
            let review = ReviewRef::new(id.to_string());
            view.stale = session.call(IsStale {
                review: review.clone(),
            })?;
            if view.stale {
                view.next = Some(
                    "the working tree has changed since; call `review` with a new `request_id`",
                );
            }
            view.brief = Some(review_brief::of(session, review, &[], 0)?);
        }
        JobState::Applied | JobState::Failed { .. } => {}
    }
    Ok(Reply::untrusted(view))
}
