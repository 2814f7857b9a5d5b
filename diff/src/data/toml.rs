//! TOML.

use ::toml::{Table, Value};
use serde_json::{Number, Value as Json};

pub(super) fn to_json(document: &str) -> Option<String> {
    let table: Table = document.parse().ok()?;
    Some(convert(Value::Table(table)).to_string())
}

/// The parser has bounded the depth.
fn convert(value: Value) -> Json {
    match value {
        Value::String(text) => text.into(),
        Value::Integer(number) => number.into(),
        Value::Float(number) => match Number::from_f64(number) {
            Some(finite) => finite.into(),
            None => number.to_string().into(),
        },
        Value::Boolean(flag) => flag.into(),
        Value::Datetime(time) => time.to_string().into(),
        Value::Array(items) => items.into_iter().map(convert).collect(),
        Value::Table(table) => table
            .into_iter()
            .map(|(key, value)| (key, convert(value)))
            .collect(),
    }
}
