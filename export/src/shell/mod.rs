//! The shell of `report.html`: one page that needs no network. Evidence reaches it only as JSON, and
//! its script sets that only as text.
//!
//! Template 1's pages are verified whole, so these three assets never change, and `.gitattributes` keeps
//! their line endings. Later templates may get another shell: each one that is released stays in
//! `RELEASED_SHELLS` as a hash, and needs no code.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_diff::Region;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

const HTML: &str = include_str!("report.html");
const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");

const DATA_START: &str = r#"<script id="data" type="application/json">"#;

/// The SHA-256 of each released page without its data.
const RELEASED_SHELLS: &[&str] =
    &["2c497026fd72d4d8f2cf11790e6d0a26c4faaa2f326f2b1c3a1c747b44b14477"];

/// What the page shows.
pub(crate) struct Page<'a> {
    pub title: String,
    pub headline: String,
    /// The short statements under the headline.
    pub facts: Vec<String>,
    pub items: Vec<Item<'a>>,
}

/// One row of the page's list. `report.js` has the same type.
#[derive(Serialize)]
pub(crate) struct Item<'a> {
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
pub(crate) enum Tone {
    Bad,
    Warn,
    Good,
    Info,
    Plain,
}

/// Preformatted text under a title.
pub(crate) struct Block {
    pub title: &'static str,
    pub text: String,
}

/// A row in the table of a JSON document's changes.
pub(crate) struct ValueChange {
    pub pointer: String,
    pub base: Option<String>,
    pub head: Option<String>,
}

/// The paths of an image's views, and the regions to mark on them.
#[derive(Serialize)]
pub(crate) struct Images<'a> {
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
    pub(crate) fn into_html(self) -> String {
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

/// Whether the page `theirs` has the data of the page `ours`, in a shell that some release wrote.
pub(crate) fn has_same_data_in_released_shell(theirs: &str, ours: &str) -> bool {
    let (Some(theirs), Some(ours)) = (SplitPage::of(theirs), SplitPage::of(ours)) else {
        return false;
    };
    theirs.data == ours.data && RELEASED_SHELLS.contains(&theirs.shell_hash.as_str())
}

struct SplitPage<'a> {
    shell_hash: String,
    data: &'a str,
}

impl<'a> SplitPage<'a> {
    fn of(page: &'a str) -> Option<Self> {
        let start = page.find(DATA_START)? + DATA_START.len();
        let end = start + page[start..].find('<')?;
        let shell = [&page[..start], &page[end..]].concat();
        Some(Self {
            shell_hash: hex::encode(Sha256::digest(shell)),
            data: &page[start..end],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(headline: &str) -> String {
        let page = Page {
            title: String::new(),
            headline: headline.into(),
            facts: Vec::new(),
            items: Vec::new(),
        };
        page.into_html()
    }

    #[test]
    fn the_present_shell_is_listed_as_released() {
        let hash = SplitPage::of(&page("")).unwrap().shell_hash;
        assert!(RELEASED_SHELLS.contains(&hash.as_str()), "add {hash}");
    }

    #[test]
    fn a_page_needs_both_the_same_data_and_a_released_shell() {
        let ours = page("1 new <failure>");
        assert!(has_same_data_in_released_shell(&ours, &ours));
        assert!(!has_same_data_in_released_shell(&page("No change"), &ours));
        let scripted = ours.replace("</body>", "<script></script></body>");
        assert!(!has_same_data_in_released_shell(&scripted, &ours));
    }
}
