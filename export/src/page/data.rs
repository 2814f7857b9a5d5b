//! What the page shows. `script/types.js` has the same types.

use exhibit_cas::Id;
use exhibit_diff::Region;
use exhibit_review::approval::Ruling;
use exhibit_review::outline::{Phrase, Tone, Verdict, Wording};
use serde::Serialize;

fn is_false(value: &bool) -> bool {
    !value
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page<'a> {
    pub id: String,
    pub selection_hash: String,
    pub title: String,
    pub heading: Heading,
    pub sides: Vec<SideFacts>,
    pub intent: String,
    pub summary: String,
    pub scope: String,
    /// The sentence that says so, if there are none.
    pub no_gaps: Option<&'a str>,
    pub notes: Vec<Note>,
    pub sections: Vec<Section<'a>>,
    /// The sentence that says what did not fit.
    pub left_out: Option<String>,
    /// Where the addresses of its server start, if it has one.
    pub live: Option<&'a str>,
}

/// The part of a page that a decision changes.
#[derive(Serialize)]
pub struct Heading {
    pub(crate) verdict: Verdict,
    pub(crate) sign: &'static str,
    pub(crate) headline: String,
    /// What awaits approval, and how far the approvals can be believed.
    pub(crate) approval: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct SideFacts {
    pub name: &'static str,
    pub commit: Option<String>,
    pub tests: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Note {
    pub who: &'static str,
    pub key: Option<String>,
    pub subject: Option<String>,
    pub text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Section<'a> {
    pub kind: &'static str,
    pub title: String,
    /// How many findings it has, with those that are left out.
    pub count: usize,
    pub needs_look: bool,
    pub is_disclosure: bool,
    pub entries: Vec<Entry<'a>>,
}

/// A row of the list: findings with one cause, or a gap or a note.
#[derive(Serialize)]
pub(crate) struct Entry<'a> {
    pub tone: Tone,
    pub label: &'a str,
    pub name: Option<String>,
    pub context: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quotation: Option<String>,
    pub count: usize,
    pub items: Vec<Item<'a>>,
}

/// One finding.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item<'a> {
    pub key: &'a str,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Which test attached it, and how that ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub is_test: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub needs_approval: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Ruling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_comment: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
    /// Whether a server can give its whole diff.
    #[serde(skip_serializing_if = "is_false")]
    pub has_diff: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Images<'a>>,
    /// What it does not show of its evidence, and how to get that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub originals: Vec<Original<'a>>,
}

/// Preformatted text under a title.
#[derive(Serialize)]
pub(crate) struct Block {
    pub title: &'static str,
    pub text: String,
}

#[derive(Serialize)]
pub(crate) struct ValueChange {
    pub place: String,
    pub base: Option<String>,
    pub head: Option<String>,
}

#[derive(Default, Serialize)]
pub(crate) struct Images<'a> {
    pub base: Option<Picture<'a>>,
    pub head: Option<Picture<'a>>,
    pub diff: Option<Picture<'a>>,
    /// What to outline in the head.
    pub regions: &'a [Region],
    /// Where to look, one after another.
    pub places: Vec<Region>,
}

#[derive(Serialize)]
pub(crate) struct Picture<'a> {
    pub caption: &'static str,
    pub path: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Original<'a> {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    pub source_id: Id,
    pub blob_id: &'a str,
    pub content_type: String,
    pub is_text: bool,
    pub bytes: u64,
}

impl Images<'_> {
    pub(crate) fn unless_empty(self) -> Option<Self> {
        (self.base.is_some() || self.head.is_some() || self.diff.is_some()).then_some(self)
    }
}

impl<'a> Page<'a> {
    pub(super) fn empty(live: Option<&'a str>) -> Self {
        Self {
            id: String::new(),
            selection_hash: String::new(),
            title: String::new(),
            heading: Heading {
                verdict: Verdict::Incomplete,
                sign: "",
                headline: Wording::newest().say(Phrase::NoReview).to_owned(),
                approval: Vec::new(),
            },
            sides: Vec::new(),
            intent: String::new(),
            summary: String::new(),
            scope: String::new(),
            no_gaps: None,
            notes: Vec::new(),
            sections: Vec::new(),
            left_out: None,
            live,
        }
    }

    /// The paths of its images: those of each entry's first finding, and then the others.
    pub(crate) fn images_by_importance(&self) -> Vec<String> {
        let entries = || self.sections.iter().flat_map(|section| &section.entries);
        let leaders = entries().flat_map(|entry| entry.items.first());
        let others = entries().flat_map(|entry| entry.items.iter().skip(1));
        let mut paths = Vec::new();
        for images in leaders
            .chain(others)
            .filter_map(|item| item.images.as_ref())
        {
            let pictures = [&images.base, &images.head, &images.diff];
            paths.extend(
                pictures
                    .into_iter()
                    .flatten()
                    .map(|picture| picture.path.to_owned()),
            );
        }
        paths
    }
}
