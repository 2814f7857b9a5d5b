//! Accepts connections, drops those that stall, and ends on a signal.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::Limits;

/// There may be so many connections for each request that may be in flight, and at least the second number.
const CONNECTIONS_PER_REQUEST: u32 = 3;
const MIN_CONNECTIONS: u32 = 64;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long the requests in flight get to finish. Most supervisors kill after 30 seconds.
const DRAINING: Duration = Duration::from_secs(25);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

const TOO_SLOW: &[u8] =
    b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
const TOO_MANY: &[u8] =
    b"HTTP/1.1 429 Too Many Requests\r\nconnection: close\r\ncontent-length: 0\r\nretry-after: 1\r\n\r\n";

/// Hears SIGTERM and Ctrl-C.
pub(super) struct Stop {
    #[cfg(unix)]
    terminate: tokio::signal::unix::Signal,
}

impl Stop {
    pub(super) fn listen() -> io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            terminate: tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?,
        })
    }

    #[cfg(unix)]
    async fn heard(mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    }

    #[cfg(not(unix))]
    async fn heard(self) {
        let _ = tokio::signal::ctrl_c().await;
    }
}

pub(super) async fn serve(
    listener: std::net::TcpListener,
    app: Router,
    limits: Limits,
    stop: Stop,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let most = MIN_CONNECTIONS.max(limits.requests * CONNECTIONS_PER_REQUEST);
    let connections = Arc::new(Semaphore::new(most as usize));
    let closing = CancellationToken::new();
    let mut stop = pin!(stop.heard());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        let mut stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "a connection could not be accepted");
                sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                continue;
            }
        };
        let place = connections.clone().try_acquire_owned();
        let (app, closing) = (app.clone(), closing.clone());
        tokio::spawn(async move {
            match place {
                Ok(_place) => converse(&mut stream, app, limits.patience, closing).await,
                Err(_) => say_last(&mut stream, TOO_MANY, limits.patience).await,
            }
        });
    }

    drop(listener);
    tracing::info!("stopping");
    closing.cancel();
    let is_drained = timeout(DRAINING, connections.acquire_many(most))
        .await
        .is_ok();
    tracing::info!(is_drained, "stopped");
    Ok(())
}

async fn converse(
    stream: &mut TcpStream,
    app: Router,
    patience: Duration,
    closing: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let outcome = {
        let mut guarded = TimeoutWriter::new(&mut *stream);
        guarded.set_timeout(Some(patience));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(patience)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(
                    TokioIo::new(Box::pin(guarded)),
                    TowerToHyperService::new(app)
                )
        );
        match closing.run_until_cancelled(connection.as_mut()).await {
            Some(outcome) => outcome,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    if outcome.is_err_and(|error| error.is_timeout()) {
        say_last(stream, TOO_SLOW, patience).await;
    }
}

async fn say_last(stream: &mut TcpStream, response: &[u8], patience: Duration) {
    // A client that has gone needs no answer.
    let _ = timeout(patience, stream.write_all(response)).await;
}
