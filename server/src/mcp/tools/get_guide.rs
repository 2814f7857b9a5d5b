//! `get_guide`: the manual, built in.

use exhibit_cas::ErrorCode;
use exhibit_service::{Access, Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::brief::brief;
use crate::mcp::reply::Reply;
use crate::mcp::session::{Manual, Session};
use crate::mcp::tool::{Offers, Tool, given};
use crate::mcp::window::Window;

const EXCERPT_BYTES: usize = 7000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetGuide {
    /// A page. By default `agents`.
    topic: Option<String>,
    /// Words to search for, instead.
    query: Option<String>,
    /// From `next_offset` or a hit.
    offset: Option<u32>,
}

#[derive(Serialize)]
struct Excerpt {
    topic: &'static str,
    text: &'static str,
    next_offset: Option<usize>,
    topics: Vec<&'static str>,
}

#[derive(Serialize)]
struct Hits {
    hits: Vec<Hit>,
    next_offset: Option<usize>,
    topics: Vec<&'static str>,
}

#[derive(Serialize)]
struct Hit {
    topic: &'static str,
    offset: usize,
    text: String,
}

impl Tool for GetGuide {
    const NAME: &str = "get_guide";
    const ABOUT: &str = "Searches and reads the manual.";
    const READS_STORE: bool = false;

    fn offers() -> Offers {
        Offers::One(Access::Read)
    }

    fn idle_arguments(&self) -> Vec<&'static str> {
        given(&[("topic", self.topic.is_some() && self.query.is_some())])
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, None)?;
        match self.query {
            Some(query) => Ok(Reply::new(search(session.manual, &query, window))),
            None => Ok(Reply::new(read(
                session.manual,
                self.topic.as_deref(),
                window.offset,
            )?)),
        }
    }
}

fn topics(manual: Manual) -> Vec<&'static str> {
    manual.iter().map(|(topic, _)| *topic).collect()
}

/// The paragraphs that have every word of `query`.
fn search(manual: Manual, query: &str, window: Window) -> Hits {
    let query = query.to_lowercase();
    let mut hits = Vec::new();
    for (topic, page) in manual {
        let mut offset = 0;
        for paragraph in page.split_inclusive("\n\n") {
            let lower_case = paragraph.to_lowercase();
            if query
                .split_whitespace()
                .all(|word| lower_case.contains(word))
            {
                hits.push(Hit {
                    topic,
                    offset,
                    text: brief(paragraph.trim(), 400),
                });
            }
            offset += paragraph.len();
        }
    }
    let page = window.page_of(hits, |hit| hit);
    Hits {
        hits: page.items,
        next_offset: page.next_offset,
        topics: topics(manual),
    }
}

fn read(manual: Manual, wanted: Option<&str>, offset: usize) -> Result<Excerpt> {
    let found = manual
        .iter()
        .find(|(topic, _)| wanted.is_none_or(|wanted| wanted == *topic));
    let Some((topic, page)) = found else {
        return Err(Failure::invalid(format!(
            "`topic` must be one of {}",
            topics(manual).join(", ")
        )));
    };
    let Some(rest) = page.get(offset..) else {
        return Err(Failure::new(
            ErrorCode::InvalidOffset,
            format!("no excerpt starts at {offset}"),
        ));
    };

    let mut excerpt = Excerpt {
        topic,
        text: rest,
        next_offset: None,
        topics: topics(manual),
    };
    if rest.len() > EXCERPT_BYTES
        && let Some(last_break) = rest[..rest.floor_char_boundary(EXCERPT_BYTES)].rfind('\n')
    {
        excerpt.text = &rest[..=last_break];
        excerpt.next_offset = Some(offset + excerpt.text.len());
    }
    Ok(excerpt)
}
