//! Sends an original so that a browser never runs it: as a picture or a video, or else as a download.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use exhibit_cas::Object;
use exhibit_evidence::text::file_name;
use http_range::HttpRange;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// The types that can hold no script.
const INERT_TYPES: [&str; 6] = [
    "image/png",
    "image/jpeg",
    "image/webp",
    "image/gif",
    "video/webm",
    "video/mp4",
];
const PIECE_BYTES: u64 = 1 << 20;

pub(super) fn respond(
    object: Object,
    content_type: &str,
    name: &str,
    request: &HeaderMap,
) -> Response {
    let size = object.size();
    let mut response = Response::builder()
        .header(header::ACCEPT_RANGES, "bytes")
        .header(
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; sandbox",
        );
    if INERT_TYPES.contains(&content_type) {
        response = response.header(header::CONTENT_TYPE, content_type);
    } else {
        let name = utf8_percent_encode(file_name(name), NON_ALPHANUMERIC);
        response = response
            .header(header::CONTENT_TYPE, "application/octet-stream")
            .header(
                header::CONTENT_DISPOSITION,
                format!("attachment; filename*=UTF-8''{name}"),
            );
    }

    let mut wanted = 0..size;
    if let Some(asked) = request.get(header::RANGE) {
        match HttpRange::parse_bytes(asked.as_bytes(), size).as_deref() {
            Ok([one]) if one.length > 0 => {
                wanted = one.start..one.start + one.length;
                let range = format!("bytes {}-{}/{size}", wanted.start, wanted.end - 1);
                response = response
                    .status(StatusCode::PARTIAL_CONTENT)
                    .header(header::CONTENT_RANGE, range);
            }
            Ok(_) => {}
            Err(_) => {
                let whole = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
                return (StatusCode::RANGE_NOT_SATISFIABLE, whole).into_response();
            }
        }
    }
    response
        .header(header::CONTENT_LENGTH, wanted.end - wanted.start)
        .body(body(object, wanted))
        .expect("each header is plain ASCII")
}

/// Each piece is proved as it is read. One that fails ends the response short of its length.
fn body(object: Object, wanted: Range<u64>) -> Body {
    let object = Arc::new(object);
    let end = wanted.end;
    let starts = futures::stream::iter(wanted.step_by(PIECE_BYTES as usize));
    Body::from_stream(futures::StreamExt::then(starts, move |start| {
        let object = object.clone();
        async move {
            let length = PIECE_BYTES.min(end - start) as usize;
            let piece =
                tokio::task::spawn_blocking(move || object.read_at(start, length)).await??;
            Ok::<_, axum::BoxError>(piece)
        }
    }))
}
