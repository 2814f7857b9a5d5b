//! Reads the Markdown pages of a folder into the store.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use exhibit_cas::Writer;
use exhibit_evidence::text;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

use super::{BOM, KnowledgePage};
use crate::{Error, Result};

const MAX_PAGE_BYTES: u64 = 256 * 1024;
const MAX_PAGES: u64 = 10_000;
const MAX_TITLE_BYTES: usize = 200;

pub(super) fn check_readable(directory: &Path) -> Result<()> {
    fs::read_dir(directory).map_err(|cause| unreadable(directory, cause))?;
    Ok(())
}

/// Gives each page under `directory` to `writer`, and lists them in the order of their paths.
pub(super) fn keep_pages(writer: &Writer, directory: &Path) -> Result<Vec<KnowledgePage>> {
    let entries = WalkDir::new(directory)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    let mut pages = Vec::new();
    for entry in entries {
        let entry = entry.map_err(|error| unreadable(directory, error.into()))?;
        if !is_markdown(entry.path()) || entry.file_type().is_dir() {
            continue;
        }
        let path = page_path(directory, entry.path());
        if !entry.file_type().is_file() {
            return Err(Error::Invalid(format!(
                "the page `{path}` is not a regular file"
            )));
        }
        let bytes = read_page(entry.path(), &path)?;
        if pages.len() as u64 >= MAX_PAGES {
            return Err(over_limit("knowledge_pages", MAX_PAGES, &path));
        }
        let Ok(page) = str::from_utf8(&bytes) else {
            return Err(Error::Invalid(format!("the page `{path}` is not UTF-8")));
        };
        pages.push(KnowledgePage {
            bytes: bytes.len() as u64,
            content_hash: writer.put(&bytes)?,
            title: first_heading(page).unwrap_or_else(|| path.clone()),
            path,
        });
    }
    if pages.is_empty() {
        return Err(Error::Invalid(format!(
            "`{}` holds no Markdown pages",
            directory.display()
        )));
    }
    pages.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(pages)
}

fn is_markdown(file: &Path) -> bool {
    file.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown")
    })
}

/// The path of `file` within `directory`, as every system writes it.
fn page_path(directory: &Path, file: &Path) -> String {
    let relative = file.strip_prefix(directory).unwrap_or(file);
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    let mut path = parts.join("/");
    text::compose(&mut path);
    path
}

fn read_page(file: &Path, page_path: &str) -> Result<Vec<u8>> {
    // One byte past the limit is enough to show that the page is too long.
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_PAGE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(file, cause))?;
    if bytes.len() as u64 > MAX_PAGE_BYTES {
        return Err(over_limit(
            "knowledge_page_bytes",
            MAX_PAGE_BYTES,
            page_path,
        ));
    }
    Ok(bytes)
}

fn first_heading(page: &str) -> Option<String> {
    let events = Parser::new_ext(
        page.trim_start_matches(BOM),
        Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
    );
    let heading = events
        .skip_while(|event| !matches!(event, Event::Start(Tag::Heading { .. })))
        .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let mut title = String::new();
    for event in heading {
        if let Event::Text(words) | Event::Code(words) = event {
            title.push_str(&words);
        }
    }
    if title.is_empty() {
        return None;
    }
    Some(text::clip(&title, MAX_TITLE_BYTES).into_owned())
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error::Capture(exhibit_capture::Error::Path {
        path: path.into(),
        cause,
    })
}

fn over_limit(name: &'static str, limit: u64, page_path: &str) -> Error {
    Error::Capture(exhibit_capture::Error::Limit {
        name,
        limit,
        what: format!("`{page_path}`"),
    })
}
