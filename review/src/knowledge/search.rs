//! Searches the pages of a knowledge revision for words.

use std::cmp::Reverse;

use exhibit_cas::{Digest, IndexedText, Objects, Store};

use super::page::headings;
use super::{BOM, Knowledge, KnowledgePage};
use crate::Result;

/// So much of a long line is kept before the first word that matches.
const LEAD_BYTES: usize = 80;

/// A page that has every word of a query.
pub struct PageHit<'a> {
    pub page: &'a KnowledgePage,
    /// The first of the lines that have the most words, counting from 1.
    pub line: usize,
    /// That line, from shortly before the match.
    pub snippet: String,
    /// The heading that it is under.
    pub heading: Option<String>,
}

/// The first `limit` pages that have every word of `query`, the best first.
pub(crate) fn search<'a>(
    store: &Store,
    revision: &'a Knowledge,
    query: &str,
    limit: usize,
) -> Result<Vec<PageHit<'a>>> {
    let query = query.to_lowercase();
    let words: Vec<&str> = query.split_whitespace().collect();
    let pages = &revision.manifest.pages;
    let text_at = |position: usize| {
        let page = &pages[position];
        let text = text_of(store, page)?;
        let headings: Vec<String> = headings(&text)
            .into_iter()
            .map(|heading| heading.text)
            .collect();
        Ok(IndexedText {
            title: page.title.to_lowercase(),
            headings: format!("{}\n{}", page.path, headings.join("\n")).to_lowercase(),
            body: text.to_lowercase(),
        })
    };

    let mut hits = Vec::new();
    for position in store.rank_texts(&Digest::of(&revision.bytes), pages.len(), &text_at, &words)? {
        if hits.len() == limit {
            break;
        }
        let page = &pages[position];
        hits.extend(hit_in(page, &text_of(store, page)?, &words));
    }
    Ok(hits)
}

fn text_of(store: &Store, page: &KnowledgePage) -> exhibit_cas::Result<String> {
    let bytes = store.read(&page.content_hash)?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches(BOM)
        .to_owned())
}

/// The index knows nothing of words under three letters, so the page itself decides.
fn hit_in<'a>(page: &'a KnowledgePage, text: &str, words: &[&str]) -> Option<PageHit<'a>> {
    if count_words(&format!("{}\n{text}", page.path), words) < words.len() {
        return None;
    }
    let lines = text.split_inclusive('\n').enumerate();
    let (position, line) = lines
        .min_by_key(|(_, line)| Reverse(count_words(line, words)))
        .unwrap_or((0, ""));
    let offset: usize = text
        .split_inclusive('\n')
        .take(position)
        .map(str::len)
        .sum();

    let lower_case = line.to_lowercase();
    let first_match = words
        .iter()
        .filter_map(|word| lower_case.find(word))
        .min()
        .unwrap_or(0);
    let start = line.floor_char_boundary(first_match.saturating_sub(LEAD_BYTES));
    let cut_mark = if start > 0 { "…" } else { "" };
    Some(PageHit {
        page,
        line: position + 1,
        snippet: format!("{cut_mark}{}", line[start..].trim_end_matches(['\r', '\n'])),
        heading: headings(text)
            .into_iter()
            .rfind(|heading| heading.offset <= offset)
            .map(|heading| heading.text),
    })
}

/// How many of `words`, which are in lower case, occur in `text`.
fn count_words(text: &str, words: &[&str]) -> usize {
    let text = text.to_lowercase();
    words.iter().filter(|word| text.contains(**word)).count()
}
