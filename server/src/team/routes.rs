//! The table of a team server's routes, and those of them that the live page lacks.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post, put};
use axum::{Extension, Json, Router};
use exhibit_service::operations::{
    GetMe, ListRemote, MeasureRemote, OfferRecord, ReadRemote, RemotePath, StartParcel, TakeParcel,
};
use exhibit_service::{Access, Failure, Role};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::bodies::Arriving;
use super::front::HEALTH_PATH;
use super::{Team, front, gate, notice, sign_in};
use crate::mcp::HttpCall;
use crate::web::{Answer, Door, Refusal, Route, Visit, broken};

type Shared = Extension<Arc<Team>>;
type Visitor = Extension<Arc<Visit>>;

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
const MCP_METADATA_PATH: &str = "/.well-known/oauth-protected-resource/mcp";

const ROUTES: &[Route] = &[
    Route::new("GET", HEALTH_PATH, Door::Open, || get(health)),
    Route::new("GET", METADATA_PATH, Door::Open, || get(metadata)),
    Route::new("GET", MCP_METADATA_PATH, Door::Open, || get(metadata)),
    Route::new("GET", "/sign-in", Door::Open, || get(notice::sign_in_page)),
    Route::new("POST", "/sign-in", Door::Open, || post(sign_in::with_token)),
    Route::new("GET", sign_in::CALLBACK_PATH, Door::Open, || {
        get(sign_in::finish)
    }),
    Route::new("POST", "/sign-out", Door::Open, || post(sign_in::sign_out)),
    Route::new("GET", "/me", Door::Page(Access::Read), || get(me)),
    Route::new("POST", "/mcp", Door::Program, || post(mcp)),
    Route::new("GET", "/remote/lists", Door::Program, || get(list)),
    Route::new("GET", "/remote/sizes", Door::Program, || get(size)),
    Route::new("GET", "/remote/files", Door::Program, || get(file)),
    Route::new("GET", "/remote/ranges", Door::Program, || get(range)),
    Route::new("POST", "/remote/offers", Door::Program, || post(offer)),
    Route::new("PUT", "/remote/parcels", Door::Upload, || put(parcel)),
];

/// Every route of a team server.
pub fn routes() -> impl Iterator<Item = &'static Route> {
    ROUTES.iter().chain(crate::live::ROUTES)
}

pub(super) fn router(team: &Arc<Team>) -> Router {
    let guard = |door| from_fn_with_state((team.clone(), door), gate::guard);
    let unknown = any(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such address"));
    let mut router = Router::new().fallback_service(unknown.layer(guard(Door::Program)));
    for route in routes() {
        router = router.route(route.path, (route.handler)().layer(guard(route.door)));
    }
    // Only an origin that is allowed gets this far. Its scripts are never sent a cookie's reply.
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::PUT])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::WWW_AUTHENTICATE]);
    router
        // The gate has its own limits.
        .layer(DefaultBodyLimit::disable())
        .layer(Extension(team.clone()))
        .layer(cors)
        .layer(from_fn_with_state(team.clone(), front::receive))
}

async fn health() -> Json<serde_json::Value> {
    Json(json!({"ok": true}))
}

/// RFC 9728 has the resource be the address that this one was made from.
async fn metadata(Extension(team): Shared, request: Request) -> Answer {
    let Some(issuer) = &team.issuer else {
        return Err(Refusal::new(
            StatusCode::NOT_FOUND,
            "this server has no issuer, and takes personal tokens",
        ));
    };
    let path = request
        .uri()
        .path()
        .strip_prefix(METADATA_PATH)
        .unwrap_or_default();
    let metadata = json!({
        "resource": format!("{}{path}", team.url),
        "resource_name": "exhibit",
        "authorization_servers": [issuer.settings.url],
        "scopes_supported": gate::AGENT_SCOPES,
        "bearer_methods_supported": ["header"],
    });
    Ok(Json(metadata).into_response())
}

async fn me(Extension(visit): Visitor) -> Answer {
    visit.answer(GetMe).await
}

async fn mcp(Extension(team): Shared, Extension(visit): Visitor, request: Request) -> Answer {
    let mut caller = visit.caller.clone();
    if let Role::Member(scopes) = caller.role {
        caller.role = Role::Member(scopes.for_agent());
    }
    let call = HttpCall::read(request).await.map_err(broken)?;
    // What no scope would allow is the tool's own error, so that a client does not ask for more in vain.
    if let Some((what, access)) = call.needs()
        && access.scope().is_some()
        && let Some(refusal) = gate::refusal_for(caller.role, access, what)
    {
        return Ok(refusal);
    }
    let origins = team.settings.allowed_origins.iter().chain([&team.url]);
    Ok(call
        .answer(&visit, caller, team.settings.manual, origins)
        .await)
}

async fn list(Extension(visit): Visitor, Query(folder): Query<RemotePath>) -> Answer {
    visit.answer(ListRemote(folder)).await
}

async fn size(Extension(visit): Visitor, Query(file): Query<RemotePath>) -> Answer {
    visit.answer(MeasureRemote(file)).await
}

async fn file(Extension(visit): Visitor, Query(file): Query<RemotePath>) -> Answer {
    Ok(as_download(
        visit
            .call(ReadRemote {
                file,
                stretch: None,
            })
            .await?,
    ))
}

#[derive(Deserialize)]
struct Stretch {
    start: u64,
    length: u64,
}

async fn range(
    Extension(visit): Visitor,
    Query(file): Query<RemotePath>,
    Query(asked): Query<Stretch>,
) -> Answer {
    let stretch = Some((asked.start, asked.length));
    Ok(as_download(visit.call(ReadRemote { file, stretch }).await?))
}

fn as_download(bytes: Vec<u8>) -> Response {
    (
        [(
            header::CONTENT_DISPOSITION,
            HeaderValue::from_static("attachment"),
        )],
        bytes,
    )
        .into_response()
}

async fn offer(Extension(visit): Visitor, Query(place): Query<RemotePath>, body: Bytes) -> Answer {
    visit
        .answer(OfferRecord {
            part: place.part,
            body: body.into(),
        })
        .await
}

async fn parcel(
    Extension(team): Shared,
    Extension(visit): Visitor,
    Query(place): Query<RemotePath>,
    request: Request,
) -> Answer {
    let limits = team.settings.limits;
    let mut file = tokio::fs::File::from_std(visit.call(StartParcel).await?.file);
    let mut arriving = Arriving::new(request.into_body(), limits.upload_bytes, limits)?;
    let unwritten = |error| {
        Failure::from(exhibit_cas::Error::io("write", "the upload".as_ref())(
            error,
        ))
    };
    while let Some(piece) = arriving.next().await? {
        file.write_all(&piece).await.map_err(unwritten)?;
    }
    file.flush().await.map_err(unwritten)?;
    visit
        .answer(TakeParcel {
            part: place.part,
            file: file.into_std().await,
        })
        .await
}
