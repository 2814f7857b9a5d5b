//! A full-text index, which follows from stored texts and so may be thrown away and built again.
//!
//! It keeps no text, and only ranks. Whoever shows a hit reads it from the store, verified.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::durable::{self, PRIVATE_DIRECTORY, PRIVATE_FILE};
use crate::layout::regular_files;
use crate::{Digest, Error, Result, Store};

/// Trigrams find any part of a word, in any script.
const SCHEMA: &str = "CREATE VIRTUAL TABLE texts USING fts5(title, headings, body, content = '', tokenize = 'trigram')";
const QUERY: &str =
    "SELECT rowid FROM texts WHERE texts MATCH ?1 ORDER BY bm25(texts, 20.0, 5.0, 1.0), rowid";
const MIN_WORD_CHARS: usize = 3;
const EXTENSION: &str = "fts";
/// Building another drops the oldest beyond these.
const KEPT_INDEXES: usize = 4;

/// One text, with the parts that weigh more.
#[doc(hidden)]
pub struct IndexedText {
    pub title: String,
    pub headings: String,
    pub body: String,
}

impl Store {
    /// The positions of those of `count` texts that may have all `words`, the best first.
    /// `identity` names the texts, and `text_at` is asked for each only if they have no sound index yet.
    #[doc(hidden)]
    pub fn rank_texts(
        &self,
        identity: &Digest,
        count: usize,
        text_at: &dyn Fn(usize) -> Result<IndexedText>,
        words: &[&str],
    ) -> Result<Vec<usize>> {
        let Some(query) = query_for(words) else {
            return Ok(Vec::from_iter(0..count));
        };
        let path = self
            .layout
            .indexes()
            .join(identity.short())
            .with_extension(EXTENSION);
        let existing = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        if let Ok(positions) = existing.and_then(|index| ranked(&index, &query, count)) {
            return Ok(positions);
        }

        let failed = |error| Error::io("build", &path)(std::io::Error::other(error));
        let index = Connection::open_in_memory().map_err(failed)?;
        index
            .execute_batch(&format!("{SCHEMA}; BEGIN"))
            .map_err(failed)?;
        for position in 0..count {
            let text = text_at(position)?;
            let insert = "INSERT INTO texts (rowid, title, headings, body) VALUES (?1, ?2, ?3, ?4)";
            index
                .execute(insert, (position, text.title, text.headings, text.body))
                .map_err(failed)?;
        }
        index
            .execute_batch("INSERT INTO texts (texts) VALUES ('optimize'); COMMIT")
            .map_err(failed)?;
        if let Err(error) = self.keep_text_index(&index, &path) {
            tracing::debug!(%error, "an index was not kept");
        }
        ranked(&index, &query, count).map_err(failed)
    }

    fn keep_text_index(
        &self,
        index: &Connection,
        path: &Path,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let folder = self.layout.indexes();
        durable::create_directories(&folder, PRIVATE_DIRECTORY)?;
        let staged = durable::stage_file(&folder, PRIVATE_FILE)?;
        index.execute("VACUUM INTO ?1", [staged.path().to_string_lossy()])?;
        staged.persist(path)?;

        let mut indexes: Vec<_> = regular_files(&folder).map(|file| file.path).collect();
        indexes.retain(|file| {
            file.extension()
                .is_some_and(|extension| extension == EXTENSION)
        });
        indexes.sort_by_cached_key(|file| {
            Reverse(file.metadata().and_then(|facts| facts.modified()).ok())
        });
        for old in indexes.iter().skip(KEPT_INDEXES) {
            fs::remove_file(old)?;
        }
        Ok(())
    }
}

/// The query for texts that have all `words`, unless the index knows none of them.
fn query_for(words: &[&str]) -> Option<String> {
    let mut phrases = Vec::new();
    for word in words {
        if word.chars().count() >= MIN_WORD_CHARS && !word.contains('\0') {
            phrases.push(quoted(word));
        }
    }
    let first_phrase = phrases.first()?;
    let every_word = phrases.join(" AND ");
    let side_by_side = quoted(&words.join(" "));
    if words.len() == 1 || side_by_side.contains('\0') {
        return Some(every_word);
    }
    // Every match has the first phrase, so the bracket drops none. It only adds to the rank.
    Some(format!(
        "{every_word} AND ({side_by_side} OR {first_phrase})"
    ))
}

/// `text` as one phrase of a query, in which nothing is an operator.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn ranked(index: &Connection, query: &str, count: usize) -> rusqlite::Result<Vec<usize>> {
    let mut statement = index.prepare(QUERY)?;
    let mut positions: Vec<usize> = statement
        .query_map([query], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    positions.retain(|position| *position < count);
    Ok(positions)
}
