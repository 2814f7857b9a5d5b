//! One request of the streamable HTTP transport. There are no sessions, so any server can answer any request.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::Response;
use exhibit_service::{Access, Caller};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use url::Url;

use super::handler::Handler;
use super::session::{Manual, Session};
use super::table;
use super::unique_keys::RepeatedKey;
use crate::web::Visit;

pub(crate) struct HttpCall {
    head: Parts,
    body: Bytes,
}

impl HttpCall {
    /// The body's length has been limited already.
    pub(crate) async fn read(request: Request) -> Result<Self, axum::Error> {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await?;
        Ok(Self { head, body })
    }

    /// The tool or action that it calls, with the access that this needs. The tool checks that again.
    pub(crate) fn needs(&self) -> Option<(&'static str, Access)> {
        let message: Value = serde_json::from_slice(&self.body).ok()?;
        if message["method"] != "tools/call" {
            return None;
        }
        let parameters = &message["params"];
        table::find(parameters["name"].as_str()?)
            .ok()?
            .needs(&parameters["arguments"])
    }

    pub(crate) async fn answer(
        self,
        visit: &Visit,
        caller: Caller,
        manual: Manual,
        origins: impl Iterator<Item = &String>,
    ) -> Response {
        let mut session = Session::over_http(visit, caller, manual);
        session.repeated_key = RepeatedKey::find(&self.body);
        let session = Arc::new(session);
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            // The server has checked `Host` for every route.
            .disable_allowed_hosts()
            .with_allowed_origins(origins.filter_map(|origin| with_port(origin)))
            .enforce_origin_validation();
        let sdk = StreamableHttpService::new(
            move || Ok(Handler(session.clone())),
            Arc::new(NeverSessionManager::default()),
            config,
        );
        let request = Request::from_parts(self.head, Body::from(self.body));
        sdk.handle(request).await.map(Body::new)
    }
}

/// The SDK takes an origin without a port for one with any.
fn with_port(origin: &str) -> Option<String> {
    let url = Url::parse(origin).ok()?;
    Some(format!(
        "{}://{}:{}",
        url.scheme(),
        url.host_str()?,
        url.port_or_known_default()?
    ))
}
