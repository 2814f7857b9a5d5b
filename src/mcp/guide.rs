//! `get_guide`: the manual, built in.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Server;
use super::reply::{Reply, Window, brief};
use super::tools::Call;
use crate::failure::{Failure, Result};

const EXCERPT_BYTES: usize = 7000;

macro_rules! pages {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../docs/", $name, ".md")))),+]
    };
}

const PAGES: &[(&str, &str)] = pages![
    "agents",
    "authors",
    "ci",
    "evidence",
    "findings",
    "tools",
    "commands",
    "configuration",
    "errors",
    "limits",
    "formats",
    "architecture"
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetGuide {
    /// The page to read. By default `agents`, which says how to review and how to author.
    topic: Option<String>,
    /// Words to search all pages for, instead.
    query: Option<String>,
    /// Where to go on, from `next_offset` or a hit.
    offset: Option<u32>,
}

impl Call for GetGuide {
    const NAME: &str = "get_guide";
    const ABOUT: &str = "How to review and how to author. Lists, searches and reads the manual in bounded excerpts.";

    fn call(self, _: &Arc<Server>) -> Result<Reply> {
        let topics: Vec<&str> = PAGES.iter().map(|(name, _)| *name).collect();
        if let Some(query) = self.query.map(|query| query.to_lowercase()) {
            let paragraphs = PAGES.iter().flat_map(|(topic, page)| {
                page.split_inclusive("\n\n").scan(0, move |offset, text| {
                    Some((topic, std::mem::replace(offset, *offset + text.len()), text))
                })
            });
            let hits = paragraphs.filter(|(.., text)| {
                query
                    .split_whitespace()
                    .all(|word| text.to_lowercase().contains(word))
            });
            let (hits, next) = Window::new(self.offset, None)?.of(
                hits,
                |(topic, offset, text)| json!({"topic": topic, "offset": offset, "text": brief(text.trim(), 400)}),
            );
            return Ok(json!({"hits": hits, "next_offset": next, "topics": topics}).into());
        }
        let (topic, offset) = (
            self.topic.as_deref().unwrap_or(PAGES[0].0),
            self.offset.unwrap_or(0) as usize,
        );
        let page = PAGES
            .iter()
            .find(|(name, _)| *name == topic)
            .ok_or_else(|| {
                Failure::invalid(format!("`topic` must be one of {}", topics.join(", ")))
            })?
            .1;
        let rest = page.get(offset..).ok_or_else(|| {
            Failure::new("invalid_offset", format!("no excerpt starts at {offset}"))
        })?;
        let end = if rest.len() <= EXCERPT_BYTES {
            rest.len()
        } else {
            rest[..rest.floor_char_boundary(EXCERPT_BYTES)]
                .rfind('\n')
                .map_or(rest.len(), |last| last + 1)
        };
        Ok(json!({"topic": topic, "text": rest[..end], "next_offset": (end < rest.len()).then_some(offset + end), "topics": topics}).into())
    }
}
