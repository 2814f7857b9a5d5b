//! Searches the text originals of publications.

use std::ops::ControlFlow;
use std::sync::Arc;

use exhibit_capture::{Kind, Original, Role};
use exhibit_cas::{Digest, Id, Object, Objects, Store};
use exhibit_evidence::text;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Serialize;

use super::scan::{Hit, scan};
use crate::publication::Publication;
use crate::sides::Side;
use crate::{Error, Result};

/// Of each batch of originals, the small ones are fetched from a remote together. A large one is
/// fetched only when the search gets to it.
const BATCH_ORIGINALS: usize = 1024;
const SMALL_ORIGINAL_BYTES: u64 = 64 * 1024;

/// How much of a bad pattern its error repeats.
const QUOTED_PATTERN_BYTES: usize = 200;

/// A pattern to look for.
#[derive(Clone, Debug)]
pub struct Search {
    regex: Regex,
}

/// A [`Hit`], and the original that it is in.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Match {
    /// Its side, in a review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    /// The run or publication.
    pub source_id: Id,
    /// The original.
    pub blob_id: String,
    /// The original's path.
    pub path: String,
    /// The place.
    #[serde(flatten)]
    pub hit: Hit,
}

impl Search {
    /// A regular expression or, if `is_literal`, a plain string.
    pub fn new(pattern: &str, is_literal: bool, ignore_case: bool) -> Result<Self> {
        let source = if is_literal {
            regex::escape(pattern)
        } else {
            pattern.to_owned()
        };
        let regex = RegexBuilder::new(&source)
            .multi_line(true)
            .crlf(true)
            .case_insensitive(ignore_case)
            .build()
            .map_err(|error| invalid_pattern(pattern, &error))?;
        Ok(Self { regex })
    }

    /// At most `limit` matches after the first `offset`, in the text originals of `sources`.
    pub(crate) fn matches(
        &self,
        store: &Store,
        sources: &[(Option<Side>, Arc<Publication>)],
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let mut page = MatchPage::new(offset, limit);
        for (side, publication) in sources {
            let flow = self.search_publication(store, *side, publication, &mut page)?;
            if flow.is_break() {
                break;
            }
        }
        Ok(page.matches)
    }

    /// The first `limit` hits in one original.
    #[doc(hidden)]
    pub fn hits_in(&self, object: &Object, limit: usize) -> Result<Vec<Hit>> {
        let mut page = MatchPage::new(0, limit);
        let _ = scan(&self.regex, object, &mut |hit| page.add(hit))?;
        Ok(page.matches)
    }

    fn search_publication(
        &self,
        store: &Store,
        side: Option<Side>,
        publication: &Publication,
        page: &mut MatchPage<Match>,
    ) -> Result<ControlFlow<()>> {
        for batch in text_originals(publication).chunks(BATCH_ORIGINALS) {
            prefetch_small(store, batch)?;
            for original in batch {
                let object = store.open(&original.content_hash)?;
                let flow = scan(&self.regex, &object, &mut |hit| {
                    page.add(Match {
                        side,
                        source_id: publication.manifest().id,
                        blob_id: original.blob_id.clone(),
                        path: original.path.clone(),
                        hit,
                    })
                })?;
                if flow.is_break() {
                    return Ok(flow);
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// The matches that were asked for, out of all that there are.
struct MatchPage<T> {
    to_skip: usize,
    limit: usize,
    matches: Vec<T>,
}

impl<T> MatchPage<T> {
    fn new(offset: usize, limit: usize) -> Self {
        Self {
            to_skip: offset,
            limit,
            matches: Vec::new(),
        }
    }

    /// Takes the next match, and breaks once the page is full.
    fn add(&mut self, found: T) -> ControlFlow<()> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.matches.len() < self.limit {
            self.matches.push(found);
        }
        if self.matches.len() < self.limit {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }
}

/// A publication's text originals, in the order to search them.
fn text_originals(publication: &Publication) -> Vec<&Original> {
    let originals = &publication.manifest().originals;
    let mut texts: Vec<&Original> = originals
        .iter()
        .filter(|original| matches!(original.kind(), Kind::Text | Kind::Json))
        .collect();
    // A report repeats what its attachments and logs say, and less legibly.
    texts.sort_by_key(|original| original.role == Role::Report);
    texts
}

fn prefetch_small(store: &Store, originals: &[&Original]) -> Result<()> {
    let hashes: Vec<Digest> = originals
        .iter()
        .filter(|original| original.bytes < SMALL_ORIGINAL_BYTES)
        .map(|original| original.content_hash)
        .collect();
    Ok(store.prefetch(&hashes)?)
}

fn invalid_pattern(pattern: &str, error: &regex::Error) -> Error {
    // The message draws the pattern over several lines, and ends with the reason.
    let message = error.to_string();
    let last_line = message.lines().last().unwrap_or_default();
    Error::Invalid(format!(
        "`{}` is not a regular expression: {}",
        text::clip(pattern, QUOTED_PATTERN_BYTES),
        last_line.trim_start_matches("error: ")
    ))
}
