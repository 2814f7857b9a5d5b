//! How the runs of an `apply` stand, with what has failed in them.

use std::time::Duration;

use exhibit_capture::Status;
use exhibit_cas::{Digest, ErrorCode, Id};
use exhibit_service::Result;
use exhibit_service::operations::{
    Applied, AppliedCheck, GetApplication, GetJob, GetRun, JobState,
};
use serde::Serialize;

use super::get_run::failed_then_flaky;
use super::review_job;
use super::run_views::CaseView;
use crate::mcp::brief::{Brief, fit, fit_briefly, json_bytes};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::waiting::wait_for;
use crate::mcp::window::{LIST_BYTES, Window};

/// The most that the failures take. They get less where the checks leave less.
const FAILURES_BYTES: usize = 4000;
const STARTING_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Serialize)]
struct Progress {
    state: &'static str,
    request_id: Id,
    fingerprint: Digest,
    checks: Vec<Brief>,
    next_offset: Option<usize>,
    #[serde(flatten)]
    failures: Failures,
}

#[derive(Serialize)]
struct CheckProgress<'a> {
    run_id: Option<Id>,
    #[serde(flatten)]
    check: &'a AppliedCheck,
}

/// The first failed cases and gaps of some runs.
#[derive(Default, Serialize)]
pub(super) struct Failures {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more_failures: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Failed {
    Case {
        run_id: Id,
        #[serde(flatten)]
        case: CaseView,
    },
    Gap {
        run_id: Id,
        gap: Brief,
    },
}

impl Failures {
    pub(super) fn of(session: &Session, runs: &[Id], max_bytes: usize) -> Result<Self> {
        let mut all = Vec::new();
        for &run_id in runs {
            let opened = session.call(GetRun {
                id: run_id.to_string(),
            })?;
            let run = opened.publication.manifest();
            let gaps = fit_briefly(&run.gaps, 400, max_bytes / 4).items;
            all.extend(gaps.into_iter().map(|gap| Failed::Gap { run_id, gap }));
            let cases = failed_then_flaky(run)
                .into_iter()
                .map(|position| Failed::Case {
                    run_id,
                    case: CaseView::of(&run.cases[position], 500),
                });
            // One more than fits shows that the list goes on.
            all.extend(fit(cases, 2 * max_bytes).items);
        }
        let mut fitted = fit(all, max_bytes.min(FAILURES_BYTES));
        if json_bytes(&fitted.items) > max_bytes && fitted.items.pop().is_some() {
            fitted.is_cut = true;
        }
        Ok(Self {
            failures: fitted.items,
            more_failures: fitted.is_cut.then_some("`get_run` pages them all"),
        })
    }
}

fn look_at(session: &Session, request_id: &str) -> Result<Seen> {
    let job = session.call(GetJob {
        request_id: request_id.to_owned(),
    })?;
    match session.call(GetApplication {
        request_id: request_id.to_owned(),
    }) {
        Ok(applied) => Ok(Seen::Runs(applied)),
        Err(absent) if absent.code == ErrorCode::NotFound => Ok(Seen::Job(job.ok_or(absent)?)),
        Err(failure) => Err(failure),
    }
}

/// Gives the process of a detached `apply` time to plan, and to start its runs.
pub(super) fn wait_for_start(session: &Session, request_id: &str) -> Result<()> {
    let has_started = |seen: &Seen| !matches!(seen, Seen::Job(JobState::Running));
    wait_for(
        session,
        STARTING_PATIENCE,
        || look_at(session, request_id),
        has_started,
    )?;
    Ok(())
}

/// What has become of `request_id`, once it has ended or `patience` has.
pub(super) fn of_request(
    session: &Session,
    request_id: &str,
    patience: Duration,
    window: Window,
) -> Result<Reply> {
    match wait_for(
        session,
        patience,
        || look_at(session, request_id),
        Seen::has_ended,
    )? {
        Seen::Runs(applied) => progress(session, &applied, window),
        Seen::Job(state) => review_job::reply(session, request_id, state),
    }
}

enum Seen {
    Runs(Applied),
    /// It is a review, or its runs have yet to start.
    Job(JobState),
}

impl Seen {
    fn has_ended(&self) -> bool {
        match self {
            Self::Runs(applied) => !applied.is_running(),
            Self::Job(state) => !matches!(state, JobState::Running),
        }
    }
}

fn progress(session: &Session, applied: &Applied, window: Window) -> Result<Reply> {
    let page = window.page_of(&applied.checks, |check| {
        let run_id = check.planned.run_id;
        Brief::of(&CheckProgress { run_id, check }, 200)
    });
    let mut troubled = Vec::new();
    for check in &applied.checks {
        if let Some(run) = &check.run
            && run.status != Status::Running
            && (run.status != Status::Passed || run.gap_count > 0)
        {
            troubled.extend(check.planned.run_id);
        }
    }
    Ok(Reply::untrusted(Progress {
        state: if applied.is_running() {
            "running"
        } else {
            "finished"
        },
        request_id: applied.request_id,
        fingerprint: applied.fingerprint,
        failures: Failures::of(
            session,
            &troubled,
            LIST_BYTES.saturating_sub(json_bytes(&page.items)),
        )?,
        checks: page.items,
        next_offset: page.next_offset,
    }))
}
