//! What the page may ask for. Each route is one operation.

use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Extension, Json};
use exhibit_cas::{Id, IdPrefix};
use exhibit_export::{media_type_at, page_without_review};
use exhibit_review::approval::Ruling;
use exhibit_review::{HistoryQuery, Verification};
use exhibit_service::operations::{
    Approve, FindLines, GetHeading, GetReview, ListOriginals, ListReviews, ListRuns, LongText,
    OpenMedia, OpenOriginal, QueryHistory, ReadDiff, ReadPage, RenderPage, Show,
};
use exhibit_service::{Access, Failure, Operation, OriginalRef, Paging, ReviewRef};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::evidence;
use crate::web::{Answer, Door, Refusal, Route, Visit};

type Visitor = Extension<Arc<Visit>>;

const READ: Door = Door::Page(Access::Read);

pub(crate) const ROUTES: &[Route] = &[
    Route::new("GET", "/", READ, || get(newest_review)),
    Route::new("GET", "/browse", READ, || get(browse)),
    Route::new("GET", "/history", READ, || get(history)),
    Route::new("GET", "/reviews", READ, || get(reviews)),
    Route::new("GET", "/reviews/{id}", READ, || get(to_page)),
    Route::new("GET", "/reviews/{id}/", READ, || get(page)),
    Route::new("GET", "/reviews/{id}/findings/{key}", READ, || {
        get(finding_page)
    }),
    Route::new("GET", "/reviews/{id}/heading", READ, || get(heading)),
    Route::new("GET", "/reviews/{id}/media/{*path}", READ, || get(media)),
    Route::new(
        "POST",
        "/reviews/{id}/decisions",
        Door::Page(Approve::ACCESS),
        || post(decide),
    ),
    Route::new("GET", "/reviews/{id}/diffs/{key}/text", READ, || {
        get(diff_text)
    }),
    Route::new("GET", "/reviews/{id}/diffs/{key}/lines", READ, || {
        get(diff_lines)
    }),
    Route::new("GET", "/runs", READ, || get(runs)),
    Route::new("GET", "/runs/{id}", READ, || get(run)),
    Route::new("GET", "/runs/{id}/", READ, || get(run_page)),
    Route::new("GET", "/runs/{id}/originals", READ, || get(originals)),
    Route::new("GET", "/runs/{id}/originals/{blob}", READ, || get(original)),
    Route::new("GET", "/runs/{id}/originals/{blob}/text", READ, || {
        get(original_text)
    }),
    Route::new("GET", "/runs/{id}/originals/{blob}/lines", READ, || {
        get(original_lines)
    }),
];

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

async fn browse() -> Html<String> {
    Html(page_without_review("./"))
}

/// What follows a `#` is lost on the way through a sign-in, so a finding and a run have paths too.
async fn finding_page(Path((_, key)): Path<(Id, String)>) -> Redirect {
    Redirect::to(&format!(
        "../#finding={}",
        utf8_percent_encode(&key, NON_ALPHANUMERIC)
    ))
}

async fn run_page(Path(id): Path<Id>) -> Redirect {
    Redirect::to(&format!("../../browse#view=run&run={id}"))
}

async fn newest_review(Extension(visit): Visitor) -> Answer {
    let list = visit
        .call(ListReviews {
            paging: Paging::default(),
        })
        .await?;
    Ok(match list.reviews.first() {
        Some(newest) => Redirect::to(&format!("reviews/{}/", newest.id)).into_response(),
        None => Html(page_without_review("./")).into_response(),
    })
}

/// The review whose id starts with `prefix`.
async fn whole_id(visit: &Arc<Visit>, prefix: &str) -> Result<Id, Refusal> {
    let prefix: IdPrefix = prefix.parse().map_err(Failure::from)?;
    let review = ReviewRef::new(prefix.to_string());
    Ok(visit.call(GetReview { review }).await?.verdict.heading.id)
}

async fn to_page(Extension(visit): Visitor, Path(given): Path<String>) -> Answer {
    Ok(Redirect::to(&format!("{}/", whole_id(&visit, &given).await?)).into_response())
}

async fn page(Extension(visit): Visitor, Path(given): Path<String>) -> Answer {
    let Ok(id) = given.parse() else {
        return Ok(
            Redirect::to(&format!("../{}/", whole_id(&visit, &given).await?)).into_response(),
        );
    };
    let request = RenderPage {
        review: review(id),
        root: "../../".into(),
    };
    Ok(Html(visit.call(request).await?.html).into_response())
}

async fn heading(Extension(visit): Visitor, Path(id): Path<Id>) -> Answer {
    visit.answer(GetHeading { review: review(id) }).await
}

async fn media(
    Extension(visit): Visitor,
    Path((id, path)): Path<(Id, String)>,
    headers: HeaderMap,
) -> Answer {
    let opened = visit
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

async fn decide(
    Extension(visit): Visitor,
    Path(id): Path<Id>,
    Json(asked): Json<Deciding>,
) -> Answer {
    if asked.keys.is_empty() {
        return Err(Failure::invalid("`keys` names no finding").into());
    }
    let request = Approve {
        review: id.to_string(),
        keys: asked.keys,
        all: false,
        ruling: asked.decision,
        comment: asked.comment,
        key: visit.key.clone(),
        output: None,
        prune: false,
    };
    visit.answer(request).await
}

async fn diff_text(
    Extension(visit): Visitor,
    Path((id, key)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    visit
        .answer(ReadDiff {
            review: review(id),
            key,
            offset: asked.offset,
        })
        .await
}

async fn diff_lines(
    Extension(visit): Visitor,
    Path((id, key)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    let text = LongText::Diff {
        review: review(id),
        key,
    };
    visit
        .answer(FindLines {
            text,
            query: asked.query,
        })
        .await
}

async fn history(Extension(visit): Visitor, Query(asked): Query<Parameters>) -> Answer {
    let paging = asked.paging();
    let query = HistoryQuery {
        test: Some(asked.query),
        check: asked.check,
        ..HistoryQuery::default()
    };
    visit.answer(QueryHistory { query, paging }).await
}

async fn reviews(Extension(visit): Visitor, Query(asked): Query<Parameters>) -> Answer {
    visit
        .answer(ListReviews {
            paging: asked.paging(),
        })
        .await
}

async fn runs(Extension(visit): Visitor, Query(asked): Query<Parameters>) -> Answer {
    visit
        .answer(ListRuns {
            paging: asked.paging(),
            ..ListRuns::default()
        })
        .await
}

async fn run(Extension(visit): Visitor, Path(id): Path<Id>) -> Answer {
    visit
        .answer(Show {
            id: id.to_string(),
            full: false,
        })
        .await
}

async fn originals(
    Extension(visit): Visitor,
    Path(id): Path<Id>,
    Query(asked): Query<Parameters>,
) -> Answer {
    visit
        .answer(ListOriginals {
            run: id.to_string(),
            paging: asked.paging(),
        })
        .await
}

async fn original(
    Extension(visit): Visitor,
    Path((id, blob)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
    headers: HeaderMap,
) -> Answer {
    let opened = visit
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
    Extension(visit): Visitor,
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
    visit.answer(request).await
}

async fn original_lines(
    Extension(visit): Visitor,
    Path((id, blob)): Path<(Id, String)>,
    Query(asked): Query<Parameters>,
) -> Answer {
    let text = LongText::Original(stored(id, blob));
    visit
        .answer(FindLines {
            text,
            query: asked.query,
        })
        .await
}
