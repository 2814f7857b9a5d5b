//! Keeps out other users of this machine, and other sites in this browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use exhibit_cas::{Digest, ErrorCode};
use exhibit_service::{Failure, Result};

use crate::web::{Refusal, add_protections, random_text};

const SECRET_BYTES: usize = 16;

pub(super) struct Guard {
    port: u16,
    secret: String,
}

impl Guard {
    pub(super) fn new(port: u16) -> Result<Self> {
        Ok(Self {
            port,
            secret: random_text(SECRET_BYTES)?,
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
        Some(objection) => {
            Refusal::from(Failure::new(ErrorCode::NotAllowed, objection)).into_response()
        }
        None => next.run(request).await,
    };
    add_protections(&mut response);
    response
}
