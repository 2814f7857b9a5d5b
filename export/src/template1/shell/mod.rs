//! The shell of `report.html`: one page that needs no network. Evidence reaches it only as JSON, and
//! its script sets that only as text.
//!
//! Template 1's pages are verified whole, so these three assets never change, and `.gitattributes` keeps
//! their line endings.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_diff::Region;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

const HTML: &str = include_str!("report.html");
const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");

/// What the page shows.
pub(super) struct Page<'a> {
    pub title: String,
    pub headline: String,
    /// The short statements under the headline.
    pub facts: Vec<String>,
    pub items: Vec<Item<'a>>,
}

/// One row of the page's list. `report.js` has the same type.
#[derive(Serialize)]
pub(super) struct Item<'a> {
    /// The filter that it comes under.
    pub group: &'static str,
    pub tone: Tone,
    pub name: String,
    pub context: String,
    pub label: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Images<'a>>,
}

/// The colour of an item's label.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tone {
    Bad,
    Warn,
    Good,
    Info,
    Plain,
}

/// Preformatted text under a title.
pub(super) struct Block {
    pub title: &'static str,
    pub text: String,
}

/// A row in the table of a JSON document's changes.
pub(super) struct ValueChange {
    pub pointer: String,
    pub base: Option<String>,
    pub head: Option<String>,
}

/// The paths of an image's views, and the regions to mark on them.
#[derive(Serialize)]
pub(super) struct Images<'a> {
    pub base: Option<&'a str>,
    pub diff: Option<&'a str>,
    pub head: Option<&'a str>,
    pub regions: &'a [Region],
}

// The script reads these three as arrays.

impl Serialize for Page<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.title, &self.headline, &self.facts, &self.items).serialize(serializer)
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.title, &self.text).serialize(serializer)
    }
}

impl Serialize for ValueChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.pointer, &self.base, &self.head).serialize(serializer)
    }
}

impl Page<'_> {
    pub(super) fn into_html(self) -> String {
        let json = serde_json::to_string(&self).expect("a page is plain data");
        // The items of a large review are not worth holding beside the copies below.
        drop(self);
        // With no `<`, nothing in the data can close the element that holds it.
        let data = json.replace('<', "\\u003c");
        // The data goes in last, so that nothing in it is taken for a placeholder.
        HTML.replace("{{policy}}", &security_policy())
            .replace("/*{{style}}*/", STYLE)
            .replace("/*{{script}}*/", SCRIPT)
            .replace("{{data}}", &data)
    }
}

/// Allows the page its own style and script and the images beside it, and nothing else.
fn security_policy() -> String {
    let style_hash = STANDARD.encode(Sha256::digest(STYLE));
    let script_hash = STANDARD.encode(Sha256::digest(SCRIPT));
    format!(
        "default-src 'none'; img-src 'self' file:; \
         style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; \
         base-uri 'none'; form-action 'none'"
    )
}
