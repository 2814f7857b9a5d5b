//! What each release wrote and answered still holds. See `tests/fixtures/README.md`.

mod bundles;
mod replies;
mod second;
mod stores;

use serde_json::Value;

use crate::sandbox::{Sandbox, source, text};

fn kept(path: &str) -> String {
    source(&format!("tests/fixtures/format-1/kept/{path}"))
}

fn kept_list(name: &str) -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(kept(name)).unwrap()).unwrap()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(text).collect()
}

/// The checkout, the recorded files and the store, as the release left them.
fn released_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&std::fs::read_to_string(kept("checkout.sh")).unwrap());
    sandbox.copy(kept("inputs"), "inputs");
    sandbox.copy(kept("store"), "../store");
    sandbox
}

/// Asserts that `now` has all that was `released`. It may have more fields.
fn assert_holds(released: &Value, now: &Value, place: &str) {
    match released {
        Value::Object(fields) => {
            for (name, field) in fields {
                let Some(found) = now.get(name) else {
                    panic!("{place} has lost `{name}`: {now}");
                };
                assert_holds(field, found, &format!("{place}.{name}"));
            }
        }
        // New codes may appear, and a note changes no answer.
        Value::Array(notes) if place.ends_with(".notes") => {
            let is_released = |note: &&Value| notes.iter().any(|old| old["code"] == note["code"]);
            let kept: Vec<&Value> = now.as_array().unwrap().iter().filter(is_released).collect();
            assert_holds(
                released,
                &serde_json::json!(kept),
                &format!("{place} that were released"),
            );
        }
        Value::Array(items) => {
            assert_eq!(
                now.as_array().map(Vec::len),
                Some(items.len()),
                "{place}: {now}"
            );
            for (index, item) in items.iter().enumerate() {
                assert_holds(item, &now[index], &format!("{place}[{index}]"));
            }
        }
        _ => match released.as_str() {
            Some("<string>") => assert!(now.is_string(), "{place}: {now}"),
            Some("<number>") => assert!(now.is_number(), "{place}: {now}"),
            Some("<list>") => assert!(now.is_array(), "{place}: {now}"),
            Some("<anything>") => {}
            _ => assert_eq!(now, released, "{place}"),
        },
    }
}
