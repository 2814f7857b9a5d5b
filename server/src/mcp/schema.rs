//! Schemas in the small part of JSON Schema that every host takes: one type each, with no unions, formats or references.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

/// The server still refuses what these would have, and says why.
const DROPPED_KEYWORDS: [&str; 6] = [
    "additionalProperties",
    "default",
    "format",
    "minimum",
    "pattern",
    "title",
];

pub(super) fn portable<T: JsonSchema>() -> Map<String, Value> {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let root = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = root.as_object().cloned().unwrap_or_default();
    simplify(&mut schema, 0);
    schema.remove("description");
    schema
        .entry("properties")
        .or_insert_with(|| Map::new().into());
    schema
}

/// Only the arguments themselves, at `depth` 1, keep their descriptions. The skills explain what is inside one.
fn simplify(schema: &mut Map<String, Value>, depth: usize) {
    for keyword in ["anyOf", "oneOf"] {
        if let Some(Value::Array(choices)) = schema.remove(keyword) {
            merge_choices(schema, choices, depth);
        }
    }
    if let Some(only) = schema.remove("const") {
        schema.insert("enum".into(), vec![only].into());
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        let kind = types.iter().find(|kind| *kind != "null").cloned();
        schema.insert("type".into(), kind.unwrap_or_default());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    schema.retain(|keyword, _| {
        !DROPPED_KEYWORDS.contains(&keyword.as_str()) && (keyword != "description" || depth <= 1)
    });

    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            simplify(property, depth + 1);
        }
    }
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        simplify(items, depth + 1);
    }
}

/// An optional value is left out and not null, so `choices` come to one schema or to one list of names.
fn merge_choices(schema: &mut Map<String, Value>, choices: Vec<Value>, depth: usize) {
    let mut names = Vec::new();
    for choice in choices {
        let Value::Object(mut choice) = choice else {
            continue;
        };
        simplify(&mut choice, depth + 1);
        if choice.get("type").is_some_and(|kind| kind == "null") {
            continue;
        }
        if let Some(Value::Array(more)) = choice.remove("enum") {
            names.extend(more);
        }
        for (keyword, value) in choice {
            schema.entry(keyword).or_insert(value);
        }
    }
    if !names.is_empty() {
        schema.insert("enum".into(), names.into());
    }
}
