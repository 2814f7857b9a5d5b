//! Signs a browser in: through the issuer with PKCE, or with a personal token.
//!
//! The cookie is the ID token or the personal token itself, so a server keeps no session and any server takes it.

use std::sync::Arc;

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use super::identity::Credential;
use super::issuer::{Issuer, Purpose};
use super::{Team, tokens};
use crate::web::{Answer, Refusal, broken, random_text};

pub(super) const CALLBACK_PATH: &str = "/sign-in/callback";
const SESSION: &str = "session";
const RANDOM_BYTES: usize = 32;
const ATTEMPT_SECONDS: u32 = 600;
/// A browser drops a longer cookie without a word.
const MAX_COOKIE_BYTES: usize = 4000;
const MAX_NEXT_BYTES: usize = 500;

/// Over HTTPS, the prefix keeps a neighbouring host from setting it.
fn cookie_name(team: &Team, name: &str) -> String {
    if team.url.starts_with("https://") {
        return format!("__Host-exhibit-{name}");
    }
    format!("exhibit-{name}")
}

/// Without `seconds`, it lasts until the browser is closed.
fn set_cookie(
    team: &Team,
    name: &str,
    value: &str,
    seconds: Option<u32>,
) -> (header::HeaderName, String) {
    let mut cookie = format!(
        "{}={value}; Path=/; HttpOnly; SameSite=Lax",
        cookie_name(team, name)
    );
    if team.url.starts_with("https://") {
        cookie.push_str("; Secure");
    }
    if let Some(seconds) = seconds {
        cookie.push_str(&format!("; Max-Age={seconds}"));
    }
    (header::SET_COOKIE, cookie)
}

fn cookie<'a>(team: &Team, headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let start = format!("{}=", cookie_name(team, name));
    let lines = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(&start))
}

pub(super) fn session_of<'a>(team: &Team, headers: &'a HeaderMap) -> Option<&'a str> {
    cookie(team, headers, SESSION)
}

/// Refuses a write that another site could have made the browser send, an allowed origin included.
pub(super) fn require_own_origin(team: &Team, headers: &HeaderMap) -> Result<(), Refusal> {
    if headers
        .get(header::ORIGIN)
        .is_some_and(|origin| *origin == team.url)
    {
        return Ok(());
    }
    Err(Refusal::new(
        StatusCode::FORBIDDEN,
        format!("only the page at {} may send this", team.url),
    ))
}

/// A redirect to the path `next`, which stays on this server whatever it is.
fn back_to(team: &Team, next: &str) -> Redirect {
    let is_path = next.starts_with('/')
        && next.bytes().all(|byte| byte.is_ascii_graphic())
        && !next.starts_with("/sign-");
    Redirect::to(&format!("{}{}", team.url, if is_path { next } else { "/" }))
}

/// Sends the browser to the issuer. What the callback needs to know waits in a cookie.
pub(super) async fn start(team: &Team, issuer: &Issuer, next: &str) -> Answer {
    let published = issuer.published(None).await?;
    let state = random_text(RANDOM_BYTES / 2)?;
    let verifier = random_text(RANDOM_BYTES)?;
    let nonce = random_text(RANDOM_BYTES)?;
    let mut address = Url::parse(&published.endpoints.authorization_endpoint).map_err(broken)?;
    address
        .query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("scope", "openid")
        .append_pair("client_id", &issuer.settings.client_id)
        .append_pair("redirect_uri", &format!("{}{CALLBACK_PATH}", team.url))
        .append_pair("state", &state)
        .append_pair("nonce", &nonce)
        .append_pair(
            "code_challenge",
            &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)),
        )
        .append_pair("code_challenge_method", "S256");

    let next = if next.len() <= MAX_NEXT_BYTES {
        next
    } else {
        "/"
    };
    let attempt = format!("{verifier}.{nonce}.{}", URL_SAFE_NO_PAD.encode(next));
    let cookie = set_cookie(team, &attempt_name(&state), &attempt, Some(ATTEMPT_SECONDS));
    Ok(([cookie], Redirect::to(address.as_str())).into_response())
}

/// Each tab's attempt has a cookie of its own.
fn attempt_name(state: &str) -> String {
    format!("attempt-{state}")
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Callback {
    state: String,
    code: Option<String>,
    iss: Option<String>,
}

pub(super) async fn finish(
    Extension(team): Extension<Arc<Team>>,
    Query(callback): Query<Callback>,
    headers: HeaderMap,
) -> Answer {
    let refuse = |reason: &str| {
        Refusal::new(
            StatusCode::UNAUTHORIZED,
            format!("the sign-in failed: {reason}"),
        )
    };
    let name = attempt_name(&callback.state);
    let attempt: Vec<&str> = cookie(&team, &headers, &name)
        .unwrap_or_default()
        .split('.')
        .collect();
    let (Some(issuer), [verifier, nonce, next]) = (&team.issuer, &attempt[..]) else {
        return Err(refuse(
            "this browser did not start it, or took too long; open the review's address again",
        ));
    };
    if callback
        .iss
        .is_some_and(|named| named != issuer.settings.url)
    {
        return Err(refuse("another issuer answered"));
    }
    let Some(code) = callback.code else {
        return Err(refuse("the issuer declined it"));
    };

    let id_token = issuer
        .redeem(&code, verifier, &format!("{}{CALLBACK_PATH}", team.url))
        .await?;
    let claims = issuer.verify(&id_token, Purpose::SignIn).await?;
    if claims.nonce.as_deref() != Some(nonce) {
        return Err(refuse("the ID token is of another sign-in"));
    }
    if id_token.len() > MAX_COOKIE_BYTES {
        return Err(refuse(
            "the ID token is too long for a cookie; have the issuer put fewer claims in it",
        ));
    }
    let next = URL_SAFE_NO_PAD.decode(next).unwrap_or_default();
    let signed_in = enter(&team, id_token, &String::from_utf8_lossy(&next)).await?;
    Ok((
        AppendHeaders([set_cookie(&team, &name, "", Some(0))]),
        signed_in,
    )
        .into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TokenForm {
    token: String,
    next: String,
}

pub(super) async fn with_token(
    Extension(team): Extension<Arc<Team>>,
    headers: HeaderMap,
    Form(form): Form<TokenForm>,
) -> Answer {
    require_own_origin(&team, &headers)?;
    let token = form.token.trim();
    if !token.starts_with(tokens::PREFIX) {
        let message = format!(
            "that is no personal token, which starts with `{}`",
            tokens::PREFIX
        );
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    enter(&team, token.into(), &form.next).await
}

/// Sets the cookie, if it would let its holder in.
async fn enter(team: &Team, text: String, next: &str) -> Answer {
    let credential = Credential {
        text,
        is_cookie: true,
    };
    let identity = credential.identify(team).await?;
    tracing::info!(caller = identity.name, "signed in");
    Ok((
        [set_cookie(team, SESSION, &credential.text, None)],
        back_to(team, next),
    )
        .into_response())
}

pub(super) async fn sign_out(
    Extension(team): Extension<Arc<Team>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    require_own_origin(&team, &headers)?;
    let cookie = set_cookie(&team, SESSION, "", Some(0));
    Ok(([cookie], Redirect::to("/sign-in")).into_response())
}
