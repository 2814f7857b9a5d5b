//! What a page is, how it is asked for, and how much text fits into one.

use exhibit_cas::Digest;
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Error, Result};

/// How many UTF-16 units a page of text may have.
pub(super) const PAGE_UNITS: usize = 6144;

/// How many bytes a binary page has by default, and at most.
pub(super) const DEFAULT_BYTES: u64 = 6144;
const MAX_BYTES: u64 = 24_576;

/// What a page's text may take as JSON, so that the whole reply stays under 10,000 bytes.
const JSON_BYTES: usize = 9300;

/// Which page to read. By default, the first.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PageRequest {
    /// Asks for bytes, from here.
    pub byte_offset: Option<u64>,
    /// Asks for bytes, this many at most: 1 to 24,576.
    pub max_bytes: Option<u64>,
    /// Where text starts, in UTF-16 units.
    pub text_offset: Option<u64>,
    /// Where text starts, as a line counting from 1.
    pub line: Option<u64>,
    /// How much to prove.
    pub verify: Verification,
}

/// How much of an original was proved before a page of it was served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Verification {
    /// All of it.
    #[default]
    Full,
    /// The frames that hold the page.
    Range,
}

/// A page of an original.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Page {
    /// The original's media type.
    pub content_type: String,
    /// The hash of the whole original.
    pub content_hash: Digest,
    /// The length of the whole original.
    pub bytes: u64,
    /// How much was proved.
    pub verified: Verification,
    /// The page itself.
    #[serde(flatten)]
    pub content: Content,
}

/// The two sorts of page.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Text, with offsets in UTF-16 units.
    Text(Slice),
    /// Base64, with offsets in bytes.
    Binary(Slice),
}

/// A stretch of something longer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Slice {
    /// What it holds.
    pub data: String,
    /// Where it starts.
    pub offset: u64,
    /// Where the next one starts, unless this is the last.
    pub next_offset: Option<u64>,
    /// Whether invalid bytes in it became U+FFFD.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lossy: bool,
}

/// Which sort of page a request gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PageKind {
    Text,
    Binary,
}

impl PageRequest {
    pub(super) fn asks_for_bytes(&self) -> bool {
        self.byte_offset.is_some() || self.max_bytes.is_some()
    }

    /// Refuses a request that makes no sense for a page of this `kind`.
    pub(super) fn validate(&self, kind: PageKind) -> Result<()> {
        let refuse = |reason: &str| Err(Error::Invalid(reason.into()));
        let has_text_offset = self.text_offset.is_some_and(|offset| offset > 0);
        if let Some(count) = self.max_bytes
            && !(1..=MAX_BYTES).contains(&count)
        {
            return refuse("`maxBytes` must be from 1 to 24,576");
        }
        if kind == PageKind::Binary && (has_text_offset || self.line.is_some()) {
            return refuse("a binary page takes no `textOffset` or `line`");
        }
        if kind == PageKind::Text && self.verify == Verification::Range {
            return refuse("`range` verification is for binary pages only");
        }
        if has_text_offset && self.line.is_some() {
            return refuse("give `textOffset` or `line`, not both");
        }
        if self.line == Some(0) {
            return refuse("`line` counts from 1");
        }
        Ok(())
    }
}

/// The text of a page.
pub(super) struct PageText {
    pub data: String,
    /// Whether any of its characters was faulty.
    pub lossy: bool,
}

impl PageText {
    /// Takes as many `characters` as fit a page. `None` stands for a fault.
    pub(super) fn fill(characters: impl Iterator<Item = Option<char>>) -> Self {
        let mut data = String::new();
        let mut lossy = false;
        let mut units = 0;
        let mut json_bytes = 0;
        for found in characters {
            let character = found.unwrap_or(char::REPLACEMENT_CHARACTER);
            units += character.len_utf16();
            json_bytes += len_in_json(character);
            if units > PAGE_UNITS || json_bytes > JSON_BYTES {
                break;
            }
            data.push(character);
            lossy |= found.is_none();
        }
        Self { data, lossy }
    }
}

/// How many bytes `character` takes in a JSON string, with its escape.
fn len_in_json(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => r"\n".len(),
        '\0'..='\x1f' | '\x7f'..='\u{9f}' => r"\u0000".len(),
        other => other.len_utf8(),
    }
}

/// Where the page after one that ends at `page_end` starts, unless the whole ends there too.
pub(super) fn next_offset(page_end: u64, whole_end: u64) -> Option<u64> {
    if page_end < whole_end {
        Some(page_end)
    } else {
        None
    }
}
