//! One page of an original, by byte or by UTF-16 unit.

use std::sync::Arc;

use base64::Engine;
use exhibit_capture::Kind;
use exhibit_cas::{Digest, Objects};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::text_index::STRIDE_BYTES;
use super::{Blob, TextIndex};
use crate::{Error, Result, Workspace};

const PAGE_UNITS: usize = 6144;
const DEFAULT_BYTES: u64 = 6144;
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

/// As many `characters` as fit a page, and whether any of them was faulty.
pub(super) fn fill_page(characters: impl Iterator<Item = Option<char>>) -> (String, bool) {
    let (mut data, mut lossy, mut units, mut json_bytes) = (String::new(), false, 0, 0);
    for found in characters {
        let character = found.unwrap_or('\u{fffd}');
        units += character.len_utf16();
        json_bytes += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..='\x1f' | '\x7f'..='\u{9f}' => 6,
            other => other.len_utf8(),
        };
        if units > PAGE_UNITS || json_bytes > JSON_BYTES {
            break;
        }
        data.push(character);
        lossy |= found.is_none();
    }
    (data, lossy)
}

impl Workspace {
    /// Reads one page of a blob.
    pub fn page(&self, blob: &Blob, request: &PageRequest) -> Result<Page> {
        let is_text = matches!(Kind::of(&blob.content_type), Kind::Text | Kind::Json)
            && request.byte_offset.is_none()
            && request.max_bytes.is_none();
        let has_text_offset = request.text_offset.is_some_and(|offset| offset > 0);
        let refusal = match request.max_bytes {
            Some(0) => Some("`maxBytes` must be from 1 to 24,576"),
            Some(count) if count > MAX_BYTES => Some("`maxBytes` must be from 1 to 24,576"),
            _ if !is_text && (has_text_offset || request.line.is_some()) => {
                Some("a binary page takes no `textOffset` or `line`")
            }
            _ if is_text && request.verify == Verification::Range => {
                Some("`range` verification is for binary pages only")
            }
            _ if has_text_offset && request.line.is_some() => {
                Some("give `textOffset` or `line`, not both")
            }
            _ if request.line == Some(0) => Some("`line` counts from 1"),
            _ => None,
        };
        refusal.map_or(Ok(()), |reason| Err(Error::Invalid(reason.into())))?;
        let content = if is_text {
            Content::Text(self.text_page(blob, request)?)
        } else {
            Content::Binary(self.byte_page(blob, request)?)
        };
        Ok(Page {
            content_type: blob.content_type.clone(),
            content_hash: blob.content_hash,
            bytes: blob.bytes,
            verified: request.verify,
            content,
        })
    }

    fn byte_page(&self, blob: &Blob, request: &PageRequest) -> Result<Slice> {
        let object = match request.verify {
            Verification::Range if blob.in_memory.is_none() => {
                self.store.open_for_ranges(&blob.content_hash)?
            }
            _ => self.open(blob)?,
        };
        let offset = request.byte_offset.unwrap_or(0);
        if offset > object.size() {
            return Err(Error::InvalidOffset(format!(
                "the byte offset {offset} is past the end, which is at {}",
                object.size()
            )));
        }
        let bytes = object.read_at(offset, request.max_bytes.unwrap_or(DEFAULT_BYTES) as usize)?;
        let next_offset = Some(offset + bytes.len() as u64).filter(|next| *next < object.size());
        Ok(Slice {
            data: base64::engine::general_purpose::STANDARD.encode(bytes),
            offset,
            next_offset,
            lossy: false,
        })
    }

    fn text_page(&self, blob: &Blob, request: &PageRequest) -> Result<Slice> {
        let object = self.open_unverified(blob)?;
        // Building the index reads every byte, so the first time, it is the full pass too.
        let index = self.text_indexes.get(blob.content_hash, || {
            TextIndex::build(&object).map(Arc::new)
        })?;
        object.verify()?;
        let (end, offset) = (index.end(), request.text_offset.unwrap_or(0));
        let mut at = match request.line {
            Some(line) if line > end.line => {
                return Err(Error::InvalidOffset(format!(
                    "line {line} is past the end, which is in line {}",
                    end.line
                )));
            }
            Some(line) => index.last(|checkpoint| checkpoint.line < line),
            None if offset > end.unit => {
                return Err(Error::InvalidOffset(format!(
                    "the text offset {offset} is past the end, which is at {}",
                    end.unit
                )));
            }
            None => index.last(|checkpoint| checkpoint.unit <= offset),
        };
        // No unit takes more than three bytes, so a page ends before a character that this read cuts.
        let bytes = object.read_at(at.byte, STRIDE_BYTES + 3 * PAGE_UNITS + 16)?;
        let mut characters = index.encoding.characters(&bytes);
        while request.line.map_or(at.unit < offset, |line| at.line < line) {
            let Some(skipped) = characters.next() else {
                break;
            };
            at.unit += skipped.map_or(1, char::len_utf16) as u64;
            at.line += u64::from(skipped == Some('\n'));
        }
        if request.line.is_none() && at.unit != offset {
            return Err(Error::InvalidOffset(format!(
                "the text offset {offset} is inside a character"
            )));
        }
        let (data, lossy) = fill_page(characters);
        let next_offset =
            Some(at.unit + data.encode_utf16().count() as u64).filter(|next| *next < end.unit);
        Ok(Slice {
            data,
            offset: at.unit,
            next_offset,
            lossy,
        })
    }
}
