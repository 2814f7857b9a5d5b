//! Keeps out other users of this machine, and other sites in this browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use exhibit_cas::{Digest, ErrorCode};
use exhibit_service::{Failure, Result};

use super::{Refusal, broken};

const SECRET_BYTES: usize = 16;

/// Every response has these. The address holds the secret, so no other site may learn it.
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

pub(super) struct Guard {
    port: u16,
    secret: String,
}

impl Guard {
    pub(super) fn new(port: u16) -> Result<Self> {
        let mut secret = [0; SECRET_BYTES];
        getrandom::fill(&mut secret).map_err(broken)?;
        Ok(Self {
            port,
            secret: hex::encode(secret),
        })
    }

    /// How the path of every route starts.
    pub(super) fn prefix(&self) -> String {
        format!("/{}/", self.secret)
    }

    pub(super) fn root(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.prefix())
    }

    fn objection(&self, request: &Request) -> Option<&'static str> {
        let value = |name| request.headers().get(name).map(HeaderValue::as_bytes);
        let host = value(header::HOST).unwrap_or_default();
        // Any other name could be a stranger's, pointed at this machine.
        let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        if !own_hosts.iter().any(|own| own.as_bytes() == host) {
            return Some("the request's `Host` is not this server's");
        }
        let is_own_origin = match value(header::ORIGIN) {
            Some(origin) => origin.strip_prefix(b"http://") == Some(host),
            None => matches!(*request.method(), Method::GET | Method::HEAD),
        };
        if !is_own_origin {
            return Some("the request's `Origin` is not this server's");
        }
        // How long a comparison of hashes takes says nothing of the secret.
        let given = request.uri().path().split('/').nth(1).unwrap_or_default();
        if Digest::of(given.as_bytes()) != Digest::of(self.secret.as_bytes()) {
            return Some(
                "the address lacks this server's secret; use the one that `exhibit open` printed",
            );
        }
        None
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.objection(&request) {
        Some(objection) => Refusal(Failure::new(ErrorCode::NotAllowed, objection)).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
