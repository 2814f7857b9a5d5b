//! The team server: the page, MCP and a remote, for whoever has a token or is known to the issuer and the operator.
//!
//! A request passes `connection`, `front` and `gate`, in that order, before its route sees it.

mod bodies;
mod connection;
mod front;
mod gate;
mod identity;
mod issuer;
mod members;
mod notice;
mod routes;
mod sign_in;
mod signatures;
mod tokens;

use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use exhibit_cas::http::private_origin;
use exhibit_service::{Failure, Result, Service};
use tokio::sync::Semaphore;
use url::Url;

use crate::mcp::Manual;
use crate::web::broken;
use issuer::Issuer;
pub use issuer::IssuerSettings;
pub use routes::routes;
pub use tokens::{Grant, TokenFiles};

/// So many requests do their work at once. The others in flight wait for a thread.
const WORKING_THREADS: usize = 32;

pub struct Settings {
    pub listen: SocketAddr,
    /// The address that people use, if it is not the one that it listens on.
    pub url: Option<String>,
    /// The other sites whose scripts may call it with a token.
    pub allowed_origins: Vec<String>,
    pub issuer: Option<IssuerSettings>,
    pub tokens: TokenFiles,
    /// The file with the private key that signs the decisions made here.
    pub key: Option<PathBuf>,
    /// Whether the service's remote is a directory of the server's own.
    pub owns_remote: bool,
    pub limits: Limits,
    pub manual: Manual,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub upload_bytes: u64,
    pub requests: u32,
    /// How long a client may keep the server waiting.
    pub patience: Duration,
}

/// What every request has to work with.
struct Team {
    /// Its origin, with no slash at the end.
    url: String,
    /// What a request's `Host` may be.
    hosts: Vec<String>,
    settings: Settings,
    issuer: Option<Issuer>,
    service: Arc<Service>,
    /// The service for each collection that a token or a member is confined to.
    confined: Mutex<HashMap<String, Arc<Service>>>,
    places: Arc<Semaphore>,
}

/// A server that has its port, and does not answer yet.
pub struct TeamServer {
    listener: TcpListener,
    team: Arc<Team>,
    runtime: tokio::runtime::Runtime,
    stop: connection::Stop,
}

impl TeamServer {
    pub fn bind(service: Service, mut settings: Settings) -> Result<Self> {
        if settings.url.is_none() && !settings.listen.ip().is_loopback() {
            return Err(Failure::invalid(
                "beyond loopback it needs `--url`, with the `https://` address of the TLS proxy in front of it",
            ));
        }
        let listener = TcpListener::bind(settings.listen).map_err(|error| {
            Failure::invalid(format!("cannot listen on {}: {error}", settings.listen))
        })?;
        let local = listener.local_addr().map_err(broken)?;
        settings.listen = local;
        let url = private_origin(settings.url.as_ref().unwrap_or(&format!("http://{local}")))
            .map_err(|reason| Failure::invalid(format!("`--url`: {reason}")))?;
        for origin in &mut settings.allowed_origins {
            *origin = origin_of(origin)?;
        }

        let issuer = match settings.issuer.take() {
            Some(issuer) => Some(Issuer::new(issuer, &url)?),
            None => None,
        };
        let own_host = url.split_once("://").map_or("", |(_, host)| host);
        let port = local.port();
        let team = Team {
            hosts: vec![
                own_host.into(),
                local.to_string(),
                format!("localhost:{port}"),
                format!("127.0.0.1:{port}"),
            ],
            issuer,
            service: Arc::new(service.hosted_at(&url, settings.owns_remote)?),
            confined: Mutex::default(),
            places: Arc::new(Semaphore::new(settings.limits.requests as usize)),
            url,
            settings,
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .max_blocking_threads(WORKING_THREADS)
            .enable_all()
            .build()
            .map_err(broken)?;
        // From here on a signal ends it cleanly, however soon after its address was printed.
        let stop = runtime
            .block_on(async { connection::Stop::listen() })
            .map_err(broken)?;
        Ok(Self {
            listener,
            team: Arc::new(team),
            runtime,
            stop,
        })
    }

    pub fn url(&self) -> &str {
        &self.team.url
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.team.settings.listen
    }

    /// Answers until it is told to stop, and then finishes the requests in flight.
    pub fn serve(self) -> Result<()> {
        let service = self.team.service.clone();
        std::thread::spawn(move || {
            if let Err(failure) = service.catch_up() {
                tracing::warn!(%failure, "the remote could not be read");
            }
        });
        let app = routes::router(&self.team);
        let served = connection::serve(self.listener, app, self.team.settings.limits, self.stop);
        let outcome = self.runtime.block_on(served).map_err(broken);
        // Whatever still runs has no client, and every write is safe to cut short.
        self.runtime.shutdown_background();
        outcome
    }
}

fn origin_of(given: &str) -> Result<String> {
    match Url::parse(given).map(|url| url.origin()) {
        Ok(origin) if origin.is_tuple() => Ok(origin.ascii_serialization()),
        _ => Err(Failure::invalid(format!(
            "`--allow-origin`: `{given}` is not an origin such as `https://app.example`"
        ))),
    }
}

impl Team {
    fn service_for(&self, collection: Option<&str>) -> Result<Arc<Service>> {
        let Some(collection) = collection else {
            return Ok(self.service.clone());
        };
        let mut confined = self.confined.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(service) = confined.get(collection) {
            return Ok(service.clone());
        }
        let service = Arc::new(self.service.confined_to(collection)?);
        confined.insert(collection.into(), service.clone());
        Ok(service)
    }
}
