//! YAML 1.2. It is written from the parser's events, so that no number is rounded and no repeated key is lost.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};
use serde::de::IgnoredAny;

use super::quoted;

/// Aliases may make a document so many times as long, or else this long, and no longer.
const MAX_EXPANSION: usize = 8;
const MIN_ROOM_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 256;

/// A mapping or a sequence that has not ended.
struct Open {
    is_mapping: bool,
    /// How many keys and values, or items, it has so far.
    node_count: usize,
    start: Start,
}

/// How a node was begun.
struct Start {
    at: usize,
    anchor: usize,
    is_tagged: bool,
}

#[derive(Default)]
struct Writer {
    json: String,
    open: Vec<Open>,
    /// Where the node of each anchor lies in `json`.
    anchors: HashMap<usize, Range<usize>>,
    document_count: usize,
}

pub(super) fn to_json(document: &str) -> Option<String> {
    let room = (document.len() * MAX_EXPANSION).max(MIN_ROOM_BYTES);
    let mut writer = Writer::default();
    for event in Parser::new_from_str(document) {
        writer.write(event.ok()?.0)?;
        if writer.json.len() > room || writer.open.len() > MAX_DEPTH {
            return None;
        }
    }
    match writer.document_count {
        // Any text reads as one scalar.
        1 if writer.json.starts_with(['{', '[']) => Some(writer.json),
        0 | 1 => None,
        _ => Some(format!("[{}]", writer.json)),
    }
}

impl Writer {
    fn write(&mut self, event: Event) -> Option<()> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = self.is_at_key()
                    || style != ScalarStyle::Plain
                    || tag.as_ref().is_some_and(|tag| tag.suffix == "str");
                let start = self.begin(anchor, tag.as_deref());
                self.json.push_str(&if is_text {
                    quoted(&text)
                } else {
                    plain_value(&text)
                });
                self.end(start);
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor)?.clone();
                self.begin(0, None);
                self.json.extend_from_within(node);
            }
            Event::MappingStart(anchor, tag) => self.open_container(true, anchor, tag.as_deref()),
            Event::SequenceStart(anchor, tag) => self.open_container(false, anchor, tag.as_deref()),
            Event::MappingEnd | Event::SequenceEnd => {
                let container = self.open.pop()?;
                self.json.push(if container.is_mapping { '}' } else { ']' });
                self.end(container.start);
            }
            _ => {}
        }
        Some(())
    }

    /// A key that is no scalar makes unsound JSON, and so the document is compared as text.
    fn is_at_key(&self) -> bool {
        self.open
            .last()
            .is_some_and(|open| open.is_mapping && open.node_count % 2 == 0)
    }

    fn open_container(&mut self, is_mapping: bool, anchor: usize, tag: Option<&Tag>) {
        let start = self.begin(anchor, tag);
        self.json.push(if is_mapping { '{' } else { '[' });
        self.open.push(Open {
            is_mapping,
            node_count: 0,
            start,
        });
    }

    /// Writes what comes before a node. One with a tag of its own becomes an object with that tag for its key.
    fn begin(&mut self, anchor: usize, tag: Option<&Tag>) -> Start {
        let (count, is_mapping) = match self.open.last_mut() {
            Some(open) => (&mut open.node_count, open.is_mapping),
            None => (&mut self.document_count, false),
        };
        if *count > 0 {
            self.json.push(if is_mapping && *count % 2 == 1 {
                ':'
            } else {
                ','
            });
        }
        *count += 1;

        let at = self.json.len();
        let own_tag = tag.filter(|tag| !tag.is_yaml_core_schema());
        if let Some(tag) = own_tag {
            self.json
                .push_str(&format!("{{{}:", quoted(&tag.to_string())));
        }
        Start {
            at,
            anchor,
            is_tagged: own_tag.is_some(),
        }
    }

    fn end(&mut self, start: Start) {
        if start.is_tagged {
            self.json.push('}');
        }
        if start.anchor != 0 {
            self.anchors.insert(start.anchor, start.at..self.json.len());
        }
    }
}

/// A number that JSON does not spell that way, such as `0x1F`, stays text.
fn plain_value(text: &str) -> String {
    let is_number = text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    match text {
        "" | "~" | "null" | "Null" | "NULL" => "null".into(),
        "true" | "True" | "TRUE" => "true".into(),
        "false" | "False" | "FALSE" => "false".into(),
        _ if is_number => text.into(),
        _ => quoted(text),
    }
}
