//! The requests to a team server, with their token, their retries and their errors.

use std::fs::File;
use std::io::Seek;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_LENGTH, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::MAX_RECORD_BYTES;
use super::bucket::wait_for;
use super::failure::one_short_line;
use super::server::{MAX_RANGE_BYTES, PROTOCOL_HEADER, Server, Token, Tokens};
use crate::{Error, ErrorCode, Record, Result, http};

/// The longest listing or index file that is read.
const MAX_REPLY_BYTES: usize = 256 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// A record is answered only once all of it is sent, proved and stored.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60 * 60);
const MAX_TRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const MAX_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct HttpServer {
    origin: String,
    /// Its origin, with the folder if it has one.
    name: String,
    /// The folder of the server's remote that this stands for.
    folder: Option<&'static str>,
    client: Client,
    tokens: Tokens,
    token: Arc<Mutex<Option<Token>>>,
}

/// Whatever came back.
struct Answer {
    status: StatusCode,
    is_from_server: bool,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    code: String,
    message: String,
}

#[derive(Deserialize)]
struct Size {
    bytes: u64,
}

#[derive(Deserialize)]
struct Offered {
    wanted: bool,
}

#[derive(Deserialize)]
struct Taken {
    new: bool,
}

impl HttpServer {
    pub(super) fn open(location: &str, tokens: Tokens) -> Result<Self> {
        let unusable = |reason| Error::RemoteConfig {
            // The text may hold a password, so it is not repeated.
            remote: "http…".into(),
            reason,
        };
        let origin = http::private_origin(location).map_err(unusable)?;
        let client = http::client_for(&http::private_url(location).map_err(unusable)?)
            .build()
            .map_err(|error| unusable(http::root_cause(&error)))?;
        Ok(Self {
            name: origin.clone(),
            origin,
            folder: None,
            client,
            tokens,
            token: Arc::default(),
        })
    }
}

impl Server for HttpServer {
    fn origin(&self) -> &str {
        &self.origin
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn within(&self, folder: &'static str) -> Box<dyn Server> {
        Box::new(Self {
            name: format!("{}/{folder}", self.name),
            folder: Some(folder),
            ..self.clone()
        })
    }

    fn me(&self) -> Result<serde_json::Value> {
        let address = format!("{}/me", self.origin);
        self.parse(self.exchange(|| Ok(self.client.get(&address)), READ_TIMEOUT)?)
    }

    fn size_of(&self, path: &[&str]) -> Result<Option<u64>> {
        match self.read("sizes", path, &[])? {
            Some(answer) => Ok(Some(self.parse::<Size>(answer)?.bytes)),
            None => Ok(None),
        }
    }

    fn get(&self, path: &[&str], max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let Some(mut answer) = self.read("files", path, &[])? else {
            return Ok(None);
        };
        if answer.body.len() as u64 > max_bytes {
            answer.body.clear();
        }
        Ok(Some(answer.body))
    }

    fn get_range(&self, path: &[&str], range: Range<u64>) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        for start in range.clone().step_by(MAX_RANGE_BYTES as usize) {
            let length = MAX_RANGE_BYTES.min(range.end - start);
            let Some(mut answer) =
                self.read("ranges", path, &[("start", start), ("length", length)])?
            else {
                return Ok(None);
            };
            answer.body.truncate(length as usize);
            let is_short = (answer.body.len() as u64) < length;
            bytes.append(&mut answer.body);
            if is_short {
                break;
            }
        }
        Ok(Some(bytes))
    }

    fn list(&self, path: &[&str]) -> Result<Vec<Vec<String>>> {
        match self.read("lists", path, &[])? {
            Some(answer) => self.parse(answer),
            None => Ok(Vec::new()),
        }
    }

    fn wants(&self, record: &Record) -> Result<bool> {
        let body = record.body();
        if body.len() as u64 > MAX_RECORD_BYTES {
            return Err(Error::Limit {
                name: "record_bytes",
                limit: MAX_RECORD_BYTES,
            });
        }
        let request = || Ok(self.request(Method::POST, "offers", &[]).body(body.clone()));
        let answer = self.exchange(request, READ_TIMEOUT)?;
        Ok(self.parse_about::<Offered>(record, answer)?.wanted)
    }

    fn send(&self, record: &Record, parcel: &File) -> Result<bool> {
        let request = || {
            let mut file = parcel.try_clone()?;
            file.rewind()?;
            Ok(self
                .request(Method::PUT, "parcels", &[])
                .header(CONTENT_LENGTH, file.metadata()?.len())
                .body(tokio::fs::File::from_std(file)))
        };
        let answer = self.exchange(request, UPLOAD_TIMEOUT)?;
        Ok(self.parse_about::<Taken>(record, answer)?.new)
    }
}

impl HttpServer {
    fn request(&self, method: Method, route: &str, path: &[&str]) -> RequestBuilder {
        let address = format!("{}/remote/{route}", self.origin);
        let mut request = self.client.request(method, address);
        if let Some(folder) = self.folder {
            request = request.query(&[("part", folder)]);
        }
        if !path.is_empty() {
            request = request.query(&[("path", path.join("/"))]);
        }
        request
    }

    /// Gives `None` for what the server says is not there.
    fn read(&self, route: &str, path: &[&str], query: &[(&str, u64)]) -> Result<Option<Answer>> {
        let request = || Ok(self.request(Method::GET, route, path).query(query));
        let answer = self.exchange(request, READ_TIMEOUT)?;
        if answer.status == StatusCode::NOT_FOUND && answer.is_from_server {
            return Ok(None);
        }
        Ok(Some(self.accepted(answer)?))
    }

    /// Makes a request. If its token is refused, it is looked up again for one more try.
    fn exchange(
        &self,
        request: impl Fn() -> Result<RequestBuilder>,
        timeout: Duration,
    ) -> Result<Answer> {
        let mut token = self.current_token()?;
        let mut answer = self.persist(&request, &token, timeout)?;
        if answer.is_refusal() {
            *self.token.lock().unwrap_or_else(PoisonError::into_inner) = None;
            token = self.current_token()?;
            answer = self.persist(&request, &token, timeout)?;
        }
        if !answer.is_refusal() {
            return Ok(answer);
        }
        Err(Error::RemoteDenied {
            remote: self.origin.clone(),
            reason: format!(
                "{}; the token came from {}. Its operator makes one with `exhibit token create`, and `exhibit token set {}` keeps it",
                answer.reason().replace(&token.secret, "…"),
                token.source,
                self.origin
            ),
        })
    }

    fn current_token(&self) -> Result<Token> {
        let mut known = self.token.lock().unwrap_or_else(PoisonError::into_inner);
        if known.is_none() {
            *known = (self.tokens)(&self.origin)?;
        }
        known
            .clone()
            .ok_or_else(|| Error::RemoteCredentials(self.origin.clone()))
    }

    /// Tries again after a failure that may pass. Every request is safe to repeat.
    fn persist(
        &self,
        request: impl Fn() -> Result<RequestBuilder>,
        token: &Token,
        timeout: Duration,
    ) -> Result<Answer> {
        let mut pause = FIRST_PAUSE;
        let mut tries = 1;
        loop {
            let request = request()?.bearer_auth(&token.secret).timeout(timeout);
            let start = Instant::now();
            let outcome = wait_for(receive(request))?;
            let status = outcome.as_ref().ok().map(|answer| answer.status.as_u16());
            tracing::debug!(status, elapsed = ?start.elapsed(), "remote request");
            let is_last = tries == MAX_TRIES;
            match outcome {
                Ok(answer) if is_last || !answer.may_pass() => return Ok(answer),
                Ok(answer) => thread::sleep(answer.retry_after.unwrap_or(pause).min(MAX_PAUSE)),
                Err(error) if is_last || error.is_builder() || start.elapsed() >= timeout => {
                    return Err(self.unreachable(http::root_cause(&error)));
                }
                Err(_) => thread::sleep(pause),
            }
            pause *= 2;
            tries += 1;
        }
    }

    fn parse_about<T: DeserializeOwned>(&self, record: &Record, answer: Answer) -> Result<T> {
        if answer.refusal().code.parse() == Ok(ErrorCode::Conflict) {
            return Err(Error::Conflict(record.key.clone()));
        }
        self.parse(answer)
    }

    fn parse<T: DeserializeOwned>(&self, answer: Answer) -> Result<T> {
        serde_json::from_slice(&self.accepted(answer)?.body)
            .map_err(|_| self.unreachable("its reply cannot be read".into()))
    }

    fn accepted(&self, answer: Answer) -> Result<Answer> {
        if answer.status.is_success() && answer.is_from_server {
            return Ok(answer);
        }
        let mut reason = answer.reason();
        if answer.may_pass() || answer.status.is_server_error() {
            return Err(self.unreachable(reason));
        }
        if !answer.is_from_server {
            reason.push_str(", and that did not come from `exhibit serve`");
        }
        Err(Error::RemoteConfig {
            remote: self.origin.clone(),
            reason,
        })
    }

    fn unreachable(&self, reason: String) -> Error {
        Error::RemoteUnreachable {
            remote: self.origin.clone(),
            reason,
        }
    }
}

async fn receive(request: RequestBuilder) -> reqwest::Result<Answer> {
    let mut response = request.send().await?;
    let wait = response.headers().get(RETRY_AFTER);
    let seconds = wait.and_then(|value| value.to_str().ok()?.parse().ok());
    let mut answer = Answer {
        status: response.status(),
        is_from_server: response.headers().contains_key(PROTOCOL_HEADER),
        retry_after: seconds.map(Duration::from_secs),
        body: Vec::new(),
    };
    while answer.body.len() <= MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        answer.body.extend(chunk);
    }
    Ok(answer)
}

impl Answer {
    fn is_refusal(&self) -> bool {
        matches!(
            self.status,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        )
    }

    fn may_pass(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 502 | 503 | 504)
    }

    fn refusal(&self) -> Refusal {
        if self.status.is_success() {
            return Refusal::default();
        }
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    fn reason(&self) -> String {
        let status = self.status.as_u16();
        match one_short_line(&self.refusal().message).as_str() {
            "" => format!("it answered {status}"),
            message => format!("it answered {status}: {message}"),
        }
    }
}
