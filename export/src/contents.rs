//! What a template reads, and what it makes of that.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use exhibit_cas::Digest;
use exhibit_review::approval::Approvals;
use exhibit_review::{Annotation, Findings, Review};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The smallest is the least that holds a verdict and how to verify it.
const COMMENT_BUDGETS: RangeInclusive<usize> = 1000..=1 << 30;

const MAX_MEDIA_URL_BYTES: usize = 1000;

/// All that a bundle's files follow from.
pub(crate) struct Contents<'a> {
    pub review: &'a Review,
    pub findings: &'a Findings,
    pub annotations: &'a [Annotation],
    pub approvals: &'a Approvals,
    pub layout: &'a Layout,
}

/// The options that a bundle was exported with.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Layout {
    pub originals: bool,
    pub media_url: Option<String>,
    pub max_comment_chars: usize,
    /// Whether the page holds its own images.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub single_file: bool,
    /// Whether the manifests are compressed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compact: bool,
    /// The review's page on a team server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page_url: Option<String>,
}

/// The part of a bundle that depends on its template.
pub(crate) struct Rendered {
    pub comment: String,
    pub report: String,
    /// Each image's content, by its path in the bundle.
    pub media: BTreeMap<String, Digest>,
    /// The paths of those that the page shows, the most important first.
    pub shown_on_page: Vec<String>,
}

/// A comment, as a bundle would have it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comment {
    /// Its text.
    pub markdown: String,
    /// The paths, inside the bundle, of the images that it shows.
    pub media: Vec<String>,
}

impl Layout {
    /// Says why no export could take these options, if none could.
    pub(crate) fn validate(&self) -> Result<(), String> {
        // A server's host may be an IPv6 address.
        let page_url = self
            .page_url
            .as_ref()
            .map(|url| url.replace(['[', ']'], ""));
        let mut urls = self.media_url.iter().chain(&page_url);
        if let Some(url) = urls.find(|url| !is_media_url(url)) {
            return Err(format!(
                "`{url}` is not an http or https URL of a folder, with special characters percent-encoded"
            ));
        }
        if !COMMENT_BUDGETS.contains(&self.max_comment_chars) {
            let least = COMMENT_BUDGETS.start();
            return Err(format!(
                "a comment's budget must be from {least} to 2^30 characters"
            ));
        }
        Ok(())
    }
}

/// The URL goes into the comment's links as it is, so it may hold nothing that could end one.
pub(crate) fn is_media_url(url: &str) -> bool {
    let is_http = url.starts_with("https://") || url.starts_with("http://");
    let is_plain = url
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-._~:/%+=,@!".contains(&byte));
    is_http && is_plain && url.len() <= MAX_MEDIA_URL_BYTES
}
