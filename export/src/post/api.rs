//! Requests to a forge: their token, their retries and rate limits, and what their failures mean.

use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use exhibit_cas::{ErrorCode, http};
use exhibit_evidence::text::clip;
use reqwest::Method;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, multipart};
use reqwest::header::{ACCEPT, HeaderMap, LINK};
use serde_json::Value;

use super::images::Picture;
use super::target::{Kind, Target};
use super::token::Token;
use super::{Error, Result};
use crate::media_type_at;

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// What GitHub asks for after a limit that names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
/// A job that would have to wait longer fails, and says how long.
const MAX_WAIT: Duration = Duration::from_secs(180);
const MAX_PAGES: u32 = 200;
const MAX_REASON_BYTES: usize = 400;

pub(super) struct Api {
    kind: Kind,
    pub root: String,
    client: Client,
    token: Token,
}

/// What a request is for, which decides the permission that it needs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Identify,
    Read,
    Comment,
    /// A comment that is sent twice is there twice.
    NewComment,
    Images,
}

pub(super) enum Payload<'a> {
    Nothing,
    Json(Value),
    /// A form with one file, in the field of this name.
    File(&'static str, &'a Picture),
}

struct Answer {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Need {
    fn permission(self, kind: Kind) -> &'static str {
        match (kind, self) {
            (Kind::GitHub, Self::Identify | Self::Read) => "the permission `pull-requests: read`",
            (Kind::GitHub, Self::Comment | Self::NewComment) => {
                "the permission `pull-requests: write`, which a fork's job never has"
            }
            (Kind::GitHub, Self::Images) => "the permission `contents: write`",
            (Kind::GitLab, _) => {
                "the scope `api` and the role Reporter, which `CI_JOB_TOKEN` lacks"
            }
            (Kind::Gitea, Self::Identify) => "the scope `read:user`",
            (Kind::Gitea, Self::Read) => "the scopes `read:repository` and `read:issue`",
            (Kind::Gitea, Self::Images) => {
                "the scope `write:issue`, and its user write access to the repository"
            }
            (Kind::Gitea, Self::Comment | Self::NewComment) => "the scope `write:issue`",
        }
    }
}

/// Whether the forge may have done what was asked, though it did not say so.
pub(super) fn may_have_worked(error: &Error) -> bool {
    error.code == ErrorCode::ForgeUnreachable && error.status.is_none_or(|status| status >= 500)
}

impl Api {
    pub(super) fn new(target: &Target, token: Token) -> Result<Self> {
        let root = target.api_root();
        let url = http::private_url(&root).map_err(Error::invalid)?;
        let client = ClientBuilder::from(http::client_for(&url))
            .timeout(TIMEOUT)
            .build();
        Ok(Self {
            kind: target.kind,
            client: client.map_err(|error| {
                Error::new(ErrorCode::ForgeUnreachable, http::root_cause(&error))
            })?,
            root,
            token,
        })
    }

    pub(super) fn get(&self, need: Need, address: &str) -> Result<Value> {
        self.send(need, Method::GET, address, &Payload::Nothing)
    }

    pub(super) fn send(
        &self,
        need: Need,
        method: Method,
        address: &str,
        payload: &Payload,
    ) -> Result<Value> {
        Ok(self.exchange(need, method, address, payload)?.body)
    }

    /// The items of every page. The next page's address is ours, so no reply can lead the token elsewhere.
    pub(super) fn list(&self, need: Need, address: &str) -> Result<Vec<Value>> {
        let separator = if address.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let paged = format!("{address}{separator}per_page=100&page={page}");
            let answer = self.exchange(need, Method::GET, &paged, &Payload::Nothing)?;
            let has_next = answer
                .header(LINK.as_str())
                .is_some_and(|links| links.contains(r#"rel="next""#));
            let Value::Array(more) = answer.body else {
                return Err(self.strange("a list"));
            };
            items.extend(more);
            if !has_next {
                return Ok(items);
            }
        }
        Err(self.strange("the end of a list"))
    }

    /// The text at `pointer` in a reply.
    pub(super) fn text(&self, reply: &Value, pointer: &str) -> Result<String> {
        let text = reply.pointer(pointer).and_then(Value::as_str);
        text.map(str::to_owned)
            .ok_or_else(|| self.strange(&format!("`{pointer}`")))
    }

    pub(super) fn strange(&self, what: &str) -> Error {
        Error::new(
            ErrorCode::ForgeUnreachable,
            format!("the reply of {} lacks {what}", self.root),
        )
    }

    fn exchange(
        &self,
        need: Need,
        method: Method,
        address: &str,
        payload: &Payload,
    ) -> Result<Answer> {
        let mut pause = FIRST_PAUSE;
        let mut tries = 1;
        loop {
            let (error, wait) = match receive(self.request(method.clone(), address, payload)) {
                Ok(answer) if (200..300).contains(&answer.status) => return Ok(answer),
                Ok(answer) => match answer.limit_wait() {
                    Some(wait) => (self.limited(&answer, wait), Some(wait)),
                    None => (self.refusal(need, &answer), None),
                },
                Err(error) => {
                    let message =
                        format!("cannot reach {}: {}", self.root, http::root_cause(&error));
                    (Error::new(ErrorCode::ForgeUnreachable, message), None)
                }
            };
            let may_repeat = may_have_worked(&error) && need != Need::NewComment;
            match wait.or(may_repeat.then_some(pause)) {
                Some(wait) if wait <= MAX_WAIT && tries < MAX_TRIES => thread::sleep(wait),
                _ => return Err(error),
            }
            pause *= 2;
            tries += 1;
        }
    }

    fn request(&self, method: Method, address: &str, payload: &Payload) -> RequestBuilder {
        let mut request = self
            .client
            .request(method, address)
            .bearer_auth(&self.token.secret);
        if self.kind == Kind::GitHub {
            request = request.header(ACCEPT, "application/vnd.github+json");
        }
        match payload {
            Payload::Nothing => request,
            Payload::Json(value) => request.json(value),
            Payload::File(field, picture) => {
                let part = multipart::Part::bytes(picture.bytes.clone())
                    .file_name(picture.name().to_owned());
                let part = part
                    .mime_str(media_type_at(&picture.path))
                    .expect("each image's type is well formed");
                request.multipart(multipart::Form::new().part(*field, part))
            }
        }
    }

    fn limited(&self, answer: &Answer, wait: Duration) -> Error {
        let message = format!(
            "{} limits the rate of requests, and asks for {} seconds' wait",
            self.root,
            wait.as_secs()
        );
        Error {
            code: ErrorCode::ForgeUnreachable,
            message,
            status: Some(answer.status),
        }
    }

    fn refusal(&self, need: Need, answer: &Answer) -> Error {
        let variable = self.token.variable;
        let permission = need.permission(self.kind);
        let (code, advice) = match answer.status {
            401 => (
                ErrorCode::ForgeDenied,
                format!("; it does not take the token in `{variable}`"),
            ),
            403 => (
                ErrorCode::ForgeDenied,
                format!("; the token in `{variable}` needs {permission}"),
            ),
            404 => (
                ErrorCode::ForgeDenied,
                format!(
                    "; either the address is wrong, or the token in `{variable}` needs {permission}"
                ),
            ),
            300..=399 => (
                ErrorCode::ForgeRefused,
                "; no token follows a redirect, so give the repository's present address".into(),
            ),
            500.. => (ErrorCode::ForgeUnreachable, String::new()),
            _ => (ErrorCode::ForgeRefused, String::new()),
        };
        let reason = answer.reason().replace(&self.token.secret, "…");
        let message = format!(
            "{} answered {}{}{advice}",
            self.root,
            answer.status,
            clip(&reason, MAX_REASON_BYTES)
        );
        Error {
            code,
            message,
            status: Some(answer.status),
        }
    }
}

fn receive(request: RequestBuilder) -> reqwest::Result<Answer> {
    let response = request.send()?;
    Ok(Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body: serde_json::from_slice(&response.bytes()?).unwrap_or_default(),
    })
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long to wait, if a rate limit refused the request. GitHub does that with 403 too.
    fn limit_wait(&self) -> Option<Duration> {
        if !matches!(self.status, 403 | 429) {
            return None;
        }
        let seconds = |name| self.header(name)?.parse().ok().map(Duration::from_secs);
        if let Some(wait) = seconds("retry-after") {
            return Some(wait);
        }
        for prefix in ["x-ratelimit", "ratelimit"] {
            if self.header(&format!("{prefix}-remaining")) == Some("0")
                && let Some(reset) = self
                    .header(&format!("{prefix}-reset"))
                    .and_then(|text| text.parse().ok())
            {
                let now = SystemTime::now()
                    .duration_since(UNIX_EPOCH)
                    .unwrap_or_default();
                return Some(
                    Duration::from_secs(reset)
                        .saturating_sub(now)
                        .saturating_add(FIRST_PAUSE),
                );
            }
        }
        (self.status == 429 || self.reason().contains("rate limit")).then_some(UNNAMED_WAIT)
    }

    /// Each part of what the forge said, after a colon.
    fn reason(&self) -> String {
        let mut reason = String::new();
        for pointer in ["/message", "/error", "/errors/0/message"] {
            match self.body.pointer(pointer) {
                Some(Value::String(text)) => reason.push_str(&format!(": {text}")),
                Some(details @ Value::Object(_)) => reason.push_str(&format!(": {details}")),
                _ => {}
            }
        }
        reason.replace(char::is_control, " ")
    }
}
