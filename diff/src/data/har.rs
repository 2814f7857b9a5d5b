//! A browser's log of requests. Only what was asked and what was answered is kept: no time, header or cookie.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::Noise;

/// How much of a document shows whether it is one.
const OPENING_BYTES: usize = 4096;

/// What a URL may have that is secret, or that differs in each run, after what it is replaced with.
static HIDDEN: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
    let patterns = [
        ("$1", r"^(\w+://)[^/@]*@"),
        ("$1", r"^(\w+://(?:localhost|127\.0\.0\.1|\[::1\])):\d+"),
        (
            "$1…",
            r"(?i)([?&#][\w.-]*(?:token|secret|password|signature|credential|api_?key|auth|session)[\w.-]*=)[^&#]*",
        ),
    ];
    patterns.map(|(replacement, pattern)| {
        (
            replacement,
            Regex::new(pattern).expect("the pattern is valid"),
        )
    })
});

#[derive(Deserialize)]
struct Document {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    request: Request,
    #[serde(default)]
    response: Response,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    method: String,
    url: String,
    post_data: Option<Content>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    status: i64,
    #[serde(rename = "redirectURL")]
    redirect: Option<String>,
    content: Content,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Content {
    text: Option<String>,
    encoding: Option<String>,
    mime_type: Option<String>,
    size: Option<i64>,
    /// The fields of a form.
    params: Vec<Field>,
    /// Playwright can keep a body in a file that is named by its hash, under either key.
    #[serde(rename = "_file")]
    file: Option<String>,
    #[serde(rename = "_sha1")]
    hash: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Field {
    name: String,
    value: Option<String>,
}

#[derive(Serialize)]
struct Exchange {
    status: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    redirect: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Box<RawValue>>,
}

/// Whether a document that begins with `start` is meant to be a HAR.
pub fn is_har(start: &str) -> bool {
    let opening = &start[..start.floor_char_boundary(OPENING_BYTES)];
    let members = opening.trim_start().strip_prefix('{').unwrap_or_default();
    members.trim_start().starts_with("\"log\"")
        && ["\"creator\"", "\"request\""]
            .iter()
            .any(|key| opening.contains(key))
}

/// An object with a member for each request. One that is made again has its number after it.
pub(super) fn to_json(document: &str, noise: &Noise) -> Option<String> {
    let parsed: Document = serde_json::from_str(document).ok()?;
    let mut exchanges = BTreeMap::new();
    let mut times_made = HashMap::<String, u32>::new();
    for Entry { request, response } in parsed.log.entries {
        let url = shown(request.url);
        let mut name = format!(
            "{} {}",
            request.method,
            String::from_utf8_lossy(&noise.quiet(url.as_bytes()))
        );
        let times = times_made.entry(name.clone()).or_default();
        *times += 1;
        if *times > 1 {
            name = format!("{name} ({times})");
        }
        let exchange = Exchange {
            status: response.status,
            redirect: response.redirect.filter(|url| !url.is_empty()).map(shown),
            r#type: response.content.media_type().map(str::to_owned),
            sent: request.post_data.and_then(Content::into_json),
            body: response.content.into_json(),
        };
        exchanges.insert(name, exchange);
    }
    serde_json::to_string_pretty(&exchanges).ok()
}

fn shown(mut url: String) -> String {
    for (replacement, pattern) in HIDDEN.iter() {
        url = pattern.replace_all(&url, *replacement).into_owned();
    }
    url
}

impl Content {
    fn media_type(&self) -> Option<&str> {
        let media_type = self.mime_type.as_ref()?.split(';').next()?.trim();
        (!media_type.is_empty()).then_some(media_type)
    }

    /// The body or, where the log lacks that, the most that it says of it.
    fn into_text(self) -> Option<String> {
        let is_form = self.media_type() == Some("application/x-www-form-urlencoded");
        let fields: Vec<String> = self
            .params
            .iter()
            .map(|field| {
                format!(
                    "{}={}",
                    field.name,
                    field.value.as_deref().unwrap_or_default()
                )
            })
            .collect();
        match self.text.filter(|text| !text.is_empty()) {
            Some(text) if self.encoding.as_deref() == Some("base64") => {
                let decoded = STANDARD
                    .decode(&text)
                    .ok()
                    .and_then(|bytes| String::from_utf8(bytes).ok());
                decoded.or(Some(text))
            }
            Some(text) if is_form => Some(shown(format!("?{text}"))),
            Some(text) => Some(text),
            None if !fields.is_empty() => Some(shown(format!("?{}", fields.join("&")))),
            None => {
                let size = self
                    .size
                    .filter(|size| *size > 0)
                    .map(|size| format!("({size} bytes)"));
                self.file.or(self.hash).or(size)
            }
        }
    }

    /// A body of JSON is compared by its values, and any other as one string.
    fn into_json(self) -> Option<Box<RawValue>> {
        let text = self.into_text()?;
        match serde_json::from_str(&text) {
            Ok(json) if crate::compare_json(&text, "0", &Noise::default()).is_some() => Some(json),
            _ => to_raw_value(&text).ok(),
        }
    }
}
