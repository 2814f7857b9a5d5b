//! The live page, on loopback. Whoever has its address, with the secret in it, is the person who opened it.

mod evidence;
mod guard;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, middleware};
use exhibit_cas::{ErrorCode, Id};
use exhibit_service::{Caller, Exit, Failure, Operation, Result, Service, exit_for};

use guard::Guard;

/// A server that has its port, and does not answer yet.
pub struct LiveServer {
    listener: TcpListener,
    guard: Guard,
    live: Arc<Live>,
}

/// What the routes have to work with.
struct Live {
    service: Service,
    caller: Caller,
    /// The file with the private key that signs decisions.
    key: Option<PathBuf>,
}

impl LiveServer {
    /// Port 0 is any that is free.
    pub fn bind(service: Service, caller: Caller, key: Option<PathBuf>, port: u16) -> Result<Self> {
        service.open()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .map_err(|error| Failure::invalid(format!("cannot listen on port {port}: {error}")))?;
        let guard = Guard::new(listener.local_addr().map_err(broken)?.port())?;
        Ok(Self {
            listener,
            guard,
            live: Arc::new(Live {
                service,
                caller,
                key,
            }),
        })
    }

    /// The address of a review's page or, without one, of the newest's.
    pub fn url(&self, review: Option<Id>) -> String {
        match review {
            Some(id) => format!("{}reviews/{id}/", self.guard.root()),
            None => self.guard.root(),
        }
    }

    /// Answers until the process ends.
    pub fn serve(self) -> Result<()> {
        let app = Router::new()
            .nest(&self.guard.prefix(), routes::all())
            .with_state(self.live)
            .layer(middleware::from_fn_with_state(
                Arc::new(self.guard),
                guard::check,
            ));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(broken)?;
        self.listener.set_nonblocking(true).map_err(broken)?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener).map_err(broken)?;
            axum::serve(listener, app).await.map_err(broken)
        })
    }
}

fn broken(error: impl std::fmt::Display) -> Failure {
    Failure::new(
        ErrorCode::IoError,
        format!("the page cannot be served: {error}"),
    )
}

impl Live {
    /// Performs `request` on a thread of its own.
    async fn call<O>(self: &Arc<Self>, request: O) -> Result<O::Reply, Refusal>
    where
        O: Operation<Reply: Send> + Send + 'static,
    {
        let live = self.clone();
        match tokio::task::spawn_blocking(move || live.service.call(&live.caller, request)).await {
            Ok(reply) => Ok(reply?),
            Err(panic) => Err(Failure::new(ErrorCode::Internal, panic.to_string()).into()),
        }
    }
}

/// A failure, as a response.
struct Refusal(Failure);

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::NotAllowed => StatusCode::FORBIDDEN,
            code if exit_for(code) == Exit::Broken => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(self.0.reply())).into_response()
    }
}
