//! What the live page and the team server share: routes, the one who visits them, and refusals.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use exhibit_cas::{Cancellation, ErrorCode};
use exhibit_service::{Access, Caller, Exit, Failure, Operation, Service, exit_for};
use tokio::sync::OwnedSemaphorePermit;

/// Every response has these. An address may hold a secret, so no other site may learn it.
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
];

pub(crate) type Answer = Result<Response, Refusal>;

/// One thing that can be asked for.
pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub(crate) door: Door,
    pub(crate) handler: fn() -> MethodRouter,
}

/// Whom a team server lets through to a route.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Door {
    Open,
    /// Whoever has the access, by a token or by a browser's cookie.
    Page(Access),
    /// Whoever has a token. What is then asked decides which access it needs beyond reading.
    Program,
    /// The same, for a body that is too long to hold in memory.
    Upload,
}

impl Route {
    pub(crate) const fn new(
        method: &'static str,
        path: &'static str,
        door: Door,
        handler: fn() -> MethodRouter,
    ) -> Self {
        Self {
            method,
            path,
            door,
            handler,
        }
    }
}

/// Who is asking, and the service as they may see it. A route reaches the service only through this.
pub(crate) struct Visit {
    pub service: Arc<Service>,
    pub caller: Caller,
    /// The file with the private key that signs decisions.
    pub key: Option<PathBuf>,
    /// Its place among the requests in flight, which it keeps until its work has ended.
    pub place: Option<Arc<OwnedSemaphorePermit>>,
}

/// Stops a request's work when nobody waits for it any more.
pub(crate) struct CancelOnDrop(pub Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Visit {
    /// Performs `request` on a thread of its own.
    pub(crate) async fn call<O>(self: &Arc<Self>, request: O) -> Result<O::Reply, Refusal>
    where
        O: Operation<Reply: Send> + Send + 'static,
    {
        let visit = self.clone();
        let waiting = CancelOnDrop(Cancellation::default());
        let cancellation = waiting.0.clone();
        let work = move || cancellation.govern(|| visit.service.call(&visit.caller, request));
        match tokio::task::spawn_blocking(work).await {
            Ok(reply) => Ok(reply?),
            Err(panic) => Err(Failure::new(ErrorCode::Internal, panic.to_string()).into()),
        }
    }

    /// The operation's reply, as JSON.
    pub(crate) async fn answer<O>(self: &Arc<Self>, request: O) -> Answer
    where
        O: Operation<Reply: Send> + Send + 'static,
    {
        Ok(Json(self.call(request).await?).into_response())
    }
}

pub(crate) fn add_protections(response: &mut Response) {
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
}

pub(crate) fn broken(error: impl std::fmt::Display) -> Failure {
    Failure::new(ErrorCode::IoError, format!("cannot serve: {error}"))
}

/// `count` bytes that nobody can guess, in hex.
pub(crate) fn random_text(count: usize) -> Result<String, Failure> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(broken)?;
    Ok(hex::encode(bytes))
}

/// A failure, as a response. The response carries it as an extension too.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub failure: Arc<Failure>,
    /// The next step, where the failure's code does not tell it.
    hint: Option<&'static str>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let (code, hint) = match status.as_u16() {
            401 => (
                ErrorCode::NotAllowed,
                "send a token as `Authorization: Bearer`, or sign in",
            ),
            403 => (ErrorCode::NotAllowed, "ask the server's operator"),
            404 => (ErrorCode::NotFound, "check the address"),
            408 => (ErrorCode::IoError, "send it again"),
            413 => (
                ErrorCode::LimitExceeded,
                "send less, or ask the server's operator",
            ),
            429 => (ErrorCode::StoreBusy, "wait, and send it again"),
            502 | 503 => (ErrorCode::RemoteUnreachable, "wait, and send it again"),
            _ => (
                ErrorCode::InvalidArgument,
                "correct that, and send it again",
            ),
        };
        Self {
            status,
            failure: Arc::new(Failure::new(code, message)),
            hint: Some(hint),
        }
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let status = match failure.code {
            ErrorCode::NotAllowed => return Self::new(StatusCode::FORBIDDEN, failure.message),
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Conflict => StatusCode::CONFLICT,
            ErrorCode::RemoteUnreachable => StatusCode::BAD_GATEWAY,
            ErrorCode::StoreBusy => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::StoreFull | ErrorCode::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
            code if exit_for(code) == Exit::Broken => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self {
            status,
            failure: Arc::new(failure),
            hint: None,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let reply = match self.hint {
            Some(hint) => self.failure.reply_with(hint),
            None => self.failure.reply(),
        };
        let mut response = (self.status, Json(reply)).into_response();
        if self.status == StatusCode::TOO_MANY_REQUESTS {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        response.extensions_mut().insert(self);
        response
    }
}
