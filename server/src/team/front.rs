//! What every request meets first: the checks of `Host` and `Origin`, and the log.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use exhibit_cas::PROTOCOL_HEADER;
use exhibit_evidence::text::clip;

use super::{Team, notice};
use crate::web::{Refusal, add_protections};

pub(super) const HEALTH_PATH: &str = "/health";
const MAX_LOGGED_PATH_BYTES: usize = 200;

/// A response's word to the log on who was let in.
#[derive(Clone)]
pub(super) struct Admitted(pub String);

pub(super) async fn receive(
    State(team): State<Arc<Team>>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let method = request.method().clone();
    // A query may hold a sign-in's code, so it is never logged.
    let path = clip(request.uri().path(), MAX_LOGGED_PATH_BYTES).into_owned();
    let wants_page = notice::is_wanted(request.headers());

    let mut response = match objection(&team, &request) {
        Some(objection) => Refusal::new(StatusCode::FORBIDDEN, objection).into_response(),
        None => next.run(request).await,
    };
    let refusal = response.extensions().get::<Refusal>().cloned();
    tracing::info!(
        %method,
        path,
        status = response.status().as_u16(),
        caller = response.extensions().get().map(|Admitted(name)| name.as_str()),
        code = refusal.as_ref().map(|refusal| <&str>::from(refusal.failure.code)),
        ms = started.elapsed().as_millis() as u64,
        "request"
    );
    if let Some(refusal) = refusal {
        if refusal.status.is_server_error() {
            tracing::error!(path, failure = %refusal.failure, "a request failed");
        }
        if wants_page {
            notice::explain(&mut response, &refusal, &path);
        }
    }
    add_protections(&mut response);
    response
        .headers_mut()
        .insert(PROTOCOL_HEADER, HeaderValue::from(1));
    response
}

fn objection(team: &Team, request: &Request) -> Option<String> {
    // A load balancer asks by whatever address it has.
    if request.uri().path() == HEALTH_PATH {
        return None;
    }
    let host = request
        .headers()
        .get(header::HOST)
        .map(HeaderValue::as_bytes)
        .unwrap_or_default();
    if !team
        .hosts
        .iter()
        .any(|own| own.as_bytes().eq_ignore_ascii_case(host))
    {
        return Some(format!(
            "the request's `Host` is not that of {}; a proxy must pass it on",
            team.url
        ));
    }
    let origin = request.headers().get(header::ORIGIN)?;
    let mut allowed = team.settings.allowed_origins.iter().chain([&team.url]);
    if allowed.any(|allowed| origin == allowed) {
        return None;
    }
    Some(format!(
        "the request's `Origin` is neither {} nor an `--allow-origin`",
        team.url
    ))
}
