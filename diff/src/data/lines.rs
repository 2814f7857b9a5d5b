//! JSON Lines.

use serde_json::value::RawValue;

use super::Converted;
use crate::json::have_same_elements;

pub(super) fn convert(base: &str, head: &str) -> Option<Converted> {
    let base = to_array(base)?;
    let head = to_array(head)?;
    if let Some(is_reordered) = have_same_elements(&base, &head) {
        return Some(Converted {
            head: base.clone(),
            base,
            is_reordered,
        });
    }
    Some(Converted {
        base,
        head,
        is_reordered: false,
    })
}

fn to_array(document: &str) -> Option<String> {
    let mut records = Vec::new();
    for line in document
        .split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty())
    {
        records.push(serde_json::from_str::<&RawValue>(line).ok()?.get());
    }
    Some(format!("[{}]", records.join(",")))
}
