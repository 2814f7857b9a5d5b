//! Cuts untrusted values to size. A host may cut a result at 10,000 bytes, so all is done by measure.

use exhibit_evidence::text::{clip, visible};
use serde::Serialize;
use serde_json::{Map, Value};

/// The most entries of a list inside an item.
const MAX_INNER_ITEMS: usize = 12;

pub(super) fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("a reply is plain data")
}

/// How many bytes `value` takes as JSON.
pub(super) fn json_bytes(value: &impl Serialize) -> usize {
    to_json(value).to_string().len()
}

/// The start of untrusted text, without controls, that takes at most `max_bytes` as JSON.
pub(super) fn brief(untrusted: &str, max_bytes: usize) -> String {
    let shown = visible(&clip(untrusted, 4 * max_bytes), true);
    let escapes = clip(&shown, max_bytes)
        .matches(['"', '\\', '\n', '\t'])
        .count();
    clip(&shown, max_bytes - escapes.min(max_bytes / 2)).into_owned()
}

/// A value without its nulls, and with its strings and lists cut.
#[derive(Serialize)]
pub(super) struct Brief(Value);

impl Brief {
    pub(super) fn of(value: &impl Serialize, max_string_bytes: usize) -> Self {
        Self(shorten(to_json(value), max_string_bytes))
    }
}

fn shorten(value: Value, max_bytes: usize) -> Value {
    match value {
        Value::String(text) => brief(&text, max_bytes).into(),
        Value::Array(items) => items
            .into_iter()
            .map(|item| shorten(item, max_bytes))
            .collect(),
        Value::Object(fields) => shorten_fields(fields, max_bytes).into(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value,
    }
}

fn shorten_fields(fields: Map<String, Value>, max_bytes: usize) -> Map<String, Value> {
    let mut kept = Map::new();
    for (name, mut field) in fields {
        if field.is_null() {
            continue;
        }
        if let Value::Array(items) = &mut field
            && items.len() > MAX_INNER_ITEMS
        {
            kept.insert(
                format!("{name}Omitted"),
                (items.len() - MAX_INNER_ITEMS).into(),
            );
            items.truncate(MAX_INNER_ITEMS);
        }
        kept.insert(name, shorten(field, max_bytes));
    }
    kept
}

/// The start of a list.
pub(super) struct Fitted<T> {
    pub items: Vec<T>,
    /// Whether any item was left out.
    pub is_cut: bool,
}

/// The first `items` that fit in `max_bytes`, and at least one.
pub(super) fn fit<T: Serialize>(items: impl IntoIterator<Item = T>, max_bytes: usize) -> Fitted<T> {
    let mut fitted = Fitted {
        items: Vec::new(),
        is_cut: false,
    };
    let mut used_bytes = 0;
    for item in items {
        used_bytes += json_bytes(&item) + ",".len();
        if used_bytes > max_bytes && !fitted.items.is_empty() {
            fitted.is_cut = true;
            break;
        }
        fitted.items.push(item);
    }
    fitted
}

/// As [`fit`], with each item's strings cut to `max_string_bytes`.
pub(super) fn fit_briefly<T: Serialize>(
    items: &[T],
    max_string_bytes: usize,
    max_bytes: usize,
) -> Fitted<Brief> {
    fit(
        items.iter().map(|item| Brief::of(item, max_string_bytes)),
        max_bytes,
    )
}
