//! Reads the Markdown pages of a folder into the store.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use exhibit_cas::Writer;
use exhibit_evidence::text;
use walkdir::WalkDir;

use super::KnowledgePage;
use super::page::{MAX_PAGE_BYTES, MAX_PAGES, checked_text, is_markdown, over_limit, title_of};
use crate::{Error, Result};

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
        let bytes = read_page(entry.path())?;
        if pages.len() as u64 >= MAX_PAGES {
            return Err(over_limit("knowledge_pages", MAX_PAGES, &path));
        }
        let page = checked_text(&bytes, &path)?;
        pages.push(KnowledgePage {
            bytes: bytes.len() as u64,
            content_hash: writer.put(&bytes)?,
            title: title_of(page, &path),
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

/// The path of `file` within `directory`, as every system writes it.
fn page_path(directory: &Path, file: &Path) -> String {
    let relative = file.strip_prefix(directory).unwrap_or(file);
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    let mut path = parts.join("/");
    text::compose(&mut path);
    path
}

fn read_page(file: &Path) -> Result<Vec<u8>> {
    // One byte past the limit is enough to show that the page is too long.
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_PAGE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(file, cause))?;
    Ok(bytes)
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error::Capture(exhibit_capture::Error::Path {
        path: path.into(),
        cause,
    })
}
