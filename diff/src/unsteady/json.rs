//! The unsteady values of a JSON document.

use std::collections::HashMap;

use serde_json::Value;

use super::{Silencer, line};
use crate::JsonChange;

/// What other runs had in place of some values of a base.
#[derive(Default)]
pub struct UnsteadyValues {
    /// By the value's pointer with `*` for each index, and by the base's own value.
    variants: HashMap<(String, String), Vec<Value>>,
}

impl UnsteadyValues {
    /// Learns from a change between the base and another run of it.
    pub fn learn(&mut self, change: &JsonChange) {
        if let Some(base) = &change.base
            && let Some(variant) = parse(&change.head)
        {
            let place = (generalised(&change.pointer), base.clone());
            self.variants.entry(place).or_default().push(variant);
        }
    }

    /// If a change between the base and the head is only noise, what would overlook it.
    pub fn explain(&self, change: &JsonChange) -> Option<Vec<Silencer>> {
        let place = (generalised(&change.pointer), change.base.clone()?);
        let variants = self.variants.get(&place)?;
        let pointer = Silencer::Pointer(place.0);
        match (parse(&change.base)?, parse(&change.head)?) {
            (Value::Number(_), Value::Number(_)) if variants.iter().any(Value::is_number) => {
                Some(vec![pointer])
            }
            (Value::Bool(_), head @ Value::Bool(_)) if variants.contains(&head) => {
                Some(vec![pointer])
            }
            (Value::String(base), Value::String(head)) => {
                let strings = variants.iter().filter_map(Value::as_str);
                let variants: Vec<String> = strings.map(str::to_owned).collect();
                let mut silencers = line::explain(&base, &variants, &head)?;
                // A pattern would apply to every string of every file.
                for silencer in &mut silencers {
                    if matches!(silencer, Silencer::Pattern(_)) {
                        *silencer = pointer.clone();
                    }
                }
                Some(silencers)
            }
            _ => None,
        }
    }
}

/// A value that was cut short does not parse, and so is never noise.
fn parse(text: &Option<String>) -> Option<Value> {
    serde_json::from_str(text.as_ref()?).ok()
}

/// An element keeps its noise when another is inserted before it.
fn generalised(pointer: &str) -> String {
    let mut parts = Vec::new();
    for part in pointer.split('/') {
        let is_index = !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        parts.push(if is_index { "*" } else { part });
    }
    parts.join("/")
}
