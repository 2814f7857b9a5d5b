//! The live page, on loopback. Whoever has its address, with the secret in it, is the person who opened it.

mod evidence;
mod guard;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use axum::{Extension, Router, middleware};
use exhibit_cas::Id;
use exhibit_service::{Caller, Failure, Result, Service};

use crate::web::{Visit, broken};
use guard::Guard;
pub(crate) use routes::ROUTES;

/// A server that has its port, and does not answer yet.
pub struct LiveServer {
    listener: TcpListener,
    guard: Guard,
    visit: Arc<Visit>,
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
            visit: Arc::new(Visit {
                service: Arc::new(service),
                caller,
                key,
                place: None,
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
        let mut routes = Router::new();
        for route in ROUTES {
            routes = routes.route(route.path, (route.handler)());
        }
        let app = Router::new()
            .nest(&self.guard.prefix(), routes)
            .layer(Extension(self.visit))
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
