//! Searches the pages of a knowledge revision for words.

use std::cmp::Reverse;

use exhibit_cas::{Objects, Store};

use super::{BOM, Knowledge, KnowledgePage};
use crate::Result;

/// A page that has every word of the query.
struct PageMatch<'a> {
    page: &'a KnowledgePage,
    /// How many of the words its title has.
    title_score: usize,
    /// How many of the words each line has, summed.
    body_score: usize,
    /// The first of the lines that have the most words, counting from 1.
    line_number: usize,
    line: String,
}

/// The pages that have every word of `query`, best first, each with its best line's number and text.
pub(crate) fn search<'a>(
    store: &Store,
    revision: &'a Knowledge,
    query: &str,
) -> Result<Vec<(&'a KnowledgePage, usize, String)>> {
    let query = query.to_lowercase();
    let words: Vec<&str> = query.split_whitespace().collect();
    let mut matches = Vec::new();
    for page in &revision.manifest.pages {
        let bytes = store.read(&page.content_hash)?;
        let text = String::from_utf8_lossy(&bytes);
        if let Some(found) = match_page(page, text.trim_start_matches(BOM), &words) {
            matches.push(found);
        }
    }
    matches.sort_by_key(|found| Reverse((found.title_score, found.body_score)));
    let results = matches
        .into_iter()
        .map(|found| (found.page, found.line_number, found.line));
    Ok(results.collect())
}

fn match_page<'a>(page: &'a KnowledgePage, text: &str, words: &[&str]) -> Option<PageMatch<'a>> {
    let path_and_text = format!("{}\n{text}", page.path);
    if count_words(&path_and_text, words) < words.len() {
        return None;
    }
    let (line_number, line) = (1..)
        .zip(text.lines())
        .min_by_key(|(_, line)| Reverse(count_words(line, words)))
        .unwrap_or((1, ""));
    Some(PageMatch {
        page,
        title_score: count_words(&page.title, words),
        body_score: text.lines().map(|line| count_words(line, words)).sum(),
        line_number,
        line: line.to_owned(),
    })
}

/// How many of `words`, which are in lower case, occur in `text`.
fn count_words(text: &str, words: &[&str]) -> usize {
    let text = text.to_lowercase();
    words.iter().filter(|word| text.contains(**word)).count()
}
