//! The small pages that a browser gets in place of a review: a refusal, and the form to sign in.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{Html, Response};
use quick_xml::escape::escape;

use crate::web::Refusal;

const SIGN_OUT: &str = r#"<form method="post" action="/sign-out"><button>Sign out</button></form>"#;

/// Whether a person has navigated here.
pub(super) fn is_wanted(headers: &HeaderMap) -> bool {
    let accepted = headers
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok());
    accepted.is_some_and(|types| types.starts_with("text/html"))
}

/// Makes the response to a request for `path` a page.
pub(super) fn explain(response: &mut Response, refusal: &Refusal, path: &str) {
    let next_step = match refusal.status {
        StatusCode::UNAUTHORIZED => &token_form(path),
        StatusCode::FORBIDDEN => SIGN_OUT,
        StatusCode::NOT_FOUND => {
            "<p>A review or a run is here once <code>exhibit push</code> has sent it.</p>"
        }
        _ => "",
    };
    let message = escape(&refusal.failure.message);
    *response.body_mut() = page(&format!("<p>Sorry, {message}.</p>{next_step}")).into();
    let headers = response.headers_mut();
    headers.remove(header::CONTENT_LENGTH);
    headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("text/html; charset=utf-8"),
    );
}

pub(super) async fn sign_in_page() -> Html<String> {
    Html(page(&format!(
        r#"{}{SIGN_OUT}<p><a href="/">Go to the newest review</a></p>"#,
        token_form("/")
    )))
}

fn token_form(next: &str) -> String {
    format!(
        r#"<form method="post" action="/sign-in">
    <input type="hidden" name="next" value="{}">
    <label>Personal token <input type="password" name="token" required autofocus></label>
    <button>Sign in</button>
  </form>"#,
        escape(next)
    )
}

fn page(content: &str) -> String {
    include_str!("notice.html").replace("{content}", content)
}
