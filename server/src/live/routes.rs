//! What the page may ask for. Each route is one operation.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use exhibit_cas::Id;
use exhibit_export::{media_type_at, page_without_review};
use exhibit_review::approval::Ruling;
use exhibit_review::{HistoryQuery, Verification};
use exhibit_service::operations::{
    Approve, FindLines, GetHeading, ListOriginals, ListReviews, ListRuns, LongText, OpenMedia,
    OpenOriginal, QueryHistory, ReadDiff, ReadPage, RenderPage, Show,
};
use exhibit_service::{Operation, OriginalRef, Paging, ReviewRef};
use serde::Deserialize;

use super::{Live, Refusal, evidence};

type Shared = State<Arc<Live>>;
type Answer = Result<Response, Refusal>;

pub(super) fn all() -> Router<Arc<Live>> {
    Router::new()
        .route("/", get(newest_review))
        .route("/history", get(history))
        .route("/reviews", get(reviews))
        .route("/reviews/{id}/", get(page))
        .route("/reviews/{id}/heading", get(heading))
        .route("/reviews/{id}/media/{*path}", get(media))
        .route("/reviews/{id}/decisions", post(decide))
        .route("/reviews/{id}/diffs/{key}/text", get(diff_text))
        .route("/reviews/{id}/diffs/{key}/lines", get(diff_lines))
        .route("/runs", get(runs))
        .route("/runs/{id}", get(run))
        .route("/runs/{id}/originals", get(originals))
        .route("/runs/{id}/originals/{blob}", get(original))
        .route("/runs/{id}/originals/{blob}/text", get(original_text))
        .route("/runs/{id}/originals/{blob}/lines", get(original_lines))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    offset: u64,
    query: String,
    check: Option<String>,
    /// What to call a download.
    name: String,
}

impl Parameters {
    fn paging(&self) -> Paging {
        Paging {
            offset: u32::try_from(self.offset).unwrap_or(u32::MAX) as usize,
            ..Paging::default()
        }
    }
}

/// An id is never a path, which a person's requests could otherwise name.
fn review(id: Id) -> ReviewRef {
    ReviewRef::new(id.to_string())
}

fn stored(id: Id, name: String) -> OriginalRef {
    OriginalRef::Stored {
        id: id.to_string(),
        name,
    }
}

async fn as_json<O>(live: Arc<Live>, request: O) -> Answer
where
    O: Operation<Reply: Send> + Send + 'static,
{
    Ok(Json(live.call(request).await?).into_response())
}

async fn newest_review(State(live): Shared) -> Answer {
    let list = live
        .call(ListReviews {
            paging: Paging::default(),
        })
        .await?;
    Ok(match list.reviews.first() {
        Some(newest) => Redirect::to(&format!("reviews/{}/", newest.id)).into_response(),
        None => Html(page_without_review("./")).into_response(),
    })
}

async fn page(State(live): Shared, Path(id): Path<Id>) -> Answer {
    let request = RenderPage {
        review: review(id),
        root: "../../".into(),
    };
    Ok(Html(live.call(request).await?.html).into_response())
}

async fn heading(State(live): Shared, Path(id): Path<Id>) -> Answer {
    as_json(live, GetHeading { review: review(id) }).await
}

async fn media(
    State(live): Shared,
    Path((id, path)): Path<(Id, String)>,
    headers: HeaderMap,
) -> Answer {
    let opened = live
        .call(OpenMedia {
            review: review(id),
            path: path.clone(),
        })
        .await?;
    Ok(evidence::respond(
        opened.object,
        media_type_at(&path),
        &path,
        &headers,
    ))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Deciding {
    keys: Vec<String>,
    decision: Ruling,
    comment: Option<String>,
}

async fn decide(State(live): Shared, Path(id): Path<Id>, Json(asked): Json<Deciding>) -> Answer {
    if asked.keys.is_empty() {
        return Err(exhibit_service::Failure::invalid("`keys` names no finding").into());
    }
    let request = Approve {
        review: id.to_string(),
        keys: asked.keys,
        all: false,
        ruling: asked.decision,
        comment: asked.comment,
        key: live.key.clone(),
        output: None,
        prune: false,
    };
    as_json(live, request).await
}

async fn diff_text(
    State(live): Shared,
    Path((id, key)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    as_json(
        live,
        ReadDiff {
            review: review(id),
            key,
            offset: asked.offset,
        },
    )
    .await
}

async fn diff_lines(
    State(live): Shared,
    Path((id, key)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    let text = LongText::Diff {
        review: review(id),
        key,
    };
    as_json(
        live,
        FindLines {
            text,
            query: asked.query,
        },
    )
    .await
}

async fn history(State(live): Shared, Query(asked): Query<Parameters>) -> Answer {
    let paging = asked.paging();
    let query = HistoryQuery {
        test: Some(asked.query),
        check: asked.check,
        ..HistoryQuery::default()
    };
    as_json(live, QueryHistory { query, paging }).await
}

async fn reviews(State(live): Shared, Query(asked): Query<Parameters>) -> Answer {
    as_json(
        live,
        ListReviews {
            paging: asked.paging(),
        },
    )
    .await
}

async fn runs(State(live): Shared, Query(asked): Query<Parameters>) -> Answer {
    as_json(
        live,
        ListRuns {
            paging: asked.paging(),
            ..ListRuns::default()
        },
    )
    .await
}

async fn run(State(live): Shared, Path(id): Path<Id>) -> Answer {
    as_json(
        live,
        Show {
            id: id.to_string(),
            full: false,
        },
    )
    .await
}

async fn originals(
    State(live): Shared,
    Path(id): Path<Id>,
    Query(asked): Query<Parameters>,
) -> Answer {
    as_json(
        live,
        ListOriginals {
            run: id.to_string(),
            paging: asked.paging(),
        },
    )
    .await
}

async fn original(
    State(live): Shared,
    Path((id, blob)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
    headers: HeaderMap,
) -> Answer {
    let opened = live
        .call(OpenOriginal {
            original: stored(id, blob),
            max_bytes: None,
        })
        .await?;
    Ok(evidence::respond(
        opened.object,
        &opened.facts.content_type,
        &asked.name,
        &headers,
    ))
}

async fn original_text(
    State(live): Shared,
    Path((id, blob)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    let request = ReadPage {
        original: stored(id, blob),
        byte_offset: None,
        max_bytes: None,
        text_offset: Some(asked.offset),
        line: None,
        verify: Verification::Full,
    };
    as_json(live, request).await
}

async fn original_lines(
    State(live): Shared,
    Path((id, blob)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    let text = LongText::Original(stored(id, blob));
    as_json(
        live,
        FindLines {
            text,
            query: asked.query,
        },
    )
    .await
}
