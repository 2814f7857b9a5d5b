//! Reads a request's body, within a limit on its length and on its slowness.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::Limits;
use crate::web::Refusal;

pub(super) const MAX_FORM_BYTES: u64 = 16 << 10;
pub(super) const MAX_REQUEST_BYTES: u64 = 4 << 20;

/// A body must come at least this fast, on average.
const MIN_BYTES_PER_SECOND: u64 = 8 << 10;

pub(super) struct Arriving {
    pieces: BodyDataStream,
    max_bytes: u64,
    received_bytes: u64,
    patience: Duration,
    started: Instant,
}

impl Arriving {
    /// Refuses at once a body that says it is too long.
    pub(super) fn new(body: Body, max_bytes: u64, limits: Limits) -> Result<Self, Refusal> {
        if body.size_hint().lower() > max_bytes {
            return Err(too_long(max_bytes));
        }
        Ok(Self {
            pieces: body.into_data_stream(),
            max_bytes,
            received_bytes: 0,
            patience: limits.patience,
            started: Instant::now(),
        })
    }

    pub(super) async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let earned = Duration::from_secs(self.received_bytes / MIN_BYTES_PER_SECOND);
        let deadline = Instant::now().min(self.started + earned) + self.patience;
        let piece = match timeout_at(deadline, self.pieces.next()).await {
            Err(_) => {
                return Err(Refusal::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "the request's body came too slowly",
                ));
            }
            Ok(None) => return Ok(None),
            Ok(Some(Err(_))) => {
                return Err(Refusal::new(
                    StatusCode::BAD_REQUEST,
                    "the request's body was cut short",
                ));
            }
            Ok(Some(Ok(piece))) => piece,
        };
        self.received_bytes += piece.len() as u64;
        if self.received_bytes > self.max_bytes {
            return Err(too_long(self.max_bytes));
        }
        Ok(Some(piece))
    }
}

/// The same request, with all of its body in memory.
pub(super) async fn gathered(
    request: Request,
    max_bytes: u64,
    limits: Limits,
) -> Result<Request, Refusal> {
    let (head, body) = request.into_parts();
    let mut arriving = Arriving::new(body, max_bytes, limits)?;
    let mut bytes = Vec::new();
    while let Some(piece) = arriving.next().await? {
        bytes.extend_from_slice(&piece);
    }
    Ok(Request::from_parts(head, bytes.into()))
}

fn too_long(max_bytes: u64) -> Refusal {
    Refusal::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("this request may have at most {max_bytes} bytes"),
    )
}
