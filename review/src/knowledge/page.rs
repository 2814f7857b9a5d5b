//! What a page may be, and its headings.

use std::path::Path;

use exhibit_evidence::text;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::BOM;
use crate::{Error, Result};

/// The most bytes of a page.
pub const MAX_PAGE_BYTES: u64 = 256 * 1024;
pub(super) const MAX_PAGES: u64 = 10_000;
const MAX_PATH_BYTES: usize = 500;
const MAX_TITLE_BYTES: usize = 200;

pub(super) fn is_markdown(file: &Path) -> bool {
    file.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown")
    })
}

/// `path` as a revision has it, if it can name a page.
pub(super) fn checked_path(path: &str) -> Result<String> {
    let is_plain = !path.contains(|c: char| c == '\\' || c.is_control())
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."));
    if !is_plain || path.len() > MAX_PATH_BYTES || !is_markdown(Path::new(path)) {
        return Err(Error::Invalid(format!(
            "`{}` is not the path of a page, such as `billing/fees.md`",
            text::clip(path, MAX_TITLE_BYTES)
        )));
    }
    let mut path = path.to_owned();
    text::compose(&mut path);
    Ok(path)
}

/// The text of the page `name`, unless its `bytes` are too many or not UTF-8.
pub(super) fn checked_text<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    if bytes.len() as u64 > MAX_PAGE_BYTES {
        return Err(over_limit("knowledge_page_bytes", MAX_PAGE_BYTES, name));
    }
    str::from_utf8(bytes).map_err(|_| Error::Invalid(format!("the page `{name}` is not UTF-8")))
}

pub(super) fn over_limit(name: &'static str, limit: u64, page_path: &str) -> Error {
    Error::Capture(exhibit_capture::Error::Limit {
        name,
        limit,
        what: format!("`{page_path}`"),
    })
}

pub(super) struct Heading {
    /// Where it starts, in bytes after any BOM.
    pub offset: usize,
    pub text: String,
}

pub(super) fn headings(page: &str) -> Vec<Heading> {
    let mut headings: Vec<Heading> = Vec::new();
    let mut is_in_heading = false;
    let events = Parser::new_ext(
        page.trim_start_matches(BOM),
        Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
    );
    for (event, range) in events.into_offset_iter() {
        match (event, headings.last_mut()) {
            (Event::Start(Tag::Heading { .. }), _) => {
                is_in_heading = true;
                headings.push(Heading {
                    offset: range.start,
                    text: String::new(),
                });
            }
            (Event::End(TagEnd::Heading(_)), _) => is_in_heading = false,
            (Event::Text(words) | Event::Code(words), Some(heading)) if is_in_heading => {
                heading.text.push_str(&words);
            }
            _ => {}
        }
    }
    headings
}

/// Its first heading, or else its path.
pub(super) fn title_of(page: &str, path: &str) -> String {
    match headings(page).first() {
        Some(first) if !first.text.is_empty() => {
            text::clip(&first.text, MAX_TITLE_BYTES).into_owned()
        }
        _ => path.to_owned(),
    }
}
